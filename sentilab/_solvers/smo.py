"""Sequential minimal optimisation for a two-class kernel SVM, with libsvm's choice of steps.

The method is that of Fan, Chen and Lin, "Working set selection using second order information for
training support vector machines", JMLR 6, 2005. Taking libsvm's steps matters, because at many
settings most rows lie within its tolerance of the boundary. Here the loops have no branches, so
the processor takes several rows at once.
"""

import numpy as np

from sentilab._solvers.lanes import DOUBLE_LANES, load, store
from sentilab._utils.compiled import inline, kernel
from sentilab._utils.types import Array

_MIN_CURVATURE = 1e-12  # replaces a curvature that is not positive
_MAX_STEPS_PER_ROW = 20  # beyond this libsvm is faster, since it shrinks the active set


@kernel
def solve_dual(K: Array, diagonal: Array, y: Array, C: Array, tol: float) -> tuple[Array, float]:
    """Each row's coefficient y alpha, and the intercept, which is NaN at the step limit.

    ``K`` is in single precision and its ``diagonal`` in double, as in libsvm.
    """
    n = len(y)
    lower_bounds, upper_bounds = np.minimum(y * C, 0), np.maximum(y * C, 0)
    coefficients = np.zeros(n)
    gradient = y.copy()  # how much the objective gains as each coefficient rises
    # Adding one of these rules out the rows that cannot move that way.
    increase_mask = np.where(upper_bounds > 0, 0.0, -np.inf)
    decrease_mask = np.where(lower_bounds < 0, 0.0, -np.inf)
    table = np.full((n // DOUBLE_LANES + 2, DOUBLE_LANES), -np.inf)
    scores = table.reshape(-1)

    for _ in range(_MAX_STEPS_PER_ROW * n):
        for t in range(n):
            scores[t] = gradient[t] + increase_mask[t]
        i = _find_last_argmax(table)
        max_gradient, diagonal_i, row_i = scores[i], diagonal[i], K[i]
        for t in range(n):
            gap = max(max_gradient - gradient[t], 0.0)
            scores[t] = (
                gap * gap / _compute_curvature(diagonal_i, diagonal[t], row_i[t]) + decrease_mask[t]
            )
        j = _find_last_argmax(table)

        if max_gradient - gradient[j] < tol:
            min_gradient = np.min(gradient - decrease_mask)
            if max_gradient - min_gradient < tol:
                free = gradient[increase_mask + decrease_mask == 0]
                return coefficients, free.mean() if len(free) else (max_gradient + min_gradient) / 2

        slack_i, slack_j = upper_bounds[i] - coefficients[i], coefficients[j] - lower_bounds[j]
        best_step = (max_gradient - gradient[j]) / _compute_curvature(
            diagonal_i, diagonal[j], row_i[j]
        )
        step = min(best_step, slack_i, slack_j)
        coefficients[i] = upper_bounds[i] if step == slack_i else coefficients[i] + step
        coefficients[j] = lower_bounds[j] if step == slack_j else coefficients[j] - step
        for t in (i, j):
            increase_mask[t] = 0.0 if coefficients[t] < upper_bounds[t] else -np.inf
            decrease_mask[t] = 0.0 if coefficients[t] > lower_bounds[t] else -np.inf
        row_j = K[j]
        for t in range(n):
            gradient[t] -= step * row_i[t] - step * row_j[t]
    return coefficients, np.nan


@inline
def _compute_curvature(first_square: float, second_square: float, product: float) -> float:
    curvature = first_square + second_square - 2.0 * product
    return curvature if curvature > 0 else _MIN_CURVATURE


@inline
def _find_last_argmax(table: Array) -> int:
    """Return the last flat index of the maximum. The last row of ``table`` is scratch space."""
    rows = len(table) - 1
    by_lane = load(table, 0)
    for row in range(1, rows):
        by_lane = np.maximum(by_lane, load(table, row))
    store(table, rows, by_lane)
    maximum = -np.inf
    for lane in range(DOUBLE_LANES):
        maximum = max(maximum, table[rows, lane])
    row, lane = rows - 1, DOUBLE_LANES - 1
    while row > 0 and not load(table, row) >= maximum:
        row -= 1
    while lane > 0 and table[row, lane] < maximum:
        lane -= 1
    return row * DOUBLE_LANES + lane
