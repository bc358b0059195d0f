"""The evaluation gives what plain scikit-learn gives on the rows that its protocol allows."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.feature_selection import SelectKBest, chi2
from sklearn.metrics import (
    accuracy_score,
    confusion_matrix,
    f1_score,
    precision_recall_fscore_support,
)
from sklearn.model_selection import GridSearchCV, KFold, StratifiedShuffleSplit
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import LinearSVC

from sentilab import SearchCV
from sentilab.harness import results
from sentilab.harness.arms import Arm, Run
from sentilab.harness.datasets import Dataset, Documents
from sentilab.harness.evaluation import Evaluation
from sentilab.harness.group_cv import set_group_aware_cv
from sentilab.harness.protocols import EVERY_LEAK, NO_LEAK
from sentilab.harness.splitters import Folds, HoldOut
from sentilab.optimisers import GridSearch
from sentilab.reducers import SentiTPR, WrapperSelector
from sentilab.study import combined_pipeline
from sentilab.text import FastTfidfVectorizer, vectoriser

ALPHAS = {"alpha": [0.01, 0.1, 1, 10]}
HELD_BACK = StratifiedShuffleSplit(1, test_size=0.3, random_state=0)


def evaluated(pipeline, data, protocol=NO_LEAK, **arm):
    evaluate, run = Evaluation(data.own), Run(Arm("m", pipeline, data, **arm), protocol, 1)
    labels, _, [(train, test)] = evaluate.rows(run)
    return evaluate(run), np.array(data.own.texts), labels, train, test


def compute_scores(result):
    return {name: value for name, value in result.items() if name != "cpu_seconds"}


@pytest.fixture(scope="module")
def distinct(data):
    return Dataset("mine", own=Documents(*(part[:240] for part in data.own)))


@pytest.mark.parametrize(
    "pipeline",
    [
        make_pipeline(vectoriser(min_df=2), SelectKBest(chi2, k=50), MultinomialNB()),
        make_pipeline(TfidfVectorizer(), "passthrough", LinearSVC(random_state=0)),
        combined_pipeline(),
        make_pipeline(vectoriser(), GridSearchCV(MultinomialNB(), ALPHAS)),
        make_pipeline(vectoriser(), SearchCV(MultinomialNB(), ALPHAS, optimiser=GridSearch())),
        SearchCV(
            make_pipeline(vectoriser(), SentiTPR(), MultinomialNB()),
            {"sentitpr__k": [1, 30, 60]},
            optimiser=GridSearch(),
            cv=HELD_BACK,
        ),
        make_pipeline(
            vectoriser(),
            WrapperSelector(MultinomialNB(), start="random", max_evaluations=20, random_state=0),
            MultinomialNB(),
        ),
    ],
)
def test_leak_free_is_a_plain_fit_on_the_training_rows(pipeline, distinct):
    result, texts, labels, train, test = evaluated(pipeline, distinct)
    predicted = pipeline.fit(texts[train].tolist(), labels[train]).predict(texts[test].tolist())
    assert result["accuracy"] == round(accuracy_score(labels[test], predicted), 5)
    assert result["macro_f1"] == round(f1_score(labels[test], predicted, average="macro"), 5)


def test_as_published_selects_on_all_rows_and_reports_the_best_test_score(data):
    search = SearchCV(MultinomialNB(), ALPHAS, optimiser=GridSearch())
    pipeline = make_pipeline(FastTfidfVectorizer(), SelectKBest(chi2, k=80), search)
    result, texts, labels, train, test = evaluated(pipeline, data, EVERY_LEAK)
    rows = np.r_[train, test]
    X = make_pipeline(TfidfVectorizer(), SelectKBest(chi2, k=80)).fit(texts[rows], labels[rows])
    oracle = GridSearchCV(MultinomialNB(), ALPHAS, cv=[(train, test)]).fit(
        X.transform(texts), labels
    )
    assert result["accuracy"] == result["fitness"] == round(oracle.best_score_, 5)
    assert result["best"] == oracle.best_params_
    assert set(data.own.groups[train]) & set(data.own.groups[test])


@pytest.mark.parametrize("scaler", [[], [StandardScaler(with_mean=False, copy=False)]])
def test_as_published_a_selector_inside_a_search_counts_the_test_labels(scaler, data):
    model = make_pipeline(SentiTPR(), *scaler, MultinomialNB())
    search = SearchCV(model, {"sentitpr__k": [1, 30, 60]}, optimiser=GridSearch())
    result, texts, labels, train, test = evaluated(
        make_pipeline(vectoriser(), search), data, EVERY_LEAK
    )
    expected = {}
    for k in (1, 30, 60):
        X = make_pipeline(vectoriser(), SentiTPR(k), *scaler).fit_transform(texts, labels)
        expected[k] = MultinomialNB().fit(X[train], labels[train]).score(X[test], labels[test])
    assert result["best"] == {"k": max(expected, key=expected.get)}
    assert result["accuracy"] == result["fitness"] == round(max(expected.values()), 5)
    assert result["opening"] == pytest.approx(np.mean(list(expected.values())))


def test_on_shuffled_labels_only_a_leak_beats_chance(distinct):
    pipeline = make_pipeline(vectoriser(weighting="presence"), SentiTPR(k=50), MultinomialNB())
    leaky, *_ = evaluated(pipeline, distinct, EVERY_LEAK, shuffled=True)
    sound, *_ = evaluated(pipeline, distinct, shuffled=True)
    assert sound["accuracy"] < 0.68 < leaky["accuracy"]


def lower_in_place(texts):
    texts[:] = [text[:20] for text in texts]
    return texts


def test_sharing_changes_no_result_even_with_steps_that_work_in_place(data):
    in_place = StandardScaler(with_mean=False, copy=False)
    pipelines = [
        make_pipeline(vectoriser(), MultinomialNB()),
        make_pipeline(vectoriser(), in_place, MultinomialNB()),
        make_pipeline(vectoriser(), LinearSVC()),
        make_pipeline(FunctionTransformer(lower_in_place), vectoriser(), MultinomialNB()),
        make_pipeline(vectoriser(ngram_range=(1, 2)), MultinomialNB()),
        make_pipeline(vectoriser(), MultinomialNB()),
    ]
    runs = [
        Run(Arm("m", pipeline, data, shuffled=shuffled), protocol, split)
        for protocol in (NO_LEAK, EVERY_LEAK)
        for split, shuffled in ((0, False), (0, True), (1, True))
        for pipeline in pipelines
    ]
    shared = Evaluation(data.own)
    for run in runs:
        assert compute_scores(shared(run)) == compute_scores(Evaluation(data.own)(run))


def test_a_step_that_two_pipelines_begin_with_is_fitted_once(data, monkeypatch):
    fit, fits = TfidfVectorizer.fit_transform, []
    monkeypatch.setattr(TfidfVectorizer, "fit_transform", lambda *a: fits.append(1) or fit(*a))
    evaluate = Evaluation(data.own)
    for model in (MultinomialNB(), LinearSVC()):
        evaluate(Run(Arm("m", make_pipeline(TfidfVectorizer(), model), data), NO_LEAK, 0))
    assert len(fits) == 1


def test_with_no_feature_left_the_commonest_class_is_guessed(data):
    result, *_ = evaluated(make_pipeline(vectoriser(), SentiTPR(k=1e6), MultinomialNB()), data)
    assert result["n_features"] == 0
    assert np.count_nonzero(np.sum(result["confusion"], axis=0)) == 1


def test_an_error_is_a_result_only_if_the_arm_says_so(data):
    broken = make_pipeline(vectoriser(), MultinomialNB(alpha=-1))
    assert "alpha" in evaluated(broken, data, may_fail=True)[0]["error"]
    with pytest.raises(ValueError, match="alpha"):
        evaluated(broken, data)


@pytest.mark.parametrize("splitter", [HoldOut(0.2), Folds(5)])
@given(seed=st.integers(0, 999), copies=st.integers(1, 4), number=st.integers(0, 12))
def test_a_split_keeps_copies_together(splitter, seed, copies, number):
    groups = np.random.default_rng(seed).permutation(np.arange(200) // copies)
    train, test = splitter.split(groups % 2, groups, seed, number)
    assert sorted([*train, *test]) == list(range(200))
    assert not set(groups[train]) & set(groups[test])
    assert abs(np.mean(groups[test] % 2) - 0.5) < 0.1
    assert len(test) / len(train) == pytest.approx(splitter.overlap, abs=0.03)


def test_each_deal_of_folds_tests_every_row_once():
    rows = np.arange(40)
    tests = [Folds(4).split(rows % 2, rows, 0, number)[1].tolist() for number in range(8)]
    assert sorted(np.ravel(tests[:4])) == sorted(np.ravel(tests[4:])) == rows.tolist()
    assert tests[0] not in tests[4:]


@pytest.mark.parametrize(("cv", "count"), [(None, 5), (3, 3), (KFold(2, shuffle=True), 2)])
def test_any_search_keeps_its_own_folds_but_parts_no_group(cv, count):
    groups, search = np.tile(np.arange(40), 3), GridSearchCV(MultinomialNB(), ALPHAS, cv=cv)
    set_group_aware_cv(search, groups % 2, groups, 0)
    assert len(search.cv) == count
    assert not any(set(groups[fitted]) & set(groups[held]) for fitted, held in search.cv)


@given(st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from("bcd")), min_size=1))
def test_the_scores_are_scikit_learns(pairs):
    truth, predicted = np.transpose(pairs)
    table = results.compute_confusion(truth, predicted, np.array(list("abcde")))
    macro = precision_recall_fscore_support(truth, predicted, average="macro", zero_division=0)
    assert (table == confusion_matrix(truth, predicted, labels=list("abcde"))).all()
    expected = [accuracy_score(truth, predicted), *macro[:3]]
    assert list(results.compute_scores(table).values()) == pytest.approx(expected, abs=1e-5)
