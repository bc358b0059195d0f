"""What a study found, as a page."""

from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path
from unicodedata import bidirectional

import pandas as pd

from sentilab.corpora import Corpus
from sentilab.harness.statistics import Interval
from sentilab.report import figures, markup
from sentilab.study.advice import METRIC_NAMES, compose_advice
from sentilab.study.comparison import Study
from sentilab.study.entrants import Entrant
from sentilab.study.methods import WITH_ENCODER
from sentilab.text.encoders import get_default_prefix

_MOST_IN_HEADINGS = 36  # characters; with more, the confusion matrix has numbered columns


def describe_corpus(corpus: Corpus) -> list[str]:
    counts = pd.Series(corpus.labels).value_counts()
    classes = ", ".join(f"{_isolate_direction(name)} ({count:,})" for name, count in counts.items())
    return [f"{len(corpus):,} texts in {len(counts)} classes: {classes}.", *corpus.notes]


def _isolate_direction(name: str) -> str:
    """A right-to-left name would otherwise reorder the numbers and signs around it."""
    if any(bidirectional(character) in ("R", "AL") for character in name):
        return f"\N{FIRST STRONG ISOLATE}{name}\N{POP DIRECTIONAL ISOLATE}"
    return name


def render_glossary(entrants: Iterable[Entrant]) -> str:
    meanings = pd.Series({each.method: each.description for each in entrants}).rename_axis("Method")
    return markup.table(meanings.to_frame("What it is"), "What each method is.", fold=True)


def render_body(study: Study) -> str:
    """The report without its frame, for a page or a notebook."""
    metric = study.entries.metric
    results = study.results.set_index(study.results["method"] + ", " + study.results["classifier"])
    results = results.rename_axis("Method")
    gains = 100 * results[["gain", "gain_low", "gain_high"]]
    table = {
        "Accuracy (%)": 100 * results["accuracy"],
        "Macro-F1 (%)": 100 * results["macro_f1"],
        "Gain (points)": [Interval(*row) for row in gains.to_numpy()],
        "Features": results["n_features"],
        "CPU seconds": results["cpu_seconds"],
        "Failure": results["error"],
    }
    return markup.macros("study").body(
        advice=compose_advice(study),
        notes=describe_corpus(study.corpus),
        gains=markup.figure(
            figures.intervals(gains, f"Gain in {METRIC_NAMES[metric]} (points)"),
            "Each method less the baseline (none: TF-IDF of words and word pairs), over five "
            "folds. The 95% intervals allow for the number of methods.",
            "Each method's gain over the baseline, as a dot with an interval.",
        ),
        scores=markup.table(
            pd.DataFrame(table).dropna(axis=1, how="all"),
            "Means over the five folds. The top row is the best of many, and so optimistic. "
            "The seconds leave out any encoding, which is done once for all the folds.",
        ),
        glossary=render_glossary(study.entrants),
        per_class=_render_class_scores(study),
        confusion=_render_confusion(study.confusion),
        top_terms=markup.table(_tabulate_top_terms(study), "The terms most tied to each class."),
        settings=markup.table(_tabulate_settings(study), "The options of this study."),
    )


def _render_class_scores(study: Study) -> str:
    scores = study.per_class
    table = 100 * scores[["precision", "recall", "f1"]].rename(columns=str.capitalize)
    return markup.table(
        table.assign(Rows=scores["rows"]),
        "Scores (%) on the rows set aside. Precision is how often a prediction of the class is "
        "right, recall is how much of the class is found, and F1 joins the two.",
    )


def _render_confusion(table: pd.DataFrame) -> str:
    if sum(map(len, table.columns)) > _MOST_IN_HEADINGS:
        numbers = range(1, len(table) + 1)
        names = [
            f"{n}. {_isolate_direction(name)}" for n, name in zip(numbers, table.index, strict=True)
        ]
        table = pd.DataFrame(table.to_numpy(), pd.Index(names, name=table.index.name), numbers)
    return markup.table(
        table,
        "The same rows, with a column for each predicted class. The marked cells are right, and "
        "mistakes.csv lists the others.",
        diagonal=True,
    )


def _tabulate_top_terms(study: Study) -> pd.DataFrame:
    lists = {
        name: ", ".join(map(_isolate_direction, terms)) for name, terms in study.top_terms.items()
    }
    return pd.Series(lists).rename_axis("Class").to_frame("Terms")


def _tabulate_settings(study: Study) -> pd.DataFrame:
    entries = study.entries
    options = study.given | entries.model_dump(include={"budget", "metric", "seed"})
    options["methods"] = ", ".join(dict.fromkeys(each.method for each in study.entrants))
    options["classifiers"] = ", ".join(entries.classifiers)
    if any(each.method in WITH_ENCODER for each in study.entrants):
        options["encoder"] = Path(entries.pinned_encoder).name
        options["prefix for each text"] = repr(get_default_prefix(entries.pinned_encoder))
    options |= {name: version(name) for name in ("sentilab", "scikit-learn")}
    shown = {name: str(value) for name, value in options.items() if value is not None}
    return pd.Series(shown).rename_axis("Option").to_frame("Value")


def render_page(study: Study) -> str:
    return markup.macros("study").page(study.given["file"], render_body(study))
