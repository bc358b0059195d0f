"""``LogisticRegression``, with one pass over the rows serving eight models or classes.

scikit-learn stops L-BFGS well before the optimum, so agreeing with it means taking the same
steps from the same start. A warm start would give other predictions.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from sentilab._solvers.gram import Gram
from sentilab._solvers.lanes import DOUBLE_LANES
from sentilab._solvers.lbfgs import COEFFICIENTS, IMAGE, MEMORY, Lbfgs
from sentilab._solvers.masking import CompactedProblem
from sentilab._solvers.problem import (
    Candidate,
    Problem,
    Solver,
    has_defaults_except,
    is_in_stable_range,
    predict_from_margins,
    split_into_batches,
)
from sentilab._utils.compiled import kernel
from sentilab._utils.types import Array

_PARAMETERS = ("C", "class_weight", "fit_intercept", "max_iter", "tol")
_MAX_FACTORS = 512  # a product of this many numbers in [1, 2] cannot overflow


class LogisticSolver(Solver):
    batch_size = DOUBLE_LANES

    @cached_property
    def compacted(self) -> CompactedProblem:
        return CompactedProblem(self.problem, np.float64)

    def accepts(self, candidate: Candidate) -> bool:
        rows, targets = self.problem.signs.shape
        megabytes = 4 * MEMORY * rows * max(targets, DOUBLE_LANES) * 8 / 2**20
        return (
            has_defaults_except(candidate.model, *_PARAMETERS)
            and candidate.model.max_iter > 0
            and is_in_stable_range(candidate.model.C)
            and self.problem.has_positive_class_weights(candidate.model)
            and not self.problem.was_single_precision  # scikit-learn would round otherwise
            and rows <= 10 * self.problem.n_features  # or weights are shorter than coefficients
            and megabytes <= self.problem.megabytes
        )

    def predict(self, candidates: Sequence[Candidate]) -> list[Array]:
        group_size = max(1, DOUBLE_LANES // self.problem.signs.shape[1])
        return [
            predicted
            for group in split_into_batches(candidates, group_size)
            for predicted in self._fit_predict(group)
        ]

    def _fit_predict(self, candidates: Sequence[Candidate]) -> list[Array]:
        rows, targets = self.problem.signs.shape
        gram = Gram(self.compacted, [c.mask for c in candidates for _ in range(targets)])
        states = [
            _ModelState(self.problem, candidate, slice(index * targets, (index + 1) * targets))
            for index, candidate in enumerate(candidates)
        ]
        table = np.zeros((rows, len(states) * targets))
        active_states = states
        while active_states:
            for state in active_states:
                table[:, state.lanes] = state.gradient[COEFFICIENTS, :-1]
            images, max_gradient = gram.multiply(table)
            active_states = [
                state for state in active_states if not state.is_finished(gram, max_gradient)
            ]
            for state in active_states:
                state.step(images[:, state.lanes])
        margins = gram.compute_validation_margins(
            np.hstack([state.point[COEFFICIENTS, :-1] for state in states])
        )
        return [
            predict_from_margins(margins[:, state.lanes] + state.point[COEFFICIENTS, -1])
            for state in states
        ]


class _ModelState:
    """One model's L-BFGS state. Its vectors have a row per training row, then the intercepts."""

    def __init__(self, problem: Problem, candidate: Candidate, lanes: slice) -> None:
        self.model, self.mask = candidate
        self.lanes = lanes
        self.y = problem.y.astype(np.uint32)
        weights = problem.compute_class_weights(self.model)
        total_weight = weights[problem.y].sum()
        self.loss_weights = weights / total_weight  # of the loss, for one row of each class
        self.penalty = 1 / (self.model.C * total_weight)
        rows, targets = problem.signs.shape
        self.shape = (2, rows + 1, targets)
        self.lbfgs = Lbfgs(self._compute_loss, (rows + 1) * targets)
        self.point = self.lbfgs.point.reshape(self.shape)
        self.gradient = self.lbfgs.gradient.reshape(self.shape)

    def step(self, gradient_image: Array) -> None:
        self.gradient[IMAGE, :-1] = gradient_image
        self.gradient[IMAGE, -1] = self.gradient[COEFFICIENTS, -1]
        self.lbfgs.step()

    def is_finished(self, gram: Gram, max_shared_gradient: Array) -> bool:
        """scikit-learn's test: no weight's gradient exceeds ``tol``."""
        if self.lbfgs.has_stalled or self.lbfgs.iterations == self.model.max_iter:
            return True
        tol, gradient = self.model.tol, self.gradient[COEFFICIENTS]
        if max_shared_gradient[self.lanes].max() > tol or np.abs(gradient[-1]).max() > tol:
            return False
        may_exceed_tol = (
            gradient[:-1] ** 2 * gram.singleton_squared_norms[:, self.lanes] > tol**2
        ).any(axis=1)
        if not may_exceed_tol.any():
            return True
        singleton_gradients = (
            gram.compacted.singletons[may_exceed_tol].T @ gradient[:-1][may_exceed_tol]
        )
        is_large = (np.abs(singleton_gradients) > tol).any(axis=1)
        return not (is_large if self.mask is None else is_large & self.mask).any()

    def _compute_loss(self, vector: Array, gradient: Array) -> float:
        _, n_rows, targets = self.shape
        slopes = gradient.reshape(n_rows, targets)
        margins = vector[IMAGE].reshape(n_rows, targets)
        log_loss = _compute_binary_loss if targets == 1 else _compute_softmax_loss
        value = log_loss(margins, self.y, self.loss_weights, slopes)
        if not self.model.fit_intercept:
            slopes[-1] = 0
        return value + _add_l2_penalty(vector, self.penalty, gradient[:-targets])


