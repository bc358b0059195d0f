import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from scipy.optimize import differential_evolution
from sklearn import config_context
from sklearn.base import BaseEstimator, clone
from sklearn.cluster import KMeans
from sklearn.datasets import load_iris
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import FitFailedWarning
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.metrics import get_scorer
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    StratifiedKFold,
    cross_val_score,
)
from sklearn.naive_bayes import BernoulliNB, GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import Binarizer, FunctionTransformer, StandardScaler, normalize
from sklearn.svm import SVC, LinearSVC, NuSVC
from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

from sentilab import SearchCV
from sentilab._solvers import kernels
from sentilab._solvers.candidates import build_setting_scorer
from sentilab._solvers.folds import Fold
from sentilab.optimisers import DifferentialEvolution, GridSearch, Real
from sentilab.reducers import RBFR, SentiTPC, SentiTPR, information_gain
from sentilab.text import vectoriser

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
SENTI_GRID = {"select__k": [5, 25, 45], "select__lam": [0.1, 0.4]}


def build_senti_pipeline(*steps):
    return Pipeline([("select", SentiTPR()), *make_pipeline(*steps).steps])


def assert_same_as_grid_search(estimator, grid, X, y, fit=None, **options):
    actual = SearchCV(estimator, grid, optimiser=GridSearch(), **options).fit(X, y, **fit or {})
    expected = GridSearchCV(estimator, grid, **options).fit(X, y, **fit or {})
    for key, values in expected.cv_results_.items():
        if key.endswith("test_score"):
            assert actual.cv_results_[key] == pytest.approx(values), key
        elif key == "params":
            assert actual.cv_results_[key] == values
        elif key.startswith("param_"):
            assert list(map(str, actual.cv_results_[key])) == list(map(str, values))
    assert (actual.best_index_, actual.best_score_) == (
        expected.best_index_,
        pytest.approx(expected.best_score_),
    )
    assert (actual.predict(X) == expected.predict(X)).all()


@pytest.mark.parametrize(
    ("estimator", "grid"),
    [
        (build_senti_pipeline(MultinomialNB()), SENTI_GRID),
        (build_senti_pipeline(StandardScaler(with_mean=False), LogisticRegression()), SENTI_GRID),
        (build_senti_pipeline(StandardScaler(with_mean=False), SVC(kernel="linear")), SENTI_GRID),
        (build_senti_pipeline(MultinomialNB()), SENTI_GRID | {"multinomialnb__alpha": [0.1, 1]}),
        (
            build_senti_pipeline(MultinomialNB()),
            [{"select": [SentiTPC()], "select__k": [1, 2]}, {"select": ["passthrough"]}],
        ),
        (
            DecisionTreeClassifier(random_state=0),
            {"max_depth": [1, 3, None], "criterion": ["gini"]},
        ),
    ],
)
def test_search_grid_optimiser_equals_grid_search(estimator, grid, documents):
    assert_same_as_grid_search(estimator, grid, *documents(), cv=3)


FAST_PATHS = [
    (SVC(), {"C": [0.1, 10], "kernel": ["rbf", "linear", "poly", "sigmoid"]}, None),
    (SVC(class_weight={"negative": 2}), {"gamma": ["auto", 2]}, "f1_macro"),
    (SVC(), {"C": [0.1, 10]}, "top_k_accuracy"),
    (LogisticRegression(), {"C": [0.1, 1, 100], "solver": ["lbfgs", "newton-cg"]}, None),
    (LinearSVC(), {"C": [0.03, 1, 30], "class_weight": [None, "balanced"]}, "f1_macro"),
    (MultinomialNB(), {"alpha": [0.1, 1], "fit_prior": [True, False]}, "balanced_accuracy"),
    (RidgeClassifier(), {"alpha": [0.1, 9], "solver": ["auto", "lsqr"]}, None),
    (
        make_pipeline(SelectKBest(information_gain, k=5), MultinomialNB()),
        {"selectkbest__k": [20, 90]},
        None,
    ),
    (
        make_pipeline(RBFR(), MultinomialNB()),
        {"rbfr__n_features": [20, 90], "rbfr__drop_fpr": ["low", None]},
        None,
    ),
]


