"""Term scores for ``SelectKBest``: plain functions of (X, y), all from one count table.

Any non-zero cell is a presence, so counts and TF-IDF score alike. A score that is defined for
one class against the rest takes its largest value over the classes. A term in no document or in
every document scores zero, except by the Gini index.
"""

from collections.abc import Callable
from functools import reduce
from itertools import starmap
from typing import Any

import numpy as np
from scipy.special import xlogy

from sentilab._utils.types import Array, Matrix
from sentilab.reducers.counts import Counts


def select_top_k(scores: Array, count: int) -> Array:
    """Return a mask of the ``count`` highest scores. Ties go to the lower index; NaN ranks last."""
    mask = np.zeros(len(scores), bool)
    mask[np.argsort(-scores, kind="stable")[:count]] = True
    return mask


def random_scores(X: Matrix, y: Any) -> Array:
    """Random term scores with a fixed seed, as a control."""
    return np.random.default_rng(0).random(X.shape[1])


def information_gain(X: Matrix, y: Any) -> Array:
    """The mutual information between a term's presence and the class, in nats."""
    counts = Counts.from_matrix(X, y)
    document_count, frequencies = counts.sizes.sum(), counts.total.astype(int)
    n_log_n = xlogy(np.arange(document_count + 1), np.arange(document_count + 1))  # a lookup table
    # document_count * (H(class) + H(term) - H(class, term))
    gain = n_log_n[document_count] - n_log_n[counts.sizes].sum()
    gain = gain - n_log_n[frequencies] - n_log_n[document_count - frequencies]
    for present, size in zip(counts.present, counts.sizes, strict=True):
        present_and_absent = n_log_n[: size + 1] + n_log_n[size::-1]
        gain += present_and_absent[present.astype(int)]
    return np.where(_is_non_constant(counts), np.maximum(gain / document_count, 0), 0)


def chi_square(X: Matrix, y: Any) -> Array:
    """Pearson's statistic for the table of presence and absence by class.

    scikit-learn's ``chi2`` has only the presence row, and sums values rather than documents.
    """
    counts = Counts.from_matrix(X, y)
    rate = counts.total / counts.sizes.sum()
    squares = np.zeros(len(rate))
    for observed, size in zip(counts.present, counts.sizes, strict=True):
        expected = size * rate
        squares += (observed - expected) ** 2 / size
    # The cell for absence has the same square, and 1 / rate + 1 / (1 - rate) adds the two cells.
    return _divide_or_zero(squares, rate * (1 - rate))


def gini_index(X: Matrix, y: Any) -> Array:
    """The sum over classes of P(term | class) squared times P(class | term) squared."""
    counts = Counts.from_matrix(X, y)
    squares = np.zeros(counts.present.shape[1])
    for present, size in zip(counts.present, counts.sizes, strict=True):
        squares += (present**2 / size) ** 2
    return _divide_or_zero(squares, counts.total**2)


def odds_ratio(X: Matrix, y: Any) -> Array:
    """tpr (1 - fpr) / ((1 - tpr) fpr), with a half added to each cell so that it stays finite."""
    counts = Counts.from_matrix(X, y)

    def score_class(tp: Array, fp: Array, positives: int, negatives: int) -> Array:
        fn, tn = positives - tp, negatives - fp
        return (tp + 0.5) * (tn + 0.5) / ((fn + 0.5) * (fp + 0.5))

    return np.where(_is_non_constant(counts), _max_over_classes(counts, score_class), 0)


def acc2(X: Matrix, y: Any) -> Array:
    """The balanced accuracy measure, ``|tpr - fpr|``."""

    def score_class(tp: Array, fp: Array, positives: int, negatives: int) -> Array:
        return np.abs(tp / positives - fp / negatives)

    return _max_over_classes(Counts.from_matrix(X, y), score_class)


def ndm(X: Matrix, y: Any) -> Array:
    """``|tpr - fpr| / min(tpr, fpr)``; a zero rate counts as half a document of the corpus."""
    counts = Counts.from_matrix(X, y)
    floor = 0.5 / counts.sizes.sum()

    def score_class(tp: Array, fp: Array, positives: int, negatives: int) -> Array:
        tpr, fpr = tp / positives, fp / negatives
        return np.abs(tpr - fpr) / np.maximum(np.minimum(tpr, fpr), floor)

    return _max_over_classes(counts, score_class)


def pearson(X: Matrix, y: Any) -> Array:
    """The absolute correlation between a term's presence and membership of a class."""
    counts = Counts.from_matrix(X, y)

    def covariance(tp: Array, fp: Array, positives: int, negatives: int) -> Array:
        """Divided by the standard deviation of class membership."""
        return np.abs(tp * negatives - fp * positives) / np.sqrt(positives * negatives)

    term_deviation = np.sqrt(counts.total * (counts.sizes.sum() - counts.total))
    return _divide_or_zero(_max_over_classes(counts, covariance), term_deviation)


def _is_non_constant(counts: Counts) -> Array:
    """Whether each term is in some documents and not in others."""
    total = counts.total
    return (total > 0) & (total < counts.sizes.sum())


def _max_over_classes(
    counts: Counts, score_class: Callable[[Array, Array, int, int], Array]
) -> Array:
    return reduce(np.maximum, starmap(score_class, counts.iter_one_vs_rest()))


def _divide_or_zero(numerator: Array, denominator: Array) -> Array:
    return np.divide(numerator, denominator, out=np.zeros(len(numerator)), where=denominator > 0)
