"""The usual kinds of claim, made from our runs and a paper's table of scores."""

from collections.abc import Sequence

import pandas as pd

from sentilab.harness.readings import MAIN
from sentilab.harness.statistics import CELL, add_points, exclude_controls, pair_runs
from sentilab.harness.verdicts import Claim


def reaches(text: str, source: str, runs: pd.DataFrame, accuracy: float, note: str = "") -> Claim:
    """That the runs have this accuracy, in percent."""
    return Claim.of(text, source, "score", add_points(runs), accuracy, note)


def beats(
    text: str,
    source: str,
    runs: pd.DataFrame,
    first: object,
    rivals: Sequence[object],
    *,
    by: str = "method",
    printed: pd.DataFrame | None = None,
    note: str = "",
) -> Claim:
    """That one method is more accurate than all its rivals, and so than the closest of them.

    With ``by``, they are values of another column. ``printed`` is the paper's table of scores, from
    which comes the paper's own lead over its closest rival.
    """
    pairs = pd.concat(
        pair_runs(exclude_controls(runs), first, rival, by=by).assign(rival=number)
        for number, rival in enumerate(rivals)
    )
    main = pairs[pairs["reading"] == MAIN]
    if main.empty:
        return Claim.of(text, source, "lead", main)

    cell = [name for name in CELL if name in pairs]
    by_cell = pairs.groupby(["reading", "rival", *cell])["points"].mean()
    leads = by_cell.groupby(["reading", "rival"]).mean().unstack()
    closest = leads.dropna().idxmin(axis="columns")  # for each reading that ran every rival
    if len(rivals) > 1:
        rival = rivals[closest[MAIN]]
        name = f"{rival:,} {by}" if isinstance(rival, int) else rival
        note = f"We compare with {name}, the best of the others. {note}".strip()

    claimed = None
    if printed is not None:
        found = [
            compute_reported_lead(printed, rival_runs, {by: rivals[n]})
            for n, rival_runs in main.groupby("rival")
        ]
        claimed = min((lead for lead in found if lead is not None), default=None)
    over_closest = pairs[pairs["rival"] == pairs["reading"].map(closest)]
    return Claim.of(text, source, "lead", over_closest, claimed, note)


def compute_reported_mean(printed: pd.DataFrame, runs: pd.DataFrame, column: str) -> float | None:
    """The paper's mean over the cells that these runs are in, if it prints them all."""
    cells = runs[[name for name in CELL if name in printed]].drop_duplicates()
    figures = cells.merge(printed, how="left")[column]
    return None if figures.empty or figures.isna().any() else float(figures.mean())


def compute_reported_lead(
    printed: pd.DataFrame, runs: pd.DataFrame, rival: dict[str, object]
) -> float | None:
    """Its mean accuracy over those cells, less that over the same cells with ``rival``."""
    score = compute_reported_mean(printed, runs, "accuracy")
    rival_score = compute_reported_mean(printed, runs.assign(**rival), "accuracy")
    return None if score is None or rival_score is None else score - rival_score
