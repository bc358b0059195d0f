"""Format a DataFrame as text, LaTeX or CSV.

A cell holds text, a number, an ``Interval`` or a dict of numbers. Numbers are rounded for display
only, so callers pass them unformatted.
"""

from collections.abc import Callable, Hashable, Mapping
from itertools import pairwise
from math import isnan
from typing import Any, Literal

import pandas as pd
from pandas.io.formats.style import Styler

from sentilab._utils.spreadsheets import escape_formulas
from sentilab.harness.statistics import Interval

Formatters = Mapping[Hashable, Callable[[Any], str]]

_MISSING = "–"
# Characters that Styler's escape="latex" leaves, and that pdfLaTeX misprints or rejects.
_LATEX_SYMBOLS = str.maketrans(
    {
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "[": "{[}",  # at the start of a row, [ and * are arguments of the preceding \\
        "*": "{*}",
        "−": "$-$",
        "–": "--",
        "×": r"$\times$",
        "λ": r"$\lambda$",
        "\xa0": "~",
        "\n": " ",
    }
)


def format_number(value: float, digits: int = 1) -> str:
    return f"{value:z,.{digits}f}".replace("-", "−")


def format_interval(interval: Interval, digits: int = 1) -> str:
    """Format an interval as "mean (low to high)", or as its mean if the bounds are NaN."""
    mean, low, high = (format_number(value, digits) for value in interval)
    if isnan(interval.mean):
        return _MISSING
    return mean if isnan(interval.low) else f"{mean} ({low} to {high})"


def to_latex(
    frame: pd.DataFrame,
    caption: str | None = None,
    *,
    digits: int = 3,
    formatters: Formatters | None = None,
) -> str:
    """Return a table as LaTeX, with its text escaped. It needs the ``booktabs`` package.

    The row labels come first, unless they are pandas' default numbering. Floats have ``digits``
    decimals. ``formatters`` maps a column's name to a function that formats its cells instead.

    Examples
    --------
    >>> gains = pd.DataFrame({"gain": [0.0123]}, ["my_filter"])
    >>> print(to_latex(gains).splitlines()[4])
    my\\_filter & 0.012 \\\\
    """
    table = format_table(frame, digits, formatters)
    return create_styler(table, "latex", _replace_latex_symbols).to_latex(
        column_format="l" * table.shape[1],
        caption=caption and _escape_latex(caption),
        hrules=True,
    )


def _replace_latex_symbols(text: str) -> str:
    return text.translate(_LATEX_SYMBOLS)


def _escape_latex(text: str) -> str:
    """Styler escapes cells but not captions, so pass ``text`` through it as a cell."""
    styler = create_styler(pd.DataFrame({"": [text]}), "latex", _replace_latex_symbols)
    return styler.hide(axis="columns").to_string().strip()


def to_csv(frame: pd.DataFrame) -> str:
    """Return a table as CSV: unrounded, with one number per cell, and with formulas disabled."""
    columns = {}
    for index, (_, cells) in enumerate(frame.items()):
        records = [_split_cell(cell) for cell in cells.astype(object)]
        values = pd.DataFrame(records, dtype=object)
        columns[index] = values.reindex(columns=[""]) if values.empty else values
    table = pd.concat(columns, axis="columns").set_axis(frame.index)
    table.columns = pd.Index(
        [_append_suffix(frame.columns[index], suffix) for index, suffix in table.columns]
    )
    return escape_formulas(table).to_csv(index=_has_row_labels(frame.index))


def _split_cell(cell: object) -> dict[str, object]:
    """Return the cell's values, keyed by the suffix of their CSV column."""
    if isinstance(cell, Interval):
        return {"": cell.mean, ", low": cell.low, ", high": cell.high}
    if isinstance(cell, dict):
        return {f", {key}": value for key, value in cell.items()}
    return {} if pd.isna(cell) is True else {"": cell}


def _append_suffix(name: Hashable, suffix: str) -> Hashable:
    if isinstance(name, tuple):
        return (*name[:-1], f"{name[-1]}{suffix}")
    return f"{name}{suffix}"


def create_styler(
    table: pd.DataFrame, escape: Literal["html", "latex"], typeset: Callable[[str], str]
) -> Styler:
    """Escape the cells and headings of a table of strings, then apply ``typeset`` to each."""
    styler = Styler(table, cell_ids=False).hide(axis="index")
    styler.format(typeset, escape=escape)
    return styler.format_index(typeset, axis="columns", escape=escape)


def format_table(
    frame: pd.DataFrame, digits: int, formatters: Formatters | None = None
) -> pd.DataFrame:
    """Convert every cell and heading to a string, with the row labels as the first columns.

    Styler's own index would need a second header row for its names, which it does not escape.
    """
    columns, headings = [], []
    if _has_row_labels(frame.index):
        padding = [""] * (frame.columns.nlevels - 1)
        for level, name in enumerate(frame.index.names):
            columns.append(_format_row_labels(frame.index, level))
            headings.append([*padding, "" if name is None else str(name)])
    for name, cells in frame.items():
        formatter = (formatters or {}).get(name)
        columns.append([_format_cell(cell, digits, formatter) for cell in cells.astype(object)])
        headings.append(list(map(str, name)) if frame.columns.nlevels > 1 else [str(name)])
    header_rows = [list(row) for row in zip(*headings, strict=True)]
    return pd.DataFrame(columns).set_index(header_rows).T


def _has_row_labels(index: pd.Index) -> bool:
    is_default = isinstance(index, pd.RangeIndex) and (index.start, index.step) == (0, 1)
    return index.name is not None or not is_default


def _format_row_labels(index: pd.Index, level: int) -> list[str]:
    """Format one index level. In an outer level, a repeat of the previous row is left blank."""
    levels = [map(_format_label, index.get_level_values(outer)) for outer in range(level + 1)]
    is_outer = level < index.nlevels - 1
    rows = pairwise([(), *zip(*levels, strict=True)])
    return ["" if is_outer and row == previous else row[level] for previous, row in rows]


def _format_label(label: object) -> str:
    is_missing = pd.isna(label) is True or not str(label).strip()
    return _MISSING if is_missing else str(label)


def _format_cell(cell: Any, digits: int, formatter: Callable[[Any], str] | None) -> str:
    if pd.isna(cell) is True:
        return _MISSING
    if formatter:
        return formatter(cell)
    if isinstance(cell, Interval):
        return format_interval(cell, digits)
    if pd.api.types.is_float(cell):
        return format_number(cell, digits)
    if pd.api.types.is_integer(cell):
        return f"{cell:,}"
    return str(cell)
