import numpy as np
import pytest
from scipy.sparse import csr_matrix
from sklearn.decomposition import PCA
from sklearn.manifold import Isomap
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from sentilab.papers.parts.baselines import insert_reduction
from sentilab.papers.parts.projections import GaussianProjection, PrincipalComponents, StableIsomap
from sentilab.text import vectoriser

TRAIN_ROWS = np.arange(90)


def compute_isomap(X):
    return StableIsomap().fit(X[TRAIN_ROWS]).transform(X)


@pytest.mark.filterwarnings("ignore:The number of connected", "ignore:Changing the sparsity")
@pytest.mark.parametrize("clusters", [1, 3])
def test_stable_isomap_without_ties_matches_scikit_learn(clusters):
    X = np.random.default_rng(0).random((120, 20))
    X += 3 * np.eye(20)[np.arange(120) % clusters]
    X[:4] = X[0]  # copies, joined by edges of length 0
    expected = Isomap(n_components=12).fit(X[TRAIN_ROWS]).transform(X)
    actual = compute_isomap(csr_matrix(X))[:, :12]
    np.testing.assert_allclose(abs(actual), abs(expected), atol=1e-4)


def test_stable_isomap_with_rounding_noise_is_unchanged(documents):
    presence = documents(rows=120, length=3)[0].sign()
    X = StandardScaler(with_mean=False).fit_transform(presence)
    noisy = X.copy()
    noisy.data *= 1 + np.random.default_rng(0).integers(-2, 3, X.nnz) * np.finfo(float).eps
    first, again, other = (abs(compute_isomap(each)[:, :4]) for each in (X, X, noisy))
    np.testing.assert_array_equal(first, again)
    np.testing.assert_allclose(first, other, atol=1e-9)


def test_gaussian_projection_across_calls_keeps_matrix_and_variance():
    identity = csr_matrix(np.eye(200))
    projection = GaussianProjection(700, random_state=0).fit(identity)
    matrix = projection.transform(identity)
    np.testing.assert_array_equal(projection.transform(identity[50:60]), matrix[50:60])
    assert matrix.var() == pytest.approx(1 / 700, rel=0.02)
    assert np.linalg.matrix_rank(matrix[:, 256:512] - matrix[:, :256]) == 200


def test_insert_reduction_with_pca_matches_scikit_learn(reviews):
    texts, y = reviews.texts[:150], reviews.labels[:150]
    unreduced = make_pipeline(vectoriser(weighting="presence"), "passthrough", SVC(kernel="linear"))
    model = insert_reduction(unreduced, "PCA", 100, row_count=150).fit(texts, y)
    X, X_test = (model[:2].transform(each).toarray() for each in (texts, reviews.texts[150:]))
    expected = make_pipeline(PCA(100, svd_solver="full"), SVC(kernel="linear")).fit(X, y)
    margins = model.decision_function(reviews.texts[150:])
    np.testing.assert_allclose(margins, expected.decision_function(X_test), atol=0.01)


def test_principal_components_on_sparse_input_match_pca_up_to_sign(documents):
    X, _ = documents(rows=60)
    actual = PrincipalComponents().fit(X[:50]).transform(X)
    expected = PCA(49).fit(X[:50].toarray()).transform(X.toarray())
    np.testing.assert_allclose(np.abs(actual), np.abs(expected), atol=1e-8)
