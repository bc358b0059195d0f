"""Display prose, tables, figures and verdicts in a notebook."""

import warnings
from inspect import cleandoc
from typing import Any

import matplotlib as mpl
import matplotlib.pyplot as plt
import pandas as pd
from IPython import get_ipython
from IPython.display import HTML, Markdown, display
from matplotlib.figure import Figure

from sentilab.errors import InputError
from sentilab.harness import verdicts
from sentilab.harness.paper import Paper
from sentilab.harness.verdicts import DEPENDS, Claim
from sentilab.report import markup
from sentilab.report.panels import STYLE
from sentilab.report.summary import NO_EVIDENCE, answer_questions
from sentilab.report.tables import Formatters

# Libraries that import tqdm.auto would print this, with a local path, into the page.
warnings.filterwarnings("ignore", "IProgress not found")
mpl.rcParams.update(STYLE)  # for figures that a notebook draws directly

_MEANINGS = {
    verdicts.REPRODUCED: "*Reproduced* means that the paper's number is in our range, or that we "
    "do better. A lead must point the same way on average, though a single result may not.",
    verdicts.WEAKER: "*Weaker* means that the lead is there, but smaller than claimed.",
    DEPENDS: "A verdict *depends* on a choice if another reading of the paper changes it.",
    verdicts.UNSETTLED: "*Unsettled* means that our results vary too much to tell.",
}


def shorten_input_errors() -> None:
    """Make IPython report an ``InputError`` in one line. The cell still fails."""

    def report_error(shell: Any, kind: Any, error: Any, traceback: Any, **_: Any) -> None:
        error._render_traceback_ = lambda: [f"{kind.__name__}: {error}"]
        shell.showtraceback((kind, error, traceback))

    if shell := get_ipython():
        shell.set_custom_exc((InputError,), report_error)


def text(markdown: str) -> None:
    display(Markdown(cleandoc(markdown)))


def table(
    frame: pd.DataFrame,
    caption: str,
    *,
    digits: int = 1,
    formatters: Formatters | None = None,
    fold: bool = False,
) -> None:
    """Display ``markup.table``, unless ``frame`` is empty, as it can be with fewer corpora."""
    if not frame.empty:
        html = markup.table(frame, caption, digits=digits, formatters=formatters, fold=fold)
        display(HTML(str(html)))


def figure(plot: Figure, caption: str, alt: str, *, fold: bool = False) -> None:
    """Display ``markup.figure``, and close ``plot`` in pyplot."""
    # At the end of the cell, pyplot would display an open figure again, and each copy of it.
    plt.close(plot)
    display(HTML(str(markup.figure(plot, caption, alt, fold=fold))))


class Opening:
    """A placeholder output at the top of a chapter, updated once the results are computed."""

    def __init__(self) -> None:
        placeholder = Markdown("*Run all cells to see the findings.*")
        self.handle: Any = display(placeholder, display_id=True)

    def fill(self, paper: Paper, results: pd.DataFrame, finding: str = "") -> None:
        """Display the two answers and ``finding`` for the recorded run, else ``NO_EVIDENCE``."""
        parts = [f"**{NO_EVIDENCE}**"]
        if paper.is_as_recorded(results):
            answers = answer_questions(paper, results)
            parts = [f"**{question}** {answer}" for question, answer in answers]
            parts.append(cleandoc(finding))
        self.handle.update(Markdown("\n\n".join(parts)))


def claims_table(paper: Paper, results: pd.DataFrame) -> None:
    """Display each claim's reported and computed value and, for the recorded run, its verdict."""
    claims = [claim for claim in paper.claims(results) if claim.was_run]
    is_recorded = paper.is_as_recorded(results)
    if not is_recorded:  # a claim without a value has only a note, about the recorded run
        claims = [claim for claim in claims if claim.ours]
    rows = pd.DataFrame(
        {
            "Claim": f"{claim.text} ({claim.source}). {claim.note}".strip(),
            "Paper": claim.paper,
            "Ours": claim.ours and claim.ours.prediction_interval,
            **({"Verdict": _format_verdict(paper, claim)} if is_recorded else {}),
        }
        for claim in claims
    )
    caption = (
        "The paper's claims, in percent or in points. Ours is our mean under the paper's protocol. "
        "A paper reports one result, so here the brackets hold the range in which one more result "
        "of ours would fall, 95 times in 100."
    )
    table(rows.dropna(axis="columns", how="all"), caption)
    if is_recorded:
        used = {claim.verdict for claim in claims}
        text(" ".join(meaning for verdict, meaning in _MEANINGS.items() if verdict in used))


def _format_verdict(paper: Paper, claim: Claim) -> str:
    if claim.verdict == DEPENDS:
        return f"depends on {paper.deciding_choices(claim)}"
    return claim.verdict


def cost(results: pd.DataFrame) -> None:
    runs = results.drop_duplicates("key")
    minutes = runs["seconds"].sum() / 60
    text(f"This page rests on {len(runs):,} runs, which took {minutes:,.0f} CPU-minutes.")
