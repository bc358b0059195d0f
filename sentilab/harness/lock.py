"""The lock file, which says whether the imported source still gives the recorded runs.

It holds the checksums of the source files and the output of every regression check.
"""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from filelock import FileLock
from tqdm import tqdm

from sentilab._utils import journal
from sentilab._utils.source_hash import FILE_HASHES, SOURCE_HASH, list_changed_files
from sentilab.harness.jobs import Task
from sentilab.harness.regression_checks import can_run_check, run_check
from sentilab.harness.specification import hash_json
from sentilab.harness.store import get_environment
from sentilab.paths import get_result_directory

_CHECKS_FILE = "harness/regression_checks.py"
Checks = dict[str, tuple[str, Task]]  # under each name, its kind and a task that has it


@dataclass
class Lock:
    """``outputs`` maps each experiment to its checks, and each check's name to its output."""

    path: Path
    source_hash: str = ""
    files: dict[str, str] = field(default_factory=dict)
    outputs: dict[str, dict[str, str]] = field(default_factory=dict)

    @classmethod
    def read(cls, directory: Path) -> "Lock":
        path = directory / "lock.json"
        return cls(path, **json.loads(path.read_bytes())) if path.exists() else cls(path)

    def write(self) -> None:
        content = {"source_hash": self.source_hash, "files": self.files, "outputs": self.outputs}
        self.path.parent.mkdir(parents=True, exist_ok=True)
        journal.write_atomically(self.path, json.dumps(content, indent=1, sort_keys=True) + "\n")

    @property
    def is_current(self) -> bool:
        return self.source_hash == SOURCE_HASH

    def format_changed_files(self) -> str:
        return format_names(list_changed_files(self.files)) or "none"

    def find_failed_checks(self, experiment: str, checks: Checks) -> set[str]:
        """Name the checks whose output is not the locked one. They run only after an edit."""
        expected = self.outputs.get(experiment, {})
        failed = checks.keys() - expected.keys()
        # An edit to the checks alone changes their outputs, and no result.
        if self.is_current or not checks or list_changed_files(self.files) == [_CHECKS_FILE]:
            return failed
        actual = run_checks(experiment, checks)
        return failed | {name for name, output in actual.items() if output != expected.get(name)}

    def add_outputs(self, experiment: str, outputs: Mapping[str, str]) -> None:
        """Lock the outputs that the imported source gives, for runs that it is about to record."""
        if not self.is_current:
            self.source_hash = ""  # the locked source may not give these outputs
        self.outputs.setdefault(experiment, {}).update(outputs)
        self.write()

    def accept_source(self, outputs: dict[str, dict[str, str]]) -> None:
        self.source_hash, self.files, self.outputs = SOURCE_HASH, FILE_HASHES, outputs
        self.write()


def run_checks(experiment: str, checks: Checks) -> dict[str, str]:
    """Get the output of each check that can run here, once per source hash and library versions."""
    path = get_result_directory() / experiment / f"checks-{hash_json(get_environment())}.log"
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{path}.running.lock"):  # the book's pages are built in parallel
        outputs = dict(journal.read(path))
        names = [name for name in checks if name not in outputs and can_run_check(*checks[name])]
        for name in tqdm(names, f"Checking {experiment}", unit="check", disable=None, leave=False):
            outputs[name] = run_check(*checks[name])
            journal.append(path, [[name, outputs[name]]])
    return {name: outputs[name] for name in checks if name in outputs}


def format_names(names: Iterable[str], limit: int = 8) -> str:
    names = sorted(names)
    if len(names) > limit:
        names[limit:] = [f"and {len(names) - limit:,} more"]
    return "; ".join(names)
