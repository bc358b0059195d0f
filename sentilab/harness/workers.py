"""Computing runs in this process, on this machine's cores or on a Dask cluster."""

import json
import os
import pickle
import sys
import time
import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from importlib.util import find_spec
from threading import Thread
from types import ModuleType
from typing import Any, NamedTuple

import cloudpickle
import psutil
from joblib import Parallel, delayed, effective_n_jobs
from joblib.externals.loky import get_reusable_executor
from llvmlite.binding import get_host_cpu_name

from sentilab._utils.console import say
from sentilab._utils.source_hash import SOURCE_HASH
from sentilab._utils.types import Params
from sentilab.corpora.registry import File
from sentilab.errors import InputError
from sentilab.harness.evaluation import Evaluation
from sentilab.harness.jobs import Job, Task, group_tasks
from sentilab.harness.specification import KNOWN_PACKAGES
from sentilab.harness.store import get_environment
from sentilab.migration import FORMAT

SaveRecord = Callable[[Params], object] | None
Records = Generator[Params, None, None]
_JOBS_PER_WORKER = 3  # at least, if there are enough runs, so that the workers end together
# In a worker, the evaluation of the latest dataset. Its key is unique to one call.
_evaluations: dict[str, Evaluation] = {}


class Workers(NamedTuple):
    n_jobs: int = -1
    scheduler: str | None = None

    @property
    def process_count(self) -> int:
        return effective_n_jobs(self.n_jobs)

    def create_jobs(self, tasks: Sequence[Task], costs: Sequence[float]) -> list[Job]:
        if self.scheduler:  # its workers cannot save a run, so each returns as it finishes
            return group_tasks(tasks, costs, max_cost=0)
        if self.process_count == 1:
            return group_tasks(tasks, costs, max_cost=float("inf"))
        return group_tasks(tasks, costs, sum(costs) / (self.process_count * _JOBS_PER_WORKER))

    def run_jobs(self, jobs: Sequence[Job], save_record: SaveRecord) -> Records:
        """Yield the record of every task. Each is saved as soon as its run finishes."""
        tasks = [task for job in jobs for task in job.tasks]
        lexicons = (task.specification.list_lexicons().values() for task in tasks)
        files = {file for sources in lexicons for source in sources for file in source.files}
        contents = {file: file.fetch().read_bytes() for file in files}

        is_parallel = self.scheduler or min(self.process_count, len(jobs)) > 1
        payloads = _serialise_jobs(jobs) if is_parallel else None
        if payloads is None:
            return _run_sequentially(jobs, save_record)
        if self.scheduler:
            return _run_on_cluster(jobs, payloads, save_record, self.scheduler, contents)
        return _run_in_processes(jobs, payloads, save_record, self.process_count)


def _run_sequentially(jobs: Sequence[Job], save_record: SaveRecord) -> Records:
    try:
        for job in jobs:
            yield from _compute_records(job.tasks, job.data_key, job.documents, save_record)
    finally:
        _clear_evaluations()


def _run_in_processes(
    jobs: Sequence[Job], payloads: list[bytes], save_record: SaveRecord, process_count: int
) -> Records:
    """The processes serve this call alone, so they hold no stale module, file or count."""
    parallel = Parallel(
        min(process_count, len(jobs)),
        backend="loky",
        return_as="generator_unordered",
        batch_size=1,
        initializer=_exit_with_parent,
        initargs=(os.getpid(),),
    )
    calls = (
        delayed(_run_job)(SOURCE_HASH, payload, job.data_key, job.documents, save_record)
        for job, payload in zip(jobs, payloads, strict=True)
    )
    try:
        with warnings.catch_warnings():
            # joblib replaces a worker whose memory has grown, which loses no work.
            warnings.filterwarnings("ignore", "A worker stopped while some jobs were given")
            for records in parallel(calls):
                yield from records
    finally:
        get_reusable_executor(reuse=True).shutdown(kill_workers=True)


