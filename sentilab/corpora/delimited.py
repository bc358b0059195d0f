"""Parsing of CSV, TSV and other delimited text with the ``csv`` module."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterator
from functools import partial
from itertools import islice

import pandas as pd
import pyarrow as pa

from sentilab.corpora import limits
from sentilab.corpora.columns import TEXT_HEADINGS
from sentilab.corpora.headers import HeaderHints, detect_layout, find_named_header, sample_rows
from sentilab.corpora.tables import PROSE_SEPARATORS, Table
from sentilab.errors import InputError

# Decoded text contains no surrogates, so these two cannot collide with it.
_NO_SEPARATOR = "\ud800"  # for a file of one column
_ESCAPE = "\ud801"

_SEPARATORS = "\t,;|"
_HEAD_BYTES, _HEAD_LINES = 1_000_000, 500
_BATCH_CELLS = 20_000
_EXCEL_SEPARATOR_LINE = re.compile(rb"sep=([\t -~])\1*(\r\n?|\n)", re.IGNORECASE)
_QUOTED = re.compile(r""""(?<![\w"]")(?:[^"]++|"")*+"|'(?<![\w']')(?:[^']++|'')*+'(?!\w)""")
_MASK = str.maketrans(dict.fromkeys(_SEPARATORS + "\r\n", "_"))


class _QuotingError(InputError):
    pass


def read_delimited(content: bytes, separator: str | None, hints: HeaderHints) -> Table:
    """Parse UTF-8 content. If ``separator`` is None, it is detected."""
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_ROW_LENGTH))
    if match := _EXCEL_SEPARATOR_LINE.match(content):
        separator, content = separator or match[1].decode(), content[match.end() :]

    # The format is inferred from the first lines, with quoted separators and line breaks masked.
    head = content[:_HEAD_BYTES].decode(errors="ignore")
    head = _QUOTED.sub(lambda match: match[0][1:-1].translate(_MASK), head)
    head = "".join(head.splitlines(keepends=True)[:_HEAD_LINES]).strip("\r\n")
    lines = list(filter(str.strip, re.split("[\r\n]", head)))
    separator = _select_separator(lines, separator, hints)
    quotechar = "'" if _has_apostrophe_quoting(content, separator) else '"'

    # A lone carriage return ends a row only if that gives more complete rows.
    gains_rows = _count_complete(lines, separator) > _count_complete(head.split("\n"), separator)
    newline = "" if gains_rows or "\n" not in head else "\n"
    if _is_spaced(lines, separator):
        separator += " "

    try:
        return _parse_table(content, separator, quotechar, newline, hints)
    except _QuotingError:
        if separator[0] in PROSE_SEPARATORS:
            raise
    return _parse_table(content, separator, None, newline, hints)  # many TSV files have no quoting


def _select_separator(lines: list[str], separator: str | None, hints: HeaderHints) -> str:
    """For unlabelled texts, ``separator`` is the training file's, and one column is valid."""
    if hints.has_labels:
        return separator or _detect_separator(lines)
    if separator and (not hints.names or _count_headings(lines, separator, hints.names)):
        return separator
    separator = _detect_separator(lines)
    heading_count = _count_headings(lines, separator, hints.names)
    heading_count = heading_count or _count_headings(lines, separator, TEXT_HEADINGS)
    is_one_column = heading_count == 1 if heading_count else _is_spaced(lines, separator)
    return _NO_SEPARATOR if is_one_column and separator in PROSE_SEPARATORS else separator


def _detect_separator(lines: list[str]) -> str:
    """The separator that gives most lines the same cell count. Prose misleads csv.Sniffer."""
    counts = {separator: _count_complete(lines, separator) for separator in _SEPARATORS}
    if (best_count := max(counts.values())) >= max(1, len(lines) / 2):
        best = [separator for separator in counts if counts[separator] == best_count]
    else:  # the rows are ragged, but a header may identify the separator
        best = [each for each in counts if _count_headings(lines, each, TEXT_HEADINGS) > 1]
    if "\t" in best:  # prose has no tabs, and has a space after each comma
        return "\t"
    best = [separator for separator in best if not _is_spaced(lines, separator)] or best
    if len(best) > 1:
        names = " or ".join(map(repr, best))
        raise InputError(f"The separator could be {names}. Set the separator option.")
    return best[0] if best else _NO_SEPARATOR


def _count_complete(lines: list[str], separator: str) -> int:
    """Count the lines that have the most frequent cell count above 1."""
    counts = Counter(line.count(separator) for line in lines if separator in line)
    return max(counts.values(), default=0)


def _count_headings(lines: list[str], separator: str, names: Collection[str]) -> int:
    """Count the cells of the line that contains ``names``, or return 0 if there is none."""
    sample = sample_rows(line.split(separator) for line in lines)
    return len(sample.get(find_named_header(sample, names), []))


def _is_spaced(lines: list[str], separator: str) -> bool:
    cells = [line.rpartition(separator)[2] for line in lines if separator in line]
    return sum(cell.startswith(" ") for cell in cells) > 0.9 * len(cells)


