from math import log

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.utils.estimator_checks import parametrize_with_checks

from sentilab.reducers import RBFR

# Documents, out of ten per class, that contain each term.
TABLE = {
    "unique": (8, 0, 0),
    "two-classes": (9, 8, 0),
    "everywhere": (9, 9, 9),
    "noisy": (1, 4, 10),
    "rare": (0, 2, 0),
    "absent": (0, 0, 0),
}
X = np.array(
    [[row < counts[c] for counts in TABLE.values()] for c in range(3) for row in range(10)]
)
Y = np.repeat(list("abc"), 10)
pytestmark = pytest.mark.filterwarnings("ignore:n_features=")


def fit_and_explain(**options):
    return RBFR(**{"n_features": 3, "shortlist": 4} | options).fit(X, Y).explain(list(TABLE))


def get_true_terms(stages, column):
    return set(stages.index[stages[column]])


def test_rbfr_stages_match_worked_example():
    stages = fit_and_explain()
    assert stages.loc["noisy", ["class", "tpr", "fpr"]].tolist() == ["c", 1, 0.25]
    assert get_true_terms(stages, "shortlisted") == {"unique", "noisy", "two-classes", "rare"}
    assert get_true_terms(stages, "passes_fpr") == {"unique", "rare", "absent"}
    assert stages["votes"].tolist() == [3, 3, 3, 0, 0, 0]
    # The candidates' mean count is 42 / 12, so "noisy" represents two classes and "rare" none.
    assert stages.index[:4].tolist() == ["unique", "noisy", "two-classes", "rare"]
    assert stages["weight"].iloc[:4].tolist() == pytest.approx([log(3), log(1.5), log(1.5), 0])
    assert get_true_terms(stages, "kept") == {"unique", "noisy", "two-classes"}


def test_rbfr_drop_fpr_selects_filter_direction():
    assert get_true_terms(fit_and_explain(voters=(), n_features=2), "kept") == {"unique", "rare"}
    low = fit_and_explain(voters=(), n_features=2, drop_fpr="low")
    assert get_true_terms(low, "kept") == {"noisy", "two-classes"}


def test_rbfr_min_weight_filters_candidates():
    assert get_true_terms(fit_and_explain(min_weight=1), "passes_weight") == {"unique"}


def test_rbfr_ties_go_to_lower_index():
    assert RBFR(2).fit(np.tile(X[:, :1], 5), Y).get_support(indices=True).tolist() == [0, 1]


@given(arrays(bool, (12, 9)), st.integers(1, 12), st.sampled_from(["high", "low", None]))
def test_rbfr_fit_and_sweep_keep_exactly_n_features(present, n, drop):
    y = np.arange(12) % 3
    support = RBFR(n, drop_fpr=drop).fit(present, y).get_support()
    assert support.sum() == min(n, 9)
    assert (RBFR(drop_fpr=drop).sweep(present, y)({"n_features": n}) == support).all()


def test_rbfr_n_features_above_column_count_warns():
    with pytest.warns(UserWarning, match="n_features=600 exceeds the 6 columns of X"):
        RBFR().fit(X, Y)


@parametrize_with_checks([RBFR(n_features=1)])
def test_rbfr_passes_sklearn_checks(estimator, check):
    check(estimator)
