"""Random forests on any subset of non-negative sparse columns.

The trees follow the same distribution as scikit-learn's, but from other random numbers, so a
single score differs as it would under another seed.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice
from threading import Lock
from typing import NamedTuple

import numpy as np
from scipy.special import xlogy
from sklearn.ensemble import RandomForestClassifier

from sentilab._solvers.problem import (
    Candidate,
    CompressedMatrix,
    Problem,
    Solver,
    has_defaults_except,
)
from sentilab._solvers.tree import TreeData, TreeState, grow_tree
from sentilab._utils.types import Array

_EXCLUDED = np.iinfo(np.int32).max
_MAX_CACHED_FORESTS = 64  # each is reused by settings that differ only in n_estimators


class _ForestConfig(NamedTuple):
    """The parameters of a forest, except ``n_estimators``."""

    gini: bool
    max_features: int | str
    max_depth: int | None
    seed: int

    @classmethod
    def from_model(cls, model: RandomForestClassifier) -> "_ForestConfig":
        seed = model.random_state if isinstance(model.random_state, int) else 0
        return cls(model.criterion == "gini", model.max_features, model.max_depth, seed)

    def resolve_max_features(self, n_features: int) -> int:
        if isinstance(self.max_features, int):
            return min(self.max_features, n_features)
        return max(
            1, int(np.sqrt(n_features) if self.max_features == "sqrt" else np.log2(n_features))
        )


class ForestSolver(Solver):
    """A smaller forest is the first trees of a larger one."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self.nonzero_columns = np.flatnonzero(problem.frequencies[0])
        self.cached_forests: dict[_ForestConfig, tuple[Lock, list[Array], Iterator[Array]]] = {}

    @cached_property
    def training_data(
        self,
    ) -> tuple[CompressedMatrix, CompressedMatrix, CompressedMatrix, Array, Array]:
        X, X_validation = (
            self.problem.X[:, self.nonzero_columns],
            self.problem.X_validation[:, self.nonzero_columns],
        )
        entries = X.tocoo()
        descending = np.lexsort((-entries.data, entries.col))
        columns = CompressedMatrix.from_sparse(X.tocsc())._replace(
            indices=entries.row[descending].astype(np.uint32), values=entries.data[descending]
        )
        first_row = columns.indices[columns.starts[:-1]].astype(np.int32)
        only_row = np.where(np.diff(columns.starts) == 1, first_row, -1)
        y = self.problem.y.astype(np.uint32)
        return (
            CompressedMatrix.from_sparse(X),
            columns,
            CompressedMatrix.from_sparse(X_validation.tocsc()),
            only_row,
            y,
        )

    def accepts(self, candidate: Candidate) -> bool:
        model = candidate.model
        return (
            has_defaults_except(model, "n_estimators", "criterion", "max_features", "max_depth")
            and (model.max_features in ("sqrt", "log2") or type(model.max_features) is int)
            and self.problem.is_non_negative
        )

    def predict(self, candidates: Sequence[Candidate]) -> list[Array]:
        return [
            self._predict_on_all_columns(model)
            if mask is None
            else self._predict_on_subset(model, mask)
            for model, mask in candidates
        ]

    def _predict_on_subset(self, model: RandomForestClassifier, mask: Array) -> Array:
        trees = self.grow_trees(_ForestConfig.from_model(model), mask)
        return next(islice(trees, model.n_estimators - 1, None)).argmax(axis=1)

    def _predict_on_all_columns(self, model: RandomForestClassifier) -> Array:
        """Grow only the trees that are not cached from an earlier setting."""
        config, full_mask = _ForestConfig.from_model(model), np.ones(self.problem.X.shape[1], bool)
        new_entry: tuple[Lock, list[Array], Iterator[Array]] = (
            Lock(),
            [],
            self.grow_trees(config, full_mask),
        )
        lookup = (
            self.cached_forests.setdefault
            if len(self.cached_forests) < _MAX_CACHED_FORESTS
            else self.cached_forests.get
        )
        lock, predictions_by_size, trees = lookup(config, new_entry)
        with lock:
            for votes in islice(trees, max(0, model.n_estimators - len(predictions_by_size))):
                predictions_by_size.append(
                    votes.argmax(1).astype(np.min_scalar_type(votes.shape[1]))
                )
        return predictions_by_size[model.n_estimators - 1]

    def grow_trees(self, config: _ForestConfig, mask: Array) -> Iterator[Array]:
        """Yield the validation rows' cumulative votes after each tree, indefinitely."""
        y, n_classes = self.problem.y, len(self.problem.classes)
        n, n_validation, sizes = len(y), self.problem.X_validation.shape[0], np.arange(len(y) + 1.0)
        impurity_terms = sizes**2 if config.gini else xlogy(sizes, sizes)
        data = TreeData(*self.training_data, impurity_terms, config.gini, config.max_depth or n)
        rng, votes = np.random.default_rng(config.seed), np.zeros((n_validation, n_classes))
        n_features, is_selected = int(np.count_nonzero(mask)), mask[self.nonzero_columns]
        active_columns = np.flatnonzero(is_selected).astype(np.uint32)
        pool, last_pool_node = (
            np.tile(active_columns, 3),
            np.where(is_selected, 0, _EXCLUDED).astype(np.int32),
        )
        while True:
            weight = np.bincount(rng.integers(n, size=n), minlength=n)
            tree = TreeState(
                weight=weight.astype(np.uint32),
                node=np.where(weight > 0, 0, -1).astype(np.int32),
                validation_node=np.zeros(n_validation, np.int32),
                counts=np.zeros((n + 1, n_classes), np.int64),  # the last row is scratch space
                validation_counts=np.zeros(n, np.int64),
                max_singleton_weight=np.zeros(n_classes, np.uint32),
                pool=pool,
                last_pool_node=last_pool_node.copy(),
                n_features=n_features,
                max_features=config.resolve_max_features(n_features),
                state=rng.bit_generator.random_raw(1),
            )
            tree.counts[0], tree.validation_counts[0] = np.bincount(y, weight), n_validation
            grow_tree(data, tree, len(active_columns))
            leaves = tree.counts[tree.validation_node]
            votes += leaves / leaves.sum(axis=1, keepdims=True)
            yield votes
