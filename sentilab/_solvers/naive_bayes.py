"""``MultinomialNB`` under any mask and any alpha, from one table of counts, eight at a time.

A term's log probability in a class is log(count + alpha) - log(total + alpha * terms). That is
written here as a *lift*, log(1 + count / alpha), plus what a term with no count would get. A mask
does not change the lifts, and only the terms that occur in a class have one.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_matrix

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
from sentilab._solvers.masking import pack_lane_masks, sum_masked_rows
from sentilab._solvers.problem import (
    Candidate,
    CompressedMatrix,
    Solver,
    has_defaults_except,
    is_in_stable_range,
    split_into_batches,
)
from sentilab._utils.compiled import kernel
from sentilab._utils.types import Array, Estimator


class _ClassTerms(NamedTuple):
    """The terms of the validation rows that occur in one class's training rows."""

    terms: Array
    counts: Array
    validation_rows: CompressedMatrix


class NaiveBayesSolver(Solver):
    batch_size = 2 * DOUBLE_LANES
    cached_lifts: tuple[float, list[Array]] | None = None

    @cached_property
    def counts(self) -> csr_matrix:
        """Classes by terms."""
        rows = len(self.problem.y)
        membership = csr_matrix((np.ones(rows), (self.problem.y, np.arange(rows))))
        return membership @ self.problem.X

    @cached_property
    def count_rows(self) -> CompressedMatrix:
        return CompressedMatrix.from_sparse(self.counts)

    @cached_property
    def validation_rows(self) -> CompressedMatrix:
        return CompressedMatrix.from_sparse(self.problem.X_validation)

    @cached_property
    def class_terms(self) -> list[_ClassTerms]:
        is_in_validation = self.problem.frequencies[1] > 0
        class_terms = []
        for counts in self.counts:
            is_needed = is_in_validation[counts.indices]
            terms = counts.indices[is_needed]
            class_terms.append(
                _ClassTerms(
                    terms,
                    counts.data[is_needed],
                    CompressedMatrix.from_sparse(self.problem.X_validation[:, terms]),
                )
            )
        return class_terms

    @cached_property
    def megabytes(self) -> float:
        """The size of ``class_terms``, which copies validation entries once per class."""
        return 12 * self.problem.frequencies[1][self.counts.indices].sum() / 2**20

    def accepts(self, candidate: Candidate) -> bool:
        model = candidate.model
        return (
            has_defaults_except(model, "alpha", "fit_prior", "class_prior")
            and is_in_stable_range(model.alpha)
            and (model.class_prior is None or self._is_valid_prior(model.class_prior))
            and self.problem.is_non_negative
            and self.megabytes <= self.problem.megabytes / 2
        )

    def _is_valid_prior(self, prior: Any) -> bool:
        is_sequence = isinstance(prior, list | tuple | np.ndarray)
        are_probabilities = is_sequence and all(
            isinstance(value, float) and value > 0 for value in prior
        )
        return are_probabilities and len(prior) == len(self.problem.classes)

    def predict(self, candidates: Sequence[Candidate]) -> list[Array]:
        return [
            predicted
            for group in split_into_batches(candidates, DOUBLE_LANES)
            for predicted in self._fit_predict(group)
        ]

    def _fit_predict(self, candidates: Sequence[Candidate]) -> list[Array]:
        models = [candidate.model for candidate in candidates]
        masks = [candidate.mask for candidate in candidates]
        count, n_features = len(candidates), self.problem.n_features
        lane_masks = pack_lane_masks(masks, n_features)
        alphas = np.array([model.alpha for model in models], float)
        terms = np.array([n_features if mask is None else np.count_nonzero(mask) for mask in masks])
        totals = view_as_2d(sum_masked_rows(self.count_rows, lane_masks, count))[:, :count]
        log_unseen = pack_lanes(np.log(alphas) - np.log(totals + alphas * terms), np.float64)
        log_priors = pack_lanes(
            np.transpose([self._get_log_prior(model) for model in models]), np.float64
        )
        lengths = sum_masked_rows(self.validation_rows, lane_masks, count)

        first_lifts = self._get_lifts(alphas[0])
        lifts = zeros(
            max(len(class_terms.terms) for class_terms in self.class_terms), count, np.float64
        )
        best_scores = pack_lanes(np.full((len(lengths), count), -np.inf), np.float64)
        best_classes = zeros(len(lengths), count, np.float64)
        for class_index, class_terms in enumerate(self.class_terms):
            _fill_lanes(class_terms, first_lifts[class_index], alphas, lifts, view_as_2d(lifts))
            _zero_masked_rows(class_terms, lane_masks, lifts)
            _update_best_classes(
                class_index,
                class_terms.validation_rows,
                lifts,
                lengths,
                log_unseen,
                log_priors,
                best_scores,
                best_classes,
            )
        return list(view_as_2d(best_classes).T[:count].astype(np.int16))

    def _get_lifts(self, alpha: float) -> list[Array]:
        """Return each class's lifts. The last are cached, since a mask search has one alpha."""
        cached = self.cached_lifts
        if cached is None or cached[0] != alpha:
            cached = self.cached_lifts = (
                alpha,
                [_compute_lifts(class_terms.counts, alpha) for class_terms in self.class_terms],
            )
        return cached[1]

    @cached_property
    def log_class_frequencies(self) -> Array:
        sizes = np.bincount(self.problem.y)
        return np.log(sizes) - np.log(sizes.sum())

    def _get_log_prior(self, model: Estimator) -> Array:
        if model.class_prior is not None:
            return np.log(model.class_prior)
        return (
            self.log_class_frequencies
            if model.fit_prior
            else np.zeros_like(self.log_class_frequencies)
        )


@kernel
def _compute_lifts(counts: Array, alpha: float) -> Array:
    return np.log(1 + counts / alpha)


@kernel
def _fill_lanes(
    class_terms: _ClassTerms, first: Array, alphas: Array, lifts: Array, table: Array
) -> None:
    """``first`` serves all the lanes of the first alpha. ``table`` is ``lifts``, in two axes."""
    other_lanes = np.flatnonzero(alphas != alphas[0])
    for index, count in enumerate(class_terms.counts):
        store(lifts, index, first[index])
        for lane in other_lanes:
            table[index, lane] = np.log(1 + count / alphas[lane])


@kernel
def _zero_masked_rows(class_terms: _ClassTerms, lane_masks: Array, lifts: Array) -> None:
    for index, term in enumerate(class_terms.terms):
        store(lifts, index, load(lifts, index) * where(lane_masks[term], full_like(lifts, 1), 0))


@kernel
def _update_best_classes(
    class_index: int,
    rows: CompressedMatrix,
    lifts: Array,
    lengths: Array,
    log_unseen: Array,
    log_priors: Array,
    best_scores: Array,
    best_classes: Array,
) -> None:
    """Assign to ``class_index`` the rows that are likelier in it than in any earlier class."""
    for i in range(len(best_scores)):
        joint = full_like(lifts, 0)
        for p in range(rows.starts[i], rows.starts[i + 1]):
            joint += load(lifts, rows.indices[p]) * rows.values[p]
        joint += load(lengths, i) * load(log_unseen, class_index) + load(log_priors, class_index)
        is_likelier = joint > load(best_scores, i)
        store(best_scores, i, where(is_likelier, joint, load(best_scores, i)))
        store(best_classes, i, where(is_likelier, class_index, load(best_classes, i)))