def count_boundary_rows(model, X):
    """Count the rows that a solver's tolerance can move to another class."""
    if not hasattr(model, "decision_function"):
        return 0
    if isinstance(model, SVC):
        margins = model.set_params(decision_function_shape="ovo").decision_function(X)
    elif (margins := model.decision_function(X)).ndim == 2:
        margins = np.diff(np.sort(margins)[:, -2:])
    return np.count_nonzero(np.abs(margins.reshape(X.shape[0], -1)).min(axis=1) < 5e-3)


@pytest.mark.filterwarnings("ignore:'k' .* will result in a perfect score")
@pytest.mark.parametrize(("estimator", "grid", "scoring"), FAST_PATHS)
@pytest.mark.parametrize(("classes", "terms"), [(2, None), (3, 150)])
def test_search_each_fast_path_equals_grid_search(
    estimator, grid, scoring, classes, terms, reviews
):
    """tests/solvers compares row by row. Here only rows on the boundary may change a score."""
    X = vectoriser(max_features=terms).fit_transform(reviews.texts[:400])
    y = reviews.labels[:400].copy()
    if classes == 3:
        y[X[:, :20].getnnz(axis=1) > 2] = "mixed"
    assert build_setting_scorer(estimator, grid, Fold(X, y, X, y), scoring).solvers
    actual = SearchCV(estimator, grid, optimiser=GridSearch(), cv=3, scoring=scoring).fit(X, y)
    expected = GridSearchCV(estimator, grid, cv=3, scoring=scoring).fit(X, y).cv_results_
    assert actual.cv_results_["params"] == expected["params"]
    assert actual.best_score_ == pytest.approx(expected["mean_test_score"][actual.best_index_])
    for index, (train, validation) in enumerate(StratifiedKFold(3).split(X, y)):
        key = f"split{index}_test_score"
        for params, difference in zip(
            expected["params"], actual.cv_results_[key] - expected[key], strict=True
        ):
            if abs(difference) > 1e-12:
                model = clone(estimator).set_params(**params).fit(X[train], y[train])
                smallest_class = np.unique(y[validation], return_counts=True)[1].min()
                assert abs(difference) <= count_boundary_rows(model, X[validation]) / smallest_class


class Doubling(BaseEstimator):
    """A step with no ``fit_transform``, which works in place."""

    def fit(self, X, y=None):
        self.fitted_ = True
        return self

    def transform(self, X):
        X *= 2
        return X


@pytest.mark.parametrize(
    ("estimator", "grid"),
    [
        (make_pipeline(Doubling(), MultinomialNB()), {"multinomialnb__alpha": [1, 9, 99]}),
        (make_pipeline(Doubling(), MultinomialNB(alpha=20)), {"doubling": [Doubling()] * 3}),
        (make_pipeline(Binarizer(copy=False), MultinomialNB()), {"binarizer__threshold": [2, 0]}),
        (RidgeClassifier(copy_X=False), {"alpha": [1, 9], "fit_intercept": [True, False]}),
    ],
    ids=str,
)
def test_search_in_place_steps_equals_grid_search(estimator, grid, documents):
    X, y = documents()
    actual, expected = (
        search.fit(X.toarray(), y).cv_results_["mean_test_score"]
        for search in (
            SearchCV(estimator, grid, optimiser=GridSearch()),
            GridSearchCV(estimator, grid),
        )
    )
    assert actual.tolist() == expected.tolist()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("estimator", "grid", "scale"),
    [
        (LinearSVC(random_state=0), {"intercept_scaling": [100, 30]}, 1),
        (LinearSVC(random_state=0), {"C": [1e3], "loss": ["hinge", "squared_hinge"]}, 0.03),
        (LinearSVC(random_state=0), {"max_iter": [2**40, 1]}, 1),
        (LogisticRegression(), {"C": [1]}, 1e20),
        (LogisticRegression(), {"C": [1e-30, 1]}, 1),
        (MultinomialNB(), {"alpha": [1e-320, 1]}, 1),
        (MultinomialNB(), {"class_prior": [[0.3, 0.7], [None, 1], [[0.5], [0.5]], [1.0]]}, 1),
        (SVC(), {"degree": [3, 10**30]}, 1),
    ],
    ids=str,
)
def test_search_extreme_settings_equals_grid_search(estimator, grid, scale, documents):
    X, y = documents(terms=400)
    X = normalize(X) * scale
    actual, expected = (
        search.fit(X, y).cv_results_["mean_test_score"]
        for search in (
            SearchCV(estimator, grid, optimiser=GridSearch(), cv=3),
            GridSearchCV(estimator, grid, cv=3),
        )
    )
    np.testing.assert_array_equal(actual, expected)


