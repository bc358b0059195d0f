"""Three of the SentiTPC paper's baselines, in forms that can run at its sizes."""

from itertools import combinations
from typing import Any, Self

import numpy as np
from scipy.linalg import eigh
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import connected_components, shortest_path
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.metrics.pairwise import linear_kernel
from sklearn.preprocessing import KernelCenterer
from sklearn.utils import check_random_state, gen_batches
from sklearn.utils.extmath import row_norms

from sentilab._utils.types import Array, Matrix, Params
from sentilab.classifiers import find_nearest_neighbours
from sentilab.harness.measures import Outcome

_BLOCK_SIZE = 256  # components
_NEIGHBOUR_COUNT = 5  # scikit-learn's default
_EIGENVALUE_TOLERANCE = 1e-10  # relative to the largest eigenvalue


class GaussianProjection(TransformerMixin, BaseEstimator):
    """Multiplies by a matrix drawn from N(0, 1 / n_components), as in the paper's Equation 13.

    scikit-learn's stores that matrix, which takes 9 GB for the film reviews. This draws it again
    for each call, a block at a time.
    """

    def __init__(self, n_components: int, random_state: int | None = None) -> None:
        self.n_components = n_components
        self.random_state = random_state

    def fit(self, X: Matrix, y: Any = None) -> Self:
        self.seed_ = check_random_state(self.random_state).randint(2**31 - 1)
        return self

    def transform(self, X: Matrix) -> Array:
        rng, X = np.random.default_rng(self.seed_), X.astype(np.float32)
        projected = np.empty((X.shape[0], self.n_components))
        for block in gen_batches(self.n_components, _BLOCK_SIZE):
            shape = X.shape[1], block.stop - block.start
            projected[:, block] = X @ rng.standard_normal(shape, np.float32)
        projected /= np.sqrt(self.n_components)
        return projected


class PrincipalComponents(TransformerMixin, BaseEstimator):
    """scikit-learn's ``KernelPCA`` with its default, linear kernel, and every component."""

    def fit(self, X: Matrix, y: Any = None) -> Self:
        self.rows_, self.centerer_ = X, KernelCenterer()
        self.axes_ = _compute_axes(self.centerer_.fit_transform(linear_kernel(X)))
        return self

    def transform(self, X: Matrix) -> Array:
        return self.centerer_.transform(linear_kernel(X, self.rows_), copy=False) @ self.axes_


class StableIsomap(TransformerMixin, BaseEstimator):
    """scikit-learn's ``Isomap`` with a rule for tied neighbours, and every component."""

    def fit(self, X: Matrix, y: Any = None) -> Self:
        self.unit_ = row_norms(X).max()  # the rule for ties suits rows of about unit length
        self.rows_ = X / self.unit_
        self.geodesics_ = shortest_path(_build_neighbour_graph(self.rows_), directed=False)
        self.centerer_ = KernelCenterer()
        self.axes_ = _compute_axes(self.centerer_.fit_transform(-0.5 * self.geodesics_**2))
        return self

    def transform(self, X: Matrix) -> Array:
        # Any row reaches the graph through one of its nearest fitted rows.
        distances, neighbours = find_nearest_neighbours(
            self.rows_, X / self.unit_, _NEIGHBOUR_COUNT
        )
        paths = np.empty((X.shape[0], len(self.geodesics_)))
        for row in range(len(paths)):
            paths[row] = np.min(distances[row, :, None] + self.geodesics_[neighbours[row]], axis=0)
        return self.unit_ * (self.centerer_.transform(-0.5 * paths**2, copy=False) @ self.axes_)


def _compute_axes(kernel: Array) -> Array:
    """An axis for each positive eigenvalue of a centred kernel matrix, the largest first."""
    # Short texts give many equal eigenvalues, on which the default driver is many times slower.
    values, vectors = eigh(kernel, overwrite_a=True, driver="evd")
    indices = np.flatnonzero(values > _EIGENVALUE_TOLERANCE * values[-1])[::-1]
    return vectors[:, indices] / np.sqrt(values[indices])


def _build_neighbour_graph(X: Matrix) -> Matrix:
    """Link each row to its nearest rows, and each two components by their closest rows."""
    row_count = X.shape[0]
    distances, neighbours = find_nearest_neighbours(X, None, _NEIGHBOUR_COUNT)
    sources = np.repeat(np.arange(row_count), _NEIGHBOUR_COUNT)
    edges = sources, neighbours.ravel()
    graph = csr_matrix((distances.ravel(), edges), shape=(row_count, row_count))

    component_count, component_ids = connected_components(graph)
    components = [np.flatnonzero(component_ids == index) for index in range(component_count)]
    graph = graph.tolil()
    for first, second in combinations(components, 2):
        distances, neighbours = find_nearest_neighbours(X[second], X[first], 1)
        closest = distances.argmin()
        graph[first[closest], second[neighbours[closest, 0]]] = distances[closest, 0]
    return graph.tocsr()


def stopped_early(outcome: Outcome) -> Params:
    """Whether an SVM's solver reached ``max_iter``."""
    classifier = outcome.steps[-1]
    return {"stopped_early": bool(np.max(classifier.n_iter_) >= classifier.max_iter)}
