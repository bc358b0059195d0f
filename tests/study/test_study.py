import runpy
import threading
import time

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score

from sentilab import run_study
from sentilab.errors import InputError
from sentilab.harness import evaluation
from sentilab.study.code_generation import generate_source
from sentilab.study.methods import CLASSIFIERS, METHODS, WITH_ENCODER, Setup, build_method_pipeline
from sentilab.study.splits import StudySplits

QUICK = {"methods": "nbsvm,chi2", "budget": 4, "n_jobs": 1}
HOSTILE = ["<script>x</script>", "=1+1", "$x$ {glue}"]


@pytest.fixture(scope="module")
def table(reviews):
    return pd.DataFrame({"text": reviews.texts[:700], "label": reviews.labels[:700]})


def test_every_method_runs_on_three_uneven_classes(table, tmp_path):
    three = table[:200].copy()
    three.loc[three["text"].str.contains("film"), "label"] = "about film"
    run_study(three, out=tmp_path, methods="all", classifiers="NB", budget=5, n_jobs=1)
    results = pd.read_csv(tmp_path / "results.csv", keep_default_na=False)
    assert sorted(results["method"]) == sorted(set(METHODS) - set(WITH_ENCODER))
    assert (results["error"] == "").all()
    assert results[["accuracy", "macro_f1"]].stack().between(0.2, 1).all()
    assert (results["n_features"] > 0).all()


@pytest.mark.parametrize("method", METHODS)
def test_pipeline_py_rebuilds_the_pipeline(method):
    original, namespace = (
        build_method_pipeline(method, Setup(CLASSIFIERS["SVM"], 9, "macro_f1", 3)),
        {},
    )
    exec(generate_source(original), namespace)
    settings = [
        {name: repr(value) for name, value in each.get_params().items()}
        for each in (original, namespace["pipeline"])
    ]
    assert settings[0] == settings[1]


def test_the_quoted_score_comes_from_rows_outside_the_comparison(table, tmp_path):
    study = run_study(table, out=tmp_path, **QUICK)
    dealing = study.corpus.labels, study.groups, 0
    splits = (StudySplits.create(*dealing).split(*dealing, n) for n in range(6))
    *folds, (train, test) = splits
    assert not set(test) & set(np.concatenate([rows for fold in folds for rows in fold]))
    model = runpy.run_path(tmp_path / "pipeline.py")["pipeline"]
    predicted = model.fit(table["text"][train], table["label"][train]).predict(table["text"][test])
    assert study.score.mean == pytest.approx(
        f1_score(table["label"][test], predicted, average="macro")
    )


def test_on_shuffled_labels_nothing_beats_chance(table, tmp_path):
    shuffled = table.assign(label=np.random.default_rng(0).permutation(table["label"]))
    run_study(shuffled, out=tmp_path, predict=table[:3], **QUICK)
    assert "nothing beats chance" in (tmp_path / "pipeline.py").read_text(encoding="utf-8")
    assert set(pd.read_csv(tmp_path / "predictions.csv")["warning"]) == {"not shown to beat chance"}
    report = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "Nothing beats chance, allowing for the 3 methods" in report


def test_a_tiny_study_is_sure_of_nothing(tmp_path):
    rows = [(f"{word} {n}", word) for word in ("fine", "poor") for n in range(10)]
    study = run_study(pd.DataFrame(rows, columns=["text", "label"]), out=tmp_path, **QUICK)
    assert study.score.mean == 1
    assert study.score.low < 0.6
    rival = study.results.set_index("method").loc["nbsvm"]
    assert rival["gain_low"] < rival["gain"] == 0 < rival["gain_high"]


def test_names_as_papermill_passes_them_and_a_folder_named_like_a_corpus(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for n in range(24):
        word = ("fine", "poor")[n % 2]
        (tmp_path / "imdb" / word).mkdir(parents=True, exist_ok=True)
        (tmp_path / "imdb" / word / f"{n}.txt").write_text(f"{word} {n}")
    assert len(run_study("imdb", out=31, methods="none", n_jobs=1).corpus) == 24
    assert (tmp_path / "31" / "report.html").exists()


def test_text_stays_text_and_predictions_keep_every_row(tmp_path):
    words = ["alpha", "omega", "gamma"]
    rows = [(f"{words[n % 3]} number {n}", HOSTILE[n % 3]) for n in range(60)]
    path = tmp_path / "<script>.csv"
    pd.DataFrame(rows, columns=["text", "label"]).to_csv(path, index=False)
    (tmp_path / "new.csv").write_text("id,text,x\n007,omega,1.50\n008,,NA\n009,=alpha,\n")
    run_study(path, out=tmp_path / "out", predict=tmp_path / "new.csv", **QUICK)
    assert "<script" not in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    lines = (tmp_path / "out" / "predictions.csv").read_text("utf-8-sig").splitlines()
    assert [line.rpartition(",")[0] for line in lines] == [
        "id,text,x,predicted",
        "007,omega,1.50,'=1+1",
        "008,,NA,",
        "009,'=alpha,,<script>x</script>",
    ]


def test_a_second_run_computes_nothing(table, tmp_path, monkeypatch):
    first = run_study(table, out=tmp_path, **QUICK)
    monkeypatch.setattr(evaluation.Evaluation, "__call__", lambda *_: pytest.fail("computed"))
    pd.testing.assert_frame_equal(run_study(table, out=tmp_path, **QUICK).results, first.results)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: {"file": "absent.csv"}, "no file absent.csv"),
        (lambda t: {"label": "lable"}, "Did you mean 'label'"),
        (lambda t: {"file": t.assign(label="same")}, "two or more classes"),
        (lambda t: {"file": t[:12]}, "Too few rows"),
        (lambda t: {"methods": "nbsmv"}, "Did you mean 'nbsvm'"),
        (lambda t: {"predict": "absent.csv"}, "no file absent.csv"),
        (lambda t: {}, "would overwrite"),
    ],
)
def test_bad_input_overwrites_nothing(change, message, table, tmp_path):
    (tmp_path / "results.csv").write_text("mine")
    with pytest.raises(InputError, match=message):
        run_study(**{"file": table, "out": tmp_path} | QUICK | change(table))
    assert [(p.name, p.read_text()) for p in tmp_path.iterdir()] == [("results.csv", "mine")]


def test_a_cluster_that_loses_a_worker_gives_the_local_result(table, tmp_path):
    from distributed import Client, LocalCluster

    local = run_study(table, out=tmp_path / "local", **QUICK)
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with (
        LocalCluster(n_workers=2, **options) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        busy = []

        def stop_a_busy_worker():
            deadline = time.monotonic() + 120
            while not busy and time.monotonic() < deadline:
                tasks = client.processing().items()
                busy.extend(w for w, keys in tasks if any("run_job" in key for key in keys))
            nanny = next(n for n in cluster.workers.values() if n.worker_address == busy[0])
            cluster.sync(nanny.close)

        stopper = threading.Thread(target=stop_a_busy_worker)
        stopper.start()
        remote = run_study(
            table, out=tmp_path / "remote", scheduler=cluster.scheduler_address, **QUICK
        )
        stopper.join()
        assert len(client.scheduler_info()["workers"]) == 1
    timeless = (study.results.drop(columns="cpu_seconds") for study in (local, remote))
    pd.testing.assert_frame_equal(*timeless)
    assert remote.score == local.score