def test_search_mismatched_validation_columns_raises():
    frame = pd.DataFrame({"word": ["a"] * 20 + list("bcdefghijk")})
    model = make_pipeline(FunctionTransformer(pd.get_dummies), MultinomialNB())
    search = SearchCV(model, {"multinomialnb__alpha": [1]}, optimiser=GridSearch(), cv=KFold(3))
    with pytest.raises(ValueError, match="All 1 trials failed"):
        search.fit(frame, np.arange(30) % 2)


@pytest.mark.parametrize("container", [np.ndarray.tolist, pd.DataFrame])
def test_search_selector_on_list_or_frame_equals_grid_search(container, documents):
    X, y = documents()
    first_columns = FunctionTransformer(lambda array: array[:, :9])
    model = make_pipeline(SelectKBest(information_gain, k=None), first_columns, MultinomialNB())
    assert_same_as_grid_search(model, {"selectkbest__k": [10, 40]}, container(X.toarray()), y)


def test_search_knn_without_approximate_equals_grid_search(documents):
    model = make_pipeline(SelectKBest(information_gain), KNeighborsClassifier())
    assert_same_as_grid_search(model, {"selectkbest__k": [5, 40]}, *documents(length=3))


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int16])
@pytest.mark.parametrize(
    "model", [GaussianNB(), MultinomialNB(), SVC(), LogisticRegression(C=1e-5)], ids=str
)
def test_search_small_integer_dtype_matches_float_scores(model, dtype, documents):
    X, y = documents()
    X = (X.minimum(2) * 100).astype(dtype)
    search = SearchCV(model, {}, optimiser=GridSearch()).fit(X, y)
    expected = cross_val_score(model, X.toarray().astype(float), y).mean()
    assert search.cv_results_["mean_test_score"] == pytest.approx([expected], abs=0.005)


