"""``SVC`` with any built-in kernel. Inner products depend on no setting, so they are cached."""

from collections.abc import Sequence
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_matrix, vstack
from sklearn import config_context
from sklearn.base import clone
from sklearn.svm import SVC
from sklearn.utils.extmath import row_norms, safe_sparse_dot

from sentilab._solvers import smo
from sentilab._solvers.problem import Candidate, Problem, Solver, is_in_stable_range
from sentilab._utils.compiled import kernel
from sentilab._utils.types import Array, Sparse
from sentilab.classifiers import compute_named_gammas

_LINEAR, _POLY, _RBF, _SIGMOID = range(4)
_KERNEL_CODES = {"linear": _LINEAR, "poly": _POLY, "rbf": _RBF, "sigmoid": _SIGMOID}
_MIN_DENSE_FEATURES = 100  # on narrower dense input, libsvm's on-demand kernel rows are faster


class _KernelParams(NamedTuple):
    code: int
    gamma: float
    offset: float
    degree: int


class _InnerProducts:
    """The inner products of the training and validation rows with the training rows."""

    def __init__(self, X: csr_matrix, X_validation: csr_matrix) -> None:
        all_rows = vstack([X, X_validation], "csr")
        self.table = _compute_inner_products(all_rows, X.shape[0])
        self.squared_norms = row_norms(all_rows, squared=True)
        self.train_indices = np.arange(X.shape[0])
        self.validation_indices = np.arange(X.shape[0], all_rows.shape[0])
        self.gammas = compute_named_gammas(X)

    def resolve_params(self, model: SVC) -> _KernelParams:
        if model.kernel == "linear":
            return _KernelParams(_LINEAR, 0.0, 0.0, 0)
        gamma = float(self.gammas.get(model.gamma, model.gamma))
        return _KernelParams(
            _KERNEL_CODES[model.kernel], gamma, float(model.coef0), int(model.degree)
        )

    def compute_kernel(
        self, params: _KernelParams, rows: Array, dtype: type
    ) -> tuple[Array, Array]:
        """Return the kernel of ``rows`` with the training rows, and of each with itself."""
        K: Array = np.empty((len(rows), len(self.train_indices)), dtype)
        diagonal = np.empty(len(rows))
        _fill_kernel(params, self.table, self.squared_norms, rows, K, diagonal)
        return K, diagonal


class KernelSolver(Solver):
    batch_size = 64  # so that the settings that differ only in C arrive together

    @cached_property
    def all_products(self) -> _InnerProducts:
        return _InnerProducts(self.problem.X, self.problem.X_validation)

    def _get_products(self, mask: Array | None) -> _InnerProducts:
        if mask is None:
            return self.all_products
        return _InnerProducts(self.problem.X[:, mask], self.problem.X_validation[:, mask])

    def accepts(self, candidate: Candidate) -> bool:
        problem = self.problem
        return (
            isinstance(candidate.model.kernel, str)
            and candidate.model.kernel in _KERNEL_CODES
            and candidate.model.probability is not True
            and candidate.model.degree <= 100
            and is_in_stable_range(candidate.model.C)
            and problem.has_positive_class_weights(candidate.model)
            and (problem.was_sparse or problem.n_features >= _MIN_DENSE_FEATURES)
            and can_store_kernel(problem)
        )

    def fit_precomputed(self, candidate: Candidate) -> tuple[SVC, Array]:
        """Fit ``SVC`` on a precomputed kernel. Return it and the validation rows' kernel."""
        model, products = candidate.model, self._get_products(candidate.mask)
        params = products.resolve_params(model)
        K, _ = products.compute_kernel(params, products.train_indices, np.float64)
        K_validation, _ = products.compute_kernel(params, products.validation_indices, np.float64)
        labels = self.problem.classes[self.problem.y]
        with config_context(assume_finite=model.kernel != "poly"):
            return clone(model).set_params(kernel="precomputed").fit(K, labels), K_validation

    def predict(self, candidates: Sequence[Candidate]) -> list[Array | None]:
        # Candidates with a mask cannot share a kernel.
        indices_by_kernel: dict[object, list[int]] = {}
        for index, (model, mask) in enumerate(candidates):
            if _has_unique_solution(model):
                key = self.all_products.resolve_params(model) if mask is None else index
                indices_by_kernel.setdefault(key, []).append(index)
        predictions: dict[int, Array | None] = {}
        for indices in indices_by_kernel.values():
            models = [candidates[index].model for index in indices]
            products = self._get_products(candidates[indices[0]].mask)
            predictions |= dict(
                zip(indices, self._predict_with_shared_kernel(models, products), strict=True)
            )
        return [predictions.get(index) for index in range(len(candidates))]

    def _predict_with_shared_kernel(
        self, models: list[SVC], products: _InnerProducts
    ) -> list[Array | None]:
        """Fit one SVM per pair of classes, and predict by one-versus-one voting."""
        params = products.resolve_params(models[0])
        K, diagonal = products.compute_kernel(params, products.train_indices, np.float32)
        K_validation, _ = products.compute_kernel(params, products.validation_indices, np.float64)
        classes, y = len(self.problem.classes), self.problem.y
        penalties = [model.C * self.problem.compute_class_weights(model) for model in models]
        votes = np.zeros((len(models), classes, len(K_validation)), np.int16)
        is_solved = np.ones(len(models), bool)
        for first, second in combinations(range(classes), 2):
            rows = np.flatnonzero((y == first) | (y == second))
            pair_K = K if classes == 2 else K[np.ix_(rows, rows)]
            pair_K_validation = K_validation if classes == 2 else K_validation[:, rows]
            signs = np.where(y[rows] == first, 1.0, -1.0)
            for index in np.flatnonzero(is_solved):
                C, tol = penalties[index][y[rows]], models[index].tol
                coefficients, intercept = smo.solve_dual(pair_K, diagonal[rows], signs, C, tol)
                is_solved[index] = np.isfinite(intercept)
                is_first = pair_K_validation @ coefficients + intercept > 0
                votes[index, first] += is_first
                votes[index, second] += ~is_first
        predicted_classes = votes.argmax(axis=1)
        return [
            predicted if solved else None
            for predicted, solved in zip(predicted_classes, is_solved, strict=True)
        ]


