"""Euclidean nearest neighbours in sparse rows, under sixteen masks at a time.

Up to a constant, the squared distance to a training row is its squared norm minus twice the inner
product. Distances are compared in single precision, and of equal ones the earlier row is nearer.
scikit-learn has no rule for ties, which are common among texts, so it may pick other neighbours.

Most pairs of short texts share no term. Of the training rows that share none with a validation row,
only the shortest can be its neighbours, so the rest are skipped.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from sentilab._solvers.lanes import (
    SINGLE_LANES,
    full_like,
    load,
    pack_lanes,
    store,
    view_as_2d,
    where,
    zeros,
)
from sentilab._solvers.masking import pack_lane_masks, tabulate_masked_sums
from sentilab._solvers.problem import (
    Candidate,
    CompressedMatrix,
    Solver,
    has_defaults_except,
    split_into_batches,
)
from sentilab._utils.compiled import inline, kernel
from sentilab._utils.types import Array

_MAX_NEIGHBOURS = 200  # the list of neighbours is kept sorted, which suits only short lists
_WORD_BITS = 64


class NeighboursSolver(Solver):
    batch_size = SINGLE_LANES

    @cached_property
    def tables(self) -> tuple[CompressedMatrix, CompressedMatrix, CompressedMatrix]:
        """The training rows squared, the training columns, and the validation rows."""
        X, X_validation = self.problem.X, self.problem.X_validation
        squares = CompressedMatrix.from_sparse(X).square_values()
        return (
            squares,
            CompressedMatrix.from_sparse(X.tocsc(), np.float32),
            CompressedMatrix.from_sparse(X_validation, np.float32),
        )

    def accepts(self, candidate: Candidate) -> bool:
        rows, n_features = self.problem.X.shape
        return (
            has_defaults_except(candidate.model, "n_neighbors", "algorithm", "leaf_size")
            and (candidate.model.n_neighbors or np.inf) <= min(rows, _MAX_NEIGHBOURS)
            # On dense input with few zeros, scikit-learn's matrix products win.
            and (self.problem.was_sparse or self.problem.X.nnz < rows * n_features / 10)
        )

    def predict(self, candidates: Sequence[Candidate]) -> list[Array]:
        return [
            predicted
            for group in split_into_batches(candidates, SINGLE_LANES)
            for predicted in self._fit_predict(group)
        ]

    def _fit_predict(self, candidates: Sequence[Candidate]) -> list[Array]:
        squares, train_columns, validation_rows = self.tables
        masks = [candidate.mask for candidate in candidates]
        counts = [candidate.model.n_neighbors for candidate in candidates]
        n_validation, max_neighbours = self.problem.X_validation.shape[0], max(counts)
        classes = zeros(n_validation * max_neighbours, len(masks), np.float32)
        # Summed in double precision, so that rows of equal norm stay equal when rounded.
        squared_norms = tabulate_masked_sums(squares, masks, self.problem.n_features).astype(
            np.float32
        )
        _find_neighbour_classes(
            validation_rows,
            train_columns,
            pack_lane_masks(masks, self.problem.n_features),
            pack_lanes(squared_norms, np.float32),
            self._pack_default_candidates(squared_norms, max_neighbours),
            self.problem.y,
            zeros(len(self.problem.y), len(masks), np.float32),
            zeros(max_neighbours, len(masks), np.float32),
            classes,
        )
        by_lane = view_as_2d(classes).T.astype(int).reshape(-1, n_validation, max_neighbours)
        return [
            self._compute_majority_classes(by_lane[lane, :, :count])
            for lane, count in enumerate(counts)
        ]

    def _pack_default_candidates(self, squared_norms: Array, count: int) -> Array:
        """A bit for each training row that may be a neighbour without sharing a term."""
        is_candidate = np.ones(len(squared_norms), bool)
        if self.problem.is_non_negative:  # so that sharing a term can only bring a row nearer
            is_candidate[:] = False
            for lane_norms in squared_norms.T:
                max_norm = np.partition(lane_norms, count - 1)[count - 1]
                is_candidate[lane_norms < max_norm] = True
                is_candidate[np.flatnonzero(lane_norms == max_norm)[:count]] = True
        padded = np.pad(is_candidate, (0, -len(is_candidate) % _WORD_BITS))
        return np.packbits(padded, bitorder="little").view("<u8")

    def _compute_majority_classes(self, neighbours: Array) -> Array:
        n_validation, n_classes = len(neighbours), len(self.problem.classes)
        bins = np.arange(n_validation)[:, None] * n_classes + neighbours
        votes = np.bincount(bins.ravel(), minlength=n_validation * n_classes)
        return votes.reshape(n_validation, -1).argmax(axis=1)


@kernel
def _find_neighbour_classes(
    validation_rows: CompressedMatrix,
    train_columns: CompressedMatrix,
    lane_masks: Array,
    squared_norms: Array,
    default_candidates: Array,
    y: Array,
    products: Array,
    distances: Array,
    classes: Array,
) -> None:
    """Fill ``classes`` with those of each validation row's neighbours, nearest first."""
    count, candidate_bits = len(distances), default_candidates.copy()
    for row in range(len(validation_rows.starts) - 1):
        n_entries = 0
        for p in range(validation_rows.starts[row], validation_rows.starts[row + 1]):
            j = validation_rows.indices[p]
            if lane_masks[j]:
                n_entries += np.int64(train_columns.starts[j + 1] - train_columns.starts[j])  # type: ignore[assignment]
                doubled_value = where(
                    lane_masks[j], full_like(products, 2 * validation_rows.values[p]), 0
                )
                for q in range(train_columns.starts[j], train_columns.starts[j + 1]):
                    i = train_columns.indices[q]
                    store(products, i, load(products, i) + doubled_value * train_columns.values[q])
        if n_entries < len(y) // 2:
            _mark_overlapping_rows(validation_rows, row, train_columns, lane_masks, candidate_bits)
        else:  # marking would take longer than scanning every row
            candidate_bits[:] = ~np.uint64(0)
            candidate_bits[-1] >>= np.uint64(-len(y) % _WORD_BITS)

        for rank in range(count):
            store(distances, rank, np.inf)
        max_distance = load(distances, count - 1)
        for word in range(len(candidate_bits)):
            bits, candidate_bits[word] = candidate_bits[word], default_candidates[word]
            while bits:
                i = np.uint64(_WORD_BITS * word) + trailing_zeros(bits)  # type: ignore[call-arg]
                bits &= bits - np.uint64(1)
                distance = load(squared_norms, i) - load(products, i)
                store(products, i, 0)
                if distance < max_distance:
                    _insert_neighbour(
                        distance, full_like(classes, y[i]), distances, classes, row * count
                    )
                    max_distance = load(distances, count - 1)


