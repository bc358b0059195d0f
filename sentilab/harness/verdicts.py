"""The two rules: whether a paper's claim reproduces, and whether its method helps."""

from dataclasses import dataclass
from math import isclose, isnan
from typing import Literal

import pandas as pd

from sentilab.harness.readings import Readings
from sentilab.harness.statistics import Estimate, Interval, exclude_controls

REPRODUCED, WEAKER, NOT_REPRODUCED = "reproduced", "weaker", "not reproduced"
DEPENDS, UNSETTLED, UNCHECKABLE = "depends on the reading", "unsettled", "cannot be checked"
HELPS, UNDER_A_POINT, HURTS = "helps", "gains under a point", "hurts"
POINT = 1.0  # a gain of less is too small to be called help
WIDEST = 20.0  # points; falling inside a wider range is no evidence for a figure
NEARLY = 0.9  # of the largest effect on a verdict
Kind = Literal["score", "lead", "value"]


@dataclass(frozen=True)
class Claim:
    """A statement of a paper, with the paper's own number beside ours, both in points.

    Parameters
    ----------
    text : str
        What the paper says.
    source : str
        Where it says so.
    kind : {"score", "lead", "value"}, default="score"
        To pass a score or a lead is to reproduce it. A value, such as a share of terms removed,
        must lie within our range.
    paper : float, optional
        A lead may be claimed without a size.
    ours : Estimate, optional
        Under the paper's protocol and the main reading. Without it the claim cannot be checked.
    readings : Readings, optional
        The same quantity under every reading.
    note : str, optional
    """

    text: str
    source: str
    kind: Kind = "score"
    paper: float | None = None
    ours: Estimate | None = None
    readings: Readings | None = None
    note: str = ""

    @classmethod
    def of(
        cls,
        text: str,
        source: str,
        kind: Kind,
        runs: pd.DataFrame,
        paper: float | None = None,
        note: str = "",
    ) -> "Claim":
        """Judged on the column ``points`` of runs under the paper's protocol, in any readings."""
        readings = Readings.of(exclude_controls(runs))
        return cls(text, source, kind, paper, readings.main, readings, note)

    @property
    def was_run(self) -> bool:
        """False if it is about corpora or classifiers that were left out."""
        return self.ours is None or not isnan(self.ours.confidence_interval.mean)

    @property
    def verdict(self) -> str:
        if self.ours is None or not self.was_run:
            return UNCHECKABLE
        main = self._judge(self.ours)
        verdicts = {main, *self._judge_readings()}
        if main != NOT_REPRODUCED:  # which must hold under every reading
            verdicts.discard(UNSETTLED)
        return DEPENDS if len(verdicts) > 1 else main

    @property
    def deciding_choices(self) -> list[str]:
        """The open choice on which the verdict turns most, and any that matter nearly as much."""
        assert self.readings is not None
        verdicts = pd.get_dummies(self._judge_readings(), dtype=float)
        effects = pd.concat([self.readings.effects(verdicts[name]) for name in verdicts])
        largest = effects.groupby(level=0, sort=False).max()
        return list(largest.index[largest >= NEARLY * largest.max()])

    def _judge_readings(self) -> list[str]:
        return [] if self.readings is None else list(map(self._judge, self.readings.estimates))

    def _judge(self, ours: Estimate) -> str:
        mean, low, high = ours.prediction_interval
        claimed = self.paper or 0.0
        if isnan(low):
            return UNSETTLED
        if self.kind == "lead":
            return _judge_lead(ours, claimed)
        if self.kind == "score" and mean >= claimed:
            return REPRODUCED
        if not low <= claimed <= high:
            return NOT_REPRODUCED
        return REPRODUCED if high - low <= WIDEST or mean == claimed else UNSETTLED


def _judge_lead(ours: Estimate, claimed: float) -> str:
    is_within_reach = claimed <= ours.prediction_interval.high
    if is_within_reach and ours.confidence_interval.mean > 0:
        is_too_wide = ours.prediction_interval.high - ours.prediction_interval.low > WIDEST
        is_in_doubt = ours.confidence_interval.low <= 0 and not isclose(
            ours.confidence_interval.mean, claimed
        )
        return UNSETTLED if is_too_wide and is_in_doubt else REPRODUCED
    if ours.confidence_interval.low > 0:
        return WEAKER
    may_point_the_same_way = ours.confidence_interval.high > 0
    return UNSETTLED if is_within_reach and may_point_the_same_way else NOT_REPRODUCED


def classify_gain(gain: Interval) -> str:
    """For a leak-free gain in points, over the same classifier without the method."""
    if gain.high < 0:
        return HURTS
    if gain.high < POINT:
        return UNDER_A_POINT
    return HELPS if gain.low > 0 else UNSETTLED
