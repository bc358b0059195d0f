"""Edits to a copy of the package: one that changes a result is caught, and a refactoring is not."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager

import nbformat
import pandas as pd
import papermill
import pytest

from sentilab._utils import journal
from sentilab.paths import get_result_directory

pytestmark = pytest.mark.xdist_group("edits")

# Asks for one recorded run as the book does, and then as a notebook does.
REQUEST_RUN = """
import json, sys
from dataclasses import replace
from sentilab import papers
from sentilab.errors import InputError
from sentilab.harness.runner import Runner

name, corpus, classifier, method = sys.argv[1:]
paper = papers.load(name)
arms = paper.arms(paper.options.of(corpora=corpus, classifiers=classifier), paper.pipeline)
arm = next(arm for arm in arms if arm.method == method)
arm = replace(arm, splits=[0], protocols=arm.protocols[:1])
try:
    error = Runner(name, recorded_only=True)([arm]).empty
except InputError as exception:
    error = str(exception)
runner = Runner(name)
records = runner.recorded.load_valid_records(runner.list_tasks([arm]))
print(json.dumps([error, len(records)]))
"""
MAIN = "from sentilab.cli import main; main()"
EXAMPLE_PAPER = """
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sentilab.harness.arms import Arm
from sentilab.harness.datasets import Dataset
from sentilab.harness.options import Options
from sentilab.harness.paper import Paper
from sentilab.reducers import SentiTPR
from sentilab.text import vectoriser

def list_arms(options, pipeline):
    for method, selector in ("None", "passthrough"), ("SentiTPR", SentiTPR(k=50)):
        model = make_pipeline(vectoriser(), selector, MultinomialNB())
        yield Arm(method, model, Dataset("rotten-tomatoes", 200), splits=[0])

PAPER = Paper("example", "", Options, None, list_arms, lambda results: [], "SentiTPR")
"""
SENTI = "senti", "yelp-sentences", "NB", "SentiTPR"
WRAPPER = "wrappers", "sentence-polarity", "SVM", "GA"
TERMITE = "termite", "semeval-2017", "SVM", "Termite"
RBFR = "rbfr", "re0", "NB", "RBFR"


@pytest.fixture(scope="module")
def checkout(root, tmp_path_factory):
    directory = tmp_path_factory.mktemp("checkout")
    for name in ("sentilab", "data"):
        shutil.copytree(root / name, directory / name)
    return directory


@contextmanager
def apply_edit(file, before, after):
    source = file.read_text(encoding="utf-8")
    assert before in source
    file.write_text(source.replace(before, after), encoding="utf-8")
    try:
        yield
    finally:
        file.write_text(source, encoding="utf-8")


def run_python(directory, code, *arguments, expected_status=0):
    environment = os.environ | {"PYTHONPATH": str(directory), "PYTHONDONTWRITEBYTECODE": "1"}
    command = [sys.executable, "-c", code, *arguments]
    process = subprocess.run(
        command, cwd=directory, env=environment, capture_output=True, text=True
    )
    assert process.returncode == expected_status, process.stderr
    return process.stdout + (process.stderr if expected_status else "")


def request_run(checkout, run):
    """Returns the output, the book's error, and how many records a notebook would show."""
    *lines, result = run_python(checkout, REQUEST_RUN, *run).splitlines()
    return "\n".join(lines), *json.loads(result)


@pytest.mark.parametrize(
    ("file", "before", "after", "run"),
    [
        ("reducers/wrapper.py", "FixedSelector(mask)", "FixedSelector(~mask)", WRAPPER),
        ("reducers/senti.py", "self.weights_ >= self.k", "self.weights_ >= self.k / 2", SENTI),
        ("reducers/scores.py", "(observed - expected) ** 2", "observed**2", RBFR),
        ("optimisers/termite.py", "- r2 * (x[worst] - x)", "+ r2 * (x[worst] - x)", TERMITE),
        (
            "optimisers/genetic.py",
            "scores[contestants].argmax",
            "scores[contestants].argmin",
            WRAPPER,
        ),
        ("_solvers/naive_bayes.py", "totals + alphas * terms", "totals + alphas", SENTI),
        (
            "harness/evaluation.py",
            "model.fit(X, outcome.y,",
            "model.fit(X[9:], outcome.y[9:],",
            SENTI,
        ),
        ("harness/results.py", "np.mean(2 * correct", "np.max(2 * correct", RBFR),
        ("harness/splitters.py", "[seed, number]", "[seed, number + 1]", TERMITE),
        ("text/recipes.py", "[-'/]", "[-/]", SENTI),
        ("text/lexicons.py", "language).split())", "language).split()[1:])", SENTI),
        (
            "harness/datasets.py",
            "rows = np.flatnonzero(is_usable)",
            "rows = np.flatnonzero(is_usable)[1:]",
            SENTI,
        ),
        (
            "optimisers/genetic.py",
            "crossover: Probability = 0.5",
            "crossover: Probability = 0.6",
            WRAPPER,
        ),
        ("_solvers/linear_svm.py", "_ACCURACY = 5e-3", "_ACCURACY = 5", WRAPPER),
    ],
)
def test_result_changing_edit_hides_records_and_fails_book(
    file, before, after, run, checkout, needs
):
    needs(run[1], "stopwords", "wordnet")
    with apply_edit(checkout / "sentilab" / file, before, after):
        _, error, record_count = request_run(checkout, run)
    assert record_count == 0
    assert file in error
    assert run[3] in error or run[1] in error


