"""``RidgeClassifier`` on sparse input, with one Krylov space serving every alpha.

scikit-learn solves (A + alpha) x = b by conjugate gradients. Adding alpha to A does not change the
space spanned by b, Ab, AAb and so on. So Lanczos's method builds a basis of it once, and each alpha
needs only a small tridiagonal system, whose solution is what conjugate gradients would give.
"""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from threading import Lock

import numpy as np

from sentilab._solvers.gram import Gram, sum_outer_products
from sentilab._solvers.lanes import DOUBLE_LANES
from sentilab._solvers.masking import CompactedProblem, pack_lane_masks
from sentilab._solvers.problem import (
    Candidate,
    CompressedMatrix,
    Problem,
    Solver,
    has_defaults_except,
    is_in_stable_range,
    predict_from_margins,
    split_into_batches,
)
from sentilab._utils.compiled import kernel
from sentilab._utils.types import Array

_MAX_STEPS = 2000


class RidgeSolver(Solver):
    batch_size = 32

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self.lock = Lock()
        self.bases: dict[bool, _KrylovBasis] = {}  # without an intercept, and with one

    @cached_property
    def system(self) -> "_DualSystem | _PrimalSystem":
        """The smaller of the two, as in scikit-learn."""
        is_wide = self.problem.n_features > len(self.problem.y)
        return _DualSystem(self.problem) if is_wide else _PrimalSystem(self.problem)

    def accepts(self, candidate: Candidate) -> bool:
        model = candidate.model
        return (
            candidate.mask is None
            and self.problem.was_sparse
            and not self.problem.was_single_precision
            and has_defaults_except(model, "alpha", "tol", "fit_intercept", "copy_X", "solver")
            and model.solver in ("auto", "sparse_cg")
            and is_in_stable_range(model.alpha)
            and 0 < model.tol < 1
        )

    def predict(self, candidates: Sequence[Candidate]) -> list[Array | None]:
        models = [candidate.model for candidate in candidates]
        with self.lock:
            solutions = [self._get_basis(m.fit_intercept).solve(m.alpha, m.tol) for m in models]
        margins = np.hsplit(
            self.system.compute_validation_margins(np.hstack(solutions)), len(models)
        )
        mean_target = self.problem.signs.mean(axis=0)
        predictions = []
        for model, solution, model_margins in zip(models, solutions, margins, strict=True):
            intercept = model.fit_intercept * (mean_target - self.system.mean @ solution)
            predictions.append(
                None
                if np.isnan(solution).any()
                else predict_from_margins(model_margins + intercept)
            )
        return predictions

    def _get_basis(self, centred: bool) -> "_KrylovBasis":
        if centred not in self.bases:
            signs = self.problem.signs
            right_sides = self.system.compute_right_sides(signs - centred * signs.mean(axis=0))
            memory_limit = int(self.problem.megabytes * 2**20 / 2 / right_sides.nbytes)
            limit = min(memory_limit, 10 * len(right_sides), _MAX_STEPS)
            self.bases[centred] = _KrylovBasis(
                partial(self.system.apply_operator, centred), right_sides, limit
            )
        return self.bases[centred]


class _DualSystem:
    """A = X X' and b = y, for a coefficient per row. Centring X centres each side of A."""

    def __init__(self, problem: Problem) -> None:
        self.compacted = CompactedProblem(problem, np.float64)
        self.gram = Gram(self.compacted, [None] * problem.signs.shape[1])
        self.mean = problem.X @ np.ravel(problem.X.mean(axis=0))

    def compute_right_sides(self, targets: Array) -> Array:
        return targets

    def apply_operator(self, centred: bool, vectors: Array) -> Array:
        product, _ = self.gram.multiply(vectors - centred * vectors.mean(axis=0))
        return product - centred * product.mean(axis=0)

    def compute_validation_margins(self, solutions: Array) -> Array:
        return Gram(self.compacted, [None] * solutions.shape[1]).compute_validation_margins(
            solutions
        )


