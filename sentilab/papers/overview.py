"""Exhibits for the book's pages that cover several papers, corpora or benchmarks."""

import json
from collections.abc import Iterable
from functools import cache

import pandas as pd

from sentilab import papers
from sentilab._utils.types import Params
from sentilab.corpora.registry import registry
from sentilab.harness.paper import main_runs
from sentilab.harness.store import RECORDED, Store
from sentilab.papers import head_to_head
from sentilab.paths import DATA, SOURCES
from sentilab.report import aggregate, figures, show, summary
from sentilab.report.tables import Formatters


def list_recorded_papers() -> list[str]:
    """Return the names of the papers in ``_toc.yml``, in its order."""
    contents = (SOURCES / "_toc.yml").read_text(encoding="utf-8").split()
    return [name for word in contents for name in papers.names() if word == f"notebooks/{name}"]


@cache
def _load_results(name: str) -> pd.DataFrame:
    return papers.load(name).results()


def show_main_finding() -> None:
    """Show the front page's three sentences."""
    senti = _load_results("senti").query("corpus == 'polarity-v2' and classifier == 'NB'")
    real, noise = (
        aggregate.average_scores(main_runs(senti, part=part), ["method"])[aggregate.OURS_PUBLISHED]
        for part in ("main", "shuffled")
    )
    gains = head_to_head.compute_gains(main_runs(_load_results("head_to_head")))
    best = max(gains[name].mean for name in head_to_head.FROM_PAPERS)
    show.text(f"""
        **Most of the large gains come from looking at the test texts.** One paper's procedure
        lifts a classifier of film reviews from {real["None"]:.0f}% to {real["SentiTPR"]:.0f}%, but
        it also scores {noise["SentiTPR"]:.0f}% when the labels are shuffled and there is nothing to
        learn. With the test texts kept out, the best of the papers' methods adds {best:.1f} points
        to a plain linear classifier, while a pretrained language model and better features add
        {gains["embed-combined"].mean:.1f}.
    """)


def show_gains_of_papers() -> None:
    gains = {
        (paper.title, label): paper.gain(_load_results(paper.name), protocol)
        for paper in map(papers.load, list_recorded_papers())
        for protocol, label in aggregate.PROTOCOL_NAMES.items()
        if paper is not head_to_head.PAPER
    }
    show.figure(
        figures.intervals(pd.DataFrame(gains).T, "Gain in accuracy (points)"),
        "What each paper's main method adds to the same classifier without it, with 95% intervals. "
        "Each is a mean over that paper's corpora and classifiers.",
        "Each paper's gain as published and leak-free, as dots with intervals.",
    )


def show_answers(name: str) -> None:
    for question, answer in summary.answer_questions(papers.load(name), _load_results(name)):
        show.text(f"**{question}** {answer}")


def show_corpora() -> None:
    sources = registry().corpora
    rows = {name: (source.title, source.rows, source.classes) for name, source in sources.items()}
    table = pd.DataFrame.from_dict(rows, orient="index", columns=["Contents", "Rows", "Classes"])
    show.table(table.rename_axis("Name"), "The corpora that load_corpus knows.")


def show_credits() -> None:
    for name, source in (registry().corpora | registry().lexicons).items():
        note = getattr(source, "note", "")
        show.text(
            f"**[{name}]({source.homepage}).** {source.credit} *Terms:* {source.terms} {note}"
        )


def _format_ratio(ratio: float) -> str:
    return f"{ratio:,.{2 if ratio < 2 else 1}f}×"


def _format_goal(ratio: float) -> str:
    return f"{ratio:,g}×"


def _format_duration(duration: dict[str, float]) -> str:
    seconds = duration["seconds"]
    return f"{seconds:,.1f}\xa0s" if seconds >= 1 else f"{1000 * seconds:.3g}\xa0ms"


def _format_peer_ratios(ratios: dict[str, float]) -> str:
    return "; ".join(f"{_format_ratio(ratio)} {peer}" for peer, ratio in ratios.items())


_FORMATTERS: Formatters = {
    "Worst": _format_ratio,
    "Median": _format_ratio,
    "Goal": _format_goal,
    "Ours": _format_duration,
    "Times as fast": _format_peer_ratios,
}


def _load_benchmark(name: str) -> Params:
    return json.loads((DATA / "benchmarks" / f"{name}.json").read_text(encoding="utf-8"))


def _describe_machine(name: str) -> str:
    record = _load_benchmark(name)
    return f"{record['cpu']} with scikit-learn {record['versions']['scikit-learn']}"


