import base64
import csv
import io
import re
import shutil

import pytest
from bs4 import BeautifulSoup

NUMBER = r"-?\d[\d,]*(?:\.\d+)?"


def normalise_text(text):
    """Remove the formula guard, and undo the typesetting of spaces, quotes and maths."""
    text = re.sub(r"\\[()]", "", text)
    return " ".join(text.translate(str.maketrans("‘’“”", "''\"\"")).removeprefix("'").split())


def read_html_rows(section):
    return [
        [
            normalise_text(cell.text)
            for cell in row(["th", "td"])
            for _ in range(int(cell.get("colspan", 1)))
        ]
        for row in section("tr")
    ]


def read_csv_rows(link):
    text = base64.b64decode(link["href"].partition(",")[2]).decode("utf-8-sig")
    return [[normalise_text(cell) for cell in row] for row in csv.reader(io.StringIO(text))]


def group_csv_columns(html_headings, csv_headings):
    """Return the CSV column indices of each HTML column: "Gain" has "Gain, low" too."""
    groups = []
    for index, heading in enumerate(csv_headings):
        has_suffix = groups and heading.startswith(f"{html_headings[len(groups) - 1]}, ")
        if has_suffix and heading not in html_headings:
            groups[-1].append(index)
        else:
            assert heading.startswith(html_headings[len(groups)])
            groups.append([index])
    return groups


def assert_cell_matches(html_cell, csv_cells):
    values = [cell for cell in csv_cells if cell]
    if values == [html_cell]:
        return
    if not values:
        assert html_cell in ("–", "")
        return
    scale = 1000 if html_cell.endswith(" ms") else 1
    pattern = f"({NUMBER})×" if "×" in html_cell else NUMBER
    numbers = re.findall(pattern, html_cell.replace("−", "-"))
    for number, value in zip(numbers, values, strict=True):
        rounding_error = 0.501 * 10 ** -len(number.partition(".")[2])
        expected = pytest.approx(scale * float(value), abs=rounding_error)
        assert float(number.replace(",", "")) == expected, (html_cell, values)


def assert_table_matches(table, link):
    head, body = read_html_rows(table.thead), read_html_rows(table.tbody)
    csv_rows = read_csv_rows(link)
    csv_head, csv_body = csv_rows[: -len(body)], csv_rows[-len(body) :]
    # Under several header rows, pandas writes the index names in a further row.
    last_rows = zip(csv_head[len(head) - 1], csv_head[-1], strict=True)
    groups = group_csv_columns(head[-1], [column or index for column, index in last_rows])
    previous = []
    for row, csv_row in zip(body, csv_body, strict=True):
        blank_count = next(index for index, cell in enumerate(row) if cell)
        filled = previous[:blank_count] + row[blank_count:]
        for cell, group in zip(filled, groups, strict=True):
            assert_cell_matches(cell, [csv_row[index] for index in group])
        previous = filled


@pytest.fixture(scope="session")
def check_tables():
    """Return a function that asserts that each table in some HTML agrees with its CSV."""

    def check_html(html):
        page = BeautifulSoup(html, "html.parser")
        for table, link in zip(page("table"), page.select("a[download$='.csv']"), strict=True):
            assert_table_matches(table, link)

    return check_html


@pytest.fixture(scope="session")
def shows_scroll_hint():
    """Return a function that tells whether a ``.table-viewport`` locator paints its hint."""

    def compare_screenshots(viewport):
        with_hint = viewport.screenshot()
        return viewport.screenshot(style=".scroll-hint { visibility: hidden }") != with_hint

    return compare_screenshots


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)
