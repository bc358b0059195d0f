"""A small run of ``make bench ONLY=calibration``, and a check of the recorded full one."""

import json
import runpy

import pytest
from scipy.stats import binom

from sentilab.paths import DATA


def most_misses(studies):
    """What a rate of 5% exceeds once in a hundred times."""
    return binom.ppf(0.99, studies, 0.05)


def check(row):
    counts = dict.fromkeys(["macro_f1", "accuracy", "fold_gain"], row["studies"])
    for name, studies in (counts | {"gain": row["rival_chosen"]}).items():
        assert not studies or round((1 - row[name]) * studies) <= most_misses(studies), name
    if row["scenario"].startswith("Random labels"):
        assert round(row["beats_chance"] * row["studies"]) <= most_misses(row["studies"])


@pytest.mark.parametrize("scenario", ["Random labels, copies", "Random labels, 9 to 1, copies"])
def test_a_few_studies(scenario, root):
    calibrate = runpy.run_path(str(root / "benchmarks" / "calibration.py"))["calibrate"]
    check(calibrate(scenario, studies=12, n_jobs=1)._asdict())


def test_the_recorded_studies():
    rows = json.loads((DATA / "benchmarks" / "calibration.json").read_bytes())["rows"]
    assert rows
    for row in rows:
        assert row["studies"] >= 200
        check(row)
