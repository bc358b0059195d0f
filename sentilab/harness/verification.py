"""Choosing stored runs to compute again, and comparing the new results with them."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any

from sentilab._utils.types import Params
from sentilab.harness.jobs import Task

_SCORES = {"accuracy", "macro_f1"}


@dataclass
class Agreement:
    """How some recomputed runs compare with the stored ones."""

    run_count: int = 0
    differing_runs: list[Params] = field(default_factory=list)  # their labels
    largest_gap: float = 0.0  # in a score from 0 to 1
    unchecked_arm_count: int = 0

    @classmethod
    def from_pairs(cls, pairs: Iterable[tuple[Params, Params]]) -> "Agreement":
        """Compare each recomputed record with the stored record that is paired with it."""
        agreement = cls()
        for record, stored_record in pairs:
            actual, expected = record["result"], stored_record["result"]
            agreement.run_count += 1
            if not is_same_result(actual, expected):
                agreement.differing_runs.append(record["run"])
            for score in actual.keys() & expected.keys() & _SCORES:
                gap = abs(actual[score] - expected[score])
                agreement.largest_gap = max(agreement.largest_gap, gap)
        return agreement

    def __str__(self) -> str:
        match_count = self.run_count - len(self.differing_runs)
        lines = [
            f"{match_count:,} of {self.run_count:,} recomputed runs match the stored ones. "
            f"The largest gap is {100 * self.largest_gap:.2f} points."
        ]
        if not self.run_count:
            lines = ["No stored run was checked."]
        if self.unchecked_arm_count:
            lines.append(f"Arms not checked: {self.unchecked_arm_count:,}.")
        names = ("{method} on {corpus}, {protocol}".format(**run) for run in self.differing_runs)
        return "\n".join(lines + [f"  Differs: {name}" for name in dict.fromkeys(names)])


def get_arm_label(task: Task) -> str:
    """Arms that a table cannot tell apart, such as one whose size changes by split, are one."""
    columns = task.run.columns()
    return repr([columns[name] for name in columns if name not in ("protocol", "split")])


def sample_tasks(tasks: Iterable[Task], records: Params, max_seconds: float) -> list[Task]:
    """Take each arm's first stored run under each protocol, for the cheapest arms that fit."""
    samples: dict[str, dict[object, Task]] = defaultdict(dict)
    for task in tasks:
        if task.key in records:
            samples[get_arm_label(task)].setdefault(task.run.protocol, task)

    seconds = {
        arm: sum(records[task.key]["result"].get("cpu_seconds", 0) for task in sample.values())
        for arm, sample in samples.items()
    }
    arms = sorted(seconds, key=seconds.__getitem__)
    totals = accumulate(seconds[arm] for arm in arms)
    affordable = (arm for arm, total in zip(arms, totals, strict=True) if total <= max_seconds)
    return [task for arm in affordable for task in samples[arm].values()]


def is_same_result(actual: Params, expected: Params) -> bool:
    """Whether two results agree in everything but their times."""
    actual_values, expected_values = dict(flatten_result(actual)), dict(flatten_result(expected))
    return actual_values.keys() == expected_values.keys() and all(
        _is_close(value, expected_values[path]) for path, value in actual_values.items()
    )


def flatten_result(value: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    """Yield each scalar of a result with its path, except for the times."""
    if isinstance(value, dict | list):
        for name, item in value.items() if isinstance(value, dict) else enumerate(value):
            if not str(name).endswith("seconds"):
                yield from flatten_result(item, f"{path}/{name}")
    else:
        yield path, value


def _is_close(first: Any, second: Any) -> bool:
    """The tolerance is for unrounded parameters. One row changes a score by far more."""
    if isinstance(first, float) and isinstance(second, float):
        return math.isclose(first, second) or (math.isnan(first) and math.isnan(second))
    return first == second
