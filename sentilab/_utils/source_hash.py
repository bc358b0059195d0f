"""Checksums of the package's source files, taken when Python imports the package."""

from hashlib import sha256
from pathlib import Path

from sentilab.errors import InputError

_PACKAGE = Path(__file__).parents[1]


def hash_source_files() -> dict[str, str]:
    """Map each module's relative path to a checksum that ignores line endings."""
    sources = {
        path.relative_to(_PACKAGE).as_posix(): path.read_bytes().replace(b"\r\n", b"\n")
        for path in _PACKAGE.rglob("[!.]*.py")
        if ".ipynb_checkpoints" not in path.parts
    }
    return {name: sha256(sources[name]).hexdigest()[:16] for name in sorted(sources)}


FILE_HASHES = hash_source_files()
SOURCE_HASH = sha256(repr(FILE_HASHES).encode()).hexdigest()[:16]


def list_changed_files(file_hashes: dict[str, str]) -> list[str]:
    """List the files that differ between ``file_hashes`` and the imported package."""
    return sorted({name for name, _ in file_hashes.items() ^ FILE_HASHES.items()})


def require_unchanged_source() -> None:
    """Raise if the source on disk is no longer the source that was imported."""
    if changed_files := list_changed_files(hash_source_files()):
        raise InputError(
            f"sentilab/{changed_files[0]} changed after Python imported sentilab. To run the new "
            "code, restart the kernel and run all cells."
        )
