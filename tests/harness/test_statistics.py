import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from sentilab.harness.statistics import compute_interval, estimate_mean, estimate_paired_difference

VALUES = st.lists(st.integers(0, 100), min_size=2, max_size=20, unique=True)


def runs_of(cells, overlap=0):
    rows = [(*cell, split, x) for cell, values in cells.items() for split, x in enumerate(values)]
    table = pd.DataFrame(rows, columns=["corpus", "classifier", "split", "accuracy"])
    return table.assign(overlap=overlap)


@given(VALUES)
def test_without_overlap_it_is_the_t_interval(values):
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert compute_interval(values, overlap=0)[1:] == pytest.approx(tuple(expected))


def test_the_correction_worked_by_hand():
    # sd = sqrt(2.5), t(4) = 2.7764, and sqrt(2.5 * (1/5 + 1/4)) = 1.0607
    assert compute_interval([1, 2, 3, 4, 5], 0.25) == pytest.approx(
        (3, 3 - 2.9449, 3 + 2.9449), abs=1e-3
    )


@given(VALUES, VALUES)
def test_two_corpora_pool_as_in_welchs_test_and_no_split_is_dropped(first, second):
    welch = stats.ttest_ind(first, np.negative(second), equal_var=False).confidence_interval()
    pooled = estimate_mean(runs_of({("a", "c"): first, ("b", "c"): second})).confidence_interval
    assert pooled.mean == pytest.approx((np.mean(first) + np.mean(second)) / 2)
    assert pooled[1:] == pytest.approx((welch.low / 2, welch.high / 2))


@given(VALUES)
def test_a_classifier_that_repeats_another_adds_no_certainty(values):
    twice = estimate_mean(
        runs_of({("a", "c"): values, ("a", "d"): values}, 0.25)
    ).confidence_interval
    assert twice == pytest.approx(compute_interval(values, 0.25))


def test_a_lead_is_paired_by_split_and_is_in_points():
    first = runs_of({("a", "c"): [0.6, 0.9, 1.0]}).assign(method="first")
    second = runs_of({("a", "c"): [0.4, 0.8]}).assign(method="second")[::-1]
    found = estimate_paired_difference(
        pd.concat([first, second]), "first", "second"
    ).confidence_interval
    assert found == pytest.approx(compute_interval([20, 10], 0))


def test_the_range_covers_one_more_result_of_uneven_cells():
    rng, covered = np.random.default_rng(0), []
    for _ in range(300):
        luck = rng.normal(size=9)  # of each split of corpus a, for both its classifiers
        cells = {("a", "c"): luck + rng.normal(size=9), ("a", "d"): luck[:6] + rng.normal(size=6)}
        cells["b", "c"] = 3 * rng.normal(size=7)
        one_more = np.mean([values[0] for values in cells.values()])
        ours = estimate_mean(
            runs_of({cell: values[1:] for cell, values in cells.items()})
        ).prediction_interval
        covered.append(ours.low < one_more < ours.high)
    assert np.mean(covered) == pytest.approx(0.95, abs=0.03)


@pytest.mark.parametrize("luck_of_round", [0.2, 3])
def test_with_rounds_of_folds_both_intervals_cover(luck_of_round):
    """All the folds of a round share some luck, as they do a random pool of terms."""
    rng, confidence_interval, prediction_interval = np.random.default_rng(0), [], []
    for _ in range(300):
        one_more, *rounds = luck_of_round * rng.normal(size=(4, 1)) + rng.normal(size=(4, 10))
        runs = runs_of({("a", "c"): np.ravel(rounds)}, 1 / 9)
        ours = estimate_mean(runs.assign(round=runs["split"] // 10))
        confidence_interval.append(ours.confidence_interval.low < 0 < ours.confidence_interval.high)
        prediction_interval.append(
            ours.prediction_interval.low < one_more.mean() < ours.prediction_interval.high
        )
    assert np.mean(confidence_interval) > 0.92
    assert np.mean(prediction_interval) == pytest.approx(0.95, abs=0.035)


@pytest.mark.parametrize("splits", [5, 20])
def test_the_corrected_interval_covers_what_a_learner_scores_on_new_corpora(splits):
    """The learner puts its threshold midway between the class means of one feature."""
    rng, rows, tested = np.random.default_rng(0), 200, 40
    signs = np.resize([1, -1], rows)
    intervals, uncorrected = [], []
    for _ in range(400):
        x = 0.5 * signs + rng.normal(size=rows)
        scores = []
        for _ in range(splits):
            test, train = np.split(rng.permutation(rows), [tested])
            threshold = np.mean([x[train][signs[train] == sign].mean() for sign in (1, -1)])
            scores.append(np.mean(np.sign(x[test] - threshold) == signs[test]))
        intervals.append(compute_interval(scores, tested / (rows - tested)))
        uncorrected.append(compute_interval(scores, 0))
    truth = np.mean([each.mean for each in intervals])

    def coverage(found):
        return np.mean([each.low <= truth <= each.high for each in found])

    assert coverage(intervals) == pytest.approx(0.95, abs=0.035)
    assert coverage(uncorrected) < 0.9


def test_the_range_for_a_mean_of_three_rounds_covers_it():
    rng, covered = np.random.default_rng(0), []
    rounds = np.repeat(range(3), 2)
    runs = pd.DataFrame({"corpus": "a", "split": range(6), "round": rounds, "overlap": 1})
    for _ in range(300):
        ours, theirs = rng.normal(size=(2, 3))
        found = estimate_mean(
            runs.assign(accuracy=ours[rounds], rounds_in_figure=3)
        ).prediction_interval
        covered.append(found.low <= theirs.mean() <= found.high)
    assert 0.92 <= np.mean(covered) <= 0.98
