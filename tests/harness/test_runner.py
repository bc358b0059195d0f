import json
import os
from concurrent.futures import BrokenExecutor
from dataclasses import replace
from pathlib import Path

import pytest
from sklearn.exceptions import FitFailedWarning
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

from sentilab import SearchCV
from sentilab._utils import journal
from sentilab.errors import InputError
from sentilab.harness.arms import Arm
from sentilab.harness.evaluation import Evaluation
from sentilab.harness.options import Options
from sentilab.harness.paper import Paper
from sentilab.harness.protocols import EVERY_LEAK, NO_LEAK
from sentilab.harness.runner import Runner
from sentilab.harness.splitters import Folds, HoldOut
from sentilab.harness.store import Store
from sentilab.harness.workers import Workers
from sentilab.optimisers import RandomSearch, Real
from sentilab.paths import RECORDED_ONLY, get_result_directory
from sentilab.text import vectoriser

pytestmark = pytest.mark.usefixtures("recorded")
PIPELINE = make_pipeline(vectoriser(), MultinomialNB())


def runner(**options):
    return Runner("toy", Workers(1), **options)


@pytest.fixture
def arm(data):
    return Arm("NB", PIPELINE, data, splits=range(3), protocols=[NO_LEAK])


@pytest.fixture
def calls(monkeypatch):
    runs, evaluate = [], Evaluation.__call__

    def noting(self, run, **options):
        runs.append(run)
        return evaluate(self, run, **options)

    monkeypatch.setattr(Evaluation, "__call__", noting)
    return runs


def tamper(folder, change):
    store = Store(folder, "toy")
    records = list(store.load().values())
    for record in records:
        change(record)
    store.replace_all(records)


