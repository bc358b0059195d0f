from math import nan
from urllib.request import urlopen

import pandas as pd
import pytest
from bs4 import BeautifulSoup
from hypothesis import given
from hypothesis import strategies as st

from sentilab.harness.statistics import Interval
from sentilab.report import markup, tables

LABELS = st.sampled_from(["a", "b", "=c", "<d>", "", None, 7])


def create_frame(rows, columns=("Score",)):
    index = pd.MultiIndex.from_tuples(rows, names=[f"Level {n}" for n in range(len(rows[0]))])
    values = [[1000 * row + 1 / 3] * len(columns) for row in range(len(rows))]
    return pd.DataFrame(values, index, pd.Index(columns))


def get_rows(frame):
    body = BeautifulSoup(markup.table(frame, "Scores"), "html.parser").tbody
    return [[cell.text for cell in row("td")] for row in body("tr")]


def download_csv(html):
    data_url = BeautifulSoup(html, "html.parser").a["href"]
    return urlopen(data_url).read().decode("utf-8-sig").splitlines()


@pytest.mark.parametrize("columns", [["x", "y"], [("p", "x"), ("p", "y"), ("q", "x")]])
@given(
    rows=st.integers(1, 3).flatmap(
        lambda levels: st.lists(st.tuples(*[LABELS] * levels), min_size=1, max_size=12)
    )
)
def test_table_with_any_labels_matches_its_csv(rows, columns, check_tables):
    check_tables(markup.table(create_frame(rows, columns), "Scores"))


def test_table_with_repeated_outer_labels_blanks_them():
    rows = [("LR", "a", 1), ("LR", "a", 1), ("LR", "b", 1), ("NB", "b", 1), ("LR", "a", 2)]
    assert [row[:3] for row in get_rows(create_frame(rows))] == [
        ["LR", "a", "1"],
        ["", "", "1"],
        ["", "b", "1"],
        ["NB", "b", "1"],
        ["LR", "a", "2"],
    ]


def test_table_with_column_named_like_index_shows_both():
    assert get_rows(create_frame([("a",)], ["Level 0"])) == [["a", "0.3"]]


def test_table_with_named_columns_leaves_frame_unchanged():
    frame = create_frame([("a", "b")]).rename_axis(columns="Measure")
    markup.table(frame, "Scores")
    assert frame.columns.name == "Measure"


def test_table_with_intervals_downloads_unrounded_numbers(check_tables):
    gains = [Interval(-1.0625, -2.53125, 0.5), Interval(3.0, nan, nan), None]
    frame = pd.DataFrame({"Gain": gains, "Score": 1 / 3}, pd.Index(list("abc"), name="Method"))
    html = markup.table(frame, "Gains")
    check_tables(html)
    assert [row[1] for row in get_rows(frame)] == ["−1.1 (−2.5 to\xa00.5)", "3.0", "–"]
    assert download_csv(html) == [
        'Method,Gain,"Gain, low","Gain, high",Score',
        f"a,-1.0625,-2.53125,0.5,{1 / 3}",
        f"b,3.0,,,{1 / 3}",
        f"c,,,,{1 / 3}",
    ]


def test_table_with_text_like_an_interval_downloads_the_text():
    frame = pd.DataFrame({"Note": ["1.0 (0.5 to 2.0)", "words"]})
    assert download_csv(markup.table(frame, "Notes")) == ["Note", "1.0 (0.5 to 2.0)", "words"]


def test_table_with_formatter_applies_it_to_display_only():
    frame = pd.DataFrame({"Time": [{"seconds": 1.234}]})
    html = markup.table(frame, "Times", formatters={"Time": "{[seconds]:.0f} s".format})
    assert BeautifulSoup(html, "html.parser").td.text == "1 s"
    assert download_csv(html) == ['"Time, seconds"', "1.234"]


def test_to_csv_with_missing_cells_adds_and_drops_no_column():
    frame = pd.DataFrame({"Time": [None, {"seconds": 2}], "Goal": [None, None]})
    assert tables.to_csv(frame).splitlines() == ['"Time, seconds",Goal', ",", "2,"]


def test_table_with_markup_in_every_position_escapes_it():
    text = "=<b>&amp;"
    frame = pd.DataFrame({text: [text, [text]]}, pd.Index([text, "b"], name=text))
    html = markup.table(frame, text)
    page = BeautifulSoup(html, "html.parser")
    assert page.b is None
    assert [cell.text for cell in page(["th", "td"])] == [*[text] * 4, "b", str([text])]
    assert download_csv(html)[:2] == [f"'{text},'{text}"] * 2


def test_table_rendered_twice_is_identical():
    frame = create_frame([("a",)])
    assert markup.table(frame, "Scores") == markup.table(frame, "Scores")


@pytest.mark.parametrize(
    ("index", "expected"),
    [
        (["svm", "bayes"], r"svm & 0.800 \\"),
        ([0, 1], r"0 & 0.800 \\"),
        (pd.RangeIndex(100, 300, 100), r"100 & 0.800 \\"),
        (pd.MultiIndex.from_tuples([("a", "b"), ("a", "c")]), r"a & b & 0.800 \\"),
        (None, r"0.800 \\"),
    ],
)
def test_to_latex_with_unnamed_index_keeps_all_but_default_labels(index, expected):
    assert expected in tables.to_latex(pd.DataFrame({"accuracy": [0.8, 0.7]}, index)).splitlines()


def test_to_latex_with_special_characters_escapes_them():
    table = pd.DataFrame({"50% & up": [-0.5]}, pd.Index([r"[\input{a_b} $x$"], name="#"))
    lines = tables.to_latex(table, "1 < 2%", digits=1).splitlines()
    assert r"\caption{1 \textless{} 2\%}" in lines
    assert r"\# & 50\% \& up \\" in lines
    assert r"{[}\textbackslash input\{a\_b\} \$x\$ & $-$0.5 \\" in lines


def test_table_with_diagonal_marks_only_those_cells(browser):
    page = browser.new_page()
    page.set_content(markup.table(pd.DataFrame([[1, 2], [3, 4]], ["a", "b"]), "", diagonal=True))
    is_bold = "cell => getComputedStyle(cell).fontWeight === '700'"
    assert [cell.inner_text() for cell in page.locator("td").all() if cell.evaluate(is_bold)] == [
        "1",
        "4",
    ]


def test_report_table_on_phone_shows_hint_until_scrolled_to_end(browser, shows_scroll_hint):
    wide = markup.table(create_frame([("a",)], [f"Column{n}" for n in range(12)]), "Wide")
    narrow = markup.table(create_frame([("a",)]), "Narrow")
    page = browser.new_page(viewport={"width": 390, "height": 800})
    page.set_content(markup.macros("study").page("mine", wide + narrow))
    scrolling, fitting = page.locator(".table-viewport").all()
    assert shows_scroll_hint(scrolling)
    assert not shows_scroll_hint(fitting)
    scrolling.evaluate("element => element.scrollLeft = element.scrollWidth")
    assert not shows_scroll_hint(scrolling)
    assert scrolling.locator("td").first.bounding_box()["x"] >= 0  # the row label is sticky
