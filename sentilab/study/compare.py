"""Any methods on any corpora, leak-free and on the same folds."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd
from sklearn.utils import check_scalar

from sentilab._utils.types import Estimator, PathName
from sentilab.corpora import Corpus
from sentilab.corpora.columns import Column, Columns
from sentilab.errors import InputError, require_choice
from sentilab.harness.arms import Arm
from sentilab.harness.datasets import Dataset, find_dataset
from sentilab.harness.options import require_distinct_names
from sentilab.harness.protocols import NO_LEAK
from sentilab.harness.runner import Runner
from sentilab.harness.splitters import Folds
from sentilab.harness.statistics import estimate_mean, pair_runs
from sentilab.study.entrants import ComparisonConfig, Entrant
from sentilab.study.methods import BASELINE

_SCORES = ("accuracy", "macro_f1", "macro_precision", "macro_recall")


@dataclass(frozen=True, repr=False)
class Comparison:
    """What ``compare`` found.

    Attributes
    ----------
    runs : DataFrame
        A row per corpus, method and fold: ``corpus``, ``method``, ``split``, ``accuracy`` and
        ``macro_f1`` from 0 to 1, ``n_features``, ``cpu_seconds`` and, for a search, its ``curve``.
    """

    runs: pd.DataFrame

    def gains(self, over: str = BASELINE, metric: str = "accuracy") -> pd.DataFrame:
        """Each other method's mean lead on the same folds, from 0 to 1, and its 95% interval.

        The columns are ``gain``, ``low`` and ``high``. Every corpus weighs the same. The interval
        allows for the overlap of the folds, but not for the number of methods, and it speaks of
        these corpora only.
        """
        methods = list(self.runs["method"].unique())
        methods.remove(require_choice("method", over, methods))
        require_choice("metric", metric, _SCORES)
        runs = self.runs.drop(columns="classifier")
        rows = [
            estimate_mean(pair_runs(runs, name, over, metric), "gain").confidence_interval
            for name in methods
        ]
        return pd.DataFrame(rows, pd.Index(methods, name="method"), ["gain", "low", "high"])

    def __repr__(self) -> str:
        return f"Gain in accuracy over {BASELINE!r}:\n{self.gains().round(4)}"


def compare(
    methods: Mapping[str, "Estimator | str"] | Iterable[str] | str,
    corpora: Any,
    *,
    text: Columns = None,
    label: Column = None,
    folds: int = 5,
    sample: int | None = None,
    classifier: str = "SVM",
    budget: int = 30,
    metric: str = "accuracy",
    encoder: PathName | None = None,
    seed: int = 0,
    recompute: bool = False,
    code_version: str | None = None,
    n_jobs: int = -1,
    scheduler: str | None = None,
) -> Comparison:
    """Cross-validate methods on the same folds of some corpora, leak-free.

    Copies of a text stay on one side of every split, and of the splits of any search that is a
    step of the pipeline. Every test row counts in a score. Runs are stored and reused, unless they
    hold code from outside sentilab, scikit-learn, SciPy and NumPy.

    Parameters
    ----------
    methods : dict or list
        Maps each name to a pipeline from texts to labels, or to the name of a method of
        ``sentilab study``. A list holds such names alone. The baseline, ``"none"``, always runs.
    corpora : list
        Names of corpora, files, DataFrames or ``Corpus`` objects. A dict gives them names.
    text, label : str or int, optional
        The columns of the files, as in :func:`read_corpus`.
    folds : int, default=5
    sample : int, optional
        The most texts to draw from each corpus.
    classifier, budget, metric, encoder
        For the methods that are given by name, as in ``sentilab study``.
    seed : int, default=0
        Seeds the samples and folds, and any ``random_state`` that a pipeline leaves unset.
    recompute : bool, default=False
    code_version : str, optional
        A name for the present state of your own code, and of all that it reads. With it, the runs
        of that code are stored and reused too. Change it after every edit.
    n_jobs : int, default=-1
    scheduler : str, optional
        The address of a Dask cluster.

    Returns
    -------
    Comparison
    """
    entries = ComparisonConfig(
        methods=methods,
        classifiers=[classifier],
        budget=budget,
        metric=metric,
        encoder=str(encoder or ""),
        seed=seed,
        recompute=recompute,
        code_version=code_version,
        n_jobs=n_jobs,
        scheduler=scheduler,
    )
    check_scalar(folds, "folds", int, min_val=2)
    if sample is not None:
        check_scalar(sample, "sample", int, min_val=2 * folds)
    entrants = entries.entrants()
    datasets = [replace(data, size=sample) for data in _datasets(corpora, text, label)]
    runner = Runner("compare", entries.workers, recompute, entries.code_version)
    return Comparison(runner(build_cross_validation_arms(entrants, datasets, folds, seed)))


def build_cross_validation_arms(
    entrants: Iterable[Entrant], datasets: Iterable[Dataset], folds: int, seed: int = 0
) -> Iterator[Arm]:
    for data in datasets:
        for entrant in entrants:
            yield Arm(
                entrant.method,
                entrant.pipeline,
                data,
                splits=range(folds),
                splitter=Folds(folds),
                protocols=[NO_LEAK],
                seed=seed,
                tags={"classifier": entrant.classifier},
            )


def _datasets(corpora: Any, text: Columns, label: Column) -> list[Dataset]:
    if isinstance(corpora, str | Path | pd.DataFrame | Corpus):
        corpora = [corpora]
    if isinstance(corpora, Mapping):
        datasets = [find_dataset(each, text, label, name) for name, each in corpora.items()]
    else:
        datasets = [
            find_dataset(each, text, label, None if _has_name(each) else f"table {number}")
            for number, each in enumerate(corpora, 1)
        ]
    if not datasets:
        raise InputError("Give at least one corpus.")
    require_distinct_names(datasets)
    return datasets


def _has_name(source: Any) -> bool:
    return isinstance(source, str | Path) or (isinstance(source, Corpus) and bool(source.name))
