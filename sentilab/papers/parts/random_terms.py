"""The random pool of terms from which the RBFR paper's filters choose."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.utils import check_random_state

from sentilab._utils.types import Array, Estimator, Matrix


class RandomTerms(TransformerMixin, BaseEstimator):
    """A vectoriser that keeps only ``size`` of its terms, drawn at random.

    Terms are ranked by a hash of the term and the seed. So the folds of a cross-validation have
    the same pool, as far as their vocabularies allow.
    """

    def __init__(self, vectoriser: Estimator, size: int, random_state: int | None = None) -> None:
        self.vectoriser = vectoriser
        self.size = size
        self.random_state = random_state

    def fit(self, texts: list[str], y: Any = None) -> Self:
        self.fit_transform(texts)
        return self

    def fit_transform(self, texts: list[str], y: Any = None) -> Matrix:
        self.vectoriser_ = clone(self.vectoriser)
        X = self.vectoriser_.fit_transform(texts)
        key = f"{check_random_state(self.random_state).randint(2**31 - 1):016d}"
        hashes = pd.util.hash_array(self.vectoriser_.get_feature_names_out(), hash_key=key)
        self.columns_ = np.sort(np.argsort(hashes)[: self.size])
        return X[:, self.columns_]

    def transform(self, texts: list[str]) -> Matrix:
        return self.vectoriser_.transform(texts)[:, self.columns_]

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        return self.vectoriser_.get_feature_names_out()[self.columns_]
