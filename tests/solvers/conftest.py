import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfTransformer

from sentilab._solvers.folds import Fold
from sentilab.text import vectoriser


def _split_in_half(X, y):
    return Fold.from_split(X, y, np.array_split(np.arange(len(y)), 2))


@pytest.fixture(scope="session")
def make_fold():
    return _split_in_half


@pytest.fixture(scope="session")
def folds(reviews, documents):
    """Real word pairs; uneven classes; more classes than lanes; more rows than columns."""
    pairs = vectoriser(ngram_range=(1, 2)).fit_transform(reviews.texts[:1200])
    frequent_terms = vectoriser(max_features=150).fit_transform(reviews.texts[:1200])
    counts, topics = documents(rows=900, terms=3000, classes=6, length=30)
    uneven = np.array(list("dcbaaa"))[topics]
    many_counts, many = documents(rows=720, terms=1500, classes=18, length=40)
    return {
        "pairs": _split_in_half(pairs, reviews.labels[:1200]),
        "uneven": _split_in_half(TfidfTransformer().fit_transform(counts), uneven),
        "many": _split_in_half(TfidfTransformer().fit_transform(many_counts), many),
        "tall": _split_in_half(frequent_terms, reviews.labels[:1200]),
    }


@pytest.fixture(scope="session")
def make_masks():
    def draw_masks(fold, count=3):
        densities = np.linspace(0.3, 1, count)[:, None]
        return np.random.default_rng(0).random((count, fold.X.shape[1])) < densities

    return draw_masks