@pytest.mark.parametrize("to_fit", [True, False])
@pytest.mark.parametrize("to_score", [True, False])
def test_search_routed_metadata_equals_grid_search(to_fit, to_score, documents):
    X, y = documents()
    metadata = {"groups": np.arange(len(y)) // 9}
    if to_fit or to_score:
        metadata["sample_weight"] = 1 + 5 * y
    with config_context(enable_metadata_routing=True):
        model = MultinomialNB().set_fit_request(sample_weight=to_fit)
        scoring = get_scorer("accuracy").set_score_request(sample_weight=to_score)
        options = {"cv": GroupKFold(3), "scoring": scoring}
        assert_same_as_grid_search(model, {"alpha": [1, 9]}, X, y, metadata, **options)


@pytest.mark.parametrize("backend", ["threading", "multiprocessing", "sequential"])
@pytest.mark.parametrize("estimator", [BernoulliNB(), MultinomialNB()], ids=str)
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_search_any_joblib_backend_equals_grid_search(backend, estimator, documents):
    with parallel_config(backend):
        assert_same_as_grid_search(estimator, {"alpha": [1, 3, 9]}, *documents(), n_jobs=2)


def test_search_estimator_options_are_seeded_and_unmodified(documents):
    options = [
        RandomForestClassifier(3),
        ExtraTreeClassifier(),
        make_pipeline(ExtraTreeClassifier()),
    ]
    space = [{"model": options}, {"model": options[:2], "model__max_depth": [2]}]
    search = SearchCV(Pipeline([("model", SVC())]), space, optimiser=GridSearch(), random_state=3)
    X, y = documents()
    first, second = (clone(search).fit(X, y), search.fit(X, y))
    assert first.history_["score"].tolist() == second.history_["score"].tolist()
    assert first.best_score_ == cross_val_score(first.best_estimator_, X, y).mean()
    assert (options[0].max_depth, options[0].random_state) == (None, None)


def test_search_precomputed_option_or_no_labels_equals_grid_search(documents):
    X, y = documents()
    assert_same_as_grid_search(SVC(), {"kernel": ["precomputed"]}, (X @ X.T).toarray(), y)
    assert_same_as_grid_search(KMeans(random_state=0), {"n_clusters": [2, 3]}, X, None)


@pytest.mark.parametrize("megabytes", [1, 0.01])  # enough for one fold's kernel, and for none
def test_search_above_memory_limit_skips_kernel_cache(megabytes, documents, monkeypatch):
    monkeypatch.setattr(kernels, "_compute_inner_products", lambda *_: pytest.fail("precomputed"))
    with config_context(working_memory=megabytes):
        assert_same_as_grid_search(SVC(), {"C": [1, 9]}, *documents())


@pytest.mark.parametrize("scoring", ["accuracy", "neg_log_loss"])
def test_search_sparse_gaussian_nb_equals_dense_search(scoring, documents, monkeypatch):
    (X, y), grid = documents(classes=3), {"var_smoothing": [1e-9, 1e-4, 0.1]}
    dense = X.toarray()
    expected = GridSearchCV(GaussianNB(), grid, scoring=scoring).fit(dense, y)
    to_array = type(X).toarray

    def densify_if_narrow(matrix):  # the metric may densify its labels
        assert matrix.shape[1] < X.shape[1]
        return to_array(matrix)

    monkeypatch.setattr(type(X), "toarray", densify_if_narrow)
    actual = SearchCV(GaussianNB(), grid, optimiser=GridSearch(), scoring=scoring).fit(X, y)
    assert actual.cv_results_["mean_test_score"] == pytest.approx(
        expected.cv_results_["mean_test_score"]
    )
    assert actual.predict_proba(X) == pytest.approx(expected.predict_proba(dense))


def test_search_approximate_forest_reports_sklearn_score(documents):
    forest, (X, y) = RandomForestClassifier(random_state=0), documents()
    grid = {"n_estimators": [1, 30], "max_features": [5, "log2"]}
    search = SearchCV(forest, grid, optimiser=GridSearch(), approximate=True).fit(X, y)
    assert search.best_params_["n_estimators"] == 30
    assert search.best_score_ == cross_val_score(search.best_estimator_, X, y).mean()


def test_search_raw_text_and_macro_f1_equals_grid_search(reviews):
    pipeline = Pipeline([("terms", vectoriser()), *build_senti_pipeline(MultinomialNB()).steps])
    labels = pd.Series(reviews.labels[:300], index=range(300, 0, -1))
    labels.iloc[::5] = "mixed"
    assert_same_as_grid_search(
        pipeline, SENTI_GRID, reviews.texts[:300], labels, cv=3, scoring="f1_macro"
    )


def test_search_groups_weights_or_precomputed_kernel_equals_grid_search(documents):
    X, y = documents()
    grid, weights = {"C": [0.01, 1]}, np.linspace(0.1, 3, len(y))
    assert_same_as_grid_search(
        SVC(), grid, X, y, {"groups": np.arange(len(y)) // 9}, cv=GroupKFold(3)
    )
    assert_same_as_grid_search(SVC(), grid, X, y, {"sample_weight": weights})
    assert_same_as_grid_search(SVC(kernel="precomputed"), grid, (X @ X.T).toarray(), y)


def test_search_nested_cross_validation_equals_grid_search(documents):
    searches = (
        SearchCV(SVC(), {"C": [0.1, 9]}, optimiser=GridSearch()),
        GridSearchCV(SVC(), {"C": [0.1, 9]}),
    )
    actual, expected = (cross_val_score(search, *documents(), cv=3) for search in searches)
    assert actual.tolist() == expected.tolist()


def test_search_differential_evolution_equals_scipy(documents):
    (X, y), split = documents(), [(np.arange(180), np.arange(180, 240))]
    pipeline, expected_scores = build_senti_pipeline(MultinomialNB()), []

    def compute_loss(point):
        model = clone(pipeline).set_params(select__k=point[0], select__lam=point[1])
        expected_scores.append(cross_val_score(model, X, y, cv=split)[0])
        return -expected_scores[-1]

    differential_evolution(compute_loss, [(1, 50), (0.1, 0.5)], maxiter=3, polish=False, rng=4)
    space = {"select__k": Real(1, 50), "select__lam": Real(0.1, 0.5)}
    optimiser = DifferentialEvolution(iterations=3, polish=False)
    search = SearchCV(pipeline, space, optimiser=optimiser, cv=split, random_state=4).fit(X, y)
    assert search.history_["score"].tolist() == expected_scores


def test_search_invariant_step_is_fitted_once_per_fold(documents):
    class Spy(FunctionTransformer):
        def fit(self, X, y=None):
            sizes.append(X.shape[0])
            return super().fit(X, y)

    sizes, space = [], {"multinomialnb__alpha": Real(0.1, 1)}
    SearchCV(make_pipeline(Spy(), MultinomialNB()), space, cv=3, max_evaluations=9).fit(
        *documents()
    )
    assert sizes == [160, 160, 160, 240]


@pytest.mark.parametrize("optimiser", [GridSearch(4), DifferentialEvolution(3, 2)], ids=str)
@pytest.mark.parametrize("estimator", [LinearSVC(max_iter=3), NuSVC(), LinearSVC()], ids=str)
def test_search_any_n_jobs_keeps_history_and_global_random_state(optimiser, estimator, documents):
    np.random.seed(0)  # noqa: NPY002
    search = SearchCV(estimator, {"tol": Real(0.01, 1)}, optimiser=optimiser, random_state=0)
    one, two = (clone(search).set_params(n_jobs=n).fit(*documents()) for n in (1, 2))
    pd.testing.assert_frame_equal(one.history_, two.history_)
    assert np.random.rand() == np.random.RandomState(0).rand()  # noqa: NPY002


def test_search_empty_selection_records_failed_trial(documents):
    search = SearchCV(
        build_senti_pipeline(MultinomialNB()), {"select__k": [999, 10]}, optimiser=GridSearch()
    )
    with pytest.warns(FitFailedWarning, match="1 of 2 settings failed.*No feature was selected"):
        search.fit(*documents())
    assert search.best_params_ == {"select__k": 10}
    assert search.cv_results_["rank_test_score"].tolist() == [2, 1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cv": [(np.arange(100), np.arange(90, 150))]}, "share 10 rows"),
        ({"space": {"gama": [1]}}, "Did you mean 'gamma'"),
        ({"space": {"C": [-1, -2]}}, "trials failed. The first: .*'C' parameter"),
        ({"space": {"kernel": "rbf"}}, "list of options"),
        ({"scoring": ["accuracy", "f1_macro"]}, "one metric"),
        ({"cv": 60}, "number of members in each class"),
    ],
)
def test_search_invalid_parameter_raises(options, message):
    search = SearchCV(SVC(), {"C": [1]}, optimiser=GridSearch()).set_params(**options)
    with pytest.raises(ValueError, match=message):
        search.fit(*load_iris(return_X_y=True))


@parametrize_with_checks(
    [
        SearchCV(
            LogisticRegression(), {"C": Real(0.1, 1)}, cv=2, max_evaluations=2, random_state=0
        ),
        SearchCV(Ridge(), {"alpha": [0.1, 1]}, optimiser=GridSearch(), cv=2, random_state=0),
    ]
)
def test_search_estimator_checks_pass(estimator, check):
    check(estimator)


@pytest.mark.parametrize("scale", [1, 1e-2, 1e-3, 1e-4])
@pytest.mark.parametrize("model", [LinearSVC(class_weight="balanced"), LinearSVC(loss="hinge")])
def test_search_linear_svc_on_small_features_matches_sklearn(model, scale, reviews):
    X, y = scale * vectoriser().fit_transform(reviews.texts[:600]), reviews.labels[:600]
    model, grid = clone(model).set_params(random_state=0), {"C": [1e-4, 0.1, 1]}
    actual = SearchCV(model, grid, optimiser=GridSearch(), cv=3).fit(X, y).cv_results_
    expected = GridSearchCV(model, grid, cv=3).fit(X, y).cv_results_
    assert actual["mean_test_score"] == pytest.approx(expected["mean_test_score"], abs=0.005)


def test_search_set_callbacks_raises():
    with pytest.raises(AttributeError, match="does not support callbacks"):
        SearchCV(LinearSVC(), {"C": [1]}).set_callbacks()
