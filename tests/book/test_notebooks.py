import json
import re
import tomllib
from inspect import cleandoc
from pathlib import Path
from urllib.request import urlopen

import nbclient
import nbformat
import pandas as pd
import papermill
import pytest
from bs4 import BeautifulSoup

from sentilab.report.summary import NO_EVIDENCE

NOTEBOOK_DIRECTORY = Path(__file__).parents[2] / "notebooks"
NOTEBOOKS = sorted(NOTEBOOK_DIRECTORY.glob("*.ipynb"))
QUICK = {"profile": "quick", "corpora": "rotten-tomatoes", "recipe": "plain", "n_jobs": 1}
RECORDED_PROSE = (
    r"what we find|We ran (?:every|them)|Ours (?:mostly|peaks)|Our figures"
    r"|(?:three|five|ten|30) (?:random )?splits|eleven corpora"
    r"|does about as well|Our lists are short"
)


def execute_notebook(name, output_directory, **parameters):
    source, result = NOTEBOOK_DIRECTORY / f"{name}.ipynb", output_directory / "out.ipynb"
    cells = papermill.execute_notebook(source, result, parameters, progress_bar=False).cells
    return str([cell.get("outputs") for cell in cells])


def read_markdown(path):
    cells = nbformat.read(path, 4).cells
    return "\n".join(cell.source for cell in cells if cell.cell_type == "markdown")


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_notebook_markdown_cells_state_no_recorded_result(path):
    """A Markdown cell is shown in every run, so a finding belongs under ``if is_recorded``."""
    assert not re.findall(RECORDED_PROSE, read_markdown(path))


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_notebook_as_committed_has_no_outputs(path):
    assert not any(cell.get("outputs") for cell in json.loads(path.read_bytes())["cells"])


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_notebook_visible_code_fits_page_width(path):
    max_length = tomllib.loads((NOTEBOOK_DIRECTORY.parent / "book/manual/ruff.toml").read_text())[
        "line-length"
    ]
    for cell in json.loads(path.read_bytes())["cells"]:
        if cell["cell_type"] == "code" and not cell["metadata"].get("tags"):
            assert max(len(line.rstrip()) for line in cell["source"]) <= max_length


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("termite", {"population": 5, "iterations": 3, "test_share": 0.3, "c_range": "1,10"}),
        ("senti", {"population": 4, "lambda_range": "0,0.3", "classifiers": "NB,SVM"}),
        ("rbfr", {"terms": 50, "pool": 500, "folds": 3, "classifiers": "SVM,k-NN"}),
        ("wrappers", {"population": 4, "test_share": 0.25, "classifiers": "k-NN,RF"}),
        ("tuning", {"budget": 5, "folds": 2, "classifiers": "NB,RF"}),
        ("head_to_head", {"budget": 3, "folds": 3, "classifiers": "NB"}),
    ],
)
def test_chapter_with_changed_run_omits_recorded_findings(name, changes, reviews, tmp_path):
    labels = [
        "long" if len(text) > 160 else "short" if len(text) < 70 else "mid"
        for text in reviews.texts
    ]
    file = tmp_path / "<b>$x$.csv"
    pd.DataFrame({"review": reviews.texts, "size": labels, "mood": reviews.labels})[:200].to_csv(
        file
    )
    parameters = QUICK | {"corpora": str(file), "text": "review", "label": "size", "repeats": 1}
    outputs = execute_notebook(name, tmp_path, **parameters, **changes)
    assert NO_EVIDENCE in outputs
    assert not re.findall(RECORDED_PROSE, outputs)
    assert "&lt;b&gt;$x$.csv" in outputs
    for absent in ("<b>", "Paper&#39;s", "Verdict", "reproduced", "semeval", "93.96", " nan"):
        assert absent not in re.sub(r"base64,[^\"]*", "", outputs)


def test_chapter_with_misspelt_parameter_fails(tmp_path):
    with pytest.raises(papermill.PapermillExecutionError, match="Did you mean 'seed'"):
        execute_notebook("senti", tmp_path, sede=3)


def test_study_notebook_with_user_file_shows_report_and_advice_once(reviews, tmp_path):
    rows = ({"text": t, "label": c} for t, c in zip(reviews.texts, reviews.labels, strict=True))
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, rows)))
    parameters = {"file": str(tmp_path / "a.jsonl"), "out": str(tmp_path / "study"), "n_jobs": 1}
    outputs = execute_notebook("study", tmp_path, methods="nbsvm", **parameters)
    assert "What to use" in outputs
    assert outputs.count("rows set aside, the macro-F1") == 1
    report = (tmp_path / "study/report.html").read_text(encoding="utf-8")
    link = BeautifulSoup(report, "html.parser").select_one("a[download$='.csv']")
    gains = pd.read_csv(urlopen(link["href"]), encoding="utf-8-sig")["Gain (points), low"]
    expected = 100 * pd.read_csv(tmp_path / "study/results.csv")["gain_low"]
    assert gains.tolist() == pytest.approx(expected.tolist(), nan_ok=True)


@pytest.mark.parametrize(("name", "parameter"), [("study", "file"), ("termite", "corpora")])
def test_notebook_with_missing_file_fails_in_one_line(name, parameter, tmp_path):
    with pytest.raises(papermill.PapermillExecutionError) as raised:
        execute_notebook(name, tmp_path, **{parameter: "absent.csv"})
    (line,) = raised.value.traceback
    assert "absent.csv" in line
    assert "\n" not in line


def test_show_figure_with_pyplot_figure_displays_it_once():
    source = """
        import matplotlib.pyplot as plt
        from sentilab.report import show
        figure, ax = plt.subplots()
        ax.plot([1, 2])
        show.figure(figure, "Mine", "A line")
    """
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cleandoc(source))])
    (output,) = nbclient.execute(notebook).cells[0].outputs
    assert output.data["text/html"].count("<img") == 1
