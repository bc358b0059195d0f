"""The recorded runs of each paper, and the verdicts that rest on them."""

from dataclasses import replace

import pandas as pd
import pytest

from sentilab import papers
from sentilab.harness.paper import main_runs
from sentilab.harness.readings import MAIN
from sentilab.harness.statistics import CELL
from sentilab.harness.verdicts import NOT_REPRODUCED, REPRODUCED, UNSETTLED, WEAKER
from sentilab.paths import RECORDED_ONLY

PAPER_NAMES = papers.names()
OFFSET = 0.01  # in points; nonzero, because the verdict rule has a special case for equality
WIDE_RANGE_CLAIMS = {"wrappers": ["Selection raises k-NN's accuracy on sentiment140"]}
pytestmark = pytest.mark.xdist_group("claims")


@pytest.fixture(scope="module", params=PAPER_NAMES)
def recorded(request):
    paper = papers.load(request.param)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(RECORDED_ONLY, "1")
        results = paper.results()
    return paper, results, paper.claims(results)


def test_results_with_default_options_equal_recorded_runs(recorded):
    paper, results, _ = recorded
    assert paper.is_as_recorded(results)


def test_claims_on_recorded_runs_are_all_run_and_unique(recorded):
    *_, claims = recorded
    assert all(claim.was_run for claim in claims)
    assert len({claim.text for claim in claims}) == len(claims)


def test_claims_when_not_reproduced_have_several_readings(recorded):
    *_, claims = recorded
    for claim in claims:
        if claim.verdict == NOT_REPRODUCED:
            assert (claim.readings.means != claim.ours.confidence_interval.mean).any(), claim.text


def get_verdict_at_mean(claim, mean):
    """The verdict on the main reading alone, with our intervals shifted to ``mean``."""
    return replace(claim, ours=claim.ours.shift_to(mean), readings=None).verdict


def test_verdict_with_mean_just_below_claimed_value_is_reproduced_unless_range_is_wide(recorded):
    paper, _, claims = recorded
    verdicts = {
        claim.text: get_verdict_at_mean(claim, claim.paper - OFFSET)
        for claim in claims
        if claim.ours is not None and claim.paper is not None
    }
    exceptions = {text: verdict for text, verdict in verdicts.items() if verdict != REPRODUCED}
    assert exceptions == dict.fromkeys(WIDE_RANGE_CLAIMS.get(paper.name, []), UNSETTLED)


def test_verdict_with_range_just_below_claimed_value_is_weaker_or_not_reproduced(recorded):
    *_, claims = recorded
    for claim in claims:
        if claim.ours is not None:
            mean, _, high = claim.ours.prediction_interval
            shifted_mean = (claim.paper or 0) - (high - mean) - OFFSET
            assert get_verdict_at_mean(claim, shifted_mean) in {WEAKER, NOT_REPRODUCED}, claim.text


def test_verdict_with_small_lead_and_no_claimed_size_is_reproduced_or_unsettled(recorded):
    *_, claims = recorded
    for claim in claims:
        if claim.ours is not None and claim.paper is None:
            assert get_verdict_at_mean(claim, OFFSET) in {REPRODUCED, UNSETTLED}, claim.text


def test_claims_with_results_shifted_to_reported_table_are_reproduced(recorded):
    paper, results, _ = recorded
    if "scores" not in paper.figures:
        pytest.skip("Our copy of the paper has no table of scores.")
    table = paper.reported("scores").set_index(list(CELL))["accuracy"] / 100
    runs = results[results["reading"] == MAIN]
    reported = runs.join(table.rename("printed"), on=list(CELL))["printed"]
    cell_means = runs.groupby([*CELL, "part", "protocol"])["accuracy"].transform("mean")
    shifted_claims = paper.claims(
        runs.assign(accuracy=runs["accuracy"] + (reported - cell_means).fillna(0))
    )
    table_claims = [
        claim
        for claim in shifted_claims
        if claim.ours and claim.paper == pytest.approx(claim.ours.confidence_interval.mean)
    ]
    assert table_claims[0] is shifted_claims[0]
    assert {claim.verdict for claim in table_claims} == {REPRODUCED}


@pytest.mark.parametrize(
    ("bat_lead", "verdict"),
    [(0, REPRODUCED), (0.01, REPRODUCED), (0.1, NOT_REPRODUCED), (-0.1, NOT_REPRODUCED)],
)
def test_similar_gain_claim_by_gap_is_reproduced_only_if_small(monkeypatch, bat_lead, verdict):
    monkeypatch.setenv(RECORDED_ONLY, "1")
    paper = papers.load("wrappers")
    results = paper.results()
    results["accuracy"] += bat_lead * (results["method"] == "Bat")
    (claim,) = [claim for claim in paper.claims(results) if "about as much" in claim.text]
    assert claim.verdict == verdict


def test_claims_and_gain_with_shuffled_runs_are_unchanged(recorded):
    paper, results, claims = recorded
    controls = results[results["part"] != "shuffled"].assign(shuffled=True, accuracy=0.5)
    mixed = pd.concat([results, controls], ignore_index=True)
    assert main_runs(mixed).equals(main_runs(results))
    assert paper.gain(mixed) == paper.gain(results)
    assert [repr(claim.ours) for claim in paper.claims(mixed)] == [repr(c.ours) for c in claims]
