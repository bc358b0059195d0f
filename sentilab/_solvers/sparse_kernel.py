"""Two-class RBF SVMs on sparse rows, by dual coordinate descent.

With s = exp(-gamma |x|^2), the kernel of two rows that share no term is s s'. So the kernel is
that outer product plus a sparse excess, and a step touches only the rows that share a term.

It solves libsvm's problem to libsvm's tolerance, but by other steps. Rows whose margin is within
that tolerance of zero may fall on the other side, and at a large gamma most rows are such.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy.sparse import vstack
from sklearn.svm import SVC
from sklearn.utils.extmath import row_norms

from sentilab._solvers.kernels import can_store_kernel
from sentilab._solvers.problem import Candidate, CompressedMatrix, Solver, has_defaults_except
from sentilab._utils.compiled import kernel
from sentilab._utils.types import Array
from sentilab.classifiers import compute_named_gammas

_MAX_PASSES = 50_000
_MIN_MARGIN_CHANGE = 1e-7  # a pair that cannot change a margin by this much is omitted
_MAX_SHARED_TERMS = 0.7  # with more, most pairs of rows overlap, and a full kernel is faster


class SparseRbfSolver(Solver):
    @cached_property
    def tables(self) -> tuple[CompressedMatrix, Array, Array]:
        """Sorted squared distances between overlapping rows; squared norms; label signs."""
        shuffled = self.problem.shuffle_rows()
        rows = vstack([shuffled.X, shuffled.X_validation], "csr")
        norms = row_norms(rows, squared=True)
        pairs = shuffled.X @ rows.T
        row_indices = pairs.tocoo().row
        pairs.data = norms[row_indices] + norms[pairs.indices] - 2 * pairs.data
        order = np.lexsort((pairs.data, row_indices))
        pairs.indices, pairs.data = pairs.indices[order], pairs.data[order]
        return CompressedMatrix.from_sparse(pairs), norms, shuffled.signs[:, 0].copy()

    @cached_property
    def gammas(self) -> dict[str, float]:
        return compute_named_gammas(self.problem.X)

    @cached_property
    def mean_shared_terms(self) -> float:
        """On average, between two training rows."""
        frequencies_per_row = self.problem.frequencies[0] / len(self.problem.y)
        return float(frequencies_per_row @ frequencies_per_row)

    def accepts(self, candidate: Candidate) -> bool:
        return (
            candidate.mask is None
            and has_defaults_except(candidate.model, "C", "gamma", "tol", "cache_size")
            and self.problem.was_sparse
            and len(self.problem.classes) == 2
            and self.mean_shared_terms < _MAX_SHARED_TERMS
            and can_store_kernel(self.problem)
        )

    def predict(self, candidates: Sequence[Candidate]) -> list[Array | None]:
        return [self._fit_predict(model) for model, _ in candidates]

    def _fit_predict(self, model: SVC) -> Array | None:
        distances, norms, y = self.tables
        gamma = float(self.gammas.get(model.gamma, model.gamma))
        pairs = CompressedMatrix(*map(np.empty_like, distances))
        pairs.starts[0] = 0
        size = _fill_exponents(distances, gamma, np.log(_MIN_MARGIN_CHANGE / model.C), pairs)
        np.exp(pairs.values[:size], out=pairs.values[:size])
        s = np.exp(np.maximum(-gamma * norms, -300))  # subnormal numbers are slow
        margins, solved = _solve_dual(pairs, s, y, float(model.C), model.tol)
        return (margins[len(y) :] > 0).astype(int) if solved else None


@kernel
def _fill_exponents(
    distances: CompressedMatrix, gamma: float, min_exponent: float, out: CompressedMatrix
) -> np.uint64:
    size = np.uint64(0)
    for i in range(len(distances.starts) - 1):
        for p in range(distances.starts[i], distances.starts[i + 1]):
            if -gamma * distances.values[p] < min_exponent:
                break
            out.indices[size], out.values[size] = distances.indices[p], -gamma * distances.values[p]
            size += np.uint64(1)
        out.starts[i + 1] = size
    return size


@kernel
def _solve_dual(
    pairs: CompressedMatrix, s: Array, y: Array, upper: float, tol: float
) -> tuple[Array, bool]:
    """The margins of all rows. ``pairs`` holds the kernel where rows overlap, and is overwritten.

    The constraint y'a = 0 is met by the method of multipliers, as in ``linear_svm``. Under it,
    a constant added to s changes only the intercept, so s is centred, which speeds convergence.
    """
    starts, indices, excess = pairs
    n, u = len(y), s - np.median(s)
    for i in range(n):
        for p in range(starts[i], starts[i + 1]):
            excess[p] -= s[i] * s[indices[p]]
    curvature = (1 - s**2 + u**2)[:n]
    bias = 5 * (curvature.mean() + 1 / upper) / n  # any step gives the same solution
    alpha, margins = np.zeros(n), np.zeros(len(s))
    along_u = multiplier = imbalance = threshold = 0.0
    for _ in range(_MAX_PASSES):
        max_violation = 0.0
        for i in range(n):
            gradient = y[i] * (margins[i] + u[i] * along_u + multiplier + bias * imbalance) - 1
            if (alpha[i] == 0 and gradient >= 0) or (alpha[i] == upper and gradient <= 0):
                continue
            max_violation = max(max_violation, abs(gradient))
            if abs(gradient) > threshold:  # an update costs far more than a gradient
                new_alpha = min(max(alpha[i] - gradient / (curvature[i] + bias), 0.0), upper)
                step, alpha[i] = (new_alpha - alpha[i]) * y[i], new_alpha
                imbalance, along_u = imbalance + step, along_u + step * u[i]
                for p in range(starts[i], starts[i + 1]):
                    margins[indices[p]] += step * excess[p]
        multiplier += bias * imbalance
        if max(max_violation, abs(bias * imbalance)) < tol / 2:
            # Only rows between the bounds fix the intercept. With few, defer to libsvm.
            return margins + u * along_u + multiplier, len(alpha[(alpha > 0) & (alpha < upper)]) > 2
        threshold = max_violation / 4
    return margins, False