@kernel
def _add_l2_penalty(vector: Array, penalty: float, gradient: Array) -> float:
    """Return the L2 penalty, and add its derivative to ``gradient``, which omits intercepts."""
    coefficients = vector[COEFFICIENTS, : len(gradient)]
    for j in range(len(gradient)):
        gradient[j] += penalty * coefficients[j]
    return penalty / 2 * (coefficients @ vector[IMAGE, : len(gradient)])


@kernel
def _compute_binary_loss(margins: Array, y: Array, loss_weights: Array, slopes: Array) -> float:
    """The weighted mean loss. ``slopes`` gets its derivative by each margin and the intercept."""
    loss = intercept_slope = 0.0
    for i in range(len(y)):
        slopes[i, 0] = np.exp(-abs(margins[i, 0] + margins[-1, 0]))
    # Logarithms are slow, so a sum of them is taken as the logarithm of a product.
    for start in range(0, len(y), _MAX_FACTORS):
        negative_product = positive_product = 1.0
        for i in range(start, min(start + _MAX_FACTORS, len(y))):
            sign = 2.0 * y[i] - 1
            margin = sign * (margins[i, 0] + margins[-1, 0])
            exponential = slopes[i, 0]
            positive_product *= 1 + exponential * y[i]
            negative_product *= 1 + exponential * (1.0 - y[i])
            loss += loss_weights[y[i]] * max(-margin, 0.0)
            error_probability = (exponential if margin > 0 else 1.0) / (1 + exponential)
            slopes[i, 0] = -sign * loss_weights[y[i]] * error_probability
            intercept_slope += slopes[i, 0]
        loss += loss_weights[0] * np.log(negative_product) + loss_weights[1] * np.log(
            positive_product
        )
    slopes[-1, 0] = intercept_slope
    return loss


@kernel
def _compute_softmax_loss(margins: Array, y: Array, loss_weights: Array, slopes: Array) -> float:
    """As ``_compute_binary_loss``, for three or more classes."""
    classes = range(margins.shape[1])
    loss = 0.0
    for c in classes:
        slopes[-1, c] = 0
    for i in range(len(y)):
        max_margin = -np.inf
        for c in classes:
            max_margin = max(max_margin, margins[i, c] + margins[-1, c])
        total = 0.0
        for c in classes:
            slopes[i, c] = np.exp(margins[i, c] + margins[-1, c] - max_margin)
            total += slopes[i, c]
        loss_weight = loss_weights[y[i]]
        loss += loss_weight * (np.log(total) + max_margin - margins[i, y[i]] - margins[-1, y[i]])
        for c in classes:
            slopes[i, c] = loss_weight * (slopes[i, c] / total - (c == y[i]))
            slopes[-1, c] += slopes[i, c]
    return loss
