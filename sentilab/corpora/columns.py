"""Selection of a table's text, label and group columns."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from typing import NamedTuple, TypeAlias
from unicodedata import normalize

import pandas as pd

from sentilab.corpora.limits import MAX_CLASSES
from sentilab.corpora.tables import Table, format_rows
from sentilab.errors import InputError, require_choice

Column: TypeAlias = str | int | None
Columns: TypeAlias = Column | Sequence[str | int]

TEXT_HEADINGS = {"text", "review", "sentence", "tweet", "comment", "content", "body", "message"}
LABEL_HEADINGS = {"label", "sentiment", "class", "polarity", "rating", "stars"}
AMBIGUOUS_LABEL_HEADINGS = {"target", "category"}  # these often name a text's topic instead
SAMPLE_SIZE = 1000  # rows from which the type of a column is inferred

NUMBER = re.compile(r"[-+]?\d+([.,]\d+)*(e[-+]?\d+)?", re.IGNORECASE)
# Exactly three zeros, as in 1,000 or 1.000, may follow a thousands separator.
_WHOLE_NUMBER = re.compile(r"([-+]?(?:0|[1-9]\d*))[.,](?:0{1,2}|0{4,})")
_PROSE = re.compile(r"[^\W\d][^\w ]*+ \W*+[^\W\d]|[^\x00-\u024f]{4}")
_TIMESTAMP = re.compile(r".{0,30}\d:\d\d.{0,20}")


def normalise_label(cell: str) -> str:
    """Normalise a label or heading for comparison."""
    return strip_zero_fraction(" ".join(normalize("NFKC", cell).split()).casefold())


def strip_zero_fraction(cell: str) -> str:
    """Convert ``1.0`` to ``1``, and leave any other string unchanged."""
    match = _WHOLE_NUMBER.fullmatch(cell)
    return match[1] if match else cell


class ColumnProfile:
    """The type of one column, inferred from sampled rows of stripped cells."""

    def __init__(self, rows: Collection[Sequence[str]], index: int) -> None:
        self.cells = [cells[index] for cells in rows if index < len(cells) and cells[index]]
        self.is_filled = len(self.cells) > len(rows) / 2

    @cached_property
    def counts(self) -> Counter[str]:
        return Counter(map(normalise_label, self.cells))

    @cached_property
    def is_categorical(self) -> bool:
        return self.is_filled and len(self.counts) <= min(MAX_CLASSES, len(self.cells) / 2)

    @cached_property
    def is_label(self) -> bool:
        return self.is_categorical and len(self.counts) > 1

    @cached_property
    def is_numeric(self) -> bool:
        return self.is_filled and self._get_share(map(NUMBER.fullmatch, self.cells)) > 0.8

    @cached_property
    def is_prose(self) -> bool:
        if not self.is_filled or self._get_share(map(_PROSE.search, self.cells)) <= 0.3:
            return False
        return not self.is_label and self._get_share(map(_TIMESTAMP.fullmatch, self.cells)) < 0.9

    def _get_share(self, matches: Iterable[object]) -> float:
        return sum(map(bool, matches)) / len(self.cells)


def profile_columns(table: Table) -> list[ColumnProfile]:
    """Profile the first rows and a random sample of the rest: a file may be sorted by label."""
    head, rest = table.frame.iloc[:30], table.frame.iloc[30:]
    sample = pd.concat([head, rest.sample(min(SAMPLE_SIZE, len(rest)), random_state=0)])
    rows = [[cell.strip() for cell in cells] for cells in format_rows(sample)]
    rows = list(filter(any, rows))
    return [ColumnProfile(rows, index) for index in range(len(table.headings))]


class ColumnSelection(NamedTuple):
    """Column indices."""

    texts: list[int]
    label: int
    group: int | None


def list_columns(columns: Columns) -> list[str | int]:
    if columns is None:
        return []
    if isinstance(columns, str) or not isinstance(columns, Iterable):
        return [columns]
    return list(columns)


def select_columns(
    table: Table, profiles: list[ColumnProfile], text: Columns, label: Column, group: Column
) -> ColumnSelection:
    """Locate the columns that the user specified, and infer the others."""
    if len(table.headings) == 1:
        raise InputError(
            "Found only one column, but texts and labels need two. Set the separator option."
        )
    texts = [locate_column(table, column) for column in list_columns(text)]
    groups = [locate_column(table, column) for column in list_columns(group)]
    if len(groups) > 1:
        raise InputError(f"The group option must be a single column, not {group!r}.")

    unused = {
        index: profile for index, profile in enumerate(profiles) if index not in texts + groups
    }
    label_index = _infer_label(table, unused) if label is None else locate_column(table, label)
    unused.pop(label_index, None)
    texts = texts or [_infer_text(table, unused)]
    if label_index in texts:
        name = get_column_name(table, label_index)
        raise InputError(f"Column {name!r} cannot hold both the texts and the labels.")
    if label_index in groups:
        raise InputError("The labels cannot also be the groups, or no class could be tested.")
    return ColumnSelection(texts, label_index, groups[0] if groups else None)


def locate_column(table: Table, column: str | int) -> int:
    """The index of a column that is specified by heading or by index."""
    names = [normalise_label(heading) for heading in table.headings]
    if isinstance(column, str) and (normalise_label(column) in names or not column.isdecimal()):
        if not any(names):
            raise InputError(f"No header names a column {column!r}. Use its index, from 0.")
        require_choice("column", normalise_label(column), [name for name in names if name])
        if names.count(normalise_label(column)) > 1:
            raise InputError(f"Several columns are headed {column!r}. Use an index, from 0.")
        return names.index(normalise_label(column))
    if not 0 <= int(column) < len(names):
        raise InputError(f"There is no column {column}: indices run from 0 to {len(names) - 1}.")
    return int(column)


def get_column_name(table: Table, index: int) -> str | int:
    """The column's heading if that identifies it, and otherwise its index."""
    heading = table.headings[index].strip()
    is_unique = list(map(normalise_label, table.headings)).count(normalise_label(heading)) == 1
    return heading if heading and is_unique and not heading.isdecimal() else index


def _infer_text(table: Table, unused: dict[int, ColumnProfile]) -> int:
    named = [index for index in unused if normalise_label(table.headings[index]) in TEXT_HEADINGS]
    named = [index for index in named if not unused[index].is_numeric]  # "Review" may hold IDs
    matches = named or [index for index in unused if unused[index].is_prose]
    return _require_unique_column(table, "text", matches, list(unused))


def _infer_label(table: Table, unused: dict[int, ColumnProfile]) -> int:
    names = [normalise_label(heading) for heading in table.headings]
    candidates = [index for index in unused if names[index] not in TEXT_HEADINGS]
    named = [index for index in candidates if names[index] in LABEL_HEADINGS]
    ambiguous = [index for index in candidates if names[index] in AMBIGUOUS_LABEL_HEADINGS]
    likely = named or [index for index in candidates if unused[index].is_label]
    matches = sorted({*likely, *ambiguous})
    return _require_unique_column(table, "label", matches, candidates or list(unused))


def _require_unique_column(
    table: Table, option: str, matches: list[int], candidates: list[int]
) -> int:
    if len(matches) == 1:
        return matches[0]
    names = [repr(get_column_name(table, index)) for index in (matches or candidates)[:20]]
    raise InputError(
        f"Cannot determine which column holds the {option}s. "
        f"Set the {option} option to one of: {', '.join(names) or 'no other column'}."
    )
