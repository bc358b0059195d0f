"""Detection of the header row of a delimited file or a worksheet."""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import islice, takewhile
from typing import NamedTuple, TypeAlias

from sentilab.corpora.columns import (
    AMBIGUOUS_LABEL_HEADINGS,
    LABEL_HEADINGS,
    NUMBER,
    SAMPLE_SIZE,
    TEXT_HEADINGS,
    ColumnProfile,
    normalise_label,
)
from sentilab.corpora.tables import Notes, format_row_list
from sentilab.errors import InputError

Sample: TypeAlias = dict[int, list[str]]  # stripped cells by row number, without blank rows

HEADER_SEARCH_ROWS = 30
_MAX_HEADING_WORDS = 3
_STANDARD_HEADINGS = TEXT_HEADINGS | LABEL_HEADINGS | AMBIGUOUS_LABEL_HEADINGS


@dataclass(frozen=True)
class HeaderHints:
    """What the caller knows about the table's columns."""

    names: Collection[str] = ()  # expected headings
    has_labels: bool = True
    are_columns_specified: bool = False  # if so, an ambiguous first row is data, not an error


class Layout(NamedTuple):
    header_row: int  # a row number, or 0 if there is no header
    headings: list[str]
    row_length: int  # the usual cell count, with any empty trailing cells
    notes: Notes


class _RowFeatures:
    """How one row compares with the columns that it is in."""

    def __init__(self, cells: list[str], profiles: list[ColumnProfile]) -> None:
        pairs = [
            (normalise_label(cell), column)
            for cell, column in zip(cells, profiles, strict=False)
            if cell
        ]
        unique = [(cell, column) for cell, column in pairs if column.counts[cell] == 1]
        texts = [cell for cell, column in pairs if column.is_prose]
        filled = [cell for cell in cells if cell]

        self.standard_headings = {cell for cell, _ in unique} & _STANDARD_HEADINGS
        self.has_text_heading = not TEXT_HEADINGS.isdisjoint(texts)
        self.is_range = len(filled) > 1 and filled == list(map(str, range(len(filled))))
        self.is_short = all(len(text.split()) <= _MAX_HEADING_WORDS for text in texts)
        self.has_question = any(cell.endswith("?") for cell in filled)
        self.has_unique_label = any(column.is_categorical for _, column in unique)
        self.has_number = any(_matches_numeric(*pair) for pair in pairs)
        self.has_word_above_numbers = any(
            column.is_numeric and not NUMBER.fullmatch(cell) for cell, column in unique
        )
        self.is_data = any(
            column.counts[cell] > 1 if column.is_categorical else _matches_numeric(cell, column)
            for cell, column in pairs
        )


def sample_rows(rows: Iterable[list[str]]) -> Sample:
    """The first rows that are not blank, numbered from 1."""
    stripped = enumerate(([cell.strip() for cell in cells] for cells in rows), 1)
    return dict(islice((row for row in stripped if any(row[1])), SAMPLE_SIZE))


def detect_layout(sample: Sample, hints: HeaderHints) -> Layout:
    notes = Notes()
    if not sample:
        raise InputError("There are no rows.")
    profiles = [ColumnProfile(sample.values(), index) for index in range(_count_columns(sample))]
    header_row = find_named_header(sample, hints.names)
    header_row = header_row or _infer_header(sample, profiles, hints, notes)

    if skipped := [number for number in sample if number < header_row]:
        has_data = any(_RowFeatures(sample[number], profiles).is_data for number in skipped)
        note = f"Left out for lying above the header: {format_row_list(skipped)}."
        (notes.warnings if has_data else notes.choices).append(note)
    body = {number: cells for number, cells in sample.items() if number > header_row}
    if not body:
        raise InputError("There are no rows under the header.")

    column_count = _count_columns(body)
    if not header_row:
        row_length = Counter(map(len, body.values())).most_common(1)[0][0]
        return Layout(0, [""] * column_count, max(column_count, row_length), notes)
    header = sample[header_row]
    named_count = max(index for index, heading in enumerate(header) if heading) + 1
    return Layout(header_row, header[: max(named_count, column_count)], len(header), notes)


def find_named_header(sample: Sample, names: Collection[str]) -> int:
    """The number of the first row that has the most of ``names``, or 0 if none has any."""
    expected = set(map(normalise_label, names))

    def score_row(number: int) -> tuple[int, bool]:
        match_count = len(expected.intersection(map(normalise_label, sample[number])))
        return match_count, sum(map(bool, sample[number])) > 1  # a title may equal a heading

    best = max(islice(sample, HEADER_SEARCH_ROWS), key=score_row, default=0)
    return best if best and score_row(best)[0] else 0


def _infer_header(
    sample: Sample, profiles: list[ColumnProfile], hints: HeaderHints, notes: Notes
) -> int:
    """Try each kind of evidence, the strongest first. Return 0 if there is no header."""
    filled_count = sum(profile.is_filled for profile in profiles)
    min_cell_count = max(min(2, filled_count), filled_count / 2)  # a title has fewer
    rows = {
        number: _RowFeatures(cells, profiles)
        for number, cells in islice(sample.items(), HEADER_SEARCH_ROWS)
        if sum(map(bool, cells)) >= min_cell_count
    }
    if not rows:
        return 0
    first = min(rows)
    candidates = list(takewhile(lambda number: not rows[number].is_data, rows))
    if len(candidates) == len(rows):  # only texts, any of which may equal a standard heading
        candidates = candidates[:3]

    for number, row in rows.items():
        if row.standard_headings & TEXT_HEADINGS and row.standard_headings - TEXT_HEADINGS:
            return number
    if named := [number for number in candidates if rows[number].standard_headings]:
        return named[-1]
    if rows[first].has_text_heading or rows[first].is_range:  # pandas writes 0, 1, 2, ...
        return first

    non_numeric = [number for number in candidates if rows[number].has_word_above_numbers]
    short = [number for number in non_numeric if rows[number].is_short]
    questions = [number for number in non_numeric if rows[number].has_question]
    header_row = _select_unique_row(sample, short or questions)
    if header_row or not hints.has_labels:
        return header_row

    outliers = [number for number in candidates if rows[number].has_unique_label]
    short = [number for number in outliers if rows[number].is_short]
    non_numeric = [number for number in outliers if number in non_numeric]
    if header_row := _select_unique_row(sample, short or non_numeric):
        notes.warnings.append(f"Row {header_row} was taken as the header.")
        return header_row

    # A header resembles data if one of its headings is also a class name.
    if rows[first].has_unique_label and rows[first].is_short and not rows[first].has_number:
        outliers = outliers or [first]
    if outliers and not hints.are_columns_specified:
        raise InputError(
            f"Cannot determine whether row {outliers[-1]} is a header. Set the text and label "
            "options: to headings if it is, and otherwise to column indices from 0."
        )
    return 0


def _select_unique_row(sample: Sample, numbers: list[int]) -> int:
    """The only one of these rows that no blank row separates from the data, or 0."""
    preamble_end = max((number for number in numbers if number + 1 not in sample), default=0)
    remaining = [number for number in numbers if number > preamble_end] or numbers
    return remaining[0] if len(remaining) == 1 else 0


def _count_columns(sample: Sample) -> int:
    """Count the columns up to the last one that most rows fill."""
    filled = Counter(index for cells in sample.values() for index, cell in enumerate(cells) if cell)
    common = [index for index, count in filled.items() if count > len(sample) / 2]
    return max(common or filled) + 1


def _matches_numeric(cell: str, column: ColumnProfile) -> bool:
    return column.is_numeric and bool(NUMBER.fullmatch(cell))
