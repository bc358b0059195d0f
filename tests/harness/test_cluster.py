import os
import time
from dataclasses import replace

import pytest
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

from sentilab import papers
from sentilab.errors import InputError
from sentilab.harness.arms import Arm
from sentilab.harness.protocols import NO_LEAK
from sentilab.harness.runner import Runner
from sentilab.harness.store import Store
from sentilab.harness.workers import Workers
from sentilab.paths import get_result_directory
from sentilab.text import vectoriser

pytestmark = pytest.mark.xdist_group("cluster")
NO_DOWNLOAD_OR_PACKAGE = """
from importlib.metadata import distribution
from sentilab.corpora import registry
registry.File._download = None
registry.distribution = lambda name: distribution("absent-" + name)
"""


@pytest.fixture(scope="module")
def worker_folder(tmp_path_factory):
    return tmp_path_factory.mktemp("worker")


@pytest.fixture(scope="module")
def scheduler(worker_folder):
    from distributed import LocalCluster

    with LocalCluster(
        n_workers=1,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        env={"SENTILAB_CORPORA": str(worker_folder)},
        preload=[NO_DOWNLOAD_OR_PACKAGE],
    ) as local:
        yield local.scheduler_address


@pytest.mark.parametrize(
    ("name", "corpus", "recipe", "classifier", "sent"),
    [
        ("wrappers", "rotten-tomatoes", "plain", "k-NN", None),
        ("termite", "yelp-sentences", "english", "SVM", "wordnet.zip"),
    ],
)
def test_a_worker_without_the_files_gives_the_local_result(
    name, corpus, recipe, classifier, sent, scheduler, worker_folder, needs
):
    needs(corpus, *([] if recipe == "plain" else ["stopwords", "wordnet"]))
    paper = papers.load(name)
    options = {"profile": "quick", "corpora": corpus, "recipe": recipe, "classifiers": classifier}
    options |= {"repeats": 1, "recompute": True}
    remote = paper.results(paper.options.of(**options, scheduler=scheduler))
    local = paper.results(paper.options.of(**options, n_jobs=1))
    assert remote["accuracy"].tolist() == local["accuracy"].tolist()
    assert sent is None or any(worker_folder.rglob(sent))  # texts travel with the runs


@pytest.fixture
def arm(data):
    return Arm(
        "NB", make_pipeline(vectoriser(), MultinomialNB()), data, range(3), protocols=[NO_LEAK]
    )


def run_on_cluster(arms, scheduler):
    return Runner("toy", Workers(scheduler=scheduler), code_version="1")(arms)


def test_cluster_other_source_hash_is_refused(arm, scheduler, monkeypatch):
    monkeypatch.setattr("sentilab.harness.workers.SOURCE_HASH", "edited")
    with pytest.raises(InputError, match="source hash .* and this one edited"):
        run_on_cluster([arm], scheduler)


def test_cluster_saves_each_run_while_others_are_pending(arm, scheduler):
    store = Store(get_result_directory(), "toy")

    def count_saved_runs(outcome):
        time.sleep(0.5)
        return {"saved": len(store.load())}

    assert run_on_cluster([replace(arm, measure=count_saved_runs)], scheduler)["saved"].max() > 0


def test_cluster_failed_run_raises_and_keeps_finished_runs(arm, scheduler):
    store = Store(get_result_directory(), "toy")

    def fail_after_first_run(outcome):
        time.sleep(0.5)
        return {"value": 1 / (not store.load())}

    with pytest.raises(ZeroDivisionError):
        run_on_cluster([replace(arm, measure=fail_after_first_run)], scheduler)
    assert store.load()


def test_cluster_lost_worker_loses_no_run(arm, scheduler, tmp_path):
    def exit_once(outcome):
        if not (tmp_path / "exited").exists():
            (tmp_path / "exited").touch()
            os._exit(1)
        return {}

    actual = run_on_cluster([replace(arm, measure=exit_once)], scheduler)
    assert (tmp_path / "exited").exists()
    assert actual["confusion"].equals(Runner("toy", Workers(1))([arm])["confusion"])


def test_cluster_run_that_kills_every_worker_raises(arm, scheduler):
    from distributed import KilledWorker

    with pytest.raises(KilledWorker):
        run_on_cluster([replace(arm, splits=[0], measure=lambda _: os._exit(1))], scheduler)
