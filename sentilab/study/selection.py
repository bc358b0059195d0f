"""Comparing the methods on a corpus, and choosing the one to recommend.

Cross-validation picks a winner. The held-out rows then score it, and can only reject it.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from sentilab.corpora.files import RUNS_DIRECTORY
from sentilab.errors import InputError
from sentilab.harness.arms import Arm
from sentilab.harness.datasets import Dataset, Documents
from sentilab.harness.measures import predictions
from sentilab.harness.protocols import NO_LEAK
from sentilab.harness.runner import Runner
from sentilab.harness.statistics import Interval
from sentilab.harness.verdicts import POINT
from sentilab.study.comparison import Study
from sentilab.study.entrants import ComparisonConfig, Entrant
from sentilab.study.rows import StudyRows
from sentilab.study.scoring import PredictionScorer, get_error
from sentilab.study.significance import Answers, compute_gain_interval, compute_score_interval
from sentilab.study.splits import FINAL, FOLDS, StudySplits
from sentilab.study.top_terms import measure_top_terms

_BASELINE = 0  # its index among the entrants


def study_corpus(
    rows: StudyRows, entries: ComparisonConfig, directory: Path, test: StudyRows | None = None
) -> Study:
    """Runs are stored in ``directory``, so that an interrupted study resumes."""
    options = entries.workers, entries.recompute, entries.code_version
    runner = Runner(RUNS_DIRECTORY, *options, directory)
    entrants, metric = entries.entrants(stratified=not rows.has_group_column), entries.metric
    documents = _concatenate_rows(rows, test)
    splits = StudySplits.create(
        documents.labels,
        documents.groups,
        entries.seed,
        has_group_column=rows.has_group_column,
        given=len(test.groups) if test else 0,
    )
    data = Dataset("your texts", own=documents)
    arms = [_build_arm(entrant, data, splits, entries.seed) for entrant in entrants]
    scorer = PredictionScorer(documents, splits, metric, len(entrants))

    fold_runs = [runs for _, runs in runner(arms).groupby(["method", "classifier"], sort=False)]
    _require_success(fold_runs[_BASELINE])
    results = scorer.summarise_methods(fold_runs)
    above_chance = results[results["beats_chance"]]
    winner = next(iter(above_chance.index), _BASELINE)

    @cache
    def get_held_out_run(index: int) -> pd.DataFrame:
        measure = measure_top_terms if index == _BASELINE else predictions
        return _require_success(runner([replace(arms[index], splits=[FINAL], measure=measure)]))

    def get_held_out_answers(index: int, rival: int = _BASELINE) -> Answers:
        return scorer.pool_answers(get_held_out_run(index), get_held_out_run(rival))

    winner_gain = Interval(0, 0, 0)
    if winner != _BASELINE:
        winner_gain = compute_gain_interval(get_held_out_answers(winner), metric)
    # The recalls of any blind guess sum to 1.
    usable = [
        index
        for index in (winner, _BASELINE)
        if index in above_chance.index and get_held_out_answers(index).sum_recalls() > 1
    ]
    is_baseline_enough = _BASELINE in usable and 100 * winner_gain.high < POINT
    choice = usable[0] if usable and not is_baseline_enough else _BASELINE

    def is_tie(index: int) -> bool:
        """Whether the choice leads by under a point on both sets of rows, and not surely."""
        lead = scorer.estimate_gain(fold_runs[choice], fold_runs[index])
        if 100 * lead.mean >= POINT or lead.low > 0:
            return False
        return bool(100 * get_held_out_answers(choice, index).gain(metric) < POINT)

    classes = pd.Index(scorer.classes.tolist(), name="True class")
    order = _sort_classes(classes)
    confusion = pd.DataFrame(get_held_out_run(choice)["confusion"].item(), classes, list(classes))
    top_terms = pd.DataFrame(get_held_out_run(_BASELINE)["top_terms"].item(), list(classes)).T
    return Study(
        rows=rows,
        results=results.reset_index(drop=True),
        entries=entries,
        entrants=entrants,
        choice=entrants[choice],
        beats_chance=bool(usable),
        score=compute_score_interval(get_held_out_answers(choice), metric),
        validated=compute_score_interval(
            scorer.pool_answers(fold_runs[choice], fold_runs[choice]), metric
        ),
        baseline_score=compute_score_interval(get_held_out_answers(_BASELINE), metric),
        winner=entrants[winner],
        winner_gain=winner_gain,
        smallest=_find_smallest_tie(above_chance, entrants, choice, is_tie) if usable else None,
        confusion=confusion.loc[order, order],
        mistakes=scorer.list_mistakes(get_held_out_run(choice)["predicted"].item()),
        top_terms=top_terms[order],
    )


def _build_arm(entrant: Entrant, data: Dataset, splits: StudySplits, seed: int) -> Arm:
    return Arm(
        entrant.method,
        entrant.pipeline,
        data,
        splits=range(FOLDS),
        splitter=splits,
        protocols=[NO_LEAK],
        seed=seed,
        tags={"classifier": entrant.classifier},
        measure=predictions,
        may_fail=not entrant.is_user_method,  # whose author needs to see the whole error
    )


def _concatenate_rows(rows: StudyRows, test: StudyRows | None) -> Documents:
    parts = [rows, test._replace(groups=test.groups + rows.groups.max() + 1)] if test else [rows]
    return Documents(
        [text for part in parts for text in part.corpus.texts or ()],
        np.concatenate([part.corpus.labels for part in parts]),
        np.concatenate([part.groups for part in parts]),
    )


def _sort_classes(classes: pd.Index) -> list[str]:
    """Sort numbers by their value, and before any words."""
    values = pd.Series(pd.to_numeric(classes, errors="coerce"), classes)
    return values.sort_values(kind="stable").index.tolist()


def _require_success(runs: pd.DataFrame) -> pd.DataFrame:
    if error := get_error(runs):
        raise InputError(f"Method {runs['method'].iloc[0]} failed on these texts: {error}")
    return runs


def _find_smallest_tie(
    results: pd.DataFrame, entrants: list[Entrant], choice: int, is_tie: Callable[[int], bool]
) -> pd.Series | None:
    """An encoder's few features hide a large model, so any method without one is smaller."""
    sizes = results["n_features"].dropna().astype(float)
    sizes = sizes.mask([entrants[index].has_encoder for index in sizes.index], np.inf)
    if choice not in sizes:
        return None
    smaller = sizes[sizes < sizes[choice]].sort_values(kind="stable").index
    return results.loc[next(filter(is_tie, smaller), choice)]
