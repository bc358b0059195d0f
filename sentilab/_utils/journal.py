"""Append-only JSON Lines files that survive a kill, a full disk and a second writer."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from filelock import FileLock


def read(path: Path) -> Iterator[Any]:
    """Every whole record. One that was cut short is passed over, and so is done again."""
    if path.exists():
        for line in path.read_bytes().splitlines():
            with suppress(ValueError):
                yield json.loads(line)


def append(path: Path, records: Iterable[object]) -> None:
    lines = _as_lines(records)
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{path}.lock"), path.open("a+b") as file:
        if file.tell():
            file.seek(-1, os.SEEK_END)
            if file.read() != b"\n":  # close a torn record, or it would take this one with it
                lines = "\n" + lines
        file.write(lines.encode())


def replace(path: Path, records: Iterable[object]) -> None:
    """Write the file afresh, whole or not at all. With no records, it is removed."""
    lines = _as_lines(records)
    with FileLock(f"{path}.lock"):
        if lines:
            write_atomically(path, lines)
        else:
            path.unlink(missing_ok=True)


def write_atomically(path: Path, text: str) -> None:
    temporary_path = Path(f"{path}.part")
    temporary_path.write_bytes(text.encode())
    temporary_path.replace(path)


def _as_lines(records: Iterable[object]) -> str:
    return "".join(json.dumps(record, separators=(",", ":")) + "\n" for record in records)
