"""Scoring the predictions in a study's runs."""

import numpy as np
import pandas as pd

from sentilab.harness.datasets import Documents
from sentilab.harness.statistics import LEVEL, Interval, compute_interval
from sentilab.study.methods import METRICS
from sentilab.study.significance import Answers, beats_chance, compute_gain_interval
from sentilab.study.splits import FINAL, StudySplits

_COLUMNS = (
    *("method", "classifier", "accuracy", "macro_f1", "n_features"),
    *("gain", "gain_low", "gain_high", "beats_chance", "cpu_seconds", "error"),
)


def get_error(runs: pd.DataFrame) -> str | None:
    return next(iter(runs["error"].dropna()), None) if "error" in runs else None


class PredictionScorer:
    """Its cross-validated intervals and tests are corrected for ``method_count`` comparisons."""

    def __init__(
        self, documents: Documents, splits: StudySplits, metric: str, method_count: int
    ) -> None:
        self.classes, self.y = np.unique(documents.labels, return_inverse=True)
        self.documents, self.splits, self.metric = documents, splits, metric
        self.level = 1 - (1 - LEVEL) / method_count

    def pool_answers(self, runs: pd.DataFrame, rival_runs: pd.DataFrame) -> Answers:
        """Pool the predictions of ``runs``, beside a rival's on the same splits."""
        rows = np.concatenate([self.splits.test_rows(split) for split in runs["split"]])
        predicted = np.concatenate(runs["predicted"].tolist())
        rival_predicted = np.concatenate(rival_runs["predicted"].tolist())
        return Answers.of(self.y[rows], predicted, rival_predicted, self.documents.groups[rows])

    def estimate_gain(self, runs: pd.DataFrame, rival_runs: pd.DataFrame) -> Interval:
        """The corrected t interval over the folds, but no narrower than their test rows allow.

        Small folds often agree by luck, and the t interval alone then shrinks to a point.
        """
        if runs is rival_runs:
            return Interval(0, 0, 0)
        gains = [fold.gain(self.metric) for fold in self._split_answers(runs, rival_runs)]
        over_folds = compute_interval(gains, self.splits.overlap, self.level)
        over_rows = compute_gain_interval(
            self.pool_answers(runs, rival_runs), self.metric, self.level
        )
        low, high = min(over_folds.low, over_rows.low), max(over_folds.high, over_rows.high)
        return Interval(over_folds.mean, low, high)

    def summarise_methods(self, method_runs: list[pd.DataFrame]) -> pd.DataFrame:
        """Build a row per method, best first. The first of ``method_runs`` is the baseline."""
        rows = []
        for runs in method_runs:
            row = runs.iloc[0][["method", "classifier"]].to_dict() | {"beats_chance": False}
            if error := get_error(runs):
                rows.append(row | {"error": error})
                continue
            folds, gain = self._split_answers(runs, runs), self.estimate_gain(runs, method_runs[0])
            row |= {name: np.mean([fold.score(name) for fold in folds]) for name in METRICS}
            row |= {"gain": gain.mean, "gain_low": gain.low, "gain_high": gain.high}
            row["n_features"] = np.round(runs["n_features"].mean())
            row["cpu_seconds"] = runs["cpu_seconds"].mean()
            row["beats_chance"] = beats_chance(self.pool_answers(runs, method_runs[0]), self.level)
            rows.append(row)
        table = pd.DataFrame(rows, columns=_COLUMNS).astype({"n_features": "Int64"}).round(5)
        return table.sort_values(self.metric, ascending=False, kind="stable")

    def list_mistakes(self, predicted: list[int]) -> pd.DataFrame:
        rows = self.splits.test_rows(FINAL)
        columns = {
            "text": [self.documents.texts[row] for row in rows],
            "label": self.documents.labels[rows],
            "predicted": self.classes[predicted],
        }
        return pd.DataFrame(columns)[self.y[rows] != predicted].reset_index(drop=True)

    def _split_answers(self, runs: pd.DataFrame, rival_runs: pd.DataFrame) -> list[Answers]:
        return [self.pool_answers(runs[n : n + 1], rival_runs[n : n + 1]) for n in range(len(runs))]