def _run_on_cluster(
    jobs: Sequence[Job],
    payloads: list[bytes],
    save_record: SaveRecord,
    scheduler: str,
    file_contents: dict[File, bytes],
) -> Records:
    """The workers share no disk with this process, which sends the files and saves the runs.

    joblib's Dask backend is not used: it computes locally if the cluster has one thread, and never
    returns if a run kills its workers.
    """
    if find_spec("distributed") is None:
        raise InputError("A cluster needs the 'cluster' extra: install sentilab[cluster].")
    from dask import config
    from distributed import Client, as_completed

    with ExitStack() as stack:
        stack.enter_context(config.set({"distributed.admin.large-graph-warning-threshold": "10GB"}))
        client = stack.enter_context(Client(scheduler, set_as_default=False))
        stack.callback(client.run, _clear_evaluations, on_error="ignore")
        submit = partial(client.submit, pure=False)
        # Tasks, unlike scattered data, are computed again if their worker is lost.
        files = submit(pickle.loads, pickle.dumps(file_contents))
        datasets = {job.data_key: job.documents for job in jobs}
        documents = {key: submit(bytes, data) for key, data in datasets.items()}
        futures = [
            submit(_run_job, SOURCE_HASH, payload, key, documents[key], None, files)
            for (_, key, _), payload in zip(jobs, payloads, strict=True)
        ]
        stack.callback(client.cancel, futures)
        for future in as_completed(futures, loop=client.loop):
            (record,) = future.result()
            if save_record:
                save_record(record)
            yield record


def _run_job(
    source_hash: str,
    payload: bytes,
    data_key: str,
    documents: bytes,
    save_record: SaveRecord,
    file_contents: dict[File, bytes] | None = None,
) -> list[Params]:
    if source_hash != SOURCE_HASH:
        raise InputError(
            f"A worker's sentilab has the source hash {SOURCE_HASH}, and this one {source_hash}. "
            "Install the same source on every worker, and restart the workers and this process."
        )
    for file, content in (file_contents or {}).items():
        file.provide(content)
    return list(_compute_records(pickle.loads(payload), data_key, documents, save_record))


def _compute_records(
    tasks: Sequence[Task], data_key: str, documents: bytes, save_record: SaveRecord
) -> Records:
    if data_key not in _evaluations:
        _clear_evaluations()
        _evaluations[data_key] = Evaluation(pickle.loads(documents))
    evaluation = _evaluations[data_key]
    for task in tasks:
        evaluation.shared.will_be_reused = task is not tasks[-1]
        record = _compute_record(evaluation, task)
        if save_record:
            save_record(record)
        yield record
    evaluation.shared.clear_split()


def _compute_record(evaluation: Evaluation, task: Task) -> Params:
    start_time = time.process_time()
    try:
        result = evaluation(task.run)
    except Exception as error:
        error.add_note("Method {method} failed on {corpus}.".format(**task.run.columns()))
        raise
    cost = {"seconds": round(time.process_time() - start_time, 3), "effort": task.cost}
    record = {
        "format": FORMAT,
        "key": task.key,
        "run": task.run.columns(),
        "result": result,
        "provenance": cost | {"cpu": get_host_cpu_name()} | get_environment(),
    }
    return json.loads(json.dumps(record, default=_convert_to_json))


def _convert_to_json(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else repr(value)


def _clear_evaluations() -> None:
    _evaluations.clear()


def _exit_with_parent(parent_pid: int) -> None:
    def wait_for_parent() -> None:
        try:
            psutil.Process(parent_pid).wait()
        finally:
            os._exit(1)

    Thread(target=wait_for_parent, daemon=True).start()


def _serialise_jobs(jobs: Sequence[Job]) -> list[bytes] | None:
    """Pickle each job's tasks. Returns None if they hold an object that cannot be pickled."""
    try:
        with _pickle_local_modules_by_value():
            return [cloudpickle.dumps(job.tasks) for job in jobs]
    except (pickle.PicklingError, TypeError) as error:
        say(f"Your code cannot be sent to other processes, so this one does all the runs: {error}")
        return None


@contextmanager
def _pickle_local_modules_by_value() -> Iterator[None]:
    """A worker may be unable to import a module that is not installed."""
    with ExitStack() as stack:
        for name, module in list(sys.modules.items()):
            if _is_local_module(name, module):
                cloudpickle.register_pickle_by_value(module)
                stack.callback(cloudpickle.unregister_pickle_by_value, module)
        yield


def _is_local_module(name: str, module: object) -> bool:
    if type(module) is not ModuleType or module.__name__ != name:
        return False
    is_library = name.partition(".")[0] in (*KNOWN_PACKAGES, *sys.stdlib_module_names)
    file = vars(module).get("__file__")
    return bool(file) and not is_library and "-packages" not in str(file)
