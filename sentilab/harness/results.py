"""The result of a run: its scores, the summary of its search, and its folds."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from sentilab._utils.types import Array, Estimator, Params
from sentilab.harness.splitters import AllFolds, list_run_splits

OPENING = 250  # proposals, which take in the first generations of any of the papers' searches


def compute_confusion(y_true: Array, predicted: Array, classes: Array) -> Array:
    """How many rows of each true class were given each class."""
    rows, columns = (pd.Index(classes).get_indexer(labels) for labels in (y_true, predicted))
    if (columns < 0).any():
        raise ValueError(
            f"The pipeline predicted {predicted[columns.argmin()]!r}, which is no class."
        )
    cells = np.bincount(rows * len(classes) + columns, minlength=len(classes) ** 2)
    return cells.reshape(len(classes), -1)


def compute_scores(confusion: Array) -> Params:
    """Accuracy, and macro-averaged precision, recall and F1, from 0 to 1.

    As in scikit-learn, the means leave out a class that is neither present nor predicted.
    """
    correct, actual, predicted = confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0)
    is_present = actual + predicted > 0
    values = {
        "accuracy": correct.sum() / actual.sum(),
        "macro_precision": np.mean((correct / np.maximum(predicted, 1))[is_present]),
        "macro_recall": np.mean((correct / np.maximum(actual, 1))[is_present]),
        "macro_f1": np.mean(2 * correct[is_present] / (actual + predicted)[is_present]),
    }
    return {name: round(float(value), 5) for name, value in values.items()}


def summarise_search(search: Estimator) -> Params:
    """What a search chose, what it cost, and each proposal that beat all those before it."""
    history = search.history_.rename(columns=_strip_step_names)
    best_so_far = history["best_score"].dropna()
    improvements = history.loc[best_so_far.drop_duplicates().index]
    curve = improvements.drop(columns="best_score").select_dtypes("number").round(5)
    curve = curve.loc[:, ~curve.columns.duplicated()].assign(evaluation=curve.index + 1)
    best: dict[str, Any] = getattr(search, "best_params_", {})
    return {
        "best": {_strip_step_names(name): value for name, value in best.items()},
        "fitness": round(best_so_far.iloc[-1], 5),
        "evaluations": len(history),
        "distinct": int((~history["repeat"]).sum()),
        "opening": round(history["score"][:OPENING].mean(), 9),
        "curve": curve.to_dict("list"),
    }


def _strip_step_names(parameter: str) -> str:
    return parameter.rpartition("__")[2]


def aggregate_fold_results(
    fold_results: Sequence[Params], splitter: AllFolds, number: int
) -> Params:
    """The scores of all the predictions together, with each fold's own figures under ``folds``.

    A search that chose for every fold has figures in the first alone, and they stand once.
    """
    splits = list(list_run_splits(splitter, number))
    folds: Params = {"split": splits, "round": [split // splitter.count for split in splits]}
    for name in fold_results[-1]:
        folds[name] = [values.get(name) for values in fold_results]
    confusion = np.sum(folds.pop("confusion"), axis=0)
    seconds = round(sum(folds["cpu_seconds"]), 2)
    totals = {"confusion": confusion.tolist(), "cpu_seconds": seconds, "folds": folds}
    return fold_results[0] | compute_scores(confusion) | totals


def split_result_by_fold(result: Params) -> list[Params]:
    """A row for each split of a result."""
    shared = dict(result)
    folds = shared.pop("folds", None)
    if folds is None:
        return [shared]
    fold_results = zip(*folds.values(), strict=True)
    return [shared | dict(zip(folds, values, strict=True)) for values in fold_results]
