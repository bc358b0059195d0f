import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.sparse import csr_matrix, random_array
from sklearn import config_context
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import normalize
from sklearn.svm import SVC, LinearSVC
from sklearn.utils.estimator_checks import check_estimator

from sentilab import classifiers
from sentilab.classifiers import (
    StableKNeighborsClassifier,
    find_nearest_neighbours,
    vectorise_svc_kernel,
)

INTEGER_MATRICES = arrays(
    int, st.tuples(st.integers(6, 40), st.just(3)), elements=st.integers(0, 2)
)


def find_reference_neighbours(rows, query, count, excluded_index=None):
    """Use integer arithmetic, so that ties are exact."""
    indices = [n for n in range(len(rows)) if n != excluded_index]
    return sorted(indices, key=lambda n: (((rows[n] - query) ** 2).sum(), n))[:count]


@given(
    INTEGER_MATRICES, INTEGER_MATRICES, st.integers(1, 5), st.sampled_from([np.array, csr_matrix])
)
def test_stable_knn_ties_select_earlier_row_and_first_class(rows, queries, count, container):
    labels = np.array(["c", "a", "b"])[np.arange(len(rows)) % 3]
    model = StableKNeighborsClassifier(count).fit(container(rows / 7), labels)
    expected = [find_reference_neighbours(rows, query, count) for query in queries]
    expected_labels = [max("abc", key=list(labels[neighbours]).count) for neighbours in expected]
    assert model.kneighbors(container(queries / 7), return_distance=False).tolist() == expected
    assert model.predict(container(queries / 7)).tolist() == expected_labels


def test_nearest_without_queries_excludes_self_in_every_chunk(monkeypatch):
    monkeypatch.setattr(classifiers, "_CHUNK_MEGABYTES", 0.005)
    rows = np.random.default_rng(0).integers(0, 2, (90, 3))
    expected = [
        find_reference_neighbours(rows, row, 4, excluded_index=n) for n, row in enumerate(rows)
    ]
    assert find_nearest_neighbours(rows, None, 4)[1].tolist() == expected


def test_nearest_rounding_noise_keeps_neighbours(documents):
    X = normalize(documents(rows=400, terms=3000, length=3)[0])
    noisy = X.copy()
    noisy.data *= 1 + np.random.default_rng(0).integers(-2, 3, X.nnz) * np.finfo(float).eps
    clean, other = (find_nearest_neighbours(each[:300], each[300:], 25) for each in (X, noisy))
    np.testing.assert_array_equal(clean, other)


def test_stable_knn_without_ties_matches_sklearn():
    X, y = np.random.default_rng(0).random((300, 6)), np.arange(300) % 3
    actual = StableKNeighborsClassifier(4).fit(X[:200], y[:200])
    expected = KNeighborsClassifier(4).fit(X[:200], y[:200])
    np.testing.assert_allclose(actual.kneighbors(X[200:]), expected.kneighbors(X[200:]), atol=1e-7)
    np.testing.assert_array_equal(actual.predict(X[200:]), expected.predict(X[200:]))


def test_nearest_many_rows_bounds_peak_memory():
    rows = np.random.default_rng(0).random((6000, 2))
    tracemalloc.start()
    find_nearest_neighbours(rows, rows, 5)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * len(rows) ** 2 / 3


def test_nearest_too_many_neighbours_raises():
    with pytest.raises(ValueError, match="only 2 rows"):
        find_nearest_neighbours(np.eye(3), None, 3)


def test_stable_knn_estimator_checks_pass():
    check_estimator(StableKNeighborsClassifier(), on_skip=None)


X = random_array((150, 40), density=0.2, format="csr", rng=0)
Y = np.random.default_rng(0).integers(3, size=100)
TRAIN, TEST = X[:100], X[100:]


@pytest.mark.parametrize("gamma", ["scale", "auto", 0.7])
@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf", "sigmoid"])
@pytest.mark.parametrize("as_counts", [False, True])
def test_with_kernel_matrix_sparse_svc_matches_libsvm(kernel, gamma, as_counts):
    train, test = (TRAIN, TEST)
    if as_counts:
        train, test = ((3 * rows).astype(int) for rows in (train, test))
    reference = SVC(kernel=kernel, gamma=gamma, degree=2, coef0=0.5, tol=1e-8)
    fast = vectorise_svc_kernel(reference, train, test)
    assert callable(fast.kernel)
    margins = [model.fit(train, Y).decision_function(test) for model in (fast, reference)]
    np.testing.assert_allclose(*margins, atol=1e-4)


def test_with_kernel_matrix_unsupported_input_returns_same_model():
    for model, rows in [(LinearSVC(), TRAIN), (SVC(), TRAIN.toarray()), (SVC(kernel=min), TRAIN)]:
        assert vectorise_svc_kernel(model, rows, TEST) is model
    with config_context(working_memory=0.01):
        assert vectorise_svc_kernel(SVC(), TRAIN, TEST).kernel == "rbf"
