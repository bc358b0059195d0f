import pickle
from math import log, sqrt

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import sparse, stats
from sklearn.base import clone
from sklearn.feature_selection import SelectKBest, mutual_info_classif

from sentilab.reducers import (
    acc2,
    chi_square,
    gini_index,
    information_gain,
    ndm,
    odds_ratio,
    pearson,
)

# Four documents of a, two of b. The terms are in: none; all; a alone (3 of 4); 1 of a and 2 of b.
X = np.array([[0, 1, 1, 1], [0, 1, 1, 0], [0, 1, 1, 0], [0, 1, 0, 0], [0, 1, 0, 1], [0, 1, 0, 1]])
Y = list("aaaabb")
GAIN = log(6) - (4 * log(4) + 2 * log(2)) / 6 - (3 * log(3) - 2 * log(2)) / 6
EXPECTED_SCORES = {
    information_gain: [0, 0, GAIN, GAIN],
    chi_square: [0, 0, 3, 3],
    gini_index: [0, (4 / 6) ** 2 + (2 / 6) ** 2, (3 / 4) ** 2, (1 / 4 / 3) ** 2 + (2 / 3) ** 2],
    odds_ratio: [0, 0, 3.5 * 2.5 / (1.5 * 0.5), 2.5 * 3.5 / (0.5 * 1.5)],
    acc2: [0, 0, 0.75, 0.75],
    ndm: [0, 0, 0.75 / (0.5 / 6), 0.75 / 0.25],
    pearson: [0, 0, sqrt(0.5), sqrt(0.5)],
}


@pytest.mark.parametrize("score", EXPECTED_SCORES)
@pytest.mark.parametrize("matrix", [X, sparse.csc_array(X * np.linspace(0.1, 0.9, 6)[:, None])])
def test_term_score_matches_worked_example(score, matrix):
    assert score(matrix, Y) == pytest.approx(EXPECTED_SCORES[score])


@given(arrays(bool, (14, 5)), st.integers(2, 4))
def test_term_scores_match_scipy_and_sklearn(present, classes):
    y = np.arange(14) % classes
    expected = mutual_info_classif(present, y, discrete_features=True)
    assert information_gain(present, y) == pytest.approx(expected, abs=1e-12)
    for j in np.flatnonzero(present.std(axis=0)):
        table = stats.contingency.crosstab(present[:, j], y).count
        statistic = stats.chi2_contingency(table, correction=False).statistic
        assert chi_square(present, y)[j] == pytest.approx(statistic, abs=1e-9)
        r = max(abs(stats.pearsonr(1.0 * present[:, j], 1.0 * (y == c))[0]) for c in range(classes))
        assert pearson(present, y)[j] == pytest.approx(r, abs=1e-9)


@given(arrays(bool, (14, 5)))
def test_term_score_multiclass_is_max_of_one_vs_rest(present):
    y = np.arange(14) % 3
    for score in (acc2, ndm):
        class_scores = [score(present, y == c) for c in range(3)]
        assert score(present, y) == pytest.approx(np.max(class_scores, axis=0))


@pytest.mark.parametrize("score", EXPECTED_SCORES)
def test_term_score_in_select_k_best_survives_pickle(score):
    selector = pickle.loads(pickle.dumps(clone(SelectKBest(score, k=3)).fit(X, Y)))
    assert selector.get_support()[2:].all()
