"""Parsing of the formats whose cells have types: JSON, Parquet and Excel."""

import io
import json
import re
import warnings
from collections.abc import Iterator
from functools import partial
from itertools import count
from typing import Any
from xml.etree.ElementTree import Element, iterparse
from zipfile import ZipFile

import pandas as pd

from sentilab.corpora import limits
from sentilab.errors import InputError

_JSON_ADVICE = "Use one object per line, or one array of objects."
_PARQUET_BATCH_ROWS = 64  # few, since every row may repeat a long text that is stored once
_MAX_NOTE_SHEET_CELLS = 39
_CELL_UNIT = "cells, counting empty ones"


def read_json(content: bytes) -> pd.DataFrame:
    """Parse UTF-8 content, with one column per key in order of first appearance."""
    keys: dict[str, object] = {}
    rows: list[list[object]] = []
    for number, record in enumerate(_parse_json_records(content), 1):
        if not isinstance(record, dict):
            raise InputError(f"Record {number} is not a JSON object. {_JSON_ADVICE}")
        keys.update(record)
        limits.check_shape(number, len(keys))
        limits.check_limit(number * len(keys), limits.MAX_CELLS, _CELL_UNIT)
        rows.append(list(map(record.get, keys)))
    if len(rows) == 1 and not any(isinstance(value, str) for value in rows[0]):
        raise InputError(f"The file is a single JSON object. {_JSON_ADVICE}")
    return pd.DataFrame(rows, columns=pd.Index(list(keys), object), dtype=object)


def _parse_json_records(content: bytes) -> Iterator[Any]:
    object_counter = count(1)

    def count_object(record: dict[str, Any]) -> dict[str, Any]:
        limits.check_limit(next(object_counter), limits.MAX_JSON_OBJECTS, "JSON objects")
        return record

    first_line = 1
    try:
        if content[:1000].lstrip().startswith(b"["):
            yield from json.loads(content, strict=False, object_hook=count_object)
            return
        stream = io.TextIOWrapper(io.BytesIO(content), "utf-8")
        decoder = json.JSONDecoder(strict=False)
        for line in iter(partial(stream.readline, limits.MAX_ROW_LENGTH + 1), ""):
            limits.check_limit(len(line), limits.MAX_ROW_LENGTH, "characters in one line")
            if stripped := line.strip().removesuffix(","):
                yield decoder.decode(stripped)
            first_line += 1
    except json.JSONDecodeError as error:
        line_number = first_line + error.lineno - 1
        raise InputError(f"Line {line_number} is not valid JSON. {_JSON_ADVICE}") from error


def read_parquet(content: bytes) -> pd.DataFrame:
    from pyarrow.parquet import ParquetFile

    file = ParquetFile(io.BytesIO(content))
    limits.check_shape(file.metadata.num_rows, file.metadata.num_columns)
    row_groups = map(file.metadata.row_group, range(file.num_row_groups))
    limits.check_byte_count(sum(group.total_byte_size for group in row_groups))

    byte_count = 0  # unlike the metadata, this counts every occurrence of a repeated value
    for batch in file.iter_batches(_PARQUET_BATCH_ROWS, use_threads=False):
        byte_count += batch.get_total_buffer_size()
        limits.check_byte_count(byte_count)
        batch.validate(full=True)  # invalid UTF-8 would otherwise fail only on access
    return pd.read_parquet(io.BytesIO(content), dtype_backend="numpy_nullable")


def read_workbook(content: bytes) -> tuple[pd.DataFrame, list[str]]:
    """Every row of the only data sheet, and a note that names the sheet if there are others."""
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # from pandas
        sheets = pd.read_excel(
            io.BytesIO(content), None, header=None, dtype=object, na_filter=False, engine="calamine"
        )
    cells = (cell for sheet in sheets.values() for cell in sheet.to_numpy().flat)
    limits.check_byte_count(sum(len(cell) for cell in cells if isinstance(cell, str)))
    largest_size = max((sheet.size for sheet in sheets.values()), default=0)
    note_size = min(largest_size / 4, _MAX_NOTE_SHEET_CELLS)
    names = [name for name, sheet in sheets.items() if sheet.size > note_size]
    if len(names) != 1:
        raise InputError(f"Expected one sheet of data, and found {names or 'none'}.")
    return sheets[names[0]], [f"Read the sheet {names[0]!r}."] if len(sheets) > 1 else []


def check_xlsx_size(archive: ZipFile) -> None:
    """Apply the limits before calamine runs, since it aborts the process when memory runs out.

    It allocates every cell up to the last row and column, and copies shared strings into each.
    """
    limits.check_byte_count(sum(member.file_size for member in archive.infolist()))
    lengths, use_count = [], 0  # of the shared strings
    for name in archive.namelist():
        if name.lower().endswith("sharedstrings.xml"):
            for tag, element in _iterate_xml(archive, name, "si", "sst"):
                if tag == "si":
                    lengths.append(sum(map(len, element.itertext())))
                else:
                    use_count = int(element.get("count", limits.MAX_CELLS))
    # Below this upper bound, loading is safe, and read_workbook applies the exact limit.
    are_strings_safe = (use_count - len(lengths)) * max(lengths, default=0) < 4 * limits.MAX_BYTES
    names = [name for name in archive.namelist() if re.search(r"worksheets/.*\.xml$", name)]
    cell_count = sum(_count_cells(archive, name, lengths, are_strings_safe) for name in names)
    limits.check_limit(cell_count, limits.MAX_CELLS, _CELL_UNIT)


def _count_cells(archive: ZipFile, name: str, lengths: list[int], use_dimension: bool) -> int:
    """The sheet's declared size or, if that is missing or too large, its size from a scan."""
    row_count = column_count = byte_count = 0
    for tag, element in _iterate_xml(archive, name, "dimension", "c"):
        if tag == "dimension" and ":" in (cell_range := element.get("ref", "")):
            last_row, last_column = _parse_cell_reference(cell_range.partition(":")[2])
            if use_dimension and last_row * last_column <= limits.MAX_CELLS:
                return last_row * last_column
        elif value := "".join(element.itertext()):
            row, column = _parse_cell_reference(element.get("r", "A1"))
            row_count, column_count = max(row_count, row), max(column_count, column)
            byte_count += lengths[int(value)] if element.get("t") == "s" else 0
            limits.check_byte_count(byte_count)
    return row_count * column_count


def _parse_cell_reference(reference: str) -> tuple[int, int]:
    """Convert ``C7`` to ``(7, 3)``."""
    letters, column = reference.rstrip("0123456789"), 0
    for letter in letters:
        column = 26 * column + ord(letter) - ord("A") + 1
    return int(reference[len(letters) :]), column


def _iterate_xml(archive: ZipFile, name: str, *tags: str) -> Iterator[tuple[str, Element]]:
    with archive.open(name) as stream:
        for _, element in iterparse(stream):
            tag = element.tag.rpartition("}")[2]
            if tag in tags:
                yield tag, element
            if tag in ("si", "row"):
                element.clear()
