import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sentilab.harness.claims import beats
from sentilab.harness.readings import Readings, build_reading_tags
from sentilab.harness.statistics import Estimate, Interval, estimate_mean
from sentilab.harness.verdicts import Claim, classify_gain


def ours(mean, sure=1, one_more=2):
    return Estimate(*(Interval(mean, mean - half, mean + half) for half in (sure, one_more)))


@pytest.mark.parametrize(
    ("kind", "paper", "found", "verdict"),
    [
        ("score", 81, ours(80), "reproduced"),
        ("score", 70, ours(80), "reproduced"),
        ("score", 82.1, ours(80), "not reproduced"),
        ("score", 90, ours(80, 10, 15), "unsettled"),
        ("score", 81, ours(80, np.nan, np.nan), "unsettled"),
        ("value", 70, ours(80), "not reproduced"),
        ("value", 79, ours(80), "reproduced"),
        ("lead", 0.2, ours(0.1), "reproduced"),
        ("lead", 3, ours(9), "reproduced"),
        ("lead", 16.8, ours(1.5), "weaker"),
        ("lead", 16.8, ours(0.9), "not reproduced"),
        ("lead", 1, ours(-0.5), "unsettled"),
        ("lead", None, ours(0.5), "reproduced"),
        ("lead", None, ours(1, 30, 60), "unsettled"),
        ("lead", None, ours(40, 30, 60), "reproduced"),
        ("lead", None, ours(-1.5), "not reproduced"),
        ("score", 80, None, "cannot be checked"),
    ],
)
def test_the_rule(kind, paper, found, verdict):
    assert Claim("", "", kind, paper, found).verdict == verdict


@pytest.mark.parametrize("kind", ["score", "value", "lead"])
@given(paper=st.floats(1e-4, 100), spread=st.floats(0, 30))
def test_a_papers_own_number_is_never_rejected(kind, paper, spread):
    assert Claim("", "", kind, paper, ours(paper, spread / 2, spread)).verdict == "reproduced"


def test_readings_that_disagree_name_the_choice_that_decides():
    choices = pd.DataFrame({"stemmer": list("abab"), "scaler": list("xxyy")})

    def claim(means):
        readings = Readings(choices, list(map(ours, means)), ours(means[0]))
        return Claim("", "", "score", 90, ours(means[0]), readings)

    assert claim([80, 81, 82, 83]).verdict == "not reproduced"
    assert claim([80, 81, 89, 91]).verdict == "depends on the reading"
    assert claim([80, 81, 89, 91]).deciding_choices == ["scaler"]
    assert claim([80, 81, 82, 91]).deciding_choices == ["stemmer", "scaler"]  # it needs both


def test_a_claim_is_not_rejected_while_some_reading_leaves_it_open():
    readings = Readings(pd.DataFrame({"weight": ["on", "off"]}), [ours(-2), ours(-0.5)], ours(-2))
    assert Claim("", "", "lead", None, ours(-2), readings).verdict == "depends on the reading"


def cell(points, corpus="a", **choices):
    tags = build_reading_tags(choices) if choices else {"reading": "main"}
    rows = [{"split": split, "points": value, **tags} for split, value in enumerate(points)]
    return pd.DataFrame(rows).assign(corpus=corpus, overlap=0)


def test_a_reading_with_fewer_splits_is_placed_by_its_distance_from_the_main_one():
    runs = [cell([70, 72, 80, 82]), cell([70, 72], scaler="x"), cell([73, 73], scaler="y")]
    readings = Readings.of(pd.concat(runs))
    assert readings.means.tolist() == [76, 78]
    assert readings.effects().to_dict() == {"scaler": 2}


def test_a_reading_with_enough_results_has_its_own_interval():
    steady = cell([90, 90.1, 90, 90.1, 90], scaler="y")
    readings = Readings.of(pd.concat([cell([70, 75, 80, 85, 90, 95]), steady, steady[:1]]))
    assert readings.estimates == [estimate_mean(steady, "points")]


def test_under_each_reading_the_rival_is_the_one_that_comes_closest_there():
    def runs(accuracies, **choices):
        for method, accuracy in zip("ABC", accuracies, strict=False):
            yield cell([0, 0], **choices).assign(method=method, accuracy=accuracy)

    table = [*runs([0.8, 0.82, 0.81]), *runs([0.83, 0.82, 0.9], x=1), *runs([0.9, 0.8], x=2)]
    claim = beats("", "", pd.concat(table), "A", ["B", "C"])
    assert claim.readings.means.tolist() == pytest.approx([-7])
    assert claim.verdict == "not reproduced"


def test_a_reading_counts_only_if_it_was_run_on_every_cell_of_the_claim():
    runs = [
        cell([70, 72]),
        cell([80, 82], "b"),
        cell([74], scaler="x"),
        cell([80], "b", scaler="x"),
    ]
    readings = Readings.of(pd.concat([*runs, cell([99], scaler="y")]))
    assert readings.choices["scaler"].tolist() == ["x"]
    assert readings.means.tolist() == [78]


def test_to_beat_several_rivals_is_to_beat_the_closest_for_us_and_for_the_paper():
    accuracies = {"new": [0.8, 0.9], "near": [0.79, 0.87], "far": [0.6, 0.7]}
    runs = pd.concat(
        cell(values).assign(method=method, accuracy=values) for method, values in accuracies.items()
    )
    printed = pd.DataFrame({"corpus": "a", "method": list(accuracies), "accuracy": [90, 70, 85]})
    claim = beats("", "", runs, "new", ["far", "near", "absent"], printed=printed)
    assert claim.ours.confidence_interval.mean == pytest.approx(2)
    assert claim.paper == 5
    assert "near" in claim.note
    assert beats("", "", runs.assign(corpus="b"), "new", ["far"], printed=printed).paper is None
    assert not beats("", "", runs, "new", ["absent"]).was_run


@pytest.mark.parametrize(
    ("low", "high", "answer"),
    [
        (0.5, 4, "helps"),
        (0.1, 0.9, "gains under a point"),
        (-3, 0.9, "gains under a point"),
        (-3, -0.1, "hurts"),
        (-0.1, 1.1, "unsettled"),
        (np.nan, np.nan, "unsettled"),
    ],
)
def test_whether_it_helps(low, high, answer):
    assert classify_gain(Interval((low + high) / 2, low, high)) == answer


def test_a_lead_is_not_reproduced_by_a_range_that_holds_anything():
    ours = Estimate(Interval(4, -45, 53), Interval(4, -70, 78))
    assert Claim("It leads", "Table 1", "lead", 10, ours).verdict == "unsettled"