def show_machines() -> None:
    """Show the CPUs and scikit-learn versions of the recorded benchmarks."""
    used = {_describe_machine(path.stem) for path in (DATA / "benchmarks").glob("*.json")}
    show.text(f"We measured on {', and on '.join(sorted(used))}.")


def compute_search_ratios() -> pd.DataFrame:
    """Return a row per search and shape, with its speed-up over the fastest peer as ``ratio``."""
    rows = pd.DataFrame(_load_benchmark("searches")["rows"])
    peer_seconds = [min(peers.values()) for peers in rows["peers"]]
    return rows.assign(ratio=peer_seconds / rows["ours"])


def show_searches() -> None:
    rows = compute_search_ratios()
    worst = rows.loc[rows["ratio"].idxmin()]
    show.text(
        f"The median case is {_format_ratio(rows['ratio'].median())} and the worst is "
        f"{_format_ratio(worst['ratio'])} ({worst['job']}; {worst['shape']}). "
        f"{(rows['ratio'] >= rows['target']).sum()} of the {len(rows)} cases reach our goal."
    )
    ratios = rows.pivot_table("ratio", "job", "shape", sort=False)
    table = {
        "Worst": ratios.min(axis="columns"),
        "Median": ratios.median(axis="columns"),
        "Goal": rows.groupby("job")["target"].first(),
    }
    caption = "Times as fast as the peer, over five shapes of text."
    show.table(
        pd.DataFrame(table, ratios.index).rename_axis("Search"), caption, formatters=_FORMATTERS
    )
    show.figure(
        figures.dots(ratios, "Times as fast (log scale)", marks={"The peer": 1}, log=True),
        "The same searches on each shape of text.",
        "Dot plot of each search's speed over its peer's, with a dot for each shape of text.",
    )
    details = rows[["job", "shape", "ours", "ratio", "check"]].set_axis(
        ["Search", "Shape", "Our seconds", "Times as fast", "Agreement and memory"], axis=1
    )
    caption = "Each case's time, agreement with scikit-learn and peak memory."
    show.table(details.set_index(["Search", "Shape"]), caption, digits=2, fold=True)


def load_method_costs() -> tuple[pd.DataFrame, str]:
    """Return the size and timings of each head-to-head method, and a sentence on their origin."""
    rows = {
        row["job"]: {
            "Weights": row["figures"]["weights"],
            "Seconds to train": row["ours"],
            "Seconds to predict 1,000": row["figures"]["seconds to predict 1,000"],
        }
        for row in _load_benchmark("methods")["rows"]
    }
    origin = f"Timed by make bench ONLY=methods, on {_describe_machine('methods')}."
    return pd.DataFrame.from_dict(rows, orient="index"), origin


def show_benchmark(name: str, caption: str) -> None:
    rows = []
    for row in _load_benchmark(name)["rows"]:
        ratios = {peer: seconds / row["ours"] for peer, seconds in row["peers"].items()}
        rows.append(
            {
                "Job": row["job"],
                "Ours": {"seconds": row["ours"]},
                "Times as fast": ratios or None,
                "Goal": row["target"],
                "Notes": row["check"] or None,
            }
        )
    table = pd.DataFrame(rows).dropna(axis="columns", how="all")
    show.table(table, f"{name}: {caption}", formatters=_FORMATTERS, fold=True)


def show_status() -> None:
    """Show the count and cost of the recorded runs, and the CPU and libraries that they used."""
    costs, environments = {}, []
    for name in list_recorded_papers():
        records = Store(RECORDED, name).load().values()
        first_splits = [record for record in records if record["run"]["split"] == 0]
        costs[name] = {
            "Runs": len(records),
            "CPU-hours": _sum_hours(records),
            "CPU-hours, first split only": _sum_hours(first_splits),
        }
        for provenance in (record["provenance"] for record in records):
            environments.append({"cpu": provenance["cpu"], **provenance["versions"]})

    cost = pd.DataFrame.from_dict(costs, orient="index").rename_axis("Chapter")
    cost.loc["all"] = cost.sum()
    caption = "Recorded runs, controls and ablations included."
    show.table(cost.astype({"Runs": int}), caption, digits=2)
    versions = pd.DataFrame(environments).agg(lambda column: ", ".join(column.dropna().unique()))
    show.table(versions.rename_axis("Component").to_frame("Version"), "What they ran on.")


def _sum_hours(records: Iterable[Params]) -> float:
    return sum(record["provenance"]["seconds"] for record in records) / 3600
