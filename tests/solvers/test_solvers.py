"""Each exact solver against scikit-learn, row by row."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_matrix
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics import get_scorer
from sklearn.model_selection import ParameterGrid
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer, StandardScaler
from sklearn.svm import SVC, LinearSVC

from sentilab._solvers import hinge_svm
from sentilab._solvers.candidates import SettingScorer, SubsetScorer
from sentilab._solvers.folds import Fold
from sentilab._solvers.problem import Candidate
from sentilab._solvers.scorer import CrossValidation

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
SHAPES = ["pairs", "uneven", "many", "tall"]
# How near the boundary a row may be and still fall on its other side. The SVMs stop at a
# tolerance, by other steps than liblinear's; the rest repeat scikit-learn's arithmetic.
SOLVER_TOLERANCE = {LinearSVC: 5e-3, SVC: 5e-3, RidgeClassifier: 1e-3, LogisticRegression: 1e-3}


def compute_boundary_distances(model, X_validation):
    if isinstance(model, SVC):  # any of its pairwise SVMs may change the vote
        margins = model.set_params(decision_function_shape="ovo").decision_function(X_validation)
        return np.abs(margins.reshape(X_validation.shape[0], -1)).min(axis=1)
    is_bayes = isinstance(model, MultinomialNB)
    margins = (
        model.predict_joint_log_proba(X_validation)
        if is_bayes
        else model.decision_function(X_validation)
    )
    return np.abs(margins) if margins.ndim == 1 else np.diff(np.sort(margins)[:, -2:]).ravel()


def assert_matches_sklearn(scorer, candidates):
    fold = scorer.fold
    for (model, mask), predicted in zip(candidates, scorer.predict(candidates), strict=True):
        assert predicted is not None, model
        X, X_validation = (
            (fold.X, fold.X_validation)
            if mask is None
            else (fold.X[:, mask], fold.X_validation[:, mask])
        )
        model = clone(model).fit(X, fold.y)
        differs = scorer.classes[predicted] != model.predict(X_validation)
        max_distance = compute_boundary_distances(model, X_validation)[differs].max(initial=0)
        assert max_distance <= SOLVER_TOLERANCE.get(type(model), 1e-9), model


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    "estimator",
    [
        MultinomialNB(),
        MultinomialNB(alpha=0.1, fit_prior=False),
        LinearSVC(),
        LinearSVC(C=0.1, fit_intercept=False),
        LinearSVC(intercept_scaling=0.01),
        LinearSVC(class_weight="balanced"),
        LinearSVC(loss="hinge"),
        LogisticRegression(C=10),
        LogisticRegression(class_weight="balanced", fit_intercept=False),
        SVC(),
        SVC(kernel="linear"),
        SVC(kernel="linear", C=0.01),
    ],
    ids=str,
)
def test_subset_scorer_random_masks_matches_sklearn(estimator, shape, folds, make_masks):
    scorer = SubsetScorer(estimator, folds[shape])
    assert_matches_sklearn(
        scorer, [scorer.build_candidate(mask) for mask in make_masks(folds[shape], 2)]
    )


@pytest.mark.parametrize("estimator", [SVC(kernel="linear"), LogisticRegression()], ids=str)
def test_subset_scorer_after_scaler_matches_sklearn(estimator, folds, make_masks):
    scorer = SubsetScorer(make_pipeline(StandardScaler(with_mean=False), estimator), folds["pairs"])
    assert scorer.fold.X.max() > 10
    assert_matches_sklearn(
        scorer, [scorer.build_candidate(mask) for mask in make_masks(folds["pairs"])]
    )


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    ("estimator", "grid"),
    [
        (MultinomialNB(), {"alpha": [1e-3, 0.3, 1, 50], "fit_prior": [True, False]}),
        (LinearSVC(), {"C": [0.003, 1, 3], "class_weight": [None, "balanced"]}),
        (LogisticRegression(), {"C": [0.01, 1, 100]}),
        (LogisticRegression(C=100), {"max_iter": [1, 5], "tol": [1e-4, 0.01, 1]}),
        (
            RidgeClassifier(),
            {"alpha": [0.1, 9], "fit_intercept": [True, False], "tol": [1e-4, 0.05]},
        ),
        (SVC(C=10), {"gamma": ["scale", "auto", 2, 50]}),
        (SVC(kernel="poly", coef0=1, degree=2), {"class_weight": [None, "balanced"]}),
    ],
    ids=str,
)
def test_setting_scorer_parameter_grid_matches_sklearn(estimator, grid, shape, folds):
    scorer = SettingScorer(estimator, folds[shape])
    assert_matches_sklearn(scorer, [scorer.build_candidate(point) for point in ParameterGrid(grid)])


@pytest.mark.parametrize("estimator_class", [LinearSVC, LogisticRegression, SVC])
def test_setting_scorer_class_weight_dict_matches_sklearn(estimator_class, folds):
    scorer = SettingScorer(estimator_class(), folds["uneven"])
    assert_matches_sklearn(scorer, [scorer.build_candidate({"class_weight": {"b": 5, "a": 0.5}})])


def test_logistic_solver_large_singleton_gradient_matches_sklearn(make_fold):
    X = np.hstack([np.eye(40)[:, :20] * np.arange(1, 21), np.tile([[0.01], [0]], (20, 1))])
    scorer = SettingScorer(LogisticRegression(), make_fold(X, np.arange(40) % 2))
    assert_matches_sklearn(
        scorer, [scorer.build_candidate({"tol": tol}) for tol in (0.01, 0.1, 0.6)]
    )


VARIED_PARAMETERS = {
    LinearSVC: "C",
    LogisticRegression: "C",
    MultinomialNB: "alpha",
    RidgeClassifier: "alpha",
    SVC: "C",
    KNeighborsClassifier: "n_neighbors",
}


@pytest.mark.parametrize("estimator_class", VARIED_PARAMETERS)
@settings(max_examples=5)
@given(st.integers(0, 999), st.sampled_from(["pairs", "uneven"]), st.integers(2, 19))
def test_solver_any_batch_gives_same_predictions(estimator_class, folds, seed, shape, count):
    fold, rng = folds[shape], np.random.default_rng(seed)
    candidates = [
        Candidate(
            estimator_class(**{VARIED_PARAMETERS[estimator_class]: int(rng.integers(1, 9))}),
            None
            if estimator_class is RidgeClassifier or n % 2
            else rng.random(fold.X.shape[1]) < 0.6,
        )
        for n in range(count)
    ]
    batched = SettingScorer(
        estimator_class(), fold, approximate=estimator_class is not SVC
    ).predict(candidates)
    scorer = SettingScorer(estimator_class(), fold, approximate=estimator_class is not SVC)
    for index in rng.permutation(count)[:3]:
        (unbatched,) = scorer.predict([candidates[index]])
        assert unbatched.tolist() == batched[index].tolist()


def test_squared_hinge_solver_any_lane_gives_same_margins(folds, make_masks):
    solver = SubsetScorer(LinearSVC(), folds["pairs"]).solvers[0]
    tasks = [
        (Candidate(LinearSVC(C=1 + n), m), 0) for n, m in enumerate(make_masks(folds["pairs"], 16))
    ]
    unbatched = np.hstack([solver._compute_margins([task]) for task in tasks])
    assert (solver._compute_margins(tasks) == unbatched).all()
    assert (solver._compute_margins(tasks[:4:-1]) == unbatched[:, :4:-1]).all()


def test_squared_hinge_solver_unconverged_candidate_falls_back_individually(folds):
    fold = folds["tall"]
    scorer = SettingScorer(LinearSVC(random_state=0), fold)
    easy, hard = scorer.predict([scorer.build_candidate({"C": C}) for C in (1, 30)])
    assert easy is not None
    assert hard is None
    expected = (
        LinearSVC(C=30, random_state=0)
        .fit(fold.X, fold.y)
        .score(fold.X_validation, fold.y_validation)
    )
    assert CrossValidation([scorer])({"C": 30}) == expected


@pytest.mark.parametrize("C", [0.002, 0.005, 0.01, 0.03])
def test_hinge_solver_small_c_finds_intercept(C, documents, make_fold):
    X, y = documents(rows=2400, terms=3000, length=30)
    y[::30] = 1  # with classes of exactly one size, no row fixes the intercept
    scorer = SettingScorer(SVC(kernel="linear"), make_fold(TfidfTransformer().fit_transform(X), y))
    candidate = scorer.build_candidate({"C": C})
    assert scorer.solvers[0].predict([candidate])[0] is not None
    assert_matches_sklearn(scorer, [candidate])


def test_linear_svc_all_zero_training_columns_matches_sklearn(make_fold):
    X, y = np.eye(40), np.arange(40) % 3 == 0
    scorer = SubsetScorer(SVC(kernel="linear"), make_fold(csr_matrix(X), y))
    assert_matches_sklearn(scorer, [scorer.build_candidate(np.arange(40) >= 20)])


def test_hinge_solver_at_visit_limit_falls_back(folds, monkeypatch):
    visit_limits, solve = [], hinge_svm._solve_dual

    def solve_with_one_visit(*arguments):
        visit_limits.append(arguments[-1])
        return solve(*arguments[:-1], 1)

    monkeypatch.setattr(hinge_svm, "_solve_dual", solve_with_one_visit)
    scorer = SettingScorer(SVC(kernel="linear"), folds["pairs"])
    candidate = scorer.build_candidate({"C": 1})
    assert scorer.solvers[0].predict([candidate]) == [None]
    assert visit_limits[0] <= len(scorer.fold.y) ** 2
    assert_matches_sklearn(scorer, [candidate])


@pytest.mark.parametrize(
    "estimator",
    [
        LinearSVC(penalty="l1", random_state=0),
        LinearSVC(max_iter=2, random_state=0),
        KNeighborsClassifier(),
        LogisticRegression(solver="newton-cg"),
        RandomForestClassifier(3, random_state=0),
        make_pipeline(Normalizer(), LinearSVC(random_state=0)),
    ],
    ids=str,
)
def test_subset_scorer_unsupported_estimator_falls_back_to_sklearn(estimator, folds, make_masks):
    fold, mask = folds["pairs"], make_masks(folds["pairs"])[0]
    scorer = SubsetScorer(estimator, fold)
    assert scorer.predict([scorer.build_candidate(mask)]) == [None]
    model = clone(estimator).fit(fold.X[:, mask], fold.y)
    assert CrossValidation([scorer])(mask) == model.score(
        fold.X_validation[:, mask], fold.y_validation
    )


@pytest.mark.parametrize("scoring", ["accuracy", "f1_macro", "balanced_accuracy", "neg_log_loss"])
@pytest.mark.parametrize("has_new_class", [False, True])
def test_cross_validation_named_metric_matches_sklearn(scoring, has_new_class, folds, make_masks):
    fold, mask = folds["uneven"], make_masks(folds["uneven"])[1]
    if has_new_class and scoring != "neg_log_loss":
        fold = Fold(fold.X, fold.y, fold.X_validation, np.r_[["ab"] * 9, fold.y_validation[9:]])
    model = MultinomialNB(alpha=0.1).fit(fold.X[:, mask], fold.y)
    score = get_scorer(scoring)(model, fold.X_validation[:, mask], fold.y_validation)
    assert CrossValidation([SubsetScorer(model, fold, scoring)])(mask) == pytest.approx(score)