@pytest.mark.parametrize("has_corpus", [True, False])
def test_renamed_variable_keeps_records(has_corpus, checkout, needs, tmp_path, monkeypatch):
    if has_corpus:
        needs("yelp-sentences", "stopwords", "wordnet")
    else:
        monkeypatch.setenv("SENTILAB_CORPORA", str(tmp_path))
    with apply_edit(checkout / "sentilab/harness/evaluation.py", "pending_steps", "queue"):
        output, error, record_count = request_run(checkout, SENTI)
    assert (error, record_count) == (False, 1)
    assert f"{3 if has_corpus else 1} of 3 regression checks match" in output
    assert ("2 need a corpus" in output) != has_corpus
    (cache,) = get_result_directory().glob("senti/checks-*.log")
    assert len(list(journal.read(cache))) == (3 if has_corpus else 1)  # once, for two requests


def test_edit_after_import_is_refused(checkout):
    code = "import sentilab; open('sentilab/paths.py', 'a').write('#')\n" + REQUEST_RUN
    with apply_edit(checkout / "sentilab/paths.py", "", ""):
        assert "paths.py changed after" in run_python(checkout, code, *SENTI, expected_status=1)


def test_lock_accepts_refactoring_and_refuses_change_until_recorded(root, tmp_path, needs):
    needs("stopwords", "wordnet")
    shutil.copytree(root / "sentilab", tmp_path / "sentilab")
    shutil.copytree(root / "data", tmp_path / "data", ignore=shutil.ignore_patterns("results"))
    for file in (tmp_path / "sentilab/papers").glob("[!_]*.py"):
        file.unlink()
    (tmp_path / "sentilab/papers/example.py").write_text(EXAMPLE_PAPER)
    records = tmp_path / "data/results/example/rotten-tomatoes.jsonl"
    reducer = tmp_path / "sentilab/reducers/senti.py"

    def run_command(command, **options):
        return run_python(tmp_path, MAIN, *command.split(), **options)

    run_command("reproduce example --record --n-jobs 1")
    before = records.read_bytes()
    with apply_edit(reducer, "inverse", "pair_index"):
        run_command("lock")
        assert "regression checks" not in run_command("reproduce example")
    assert records.read_bytes() == before

    with apply_edit(reducer, "self.weights_ >= self.k", "self.weights_ < self.k"):
        refusal = run_command("lock", expected_status=1)
        assert "SentiTPR [" in refusal and "None [" not in refusal
        output = run_command("reproduce example --n-jobs 1")
        assert "Computing 2 runs" in output and "gives no verdicts" in output
        assert "Computing 2 runs" in run_command("reproduce example --record --n-jobs 1")
        run_command("lock")
    after = records.read_bytes().splitlines()
    assert after[:2] == before.splitlines()[:2]
    assert "reducers/senti.py" in run_command("lock", expected_status=1)


def test_notebook_edit_recomputes_only_changed_arm(root, reviews, tmp_path):
    table = pd.DataFrame({"text": reviews.texts[:200], "label": reviews.labels[:200]})
    table.to_csv(tmp_path / "mine.csv", index=False)
    file = get_result_directory() / "termite/own.jsonl"

    def execute_notebook(before="", after=""):
        """Returns each method's total accuracy, and the methods whose runs were computed."""
        notebook = nbformat.read(root / "notebooks/termite.ipynb", 4)
        sources = [cell.source for cell in notebook.cells]
        index = next(n for n, source in enumerate(sources) if "PAPER.results(" in source)
        code = "print(results.groupby('method')['accuracy'].sum().to_json())"
        notebook.cells[index + 1 :] = [nbformat.v4.new_code_cell(code)]
        for cell in notebook.cells:
            cell.source = cell.source.replace(before, after)
        nbformat.write(notebook, tmp_path / "edited.ipynb")
        parameters = {"profile": "quick", "corpora": str(tmp_path / "mine.csv"), "recipe": "plain"}
        parameters |= {"repeats": 1, "n_jobs": 1}
        record_count = len(list(journal.read(file)))
        executed = papermill.execute_notebook(
            tmp_path / "edited.ipynb", None, parameters, progress_bar=False
        )
        computed = {record["run"]["method"] for record in list(journal.read(file))[record_count:]}
        return json.loads(executed.cells[-1].outputs[0].text), computed

    before, _ = execute_notebook()
    edit = "    if not optimiser:\n        svm = SVC(C=1e-3)\n    else:"
    after, computed = execute_notebook("    if optimiser:", edit)
    assert computed == {name for name in before if after[name] != before[name]} == {"Default"}
    assert execute_notebook() == (before, set())
