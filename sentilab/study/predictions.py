"""Unlabelled texts, and the table that returns them with their predictions."""

import csv
import io
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from sentilab._utils.spreadsheets import escape_formula
from sentilab._utils.types import Array, Estimator, Matrix
from sentilab.corpora.columns import TEXT_HEADINGS, locate_column, normalise_label, profile_columns
from sentilab.corpora.files import (
    ReadOptions,
    TableSource,
    get_source_name,
    prefix_errors,
    read_table,
)
from sentilab.corpora.headers import HeaderHints
from sentilab.corpora.tables import Table, build_ragged_row_error, format_row_list, format_rows
from sentilab.errors import InputError
from sentilab.harness.steps import list_steps
from sentilab.study.memory import split_batches

_MIN_MERGED_LINES = 3  # two lines of one text often resemble two rows by chance


@dataclass(frozen=True, repr=False)
class NewTexts:
    """A table of unlabelled texts.

    Attributes
    ----------
    table : Table
    row_texts : list of str
        The text of every row, blank rows included.
    notes : tuple of str
        The reader's choices and warnings.
    """

    table: Table
    row_texts: list[str]
    notes: tuple[str, ...] = ()

    @property
    def texts(self) -> list[str]:
        """The texts that are not blank, in order."""
        return [text for text in self.row_texts if text]

    def to_csv(self, new_columns: Mapping[str, Sequence[object]]) -> bytes:
        """Write every input cell, followed by ``new_columns``, which have one value per text."""
        rows = _format_input_rows(self.table)
        headings = next(rows)
        for name in new_columns:
            while name in headings:
                name += "_new"
            headings.append(name)

        content = io.BytesIO()
        stream = io.TextIOWrapper(content, "utf-8-sig", newline="")
        writer = csv.writer(stream)
        writer.writerow(map(escape_formula, headings))
        new_rows = zip(*new_columns.values(), strict=True)
        for cells, text in zip(rows, self.row_texts, strict=True):
            new_cells = next(new_rows) if text else [""] * len(new_columns)
            writer.writerow(map(escape_formula, [*cells, *new_cells]))
        stream.flush()
        return content.getvalue()


def predict_with_scores(model: Estimator, texts: Sequence[str]) -> dict[str, list[object]]:
    """Each text's ``predicted`` class, and a ``score`` that grows with the model's confidence."""
    columns: dict[str, list[object]] = {"predicted": [], "score": []}
    *transformers, classifier = list_steps(model)
    for batch in split_batches(texts):
        X = batch
        for step in transformers:  # once, for both columns
            X = step.transform(X)
        columns["predicted"] += map(str, classifier.predict(X))
        scores = _compute_confidence(classifier, X)
        columns["score"] += [""] * len(batch) if scores is None else scores.round(4).tolist()
    return columns


def _compute_confidence(classifier: Estimator, X: Matrix) -> Array | None:
    """The top class's probability or, without probabilities, its margin over the next class."""
    if hasattr(classifier, "predict_proba"):
        return classifier.predict_proba(X).max(axis=1)
    if not hasattr(classifier, "decision_function"):
        return None
    margins = classifier.decision_function(X)
    return np.abs(margins) if margins.ndim == 1 else np.ptp(np.sort(margins)[:, -2:], axis=1)


def read_new_texts(
    source: TableSource,
    text_columns: Sequence[str | int],
    *,
    encoding: str | None = None,
    separator: str | None = None,
) -> NewTexts:
    """Read unlabelled texts from the columns that the model was trained on.

    ``text_columns`` is that of the training corpus, and is empty for a directory or a published
    corpus. ``encoding`` and ``separator`` are the training file's. The first is ignored if this
    file is Unicode, and the second if it does not produce the expected headings.
    """
    names = [column for column in text_columns if isinstance(column, str)]
    options = ReadOptions(encoding, separator, prefer_unicode=True)
    with prefix_errors(get_source_name(source)):
        table = read_table(source, options, HeaderHints(names, has_labels=False))
        text_indices = _match_text_columns(table, text_columns)
        for number, cells in table.ragged_rows.items():
            if len(cells) > table.frame.shape[1] and text_indices != [len(table.headings) - 1]:
                raise build_ragged_row_error(number)
    notes = table.notes
    merged = [row for row, lines in table.merged_rows.items() if len(lines) >= _MIN_MERGED_LINES]
    if merged:
        notes.warnings.append(
            f"An unmatched quotation mark may join several rows: {format_row_list(merged)}."
        )
    texts = table.extract_texts(text_indices).tolist()
    return NewTexts(table, texts, (*notes.choices, *notes.warnings))


def _match_text_columns(table: Table, text_columns: Sequence[str | int]) -> list[int]:
    """The indices of the columns that correspond to the training corpus's ``text_columns``."""
    headings = [normalise_label(heading) for heading in table.headings]
    names = [column for column in text_columns if isinstance(column, str)]
    missing = [name for name in names if normalise_label(name) not in headings]
    if names and len(names) == len(text_columns) and not missing:
        return [locate_column(table, name) for name in names]
    if len(headings) == 1 and len(text_columns) <= 1:
        return [0]
    if missing:
        raise InputError(
            f"The texts to label have no column headed {missing[0]!r}, which the model is "
            "trained on. Rename their text column."
        )

    # The training indices do not apply: removing the label column shifts the others.
    prose = [index for index, profile in enumerate(profile_columns(table)) if profile.is_prose]
    if len(text_columns) <= 1:
        named = [index for index, heading in enumerate(headings) if heading in TEXT_HEADINGS]
        if len(named or prose) == 1:
            return named or prose
    elif len(prose) == len(text_columns) and not names:
        file_order = sorted(text_columns)
        return [prose[file_order.index(column)] for column in text_columns]
    raise InputError(
        "Cannot determine which columns of the texts to label match the training columns. "
        "Add a header to both files, or keep only the text columns."
    )


def _format_input_rows(table: Table) -> Iterator[list[str]]:
    """Yield the headings, or else the column indices, and then every row. An index comes first."""
    length = table.frame.shape[1]
    index_start = length - table.index_column_count

    def arrange_cells(cells: list[str]) -> list[str]:
        padded = cells + [""] * (length - len(cells))
        return padded[index_start:] + padded[:index_start]

    yield arrange_cells(table.headings if any(table.headings) else list(map(str, range(length))))
    for number, cells in zip(table.frame.index, format_rows(table.frame), strict=True):
        if len(ragged := table.ragged_rows.get(number, [])) > length:
            cells = [*ragged[: len(table.headings) - 1], table.join_last_cell(ragged)]
        yield arrange_cells(cells)
