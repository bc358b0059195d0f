"""SentiTPC and SentiTPR (Anjum, Islam and Wang, arXiv:2006.04680, 2020)."""

import warnings
from collections.abc import Callable
from copy import copy
from numbers import Real
from typing import Any, Self

import numpy as np
from sklearn.utils import check_scalar
from sklearn.utils.validation import validate_data

from sentilab._utils.types import Array, Matrix, Params
from sentilab.errors import InputError, require_choice
from sentilab.reducers.base import Selector
from sentilab.reducers.counts import Counts


class _Senti(Selector):
    def __init__(self, k: float, lam: float, absolute: str, positive: Any) -> None:
        self.k = k
        self.lam = lam
        self.absolute = absolute
        self.positive = positive

    def _compute_distinction(self, tp: Array, tn: Array) -> Array:
        raise NotImplementedError

    def _compute_weights(self, counts: Counts) -> Array:
        check_scalar(self.k, "k", Real)
        check_scalar(self.lam, "lam", Real, min_val=0)
        require_choice("value of absolute", self.absolute, ("whole", "difference"))
        tp = counts.present[self._get_positive_indices(counts.classes)]
        total = counts.total  # Equation 2
        distinction = self._compute_distinction(tp, total - tp)
        if self.absolute == "whole":
            return np.abs(distinction - self.lam * total).max(axis=0)  # Equations 3 and 5
        return (np.abs(distinction) - self.lam * total).max(axis=0)

    def _get_positive_indices(self, classes: Array) -> list[int]:
        names = classes.tolist()
        if self.positive is None:
            return [1] if len(names) == 2 else list(range(len(names)))
        if self.positive not in names:
            raise InputError(f"positive={self.positive!r} is not among the classes {names}.")
        return [names.index(self.positive)]

    def fit(self, X: Matrix, y: Any) -> Self:
        """Compute each term's weight from its document frequency in each class."""
        self.weights_ = self._compute_weights(
            Counts.from_matrix(*validate_data(self, X, y, accept_sparse="csr"))
        )
        self.support_ = self.weights_ >= self.k
        if not self.support_.any():
            message = f"k={self.k} keeps no term: the largest weight is {self.weights_.max():g}."
            warnings.warn(message, stacklevel=2)
        return self

    def sweep(self, X: Matrix, y: Any) -> Callable[[Params], Array]:
        """Count once, and return a function from parameters to the mask that they select."""
        counts = Counts.from_matrix(X, y)
        # Terms with the same counts have the same weight, so compute it once for them all.
        unique_columns, inverse = _find_unique_columns(counts.present)
        counts = counts._replace(present=unique_columns)

        def compute_mask(params: Params) -> Array:
            selector = copy(self)
            for name, value in params.items():  # set_params is slower than _compute_weights
                setattr(selector, name, value)
            return (selector._compute_weights(counts) >= selector.k).take(inverse)

        return compute_mask


def _find_unique_columns(table: Array) -> tuple[Array, Array]:
    inverse = np.zeros(table.shape[1], int)
    for row in table.astype(int):
        codes = inverse * (row.max() + 1) + row
        _, first_indices, inverse = np.unique(codes, return_index=True, return_inverse=True)
    return table[:, first_indices], inverse


class SentiTPC(_Senti):
    """Keep the terms for which ``|(TP - TN) - lam * (TP + TN)| >= k``.

    TP and TN count the positive and the negative documents that contain a term. Any non-zero
    cell is a presence, so counts and TF-IDF give the same selection.

    Parameters
    ----------
    k : float, default=1
        The minimum weight to keep. The paper searches 1 to 30.
    lam : float, default=0.1
        The paper's lambda, which it searches from 0.1 to 0.5. Zero gives the earlier TPC.
    absolute : {"whole", "difference"}, default="whole"
        What the absolute value encloses. "whole" is the formula as printed, which treats the
        two classes differently; "difference" encloses only the first term.
    positive : label, optional
        The class that TP counts. By default, of two classes, the one that sorts last. With
        more, each class is set against the rest and a term takes its largest weight.

    Attributes
    ----------
    weights_ : ndarray of shape (n_features,)

    Examples
    --------
    >>> X = [[1, 1, 0], [1, 1, 0], [0, 1, 1], [0, 1, 0]]
    >>> y = ["pos", "pos", "neg", "neg"]
    >>> SentiTPC(k=1.5).fit(X, y).get_support().tolist()
    [True, False, False]
    """

    def __init__(
        self, k: float = 1, lam: float = 0.1, *, absolute: str = "whole", positive: Any = None
    ) -> None:
        super().__init__(k, lam, absolute, positive)

    def _compute_distinction(self, tp: Array, tn: Array) -> Array:
        return tp - tn  # Equation 1


class SentiTPR(_Senti):
    """Keep the terms for which ``|100 * (TP - TN) / (TP + TN) - lam * (TP + TN)| >= k``.

    The parameters and attributes are those of :class:`SentiTPC`; the paper searches ``k`` from
    1 to 50. A term in no document has weight zero.

    Examples
    --------
    >>> X = [[1, 1, 0], [1, 1, 0], [0, 1, 1], [0, 1, 0]]
    >>> y = ["pos", "pos", "neg", "neg"]
    >>> SentiTPR(k=50).fit(X, y).get_support().tolist()
    [True, False, True]
    """

    def __init__(
        self, k: float = 1, lam: float = 0.1, *, absolute: str = "whole", positive: Any = None
    ) -> None:
        super().__init__(k, lam, absolute, positive)

    def _compute_distinction(self, tp: Array, tn: Array) -> Array:
        return (tp - tn) / np.maximum(tp + tn, 1) * 100  # Equation 4
