"""The notebooks in a real JupyterLab, started with the arguments of ``make lab``."""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import nbformat
import pandas as pd
import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.xdist_group("book")
NOTEBOOKS = sorted((Path(__file__).parents[2] / "notebooks").glob("*.ipynb"))
RAW = r"\{\w+(:\w+)?\}`|```\{|\$\$|\\frac|\\gamma|\*\*\w|Traceback"


def read_markdown(path):
    if path.suffix == ".md":
        return path.read_text(encoding="utf-8")
    cells = nbformat.read(path, 4).cells
    prose = [cell for cell in cells if cell.cell_type == "markdown" or "mystnb" in cell.metadata]
    return "\n".join(cell.source for cell in prose)


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_notebook_prose_is_plain_markdown_with_jupyterlab_links(path):
    prose = read_markdown(path)
    assert not re.search(r"\{\w+(:\w+)?\}`|```\{", prose)
    for file, fragment in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose):
        target = path.parent / file if file else path
        headings = re.findall(r"^#+ (.*)", read_markdown(target), re.MULTILINE)
        assert fragment in ["", *(heading.replace(" ", "-") for heading in headings)]


@pytest.fixture
def lab(root, tmp_path):
    for directory in ("notebooks", "book"):
        shutil.copytree(root / directory, tmp_path / directory)
    make_arguments = re.search(r"jupyter lab (.*)", (root / "Makefile").read_text())[1].split()
    command = [sys.executable, "-m", "jupyterlab", *make_arguments, "--no-browser", "--allow-root"]
    command += ["--ip=127.0.0.1", "--LabApp.expose_app_in_browser=True", "--LabApp.news_url="]
    command += ["--LabApp.extension_manager=readonly"]
    command += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    directories = {f"JUPYTER_{kind}_DIR": str(tmp_path / kind) for kind in ("RUNTIME", "CONFIG")}
    server = subprocess.Popen(command, cwd=tmp_path, env=os.environ | directories)
    try:
        deadline = time.monotonic() + 120
        while not list(tmp_path.glob("RUNTIME/jpserver-*-open.html")):
            assert time.monotonic() < deadline
            time.sleep(0.2)
        (file,) = tmp_path.glob("RUNTIME/jpserver-*.json")
        yield json.loads(file.read_text())
    finally:
        server.terminate()
        server.wait()


def run_notebook(lab, browser, name):
    page = browser.new_page(viewport={"width": 1280, "height": 16000})  # renders every cell
    page.set_default_timeout(300_000)
    page.goto(f"{lab['url']}lab/tree/notebooks/{name}.ipynb?token={lab['token']}")
    kernel = "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel"
    page.wait_for_function(f"{kernel}?.status === 'idle'")
    page.evaluate("window.jupyterapp.commands.execute('notebook:run-all-cells')")
    page.set_default_timeout(30_000)
    return page


def test_chapter_in_jupyterlab_renders_and_links_reach_sections(lab, browser):
    page = run_notebook(lab, browser, "termite")
    rendered = page.locator(".jp-RenderedMarkdown, .jp-OutputArea-output")
    text = "\n".join(rendered.all_inner_texts())
    assert "Does it reproduce?" in text
    assert "That is what we find" in text
    assert "This page rests on" in text
    assert not re.search(RAW, text)

    page.set_viewport_size({"width": 1280, "height": 500})
    page.get_by_role("link", name="another reading").click()
    expect(page.locator(".jp-Notebook h2", has_text="Every reading")).to_be_in_viewport()
    page.get_by_role("link", name="The manual").click()
    expect(page.locator(".jp-MarkdownViewer h2", has_text="Stored runs")).to_be_in_viewport()

    links = page.locator(".jp-Notebook .jp-RenderedMarkdown a[href*='/book/']")
    assert links.count() >= 3
    for link in links.all():
        page.get_by_role("tab", name="termite.ipynb").click()
        name = re.search(r"[\w-]+\.md", link.get_attribute("href"))[0]
        link.click()
        page.get_by_role("tab", name=name).wait_for()
    assert page.locator(".jp-Dialog").count() == 0
    page.close()


def test_study_in_jupyterlab_on_phone_renders_report(lab, browser, shows_scroll_hint, tmp_path):
    labels = ["$5 to $10", "free"] * 30
    texts = [f"{'cheap' if label == 'free' else 'dear'} item{n}" for n, label in enumerate(labels)]
    pd.DataFrame({"text": texts, "label": labels}).to_csv(tmp_path / "prices.csv", index=False)
    notebook = nbformat.read(tmp_path / "notebooks/study.ipynb", 4)
    notebook.cells[1].source += "\nfile, methods, n_jobs = '../prices.csv', 'nbsvm', 1"
    nbformat.write(notebook, tmp_path / "notebooks/study.ipynb")

    page = run_notebook(lab, browser, "study")
    report = page.locator(".jp-RenderedHTML")
    expect(report).to_contain_text("$5 to $10 (30)")
    page.wait_for_function("document.querySelector('#MJX-CHTML-styles')")  # MathJax has run
    assert report.locator("mjx-container").count() == 0
    confusion = report.locator(".exhibit", has_text="predicted class")
    expect(confusion.locator(".row0.col1")).to_have_css("font-weight", "700")
    expect(confusion.locator(".row0.col2")).to_have_css("font-weight", "400")

    page.evaluate("window.jupyterapp.shell.collapseLeft()")
    page.set_viewport_size({"width": 390, "height": 800})
    assert shows_scroll_hint(report.locator(".table-viewport").first)
    page.close()