@inline
def _mark_overlapping_rows(
    validation_rows: CompressedMatrix,
    row: int,
    train_columns: CompressedMatrix,
    lane_masks: Array,
    candidate_bits: Array,
) -> None:
    """Set the bit of each training row that shares a selected term with validation row ``row``."""
    for p in range(validation_rows.starts[row], validation_rows.starts[row + 1]):
        j = validation_rows.indices[p]
        if lane_masks[j]:
            for q in range(train_columns.starts[j], train_columns.starts[j + 1]):
                i = train_columns.indices[q]
                candidate_bits[i // _WORD_BITS] |= np.uint64(1) << np.uint64(i % _WORD_BITS)


@inline
def _insert_neighbour(
    distance: Any, label: Any, distances: Array, classes: Array, first: int
) -> None:
    """Insert a neighbour in each lane's sorted list, and shift the later entries."""
    moving_distance, moving_label = distance, label
    for rank in range(len(distances)):
        old_distance, old_label = load(distances, rank), load(classes, first + rank)
        moves = distance < old_distance
        store(distances, rank, where(moves, moving_distance, old_distance))
        store(classes, first + rank, where(moves, moving_label, old_label))
        moving_distance = where(moves, old_distance, moving_distance)
        moving_label = where(moves, old_label, moving_label)
