"""Finished runs: a directory per experiment, with a JSON Lines file per corpus.

A run's key is ``<arm ID>/<leaks>/<split>``, and ``specifications.json`` maps each arm ID to its
specification.
"""

import json
import platform
from collections.abc import Iterable, Mapping
from functools import cache
from importlib.metadata import version
from pathlib import Path

import pandas as pd
from filelock import FileLock

from sentilab._utils import journal
from sentilab._utils.source_hash import SOURCE_HASH
from sentilab._utils.types import Params
from sentilab.corpora.registry import registry
from sentilab.harness.results import split_result_by_fold
from sentilab.migration import migrate_record
from sentilab.paths import DATA

RECORDED = DATA / "results"
_LIBRARIES = ("sentilab", "scikit-learn", "scipy", "numpy", "numba", "nltk", "regex", "pandas")


class Store:
    """The runs of one experiment. A later record replaces an earlier one with the same key."""

    def __init__(self, directory: Path, experiment: str) -> None:
        self.path = directory.absolute() / experiment  # a worker may have another working directory
        self.specifications_path = self.path / "specifications.json"

    def read_records(self) -> list[Params]:
        """Read every record in the current format, oldest first within each corpus."""
        files = self._list_files()
        return [migrate_record(record, file) for file in files for record in journal.read(file)]

    def load(self) -> dict[str, Params]:
        """Map each key to its latest record."""
        return {record["key"]: record for record in self.read_records()}

    def add(self, record: Params) -> None:
        journal.append(self._get_file(record), [record])

    def replace_all(self, records: Iterable[Params]) -> None:
        """Delete every record but these, and the specifications that none of them has."""
        by_file: dict[Path, list[Params]] = {file: [] for file in self._list_files()}
        arm_ids = set()
        for record in records:
            by_file.setdefault(self._get_file(record), []).append(record)
            arm_ids.add(record["key"].partition("/")[0])
        for file, file_records in by_file.items():
            journal.replace(file, file_records)
        if specifications := self.read_specifications():
            self._write_specifications({k: v for k, v in specifications.items() if k in arm_ids})

    def read_specifications(self) -> Params:
        path = self.specifications_path
        return json.loads(path.read_bytes()) if path.exists() else {}

    def add_specifications(self, specifications: Mapping[str, Params]) -> None:
        self.path.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{self.specifications_path}.lock"):
            self._write_specifications(self.read_specifications() | dict(specifications))

    def _write_specifications(self, specifications: Params) -> None:
        lines = (json.dumps({k: v}, separators=(",", ":"))[1:-1] for k, v in specifications.items())
        journal.write_atomically(self.specifications_path, "{\n" + ",\n".join(lines) + "\n}\n")

    def _list_files(self) -> list[Path]:
        return sorted(self.path.glob("*.jsonl"))

    def _get_file(self, record: Params) -> Path:
        corpus = record["run"]["corpus"]
        return self.path / f"{corpus if corpus in registry().corpora else 'own'}.jsonl"


def tabulate_records(records: Iterable[Params]) -> pd.DataFrame:
    """Build a row per record and split, with the run's labels, its result and its cost."""
    rows = []
    for record in records:
        columns = {"seconds": record["provenance"]["seconds"], "key": record["key"]}
        rows += [record["run"] | row | columns for row in split_result_by_fold(record["result"])]
    return pd.DataFrame(rows)


@cache
def get_environment() -> Params:
    """The source hash and the versions, under which alone a user's run is reused."""
    versions = {"python": platform.python_version()} | {name: version(name) for name in _LIBRARIES}
    return {"source_hash": SOURCE_HASH, "versions": versions}


def select_environment(record: Params) -> Params:
    """What ``get_environment`` returned where this record was computed."""
    return {name: record["provenance"].get(name) for name in get_environment()}
