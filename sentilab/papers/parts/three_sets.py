"""The wrapper paper's training, scoring and held-out sets, and a search's progress on each.

The evaluation holds out the third. The search and the classifier split the rest identically.
"""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.model_selection import check_cv

from sentilab._utils.types import Array, Estimator, Matrix, Params
from sentilab.harness.measures import Outcome

_CHECKPOINT_COUNT = 9  # iterations, spread evenly on a log scale


class OnTrainingSet(ClassifierMixin, BaseEstimator):
    """A classifier that is fitted without the scoring set, which is the test set of ``cv``."""

    def __init__(self, estimator: Estimator, cv: Any) -> None:
        self.estimator = estimator
        self.cv = cv

    def fit(self, X: Matrix, y: Array) -> Self:
        self.training_, self.scoring_ = next(iter(check_cv(self.cv).split(X, y)))
        self.estimator_ = clone(self.estimator).fit(X[self.training_], y[self.training_])
        self.classes_ = self.estimator_.classes_
        return self

    def predict(self, X: Matrix) -> Array:
        return self.estimator_.predict(X)


def on_each_set(outcome: Outcome) -> Params:
    """The accuracy on the scoring set, which for a search is its best fitness, and its progress."""
    if outcome.search is not None:
        progress = _compute_progress(outcome)
        return {"scoring": progress["best"][-1], "progress": progress}
    classifier = outcome.steps[-1]
    rows = classifier.scoring_
    return {"scoring": round(classifier.score(outcome.X[rows], outcome.y[rows]), 5)}


def _compute_progress(outcome: Outcome) -> Params:
    search, inputs = outcome.search, outcome.before_search
    assert inputs is not None
    history = search.history_
    population = getattr(search.optimiser, "population", max(1, len(history) // 100))
    iteration_count = len(history) / population
    checkpoints = np.unique(np.geomspace(1, iteration_count, _CHECKPOINT_COUNT).round().astype(int))

    held_out = {max(search.incumbent_masks_): np.mean(outcome.predicted == outcome.y_test)}
    rows = []
    for iteration in checkpoints:
        proposals = history.iloc[(iteration - 1) * population : iteration * population]
        incumbent = max(
            index for index in search.incumbent_masks_ if index < iteration * population
        )
        if incumbent not in held_out:
            mask = search.incumbent_masks_[incumbent]
            classifier = clone(outcome.steps[-1]).fit(inputs.X[:, mask], inputs.y)
            held_out[incumbent] = classifier.score(inputs.X_test[:, mask], inputs.y_test)
        rows.append(
            {
                "iteration": int(iteration),
                "best": proposals["best_score"].iloc[-1],
                "mean": proposals["score"].mean(),
                "held_out": held_out[incumbent],
                "kept": proposals["n_features"].mean() / inputs.X.shape[1],
            }
        )
    return {name: [round(row[name], 5) for row in rows] for name in rows[0]}
