"""Invariants of every paper's arms and notebook."""

import ast
import inspect
import os
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import nbformat
import numpy as np
import pytest

from sentilab import papers
from sentilab.harness.arms import Run
from sentilab.harness.evaluation import Evaluation, RunData
from sentilab.harness.specification import specify
from sentilab.harness.steps import is_search, list_steps
from sentilab.optimisers.fingerprint import fingerprint

PAPER_NAMES = papers.names()


def fingerprint_fitted_state(outcome):
    history = outcome.search.history_["score"] if outcome.search else None
    classifier = outcome.steps[-1]
    margins = getattr(classifier, "decision_function", classifier.predict)(outcome.X)
    return {"learnt": fingerprint([history, outcome.X, margins])}


class FirstSplit(Evaluation):
    """Only the first split of a run. ``perturb`` changes the test rows' texts and labels."""

    def __init__(self, documents, run, perturb):
        labels, groups, ((train, test), *_) = Evaluation(documents).rows(run)
        texts = list(documents.texts)
        if perturb:
            labels[test] = np.roll(labels[test], 1)
            for row in test:
                texts[row] = f"{texts[row][::-1]} {texts[row - 1]}"
        self.fixed = RunData(labels, groups, [(train, test)])
        super().__init__(documents._replace(texts=texts))

    def rows(self, run):
        return self.fixed


def list_all_arms(paper, options):
    arms = list(paper.arms(options, paper.pipeline))
    if paper.later_arms:
        arms += paper.later_arms(options, paper.pipeline, paper.results(options))
    return arms


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", PAPER_NAMES)
def test_arms_with_perturbed_test_rows_change_only_under_leaky_protocols(name):
    paper = papers.load(name)
    small_options = {
        "profile": "quick",
        "corpora": "rotten-tomatoes",
        "recipe": "plain",
        "sample": 150,
    }
    arms = list_all_arms(paper, paper.options.of(**small_options, n_jobs=1))
    documents, pairs, checked = arms[0].data.load(0), {}, set()
    for arm in arms:
        for protocol in arm.protocols:
            run = Run(replace(arm, measure=fingerprint_fitted_state), protocol, 0)
            rows = protocol.leaks, arm.splitter, arm.shuffled
            if (rows, digest := specify(arm.pipeline).digest) in checked:
                continue
            checked.add((rows, digest))
            if rows not in pairs:
                pairs[rows] = [FirstSplit(documents, run, perturb) for perturb in (False, True)]
            original, perturbed = (evaluate(run)["learnt"] for evaluate in pairs[rows])
            is_tuned = protocol.tunes_on_test and any(map(is_search, list_steps(arm.pipeline)))
            assert (original != perturbed) == (protocol.fits_on_test or is_tuned), run.columns()


@pytest.mark.parametrize("name", PAPER_NAMES)
def test_pipeline_in_notebook_is_visible_and_matches_package(name, root):
    cells = nbformat.read(root / f"notebooks/{name}.ipynb", 4).cells
    (cell,) = [cell for cell in cells if "def pipeline(" in cell.source]
    assert not cell.metadata.get("tags")
    notebook_function = ast.parse(cell.source).body[-1]
    (package_function,) = ast.parse(inspect.getsource(papers.load(name).pipeline)).body
    assert [arg.arg for arg in notebook_function.args.args] == [
        arg.arg for arg in package_function.args.args
    ]
    assert list(map(ast.dump, notebook_function.body)) == list(map(ast.dump, package_function.body))


@pytest.mark.parametrize("name", PAPER_NAMES)
def test_options_in_parameters_cell_match_fields_and_defaults(name, root):
    cells = nbformat.read(root / f"notebooks/{name}.ipynb", 4).cells
    (cell,) = [cell for cell in cells if "parameters" in cell.metadata.get("tags", [])]
    parameters, options = {}, papers.load(name).options
    exec(cell.source, {}, parameters)
    assert parameters.keys() == options.model_fields.keys()
    assert options.of(**parameters) == options.of()


@pytest.mark.parametrize(
    ("name", "corpus", "arguments"),
    [
        ("termite", "semeval-2017", ["--within", "8"]),
        ("head_to_head", "yelp-sentences", ["--within", "3"]),
        ("senti", "yelp-sentences", ["--classifiers", "NB", "--within", "3"]),
        ("rbfr", "re0", ["--within", "10"]),
        ("wrappers", "sentence-polarity", ["--classifiers", "SVM", "--within", "12"]),
        ("tuning", "rsac", ["--classifiers", "NB", "--within", "10"]),
    ],
)
def test_verify_recorded_runs_match_on_real_data(name, corpus, arguments, needs):
    needs("stopwords", "wordnet", corpus)
    command = [Path(sys.executable).with_name("sentilab"), "reproduce", name, "--verify"]
    command += ["--corpora", corpus, "--n-jobs", "1", *arguments]
    output = subprocess.check_output(command, text=True)
    assert int(re.search(r"of (\d+) recomputed runs", output)[1]) >= 2


def test_without_vector_routines_in_subprocess_disables_simd(without_vector_routines):
    code = "import numpy; print(numpy.show_config('dicts')['SIMD Extensions'].get('found', []))"
    environment = os.environ | without_vector_routines
    assert subprocess.check_output([sys.executable, "-c", code], env=environment).strip() == b"[]"
