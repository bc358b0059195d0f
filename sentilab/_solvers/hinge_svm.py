"""Linear SVMs with the plain hinge loss: ``SVC(kernel="linear")`` and ``LinearSVC(loss="hinge")``.

This is dual coordinate descent, as in ``linear_svm``, but one model at a time. Without a ridge the
descent is long, and its speed comes from visiting only the few rows that are not at a bound,
which differ from model to model.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from sklearn.svm import SVC

from sentilab._solvers.linear_svm import MAX_INTERCEPT_STIFFNESS
from sentilab._solvers.masking import (
    CompactedProblem,
    drop_masked_entries,
    multiply_rows,
    pack_lane_masks,
    sum_masked_rows,
)
from sentilab._solvers.problem import (
    Candidate,
    CompressedMatrix,
    Solver,
    has_defaults_except,
    is_in_stable_range,
    predict_from_margins,
)
from sentilab._solvers.random_numbers import draw_random_integer
from sentilab._utils.compiled import inline, kernel
from sentilab._utils.types import Array


class HingeSolver(Solver):
    @cached_property
    def compacted(self) -> CompactedProblem:
        return CompactedProblem(self.problem.shuffle_rows(), np.float64)

    def accepts(self, candidate: Candidate) -> bool:
        model = candidate.model
        if not is_in_stable_range(model.C):
            return False
        if isinstance(model, SVC):
            return (
                model.kernel == "linear"
                and has_defaults_except(model, "C", "kernel", "cache_size")
                and len(self.problem.classes) == 2
            )
        return model.loss == "hinge" and has_defaults_except(
            model, "C", "loss", "fit_intercept", "intercept_scaling"
        )

    def predict(self, candidates: Sequence[Candidate]) -> list[Array | None]:
        return [self._fit_predict(candidate) for candidate in candidates]

    def _fit_predict(self, candidate: Candidate) -> Array | None:
        model, compacted, n = candidate.model, self.compacted, len(self.problem.y)
        if isinstance(model, SVC):
            # A visit to a row costs less than one entry of libsvm's kernel matrix.
            scale, max_visits = np.inf, n * n
        else:
            scale, max_visits = float(model.fit_intercept * model.intercept_scaling**2), 200 * n
        lane_masks = pack_lane_masks([candidate.mask], self.problem.n_features)
        singleton_squared_norms = sum_masked_rows(compacted.singleton_squares, lane_masks, 1)
        lane_masks = lane_masks[compacted.shared]
        rows = drop_masked_entries(compacted.rows, lane_masks)
        squared_norms = sum_masked_rows(rows.square_values(), lane_masks, 1)
        mean_squared_norm = np.mean(squared_norms + singleton_squared_norms)
        is_stiff = scale > MAX_INTERCEPT_STIFFNESS * mean_squared_norm
        if scale < np.inf and (is_stiff or model.C * mean_squared_norm < _MIN_MARGIN):
            return None  # liblinear does not converge here, so its result cannot be matched
        margins = []
        for y in compacted.problem.signs.T.copy():
            w, b, converged = _solve_dual(
                rows,
                len(lane_masks),
                y,
                squared_norms,
                singleton_squared_norms,
                float(model.C),
                scale,
                _TOLERANCE,
                max_visits,
            )
            if not converged:
                return None
            margins.append(multiply_rows(compacted.validation_rows, w) + b)
        return predict_from_margins(np.transpose(margins))


_TOLERANCE = 1e-3
_MIN_MARGIN = 0.05  # C times a typical squared norm, which is what one row adds to a margin
_SHUFFLE_BLOCK_SIZE = 8  # large problems are shuffled in blocks, for cache locality
_PASSES_BEFORE_MOMENTUM = 20  # easy problems converge sooner, and momentum would slow them
_TERMS_PER_VISIT = 64  # the number of objective terms that cost as much as one row visit


@kernel
def _solve_dual(
    rows: CompressedMatrix,
    n_features: int,
    y: Array,
    squared_norms: Array,
    diagonal: Array,
    upper: float,
    scale: float,
    tol: float,
    max_visits: int,
) -> tuple[Array, float, bool]:
    """Minimise a'(Q + diagonal)a / 2 - sum(a) over 0 <= a <= upper; Q = yy'(XX' + scale).

    The intercept couples all the rows, which slows coordinate descent, and a free one
    (infinite scale) makes y'a = 0 a constraint. Both are met by the method of multipliers.
    Hard problems get Nesterov momentum between passes, restarted whenever the objective rises.

    Returns the weights, the intercept, and whether it converged within ``max_visits`` row visits.
    """
    n = len(y)
    curvature = squared_norms + diagonal
    bias = min(20 * curvature.sum() / n**2, scale)  # any step gives the same solution
    if scale == np.inf:  # the tolerance must mean less than one row's imbalance, however small C is
        bias /= min(upper * curvature.mean(), 1.0)
    multiplier_fraction = 1 - bias / scale if scale else 0.0
    step_sizes = 1 / (curvature + bias)
    alpha, previous_alpha, w = np.zeros(n), np.zeros(n), np.zeros(n_features)
    multiplier = imbalance = 0.0  # the intercept is multiplier + bias * y'a
    order, state = np.arange(n, dtype=np.uint32), np.uint64(1)
    n_active, shrink_threshold, unshrink_threshold, previous_objective = n, np.inf, 0.3, np.inf
    n_visits = n_passes = n_descents = 0
    while n_visits < max_visits:
        n_visits, n_passes = n_visits + n_active + 1, n_passes + 1
        if n_descents == 0:
            state = _shuffle_blocks(
                order,
                n_active,
                _SHUFFLE_BLOCK_SIZE if n_active > 500 * _SHUFFLE_BLOCK_SIZE else 1,
                state,
            )
        max_violation, n_visited, n_active = 0.0, n_active, 0
        for s in range(n_visited):
            i = order[s]
            margin = multiplier
            for p in range(rows.starts[i], rows.starts[i + 1]):
                margin += w[rows.indices[p]] * rows.values[p]
            gradient = diagonal[i] * alpha[i] - 1 + y[i] * (margin + bias * imbalance)
            if (alpha[i] == 0 and gradient >= 0) or (alpha[i] == upper and gradient <= 0):
                if abs(gradient) > shrink_threshold:  # shrink: remove the row from the active set
                    previous_alpha[i] = alpha[i]
                    continue
            else:
                max_violation = max(max_violation, abs(gradient))
                imbalance += _update_dual_variable(
                    i, -gradient * step_sizes[i], alpha, upper, w, rows, y
                )
            order[s], order[n_active] = order[n_active], i
            n_active += 1
        change = multiplier_fraction * (multiplier + bias * imbalance) - multiplier
        is_stalled, max_violation = max_violation == 0, max(max_violation, abs(change))
        if max_violation < tol and n_visited == n:
            # Only rows between the bounds fix a free intercept. With few, defer to libsvm.
            is_fixed = scale < np.inf or len(alpha[(alpha > 0) & (alpha < upper)]) > 2
            return w, multiplier + bias * imbalance, is_fixed
        if n_descents % 10 == 0:
            multiplier, previous_objective = (
                multiplier + change,
                previous_objective + change * imbalance,
            )
        shrink_threshold = max_violation
        if max_violation < max(unshrink_threshold, tol):
            n_active, shrink_threshold, unshrink_threshold = n, np.inf, max_violation / 4
        elif is_stalled:  # only rows outside the active set can bring y'a nearer to zero
            n_active, shrink_threshold = n, np.inf
        if n_passes > _PASSES_BEFORE_MOMENTUM:
            n_visits += (n + n_features) // _TERMS_PER_VISIT
            value = (
                _compute_objective(alpha, w, diagonal)
                + (multiplier + bias * imbalance / 2) * imbalance
            )
            n_descents, previous_objective = (
                (n_descents + 1 if value < previous_objective else 0),
                value,
            )
            momentum = max(n_descents - 1, 0) / (n_descents + 2)
            for i in order[:n_active]:
                momentum_step, previous_alpha[i] = (
                    momentum * (alpha[i] - previous_alpha[i]),
                    alpha[i],
                )
                if momentum_step != 0:
                    imbalance += _update_dual_variable(i, momentum_step, alpha, upper, w, rows, y)
    return w, 0.0, False


@inline
def _shuffle_blocks(order: Array, count: int, block: int, state: np.uint64) -> np.uint64:
    for s in range(count // block):
        t, state = draw_random_integer(s + 1, state)
        for k in range(block):
            a, b = s * block + k, t * block + k
            order[a], order[b] = order[b], order[a]
    return state


@kernel
def _compute_objective(alpha: Array, w: Array, diagonal: Array) -> float:
    total = w @ w / 2
    for i in range(len(alpha)):
        total += (diagonal[i] * alpha[i] / 2 - 1) * alpha[i]
    return total


@inline
def _update_dual_variable(
    i: int, change: float, alpha: Array, upper: float, w: Array, rows: CompressedMatrix, y: Array
) -> float:
    """Change one dual variable within its bounds, and w with it. Returns the change in y'a."""
    new_alpha = min(max(alpha[i] + change, 0.0), upper)
    step, alpha[i] = (new_alpha - alpha[i]) * y[i], new_alpha
    for p in range(rows.starts[i], rows.starts[i + 1]):
        w[rows.indices[p]] += step * rows.values[p]
    return step
