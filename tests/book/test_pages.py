"""Build the book with warnings as errors, and read every page in a browser."""

import inspect
import json
import os
import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path
from urllib.parse import unquote, urldefrag, urlparse

import pytest
import yaml
from bs4 import BeautifulSoup

pytestmark = pytest.mark.xdist_group("book")
CONTENTS = yaml.safe_load((Path(__file__).parents[2] / "_toc.yml").read_text())
PAGES = [CONTENTS["root"], *(c["file"] for part in CONTENTS["parts"] for c in part["chapters"])]
# In pixels, as shown. Matplotlib writes every size in the units of the drawing's viewBox.
SMALLEST_TEXT = """async image => {
    await new Promise(requestAnimationFrame);
    await image.decode();
    const svg = atob(image.currentSrc.split(",")[1]);
    const sizes = [...svg.matchAll(/font(?:-size)?: [^;"]*?([\\d.]+)px/g)].map(found => +found[1]);
    const width = +svg.match(/viewBox="0 0 ([\\d.]+)/)[1];
    return sizes.length && Math.min(...sizes) * image.getBoundingClientRect().width / width;
}"""

# The captions of the computed tables that are shown unfolded, and do not fit.
OVERFLOWING_TABLES = """[...document.querySelectorAll("article div.exhibit > .table-viewport")]
    .filter(table => table.scrollWidth > table.clientWidth + 1)
    .map(table => table.parentElement.querySelector('.legend').innerText)"""


def build_book(directory):
    command = [sys.executable, "-c", "from sentilab.cli import main; main()", "book", directory]
    environment = os.environ | {"SENTILAB_CORPORA": str(directory / "no-corpora")}
    return subprocess.run(command, capture_output=True, text=True, env=environment)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    directory = tmp_path_factory.mktemp("book")
    process = build_book(directory)
    assert process.returncode == 0, process.stdout + process.stderr
    return directory / "_build" / "html"


@pytest.mark.parametrize("name", PAGES)
def test_page_as_built_has_no_stray_output(name, site):
    page = (site / f"{name}.html").read_text(encoding="utf-8")
    for stray in ('class="output stderr', 'class="output traceback', "run/s]", "site-packages"):
        assert stray not in page


@pytest.mark.parametrize("name", PAGES)
def test_page_tables_as_built_match_their_csv(name, site, check_tables):
    check_tables((site / f"{name}.html").read_text(encoding="utf-8"))


@pytest.mark.parametrize(("scheme", "widths"), [("light", (1280, 375)), ("dark", (375, 1280))])
@pytest.mark.parametrize("name", PAGES)
def test_page_in_browser_fits_and_has_no_errors_or_dead_links(name, scheme, widths, site, browser):
    page = browser.new_page(viewport={"width": widths[0], "height": 800}, color_scheme=scheme)
    errors = []
    page.route("http*://**", lambda route: (errors.append(route.request.url), route.abort()))
    page.on("requestfailed", lambda request: errors.append(request.url))
    page.on("pageerror", lambda error: errors.append(str(error)))
    page.on("console", lambda line: line.type == "error" and errors.append(line.text))
    page.goto((site / f"{name}.html").as_uri())
    page.evaluate("window.MathJax?.startup?.promise")
    page.evaluate("document.querySelectorAll('details.exhibit').forEach(d => d.open = true)")
    assert errors == []
    for width in widths:
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        for image in page.locator("article picture img").all():
            assert image.evaluate(SMALLEST_TEXT) >= 10, image.get_attribute("alt")
        assert page.evaluate(OVERFLOWING_TABLES) == []
    tables = page.locator("article table").count()
    assert page.locator("article a[download$='.csv']").count() == tables
    text = page.inner_text("article.bd-article")
    assert not any(raw in text for raw in ("\\(", "\\frac", "$$", " nan", "<NA>"))
    assert page.locator("article img:not([alt]), article img[alt=''], mjx-merror").count() == 0
    for link in set(page.eval_on_selector_all("a[href]", "links => links.map(a => a.href)")):
        address, anchor = urldefrag(link)
        if address.startswith("file:"):
            target = Path(unquote(urlparse(address).path))
            assert target.exists(), link
            assert not anchor or f'id="{anchor}"' in target.read_text(encoding="utf-8"), link
    page.close()


@pytest.mark.parametrize("name", ["notebooks/tuning", "book/manual/study"])
def test_page_tables_on_phone_show_hint_only_if_they_scroll(name, site, browser, shows_scroll_hint):
    page = browser.new_page(viewport={"width": 320, "height": 4000})
    page.goto((site / f"{name}.html").as_uri())
    page.evaluate("document.querySelectorAll('details.exhibit').forEach(d => d.open = true)")
    page.evaluate("window.MathJax?.startup?.promise")
    viewports = page.locator(".table-viewport").all()
    assert len(viewports) == page.locator("article table").count()
    overflows = [box.evaluate("box => box.scrollWidth > box.clientWidth") for box in viewports]
    assert any(overflows)
    assert [shows_scroll_hint(viewport) for viewport in viewports] == overflows
    page.close()


def test_api_page_attribute_names_match_docstrings(site):
    page, count = BeautifulSoup((site / "book/api.html").read_bytes(), "html.parser"), 0
    for heading in page.select("dl.class dt:-soup-contains-own('Variables')"):
        module, _, name = heading.find_parent("dl", "class").dt["id"].rpartition(".")
        docstring = inspect.getdoc(getattr(import_module(module), name))
        for entry in heading.find_next_sibling("dd").select("p > strong:first-child"):
            assert f"\n{entry.text} : " in docstring, (name, entry.text)
            count += 1
    assert count > 30


def test_site_as_built_omits_hidden_code_from_search_and_offers_outputs(site):
    index = (site / "searchindex.js").read_text(encoding="utf-8")
    assert '"papermil"' in index
    assert "rename_axi" not in index
    cells = json.loads((site / "_sources/notebooks/termite.ipynb").read_bytes())["cells"]
    assert "image/svg" in str([cell.get("outputs") for cell in cells])


def build_single_page(directory, code):
    (directory / "_toc.yml").write_text("format: jb-book\nroot: mine\n")
    head = "---\nfile_format: mystnb\nkernelspec:\n  name: python3\n---\n# Mine\n"
    (directory / "mine.md").write_text(f"{head}```{{code-cell}}\n{code}\n```\n")
    return build_book(directory)


def test_build_with_raising_cell_fails_and_keeps_edits(tmp_path):
    process = build_single_page(tmp_path, "raise OSError('so' + 'ur')")
    assert process.returncode != 0
    assert "OSError: sour" in re.sub(r"\x1b\[[\d;]*m", "", process.stdout + process.stderr)
    assert "mine" in (tmp_path / "_toc.yml").read_text()


def test_build_with_slow_cell_does_not_time_out(tmp_path):
    build_single_page(tmp_path, "import time; time.sleep(35); print('fini' + 'shed')")
    assert "finished" in (tmp_path / "_build/html/mine.html").read_text(encoding="utf-8")


def test_build_with_edited_notebook_names_it_and_the_remedy(root, tmp_path):
    (tmp_path / "notebooks").mkdir()
    source = (root / "notebooks/termite.ipynb").read_text(encoding="utf-8")
    (tmp_path / "notebooks/termite.ipynb").write_text(source.replace("rbf", "poly"), "utf-8")
    (tmp_path / "_toc.yml").write_text("format: jb-book\nroot: notebooks/termite\n")
    process = build_book(tmp_path)
    assert process.returncode != 0
    assert re.search(
        "notebooks/termite.ipynb asks for .* Undo the edit", process.stdout + process.stderr
    )
