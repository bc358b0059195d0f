"""The state of a run, and the measures that an arm may take from it."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse, vstack

from sentilab._utils.types import Array, Estimator, Matrix, Params
from sentilab.harness.protocols import Protocol

_PROPOSALS_KEPT = 100


@dataclass
class Outcome:
    """``X`` and ``X_test`` are the rows after the steps fitted so far."""

    X: Matrix
    X_test: Matrix
    y: Array
    y_test: Array
    classes: Array  # in the order of their names as text
    protocol: Protocol
    is_tuned: bool = False  # whether a search chooses any step, in this fold or an earlier one
    steps: list[Estimator] = field(default_factory=list)  # fitted, the classifier last
    plan: list[Estimator] = field(default_factory=list)  # the same steps, as they were given
    search: Estimator = None
    before_search: "Outcome | None" = None  # with the rows as the search was given them
    predicted: Any = None

    def stack_rows(self) -> tuple[Matrix, Array]:
        """The training rows and then the test rows. Every leak of a test row goes through here."""
        y = np.concatenate([self.y, self.y_test])
        if isinstance(self.X, list):
            return self.X + self.X_test, y
        if issparse(self.X):
            return vstack([self.X, self.X_test], "csr"), y
        return np.concatenate([self.X, self.X_test]), y


def predictions(outcome: Outcome) -> Params:
    """Each test row's predicted class, as its place among the classes."""
    return {"predicted": pd.Index(outcome.classes).get_indexer(outcome.predicted).tolist()}


def trials(outcome: Outcome) -> Params:
    """Every setting that the search tried, with its score."""
    if outcome.search is None:  # a later fold, for which the first fold's search has chosen
        return {}
    history = outcome.search.history_.drop(columns=["best_score", "repeat", "error"])
    return {"trials": history.round({"score": 4}).to_dict("list")}


def first_and_last_trials(outcome: Outcome) -> Params:
    """Where a swarm began and where it ended."""
    ends = {}
    for name, values in trials(outcome)["trials"].items():
        kept = min(_PROPOSALS_KEPT, len(values) // 2)
        ends[name] = values[:kept] + values[len(values) - kept :]
    return {"trials": ends}
