"""What earlier releases stored still opens.

``saved/format-1`` was written by commit 8932961, and ``saved/format-2`` by commit 287b15a. Never
write them again. The texts in ``saved/meals.csv`` are made up.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_matrix
from sklearn.datasets import load_digits
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC

from sentilab import SearchCV, papers, run_study
from sentilab._utils import journal
from sentilab.errors import InputError
from sentilab.optimisers import (
    GeneticAlgorithm,
    GridSearch,
    ParticleSwarm,
    RandomSearch,
    Real,
    optimise,
)
from sentilab.paths import get_result_directory
from sentilab.reducers import WrapperSelector

SAVED = Path(__file__).with_name("saved")
RUNS_FILE = "wrappers/rotten-tomatoes.jsonl"


def copy_saved_runs(version):
    shutil.copytree(SAVED / f"format-{version}/results", get_result_directory())
    return list(journal.read(get_result_directory() / RUNS_FILE))


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("line_ending", [b"\n", b"\r\n"])
def test_stored_old_format_returns_every_value(version, line_ending):
    records = copy_saved_runs(version)
    file = get_result_directory() / RUNS_FILE
    file.write_bytes(line_ending.join(file.read_bytes().splitlines()))
    runs = papers.load("wrappers").stored().groupby("key", sort=False)

    for (_, rows), record in zip(runs, records, strict=True):
        folds = record["result"].pop("folds", {})
        settings = record["run"].pop("settings", {})
        values = record["run"] | settings | record["result"]
        values["seconds"] = record["provenance"]["seconds"]
        expected = {name: [value] * len(rows) for name, value in values.items()} | folds
        assert rows[list(expected)].to_dict("list") == expected


@pytest.mark.parametrize("version", [1, 2])
def test_results_beside_old_format_keeps_records_and_reuses_none(version):
    records = copy_saved_runs(version)
    (get_result_directory() / "wrappers").rename(get_result_directory() / "termite")
    paper = papers.load("termite")
    options = {"profile": "quick", "corpora": "rotten-tomatoes", "recipe": "plain", "repeats": 1}
    results = paper.results(paper.options.of(**options, sample=100, n_jobs=1))
    stored = list(journal.read(get_result_directory() / "termite/rotten-tomatoes.jsonl"))
    assert stored[: len(records)] == records
    assert paper.stored()["key"].nunique() == len(records) + results["key"].nunique()


def test_stored_newer_format_raises():
    journal.append(get_result_directory() / RUNS_FILE, [{"format": 99}])
    with pytest.raises(InputError, match="newer sentilab"):
        papers.load("wrappers").stored()


def resume_search(path, X, y, scoring=None):
    space = {"C": Real(0.1, 10, log=True)}
    options = {"optimiser": RandomSearch(), "cv": 3, "max_evaluations": 14, "checkpoint": path}
    return SearchCV(LinearSVC(), space, scoring=scoring, **options).fit(X, y).history_


def resume_scorer(path, X, y):
    """Format 2 hashed the bytecode of this scorer."""
    return resume_search(path, X, y, lambda model, X, y: np.mean(model.predict(X) == y))


def resume_wrapper(path, X, y):
    options = {"optimiser": GeneticAlgorithm(6, 9), "max_evaluations": 30, "checkpoint": path}
    return WrapperSelector(LinearSVC(), start="random", **options).fit(X, y).history_


def resume_function(path, X, y):
    def score_point(point):
        return -((point["x"] - y[2]) ** 2)

    options = {"max_evaluations": 16, "checkpoint": path}
    return optimise(score_point, {"x": Real(-5, 5)}, ParticleSwarm(4), **options).history


@pytest.mark.parametrize(
    ("version", "resume"),
    [
        *((v, f) for v in (1, 2) for f in (resume_search, resume_wrapper, resume_function)),
        (2, resume_scorer),
    ],
)
def test_checkpoint_old_format_resumes_only_its_search(version, resume, tmp_path):
    saved = SAVED / f"format-{version}/checkpoints/{resume.__name__.removeprefix('resume_')}.jsonl"
    path = Path(shutil.copy(saved, tmp_path))
    X, y = load_digits(return_X_y=True)
    X, y = csr_matrix(normalize(X[:600])), y[:600]
    with pytest.raises(InputError, match="not a checkpoint of this search"):
        resume(path, X, np.roll(y, 1))

    history = resume(path, X, y)
    expected = [np.mean(scores) for _, scores, _ in list(journal.read(saved))[1:]]
    actual = history.loc[~history["repeat"], "score"]
    assert actual[: len(expected)].tolist() == expected
    assert len(actual) == len(list(journal.read(path))) - 1 > len(expected)


def test_checkpoint_old_memory_error_is_evaluated_again(tmp_path):
    path = shutil.copy(SAVED / "format-2/checkpoints/memory_error.jsonl", tmp_path)
    space = {"x": list(range(5))}
    result = optimise(lambda point: -abs(point["x"] - 2), space, GridSearch(), checkpoint=path)
    assert result.best == {"x": 2}


def read_files(directory):
    return {file.name: file.read_bytes() for file in directory.iterdir() if file.is_file()}


def run_meals_study(output_directory):
    options = {"methods": "none", "n_jobs": 1, "predict": pd.DataFrame({"text": ["tasty tea"]})}
    return run_study(SAVED / "meals.csv", out=output_directory, **options)


@pytest.mark.parametrize("version", [1, 2])
def test_study_old_directory_keeps_runs_and_reuses_none(version, tmp_path):
    directory = shutil.copytree(SAVED / f"format-{version}/study", tmp_path / "out")
    file = directory / "sentilab-runs/own.jsonl"
    before = file.read_bytes()
    for _ in range(2):
        run_meals_study(directory)
    assert file.read_bytes().startswith(before)
    records = map(json.loads, file.read_bytes().splitlines())
    assert [record["run"]["split"] for record in records] == [*range(6)] * 2


def test_study_format_1_directory_keeps_files_that_may_be_edited(tmp_path, capsys):
    directory = shutil.copytree(SAVED / "format-1/study", tmp_path / "out")
    expected = {k.replace(".", "-earlier-1."): v for k, v in read_files(directory).items()}
    for _ in range(2):
        run_meals_study(directory)
    assert {k: v for k, v in read_files(directory).items() if "earlier" in k} == expected
    assert "pipeline-earlier-1.py" in capsys.readouterr().out


def test_study_format_2_directory_refuses_to_replace_edited_file(tmp_path):
    directory = shutil.copytree(SAVED / "format-2/study", tmp_path / "out")
    (directory / "pipeline.py").write_text("# edited\n")
    with pytest.raises(InputError, match="pipeline.py, which has been edited"):
        run_meals_study(directory)
