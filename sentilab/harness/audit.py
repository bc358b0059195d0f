"""A test for label leakage: a leak-free procedure cannot learn shuffled labels."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.metrics import accuracy_score
from sklearn.utils import _safe_indexing, check_scalar, indexable

from sentilab._utils.types import Array
from sentilab.errors import InputError
from sentilab.harness.chance import (
    ACCURACY_MARGIN,
    compute_prediction_chance,
    estimate_score_chance,
)
from sentilab.harness.statistics import Interval, compute_interval

Procedure = Callable[[Any, Any], Any]
CONFIDENCE_LEVEL = 0.99
BASELINE_RUN_COUNT = 5
MAX_EXCESS = 0.1  # the largest upper bound that allows "no label leakage detected"


@dataclass(frozen=True, repr=False)
class Audit:
    """What a procedure scored on shuffled labels. All scores range from 0 to 1.

    Attributes
    ----------
    scores : tuple of float
        One per permutation: the procedure's score, or the accuracy of its predictions.
    chance : float
        The expected score of a guess on the rows that the procedure scores. For a plain accuracy,
        the frequency of their majority class.
    excess : float
        Mean score minus chance.
    low : float
        The lower bound of its 99% interval.
    high : float
        The upper bound.
    leaks : bool
        Whether the whole interval lies above anything that chance could explain.
    doubt : str
        Why the audit cannot tell whether labels leak. Empty if it can.
    """

    scores: tuple[float, ...]
    chance: float
    excess: float
    low: float
    high: float
    leaks: bool
    doubt: str = ""

    @property
    def verdict(self) -> str:
        """One of "labels leak", "no label leakage detected" and "cannot tell"."""
        if self.leaks:
            return "labels leak"
        return "cannot tell" if self.doubt else "no label leakage detected"

    def __repr__(self) -> str:
        lines = [
            f"{self.verdict}:",
            f"on shuffled labels, {100 * self.excess:+z.1f} points from chance ({self.chance:.1%})",
            f"99% interval {100 * self.low:+z.1f} to {100 * self.high:+z.1f}",
            *self.doubt.splitlines(),
        ]
        return "\n  ".join(lines)


def audit(
    procedure: Procedure,
    X: Any,
    y: Any,
    *,
    permutations: int = 20,
    random_state: int | None = 0,
    n_jobs: int | None = None,
) -> Audit:
    """Run a whole procedure on permuted labels, and measure its excess over chance.

    This finds labels that reach the model from the test rows. It cannot see other leaks, such
    as duplicates across a split or a vocabulary fitted on all rows.

    Parameters
    ----------
    procedure : callable
        ``procedure(X, y)`` must do everything (resample, split, select, tune, fit) with the
        labels that it is given. It returns ``(test_labels, predictions)``, from which chance is
        known exactly, or else an accuracy or ROC AUC from 0 to 1. To find chance for such a
        score, it is run up to ten more times with the first row of ``X`` in every row, and may
        fail there.
    X : anything
        Passed unchanged, except in those extra runs.
    y : array-like of labels
    permutations : int, default=20
    random_state : int, default=0
    n_jobs : int, optional

    Examples
    --------
    >>> from sklearn.model_selection import cross_val_predict
    >>> from sklearn.naive_bayes import BernoulliNB
    >>> from sentilab.reducers import SentiTPC
    >>> X = np.random.default_rng(0).random((100, 2000)) < 0.1
    >>> y = np.arange(100) % 2
    >>> def selects_first(X, y):
    ...     kept = SentiTPC(k=6).fit_transform(X, y)
    ...     return y, cross_val_predict(BernoulliNB(), kept, y)
    >>> audit(selects_first, X, y, permutations=5).verdict
    'labels leak'
    """
    check_scalar(permutations, "permutations", int, min_val=2)
    if pd.Series(y).nunique() < 2:
        raise InputError("An audit needs two or more classes in y.")
    rng = np.random.default_rng(random_state)
    permuted_labels = [_permute_labels(y, rng) for _ in range(permutations)]
    outputs = Parallel(n_jobs)(delayed(procedure)(X, labels.copy()) for labels in permuted_labels)
    scores = np.array([_parse_score(output) for output in outputs])

    has_predictions = all(map(_has_predictions, outputs))
    if has_predictions:
        chance = compute_prediction_chance(outputs)
    else:
        run_baseline = partial(_run_baseline, procedure, X, n_jobs)
        chance = estimate_score_chance(scores, permuted_labels[:BASELINE_RUN_COUNT], run_baseline)
    excess = compute_interval(scores - chance.expected, overlap=0, level=CONFIDENCE_LEVEL)
    leaks = compute_interval(scores - chance.ceiling, overlap=0, level=CONFIDENCE_LEVEL).low > 0
    doubt = "" if leaks else chance.doubt or _explain_inconclusive(excess)
    if doubt and not has_predictions:
        doubt += "\nFor a sharper test, return (test_labels, predictions)."
    return Audit(tuple(scores.tolist()), float(np.mean(chance.expected)), *excess, leaks, doubt)


def _explain_inconclusive(excess: Interval) -> str:
    """Return why ``excess`` does not rule out a leak, or an empty string if it does."""
    if excess.high > MAX_EXCESS or (excess.low > 0 and excess.mean > ACCURACY_MARGIN):
        return "The interval neither shows a leak nor rules one out. More permutations narrow it."
    if excess.mean < -MAX_EXCESS / 2:
        return "The score is so far below chance that a leak could hide in the gap."
    return ""


def _permute_labels(y: Any, rng: np.random.Generator) -> Any:
    if isinstance(y, pd.Series):  # keep the index, or aligning with X would undo the shuffle
        return y.iloc[rng.permutation(len(y))].set_axis(y.index)
    return rng.permutation(np.asarray(y))


def _has_predictions(output: Any) -> bool:
    return isinstance(output, tuple | list) and [np.ndim(part) for part in output] == [1, 1]


def _parse_score(output: Any) -> float:
    requirement = "The procedure must return (test_labels, predictions) or a score from 0 to 1"
    try:
        score = float(accuracy_score(*output) if _has_predictions(output) else output)
    except (TypeError, ValueError) as error:
        raise InputError(f"{requirement}. Its return value is invalid: {error}") from error
    if not 0 <= score <= 1:
        raise InputError(f"{requirement}, not {score}.")
    return score


def _run_baseline(procedure: Procedure, X: Any, n_jobs: int | None, targets: list[Any]) -> Array:
    runs = (delayed(_score_constant_features)(procedure, X, y.copy()) for y in targets)
    return np.array(Parallel(n_jobs)(runs))


def _score_constant_features(procedure: Procedure, X: Any, y: Any) -> float:
    """Return the score with the first row of ``X`` in every row, or NaN if that fails."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return _parse_score(procedure(_repeat_first_row(X, len(y)), y))
    except Exception:  # X may not be indexable, and a selector may reject constant features
        return np.nan


def _repeat_first_row(X: Any, row_count: int) -> Any:
    indices = np.zeros(row_count, int)
    table, _ = indexable(X, indices)  # raises if X has another length
    repeated = _safe_indexing(table, indices)
    return repeated.set_axis(X.index) if isinstance(X, pd.Series | pd.DataFrame) else repeated
