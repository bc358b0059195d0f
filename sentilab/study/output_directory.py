"""A study's folder, in which it replaces only what a study wrote and nobody has changed."""

import hashlib
import shutil
from collections.abc import Collection, Mapping
from itertools import count
from pathlib import Path

from filelock import FileLock

from sentilab._utils import journal
from sentilab.corpora.files import RUNS_DIRECTORY
from sentilab.errors import InputError

# The report comes last, so a folder that has one has all the files that go with it.
FILES = ("results.csv", "pipeline.py", "mistakes.csv", "predictions.csv", "report.html")


class OutputDirectory:
    """The folder, and the files that the study reads, which it must leave alone."""

    def __init__(self, path: Path, inputs: Collection[Path] = ()) -> None:
        self.path, self.inputs = path, inputs
        self.manifest = path / RUNS_DIRECTORY / "written.log"  # every written file's checksum

    def claim(self) -> None:
        """Make sure, before any work is done, that the results will have somewhere to go."""
        self._require_writable()
        if not self._lacks_manifest():
            journal.append(self.manifest, [])

    def write(self, contents: Mapping[str, bytes]) -> list[Path]:
        """Put these in place of the last study's files, all or none.

        Returns where any files were put that may hold a user's edits.
        """
        staging = self.path / RUNS_DIRECTORY / "staging"
        with FileLock(f"{staging}.lock"):
            shutil.rmtree(staging, ignore_errors=True)  # left by a study that was killed
            staging.mkdir()
            for name, content in contents.items():
                (staging / name).write_bytes(content)

            self._require_writable()
            backups = self._back_up_files() if self._lacks_manifest() else []
            journal.append(self.manifest, map(_compute_checksum, staging.iterdir()))
            outgoing = [
                (file, staging / f"old-{file.name}")
                for file in reversed(self._list_existing_files())
            ]
            incoming = [(staging / name, self.path / name) for name in FILES if name in contents]
            _move_all(outgoing + incoming)
            shutil.rmtree(staging)
        return backups

    def _list_existing_files(self) -> list[Path]:
        files = (self.path / name for name in FILES)
        return [file for file in files if file.exists() or file.is_symlink()]

    def _lacks_manifest(self) -> bool:
        """Whether a study wrote here without recording what, so that edits cannot be told."""
        return (self.path / RUNS_DIRECTORY).is_dir() and not self.manifest.exists()

    def _require_writable(self) -> None:
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"{self.path} is a file. Choose a folder with --out.")
        written = list(journal.read(self.manifest))
        for file in self._list_existing_files():
            is_unedited_output = file.is_file() and (
                self._lacks_manifest() or _compute_checksum(file) in written
            )
            if any(file.resolve() == input_path.resolve() for input_path in self.inputs):
                reason = "which this study reads"
            elif not is_unedited_output:
                reason = "which has been edited or was not written by a study"
            else:
                continue
            raise InputError(
                f"This would overwrite {file}, {reason}. "
                "Move or rename it, or choose another folder with --out."
            )

    def _back_up_files(self) -> list[Path]:
        moves = [(file, _find_unused_name(file)) for file in self._list_existing_files()]
        _move_all(moves)
        return [target for _, target in moves]


def _compute_checksum(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def _find_unused_name(file: Path) -> Path:
    names = (file.with_stem(f"{file.stem}-earlier-{number}") for number in count(1))
    return next(name for name in names if not name.exists())


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    """If one fails, as it does on Windows for a file that is open, the others are undone."""
    done = []
    try:
        for source, target in moves:
            source.rename(target)
            done.append((source, target))
    except BaseException:
        for source, target in reversed(done):
            target.rename(source)
        raise
