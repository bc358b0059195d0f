"""Estimating the cost of runs, and grouping them into jobs that share fitted steps."""

import pickle
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from statistics import median
from typing import NamedTuple
from uuid import uuid4

from sentilab._utils.types import Estimator, Params
from sentilab.harness.arms import Arm, Run
from sentilab.harness.datasets import Dataset
from sentilab.harness.specification import Specification, hash_json, specify
from sentilab.harness.splitters import list_run_splits
from sentilab.harness.steps import is_search, list_steps
from sentilab.text import Embedder

_PROPOSALS_PER_FIT = 20  # a plain fit and its features cost about as much as so many proposals
_DEFAULT_PROPOSALS = 250  # for a search that does not say how many it will make


class Task(NamedTuple):
    run: Run
    key: str
    specification: Specification  # of the run's arm
    cost: int  # see estimate_cost

    @property
    def arm_id(self) -> str:
        return self.key.partition("/")[0]


class Job(NamedTuple):
    """Tasks that one worker computes in sequence."""

    tasks: list[Task]
    data_key: str
    documents: bytes  # pickled


def estimate_cost(arm: Arm) -> int:
    """Rows times proposals, to which the time of one method is roughly proportional."""
    proposals = sum(_count_proposals(step) for step in list_steps(arm.pipeline) if is_search(step))
    split_count = len(list_run_splits(arm.splitter, 0))
    return arm.data.max_row_count * split_count * (proposals + _PROPOSALS_PER_FIT)


def _count_proposals(search: Estimator) -> int:
    optimiser = search.optimiser
    swarm = getattr(optimiser, "population", 0) * (getattr(optimiser, "iterations", None) or 0)
    evaluations = getattr(optimiser, "evaluations", None)
    return search.max_evaluations or evaluations or swarm or _DEFAULT_PROPOSALS


def estimate_seconds(tasks: Sequence[Task], records: Iterable[Params]) -> list[float] | None:
    """Estimate each task's time from the most similar records. Returns None if there are none."""
    rates = defaultdict(list)
    for record in records:
        provenance = record["provenance"]
        for category in _list_categories(record["run"]) if "effort" in provenance else ():
            rates[category].append(provenance["seconds"] / provenance["effort"])
    if not rates:
        return None
    medians = {category: median(values) for category, values in rates.items()}
    categories = (_list_categories(task.run.columns()) for task in tasks)
    task_rates = (next(medians[c] for c in options if c in medians) for options in categories)
    return [rate * task.cost for rate, task in zip(task_rates, tasks, strict=True)]


def _list_categories(labels: Params) -> list[tuple[object, ...]]:
    """List the categories of a run, from the narrowest to the widest."""
    names = [labels["method"], labels.get("classifier"), labels["corpus"]]
    return [tuple(names[:length]) for length in range(len(names), -1, -1)]


def format_duration(seconds: float) -> str:
    if seconds < 60:
        return "under a minute"
    if seconds < 90:
        return "about a minute"
    if seconds < 90 * 60:
        return f"about {seconds / 60:.0f} minutes"
    return f"about {seconds / 3600:.1f} hours"


def group_tasks(tasks: Sequence[Task], costs: Sequence[float], max_cost: float) -> list[Job]:
    """Group tasks with the same rows and first step, into jobs of at most ``max_cost``."""
    arms = dict.fromkeys(task.run.arm for task in tasks)
    first_steps = {arm: specify(list_steps(arm.pipeline)[0]).digest for arm in arms}
    # The documents are sent apart, once for all the tasks of a job.
    without_documents = {arm: replace(arm, data=Dataset(arm.data.name)) for arm in arms}
    call_id = uuid4().hex

    documents: dict[str, bytes] = {}
    groups: dict[tuple[object, ...], list[tuple[Task, float]]] = defaultdict(list)
    for task, cost in zip(tasks, costs, strict=True):
        arm, protocol, split = task.run
        data_key = hash_json([call_id, task.specification.data["data"], arm.seed])
        if data_key not in documents:
            documents[data_key] = pickle.dumps(arm.data.load(arm.seed))
        group = data_key, arm.splitter, arm.shuffled, protocol.leaks, split, first_steps[arm]
        run = Run(without_documents[arm], protocol, split)
        groups[group].append((task._replace(run=run), cost))

    jobs = [
        Job(part, str(data_key), documents[str(data_key)])
        for (data_key, *_), members in groups.items()
        for part in _split_group(members, max_cost)
    ]
    return sorted(jobs, key=lambda job: (list(documents).index(job.data_key), -len(job.tasks)))


def _split_group(members: list[tuple[Task, float]], max_cost: float) -> Iterator[list[Task]]:
    part: list[Task] = []
    total_cost = 0.0
    for task, cost in members:
        if part and total_cost + cost >= max_cost:
            yield part
            part, total_cost = [], 0.0
        part.append(task)
        total_cost += cost
    yield part


def prefill_embedding_cache(arms: Iterable[Arm]) -> None:
    """Encode each corpus once. The encoder learns nothing from that, so nothing leaks."""
    embedders = {
        (arm.data, arm.seed, specify(embedder).digest): embedder
        for arm in arms
        for embedder in _find_input_embedders(arm.pipeline)
    }
    for (data, seed, _), embedder in embedders.items():
        embedder.fill_cache(data.load(seed).texts)


def _find_input_embedders(estimator: Estimator) -> Iterator[Embedder]:
    """Yield the embedders that receive the raw texts."""
    for first_step in list_steps(estimator)[:1]:
        if isinstance(first_step, Embedder):
            yield first_step
        elif is_search(first_step):
            yield from _find_input_embedders(first_step.estimator)
        for _, branch in getattr(first_step, "transformer_list", ()):
            yield from _find_input_embedders(branch)
