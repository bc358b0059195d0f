"""The steps that SciPy's L-BFGS-B takes when there are no bounds, in the span of the rows.

A vector of weights X' a is an array of two rows: the coefficients a, and their image X X' a. An
inner product is then one vector's coefficients times the other's image.
"""

from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize

from sentilab._utils.compiled import kernel
from sentilab._utils.types import Array

COEFFICIENTS, IMAGE = 0, 1
MEMORY = 10
_BUFFER_SIZE = MEMORY + 1  # one slot is for the current step
_EPSILON = 2.0**-52
# Returns the loss at a vector, and writes its gradient's coefficients into the second argument.
Loss = Callable[[Array, Array], float]


class Lbfgs:
    """A descent from zero. Between steps, the caller fills in the image of ``gradient``."""

    def __init__(self, loss: Loss, size: int) -> None:
        self.loss = loss
        self.point = np.zeros((2, size))
        self.gradient = np.zeros((2, size))
        self.value = loss(self.point, self.gradient[COEFFICIENTS])
        self.iterations = 0
        self.has_stalled = False
        self._steps = np.empty((_BUFFER_SIZE, 2, size))
        self._changes = np.empty((_BUFFER_SIZE, 2, size))  # of the gradient, over each step
        self._curvatures = np.empty(_BUFFER_SIZE)
        self._n_corrections = 0
        self._step_length = 0.0  # along the latest direction
        self._slope = 0.0  # of the loss along that direction, where it started

    def step(self) -> None:
        if self.iterations:
            self._store_correction()
        slot = self._n_corrections % _BUFFER_SIZE
        direction = np.negative(self.gradient, out=self._steps[slot])
        self._changes[slot] = self.gradient  # until the next gradient is known
        _apply_inverse_hessian(
            direction, self._steps, self._changes, self._curvatures, self._n_corrections
        )
        self._slope = _compute_inner_product(self.gradient, direction)
        old_value = self.value
        self._search_line(direction)
        if self._step_length != 1:
            direction *= self._step_length
        self.has_stalled = old_value - self.value <= 64 * _EPSILON * max(old_value, 1)
        self.iterations += 1

    def _store_correction(self) -> None:
        """Store the latest correction pair, if its curvature is positive."""
        slot = self._n_corrections % _BUFFER_SIZE
        change = np.subtract(self.gradient, self._changes[slot], out=self._changes[slot])
        self._curvatures[slot] = _compute_inner_product(change, self._steps[slot])
        if self._curvatures[slot] > -_EPSILON * self._slope * self._step_length:
            self._n_corrections += 1

    def _search_line(self, direction: Array) -> None:
        """Move the point along the direction, as far as L-BFGS-B would."""
        self._step_length = 0.0
        evaluations = {0.0: (self.value, self._slope)}

        def move_to(length: float) -> tuple[float, float]:
            """Return the loss and its slope at step length ``length``."""
            if length != self._step_length:
                _add_scaled_vector(self.point, length - self._step_length, direction)
                self._step_length = length
                self.value = self.loss(self.point, self.gradient[COEFFICIENTS])
                evaluations[length] = self.value, _compute_inner_product(self.gradient, direction)
            return evaluations[length]

        def evaluate_length(lengths: Array) -> tuple[float, float]:
            length = round(lengths[0], 15)
            return evaluations.get(length) or move_to(length)

        value, slope = move_to(1.0)
        has_sufficient_decrease = value <= evaluations[0.0][0] + 1e-3 * self._slope
        if has_sufficient_decrease and abs(slope) <= -0.9 * self._slope:  # Wolfe's conditions
            return
        # In one dimension, the first iteration of L-BFGS-B is its line search, from a length of 1.
        options = {"maxiter": 1, "maxls": 50, "gtol": 0}
        result = minimize(evaluate_length, [0.0], jac=True, method="L-BFGS-B", options=options)
        move_to(round(result.x[0], 15))


@kernel
def _apply_inverse_hessian(
    direction: Array, steps: Array, changes: Array, curvatures: Array, count: int
) -> None:
    """Update ``direction`` in place by the two-loop recursion (Nocedal, 1980).

    The first direction has unit length.
    """
    if count == 0:
        _scale_vector(direction, 1 / np.sqrt(_compute_inner_product(direction, direction)))
        return
    alphas = np.empty(_BUFFER_SIZE)
    oldest = max(count - MEMORY, 0)
    for number in range(count - 1, oldest - 1, -1):
        k = number % _BUFFER_SIZE
        alphas[k] = _compute_inner_product(direction, steps[k]) / curvatures[k]
        _add_scaled_vector(direction, -alphas[k], changes[k])
    k = (count - 1) % _BUFFER_SIZE
    _scale_vector(direction, curvatures[k] / _compute_inner_product(changes[k], changes[k]))
    for number in range(oldest, count):
        k = number % _BUFFER_SIZE
        _add_scaled_vector(
            direction,
            alphas[k] - _compute_inner_product(direction, changes[k]) / curvatures[k],
            steps[k],
        )


@kernel
def _compute_inner_product(first: Array, second: Array) -> float:
    return first[COEFFICIENTS] @ second[IMAGE]


@kernel
def _scale_vector(vector: Array, factor: float) -> None:
    for row in range(2):
        for j in range(vector.shape[1]):
            vector[row, j] *= factor


@kernel
def _add_scaled_vector(total: Array, factor: float, vector: Array) -> None:
    for row in range(2):
        for j in range(total.shape[1]):
            total[row, j] += factor * vector[row, j]
