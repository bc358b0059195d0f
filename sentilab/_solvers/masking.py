"""Sparse rows under masks of columns, with a lane for each mask."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy.sparse import csr_matrix

from sentilab._solvers.lanes import (
    DOUBLE_LANES,
    full_like,
    load,
    store,
    view_as_2d,
    where,
    zeros,
    zeros_like,
)
from sentilab._solvers.problem import CompressedMatrix, Problem, split_into_batches
from sentilab._utils.compiled import kernel
from sentilab._utils.types import Array


def pack_lane_masks(masks: Sequence[Array | None], n_features: int) -> Array:
    """Return per column a bit field of the lanes that select it. None selects all columns."""
    unmasked_lanes = sum(1 << lane for lane, mask in enumerate(masks) if mask is None)
    lane_masks = np.full(n_features, unmasked_lanes, np.uint16)
    for lane, mask in enumerate(masks):
        if mask is not None:
            _set_lane_bits(
                lane_masks, np.ascontiguousarray(mask).view(np.uint8), np.uint16(1 << lane)
            )
    return lane_masks


@kernel
def _set_lane_bits(lane_masks: Array, mask: Array, lane_bit: np.uint16) -> None:
    for column in range(len(lane_masks)):
        lane_masks[column] |= lane_bit * mask[column]


def sum_masked_rows(rows: CompressedMatrix, lane_masks: Array, n_models: int) -> Array:
    """Return each row's sum over the selected columns, per lane."""
    if n_models == 1:  # with one lane ``where`` compiles to a branch, and a product does not
        return multiply_rows(rows, lane_masks.astype(rows.values.dtype))
    sums = zeros(len(rows.starts) - 1, n_models, rows.values.dtype.type)
    _sum_masked_rows(rows, lane_masks, sums)
    return sums


@kernel
def _sum_masked_rows(rows: CompressedMatrix, lane_masks: Array, sums: Array) -> None:
    for i in range(len(sums)):
        total = full_like(sums, 0)
        for p in range(rows.starts[i], rows.starts[i + 1]):
            total += where(lane_masks[rows.indices[p]], full_like(sums, rows.values[p]), 0)
        store(sums, i, total)


def tabulate_masked_sums(
    rows: CompressedMatrix, masks: Sequence[Array | None], n_features: int
) -> Array:
    """Return each row's sum under each mask, with one column per mask, in double precision."""
    tables = []
    for batch in split_into_batches(masks, DOUBLE_LANES):
        sums = sum_masked_rows(rows, pack_lane_masks(batch, n_features), len(batch))
        tables.append(view_as_2d(sums)[:, : len(batch)])
    return np.hstack(tables)


def multiply_rows(rows: CompressedMatrix, weights: Array) -> Array:
    """Return ``rows @ weights``, per lane."""
    product = zeros_like(len(rows.starts) - 1, weights)
    _multiply_rows(rows, weights, product)
    return product


@kernel
def _multiply_rows(rows: CompressedMatrix, weights: Array, product: Array) -> None:
    for i in range(len(product)):
        total = full_like(weights, 0)
        for p in range(rows.starts[i], rows.starts[i + 1]):
            total += load(weights, rows.indices[p]) * rows.values[p]
        store(product, i, total)


def drop_masked_entries(rows: CompressedMatrix, lane_masks: Array) -> CompressedMatrix:
    """Return ``rows`` without the entries in columns that no lane selects."""
    output = CompressedMatrix(*map(np.empty_like, rows))
    _copy_selected_entries(rows, (lane_masks > 0).view(np.uint8), output)
    size = output.starts[-1]
    return CompressedMatrix(output.starts, output.indices[:size], output.values[:size])


@kernel
def _copy_selected_entries(
    rows: CompressedMatrix, is_selected: Array, output: CompressedMatrix
) -> None:
    size = output.starts[0] = np.uint64(0)
    for i in range(len(rows.starts) - 1):
        for p in range(rows.starts[i], rows.starts[i + 1]):
            # Writing always and advancing only when kept avoids a branch that cannot be predicted.
            column = rows.indices[p]
            output.indices[size] = column
            output.values[size] = rows.values[p]
            size += np.uint64(is_selected[column])
        output.starts[i + 1] = size


class CompactedProblem:
    """A problem for a linear model, without the columns that need no explicit weight.

    A column that occurs in one training row and no validation row affects an L2-penalised model
    only through that row's squared norm, so all such *singleton* columns reduce to one number per
    row. Most n-grams are of this kind. Columns in no training row get no weight, and are dropped.
    The rest are *shared*, sorted by descending frequency for cache locality.
    """

    def __init__(self, problem: Problem, dtype: type) -> None:
        self.problem = problem
        self.dtype = dtype
        train_counts, validation_counts = problem.frequencies
        self.is_singleton = (train_counts == 1) & (validation_counts == 0)
        shared = np.flatnonzero((train_counts > 0) & ~self.is_singleton)
        self.shared = shared[np.argsort(-train_counts[shared], kind="stable")]

    @cached_property
    def singletons(self) -> csr_matrix:
        """The training rows, with only their entries in the singleton columns."""
        singletons = self.problem.X.copy()
        singletons.data *= self.is_singleton[singletons.indices]
        singletons.eliminate_zeros()
        return singletons

    @cached_property
    def singleton_squares(self) -> CompressedMatrix:
        return CompressedMatrix.from_sparse(self.singletons, self.dtype).square_values()

    @cached_property
    def rows(self) -> CompressedMatrix:
        return CompressedMatrix.from_sparse(self.problem.X[:, self.shared], self.dtype)

    @cached_property
    def columns(self) -> CompressedMatrix:
        return CompressedMatrix.from_sparse(self.problem.X[:, self.shared].tocsc(), self.dtype)

    @cached_property
    def validation_rows(self) -> CompressedMatrix:
        return CompressedMatrix.from_sparse(self.problem.X_validation[:, self.shared], self.dtype)
