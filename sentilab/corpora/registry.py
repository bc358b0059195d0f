"""Where each corpus and lexicon comes from, and how to get a verified copy."""

import tomllib
from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path

from filelock import FileLock
from pydantic import BaseModel

from sentilab.errors import InputError, require_choice
from sentilab.paths import DATA, get_corpus_directory


class File(BaseModel, frozen=True, extra="forbid"):
    """One published file: at an address, or inside a package from PyPI."""

    path: str
    checksum: str
    repacked: str | None = None
    url: str | None = None
    package: str | None = None

    def location(self) -> Path | None:
        """Where the file is, or None if it is not on this machine."""
        places = [get_corpus_directory() / self.path]
        if self.package is not None:
            with suppress(PackageNotFoundError):
                places.insert(0, Path(str(distribution(self.package).locate_file(self.path))))
        return next(filter(Path.exists, places), None)

    def fetch(self) -> Path:
        """The path of a copy whose checksum is right."""
        import pooch

        path = self.location()
        if path is None:
            return self._download()
        for checksum in filter(None, (self.repacked, self.checksum)):
            algorithm, _, digest = checksum.partition(":")
            if pooch.file_hash(path, algorithm) == digest:
                return path
        raise InputError(
            f"{path} fails its checksum: it is truncated or altered. "
            f"Delete it and get it again from {self.url or self.package}."
        )

    def provide(self, content: bytes) -> None:
        """Put a copy from another machine in the corpus folder, unless this one has the file."""
        if self.location():
            return
        path = get_corpus_directory() / self.path
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{path}.lock"):
            if not path.exists():  # another worker may have held the lock first
                partial = Path(f"{path}.part")
                partial.write_bytes(content)
                partial.replace(path)

    def _download(self) -> Path:
        from sentilab.corpora.download import download

        if self.url is None:
            raise InputError(
                f"This corpus comes in a PyPI package. Run: pip install {self.package}"
            )
        path = get_corpus_directory() / self.path
        download(self.url, self.checksum, path)
        return path


class Source(BaseModel, frozen=True, extra="forbid"):
    """A published resource, with its credit and terms."""

    title: str
    credit: str
    terms: str
    homepage: str
    files: tuple[File, ...]

    def is_present(self) -> bool:
        return all(file.location() for file in self.files)

    def fetch(self) -> list[Path]:
        return [file.fetch() for file in self.files]


class CorpusSource(Source, frozen=True):
    """A published corpus."""

    format: str
    rows: int
    classes: int
    sentiment: bool = True
    note: str = ""

    @property
    def has_texts(self) -> bool:
        """False if it was published as counts, to which no recipe applies."""
        return self.format != "cluto"


class Registry(BaseModel, frozen=True):
    corpora: dict[str, CorpusSource]
    lexicons: dict[str, Source]


@cache
def registry() -> Registry:
    return Registry(**tomllib.loads((DATA / "corpora.toml").read_text(encoding="utf-8")))


def corpus_source(name: str) -> CorpusSource:
    return registry().corpora[require_choice("corpus", name, registry().corpora)]
