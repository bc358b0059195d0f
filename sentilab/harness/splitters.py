"""Splitting rows so that each group of copies stays whole, and each class keeps its share."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from sklearn.model_selection import StratifiedKFold, StratifiedShuffleSplit

from sentilab._utils.types import Array, Split


class Splitter(Protocol):
    """An endless supply of numbered splits."""

    @property
    def overlap(self) -> float:
        """Test rows over training rows, by which an interval over these splits is corrected."""

    def split(self, labels: Array, groups: Array, seed: int, number: int) -> Split: ...


@dataclass(frozen=True)
class HoldOut:
    """Each split draws its test rows afresh."""

    test_share: float = 0.2

    @property
    def overlap(self) -> float:
        return self.test_share / (1 - self.test_share)

    def split(self, labels: Array, groups: Array, seed: int, number: int) -> Split:
        split_seed = derive_split_seed(seed, number)
        splitter = StratifiedShuffleSplit(1, test_size=self.test_share, random_state=split_seed)
        train, test = split_groups(splitter, labels, groups)[0]
        return np.sort(train), np.sort(test)


@dataclass(frozen=True)
class Folds:
    """Cross-validation. After ``count`` splits, the rows are dealt out again."""

    count: int = 5

    @property
    def overlap(self) -> float:
        return 1 / (self.count - 1)

    def split(self, labels: Array, groups: Array, seed: int, number: int) -> Split:
        repeat, fold = divmod(number, self.count)
        repeat_seed = derive_split_seed(seed, repeat) if repeat else seed
        splitter = StratifiedKFold(self.count, shuffle=True, random_state=repeat_seed)
        return split_groups(splitter, labels, groups)[fold]


@dataclass(frozen=True)
class AllFolds(Folds):
    """A whole cross-validation, ``rounds`` times over, as one run with one seed.

    A search that is tuned on the test rows is steered by the mean of all those folds.
    """

    rounds: int = 1


def list_run_splits(splitter: Splitter, number: int) -> range:
    """The numbers of the splits that make up a run."""
    size = splitter.count * splitter.rounds if isinstance(splitter, AllFolds) else 1
    return range(size * number, size * (number + 1))


def derive_split_seed(seed: int, number: int) -> int:
    return int(np.random.SeedSequence([seed, number]).generate_state(1)[0])


def split_groups(splitter: Any, labels: Array, groups: Array) -> list[Split]:
    """The splits that one of scikit-learn's splitters makes if it deals out whole groups."""
    group_ids, first_rows, group_indices = np.unique(groups, return_index=True, return_inverse=True)
    split_params = {"groups": group_ids} if "Group" in type(splitter).__name__ else {}
    if len(group_ids) == len(groups):
        return list(splitter.split(labels, labels, **split_params))
    splits = splitter.split(
        group_ids, assign_group_labels(labels, groups)[first_rows], **split_params
    )
    return [
        (
            np.flatnonzero(np.isin(group_indices, train)),
            np.flatnonzero(np.isin(group_indices, test)),
        )
        for train, test in splits
    ]


def assign_group_labels(labels: Array, groups: Array) -> Array:
    """For each row, the label under which its whole group is stratified.

    Where a group's labels differ, its rows take turns from one group to the next. Always taking
    the first would favour the class that a sorted file starts with.
    """
    group_ids, group_indices, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    rows_by_group = np.argsort(group_indices, kind="stable")
    starts = np.cumsum(sizes) - sizes
    return labels[rows_by_group[starts + group_ids % sizes]][group_indices]
