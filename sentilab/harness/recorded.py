"""The recorded runs: the immutable results behind the book."""

import subprocess
from collections.abc import Callable, Iterable, Sequence
from functools import partial

from sentilab._utils.console import say
from sentilab._utils.types import Params
from sentilab.corpora.registry import registry
from sentilab.errors import InputError
from sentilab.harness.jobs import Task
from sentilab.harness.lock import Checks, Lock, format_names, run_checks
from sentilab.harness.regression_checks import can_run_check, name_checks
from sentilab.harness.specification import hash_json
from sentilab.harness.store import RECORDED, Store
from sentilab.paths import SOURCES


class RecordedRuns:
    """One experiment's recorded runs. Each is valid while its regression checks pass."""

    def __init__(self, experiment: str) -> None:
        self.experiment = experiment
        self.store = Store(RECORDED, experiment)
        self.records = self.store.load()
        self.lock = Lock.read(RECORDED)
        self.checks: Checks = {}  # of all the records requested so far
        self.failed_checks: set[str] = set()
        # A specification keeps its ID when it is edited, as it is after a class has been renamed.
        specifications = self.store.read_specifications()
        self.arm_ids = {hash_json(data): arm_id for arm_id, data in specifications.items()}

    def load_valid_records(self, tasks: Sequence[Task]) -> dict[str, Params]:
        """Get the tasks' records, except those that the imported source may not give."""
        tasks = [task for task in tasks if task.key in self.records]
        checks = _index_checks(tasks, {key: r["checks"] for key, r in self.records.items()})
        self.checks |= checks
        self.failed_checks |= self.lock.find_failed_checks(self.experiment, checks)
        if checks and not self.lock.is_current:
            say(self._describe_checks(checks))
        records = (self.records[task.key] for task in tasks)
        return {record["key"]: record for record in records if self._is_valid(record)}

    def explain_missing_records(self, tasks: Sequence[Task]) -> InputError:
        name = self.experiment
        if self.failed_checks:
            return InputError(
                f"An edit to sentilab changes recorded runs of {name}. These regression checks "
                f"differ: {format_names(self.failed_checks)}. Changed files: "
                f"{self.lock.format_changed_files()}. Undo the edit, or record those runs again "
                f"with `sentilab reproduce {name} --record`."
            )
        methods = ", ".join(dict.fromkeys(task.run.arm.method for task in tasks))
        return InputError(
            f"notebooks/{name}.ipynb asks for {len(tasks):,} runs that are not recorded "
            f"({methods}), and building the book computes none. A pipeline, an option or a default "
            f"has changed. Changed files of sentilab: {self.lock.format_changed_files()}. Undo the "
            "edit, or keep it in a copy of the notebook. To make it part of the book, make it in "
            f"sentilab/papers/{name}.py too, and run `sentilab reproduce {name} --record`."
        )

    def start_recording(self, tasks: Sequence[Task]) -> Callable[[Params], None]:
        """Lock the tasks' checks, and return the function that saves their records.

        The records of a check that has changed are deleted first, so that none outlives its output.
        """
        check_names = {task.key: name_checks(task) for task in tasks}
        checks = _index_checks(tasks, check_names)
        changed = self.lock.find_failed_checks(self.experiment, checks)
        outputs = run_checks(self.experiment, {name: checks[name] for name in changed})
        self.failed_checks |= changed
        self.keep_records([key for key, record in self.records.items() if self._is_valid(record)])
        self.failed_checks = set()
        self.lock.add_outputs(self.experiment, outputs)
        self.store.add_specifications({task.arm_id: task.specification.data for task in tasks})
        return partial(_save_record, self.store, check_names, _get_commit())

    def fetch_sources(self) -> None:
        """Download the corpora and lexicons that are missing, so that no check is skipped."""
        names = {record["run"]["corpus"] for record in self.records.values()}
        corpora = [source for name, source in registry().corpora.items() if name in names]
        for source in [*corpora, *registry().lexicons.values()]:
            source.fetch()

    def get_check_outputs(self) -> dict[str, str]:
        """Get the imported source's output for each check of the records requested so far."""
        locked = {name: self.lock.outputs[self.experiment][name] for name in self.checks}
        return locked if self.lock.is_current else locked | run_checks(self.experiment, self.checks)

    def keep_records(self, keys: Iterable[str]) -> None:
        self.records = {key: self.records[key] for key in keys}
        self.store.replace_all(self.records.values())

    def _is_valid(self, record: Params) -> bool:
        return self.failed_checks.isdisjoint(record["checks"].values())

    def _describe_checks(self, checks: Checks) -> str:
        skipped = {name for name in checks if not can_run_check(*checks[name])}
        match_count = len(checks.keys() - skipped - self.failed_checks)
        sentences = [
            f"sentilab's source differs from the lock file. For {self.experiment}, "
            f"{match_count:,} of {len(checks):,} regression checks match, so the recorded runs "
            "that they cover are used."
        ]
        if skipped:
            sentences.append(f"{len(skipped):,} need a corpus or an encoder that is not here.")
        if self.failed_checks:
            sentences.append(f"These differ: {format_names(self.failed_checks)}.")
        return " ".join(sentences)


def _index_checks(tasks: Iterable[Task], check_names: dict[str, dict[str, str]]) -> Checks:
    return {name: (kind, task) for task in tasks for kind, name in check_names[task.key].items()}


def _save_record(store: Store, check_names: Params, commit: str | None, record: Params) -> None:
    provenance = record["provenance"] | {"commit": commit}
    store.add(record | {"checks": check_names[record["key"]], "provenance": provenance})


def _get_commit() -> str | None:
    """The checkout's commit, with ``-dirty`` if the package has uncommitted changes."""
    if not (SOURCES / ".git").exists():
        return None
    git = ["git", "-C", str(SOURCES)]
    commit = subprocess.check_output([*git, "rev-parse", "--short=12", "HEAD"], text=True).strip()
    changes = subprocess.check_output([*git, "status", "--porcelain", "sentilab"])
    return f"{commit}-dirty" if changes else commit