def _has_apostrophe_quoting(content: bytes, separator: str) -> bool:
    """Whether every apostrophe is CSV quoting, and a cell requires it or most lines have it."""
    boundary = re.escape(separator.encode(errors="surrogatepass")) + rb"\r\n"
    single_quoted = rb"'(?<![^%b]')((?:[^']++|'')*+)'(?![^%b])" % (boundary, boundary)
    if not re.fullmatch(rb"(?:[^']*+%b)++[^']*+" % single_quoted, content):
        return False
    remainder, double_quoted_count = re.subn(single_quoted.replace(b"'", b'"'), b"", content)
    cells = re.findall(single_quoted, remainder)
    is_required = re.search(rb"['%b]" % boundary, b"".join(cells)) is not None
    is_usual = len(cells) > max(content.count(b"\n"), content.count(b"\r")) / 2
    return len(cells) > double_quoted_count and (is_required or is_usual)


def _parse_rows(
    content: bytes, separator: str, quotechar: str | None, newline: str
) -> Iterator[list[str]]:
    stream = io.TextIOWrapper(io.BytesIO(content), "utf-8", newline=newline)
    line_number, row_length = 1, 0  # of the current row

    def read_lines() -> Iterator[str]:
        nonlocal row_length
        for line in iter(partial(stream.readline, limits.MAX_ROW_LENGTH + 1), ""):
            row_length += len(line)
            if row_length > limits.MAX_ROW_LENGTH:
                raise _QuotingError(
                    f"The row on line {line_number} is too long, or has an unmatched quotation "
                    f"mark: the limit is {limits.MAX_ROW_LENGTH:,} characters."
                )
            if "\r" in line and "\r" in (body := line.rstrip("\r\n")):
                line = body.replace("\r", _ESCAPE + "\r") + (line[len(body) :] or "\n")
            yield line

    reader = csv.reader(
        read_lines(),
        delimiter=separator[0],
        skipinitialspace=len(separator) > 1,
        quotechar=quotechar,
        quoting=csv.QUOTE_MINIMAL if quotechar else csv.QUOTE_NONE,
        escapechar=_ESCAPE,
        strict=True,
    )
    try:
        for row_number, cells in enumerate(reader, 1):
            limits.check_shape(row_number // 3, len(cells))  # allows blank lines between rows
            yield cells
            line_number, row_length = reader.line_num + 1, 0
    except csv.Error as error:
        raise _QuotingError(
            f"The row on line {line_number} has an unmatched quotation mark. "
            "Quote its text, and double the mark."
        ) from error


def _parse_table(
    content: bytes, separator: str, quotechar: str | None, newline: str, hints: HeaderHints
) -> Table:
    parse_rows = partial(_parse_rows, content, separator, quotechar, newline)
    header_row, headings, row_length, notes = detect_layout(sample_rows(parse_rows()), hints)
    if quotechar != '"':
        notes.choices.append(
            f"Cells are {'quoted with apostrophes' if quotechar else 'not quoted'}."
        )

    ragged_rows, merged_rows, batches, batch = {}, {}, [], []
    row_count = padding_count = 0
    merge_balance = 0  # quoting joins partial rows, whereas unmatched marks join complete ones
    for number, cells in islice(enumerate(parse_rows(), 1), header_row, None):
        row_count += bool(cells)
        if len(cells) > len(headings) and "".join(cells[len(headings) :]).strip():
            ragged_rows[number] = cells
        if "\n" in (row := separator.join(cells)):
            lines = [line.split(separator) for line in row.split("\n") if line.strip()]
            complete = [line for line in lines if max(2, len(headings)) <= len(line) <= row_length]
            merge_balance += max(len(complete) - 1, 0) - (len(lines) - len(complete))
            if len(complete) > max(1, len(lines) / 2):
                merged_rows[number] = complete
        if len(cells) != row_length:
            padding_count += max(0, row_length - len(cells))
            cells = cells[:row_length] + [""] * (row_length - len(cells))
        batch += cells
        if len(batch) >= max(_BATCH_CELLS, 200 * row_length):
            limits.check_limit(row_count, limits.MAX_ROWS, "rows")
            limits.check_limit(padding_count, limits.MAX_CELLS, "cells missing from short rows")
            batches.append(_build_batch(batch, row_length))
            batch = []
    limits.check_limit(row_count, limits.MAX_ROWS, "rows")
    if separator[0] not in PROSE_SEPARATORS and merge_balance > 0:
        raise _QuotingError("Unmatched quotation marks join several rows.")

    batches.append(_build_batch(batch, row_length))
    frame = pa.Table.from_batches(batches).to_pandas(types_mapper=pd.ArrowDtype)
    frame.columns = pd.RangeIndex(row_length)
    frame.index = pd.RangeIndex(len(frame), name="row") + header_row + 1
    return Table(frame, headings, notes, 0, separator, ragged_rows, merged_rows)


def _build_batch(cells: list[str], row_length: int) -> pa.RecordBatch:
    """Convert row-major cells to Arrow columns, which are far smaller than Python strings."""
    values = pa.array(cells, pa.string())
    columns = [values[index::row_length] for index in range(row_length)]
    return pa.record_batch(columns, names=list(map(str, range(row_length))))
