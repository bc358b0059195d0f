from dataclasses import replace

import numpy as np
import pytest
from sklearn.base import clone

from sentilab.harness.evaluation import Evaluation
from sentilab.harness.protocols import LEAK_FREE, PUBLISHED
from sentilab.papers.parts.three_sets import on_each_set
from sentilab.papers.wrappers import PAPER

SMALL_OPTIONS = {"profile": "quick", "corpora": "rotten-tomatoes", "recipe": "plain", "n_jobs": 1}


def measure_with_scikit_learn(outcome):
    """The best mask's accuracy on the search's split, by scikit-learn alone."""
    ((training, scoring),) = outcome.search.cv
    model = clone(outcome.search.estimator).fit(outcome.X[training], outcome.y[training])
    return on_each_set(outcome) | {
        "set_sizes": np.array([len(training), len(scoring), len(outcome.y_test)]),
        "expected": model.score(outcome.X[scoring], outcome.y[scoring]),
        "expected_held_out": model.score(outcome.X_test, outcome.y_test),
    }


def test_wrapper_arm_with_search_shares_three_sets_with_classifier():
    options = PAPER.options.of(**SMALL_OPTIONS, classifiers="SVM", iterations=12)
    arm = next(arm for arm in PAPER.arms(options, PAPER.pipeline) if arm.method == "GA")
    evaluate = Evaluation(arm.data.load(0))
    for run in map(evaluate, replace(arm, measure=measure_with_scikit_learn).runs()):
        assert run["set_sizes"].tolist() == pytest.approx([180, 60, 60], abs=1)
        assert run["scoring"] == pytest.approx(run["expected"], abs=1e-5)
        assert run["accuracy"] == pytest.approx(run["expected_held_out"], abs=1e-5)
        assert run["progress"]["held_out"][-1] == run["accuracy"]
        assert run["progress"]["iteration"][-1] == 12


def test_results_with_reported_scoring_use_scoring_set_only_as_published():
    runs = PAPER.results(PAPER.options.of(**SMALL_OPTIONS, classifiers="k-NN", reported="scoring"))
    runs = runs[runs["reading"] == "main"]
    for protocol, column in (PUBLISHED, "scoring"), (LEAK_FREE, "held_out"):
        protocol_runs = runs[runs["protocol"] == protocol]
        assert protocol_runs["accuracy"].equals(protocol_runs[column])
    assert not runs["scoring"].equals(runs["held_out"])
