"""Tables that are safe to open in a spreadsheet."""

import re

import numpy as np
import pandas as pd

_FORMULA_PREFIXES = ("=", "+", "-", "@", "\t", "\r")
_SIGNED_NUMBER = re.compile(r"[-+][0-9.,]*[0-9]\.?(?:[eE][-+]?[0-9]+)?%?")


def escape_formulas(frame: pd.DataFrame) -> pd.DataFrame:
    """Prefix an apostrophe to any string that a spreadsheet would evaluate as a formula.

    Headings and index labels are escaped too. Numbers are unchanged, even as strings.

    Examples
    --------
    >>> escape_formulas(pd.DataFrame({"cell": ["=A1", "-1e-05"]}))["cell"].tolist()
    ["'=A1", '-1e-05']
    """
    # DataFrame.map would turn a column of integers with a missing value into floats.
    cells = np.frompyfunc(escape_formula, 1, 1)(frame.to_numpy(object))
    safe = pd.DataFrame(cells, frame.index, frame.columns, dtype=object)
    safe = safe.rename(index=escape_formula, columns=escape_formula)
    safe.index.names = [escape_formula(name) for name in frame.index.names]
    safe.columns.names = [escape_formula(name) for name in frame.columns.names]
    return safe


def escape_formula(cell: object) -> object:
    """Prefix an apostrophe if a spreadsheet would evaluate the cell as a formula."""
    if not isinstance(cell, str) or not cell.startswith(_FORMULA_PREFIXES):
        return cell
    return cell if _SIGNED_NUMBER.fullmatch(cell) else f"'{cell}"
