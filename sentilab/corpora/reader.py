"""Conversion of a user's table into a corpus."""

import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd

from sentilab._utils.types import Array
from sentilab.corpora import limits
from sentilab.corpora.columns import (
    Column,
    ColumnProfile,
    Columns,
    ColumnSelection,
    get_column_name,
    list_columns,
    normalise_label,
    profile_columns,
    select_columns,
    strip_zero_fraction,
)
from sentilab.corpora.corpus import Corpus, DataWarning, LabelValue
from sentilab.corpora.files import (
    ReadOptions,
    TableSource,
    get_source_name,
    prefix_errors,
    read_table,
)
from sentilab.corpora.headers import HeaderHints
from sentilab.corpora.tables import (
    Table,
    build_ragged_row_error,
    clean_cell,
    format_row_list,
    get_values,
)
from sentilab.errors import InputError

_RARE_LABEL_SHARE = 0.01  # a label below this share of the rows, and below 10 rows, is reported
_MAX_MALFORMED_SHARE = 0.01  # above this share of the rows, the file is rejected


@dataclass(frozen=True, repr=False, eq=False)
class UserCorpus(Corpus):
    """A corpus with the source columns and group identifiers that a study needs."""

    label_column: Column = None
    group_column: Column = None
    group_ids: Array | None = None  # each row's group identifier, empty if the row has none

    def take(self, rows: Array) -> "UserCorpus":
        subset: Any = super().take(rows)
        return replace(subset, group_ids=None if self.group_ids is None else self.group_ids[rows])


def read_corpus(
    source: TableSource,
    text: Columns = None,
    label: Column = None,
    *,
    encoding: str | None = None,
    separator: str | None = None,
) -> Corpus:
    """Read your own labelled texts.

    Labels that differ only in case, in spacing or as ``1`` and ``1.0`` are one class, under
    their most frequent spelling. Rows with no text or no label are dropped. The corpus's
    ``notes`` name the selected columns. They also list guesses, dropped rows, duplicates,
    conflicts and rare labels, and these raise one ``DataWarning``.

    Parameters
    ----------
    source : path or DataFrame
        A CSV, TSV, Excel, JSON or Parquet file, which may be compressed with gzip or zip; or a
        directory with one subdirectory per class.
    text : str, int or list, optional
        A column's name, or its index from 0. Needed only where the choice is ambiguous.
        The columns of a list are joined with a space.
    label : str or int, optional
        The same, for the one column of labels.
    encoding : str, optional
        Such as ``"cp1254"``. By default it is detected.
    separator : str, optional
        The character between cells. By default a tab, comma, semicolon or bar is detected.

    Examples
    --------
    >>> reviews = ["Not good", "Fine", "Good"]
    >>> table = pd.DataFrame({"Review": reviews, "Stars": [1, 5.0, "5"]})
    >>> corpus = read_corpus(table)
    >>> corpus.labels.tolist()
    ['1', '5', '5']
    >>> corpus.label_values
    {'1': 1, '5': 5.0}
    >>> corpus.notes
    ("Texts are from column 'Review', and labels from column 'Stars'.",)
    """
    return read_user_corpus(source, text, label, None, ReadOptions(encoding, separator))


def read_user_corpus(
    source: TableSource, text: Columns, label: Column, group: Column, options: ReadOptions
) -> UserCorpus:
    """Like :func:`read_corpus`, with group identifiers from the column ``group``, if given."""
    specified = [*list_columns(text), *list_columns(label), *list_columns(group)]
    hints = HeaderHints(
        names=[name for name in specified if isinstance(name, str) and not name.isdecimal()],
        are_columns_specified=bool(list_columns(text)) and label is not None,
    )
    name = get_source_name(source)
    with prefix_errors(name):
        table = read_table(source, options, hints)
        profiles = profile_columns(table)
        selection = select_columns(table, profiles, text, label, group)
        malformed = _find_malformed_rows(table, selection, profiles[selection.label])
        columns = _extract_columns(table, selection, malformed)
        table = replace(table, frame=pd.DataFrame(index=table.frame.index))  # free the cells
        corpus = validate_rows(*columns)
        if not len(corpus):
            raise InputError("No row has both a text and a label.")

    notes = table.notes
    text_columns = tuple(get_column_name(table, index) for index in selection.texts)
    label_column = get_column_name(table, selection.label)
    if table.frame.index.name == "file":  # a directory has no columns
        text_columns = ()
    else:
        notes.choices.append(
            f"Texts are from column {' + '.join(map(repr, text_columns))}, "
            f"and labels from column {label_column!r}."
        )
    notes.warnings += corpus.notes
    if notes.warnings:
        warnings.warn(" ".join(notes.warnings), DataWarning, stacklevel=3)
    return replace(
        corpus,
        name=name,
        notes=(*notes.choices, *notes.warnings),
        label_values=_parse_integer_labels(corpus) if table.separator else corpus.label_values,
        text_columns=text_columns,
        label_column=label_column,
        group_column=None if selection.group is None else get_column_name(table, selection.group),
    )


