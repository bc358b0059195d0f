"""Products with X X', which is all that logistic regression and ridge need of the rows.

Both keep their weights in the form w = X' a, with a coefficient per training row. Texts have far
more terms than there are rows, so a is the shorter vector.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from sentilab._solvers.lanes import (
    DOUBLE_LANES,
    full_like,
    load,
    pack_lanes,
    store,
    view_as_2d,
    where,
    zeros,
)
from sentilab._solvers.masking import (
    CompactedProblem,
    multiply_rows,
    pack_lane_masks,
    tabulate_masked_sums,
)
from sentilab._solvers.problem import CompressedMatrix, split_into_batches
from sentilab._utils.compiled import kernel
from sentilab._utils.types import Array


class Gram:
    """Acts on tables of coefficients that have a column for each of ``masks``."""

    def __init__(self, compacted: CompactedProblem, masks: Sequence[Array | None]) -> None:
        self.compacted = compacted
        self.masks = masks
        batches = split_into_batches(masks, DOUBLE_LANES)
        self.lane_masks = [
            pack_lane_masks(batch, compacted.problem.n_features)[compacted.shared]
            for batch in batches
        ]

    @cached_property
    def singleton_squared_norms(self) -> Array:
        """Each row's squared norm in the selected singleton columns."""
        return tabulate_masked_sums(
            self.compacted.singleton_squares, self.masks, self.compacted.problem.n_features
        )

    def multiply(self, coefficients: Array) -> tuple[Array, Array]:
        """Return X X' a, and the maximum absolute weight of a shared column in X' a."""
        product, max_weight = sum_outer_products(
            self.compacted.columns, self.lane_masks, coefficients
        )
        product += self.singleton_squared_norms * coefficients
        return product, max_weight

    def compute_validation_margins(self, coefficients: Array) -> Array:
        margins = []
        for lane_masks, batch in zip(
            self.lane_masks, split_into_batches(coefficients.T, DOUBLE_LANES), strict=True
        ):
            weights = multiply_rows(
                self.compacted.columns, pack_lanes(np.transpose(batch), np.float64)
            )
            _zero_masked_rows(weights, lane_masks)
            margins.append(
                view_as_2d(multiply_rows(self.compacted.validation_rows, weights))[:, : len(batch)]
            )
        return np.hstack(margins)


def sum_outer_products(
    matrix: CompressedMatrix, lane_masks: Sequence[Array], table: Array
) -> tuple[Array, Array]:
    """For each column v of ``table``, sum x (x . v) over selected rows x; also max |x . v|."""
    products, max_weight = [], []
    for batch_masks, batch in zip(
        lane_masks, split_into_batches(table.T, DOUBLE_LANES), strict=True
    ):
        count = len(batch)
        product, batch_maximum = zeros(len(table), count, np.float64), zeros(1, count, np.float64)
        vectors = pack_lanes(np.transpose(batch), np.float64)
        _sum_outer_products(matrix, batch_masks, vectors, product, batch_maximum)
        products.append(view_as_2d(product)[:, :count])
        max_weight.append(batch_maximum.ravel()[:count])
    return (products[0] if len(products) == 1 else np.hstack(products)), np.concatenate(max_weight)


@kernel
def _sum_outer_products(
    matrix: CompressedMatrix,
    lane_masks: Array,
    vectors: Array,
    product: Array,
    max_weight_out: Array,
) -> None:
    max_weight = full_like(vectors, 0)
    for row in range(len(lane_masks)):
        if not lane_masks[row]:
            continue
        entries = range(matrix.starts[row], matrix.starts[row + 1])
        weight = full_like(vectors, 0)
        for p in entries:
            weight += load(vectors, matrix.indices[p]) * matrix.values[p]
        weight = where(lane_masks[row], weight, 0)
        max_weight = np.maximum(max_weight, np.maximum(weight, 0 - weight))
        for p in entries:
            i = matrix.indices[p]
            store(product, i, load(product, i) + weight * matrix.values[p])
    store(max_weight_out, 0, max_weight)


@kernel
def _zero_masked_rows(weights: Array, lane_masks: Array) -> None:
    for j in range(len(lane_masks)):
        store(weights, j, where(lane_masks[j], load(weights, j), 0))
