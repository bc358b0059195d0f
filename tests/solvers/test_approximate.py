"""The solvers that steer a search only under approximate=True."""

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.sparse import csr_matrix, diags
from sklearn.ensemble import RandomForestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import normalize
from sklearn.svm import SVC

from sentilab._solvers import forest
from sentilab._solvers.candidates import SettingScorer, SubsetScorer
from sentilab._solvers.folds import Fold
from sentilab._solvers.problem import Candidate, Problem
from sentilab._solvers.scorer import CrossValidation
from sentilab._solvers.sparse_kernel import SparseRbfSolver


@given(st.integers(0, 99), st.floats(-2, 3), st.floats(-3, 2), st.booleans())
def test_sparse_rbf_solver_short_texts_differs_only_on_boundary(
    documents, make_fold, seed, log_c, log_gamma, unit
):
    X, y = documents(length=3, seed=seed)  # short enough for copies with both labels
    X = diags((np.arange(240) % 17 > 0) * 1.0) @ (normalize(X) if unit else X)  # and empty rows
    fold, model = make_fold(X, y * (np.arange(240) % 5 > 0)), SVC(C=10**log_c, gamma=10**log_gamma)
    (actual,) = SparseRbfSolver(Problem.from_fold(fold)).predict([Candidate(model)])
    assume(actual is not None)
    margins = model.set_params(tol=1e-6).fit(fold.X, fold.y).decision_function(fold.X_validation)
    assert np.abs(margins[actual != (margins > 0)]).max(initial=0) < 0.01


@pytest.mark.parametrize(
    "setting", [{"C": 3}, {"kernel": "poly"}, {"class_weight": "balanced"}, {"gamma": "auto"}]
)
@pytest.mark.parametrize("length", [3, 200])
def test_setting_scorer_approximate_svc_matches_sklearn(setting, length, documents, make_fold):
    fold = make_fold(*documents(length=length))
    score = CrossValidation([SettingScorer(SVC(), fold, approximate=True)])(setting)
    expected = SVC(**setting).fit(fold.X, fold.y).score(fold.X_validation, fold.y_validation)
    assert score == pytest.approx(expected, abs=1.01 / 120)


def test_forest_solver_unordered_sizes_reuses_trees(documents, make_fold, monkeypatch):
    fold, grown_trees, grow_tree = make_fold(*documents()), [], forest.grow_tree

    def scorer():
        return CrossValidation([SettingScorer(RandomForestClassifier(), fold, approximate=True)])

    settings = [{"n_estimators": n, "max_features": m} for n in (5, 30, 1, 12) for m in (2, "sqrt")]
    expected = [scorer()(setting) for setting in settings]
    monkeypatch.setattr(forest, "grow_tree", lambda *tree: grown_trees.append(grow_tree(*tree)))
    assert list(map(scorer(), settings)) == expected
    assert len(grown_trees) == 60
    assert len(set(expected)) > 2


@pytest.mark.parametrize(
    "settings", [{"criterion": "entropy"}, {"max_features": "log2", "max_depth": 6}]
)
def test_forest_solver_many_seeds_matches_sklearn_distribution(settings, folds, make_masks):
    fold, mask = folds["uneven"], make_masks(folds["uneven"])[1]
    forests = [RandomForestClassifier(5, random_state=seed, **settings) for seed in range(60)]
    scorers = [CrossValidation([SubsetScorer(model, fold, approximate=True)]) for model in forests]
    actual = [scorer(mask) for scorer in scorers]
    expected = [
        model.fit(fold.X[:, mask], fold.y).score(fold.X_validation[:, mask], fold.y_validation)
        for model in forests
    ]
    error = np.sqrt((np.var(actual) + np.var(expected)) / 60)
    assert abs(np.mean(actual) - np.mean(expected)) < 3 * error
    assert 0.6 < np.std(actual) / np.std(expected) < 1.6


def test_forest_solver_positive_values_splits_at_midpoint():
    X = np.tile([[1.0], [2.0], [3.0], [4.0]], (20, 1))
    fold = Fold(X, X[:, 0] > 2, np.array([[0.0], [2.4], [2.6], [9.0]]), np.zeros(4))
    scorer = SubsetScorer(RandomForestClassifier(5), fold, approximate=True)
    (predicted,) = scorer.predict([scorer.build_candidate(np.array([True]))])
    assert predicted.tolist() == [0, 0, 1, 1]


@pytest.mark.parametrize("k", [1, 5, 40])
@pytest.mark.parametrize("shape", ["pairs", "many"])
def test_neighbours_solver_without_ties_matches_sklearn(k, shape, folds, make_masks):
    fold, model = folds[shape], KNeighborsClassifier(k)
    scorer, n_compared = SubsetScorer(model, fold, approximate=True), 0
    predictions = scorer.predict([scorer.build_candidate(mask) for mask in make_masks(fold)])
    for mask, predicted in zip(make_masks(fold), predictions, strict=True):
        model.fit(fold.X[:, mask], fold.y)
        distances, _ = model.kneighbors(fold.X_validation[:, mask], k + 1)
        is_untied = distances[:, k] ** 2 - distances[:, k - 1] ** 2 > 1e-6
        n_compared += is_untied.sum()
        assert (scorer.classes[predicted] == model.predict(fold.X_validation[:, mask]))[
            is_untied
        ].all()
    assert n_compared > 300


@given(
    arrays(int, (40, 30), elements=st.integers(-2, 2), fill=st.just(0)),
    st.integers(1, 6),
    st.booleans(),
)
def test_neighbours_solver_tied_distances_selects_earlier_row(make_fold, X, k, is_signed):
    X = X if is_signed else abs(X)
    assume(X[:20].any())  # a fold of zeros goes to scikit-learn
    fold = make_fold(csr_matrix(X), np.arange(40) % 3)
    distances = ((X[20:, None] - X[:20]) ** 2).sum(axis=2)
    votes = fold.y[np.argsort(distances, kind="stable")[:, :k]]
    scorer = SubsetScorer(KNeighborsClassifier(k), fold, approximate=True)
    (predictions,) = scorer.predict([scorer.build_candidate(np.ones(30, bool))])
    assert predictions.tolist() == [np.bincount(row).argmax() for row in votes]
