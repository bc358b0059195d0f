"""The table that every user's file is parsed into, and its cells as strings."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from sentilab._utils.types import Array
from sentilab.corpora import limits
from sentilab.errors import InputError

PROSE_SEPARATORS = (",", ";")  # separators that are also common inside texts
_SURROGATE = re.compile("[\ud800-\udfff]")


@dataclass
class Notes:
    """Messages for the user. Only ``warnings`` raise a ``DataWarning``."""

    choices: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True, repr=False)
class Table:
    """The rows below any header, blank rows included.

    Attributes
    ----------
    frame : DataFrame
        Indexed by row number, or by file name for a directory. Columns are numbered from 0.
    headings : list of str
        One per column in use, empty if it is unnamed. Further columns of ``frame`` are padding.
    notes : Notes
    index_column_count : int
        How many of the last columns were the index of a DataFrame.
    separator : str or None
        That of a delimited file, with any space that follows it.
    ragged_rows : dict
        By row number, all cells of each delimited row that has values beyond ``headings``.
    merged_rows : dict
        By row number, the lines of each quoted multi-line row that parse as complete rows.
    """

    frame: pd.DataFrame
    headings: list[str]
    notes: Notes = field(default_factory=Notes)
    index_column_count: int = 0
    separator: str | None = None
    ragged_rows: dict[int, list[str]] = field(default_factory=dict)
    merged_rows: dict[int, list[list[str]]] = field(default_factory=dict)

    @classmethod
    def from_frame(cls, frame: pd.DataFrame) -> "Table":
        """Number the rows from 1. An index with a name or with non-integer values is appended."""
        limits.check_shape(*frame.shape)
        names, parts = list(frame.columns), [frame.reset_index(drop=True)]
        if any(frame.index.names) or not pd.api.types.is_integer_dtype(frame.index):
            names += frame.index.names
            parts.append(frame.index.set_names([None] * frame.index.nlevels).to_frame(index=False))
        cells = pd.concat(parts, axis=1, ignore_index=True)
        cells.index = pd.RangeIndex(1, len(frame) + 1, name="row")
        headings = list(map(format_cell, names))
        return cls(cells, headings, index_column_count=len(names) - frame.shape[1])

    def extract_texts(self, text_indices: Sequence[int]) -> pd.Series:
        """Each row's text: its cells in these columns, joined with a space."""
        columns = {index: get_values(self.frame[index]) for index in text_indices}
        last_index = len(self.headings) - 1
        if last_index in columns:
            for number, cells in self.ragged_rows.items():
                columns[last_index][self.frame.index.get_loc(number)] = self.join_last_cell(cells)
        rows = zip(*(map(clean_cell, columns[index]) for index in text_indices), strict=True)
        texts = (" ".join(filter(None, cells)) for cells in rows)
        texts = (text.replace("\r\n", "\n").replace("\r", "\n") for text in texts)
        return pd.Series(list(texts), self.frame.index, object)

    def join_last_cell(self, cells: list[str]) -> str:
        """A ragged row's last column, joined with the extra cells that were split from it."""
        separator, last_index = self.separator or "", len(self.headings) - 1
        if separator.strip(" ") not in PROSE_SEPARATORS and len(cells) <= self.frame.shape[1]:
            return cells[last_index]  # tabs are rare in prose, so the rest are unnamed columns
        end = max(index for index, cell in enumerate(cells) if cell.strip()) + 1
        return separator.join(cells[last_index:end])


def build_ragged_row_error(row_number: int) -> InputError:
    return InputError(
        f"Row {row_number} has more cells than the others. "
        "Quote its text, or set the separator option."
    )


def get_values(column: pd.Series) -> Array:
    """A writable copy of the column's values."""
    if str(column.dtype).lower() == "float32":  # as a Python float, 0.1 prints as 0.10000000149
        return column.to_numpy("float32", copy=True, na_value=np.nan)
    return column.to_numpy(object, copy=True)


def format_rows(frame: pd.DataFrame, batch_size: int = 1000) -> Iterator[list[str]]:
    """Each row's cells as strings, converted in batches to bound the memory."""
    for start in range(0, len(frame), batch_size):
        columns = [get_values(column) for _, column in frame.iloc[start:][:batch_size].items()]
        yield from (list(map(format_cell, cells)) for cells in zip(*columns, strict=True))


def format_cell(cell: object) -> str:
    """Any value as a string, empty if the value is missing."""
    if isinstance(cell, str):
        # JSON and DataFrames can hold lone surrogates, which UTF-8 cannot encode.
        return cell if cell.isascii() else _SURROGATE.sub("\ufffd", cell)
    if isinstance(cell, bytes):
        return cell.decode("utf-8", "backslashreplace")
    if isinstance(cell, np.ndarray):
        return format_cell(cell.tolist())
    if isinstance(cell, list | dict):
        return format_cell(json.dumps(cell, ensure_ascii=False, default=str))
    return "" if pd.isna(cell) is True else str(cell)


def clean_cell(cell: object) -> str:
    """The formatted cell without surrounding whitespace, NUL padding or byte-order mark."""
    return format_cell(cell).strip().strip("\0\ufeff").strip()


def format_row_list(rows: Sequence[object] | pd.Index, unit: str = "row") -> str:
    """Such as ``row 4`` or ``2 rows (4, 9)``."""
    first_rows = ", ".join(map(str, rows[:5])) + (", ..." if len(rows) > 5 else "")
    return f"{unit} {first_rows}" if len(rows) == 1 else f"{len(rows):,} {unit}s ({first_rows})"
