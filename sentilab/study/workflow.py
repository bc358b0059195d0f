"""``sentilab study``: read a file, compare the methods, and write the report."""

import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from sentilab._utils.console import say
from sentilab._utils.spreadsheets import escape_formulas
from sentilab._utils.types import Params, PathName
from sentilab.corpora import Corpus, load_corpus
from sentilab.corpora.columns import Column, Columns
from sentilab.corpora.files import ReadOptions
from sentilab.corpora.reader import (
    DataWarning,
    TableSource,
    UserCorpus,
    read_user_corpus,
    validate_rows,
)
from sentilab.errors import InputError
from sentilab.harness.datasets import is_corpus_name
from sentilab.study.advice import compose_advice
from sentilab.study.code_generation import generate_source
from sentilab.study.comparison import Study
from sentilab.study.entrants import ComparisonConfig
from sentilab.study.memory import sample_to_fit_memory
from sentilab.study.output_directory import OutputDirectory
from sentilab.study.predictions import NewTexts, predict_with_scores, read_new_texts
from sentilab.study.report import describe_corpus, render_page
from sentilab.study.rows import select_test_rows, select_training_rows
from sentilab.study.selection import study_corpus


def run_study(
    file: TableSource,
    text: Columns = None,
    label: Column = None,
    *,
    out: PathName = "sentilab-study",
    predict: TableSource | None = None,
    group: Column = None,
    test: TableSource | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    print_advice: bool = True,
    **options: Any,
) -> Study:
    """Compare the methods on your own texts, leak-free, and write a report.

    Parameters
    ----------
    file : path, DataFrame or corpus name
    text, label : str or int, optional
        As in :func:`read_corpus`.
    out : path, default="sentilab-study"
        The folder for ``report.html``, ``pipeline.py``, the tables and the finished runs.
    predict : path or DataFrame, optional
        New texts, to be labelled in ``predictions.csv``.
    group : str or int, optional
        A column, such as the author or the product. No split parts the rows that share its value.
    test : path or DataFrame, optional
        Labelled texts to score the choice on, in place of a random fifth.
    encoding, separator : str, optional
        As in :func:`read_corpus`. It applies to ``predict`` and ``test`` too.
    print_advice : bool, default=True
        Whether to print the advice, which ``report.html`` has in either case.
    **options
        ``methods``, ``classifiers``, ``budget``, ``metric``, ``encoder``, ``seed``,
        ``recompute``, ``n_jobs`` and ``scheduler``, as for ``sentilab study``. To study pipelines
        of your own, give a dict as ``methods``, and optionally ``code_version``, as in
        :func:`compare`.

    Returns
    -------
    Study
    """
    entries = ComparisonConfig(**options)
    entrants = entries.entrants()
    file, out, predict, test = map(_convert_number_to_name, (file, out, predict, test))
    read_options = ReadOptions(encoding, separator)

    def limit_memory(corpus: Corpus) -> Corpus:
        classifiers = {entrant.classifier for entrant in entrants}
        has_encoder = any(entrant.has_encoder for entrant in entrants)
        return sample_to_fit_memory(corpus, classifiers, entries.seed, has_encoder)

    corpus = _read_corpus(file, text, label, group, read_options)
    test_corpus = (
        None if test is None else limit_memory(_read_test_corpus(test, corpus, read_options))
    )
    rows, test_rows = select_training_rows(limit_memory(corpus), test_corpus), None
    if test_corpus is not None:
        test_rows = select_test_rows(test_corpus, rows.corpus)
        rows = rows.add_notes(*(f"The test texts: {n}" for n in describe_corpus(test_rows.corpus)))

    def read_prediction_input() -> NewTexts:
        return read_new_texts(predict, corpus.text_columns, encoding=encoding, separator=separator)

    notes = describe_corpus(rows.corpus)
    if predict is not None:
        # Read now to fail early, and again later, so as to leave the memory to the methods.
        notes += [f"The texts to label: {note}" for note in read_prediction_input().notes]
    sources = {"file": file, "test": test, "predict": predict}
    paths = [Path(each).expanduser() for each in sources.values() if isinstance(each, str | Path)]
    output_directory = OutputDirectory(Path(out).expanduser(), inputs=paths)
    output_directory.claim()
    say(*notes)

    given: Params = {
        name: _get_source_label(each) for name, each in sources.items() if each is not None
    }
    given |= {"text": text, "label": label, "group": group}
    given |= {"encoding": encoding, "separator": separator}
    study = replace(study_corpus(rows, entries, output_directory.path, test_rows), given=given)
    contents = {
        "report.html": render_page(study).encode(errors="replace"),
        "results.csv": study.results.to_csv(index=False).encode(),
        "mistakes.csv": escape_formulas(study.mistakes).to_csv(index=False).encode("utf-8-sig"),
        "pipeline.py": generate_source(study.pipeline(), study.beats_chance).encode(),
    }
    if predict is not None:
        model, new = study.fit_pipeline(), read_prediction_input()
        columns = predict_with_scores(model, new.texts)
        if not study.beats_chance:
            columns["warning"] = ["not shown to beat chance"] * len(new.texts)
        contents["predictions.csv"] = new.to_csv(columns)
    backups = output_directory.write(contents)
    if print_advice:
        say(*compose_advice(study))
    say(f"Written to {output_directory.path}.")
    if backups:
        say(f"The earlier study's files are now {', '.join(path.name for path in backups)}.")
    return study


def _get_source_label(source: TableSource) -> str:
    return "your table" if isinstance(source, pd.DataFrame) else Path(source).name


def _convert_number_to_name(given: Any) -> Any:
    """papermill passes a name such as 2027 as a number."""
    return str(given) if isinstance(given, int | float) else given


def _read_corpus(
    file: TableSource, text: Columns, label: Column, group: Column, read_options: ReadOptions
) -> UserCorpus:
    if isinstance(file, str) and is_corpus_name(file):
        corpus = load_corpus(file)
        if corpus.texts is None:
            raise InputError(f"{file} was published as a matrix, and a study needs texts.")
        if group is not None:
            raise InputError(f"{file} has no columns, so it cannot be grouped by {group!r}.")
        rows = range(1, len(corpus) + 1)
        columns = pd.Series(corpus.texts, rows), pd.Series(corpus.labels, rows)
        return replace(validate_rows(*columns), name=file)
    with warnings.catch_warnings(action="ignore", category=DataWarning):  # the report gives them
        return read_user_corpus(file, text, label, group, read_options)


def _read_test_corpus(
    test: TableSource, training: UserCorpus, read_options: ReadOptions
) -> UserCorpus:
    """From the training file's columns, where both are tables."""
    is_directory = not isinstance(test, pd.DataFrame) and Path(test).expanduser().is_dir()
    columns: tuple[Columns, Column, Column] = None, None, training.group_column
    if training.text_columns and not is_directory:
        columns = training.text_columns, training.label_column, training.group_column
    try:
        return _read_corpus(test, *columns, replace(read_options, prefer_unicode=True))
    except InputError as error:
        message = f"Reading the test texts, from the training file's columns: {error}"
        raise InputError(message) from error
