"""A study's splits: some rows are set aside, and the rest are cross-validated."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from sklearn.model_selection import StratifiedShuffleSplit

from sentilab._utils.types import Array, Split
from sentilab.harness.splitters import Folds, assign_group_labels, split_groups

FOLDS = 5
FINAL = FOLDS  # the number of the split whose test rows play no part in the comparison


@dataclass(frozen=True)
class StudySplits:
    places: bytes  # for each row, the number of the split that tests it

    @classmethod
    def create(
        cls,
        labels: Array,
        groups: Array,
        seed: int,
        *,
        has_group_column: bool = False,
        given: int = 0,
    ) -> Self:
        """It sets aside the last ``given`` rows, or else a fifth of the groups."""
        places = np.full(len(labels), FINAL, np.uint8)
        if given:
            remaining_rows = np.arange(len(labels) - given)
        elif has_group_column:
            remaining_rows = np.flatnonzero(_assign_group_folds(labels, groups, seed) > 0)
        else:
            hold_out = StratifiedShuffleSplit(1, test_size=0.2, random_state=seed)
            remaining_rows = np.sort(split_groups(hold_out, labels, groups)[0][0])

        remaining = labels[remaining_rows], groups[remaining_rows], seed
        if has_group_column:
            places[remaining_rows] = _assign_group_folds(*remaining)
        else:
            for number in range(FOLDS):
                _, test = Folds(FOLDS).split(*remaining, number)
                places[remaining_rows[test]] = number
        return cls(places.tobytes())

    @property
    def overlap(self) -> float:
        return Folds(FOLDS).overlap

    def test_rows(self, number: int) -> Array:
        return np.flatnonzero(np.frombuffer(self.places, np.uint8) == number)

    def split(self, labels: Array, groups: Array, seed: int, number: int) -> Split:
        is_training = ~np.isin(np.frombuffer(self.places, np.uint8), [number, FINAL])
        return np.flatnonzero(is_training), self.test_rows(number)


def _assign_group_folds(labels: Array, groups: Array, seed: int) -> Array:
    """Each row's fold, with the groups dealt out like cards, class by class.

    An owner's rows can hold every class, so a class may have too few groups to its name for
    scikit-learn's stratified splitters.
    """
    _, first_rows, group = np.unique(groups, return_index=True, return_inverse=True)
    shuffled = np.random.default_rng(seed).permutation(len(first_rows))
    order = shuffled[
        np.argsort(assign_group_labels(labels, groups)[first_rows][shuffled], kind="stable")
    ]
    return (np.argsort(order) % FOLDS)[group]