def test_later_arms_are_made_from_the_first_results_and_are_verified_with_them(arm):
    def later(options, pipeline, results):
        for run in results.itertuples():
            smaller = make_pipeline(vectoriser(max_features=run.n_features // 2), MultinomialNB())
            yield replace(arm, method="Half", pipeline=smaller, splits=[run.split])

    paper = Paper("toy", "", Options, None, lambda *_: [arm], None, "NB", later_arms=later)
    sizes = paper.results(Options(n_jobs=1)).pivot_table("n_features", "split", "method")
    assert sizes["Half"].tolist() == (sizes["NB"] // 2).tolist()
    agreement = paper.verify(Options(n_jobs=1))
    assert (agreement.run_count, agreement.unchecked_arm_count) == (2, 0)
    assert not agreement.differing_runs


def test_stored_runs_load_and_missing_ones_compute_after_a_line_that_says_so(arm, calls, capsys):
    first = runner()([replace(arm, splits=[2, 1])])
    assert "Computing 2 runs. With none stored" in capsys.readouterr().out
    assert runner()([arm])["accuracy"].tolist()[:0:-1] == first["accuracy"].tolist()
    assert "Computing 1 run, which should take under a minute." in capsys.readouterr().out
    assert [run.split for run in calls] == [2, 1, 0]


def test_any_change_is_another_run_but_a_name_is_not(arm, calls):
    arm = replace(arm, splits=[0])
    texts, labels, groups = arm.data.own
    changes = [
        {"pipeline": make_pipeline(vectoriser(), MultinomialNB(alpha=2))},
        {"data": replace(arm.data, size=100)},
        {"data": replace(arm.data, own=arm.data.own._replace(texts=["x", *texts[1:]]))},
        {"data": replace(arm.data, own=arm.data.own._replace(labels=labels[::-1]))},
        {"data": replace(arm.data, own=arm.data.own._replace(groups=groups // 2))},
        {"splitter": HoldOut(0.3)},
        {"splitter": Folds(5)},
        {"protocols": [EVERY_LEAK]},
        {"shuffled": True},
        {"seed": 1},
    ]
    renamed = replace(arm, method="Bayes", tags={"part": "other"})
    results = runner()([arm, *(replace(arm, **change) for change in changes), renamed])
    assert len(calls) == 1 + len(changes)
    assert results["method"].tolist() == ["NB"] * len(calls) + ["Bayes"]


def test_two_workers_give_what_one_does_in_the_callers_folder(arm, tmp_path, monkeypatch):
    alone = runner()([arm])
    monkeypatch.chdir(tmp_path)
    both = Runner("toy", Workers(2), directory=Path("runs"))([arm])
    assert both["confusion"].tolist() == alone["confusion"].tolist()
    assert len(list(journal.read(tmp_path / "runs/toy/own.jsonl"))) == 3


def test_recompute_says_how_the_runs_compare(arm, calls, capsys):
    runner()([arm])
    tamper(get_result_directory(), lambda r: r["run"]["split"] or r["result"].update(accuracy=-1.0))
    accuracy = runner(recompute=True)([arm])["accuracy"][0]
    printed = capsys.readouterr().out
    assert "2 of 3 recomputed runs match the stored ones." in printed
    assert f"The largest gap is {100 + 100 * accuracy:.2f} points." in printed
    assert len(calls) == 6


def test_an_interrupted_batch_keeps_its_finished_runs(arm, calls):
    def interrupt(outcome):
        raise KeyboardInterrupt

    arm = replace(arm, splits=[0])
    with pytest.raises(KeyboardInterrupt):
        runner()([arm, replace(arm, measure=interrupt)])
    calls.clear()
    runner()([arm])
    assert calls == []


def test_a_worker_that_dies_in_a_batch_keeps_its_finished_runs(arm):
    arm = replace(arm, splits=range(20))
    with pytest.raises(BrokenExecutor):
        Runner("toy", Workers(2))([arm, replace(arm, measure=lambda outcome: os._exit(1))])
    assert Store(get_result_directory(), "toy").load()


def test_record_alone_writes_recorded_runs_and_names_commit(arm, recorded):
    runner()([arm])
    assert not recorded.exists()
    runner(record=True)([arm])
    records = list(journal.read(recorded / "toy/own.jsonl"))
    assert [record["format"] for record in records] == [3] * 3
    assert {"commit", "source_hash", "cpu", "versions"} < set(records[0]["provenance"])
    specifications = json.loads((recorded / "toy/specifications.json").read_bytes())
    (specification,) = specifications.values()
    assert specification["pipeline"]["parameters"]["steps"][1][1]["class"] == "MultinomialNB"


def test_recorded_only_missing_run_names_notebook(arm, monkeypatch):
    runner()([arm])
    monkeypatch.setenv(RECORDED_ONLY, "1")
    with pytest.raises(InputError, match=r"notebooks/toy.ipynb asks for 3 runs.*\(NB\).*Undo"):
        runner()([arm])


def test_runner_user_run_overrides_recorded_run_and_reports_difference(arm, recorded, capsys):
    expected = runner(record=True)([arm])["accuracy"]
    tamper(recorded, lambda record: record["result"].update(accuracy=0.0))
    assert runner()([arm])["accuracy"].tolist() == [0] * 3
    runner(recompute=True)([arm])
    capsys.readouterr()
    assert runner()([arm])["accuracy"].equals(expected)
    assert "in place of the recorded ones. 0 of 3" in capsys.readouterr().out


@pytest.mark.parametrize("name", ["source_hash", "versions"])
def test_runner_other_environment_recomputes_and_keeps_both(name, arm, calls):
    runner()([arm])
    tamper(get_result_directory(), lambda record: record["provenance"].update({name: "other"}))
    runner()([arm])
    assert len(calls) == 6
    assert len(Paper("toy", "", Options, None, None, None, "NB").stored()) == 6


def test_runner_renamed_class_keeps_records_after_specification_edit(arm, recorded, monkeypatch):
    expected = runner(record=True)([arm])
    file = recorded / "toy/specifications.json"
    file.write_text(file.read_text().replace("HoldOut", "Renamed"))
    renamed = type("Renamed", (HoldOut,), {"__module__": HoldOut.__module__})
    monkeypatch.setattr(f"{HoldOut.__module__}.Renamed", renamed, raising=False)
    assert runner(recorded_only=True)([replace(arm, splitter=renamed())]).equals(expected)


def test_verify_recomputes_whole_search_and_stores_nothing(arm, recorded):
    search = SearchCV(MultinomialNB(), {"alpha": Real(0.1, 9)}, optimiser=RandomSearch(600), cv=2)
    arms = [arm, replace(arm, method="Search", pipeline=make_pipeline(vectoriser(), search))]
    runner(record=True)(arms)
    tamper(recorded, lambda r: r["run"]["method"] == "Search" and r["result"].update(macro_f1=0))
    before = Store(recorded, "toy").read_records()

    agreement = runner().verify(arms)
    assert agreement.run_count == 2
    assert [run["method"] for run in agreement.differing_runs] == ["Search"]
    assert Store(recorded, "toy").read_records() == before
    assert not Store(get_result_directory(), "toy").read_records()


def test_verify_with_time_limit_checks_cheapest_arms(arm, calls):
    arms = [replace(arm, seed=seed) for seed in (3, 1, 2)]
    runner()(arms)
    tamper(get_result_directory(), lambda r: r["result"].update(cpu_seconds=r["run"]["seed"]))
    calls.clear()
    assert runner().verify(arms, max_seconds=3).unchecked_arm_count == 1
    assert sorted(run.arm.seed for run in calls) == [1, 2]


def test_verify_without_records_counts_unchecked_arms(arm):
    assert str(runner().verify([arm])) == "No stored run was checked.\nArms not checked: 1."


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("search_class", [None, SearchCV, GridSearchCV])
def test_runner_memory_error_stops_and_stores_nothing(search_class, arm, monkeypatch):
    fit = MultinomialNB.fit

    def fit_without_memory(self, X, y):
        if self.alpha == 1:
            raise ValueError("Cannot fit.") from MemoryError()
        return fit(self, X, y)

    monkeypatch.setattr(MultinomialNB, "fit", fit_without_memory)
    model = search_class(MultinomialNB(), {"alpha": [1, 2]}) if search_class else MultinomialNB()
    with pytest.raises((ValueError, FitFailedWarning), match="Cannot fit"):
        runner()([replace(arm, pipeline=make_pipeline(vectoriser(), model), may_fail=True)])
    assert not Store(get_result_directory(), "toy").read_records()
