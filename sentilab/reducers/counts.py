"""The class-by-term count table, from which every term score derives."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.utils import check_X_y
from sklearn.utils.multiclass import check_classification_targets

from sentilab._utils.compiled import kernel
from sentilab._utils.types import Array, Matrix
from sentilab.errors import InputError


class Counts(NamedTuple):
    """The document frequency of each term in each class. Any non-zero cell is a presence."""

    present: Array  # shape (class count, term count)
    sizes: Array  # documents per class
    classes: Array

    @classmethod
    def from_matrix(cls, X: Matrix, y: Any) -> "Counts":
        X, y = check_X_y(X, y, accept_sparse="csr")
        check_classification_targets(y)
        classes, y, sizes = np.unique(y, return_inverse=True, return_counts=True)
        if len(classes) < 2:
            raise InputError("Scoring terms needs two or more classes, but y has only one class.")
        X = csr_matrix(X)
        present = np.zeros((len(classes), X.shape[1]))
        _count(X.indptr, X.indices, X.data != 0, y, present)
        return cls(present, sizes, classes)

    @property
    def total(self) -> Array:
        """The document frequency of each term over all classes."""
        return self.present.sum(axis=0)

    def iter_one_vs_rest(self) -> Iterator[tuple[Array, Array, int, int]]:
        """Yield ``(tp, fp, positive_count, negative_count)`` with each class as the positive."""
        total, document_count = self.total, int(self.sizes.sum())
        for present, size in zip(self.present, self.sizes.tolist(), strict=True):
            yield present, total - present, size, document_count - size


@kernel
def _count(indptr: Array, indices: Array, non_zero: Array, y: Array, present: Array) -> None:
    last_row = np.full(present.shape[1], -1, np.int32)  # a sparse matrix may store a cell twice
    for row in range(len(y)):
        for entry in range(indptr[row], indptr[row + 1]):
            if non_zero[entry] and last_row[indices[entry]] != row:
                last_row[indices[entry]] = row
                present[y[row], indices[entry]] += 1