def _has_unique_solution(model: SVC) -> bool:
    """Whether the problem is convex and is solved to convergence. If not, defer to libsvm."""
    is_convex = model.kernel != "sigmoid" and (model.kernel != "poly" or model.coef0 >= 0)
    return is_convex and model.max_iter == -1 and not model.break_ties


def can_store_kernel(problem: Problem) -> bool:
    """Whether the inner products and one kernel of that size fit in ``problem.megabytes``."""
    rows = len(problem.y)
    return 2 * 8 * rows * (rows + problem.X_validation.shape[0]) / 2**20 <= problem.megabytes


def _compute_inner_products(X: Sparse, n: int) -> Array:
    """Return ``X @ X[:n].T``. Frequent terms use a dense product, which is faster."""
    common = X.getnnz(axis=0) > X.shape[0] / 20
    products = safe_sparse_dot(X[:, ~common], X[:n, ~common].T, dense_output=True)
    dense = X[:, common].toarray()
    products += dense @ dense[:n].T
    return np.ascontiguousarray(products)


@kernel
def _fill_kernel(
    params: _KernelParams,
    products: Array,
    squared_norms: Array,
    rows: Array,
    K: Array,
    diagonal: Array,
) -> None:
    # Most pairs of short texts share no term, and those need no call of exp or tanh.
    # Clip exponents at -350: smaller values are zero to the solver, and subnormals are slow.
    origin_kernel = np.exp(np.maximum(-params.gamma * squared_norms, -350.0))
    orthogonal_value = _evaluate_kernel(params, 0.0, 0.0)
    for index, i in enumerate(rows):
        for j in range(K.shape[1]):
            product = products[i, j]
            if product != 0:
                K[index, j] = _evaluate_kernel(params, product, squared_norms[i] + squared_norms[j])
            else:
                K[index, j] = (
                    origin_kernel[i] * origin_kernel[j] if params.code == _RBF else orthogonal_value
                )
        diagonal[index] = _evaluate_kernel(params, squared_norms[i], 2 * squared_norms[i])


@kernel
def _evaluate_kernel(params: _KernelParams, product: float, sum_of_squares: float) -> float:
    if params.code == _RBF:
        return np.exp(max(-params.gamma * (sum_of_squares - 2 * product), -700.0))
    if params.code == _SIGMOID:
        return np.tanh(params.gamma * product + params.offset)
    if params.code == _POLY:
        return (params.gamma * product + params.offset) ** params.degree
    return product
