import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import sparse
from sklearn.base import clone
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from sentilab.reducers import SentiTPC, SentiTPR
from sentilab.text import vectoriser

# Columns: only positive (TP 3, TN 0), only negative (0, 3), both (2, 2), one (1, 0), nowhere.
X = np.array(
    [
        [1, 0, 1, 1, 0],
        [1, 0, 1, 0, 0],
        [5, 0, 0, 0, 0],
        [0, 1, 1, 0, 0],
        [0, 1, 1, 0, 0],
        [0, 2, 0, 0, 0],
    ]
)
Y = ["pos"] * 3 + ["neg"] * 3
pytestmark = pytest.mark.filterwarnings("ignore:.*keeps no term", "ignore:No features were")


@pytest.mark.parametrize(
    ("selector", "weights"),
    [
        (SentiTPC(lam=0.5), [1.5, 4.5, 2, 0.5, 0]),
        (SentiTPC(lam=0.5, positive="neg"), [4.5, 1.5, 2, 1.5, 0]),
        (SentiTPC(lam=0.5, absolute="difference"), [1.5, 1.5, -2, 0.5, 0]),
        (SentiTPC(lam=0), [3, 3, 0, 1, 0]),
        (SentiTPR(lam=0.5), [98.5, 101.5, 2, 99.5, 0]),
        (SentiTPR(lam=0.5, absolute="difference"), [98.5, 98.5, -2, 99.5, 0]),
    ],
)
def test_senti_weights_match_worked_example(selector, weights):
    assert selector.fit(X, Y).weights_ == pytest.approx(weights)


def test_senti_weight_equal_to_k_is_kept():
    assert SentiTPC(k=2, lam=0.5).fit(X, Y).get_support(indices=True).tolist() == [1, 2]


@given(arrays(int, (9, 6), elements=st.integers(0, 2)), st.floats(0, 1), st.floats(0, 100))
def test_senti_multiclass_matches_reference_loop_and_sweep(counts, lam, k):
    y = np.arange(9) % 3
    expected = []
    for column in counts.T:
        weights = []
        for c in range(3):
            tp, tn = np.count_nonzero(column[y == c]), np.count_nonzero(column[y != c])
            weights.append(abs((tp - tn) / (tp + tn) * 100 - lam * (tp + tn)) if tp + tn else 0)
        expected.append(max(weights))
    fitted = SentiTPR(k, lam).fit(counts, y)
    assert fitted.weights_ == pytest.approx(expected)
    assert (SentiTPR().sweep(counts, y)({"k": k, "lam": lam}) == fitted.get_support()).all()


@pytest.mark.parametrize(
    "convert",
    [sparse.csr_matrix, sparse.csc_matrix, sparse.csr_array, sparse.coo_array, pd.DataFrame,
     TfidfTransformer().fit_transform],
)  # fmt: skip
def test_senti_any_container_uses_only_presence(convert):
    assert (SentiTPR().fit(convert(X), Y).weights_ == SentiTPR().fit(X > 0, Y).weights_).all()


def test_senti_explicit_zeros_and_duplicate_entries_are_ignored():
    non_canonical = sparse.csr_matrix(([1.0, 1.0, 0.0], [0, 0, 1], [0, 3, 3]), shape=(2, 2))
    assert SentiTPC(lam=0).fit(non_canonical, [1, 0]).weights_.tolist() == [1, 0]


def test_senti_empty_selection_warns():
    with pytest.warns(UserWarning, match="k=99 keeps no term"):
        assert SentiTPC(k=99).fit_transform(X, Y).shape == (6, 0)


@pytest.mark.parametrize(
    ("selector", "y", "message"),
    [
        (SentiTPC(), ["a"] * 6, "one class"),
        (SentiTPC(positive="good"), Y, "'good' is not among"),
        (SentiTPC(absolute="hole"), Y, "Did you mean 'whole'"),
        (SentiTPC(lam=-1), Y, "lam"),
    ],
)
def test_senti_invalid_input_raises(selector, y, message):
    with pytest.raises(ValueError, match=message):
        selector.fit(X, y)


def test_senti_in_pipeline_keeps_feature_names():
    pipeline = clone(make_pipeline(vectoriser(), SentiTPR(k=50)))
    pipeline.fit(["good film", "bad film"], pd.Series(["pos", "neg"]))
    assert pickle.loads(pickle.dumps(pipeline)).get_feature_names_out().tolist() == ["bad", "good"]


@parametrize_with_checks([SentiTPC(), SentiTPR()])
def test_senti_passes_sklearn_checks(estimator, check):
    check(estimator)
