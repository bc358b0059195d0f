"""Cross-validation folds, and the scores of a model or of its predictions on one."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone, is_classifier
from sklearn.metrics import check_scoring, get_scorer
from sklearn.model_selection import check_cv
from sklearn.utils import _safe_indexing, get_tags
from sklearn.utils.validation import _check_method_params

from sentilab._utils.types import Array, Estimator, Matrix, Params, Split
from sentilab.errors import InputError

# Prefixes of the scorer names that need only predicted labels.
_LABEL_METRICS = (
    "accuracy",
    "balanced_accuracy",
    "f1",
    "precision",
    "recall",
    "matthews",
    "jaccard",
)


@dataclass(frozen=True)
class Fold:
    """Training rows and validation rows, each with its metadata."""

    X: Matrix
    y: Any
    X_validation: Matrix
    y_validation: Any
    fit_params: Params = field(default_factory=dict)
    score_params: Params = field(default_factory=dict)
    train_indices: Array | None = None  # also index the columns of a pairwise matrix

    @classmethod
    def from_split(
        cls,
        X: Matrix,
        y: Any,
        split: Split,
        fit_params: Params | None = None,
        score_params: Params | None = None,
    ) -> "Fold":
        train_indices, validation_indices = split
        return cls(
            _safe_indexing(X, train_indices),
            None if y is None else _safe_indexing(y, train_indices),
            _safe_indexing(X, validation_indices),
            None if y is None else _safe_indexing(y, validation_indices),
            _check_method_params(X, fit_params or {}, train_indices),
            _check_method_params(X, score_params or {}, validation_indices),
            train_indices,
        )

    @property
    def has_metadata(self) -> bool:
        return bool(self.fit_params or self.score_params)

    def apply_transformer(self, transformer: Estimator) -> "Fold":
        """Return the fold transformed by a clone that is fitted on the training rows only."""
        transformer = clone(transformer)
        X, X_validation = self._copy_columns(None)
        if hasattr(transformer, "fit_transform"):
            X = transformer.fit_transform(X, self.y)
        else:
            X = transformer.fit(X, self.y).transform(X)
        return replace(
            self, X=X, X_validation=transformer.transform(X_validation), train_indices=None
        )

    def fit_clone(self, model: Estimator, columns: Array | None = None) -> tuple[Estimator, Matrix]:
        """Return a clone fitted on ``columns``, and the validation rows with those columns."""
        if columns is None and get_tags(model).input_tags.pairwise:
            columns = self.train_indices
        X, X_validation = self._copy_columns(columns)
        model = clone(model)
        model.fit(X, self.y, **self.fit_params)
        return model, X_validation

    def score_model(self, model: Estimator, X_validation: Matrix, scoring: Any) -> float:
        return check_scoring(model, scoring)(
            model, X_validation, self.y_validation, **self.score_params
        )

    def fit_and_score(self, model: Estimator, columns: Array | None, scoring: Any) -> float:
        return self.score_model(*self.fit_clone(model, columns), scoring)

    def build_label_metric(self, scoring: Any, classes: Array) -> Callable[[Array], float] | None:
        """Return a function that scores predicted indices into ``classes``.

        Return None if ``scoring`` needs more than labels. Accuracy and macro F1 are computed here,
        because scikit-learn's label validation takes longer than a fast solver's fit.
        """
        y_true = np.asarray(self.y_validation)
        if y_true.ndim != 1:
            return None
        if scoring not in (None, "accuracy", "f1_macro"):
            if not scoring.startswith(_LABEL_METRICS):
                return None
            scorer, model = get_scorer(scoring), _IdentityClassifier(classes)
            return lambda predicted: scorer(model, classes[predicted], y_true)

        # The validation rows may have a class that the training rows lack.
        labels, codes = np.unique(np.concatenate([classes, y_true]), return_inverse=True)
        class_codes, true_codes = np.split(codes, [len(classes)])
        if scoring == "f1_macro":
            return lambda predicted: _compute_macro_f1(true_codes, class_codes[predicted], labels)
        return lambda predicted: (
            np.count_nonzero(class_codes[predicted] == true_codes) / len(y_true)
        )

    def _copy_columns(self, columns: Array | None) -> tuple[Matrix, Matrix]:
        """Copy both matrices, since an estimator may work in place. None selects all columns."""
        if columns is None:
            return deepcopy(self.X), deepcopy(self.X_validation)
        return _safe_indexing(self.X, columns, axis=1), _safe_indexing(
            self.X_validation, columns, axis=1
        )


def make_splits(cv: Any, estimator: Estimator, X: Matrix, y: Any, **params: Any) -> list[Split]:
    """List the splits of ``cv``. Raise InputError if training and validation rows overlap."""
    splitter = check_cv(cv, y, classifier=is_classifier(estimator))
    splits = [(np.asarray(a), np.asarray(b)) for a, b in splitter.split(X, y, **params)]
    if not splits:
        raise InputError("cv yielded no splits. If it is a generator, it is exhausted.")
    for index, split in enumerate(splits):
        train, validation = (np.flatnonzero(rows) if rows.dtype == bool else rows for rows in split)
        overlap = np.intersect1d(train, validation)
        if len(overlap):
            raise InputError(
                f"The training and validation sets of cv split {index} share {len(overlap)} rows."
            )
    return splits


def _compute_macro_f1(true_codes: Array, predicted_codes: Array, labels: Array) -> float:
    n_labels = len(labels)
    pair_counts = np.bincount(true_codes * n_labels + predicted_codes, minlength=n_labels**2)
    confusion = pair_counts.reshape(n_labels, n_labels)
    totals = confusion.sum(axis=0) + confusion.sum(axis=1)
    return float(np.mean(2 * confusion.diagonal()[totals > 0] / totals[totals > 0]))


class _IdentityClassifier(ClassifierMixin, BaseEstimator):
    """Returns its input, so that a scikit-learn scorer can score precomputed predictions."""

    def __init__(self, classes: Array) -> None:
        self.classes_ = self.classes = classes

    def predict(self, labels: Array) -> Array:
        return labels
