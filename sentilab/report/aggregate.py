"""Aggregate a paper's runs into DataFrames for ``show.table`` and ``figures``."""

from collections.abc import Mapping, Sequence

import pandas as pd

from sentilab.harness.paper import Paper
from sentilab.harness.protocols import LEAK_FREE, PUBLISHED
from sentilab.harness.readings import Readings
from sentilab.harness.statistics import CELL, Interval, estimate_mean, pair_runs

OURS_PUBLISHED = "Ours, as published"
OURS_LEAK_FREE = "Ours, leak-free"
PROTOCOL_NAMES = {PUBLISHED: OURS_PUBLISHED, LEAK_FREE: OURS_LEAK_FREE}
_METRIC_NAMES = {
    "accuracy": "Accuracy",
    "macro_precision": "Precision",
    "macro_recall": "Recall",
    "macro_f1": "F1",
}
_SMALLEST_EFFECT = 0.05  # points; a smaller effect would print as 0.0


def average_scores(runs: pd.DataFrame, by: list[str], metric: str = "accuracy") -> pd.DataFrame:
    """Return the mean of ``metric`` in percent, with a column per protocol.

    There is a row per group of ``by``, in order of first occurrence.
    """
    table = pd.DataFrame(index=runs.groupby(by, sort=False).size().index)
    for protocol, name in PROTOCOL_NAMES.items():
        table[name] = 100 * runs[runs["protocol"] == protocol].groupby(by)[metric].mean()
    return table


def average_all_metrics(runs: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """Return ``average_scores`` for accuracy and for macro precision, recall and F1."""
    scores = {name: average_scores(runs, by, metric) for metric, name in _METRIC_NAMES.items()}
    return pd.concat(scores, axis="columns")


def compare_with_paper(
    reported: pd.DataFrame, runs: pd.DataFrame, by: list[str], metric: str = "accuracy"
) -> pd.DataFrame:
    """Return ``average_scores`` with a first column, "Paper", of the means in ``reported``.

    That column is NaN unless ``reported`` has every corpus, classifier and method of the row.
    """
    table = average_scores(runs, by, metric)
    keys = [name for name in CELL if name in reported]
    cells = runs[list({*by, *keys})].drop_duplicates().merge(reported, how="left", on=keys)
    paper_means = cells.groupby(by)[metric].agg(lambda scores: scores.mean(skipna=False))
    if paper_means.notna().any():
        table.insert(0, "Paper", paper_means)
    return table


def estimate_gain(
    runs: pd.DataFrame, method: str, baseline: str, metric: str = "accuracy"
) -> Interval:
    """Return ``method`` minus ``baseline`` on the same splits, in points."""
    return estimate_mean(pair_runs(runs, method, baseline, metric), "points").confidence_interval


def estimate_gains(
    runs: pd.DataFrame, baseline: str, by: Sequence[str] = (), metric: str = "accuracy"
) -> pd.Series:
    """Return ``estimate_gain`` of every other method, indexed by ``by`` and then by method."""
    gains = {}
    groups = runs.groupby(list(by), sort=False) if by else [((), runs)]
    for key, group in groups:
        for method in group["method"].unique():
            if method != baseline:
                label = (*key, method) if by else method
                gains[label] = estimate_gain(group, method, baseline, metric)
    return pd.Series(gains).rename_axis([*by, "method"])


def split_intervals(intervals: pd.Series) -> pd.DataFrame:
    """Return the columns mean, low and high, which ``figures.intervals`` takes."""
    return pd.DataFrame(intervals.tolist(), intervals.index)


def estimate_readings(
    paper: Paper, results: pd.DataFrame, *, gain: bool = False
) -> dict[str, Readings]:
    """Return ``paper.readings`` under each protocol, keyed by the protocol's display name."""
    return {
        name: paper.readings(results, protocol, gain=gain)
        for protocol, name in PROTOCOL_NAMES.items()
    }


def summarise_readings(gains: Mapping[str, Readings]) -> pd.DataFrame:
    """Return a row per protocol: how much the method's gain depends on the reading."""
    rows = {}
    for protocol, readings in gains.items():
        positive_count = sum(gain.confidence_interval.low > 0 for gain in readings.estimates)
        choice, effect = next(readings.effects().items())
        rows[protocol] = {
            "Smallest gain": readings.means.min(),
            "Largest gain": readings.means.max(),
            "Intervals above zero": f"{positive_count} of {len(readings.estimates)}",
            "Choice that moves the gain most": (
                f"{choice}: {effect:.1f} points" if effect >= _SMALLEST_EFFECT else "none does"
            ),
        }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("Protocol")


def join_row_labels(table: pd.DataFrame, name: str) -> pd.DataFrame:
    """Join the index levels with commas into one, called ``name``, which is narrower to show."""
    return table.set_axis(table.index.map(", ".join)).rename_axis(name)


def sort_rows(table: pd.DataFrame, **orders: list[str]) -> pd.DataFrame:
    """Sort by each index level: in the order given for its name, then by first occurrence."""

    def get_ranks(level: pd.Index) -> pd.Index:
        return level.map([*orders.get(level.name, []), *level.unique()].index)

    return table.sort_index(key=get_ranks)
