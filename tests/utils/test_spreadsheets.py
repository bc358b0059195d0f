import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sentilab._utils.spreadsheets import escape_formulas


def escape_cell(cell):
    return escape_formulas(pd.DataFrame({"a": [cell]})).iloc[0, 0]


@pytest.mark.parametrize("cell", ["=A1", "+A1", "-2+3", "@ann hello", "\t=A1", "\r=A1", "-", "-e5"])
def test_spreadsheet_safe_formula_is_escaped(cell):
    assert escape_cell(cell) == f"'{cell}"


@pytest.mark.parametrize("cell", ["-0,5", "+3", "-1,234.50", "-.5", "-2E+7", "-12%", "a=b", ""])
def test_spreadsheet_safe_non_formula_is_unchanged(cell):
    assert escape_cell(cell) == cell


@given(st.floats(allow_nan=False, allow_infinity=False) | st.integers())
def test_spreadsheet_safe_number_is_unchanged(number):
    assert escape_cell(number) == number
    assert escape_cell(repr(number)) == repr(number)


def test_spreadsheet_safe_frame_escapes_labels_and_keeps_integers():
    frame = pd.DataFrame({"=a": [1, None]}, pd.Index(["-b", "c"], name="@d"), dtype=object)
    assert escape_formulas(frame).to_csv(lineterminator="\n") == "'@d,'=a\n'-b,1\nc,\n"
    assert frame.index.name == "@d"
