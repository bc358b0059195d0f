"""Runs of user code are reused only under a ``code_version``, and workers outlive no call."""

import importlib
import os
import subprocess
import sys
import threading
import time

import pandas as pd
import psutil
import pytest
from sklearn.feature_selection import SelectKBest
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

from sentilab import compare
from sentilab.text import vectoriser

BLOCKED_COMPARISON = """
import os, pathlib, time
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sentilab import compare
from sentilab.text import vectoriser

def block_worker(text):
    pathlib.Path(f"{os.getpid()}.pid").touch()
    time.sleep(300)

pipeline = make_pipeline(vectoriser(tokenizer=block_worker), MultinomialNB())
compare({"mine": pipeline}, "rotten-tomatoes", sample=50, n_jobs=2)
"""


@pytest.fixture
def table(reviews):
    return pd.DataFrame({"text": reviews.texts[:200], "label": reviews.labels[:200]})


def build_pipeline(score_terms):
    return make_pipeline(vectoriser(), SelectKBest(score_terms, k=100), MultinomialNB())


def get_confusions(score_terms, table, **options):
    runs = compare({"mine": build_pipeline(score_terms)}, table, folds=2, **options).runs
    return runs.query("method == 'mine'")["confusion"].tolist()


def wait_until(condition, timeout=60):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def test_compare_user_code_is_reused_only_under_same_code_version(table):
    calls = []

    def score_terms(X, y):
        calls.append(X.shape)
        return X.getnnz(0)

    call_counts = []
    for code_version in (None, None, "1", "1", "2", None):
        calls.clear()
        get_confusions(score_terms, table, code_version=code_version, n_jobs=1)
        call_counts.append(len(calls))
    assert call_counts == [2, 2, 2, 0, 2, 2]


@pytest.mark.parametrize("code_version", [None, "1"])
def test_compare_functions_with_one_name_share_no_run(code_version, table):
    functions = {"common": lambda X, y: X.getnnz(0), "rare": lambda X, y: -X.getnnz(0)}
    methods = {name: build_pipeline(function) for name, function in functions.items()}
    runs = compare(methods, table, folds=2, code_version=code_version, n_jobs=1).runs
    for name, function in functions.items():
        expected = get_confusions(function, table, n_jobs=1)
        assert runs[runs["method"] == name]["confusion"].tolist() == expected


@pytest.mark.parametrize("directory_name", ["project", "site-packages"])
def test_compare_workers_run_edited_module(directory_name, table, tmp_path, monkeypatch):
    (tmp_path / directory_name).mkdir()
    monkeypatch.syspath_prepend(tmp_path / directory_name)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    results = []
    for sign in "+-":
        source = f"def score_terms(X, y):\n    return {sign}X.getnnz(0)"
        (tmp_path / directory_name / "my_filter.py").write_text(source)
        monkeypatch.delitem(sys.modules, "my_filter", raising=False)
        importlib.invalidate_caches()
        score_terms = importlib.import_module("my_filter").score_terms
        results.append(get_confusions(score_terms, table, n_jobs=2))
    assert results[0] != results[1] == get_confusions(score_terms, table, n_jobs=1)


def test_compare_workers_use_module_state_of_parent(table, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "my_options.py").write_text("SIGN = 1")
    options = importlib.import_module("my_options")
    options.SIGN = -1
    actual = get_confusions(lambda X, y: options.SIGN * X.getnnz(0), table, n_jobs=2)
    assert actual == get_confusions(lambda X, y: -X.getnnz(0), table, n_jobs=1)


def test_compare_unpicklable_code_runs_in_this_process(table, capsys):
    process_ids, lock = [], threading.Lock()

    def score_terms(X, y):
        with lock:
            process_ids.append(os.getpid())
        return X.getnnz(0)

    get_confusions(score_terms, table, n_jobs=2)
    assert process_ids == [os.getpid()] * 2
    assert "cannot be sent to other processes" in capsys.readouterr().out


def test_compare_returns_after_workers_exit(table, tmp_path):
    def score_terms(X, y):
        (tmp_path / f"{os.getpid()}.pid").touch()
        return X.getnnz(0)

    get_confusions(score_terms, table, n_jobs=2)
    process_ids = [int(file.stem) for file in tmp_path.glob("*.pid")]
    assert process_ids
    assert not any(map(psutil.pid_exists, process_ids))


def test_workers_exit_when_parent_is_killed(tmp_path):
    with subprocess.Popen([sys.executable, "-c", BLOCKED_COMPARISON], cwd=tmp_path) as parent:
        try:
            wait_until(lambda: len(list(tmp_path.glob("*.pid"))) == 2)
            workers = [psutil.Process(int(file.stem)) for file in tmp_path.glob("*.pid")]
        finally:
            parent.kill()

    def has_exited(worker):
        try:
            return worker.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_until(lambda: all(map(has_exited, workers)))
