"""The interface of the fast solvers, and their input: a fold in sparse form."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np
from scipy.sparse import csr_matrix, issparse
from sklearn.utils import check_array, check_X_y
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets

from sentilab._solvers.folds import Fold
from sentilab._utils.types import Array, Estimator, Matrix, Params, Sparse


class Candidate(NamedTuple):
    """A model to fit, and the columns to fit it on. A mask of None selects all columns."""

    model: Estimator
    mask: Array | None = None


@dataclass(frozen=True)
class Problem:
    """Training and validation rows in canonical CSR form, with classes indexed from 0."""

    X: csr_matrix
    y: Array
    X_validation: csr_matrix
    classes: Array
    was_sparse: bool = True
    was_single_precision: bool = False
    megabytes: float = 1024  # the limit for derived arrays; a solver may cache half of it

    @classmethod
    def from_fold(cls, fold: Fold, megabytes: float = 1024) -> "Problem | None":
        """Return None for invalid data, a single class, or values of extreme magnitude."""
        try:
            X, labels = check_X_y(fold.X, fold.y, accept_sparse="csr")
            X_validation = check_array(fold.X_validation, accept_sparse="csr")
            check_classification_targets(labels)
        except (TypeError, ValueError):
            return None
        classes, y = np.unique(labels, return_inverse=True)
        names, validation_names = (
            list(getattr(matrix, "columns", ())) for matrix in (fold.X, fold.X_validation)
        )
        if len(classes) < 2 or X.shape[1] != X_validation.shape[1] or names != validation_names:
            return None
        is_single = X.dtype == np.float32
        problem = cls(
            _to_canonical_csr(X),
            y,
            _to_canonical_csr(X_validation),
            classes,
            issparse(X),
            is_single,
            megabytes,
        )
        max_magnitude = max(problem.X.data.max(initial=0), -problem.X.data.min(initial=0))
        return problem if 1e-6 <= max_magnitude <= 1e6 else None

    @property
    def n_features(self) -> int:
        return self.X.shape[1]

    def shuffle_rows(self) -> "Problem":
        """Return a copy with shuffled training rows: sorted classes slow coordinate descent."""
        order = np.random.default_rng(0).permutation(len(self.y))
        return replace(self, X=self.X[order], y=self.y[order])

    @cached_property
    def signs(self) -> Array:
        """Rows by targets: each class against the rest or, of two classes, only the second."""
        positives = [1] if len(self.classes) == 2 else np.arange(len(self.classes))
        return np.where(self.y[:, None] == positives, 1.0, -1.0)

    def compute_class_weights(self, model: Estimator) -> Array:
        """Return each class's weight, or NaN if ``model.class_weight`` names unknown classes."""
        if model.class_weight is None:
            return np.ones(len(self.classes))
        if model.class_weight == "balanced":
            return len(self.y) / (len(self.classes) * np.bincount(self.y))
        try:
            return compute_class_weight(model.class_weight, classes=self.classes, y=self.classes)
        except ValueError:
            return np.full(len(self.classes), np.nan)

    def has_positive_class_weights(self, model: Estimator) -> bool:
        return bool((self.compute_class_weights(model) > 0).all())

    @cached_property
    def is_non_negative(self) -> bool:
        return bool((self.X.data > 0).all() and (self.X_validation.data > 0).all())

    @cached_property
    def frequencies(self) -> tuple[Array, Array]:
        """Each column's number of non-zeros in the training rows and in the validation rows."""
        return (
            np.bincount(self.X.indices, minlength=self.n_features),
            np.bincount(self.X_validation.indices, minlength=self.n_features),
        )


class Solver:
    """Predicts the validation rows as one scikit-learn classifier would, for many candidates.

    A candidate's predictions never depend on the other candidates, or on earlier calls.
    """

    batch_size: ClassVar[int] = 1  # the preferred number of candidates per call of predict

    def __init__(self, problem: Problem) -> None:
        self.problem = problem

    def accepts(self, candidate: Candidate) -> bool:
        """Whether it implements every parameter that the model sets."""
        raise NotImplementedError

    def predict(self, candidates: Sequence[Candidate]) -> Sequence[Array | None]:
        """Return each candidate's predicted class indices, or None to defer to the next solver."""
        raise NotImplementedError


def predict_from_margins(margins: Array) -> Array:
    """Return class indices, given one column of margins per column of ``Problem.signs``."""
    if margins.shape[1] == 1:
        return (margins[:, 0] > 0).view(np.uint8)
    return margins.argmax(axis=1)


def has_defaults_except(estimator: Estimator, *names: str) -> bool:
    """Whether every parameter but these, and those that cannot change a score, is the default."""
    if hasattr(estimator, "_skl_callbacks"):  # only scikit-learn's own fit calls them
        return False
    ignored_names = {*names, "random_state", "n_jobs", "verbose"}
    for name, default in _get_defaults(estimator.__class__).items():
        value = getattr(estimator, name)
        is_default = value is default or (np.isscalar(value) and value == default)
        if not is_default and name not in ignored_names:
            return False
    return True


def is_in_stable_range(penalty: Any) -> bool:
    """Whether ``penalty`` is a scalar for which rounding errors do not dominate the fit."""
    return np.ndim(penalty) == 0 and 1e-10 <= penalty <= 1e10


def split_into_batches(items: Sequence[Any] | Array, size: int) -> list[Any]:
    return [items[start : start + size] for start in range(0, len(items), size)]


class CompressedMatrix(NamedTuple):
    """The rows of a CSR matrix or the columns of a CSC one, for compiled code.

    The indices are unsigned, so Numba omits its check for negative indices.
    """

    starts: Array
    indices: Array
    values: Array

    @classmethod
    def from_sparse(cls, X: Sparse, dtype: type = np.float64) -> "CompressedMatrix":
        values = X.data.astype(dtype, copy=False)
        return cls(X.indptr.astype(np.uint64), X.indices.astype(np.uint32), values)

    def square_values(self) -> "CompressedMatrix":
        return self._replace(values=self.values**2)


def _to_canonical_csr(X: Matrix) -> csr_matrix:
    X = csr_matrix(X, dtype=np.float64)
    if not (X.has_canonical_format and X.data.all()):
        X = X.tocsc().tocsr()  # a copy, and the quickest way to sort
        X.sum_duplicates()
        X.eliminate_zeros()
    return X


@cache
def _get_defaults(estimator_class: type) -> Params:
    return estimator_class().get_params()
