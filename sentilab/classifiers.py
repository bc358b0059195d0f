"""scikit-learn's classifiers, adapted to sparse text: k-NN, Gaussian naive Bayes and ``SVC``."""

from functools import partial
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_matrix, issparse
from sklearn import get_config
from sklearn.base import clone
from sklearn.metrics import pairwise_distances_chunked
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from sklearn.utils import Tags, check_array
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.sparsefuncs import mean_variance_axis
from sklearn.utils.validation import check_is_fitted, validate_data

from sentilab._utils.types import Array, Estimator, Matrix, Sparse
from sentilab.errors import InputError

DISTANCE_RESOLUTION = 2.0**-30  # suits rows whose norm is about 1, such as TF-IDF
_CHUNK_MEGABYTES = 16


def find_nearest_neighbours(
    rows: Matrix, queries: "Matrix | None", count: int
) -> tuple[Array, Array]:
    """Each query's distances to its ``count`` nearest rows, and their indices, nearest first.

    Without ``queries``, each row is a query, and is not its own neighbour.
    """
    is_self_query = queries is None
    rows = check_array(rows, accept_sparse="csr", dtype=np.float64)
    n_available = rows.shape[0] - is_self_query
    if count > n_available:
        raise InputError(f"n_neighbors is {count}, but only {n_available} rows are available.")

    def select_neighbours(squared: Array, start: int) -> tuple[Array, Array]:
        rounded = np.rint(squared / DISTANCE_RESOLUTION)
        if is_self_query:
            np.fill_diagonal(rounded[:, start:], np.inf)
        indices = _argsort_smallest(rounded, count)
        return np.sqrt(DISTANCE_RESOLUTION * np.take_along_axis(rounded, indices, axis=1)), indices

    chunks = pairwise_distances_chunked(
        rows if is_self_query else queries,
        rows,
        reduce_func=select_neighbours,
        working_memory=_CHUNK_MEGABYTES,
        squared=True,
    )
    distances, neighbours = zip(*chunks, strict=True)
    return np.vstack(distances), np.vstack(neighbours)


def _argsort_smallest(values: Array, count: int) -> Array:
    """The first ``count`` columns of a stable ``argsort``, without sorting whole rows."""
    limits = np.partition(values, count - 1, axis=1)[:, count - 1]
    indices = np.empty((len(values), count), np.intp)
    for row_index, (row, limit) in enumerate(zip(values, limits, strict=True)):
        candidates = np.flatnonzero(row <= limit)
        indices[row_index] = candidates[np.argsort(row[candidates], kind="stable")[:count]]
    return indices


class StableKNeighborsClassifier(KNeighborsClassifier):
    """Euclidean k-NN with equal votes, whose predictions are the same on every processor.

    Texts tie often: every unit-length row that shares no term with a query is equally far from it.
    scikit-learn leaves such ties to rounding errors and to NumPy's vector routines. Here:

    1. Squared Euclidean distances are rounded to a multiple of ``DISTANCE_RESOLUTION``.
    2. Of rows at the same rounded distance, the earlier is nearer.
    3. A tied vote goes to the class that sorts first.
    """

    def __init__(self, n_neighbors: int = 5) -> None:
        super().__init__(n_neighbors, algorithm="brute", metric="euclidean")

    def kneighbors(
        self,
        X: "Matrix | None" = None,
        n_neighbors: int | None = None,
        return_distance: bool = True,
    ) -> tuple[Array, Array] | Array:
        check_is_fitted(self)
        if X is not None:
            X = validate_data(self, X, accept_sparse="csr", reset=False)
        distances, neighbours = find_nearest_neighbours(
            self._fit_X, X, n_neighbors or self.n_neighbors
        )
        return (distances, neighbours) if return_distance else neighbours


class SparseGaussianNB(GaussianNB):
    """``GaussianNB``, giving for sparse input the answers that it gives for the dense form."""

    def fit(self, X: Matrix, y: Any, sample_weight: Any = None) -> Self:
        if not issparse(X):
            return super().fit(X, y, sample_weight)
        self._validate_params()
        X, y = validate_data(self, X, y, accept_sparse="csr", dtype=np.float64)
        check_classification_targets(y)
        self.classes_, y = np.unique(y, return_inverse=True)
        weight = np.ones(len(y)) if sample_weight is None else np.asarray(sample_weight, float)
        moments = [mean_variance_axis(X[y == c], 0, weight[y == c]) for c in range(y.max() + 1)]
        self.theta_, variances = np.swapaxes(moments, 0, 1)
        self.epsilon_ = self.var_smoothing * mean_variance_axis(X, 0)[1].max()
        self.var_, self.class_count_ = variances + self.epsilon_, np.bincount(y, weight)
        prior = self.class_count_ / weight.sum() if self.priors is None else np.array(self.priors)
        if len(prior) != len(self.classes_) or not np.isclose(prior.sum(), 1) or prior.min() < 0:
            raise InputError("priors must give each class a probability, and sum to 1.")
        self.class_prior_ = prior
        return self

    def _check_X(self, X: Matrix) -> Matrix:
        if not issparse(X):
            return super()._check_X(X)
        return validate_data(self, X, accept_sparse="csr", dtype=np.float64, reset=False)

    def _joint_log_likelihood(self, X: Matrix) -> Array:
        if not issparse(X):
            return super()._joint_log_likelihood(X)
        rows = csr_matrix(X)
        # Expanding (x - mean)^2 leaves two products with X and a constant for the zeros.
        at_zero = (np.log(2 * np.pi * self.var_) + self.theta_**2 / self.var_).sum(axis=1)
        squares = rows.multiply(rows) @ (1 / self.var_).T - 2 * (rows @ (self.theta_ / self.var_).T)
        return np.log(self.class_prior_) - (at_zero + squares) / 2

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def vectorise_svc_kernel(classifier: Estimator, X: Matrix, X_test: Matrix) -> Estimator:
    """An ``SVC`` with its kernel as a function of all rows at once. Anything else, unchanged.

    libsvm takes the inner products of sparse rows a pair at a time. One matrix product gives the
    same model, about as fast on short and easy texts, and many times faster on long ones.
    """
    if type(classifier) is not SVC or not issparse(X) or X.dtype == "float32":
        return classifier
    X = csr_matrix(X, dtype=float)
    megabytes = 8 * X.shape[0] * max(X.shape[0], X_test.shape[0]) / 2**20
    is_named = classifier.kernel in ("linear", "poly", "rbf", "sigmoid")
    if not is_named or megabytes > get_config()["working_memory"]:
        return classifier
    classifier._validate_params()
    kernel = partial(
        pairwise_kernels,
        metric=classifier.kernel,
        filter_params=True,
        gamma=compute_named_gammas(X).get(classifier.gamma, classifier.gamma),
        degree=classifier.degree,
        coef0=classifier.coef0,
    )
    return clone(classifier).set_params(kernel=kernel)


def compute_named_gammas(X: Sparse) -> dict[str, float]:
    """Return the values of ``SVC``'s gamma="auto" and gamma="scale" for sparse ``X``."""
    n_entries = X.shape[0] * X.shape[1]
    variance = X.data @ X.data / n_entries - (X.data.sum() / n_entries) ** 2
    return {"auto": 1 / X.shape[1], "scale": 1 / (X.shape[1] * variance or 1)}
