"""The choices that a paper leaves open, and what each combination of them gives."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from sentilab._utils.types import Params
from sentilab.harness.statistics import CELL, Estimate, estimate_mean, get_result_unit

MAIN = "main"  # the name of the main reading, and of the part behind a paper's own tables
MIN_RESULT_COUNT = 5  # results in each cell, for an interval


def combine_choices(choices: Mapping[str, Sequence[Any]]) -> Iterator[Params]:
    for options in product(*choices.values()):
        yield dict(zip(choices, options, strict=True))


def vary_one_choice(main: Params, changes: Params) -> list[Params]:
    """The main reading, and then the same with each one of the changes."""
    return [main, *(main | {name: option} for name, option in changes.items())]


def build_reading_tags(choices: Params) -> Params:
    """The tags of an arm that repeats another under these choices."""
    return {"reading": ", ".join(map(str, choices.values())), "choices": choices}


def select_readings(runs: pd.DataFrame, main: Params, names: Collection[str]) -> pd.DataFrame:
    """The runs of the main reading, and of those that differ from it in no choice but these."""

    def is_selected(choices: Any) -> bool:
        if not isinstance(choices, dict):  # the main reading
            return True
        return all(choices.get(name) == main[name] for name in main if name not in names)

    return runs[runs["choices"].map(is_selected)]


@dataclass(frozen=True)
class Readings:
    """One quantity, under every reading that was run on all its cells.

    A reading with too few results for an interval of its own borrows the main one's. It is placed
    by how far it is from the main one on the splits that they share.
    """

    choices: pd.DataFrame  # a row per reading, and a column per choice that varies
    estimates: list[Estimate]
    main: Estimate

    @classmethod
    def of(cls, runs: pd.DataFrame) -> "Readings":
        """From the column ``points`` of runs under the main reading and any others."""
        cell = [name for name in CELL if name in runs]
        main = runs[runs["reading"] == MAIN]
        main_estimate, main_points = estimate_mean(main, "points"), _average_by_split(main, cell)
        choices, estimates = [], []
        for _, reading_runs in runs[runs["reading"] != MAIN].groupby("reading", sort=False):
            distances = (
                (_average_by_split(reading_runs, cell) - main_points).dropna().groupby(cell).mean()
            )
            if len(distances) < main.groupby(cell).ngroups:
                continue
            choices.append(reading_runs["choices"].iloc[0])
            if (
                reading_runs.groupby(cell)[get_result_unit(reading_runs)].nunique().min()
                >= MIN_RESULT_COUNT
            ):
                estimates.append(estimate_mean(reading_runs, "points"))
            else:
                estimates.append(
                    main_estimate.shift_to(
                        main_estimate.confidence_interval.mean + distances.mean()
                    )
                )
        table = pd.DataFrame(choices).map(str)
        varying = table.loc[:, table.nunique() > 1] if len(table) > 1 else table
        return cls(varying, estimates, main_estimate)

    @property
    def means(self) -> pd.Series:
        return pd.Series([each.confidence_interval.mean for each in self.estimates], dtype=float)

    def effects(self, values: pd.Series | None = None) -> pd.Series:
        """For each choice, how far apart its options are on average, the largest first."""
        values = self.means if values is None else values
        by_option = {name: values.groupby(self.choices[name]).mean() for name in self.choices}
        ranges = pd.Series({name: np.ptp(means) for name, means in by_option.items()})
        return ranges.sort_values(ascending=False)


def _average_by_split(runs: pd.DataFrame, cell: list[str]) -> pd.Series:
    return runs.groupby([*cell, "split"])["points"].mean()
