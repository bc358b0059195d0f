"""Converting what earlier releases stored, as it is read. No other module knows an old format."""

import json
import re
import sqlite3
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np

from sentilab._utils.types import Array, Params
from sentilab.errors import SYSTEM_ERROR_PATTERN, InputError

FORMAT = 3  # of stored runs and of checkpoints
# Format 1 was steered by other solvers, which classify a few rows in a thousand differently.
_FORMAT_1_TOLERANCE = 5e-3
_VECTOR_TOLERANCE = 1e-4  # for float32 arithmetic in another batch or on another processor


def migrate_record(record: Params, path: Path) -> Params:
    """Convert a stored run. An old one has no source hash, so it can be read but not reused."""
    _require_known_format(record, path)
    if record["format"] == 1:
        labels = dict(record["run"])
        key = sha256(json.dumps(labels, sort_keys=True).encode()).hexdigest()[:16]
        settings = labels.pop("settings", {})
        return record | {"key": key, "run": labels | settings}
    if record["format"] == 2:
        return record | {"key": f"{record['design']}-{record['code']}"}
    return record


def migrate_checkpoint(
    header: Params, entries: list[Any], identity: str, path: Path
) -> tuple[Params, list[Any]]:
    """Convert a checkpoint's header and entries, for a search whose fingerprint is ``identity``.

    Format 1 hashed objects' memory, and format 2 hashed functions' bytecode. Where such a hash
    cannot be repeated, the checkpoint is accepted or refused by scoring its points again.
    """
    _require_known_format(header, path)
    if header["format"] == 1:
        header = header | {"identity": identity, "tolerance": _FORMAT_1_TOLERANCE}
    if header["format"] == 2 and header["identity"] != identity:
        header = header | {"identity": identity, "allows_noise": False}
    if header["format"] < FORMAT:  # these stored a system error as a failed trial
        entries = [entry for entry in entries if not re.match(SYSTEM_ERROR_PATTERN, entry[-1])]
    return header, entries


def find_legacy_vectors(
    directory: Path, keys: Mapping[str, bytes], encode: Callable[[list[str]], Array]
) -> dict[str, bytes]:
    """Map texts to their vectors in the cache files that earlier releases wrote.

    Such a file's name does not tell its encoder or prefix. It is used if it agrees with ``encode``
    on the longest text that it holds. ``keys`` maps each text to its checksum.
    """
    for file in sorted(directory.glob("[0-9a-f]" * 16 + ".sqlite")):
        vectors: dict[str, bytes] = {}
        with suppress(sqlite3.DatabaseError), closing(sqlite3.connect(file)) as database:
            for text, key in keys.items():
                rows = database.execute("SELECT vector FROM vectors WHERE key = ?", [key])
                vectors.update((text, vector) for (vector,) in rows)
        if vectors:
            text = max(vectors, key=len)
            stored, (actual,) = np.frombuffer(vectors[text], np.float32), encode([text])
            if len(stored) == len(actual) and np.allclose(stored, actual, atol=_VECTOR_TOLERANCE):
                return vectors
    return {}


def _require_known_format(record: Params, path: Path) -> None:
    if record["format"] not in range(1, FORMAT + 1):
        raise InputError(f"{path} was written by a newer sentilab. Upgrade to read it.")
