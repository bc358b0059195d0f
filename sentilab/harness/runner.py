"""Getting the results of arms: from a store where they can be reused, otherwise by computing."""

import os
from collections.abc import Container, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from uuid import uuid4

import pandas as pd
from tqdm import tqdm

from sentilab._utils.console import say
from sentilab._utils.source_hash import require_unchanged_source
from sentilab._utils.types import Params
from sentilab.errors import InputError
from sentilab.harness import jobs
from sentilab.harness.arms import Arm
from sentilab.harness.jobs import Task
from sentilab.harness.recorded import RecordedRuns
from sentilab.harness.regression_checks import can_run_check
from sentilab.harness.specification import specify_arm
from sentilab.harness.store import Store, get_environment, select_environment, tabulate_records
from sentilab.harness.verification import Agreement, get_arm_label, sample_tasks
from sentilab.harness.workers import SaveRecord, Workers
from sentilab.paths import RECORDED_ONLY, get_result_directory

_UNSTORED_PREFIX = "unstored-"  # of the ID of an arm with user code and no code_version


@dataclass
class Runner:
    """Runs one experiment. The user's own run wins over the recorded one."""

    experiment: str
    workers: Workers = field(default_factory=Workers)
    recompute: bool = False
    code_version: str | None = None
    directory: Path | None = None  # for the user's runs; by default, their result directory
    record: bool = False  # whether to add to the recorded runs, and ignore the user's
    recorded_only: bool = field(default_factory=lambda: bool(os.environ.get(RECORDED_ONLY)))

    def __post_init__(self) -> None:
        self.recorded = RecordedRuns(self.experiment)
        self.user_store = Store(self.directory or get_result_directory(), self.experiment)

    def __call__(self, arms: Iterable[Arm]) -> pd.DataFrame:
        """Get a row per run, with its labels, its result and its cost."""
        tasks = self.list_tasks(arms)
        recorded = self.recorded.load_valid_records(tasks)
        stored = recorded | self._load_user_records(recorded)
        missing = [task for task in tasks if self.recompute or task.key not in stored]
        if missing and self.recorded_only:
            raise self.recorded.explain_missing_records(_deduplicate(missing))

        computed = self._compute_and_store(_deduplicate(missing)) if missing else {}
        records = stored | computed
        if (agreement := _compare_records(computed, stored | recorded)).run_count:
            say(str(agreement))
        elif (agreement := _compare_records(records, recorded)).differing_runs:
            say(f"Your own runs are shown, in place of the recorded ones. {agreement}")
        return _tabulate_tasks(tasks, records, records if self.record else recorded)

    def list_tasks(self, arms: Iterable[Arm]) -> list[Task]:
        require_unchanged_source()
        tasks = []
        for arm in arms:
            specification, cost = specify_arm(arm, self.code_version), jobs.estimate_cost(arm)
            arm_id = self.recorded.arm_ids.get(specification.digest, specification.digest)
            if specification.has_user_code and not self.code_version:
                arm_id = f"{_UNSTORED_PREFIX}{uuid4().hex[:16]}"
            for run in arm.runs():
                key = f"{arm_id}/{run.protocol.leak_names}/{run.split}"
                tasks.append(Task(run, key, specification, cost))
        return tasks

    def read_results(self, arms: Iterable[Arm]) -> pd.DataFrame:
        """Get the rows of the runs that are stored, whatever source gave them. Compute none."""
        records = self._load_all_records()
        tasks = [task for task in self.list_tasks(arms) if task.key in records]
        return _tabulate_tasks(tasks, records, self.recorded.records)

    def verify(self, arms: Iterable[Arm], max_seconds: float | None = None) -> Agreement:
        """Recompute one whole stored run of each arm under each protocol, and store nothing."""
        tasks, records = self.list_tasks(arms), self._load_all_records()
        runnable = (task for task in tasks if can_run_check("case", task))
        sample = sample_tasks(runnable, records, max_seconds or float("inf"))
        computed = self._compute(_deduplicate(sample), None) if sample else {}
        agreement = _compare_records(computed, records)
        unchecked_arms = set(map(get_arm_label, tasks)) - set(map(get_arm_label, sample))
        agreement.unchecked_arm_count = len(unchecked_arms)
        return agreement

    def _load_all_records(self) -> dict[str, Params]:
        return self.user_store.load() | self.recorded.records

    def _load_user_records(self, recorded: dict[str, Params]) -> dict[str, Params]:
        """Load those from this environment, or from that of the valid record with the same key."""
        if self.record or self.recorded_only:
            return {}
        accepted = {key: select_environment(record) for key, record in recorded.items()}
        return {
            record["key"]: record
            for record in self.user_store.read_records()
            if select_environment(record) in (get_environment(), accepted.get(record["key"]))
        }

    def _compute_and_store(self, tasks: Sequence[Task]) -> dict[str, Params]:
        unstored = [task for task in tasks if task.key.startswith(_UNSTORED_PREFIX)]
        if methods := ", ".join(dict.fromkeys(task.run.arm.method for task in unstored)):
            message = f"Runs of your own code ({methods}) are stored only under a code_version."
            if self.record:
                raise InputError(message)
            say(message)
        if self.record:
            records = self._compute(tasks, self.recorded.start_recording(tasks))
            self.recorded.records = self.recorded.store.load()
            return records
        reusable = (task for task in tasks if not task.key.startswith(_UNSTORED_PREFIX))
        self.user_store.add_specifications({t.arm_id: t.specification.data for t in reusable})
        return self._compute(tasks, partial(_save_if_reusable, self.user_store))

    def _compute(self, tasks: Sequence[Task], save_record: SaveRecord) -> dict[str, Params]:
        seconds = jobs.estimate_seconds(tasks, self._load_all_records().values())
        costs = seconds or [task.cost for task in tasks]
        job_list = self.workers.create_jobs(tasks, costs)
        message = f"Computing {len(tasks):,} run{'s' if len(tasks) > 1 else ''}"
        if seconds is None:
            say(f"{message}. With none stored to go by, the bar will show how long that takes.")
        else:
            duration = sum(seconds) / min(self.workers.process_count, len(job_list))
            say(f"{message}, which should take {jobs.format_duration(duration)}.")
        if not self.workers.scheduler:  # a cluster's workers have separate caches
            jobs.prefill_embedding_cache({task.run.arm for task in tasks})
        records = self.workers.run_jobs(job_list, save_record)
        with closing(records):
            bar = tqdm(records, total=len(tasks), unit="run", smoothing=0, mininterval=1)
            return {record["key"]: record for record in bar}


def _save_if_reusable(store: Store, record: Params) -> None:
    if not record["key"].startswith(_UNSTORED_PREFIX):
        store.add(record)


def _deduplicate(tasks: Iterable[Task]) -> list[Task]:
    """Keep the first task with each key."""
    first_tasks: dict[str, Task] = {}
    for task in tasks:
        first_tasks.setdefault(task.key, task)
    return list(first_tasks.values())


def _compare_records(actual: dict[str, Params], expected: dict[str, Params]) -> Agreement:
    pairs = ((record, expected[key]) for key, record in actual.items() if key in expected)
    return Agreement.from_pairs(pair for pair in pairs if pair[0] is not pair[1])


def _tabulate_tasks(
    tasks: Iterable[Task], records: dict[str, Params], recorded_keys: Container[str]
) -> pd.DataFrame:
    """Two arms may share a record, so the labels are the task's."""
    return tabulate_records(
        records[task.key] | {"run": task.run.columns() | {"is_recorded": task.key in recorded_keys}}
        for task in tasks
    )
