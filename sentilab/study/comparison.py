"""The result of a study, and its final model."""

import warnings
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from sklearn.base import clone

from sentilab._utils.estimators import clone_with_seed
from sentilab._utils.types import Array, Estimator, Params
from sentilab.corpora import Corpus
from sentilab.harness.datasets import parse_integer_labels
from sentilab.harness.group_cv import enable_routing, route_groups, set_group_aware_cv
from sentilab.harness.statistics import Interval
from sentilab.harness.steps import list_steps
from sentilab.study.entrants import ComparisonConfig, Entrant
from sentilab.study.labels import restore_label_values
from sentilab.study.rows import StudyRows


@dataclass(frozen=True, repr=False)
class Study:
    """What a study found.

    Attributes
    ----------
    corpus : Corpus
        The rows that took part, with notes on those that did not.
    groups : ndarray of int
        One number per row, shared by copies, or by the rows with one value in the group column.
        Each group counts once in a score.
    results : DataFrame
        One row per method and classifier, best first, with cross-validated scores from 0 to 1.
    choice : Entrant
        The recommended ``method`` and ``classifier``. Every output file describes this model.
    beats_chance : bool
        Whether it does, in cross-validation and on the rows set aside. If not, ``choice`` is the
        baseline, and is of no use.
    score : Interval
        Its score on the rows set aside, from 0 to 1.
    validated : Interval
        Its score over all the folds of the comparison.
    baseline_score : Interval
        The baseline's score on the rows set aside.
    gain : Interval
        Its lead there over the baseline.
    winner : Entrant
        The best method in cross-validation. It is the choice, unless the rows set aside reject it.
    winner_gain : Interval
        The winner's lead over the baseline on those rows.
    smallest : Series or None
        The row of ``results`` with the fewest features, of those that tie with the choice.
    confusion : DataFrame
        For the rows set aside, the true class against the predicted one.
    mistakes : DataFrame
        Those of them that the choice got wrong: ``text``, ``label`` and ``predicted``.
    top_terms : DataFrame
        A column for each class.
    """

    rows: StudyRows
    results: pd.DataFrame
    entries: ComparisonConfig
    entrants: list[Entrant]
    choice: Entrant
    beats_chance: bool
    score: Interval
    validated: Interval
    baseline_score: Interval
    winner: Entrant
    winner_gain: Interval
    smallest: pd.Series | None
    confusion: pd.DataFrame
    mistakes: pd.DataFrame
    top_terms: pd.DataFrame
    given: Params = field(default_factory=dict)  # the names of the files, and how they were read

    @property
    def corpus(self) -> Corpus:
        return self.rows.corpus

    @property
    def groups(self) -> Array:
        return self.rows.groups

    @property
    def gain(self) -> Interval:
        return self.winner_gain if self.choice is self.winner else Interval(0, 0, 0)

    @property
    def per_class(self) -> pd.DataFrame:
        """``precision``, ``recall``, ``f1`` and ``rows``, on the rows set aside."""
        correct = pd.Series(np.diag(self.confusion), self.confusion.index)
        actual, predicted = self.confusion.sum(axis="columns"), self.confusion.sum().to_numpy()
        scores = {
            "precision": correct / predicted,
            "recall": correct / actual,
            "f1": 2 * correct / (actual + predicted),
        }
        return pd.DataFrame(scores | {"rows": actual}).rename_axis("Class")

    def pipeline(self) -> Estimator:
        """The recommendation, not yet fitted."""
        return clone(self.choice.pipeline)

    def fitted(self) -> Estimator:
        """The recommendation, fitted with groups kept whole. It predicts labels of your type."""
        return restore_label_values(self.fit_pipeline(), self.corpus.label_values)

    def fit_pipeline(self) -> Estimator:
        """Fit the recommendation on class names, or on integers if all the names are integers."""
        seed, model = self.entries.seed, clone_with_seed(self.choice.pipeline, self.entries.seed)
        texts, class_names, groups = self.rows.include_withheld()
        labels = parse_integer_labels(class_names)
        fit_params: Params = {}
        for step in list_steps(model):
            set_group_aware_cv(step, labels, groups, seed)
            fit_params |= route_groups(step, labels, groups, seed)
        # The warnings are about failed trials, and sizes that exceed the data.
        with warnings.catch_warnings(action="ignore"), enable_routing(fit_params):
            return model.fit(texts, labels, **fit_params)
