import pytest

from sentilab.harness.arms import Arm
from sentilab.harness.datasets import Dataset
from sentilab.harness.options import Options
from sentilab.papers.parts.arm_grid import ArmGrid, list_readings


def build_arm(point):
    tags = {"classifier": point.classifier}
    return Arm(point.method, point.pipeline(point.options), point.data, point.splits, tags=tags)


def build_grid(**fields):
    """A grid in which each arm's ``pipeline`` is the recipe that it was built with."""
    options = Options(classifiers=["SVM", "NB"], recipe="plain")
    return ArmGrid(build_arm, options, lambda options: options.recipe, Dataset("imdb"), **fields)


@pytest.mark.parametrize(
    ("axis_order", "expected"),
    [
        (("reading", "classifier", "method"), ["SVM b", "SVM a", "NB b", "NB a"]),
        (("reading", "method", "classifier"), ["SVM b", "NB b", "SVM a", "NB a"]),
    ],
)
def test_build_arms_with_axis_order_varies_last_axis_fastest(axis_order, expected):
    arms = build_grid(axis_order=axis_order).build_arms(["b", "a"])
    assert [f"{arm.tags['classifier']} {arm.method}" for arm in arms] == expected


def test_build_arms_with_readings_applies_and_tags_their_choices():
    grid = build_grid().with_options(classifiers=["NB"])
    main_arm, reading_arm = grid.build_arms(["a"], 2, [{}, {"recipe": "porter"}], part="curve")
    assert (main_arm.pipeline, reading_arm.pipeline) == ("plain", "porter")
    assert main_arm.tags == {"classifier": "NB", "part": "curve"}
    expected = main_arm.tags | {"reading": "porter", "choices": {"recipe": "porter"}}
    assert reading_arm.tags == expected


def test_build_arms_with_repeats_or_arm_fields_overrides_split_count():
    grid = build_grid()
    repeated = grid.with_options(repeats=2)
    one_split = repeated.with_arm_fields(splits=[0])
    splits = [next(each.build_arms(["a"], 3)).splits for each in (grid, repeated, one_split)]
    assert splits == [range(3), range(2), [0]]


def test_list_readings_with_unsorted_keys_keeps_declared_order():
    readings = list_readings({"z": (2, 1), "a": (4, 3)}, {"z": 0, "m": 5, "a": 0})
    actual = [tuple(reading.values()) for reading in readings]
    assert actual == [(2, 5, 4), (2, 5, 3), (1, 5, 4), (1, 5, 3)]
