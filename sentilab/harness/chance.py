"""The chance level: what a leak-free procedure can score on shuffled labels.

A procedure may merge, drop or resample classes, so its input labels do not determine this. It
follows from the procedure's predictions, or else from *baseline* runs on constant features.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sentilab._utils.types import Array

ACCURACY_MARGIN = 0.01
MIN_DETECTABLE_EXCESS = 0.05  # of the best attainable accuracy over chance
MAX_CHANCE = 0.67  # above this majority frequency, a leak may not raise accuracy

# Returns the procedure's score on constant features for each label vector, or NaN if it fails.
RunBaseline = Callable[[list[Any]], Array]


class Chance(NamedTuple):
    """The chance level, per permutation or for all of them."""

    expected: Array | float
    ceiling: Array | float  # only a score above this shows a leak
    doubt: str = ""  # why a score below the ceiling would not rule out a leak


def compute_prediction_chance(outputs: list[tuple[Array, Array]]) -> Chance:
    """Return the expected accuracy of the same predictions in a random order."""
    expected, attainable = [], []
    for labels, predictions in outputs:
        true, predicted = _get_frequencies(labels).align(_get_frequencies(predictions), "inner")
        expected.append(np.sum(true * predicted))
        attainable.append(np.sum(np.minimum(true, predicted)))
    doubt = ""
    if np.mean(attainable) - np.mean(expected) < MIN_DETECTABLE_EXCESS:
        doubt = "Nearly all predictions or labels are of one class, so a leak could not show."
    return Chance(np.array(expected), np.array(expected) + ACCURACY_MARGIN, doubt)


def estimate_score_chance(scores: Array, targets: list[Any], run_baseline: RunBaseline) -> Chance:
    """Infer chance from baseline runs on ``targets``, the labels of the first ``scores``."""
    row_count, frequencies = len(targets[0]), _get_frequencies(targets[0])
    majority = frequencies.max()
    # Rounding can give the majority class one extra row of a 20% test set.
    tolerance = max(ACCURACY_MARGIN, 5 / row_count)
    # However classes are merged or dropped, the majority has at most this frequency.
    max_majority = 1 - frequencies.min() + tolerance

    # A baseline is below chance if it is a macro-F1, or if the classifier predicts a rare class.
    # It is above chance if the procedure ignores X and leaks. So it must match a known metric.
    baseline = run_baseline(targets)
    is_majority = max(majority, 0.5) - ACCURACY_MARGIN <= baseline.mean() <= max_majority
    if is_majority and _is_stable(baseline, row_count):
        expected = majority if baseline.mean() <= majority + tolerance else baseline.mean()
        ceiling = max(baseline.max(), majority)
    elif _matches_level(baseline, 0.5, row_count):  # ROC AUC, or accuracy on two balanced classes
        expected = ceiling = 0.5
    elif metric := _identify_metric(baseline, targets, run_baseline):
        expected = ceiling = _compute_majority_scores(targets[0])[metric]
        if metric == "balanced accuracy" and len(frequencies) == 3:
            ceiling = 0.5  # 1/3 is also the baseline macro-F1 of two balanced classes
    else:
        is_minimal = max(scores.mean(), majority) <= 1 / len(frequencies) + tolerance
        doubt = "" if is_minimal else "Chance for this score is not known, and was assumed."
        return Chance(majority, max_majority, doubt)

    doubt = ""
    if expected > MAX_CHANCE:
        doubt = "The classes are too uneven for a leak to show in this score."
    elif np.allclose(scores[: len(baseline)], baseline):
        doubt = "The features make no difference to the score, so a leak could not show."
    return Chance(expected, ceiling + tolerance, doubt)


def _identify_metric(baseline: Array, targets: list[Any], run_baseline: RunBaseline) -> str | None:
    """Return the metric that explains ``baseline``, and also a baseline on skewed labels.

    The second baseline rules out a match by coincidence.
    """
    if np.isnan(baseline).any():
        return None
    majority_class = _get_frequencies(targets[0]).idxmax()
    skewed_targets = [_skew_labels(labels, majority_class) for labels in targets]
    skewed_baseline = run_baseline(skewed_targets)
    skewed_levels = _compute_majority_scores(skewed_targets[0])
    row_count = len(targets[0])
    for metric, level in _compute_majority_scores(targets[0]).items():
        matches_skewed = _matches_level(skewed_baseline, skewed_levels[metric], row_count)
        if matches_skewed and _matches_level(baseline, level, row_count):
            return metric
    return None


def _compute_majority_scores(labels: Any) -> dict[str, float]:
    """Return the score, by each known metric, of always predicting the majority class."""
    frequencies = _get_frequencies(labels)
    majority = frequencies.max()
    return {
        "accuracy": majority,
        "majority F1": 2 * majority / (1 + majority),
        "balanced accuracy": 1 / len(frequencies),
    }


def _matches_level(baseline: Array, level: float, row_count: int) -> bool:
    """The range is wider below: a class that is over-represented in training is rarer in test."""
    low = level - ACCURACY_MARGIN - 2 * baseline.std()
    high = level + ACCURACY_MARGIN + baseline.std()
    return _is_stable(baseline, row_count) and low <= baseline.mean() <= high


def _is_stable(baseline: Array, row_count: int) -> bool:
    """Whether the variation is within the sampling error of a 20% test set."""
    return baseline.std() <= min(1.5 / np.sqrt(row_count), 0.06)


def _skew_labels(labels: Any, majority_class: Any) -> Any:
    """Return a copy with every second row of each class relabelled as ``majority_class``."""
    series = pd.Series(np.asarray(labels))
    index_in_class = series.groupby(series, sort=False).cumcount().to_numpy()
    skewed = labels.copy()
    skewed[index_in_class % 2 == 1] = majority_class
    return skewed


def _get_frequencies(labels: Any) -> pd.Series:
    return pd.Series(np.asarray(labels), dtype=object).value_counts(normalize=True)