class _PrimalSystem:
    """A = X' X and b = X' y, for a weight per column."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.rows = CompressedMatrix.from_sparse(problem.X)
        self.mean = np.ravel(problem.X.mean(axis=0))
        targets = split_into_batches([None] * problem.signs.shape[1], DOUBLE_LANES)
        self.lane_masks = [pack_lane_masks(group, len(problem.y)) for group in targets]

    def compute_right_sides(self, targets: Array) -> Array:
        return self.problem.X.T @ targets

    def apply_operator(self, centred: bool, vectors: Array) -> Array:
        product, _ = sum_outer_products(self.rows, self.lane_masks, vectors)
        return product - centred * len(self.problem.y) * np.outer(self.mean, self.mean @ vectors)

    def compute_validation_margins(self, solutions: Array) -> Array:
        return self.problem.X_validation @ solutions


class _KrylovBasis:
    """Lanczos's basis for each column of the right sides, grown as far as any alpha has needed."""

    def __init__(
        self, apply_operator: Callable[[Array], Array], right_sides: Array, limit: int
    ) -> None:
        self.apply_operator = apply_operator
        self.limit = limit
        self.size = 0
        length, targets = right_sides.shape
        self.norms = np.linalg.norm(right_sides, axis=0)
        # Pages are allocated only when first written.
        self.basis = np.empty((targets, limit + 1, length))
        self.basis[:, 0] = _normalise_rows(right_sides.T, self.norms)
        self.diagonal = np.empty((targets, limit))
        self.off_diagonal = np.empty((targets, limit))

    def solve(self, alpha: float, tol: float) -> Array:
        """A column for each right side. It is NaN if the basis may not grow far enough."""
        solutions = []
        for target, norm in enumerate(self.norms):
            tridiagonal = self.diagonal[target], self.off_diagonal[target]
            while not len(
                coefficients := _solve_tridiagonal(
                    *tridiagonal, self.size, float(alpha), float(tol)
                )
            ):
                if self.size == self.limit:
                    return np.full_like(self.basis[:, 0].T, np.nan)
                self._extend_basis()
            solutions.append(norm * coefficients @ self.basis[target, : len(coefficients)])
        return np.transpose(solutions)

    def _extend_basis(self) -> None:
        k = self.size
        last_vector = self.basis[:, k]
        next_vector = self.apply_operator(last_vector.T).T.copy()
        if k:
            next_vector -= self.off_diagonal[:, k - 1, None] * self.basis[:, k - 1]
        self.diagonal[:, k] = np.vecdot(next_vector, last_vector)
        next_vector -= self.diagonal[:, k, None] * last_vector
        self.off_diagonal[:, k] = np.sqrt(np.vecdot(next_vector, next_vector))
        self.basis[:, k + 1] = _normalise_rows(next_vector, self.off_diagonal[:, k])
        self.size += 1


def _normalise_rows(rows: Array, norms: Array) -> Array:
    return rows / np.where(norms > 0, norms, 1)[:, None]


@kernel
def _solve_tridiagonal(
    diagonal: Array, off_diagonal: Array, size: int, alpha: float, tol: float
) -> Array:
    """Return the shortest coefficient vector with residual below ``tol``, or an empty one."""
    pivots, coefficients = np.empty(size), np.empty(size)
    residual = 1.0
    for k in range(size):  # Gaussian elimination
        pivots[k] = diagonal[k] + alpha - (off_diagonal[k - 1] ** 2 / pivots[k - 1] if k else 0.0)
        coefficients[k] = residual / pivots[k]
        residual = -off_diagonal[k] * coefficients[k]
        if abs(residual) < tol:
            for j in range(k - 1, -1, -1):
                coefficients[j] -= off_diagonal[j] * coefficients[j + 1] / pivots[j]
            return coefficients[: k + 1]
    return coefficients[:0]
