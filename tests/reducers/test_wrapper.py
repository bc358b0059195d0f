import pickle
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import config_context
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.feature_selection import chi2
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, cross_val_score
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from sentilab import SearchCV
from sentilab.optimisers import (
    BinaryBat,
    BinaryGreyWolf,
    GeneticAlgorithm,
    GridSearch,
    RandomSearch,
)
from sentilab.reducers import WrapperSelector, chi_square
from sentilab.text import vectoriser

SMALL_OPTIMISERS = [
    optimiser_class(population=8, iterations=4)
    for optimiser_class in (BinaryBat, BinaryGreyWolf, GeneticAlgorithm)
]
SMALL_OPTIMISERS.append(RandomSearch(32))


def build_selector(estimator=None, **options):
    options = {"optimiser": SMALL_OPTIMISERS[2], "random_state": 0} | options
    return WrapperSelector(MultinomialNB() if estimator is None else estimator, **options)


@pytest.fixture(scope="module")
def data(documents):
    X, y = documents(classes=3)
    return TfidfTransformer().fit_transform(X), pd.Series(np.array(["bad", "good", "meh"])[y])


@pytest.mark.parametrize("optimiser", SMALL_OPTIMISERS, ids=str)
@pytest.mark.parametrize(
    "estimator",
    [
        LinearSVC(random_state=0),
        LinearSVC(class_weight={"bad": 4}, random_state=0),
        KNeighborsClassifier(),
        RandomForestClassifier(3, random_state=0),
    ],
    ids=str,
)
def test_wrapper_approximate_search_reports_sklearn_score_at_least_baseline(
    estimator, optimiser, data
):
    X, y = data
    fitted = build_selector(
        estimator, optimiser=optimiser, scoring="f1_macro", approximate=True
    ).fit(X, y)
    subset_score, full_score = (
        cross_val_score(estimator, part, y, cv=3, scoring="f1_macro").mean()
        for part in (fitted.transform(X), X)
    )
    assert fitted.best_score_ == pytest.approx(subset_score)
    assert subset_score >= full_score


def test_wrapper_any_container_and_n_jobs_gives_same_result(data):
    X, y = data
    expected = build_selector(LinearSVC()).fit(X, y)
    for other in (X.tocsc(), sparse.csr_array(X), X.toarray(), pd.DataFrame(X.toarray())):
        actual = build_selector(LinearSVC(), n_jobs=2).fit(other, y)
        pd.testing.assert_frame_equal(actual.history_, expected.history_)
        assert (actual.support_ == expected.support_).all()


@pytest.mark.parametrize("start", ["all", "random", chi_square, chi2])
@pytest.mark.parametrize("limit", [10, 10 / 300])
def test_wrapper_max_features_limits_every_candidate(start, limit, data):
    assert (
        build_selector(start=start, max_features=limit).fit(*data).history_["n_features"].max()
        == 10
    )


def test_wrapper_positive_penalty_selects_fewer_features(data):
    unpenalised, penalised = (build_selector(penalty=penalty).fit(*data) for penalty in (0, 2))
    assert penalised.support_.sum() < unpenalised.support_.sum()
    expected = penalised.best_score_ - 2 * penalised.support_.mean()
    assert penalised.history_["score"].max() == pytest.approx(expected)


def test_wrapper_start_mask_is_evaluated_first(data):
    mask = np.arange(300) < 7
    assert (build_selector(start=mask, max_evaluations=1).fit(*data).support_ == mask).all()


def test_wrapper_random_start_finds_informative_columns():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 30))
    search = GeneticAlgorithm(population=20, iterations=30)
    fitted = build_selector(LinearSVC(), optimiser=search, start="random", max_features=3)
    assert {4, 9} <= set(fitted.fit(X, X[:, 4] > X[:, 9]).get_support(indices=True))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cv": [([0, 1, 2, 3], [3, 4])]}, "share 1 rows"),
        ({"cv": 100}, "members in each class"),
        ({"max_features": 0}, "max_features"),
        ({"max_features": 1.5}, "'max_features' parameter"),
        ({"penalty": -1}, "'penalty' parameter"),
        ({"start": "al"}, "Did you mean 'all'"),
        ({"start": [True]}, "300 booleans"),
        ({"estimator": LinearSVC(C=-1)}, "'C' parameter"),
    ],
)
def test_wrapper_invalid_parameter_raises(options, message, data):
    with pytest.raises(ValueError, match=message):
        build_selector(**options).fit(*data)


def test_wrapper_unknown_fit_parameter_raises(data):
    with pytest.raises(TypeError, match="unexpected keyword arguments.*sample_weight"):
        build_selector().fit(*data, sample_weight=np.ones(240))


def test_wrapper_pickled_pipeline_keeps_feature_names(reviews):
    pipeline = clone(make_pipeline(vectoriser(), build_selector(max_features=50)))
    pipeline = pickle.loads(pickle.dumps(pipeline.fit(reviews.texts, reviews.labels)))
    assert "bad" in pipeline.get_feature_names_out()


def test_wrapper_metadata_routing_passes_groups_to_splitter(data):
    X, y = data
    groups = np.arange(len(y)) // 7
    expected = build_selector(cv=GroupKFold(3)).fit(X, y, groups).history_
    with config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(build_selector(cv=GroupKFold(3)), MultinomialNB())
        pd.testing.assert_frame_equal(pipeline.fit(X, y, groups=groups)[0].history_, expected)
        search = SearchCV(pipeline, {}, optimiser=GridSearch(), cv=GroupKFold(2))
        assert search.fit(X, y, groups=groups).best_score_ > 0.4


SLOW_SEARCH = """
import sys, time, numpy as np
from sklearn.naive_bayes import MultinomialNB
from sentilab.reducers import WrapperSelector

def accuracy(model, X, y):
    print(".", end="", file=sys.stderr)
    time.sleep(float(sys.argv[2]))
    return model.score(X, y)

X, y = np.random.default_rng(0).poisson(1, (60, 200)), np.arange(60) % 2
selector = WrapperSelector(MultinomialNB(), scoring=accuracy, cv=2, max_evaluations=60,
                           random_state=0, checkpoint=sys.argv[1]).fit(X, y)
print(selector.history_.to_csv(), selector.support_, selector.best_score_)
"""


def test_wrapper_killed_search_resumes_from_checkpoint(tmp_path):
    def build_command(log, delay):
        return [sys.executable, "-c", SLOW_SEARCH, tmp_path / log, str(delay)]

    log = tmp_path / "killed"
    with subprocess.Popen(build_command("killed", 0.03), stderr=subprocess.DEVNULL) as process:
        while process.poll() is None and (not log.exists() or log.read_text().count("\n") < 31):
            time.sleep(0.01)
        process.kill()
    assert process.returncode != 0  # it was killed, and did not finish
    resumed, uninterrupted = (
        subprocess.run(build_command(log, 0), capture_output=True, check=True)
        for log in ("killed", "new")
    )
    assert resumed.stdout == uninterrupted.stdout
    assert len(resumed.stderr) <= len(uninterrupted.stderr) - 2 * (30 - 5)  # less the spot checks


@parametrize_with_checks([build_selector(LogisticRegression(), cv=2, max_evaluations=3)])
def test_wrapper_estimator_checks_pass(estimator, check):
    check(estimator)
