"""``LinearSVC`` with its default loss, the squared hinge, sixteen models at a time.

A lane holds one target of one candidate, so masks, values of C and classes all share a pass over
the rows. The method is that of Hsieh et al., "A dual coordinate descent method for large-scale
linear SVM", ICML 2008. It minimises, over alpha >= 0,

    |w|^2 / 2 + b^2 / (2 scale) + sum(ridge alpha^2) / 2 - sum(alpha),

where w = sum(alpha y x), b = scale sum(alpha y), and scale is ``intercept_scaling`` squared. A
row's ridge is 1 / (2 C) plus the squared norm of its singleton columns.

The intercept couples all the rows, which slows the descent. So within a pass b follows
sum(alpha y) only weakly, and an offset makes up the rest between passes. That is the method of
multipliers.
"""

from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from sentilab._solvers.lanes import (
    SINGLE_LANES,
    full_like,
    load,
    pack_lanes,
    prefetch,
    store,
    view_as_2d,
    where,
    zeros,
)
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
    split_into_batches,
)
from sentilab._utils.compiled import kernel
from sentilab._utils.types import Array

_PARAMETERS = ("C", "class_weight", "dual", "fit_intercept", "intercept_scaling", "max_iter")
# liblinear needs about ten times as many passes. Beyond this limit it does not converge, so its
# result cannot be matched.
_MAX_PASSES = 100
# Nor does it converge if the intercept's scale exceeds this multiple of the mean row curvature.
MAX_INTERCEPT_STIFFNESS = 100
# Above this multiple of the mean squared row norm, the intercept's error outweighs the features.
_MAX_INTERCEPT_SCALE = 1000
_COUPLING = 60  # how much more b moves a margin than a typical row's own share does
_ACCURACY = 5e-3  # bounds the margins' error over their size; the true error is far smaller
_ROUNDING = 3e-7  # a smaller gradient is lost in single precision
# A few rows, such as one text under two labels, may delay convergence. So a row whose error is
# this many times the mean is visited again, up to a limit, before the next pass.
_REVISIT_ERROR_RATIO, _MAX_REVISITS = 25, 30


class _DualState(NamedTuple):
    """The data and the current solution of sixteen dual problems."""

    is_positive: Array  # per training row, a bit for each lane
    ridge: Array  # per training row
    curvature: Array  # per training row: its ridge, and its squared norm in the shared columns
    alpha: Array  # per training row
    w: Array  # per shared column
    offset: Array  # b is offset + coupling * imbalance
    coupling: Array
    imbalance: Array  # sum(alpha y)
    offset_fraction: Array  # the fraction of b that the offset should hold
    revisit_threshold: Array
    error: Array  # this and the rest are sums over the latest visits
    error_weight: Array
    squared_norm: Array  # of w
    total_alpha: Array


