"""Work that one run leaves for the next: the corpus's counts, and the steps fitted on a split."""

import time
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

from sentilab._utils.types import Array, Estimator, Matrix
from sentilab.harness.specification import specify
from sentilab.text.counting import CorpusSubset, FastCountVectorizer

_COUNTS_KEPT = 3
Fit = Callable[[Matrix, Matrix], Any]  # of the training rows and the test rows


@dataclass
class _CacheEntry:
    key: str | None  # None if the step has user code, which is never shared
    result: Any
    seconds: float


@dataclass
class _Stage:
    """The rows after some steps, with the latest step and the first classifier fitted on them."""

    X: Matrix
    X_test: Matrix
    step: _CacheEntry | None = None
    following: "_Stage | None" = None
    classifier: _CacheEntry | None = None


class StepCache:
    """A run reuses the steps with which its pipeline and the last run's both begin."""

    def __init__(self, texts: list[str]) -> None:
        self.texts = texts
        self.will_be_reused = True  # if not, a step may spoil its input, and needs no copy of it
        self._counts: dict[str, _CacheEntry] = {}
        self._rows: object = None
        self._folds: dict[int, _Stage] = {}  # each before any step
        self._offset = 0.0

    def start(self, rows: object, fold: int, train: Array, test: Array) -> tuple[Matrix, Matrix]:
        """Begin one fold of a run, whose splits are identified by ``rows``."""
        if rows != self._rows:
            self.clear_split()
            self._rows = rows
        if fold not in self._folds:
            X, X_test = (
                CorpusSubset(self.texts, side, self._get_corpus_counts) for side in (train, test)
            )
            self._folds[fold] = _Stage(X, X_test)
        self._stage = self._folds[fold]
        self._offset = -time.process_time()
        return self._stage.X, self._stage.X_test

    def seconds(self) -> float:
        """What the run would have taken so far, had it shared nothing."""
        return time.process_time() + self._offset

    def fit_transformer(self, step: Estimator, fit: Fit) -> tuple[Estimator, Matrix, Matrix]:
        stage, key = self._stage, _get_key(step)
        if key and stage.step and stage.following and stage.step.key == key:
            self._offset += stage.step.seconds
        else:
            stage.step = stage.following = None  # there may not be room for both
            stage.step = self._fit_step(key, fit)
            stage.following = _Stage(*stage.step.result[1:])
        self._stage = stage.following
        return stage.step.result

    def fit_classifier(
        self, classifier: Estimator, fit: Fit, is_tuned: bool
    ) -> tuple[Estimator, Array]:
        """The first untuned classifier is kept as the baseline, at which a search often ends."""
        stage, key = self._stage, _get_key(classifier)
        if key and stage.classifier and stage.classifier.key == key:
            self._offset += stage.classifier.seconds
            return stage.classifier.result
        entry = self._fit_step(key, fit)
        if key and self.will_be_reused and not is_tuned:
            stage.classifier = stage.classifier or entry
        return entry.result

    def clear_split(self) -> None:
        self._rows, self._folds = None, {}
        self._stage = _Stage(None, None)

    def _fit_step(self, key: str | None, fit: Fit) -> _CacheEntry:
        rows = self._stage.X, self._stage.X_test
        if self.will_be_reused:
            rows = deepcopy(rows)
        start = self.seconds()
        result = fit(*rows)
        return _CacheEntry(key, result, self.seconds() - start)

    def _get_corpus_counts(self, vectoriser: FastCountVectorizer, share: float) -> Any:
        """The whole corpus's terms and counts, for a run that needs this share of its rows.

        Returns None for a vectoriser with user code, which then counts its own rows.
        """
        key = _get_key(vectoriser.get_counting_key())
        if key is None:
            return None
        entry = self._counts.pop(key, None)
        if entry is None:
            start = self.seconds()
            entry = _CacheEntry(key, vectoriser.count_all(self.texts), self.seconds() - start)
            self._offset -= entry.seconds
        recent = list(self._counts.items())[1 - _COUNTS_KEPT :]
        self._counts = dict([*recent, (key, entry)])
        self._offset += share * entry.seconds
        return entry.result


def _get_key(value: object) -> str | None:
    specification = specify(value)
    return None if specification.has_user_code else specification.digest
