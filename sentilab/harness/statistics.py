"""Intervals for scores from repeated splits.

The splits of one corpus share training rows, so their scores are correlated and an ordinary t
interval is too narrow. The correction is that of Nadeau and Bengio, "Inference for the
generalization error", Machine Learning 52, 2003.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

LEVEL = 0.95
CELL = ("corpus", "classifier", "method")  # the columns that say which cell of a table a run is in
_PAIRED_ON = (*CELL, "split", "protocol", "shuffled", "reading")


class Interval(NamedTuple):
    """An estimate with its bounds, which are NaN when there is only one value."""

    mean: float
    low: float
    high: float

    def shift_to(self, mean: float) -> "Interval":
        return Interval(mean, mean - (self.mean - self.low), mean + (self.high - self.mean))


class Estimate(NamedTuple):
    """Two 95% intervals round one mean."""

    confidence_interval: Interval  # for what the method would score in the long run
    prediction_interval: (
        Interval  # for one more result like ours, which is what a paper's figure is
    )

    def shift_to(self, mean: float) -> "Estimate":
        return Estimate(
            self.confidence_interval.shift_to(mean), self.prediction_interval.shift_to(mean)
        )


def compute_interval(values: Any, overlap: float, level: float = LEVEL) -> Interval:
    """For the mean. ``overlap`` is test rows over training rows; 0 for independent values.

    On paired differences this is the corrected resampled t-test: it rejects when the interval
    leaves out zero.
    """
    return _pool_corpora([pd.DataFrame({"values": np.asarray(values, float)})], overlap, level)


def estimate_mean(runs: pd.DataFrame, column: str = "accuracy", level: float = LEVEL) -> Estimate:
    """The mean of a table whose cells are the corpora and classifiers, each with all its splits.

    Where a run is a whole cross-validation, one more result is one more round of it, or the mean
    of as many as the column ``rounds_in_figure`` says.
    """
    if runs.empty:
        return Estimate(_pool_corpora([], 0, level), _pool_corpora([], 0, level))
    by_split = _tabulate_by_corpus(runs, column, "split")
    confidence_interval = _pool_corpora(by_split, float(runs["overlap"].max()), level)
    if get_result_unit(runs) == "split":
        return Estimate(confidence_interval, _pool_corpora(by_split, 1, level))

    by_round = _tabulate_by_corpus(runs, column, "round")
    # The folds of a round share its seed, so rounds may differ by more than the folds suggest.
    between_rounds = _pool_corpora(by_round, 0, level)
    wider = between_rounds if between_rounds.low < confidence_interval.low else confidence_interval
    rounds = runs["rounds_in_figure"].min() if "rounds_in_figure" in runs else 1
    return Estimate(wider, _pool_corpora(by_round, 1 / rounds, level))


def get_result_unit(runs: pd.DataFrame) -> str:
    """The column that numbers results of the paper's kind."""
    return "round" if "round" in runs and runs["round"].notna().all() else "split"


def exclude_controls(runs: pd.DataFrame) -> pd.DataFrame:
    """Drop the runs on shuffled labels."""
    return runs[~runs["shuffled"].astype(bool)] if "shuffled" in runs else runs


def add_points(runs: pd.DataFrame, column: str = "accuracy") -> pd.DataFrame:
    """The runs, with ``points``: a share from 0 to 1, as a percentage."""
    return runs.assign(points=100 * runs[column])


def pair_runs(
    runs: pd.DataFrame, first: object, over: object, column: str = "accuracy", by: str = "method"
) -> pd.DataFrame:
    """The runs of one method, with its lead over another on the same split.

    The lead is ``gain``, and 100 times that is ``points``. With ``by``, the two may be classifiers.
    """
    pairing_columns = [name for name in _PAIRED_ON if name in runs and name != by]
    rival = (
        runs[runs[by] == over].groupby(pairing_columns, dropna=False)[column].mean().rename("rival")
    )
    pairs = runs[runs[by] == first].merge(rival.reset_index(), on=pairing_columns)
    gains = pairs.assign(gain=pairs[column] - pairs["rival"]).drop(columns="rival")
    return add_points(gains, "gain")


def estimate_paired_difference(
    runs: pd.DataFrame, first: object, over: object, column: str = "accuracy", by: str = "method"
) -> Estimate:
    """One method less another, in points."""
    return estimate_mean(pair_runs(runs, first, over, column, by), "points")


def _tabulate_by_corpus(runs: pd.DataFrame, column: str, unit: str) -> list[pd.DataFrame]:
    """For each corpus, a table with a row per split or round, and a column per cell."""
    cells = [name for name in CELL if name in runs]
    return [
        corpus_runs.groupby([unit, *cells], dropna=False)[column].mean().unstack(cells)
        for _, corpus_runs in runs.groupby("corpus")
    ]


def _pool_corpora(
    by_corpus: Sequence[pd.DataFrame], variance_factor: float, level: float
) -> Interval:
    """For the mean of all the columns' means. Each table has a row per split, and may have gaps.

    For one column of n values, the variance is s^2 (1 / n + ``added``). Columns of one corpus
    share splits, and so covary. Corpora are independent, and their degrees of freedom are
    combined by Welch and Satterthwaite's formula.
    """
    means = [mean for table in by_corpus for mean in table.mean()]
    mean = float(np.mean(means)) if means else np.nan
    degrees_of_freedom = np.array([table.count().min() - 1 for table in by_corpus])
    if not means or degrees_of_freedom.min() < 1:
        return Interval(mean, np.nan, np.nan)

    variances = (
        np.array([_compute_sum_variance(table, variance_factor) for table in by_corpus])
        / len(means) ** 2
    )
    if not variances.any():
        return Interval(mean, mean, mean)
    pooled_degrees = variances.sum() ** 2 / np.sum(variances**2 / degrees_of_freedom)
    half_width = float(stats.t.ppf((1 + level) / 2, pooled_degrees) * np.sqrt(variances.sum()))
    return Interval(mean, mean - half_width, mean + half_width)


def _compute_sum_variance(table: pd.DataFrame, variance_factor: float) -> float:
    is_present = table.notna().to_numpy(float)
    shared_counts = is_present.T @ is_present
    counts = shared_counts.diagonal()
    weights = shared_counts / np.outer(counts, counts) + variance_factor
    return max(float(np.nansum(table.cov().to_numpy() * weights)), 0)