class SquaredHingeSolver(Solver):
    batch_size = SINGLE_LANES

    @cached_property
    def compacted(self) -> CompactedProblem:
        return CompactedProblem(self.problem, np.float32)

    @cached_property
    def positive_masks(self) -> Array:
        """For each target, a mask of its positive rows."""
        return np.ascontiguousarray(self.problem.signs.T > 0)

    def accepts(self, candidate: Candidate) -> bool:
        rows, n_features = self.problem.X.shape
        return (
            has_defaults_except(candidate.model, *_PARAMETERS)
            and is_in_stable_range(candidate.model.C)
            and 1000 <= candidate.model.max_iter < 2**31  # with fewer, liblinear may not converge
            and rows <= 10 * n_features  # with fewer columns, liblinear's Newton steps are cheaper
            and self.problem.has_positive_class_weights(candidate.model)
        )

    def predict(self, candidates: Sequence[Candidate]) -> list[Array | None]:
        targets = self.problem.signs.shape[1]
        tasks = [(candidate, target) for candidate in candidates for target in range(targets)]
        margins = np.hstack(
            [self._compute_margins(batch) for batch in split_into_batches(tasks, SINGLE_LANES)]
        )
        return [
            None
            if np.isnan(candidate_margins[0]).any()
            else predict_from_margins(candidate_margins)
            for candidate_margins in np.hsplit(margins, len(candidates))
        ]

    def _compute_margins(self, tasks: Sequence[tuple[Candidate, int]]) -> Array:
        """Return validation margins, with one column per task: NaN if it did not converge."""
        compacted, n_tasks, n_rows = self.compacted, len(tasks), len(self.problem.y)
        all_lane_masks = pack_lane_masks(
            [candidate.mask for candidate, _ in tasks], self.problem.n_features
        )
        lane_masks = all_lane_masks[compacted.shared]
        is_worth_copying = np.count_nonzero(lane_masks) < 0.9 * len(lane_masks)
        rows = (
            drop_masked_entries(compacted.rows, lane_masks) if is_worth_copying else compacted.rows
        )
        dual = _DualState(
            pack_lane_masks([self.positive_masks[target] for _, target in tasks], n_rows),
            sum_masked_rows(compacted.singleton_squares, all_lane_masks, n_tasks),
            sum_masked_rows(rows.square_values(), lane_masks, n_tasks),
            zeros(n_rows, n_tasks, np.float32),
            zeros(len(lane_masks), n_tasks, np.float32),
            *(zeros(1, n_tasks, np.float32) for _ in range(9)),
        )
        penalties = np.transpose([self._compute_penalties(*task) for task in tasks])
        scales = [[model.fit_intercept * model.intercept_scaling**2 for (model, _), _ in tasks]]
        stiff_lanes = _initialise_dual(
            dual, pack_lanes(penalties, np.float32), pack_lanes(scales, np.float32)
        )

        unsolved_lanes = stiff_lanes | _solve_dual(
            rows, lane_masks, dual, (2**n_tasks - 1) & ~stiff_lanes
        )
        margins = multiply_rows(compacted.validation_rows, dual.w)
        margins += dual.offset + dual.coupling * dual.imbalance
        margins = view_as_2d(margins)[:, :n_tasks]
        margins[:, [lane for lane in range(n_tasks) if unsolved_lanes >> lane & 1]] = np.nan
        return margins

    def _compute_penalties(self, candidate: Candidate, target: int) -> Array:
        """C for the negative rows, and for the positive ones."""
        weights = self.problem.compute_class_weights(candidate.model)
        if len(weights) > 2:  # liblinear weights only the class that is set against the rest
            weights = np.array([1, weights[target]])
        return candidate.model.C * weights


def _solve_dual(
    rows: CompressedMatrix, lane_masks: Array, dual: _DualState, active_lanes: int
) -> int:
    """Descend in ``active_lanes``, and return those that did not converge."""
    n_rows = len(dual.alpha)
    for pass_index in range(_MAX_PASSES):
        order = _get_row_order(n_rows, pass_index)
        row_lanes = np.full(n_rows, active_lanes, np.uint16)
        _update_rows(rows, lane_masks, order, row_lanes, dual)
        active_lanes = _finish_pass(dual, active_lanes)
        if not active_lanes:
            break
        row_lanes &= active_lanes
        if row_lanes.any():
            _update_rows(
                rows,
                lane_masks,
                np.tile(order[row_lanes[order] > 0], _MAX_REVISITS),
                row_lanes,
                dual,
            )
    return active_lanes


@lru_cache(maxsize=64)
def _get_row_order(rows: int, pass_index: int) -> Array:
    """The same for every lane and batch. A new order for each pass converges ten times sooner."""
    return np.random.default_rng(pass_index).permutation(rows).astype(np.uint32)


@kernel
def _initialise_dual(dual: _DualState, penalties: Array, scales: Array) -> int:
    """Set the ridges and the coupling, and return the lanes whose intercept is too stiff."""
    rows = len(dual.alpha)
    total_curvature = total_squared_norm = full_like(dual.w, 0)
    for i in range(rows):
        total_squared_norm += load(dual.ridge, i) + load(dual.curvature, i)
        C = where(dual.is_positive[i], load(penalties, 1), load(penalties, 0))
        ridge = load(dual.ridge, i) + 0.5 / C
        curvature = load(dual.curvature, i) + ridge
        store(dual.ridge, i, ridge)
        store(dual.curvature, i, curvature)
        total_curvature += curvature
    scale = load(scales, 0)
    coupling = np.minimum(_COUPLING * total_curvature / rows**2, scale)
    store(dual.revisit_threshold, 0, np.inf)
    store(dual.coupling, 0, coupling)
    store(dual.offset_fraction, 0, where(scale > 0, 1 - coupling / scale, 0))
    is_stiff = scale > MAX_INTERCEPT_STIFFNESS * total_curvature / rows
    return is_stiff | (scale > _MAX_INTERCEPT_SCALE * total_squared_norm / rows)


