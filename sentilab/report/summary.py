"""Summarise a paper's results in a few sentences."""

import pandas as pd

from sentilab.harness import verdicts
from sentilab.harness.paper import Paper
from sentilab.harness.statistics import Interval
from sentilab.harness.verdicts import DEPENDS, Claim
from sentilab.report.tables import format_number

NO_EVIDENCE = (
    "This is a quick or changed run, not the one that the book reports, so it gives no verdicts."
)
QUESTIONS = "Does it reproduce?", "Does it help once nothing leaks?"
_ANSWERS = {
    verdicts.REPRODUCED: "Yes.",
    verdicts.WEAKER: "In part: the gain is there, but smaller.",
    verdicts.NOT_REPRODUCED: "No.",
    verdicts.UNSETTLED: "We cannot tell.",
    verdicts.UNCHECKABLE: "It cannot be checked.",
    verdicts.HELPS: "Yes.",
    verdicts.HURTS: "No, it does harm.",
    verdicts.UNDER_A_POINT: "No: if it gains at all, it is by under a point.",
}


def answer_questions(paper: Paper, results: pd.DataFrame) -> list[tuple[str, str]]:
    """Return each of ``QUESTIONS`` with its answer, or nothing if the paper has no claims."""
    claims = paper.claims(results)
    if not claims:
        return []
    subject = paper.subject or paper.method
    gain = describe_gain(paper.gain(results), subject, paper.share_removed(results))
    return list(zip(QUESTIONS, [_describe_reproduction(paper, claims[0]), gain], strict=True))


def _describe_reproduction(paper: Paper, claim: Claim) -> str:
    claimed = f"Its main claim: {paper.in_words(claim.text)}."
    if claim.verdict == DEPENDS:
        assert claim.readings is not None
        lowest, highest = map(format_number, claim.readings.means.agg(["min", "max"]))
        unit = " points" if claim.kind == "lead" else "%"
        sentences = [
            f"It depends on what the paper leaves open: {paper.deciding_choices(claim)}.",
            claimed,
            _describe_result(paper, claim, "Read in the likeliest way"),
            f"Other ways give from {lowest} to {highest}{unit}.",
        ]
    else:
        ours = _describe_result(paper, claim, "Run as it describes") if claim.ours else ""
        sentences = [_ANSWERS[claim.verdict], claimed, ours]
    return " ".join(sentences).strip()


def _describe_result(paper: Paper, claim: Claim, condition: str) -> str:
    assert claim.ours is not None
    ours = claim.ours.confidence_interval.mean
    if claim.kind != "lead":
        return f"{condition}, it gives {format_number(ours)}%."
    side = "ahead" if ours >= 0 else "behind"
    comparison = "" if claim.paper is None else f", where the paper has it {claim.paper:.1f} ahead"
    note = paper.in_words(claim.note)
    return (
        f"{condition}, it is {format_number(abs(ours))} points {side}{comparison}. {note}".strip()
    )


def describe_gain(gain: Interval, subject: str, removed: float = 0) -> str:
    reduction = f", and removes {removed:.0%} of the features" if removed else ""
    answer = _ANSWERS[verdicts.classify_gain(gain)]
    if gain.low > 0 and verdicts.classify_gain(gain) == verdicts.UNDER_A_POINT:
        answer = "A little: it gains under a point."
    mean, low, high = map(format_number, gain)
    return (
        f"{answer} On average, {subject} changes accuracy by {mean} points "
        f"(95% interval: {low} to {high}){reduction}."
    )


def format_results(paper: Paper, results: pd.DataFrame) -> list[str]:
    runs = results.drop_duplicates("key")
    lines = [f"{paper.name}: {len(runs):,} runs, {runs['seconds'].sum() / 60:.1f} CPU-minutes"]
    if not paper.is_as_recorded(results):
        return [*lines, f"  {NO_EVIDENCE}"]
    lines += [f"  {claim.verdict:22} {claim.text}" for claim in paper.claims(results)]
    lines += [f"  {question} {answer}" for question, answer in answer_questions(paper, results)]
    return lines
