"""A run that is a whole cross-validation, against scikit-learn's own tools."""

import gc
import weakref
from dataclasses import replace

import numpy as np
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.feature_selection import SelectKBest, chi2
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

from sentilab import SearchCV
from sentilab.harness import measures
from sentilab.harness.arms import Arm, Run
from sentilab.harness.evaluation import Evaluation
from sentilab.harness.protocols import EVERY_LEAK, NO_LEAK
from sentilab.harness.runner import Runner
from sentilab.harness.splitters import AllFolds, Folds
from sentilab.harness.workers import Workers
from sentilab.optimisers import GridSearch
from sentilab.text import vectoriser

ALPHAS = {"alpha": [0.01, 0.1, 1, 10]}
SEARCH = make_pipeline(vectoriser(), SearchCV(MultinomialNB(), ALPHAS, optimiser=GridSearch()))


def filtered(size):
    return make_pipeline(vectoriser(), SelectKBest(chi2, k=size), MultinomialNB())


def test_leak_free_each_fold_is_scikit_learns_also_when_steps_are_shared(data):
    evaluate = Evaluation(data.own)
    for size in (50, 50, 200):
        run = Run(Arm("m", filtered(size), data, splitter=AllFolds(3)), NO_LEAK, 1)
        labels, _, splits = evaluate.rows(run)
        expected = cross_val_score(filtered(size), data.own.texts, labels, cv=splits)
        assert evaluate(run)["folds"]["accuracy"] == pytest.approx(expected, abs=1e-5)


def test_as_published_all_the_folds_steer_one_search(data):
    evaluate = Evaluation(data.own)
    run = Run(Arm("m", SEARCH, data, splitter=AllFolds(3, rounds=2)), EVERY_LEAK, 0)
    labels, _, splits = evaluate.rows(run)
    X = vectoriser().fit_transform(data.own.texts)
    expected = GridSearchCV(MultinomialNB(), ALPHAS, cv=splits).fit(X, labels)
    found = evaluate(run)
    assert len(splits) == 6
    assert found["best"] == expected.best_params_
    assert found["fitness"] == pytest.approx(expected.best_score_, abs=1e-5)
    assert np.mean(found["folds"]["accuracy"]) == pytest.approx(expected.best_score_, abs=1e-5)


def classifiers_kept(arm, will_be_reused):
    """How many of the folds' classifiers are still in memory after a run as published."""
    fitted = []

    def watch(outcome):
        fitted.append(weakref.ref(outcome.steps[-1]))
        return {}

    evaluate = Evaluation(arm.data.own)
    evaluate.shared.will_be_reused = will_be_reused
    evaluate(Run(replace(arm, measure=watch), EVERY_LEAK, 0))
    gc.collect()
    return sum(classifier() is not None for classifier in fitted)


def test_only_a_baseline_that_a_later_run_may_need_stays_in_memory(data):
    tuned = Arm("m", SEARCH, data, splitter=AllFolds(3))
    plain = replace(tuned, pipeline=filtered(50))
    assert classifiers_kept(tuned, will_be_reused=True) == 0
    assert classifiers_kept(plain, will_be_reused=True) == 3
    assert classifiers_kept(plain, will_be_reused=False) == 0


def test_its_table_is_that_of_a_run_for_each_fold(data, tmp_path):
    runner = Runner("folds", Workers(1), directory=tmp_path)
    whole = runner([Arm("m", SEARCH, data, range(2), AllFolds(3), [NO_LEAK])])
    apart = runner([Arm("m", SEARCH, data, range(6), Folds(3), [NO_LEAK])])
    columns = ["split", "overlap", "accuracy", "macro_f1", "test_rows", "n_features", "best"]
    assert whole[columns].equals(apart[columns])
    assert whole["round"].tolist() == [0, 0, 0, 1, 1, 1]
    assert whole["key"].nunique() == 2


def test_the_trials_keep_a_tiny_setting(data):
    alphas = [1e-9, 1e-7, 0.1]
    search = SearchCV(MultinomialNB(), {"alpha": alphas}, optimiser=GridSearch())
    pipeline = make_pipeline(vectoriser(), search)
    arm = Arm("m", pipeline, data, splitter=AllFolds(3), measure=measures.trials)
    assert Evaluation(data.own)(Run(arm, EVERY_LEAK, 0))["trials"]["alpha"] == alphas


def test_a_chosen_step_that_cross_validates_gets_each_folds_own_rows(data):
    calibrated = CalibratedClassifierCV(MultinomialNB(), cv=3)
    search = SearchCV(calibrated, {"estimator__alpha": [0.1]}, optimiser=GridSearch())

    def folds(last, measure):
        arm = Arm(
            "m", make_pipeline(vectoriser(), last), data, splitter=AllFolds(7), measure=measure
        )
        return Evaluation(data.own)(Run(arm, EVERY_LEAK, 0))["folds"]["accuracy"]

    plain = CalibratedClassifierCV(MultinomialNB(alpha=0.1), cv=3)
    assert folds(search, measures.trials) == folds(plain, None)


def test_verify_compares_last_fold_of_whole_validation(data, tmp_path):
    arms = [Arm("m", filtered(50), data, [0], AllFolds(3), [NO_LEAK])]
    runner = Runner("folds", Workers(1), directory=tmp_path)
    runner(arms)
    assert not runner.verify(arms).differing_runs
    (record,) = runner.user_store.read_records()
    record["result"]["folds"]["accuracy"][-1] += 0.01
    runner.user_store.replace_all([record])
    assert len(runner.verify(arms).differing_runs) == 1