@kernel
def _update_rows(
    rows: CompressedMatrix, lane_masks: Array, order: Array, row_lanes: Array, dual: _DualState
) -> None:
    """Update each row's alpha in its ``row_lanes``, and keep only lanes that need a revisit."""
    offset = load(dual.offset, 0)
    coupling = load(dual.coupling, 0)
    imbalance = load(dual.imbalance, 0)
    total_error = total_error_weight = squared_norm = total_alpha = full_like(dual.w, 0)
    for index, i in enumerate(order):
        if not row_lanes[i]:
            continue
        prefetch_row = order[min(index + 2, len(order) - 1)]
        for array in (dual.alpha, dual.ridge, dual.curvature):
            prefetch(array, prefetch_row)
        prefetch(rows.indices, rows.starts[prefetch_row])
        prefetch(rows.values, rows.starts[prefetch_row])

        entries = range(rows.starts[i], rows.starts[i + 1])
        product = full_like(dual.w, 0)
        for p in entries:
            product += load(dual.w, rows.indices[p]) * rows.values[p]
        y = where(dual.is_positive[i], full_like(dual.w, 1), -1)
        alpha = load(dual.alpha, i)
        ridge = load(dual.ridge, i)
        curvature = load(dual.curvature, i) + coupling
        gradient = y * (product + offset + coupling * imbalance) - 1 + ridge * alpha
        change = where(row_lanes[i], np.maximum(alpha - gradient / curvature, 0) - alpha, 0)
        if (change > 0) | (change < 0):
            store(dual.alpha, i, alpha + change)
            signed_change = change * y
            imbalance += signed_change
            for p in entries:
                j = rows.indices[p]
                store(
                    dual.w,
                    j,
                    load(dual.w, j) + where(lane_masks[j], signed_change, 0) * rows.values[p],
                )

        # Squared gradients over ridges bound the squared error of w. Where the ridge is small,
        # the curvature of the data bounds it instead.
        error_weight = 1 / (ridge + 0.02 * curvature)
        projected_gradient = change * curvature
        error = error_weight * projected_gradient * projected_gradient
        row_lanes[i] = error > load(dual.revisit_threshold, 0)
        total_error += error
        total_error_weight += error_weight
        squared_norm += alpha * y * product
        total_alpha += alpha
    store(dual.imbalance, 0, imbalance)
    store(dual.error, 0, total_error)
    store(dual.error_weight, 0, total_error_weight)
    store(dual.squared_norm, 0, squared_norm)
    store(dual.total_alpha, 0, total_alpha)


@kernel
def _finish_pass(dual: _DualState, active_lanes: int) -> int:
    """After a whole pass, move the offsets and return the lanes that have still to converge."""
    offset = load(dual.offset, 0)
    intercept = offset + load(dual.coupling, 0) * load(dual.imbalance, 0)
    shift = load(dual.offset_fraction, 0) * intercept - offset
    error_weight = load(dual.error_weight, 0)
    error = load(dual.error, 0) + error_weight * shift * shift

    squared_norm = np.maximum(load(dual.squared_norm, 0), 0)
    typical_margin = np.minimum(squared_norm / load(dual.total_alpha, 0), 1)
    tolerance = _ACCURACY**2 * squared_norm * typical_margin + _ROUNDING**2 * error_weight
    active_lanes &= ~(tolerance >= error)
    store(dual.offset, 0, offset + where(active_lanes, shift, 0))
    store(dual.revisit_threshold, 0, _REVISIT_ERROR_RATIO * error / len(dual.alpha))
    return active_lanes
