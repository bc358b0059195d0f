"""Base classes of the feature selectors."""

from typing import Any, Self

from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from sentilab._utils.types import Array, Matrix


class Selector(SelectorMixin, BaseEstimator):
    """A supervised selector for sparse or dense input, whose ``fit`` sets ``support_``."""

    support_: Array

    def _get_support_mask(self) -> Array:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


class FixedSelector(Selector):
    """Select the columns of a precomputed boolean ``mask``."""

    def __init__(self, mask: Array) -> None:
        self.mask = mask

    def fit(self, X: Matrix, y: Any = None) -> Self:
        validate_data(self, X, skip_check_array=True)
        self.support_ = self.mask
        return self
