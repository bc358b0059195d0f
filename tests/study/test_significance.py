import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import brentq
from scipy.stats import binom
from sklearn.metrics import accuracy_score, f1_score

from sentilab.study.significance import (
    Answers,
    beats_chance,
    compute_gain_interval,
    compute_score_interval,
)

ROWS = st.lists(st.tuples(*[st.integers(0, 2)] * 3, st.integers(0, 9)), max_size=30).map(
    lambda rows: np.array([(0, 0, 1, 10), (1, 0, 1, 11), (2, 2, 1, 12), *rows]).T
)


def from_confusion(confusion):
    cells = np.indices(np.shape(confusion)).reshape(2, -1)
    truth, predicted = np.repeat(cells, np.ravel(confusion), axis=1)
    return Answers.of(truth, predicted, truth, np.arange(len(truth)))


@given(ROWS)
def test_scores_are_scikit_learns_with_each_group_weighing_one(rows):
    truth, predicted, _, groups = rows
    answers, weights = Answers.of(*rows), 1 / np.bincount(groups)[groups]
    accuracy = accuracy_score(truth, predicted, sample_weight=weights)
    macro_f1 = f1_score(truth, predicted, average="macro", sample_weight=weights)
    assert answers.score("accuracy") == pytest.approx(accuracy)
    assert answers.score("macro_f1") == pytest.approx(macro_f1)


@given(ROWS)
def test_more_copies_change_no_interval(rows):
    once, often = Answers.of(*rows), Answers.of(*np.repeat(rows, 4, axis=1))
    for bounds in (compute_score_interval, compute_gain_interval):
        assert bounds(often, "macro_f1") == pytest.approx(bounds(once, "macro_f1"), abs=0.03)


@pytest.mark.parametrize(("right", "wrong"), [(4, 0), (6, 2), (30, 20), (800, 200)])
def test_the_interval_for_accuracy_is_the_mid_p_binomial(right, wrong):
    def tail(p, size):
        return binom.sf(right, right + wrong, p) + binom.pmf(right, right + wrong, p) / 2 - size

    low = brentq(tail, 0, 1, args=0.025)
    high = brentq(tail, 0, 1, args=0.975) if wrong else 1
    found = compute_score_interval(
        from_confusion(np.array([[right, wrong], [wrong, right]]) // 2), "accuracy"
    )
    assert (found.low, found.high) == pytest.approx((low, high), abs=0.05 * (high - low))


def test_agreeing_on_a_few_rows_does_not_prove_two_methods_equal():
    gain = compute_gain_interval(from_confusion([[5, 0], [0, 5]]), "accuracy")
    assert gain.mean == 0
    assert gain.low < -0.15 and gain.high > 0.15


@pytest.mark.parametrize(
    ("sizes", "recall"), [((100, 3), (0.97, 0.5)), ((3,) * 15, (0.6,) * 15)], ids=["rare", "many"]
)
def test_macro_f1_is_covered_when_classes_are_small(sizes, recall):
    classes, recall = len(sizes), np.array(recall)[:, None]
    chances = np.where(np.eye(classes), recall, (1 - recall) / (classes - 1))
    expected = chances * np.array(sizes)[:, None]
    truth = np.mean(2 * expected.diagonal() / (expected.sum(axis=0) + expected.sum(axis=1)))
    random = np.random.default_rng(0)
    found = [
        compute_score_interval(from_confusion(random.multinomial(sizes, chances)), "macro_f1")
        for _ in range(40)
    ]
    assert sum(not each.low <= truth <= each.high for each in found) <= 5


def test_chance_allows_for_uneven_classes():
    assert not beats_chance(from_confusion([[950, 0], [50, 0]]), 0.95)
    assert not beats_chance(from_confusion([[392, 0], [7, 1]]), 0.99)
    assert beats_chance(from_confusion([[800, 150], [10, 40]]), 0.999)