def _find_malformed_rows(
    table: Table, selection: ColumnSelection, label_profile: ColumnProfile
) -> list[int]:
    """The rows whose text or label is uncertain, because of extra cells or unmatched quotes."""
    labels = {label for label, count in label_profile.counts.items() if count > 1}
    ragged: list[int] = []
    recovered: list[int] = []
    for number, cells in table.ragged_rows.items():
        is_recoverable = _is_recoverable(table, cells, selection, labels)
        (recovered if is_recoverable else ragged).append(number)
    merged = {}
    for number, lines in table.merged_rows.items():
        if (
            row_count := sum(normalise_label(line[selection.label]) in labels for line in lines)
        ) > 1:
            merged[number] = row_count

    if len(ragged) > _MAX_MALFORMED_SHARE * len(table.frame):
        raise build_ragged_row_error(ragged[0])
    if sum(merged.values()) > _MAX_MALFORMED_SHARE * len(table.frame):
        raise InputError(
            f"Row {min(merged)} has an unmatched quotation mark, which joins it to the rows below. "
            "Quote its text, and double the mark."
        )
    for message, rows in (
        ("Kept despite stray cells at the end", recovered),
        ("Left out for having more cells than the others", ragged),
        ("Left out for an unmatched quotation mark that joins several rows", list(merged)),
    ):
        if rows:
            table.notes.warnings.append(f"{message}: {format_row_list(rows)}.")
    return [*ragged, *merged]


def _is_recoverable(
    table: Table, cells: list[str], selection: ColumnSelection, labels: set[str]
) -> bool:
    """A separator in an unquoted text truncates the text, and shifts the cells after it."""
    if normalise_label(cells[selection.label]) not in labels:
        return False
    shift = len(cells) - table.frame.shape[1]
    if shift <= 0:  # every row has these cells
        return True
    if selection.label > max(selection.texts):
        return normalise_label(cells[selection.label + shift]) not in labels
    return selection.texts == [len(table.headings) - 1]


def _extract_columns(
    table: Table, selection: ColumnSelection, malformed: list[int]
) -> list[pd.Series]:
    """The texts, the labels and any group identifiers, without blank or malformed rows."""
    index = table.frame.index
    columns = [table.extract_texts(selection.texts)]
    for column in (selection.label, selection.group):
        if column is not None:
            columns.append(pd.Series(list(get_values(table.frame[column])), index, object))
    is_kept = (columns[0] != "").to_numpy(copy=True)
    is_kept[~is_kept] = [bool(clean_cell(label)) for label in columns[1][~is_kept]]
    return [column[is_kept & ~index.isin(malformed)] for column in columns]


def validate_rows(
    texts: pd.Series, labels: pd.Series, group_ids: pd.Series | None = None
) -> UserCorpus:
    """Build a corpus of the valid rows. Its notes identify rows by the index of the series."""
    texts = texts.str.strip()
    spellings = pd.Series(list(map(clean_cell, labels)), labels.index, object)
    max_length = limits.MAX_LABEL_LENGTH
    faults = {
        "no text": texts == "",
        "no label": spellings == "",
        f"a label of over {max_length} characters": spellings.str.len() > max_length,
    }
    notes, is_valid = [], pd.Series(True, texts.index)
    for fault, has_fault in faults.items():
        if (is_valid & has_fault).any():
            notes.append(f"Left out for having {fault}: {_format_mask(is_valid & has_fault)}.")
        is_valid &= ~has_fault

    classes, label_values = _assign_classes(spellings[is_valid], labels[is_valid])
    corpus = UserCorpus(
        classes.to_numpy(str),
        texts[is_valid].tolist(),
        label_values=label_values,
        group_ids=None
        if group_ids is None
        else group_ids[is_valid].map(_normalise_id).to_numpy(object),
    )
    duplicate_ids = pd.Series(corpus.duplicate_groups(), classes.index)
    return replace(corpus, notes=(*notes, *_collect_data_warnings(classes, duplicate_ids)))


def _normalise_id(cell: object) -> str:
    """Identifiers are case-sensitive. pandas writes 7 as 7.0 in a column with missing values."""
    return strip_zero_fraction(normalize("NFC", clean_cell(cell)))


def _assign_classes(
    spellings: pd.Series, labels: pd.Series
) -> tuple[pd.Series, dict[str, LabelValue]]:
    """Each row's class name, and each class's original value, from its most frequent spelling."""
    names: dict[str, str] = {}
    classes, label_values = {}, {}
    for spelling in spellings.value_counts().index:
        name = classes[spelling] = names.setdefault(
            normalise_label(spelling), strip_zero_fraction(spelling)
        )
        if len(names) > limits.MAX_CLASSES:
            raise InputError(
                f"Too many distinct labels: the limit is {limits.MAX_CLASSES}. "
                "Check the label option."
            )
        if name not in label_values:
            value = labels.iloc[np.argmax(spellings.to_numpy() == spelling)]
            value = value.item() if isinstance(value, np.generic) else value
            label_values[name] = value if isinstance(value, LabelValue) else name
    return spellings.map(classes), dict(sorted(label_values.items()))


def _parse_integer_labels(corpus: Corpus) -> dict[str, LabelValue]:
    """Label values for delimited text: integers, if the class names are distinct integers."""
    names = list(corpus.label_values)
    are_integers = all(re.fullmatch(r"[-+]?[0-9]+", name) for name in names)
    if are_integers and len(set(map(int, names))) == len(names):
        return {name: int(name) for name in names}
    return corpus.label_values


def _collect_data_warnings(labels: pd.Series, duplicate_ids: pd.Series) -> Iterator[str]:
    if (is_duplicate := duplicate_ids.duplicated()).any():
        yield f"Repeating an earlier text: {_format_mask(is_duplicate)}."
    if (is_conflict := labels.groupby(duplicate_ids).transform("nunique") > 1).any():
        yield f"One text under two labels: {_format_mask(is_conflict)}."
    for name, count in labels.value_counts().items():
        if (count == 1 and len(labels) > 5) or count < min(10, _RARE_LABEL_SHARE * len(labels)):
            yield f"Stray label {name!r}: {_format_mask(labels == name)}."


def _format_mask(mask: pd.Series) -> str:
    return format_row_list(mask.index[mask], mask.index.name or "row")
