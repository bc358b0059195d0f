"""The default encoder itself. ``make test-encoder`` runs these, and downloads it."""

import runpy
import subprocess
import sys
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.preprocessing import normalize

from sentilab import compare, papers, run_study
from sentilab.errors import InputError
from sentilab.harness.regression_checks import run_check
from sentilab.harness.runner import Runner
from sentilab.papers import head_to_head
from sentilab.text import Embedder, encoders


@pytest.fixture(scope="module")
def model():
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer(encoders.ENGLISH)


def test_it_gives_the_librarys_vectors_from_the_hub_and_from_a_folder(model, reviews, tmp_path):
    texts, folder = reviews.texts[:20], tmp_path / "local"
    vectors = model.encode([f"query: {text}" for text in texts])
    model.save(str(folder))
    for encoder in encoders.ENGLISH, folder:
        joblib.dump(Embedder(encoder).fit(texts), tmp_path / "kept")
        found = joblib.load(tmp_path / "kept").transform(texts)
        np.testing.assert_allclose(found, normalize(vectors - vectors.mean(axis=0)), atol=1e-4)


def test_no_chunk_of_a_long_text_is_cut_short(model, reviews):
    text = " ".join(reviews.texts[:80]) + "很好" * 400
    chunks = encoders._split_text(model, text, encoders._get_chunk_capacity(model, "query: "))
    assert "".join(chunks) == text
    lengths = [len(model.tokenizer(f"query: {chunk}")["input_ids"]) for chunk in chunks]
    assert model.max_seq_length / 2 < min(lengths) <= max(lengths) <= model.max_seq_length


def test_pin_version_resolves_short_name_to_commit():
    pinned = encoders.pin_version(encoders.MULTILINGUAL.partition("/")[2])
    assert pinned.endswith(head_to_head.MULTILINGUAL.rpartition("@")[2])


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(InputError, match="absent cannot be loaded"):
        run_study("rotten-tomatoes", out=tmp_path, encoder=tmp_path / "absent")


def test_the_advised_pipeline_gives_its_recorded_scores(needs):
    needs("yelp-sentences")
    paper = papers.load("head_to_head")
    cell = "corpus == 'yelp-sentences' and part == 'advice' and method == 'Accuracy'"
    recorded = paper.results().query(cell)
    advised = {"advised": paper.pipeline("Accuracy", encoders.ENGLISH)}
    again = compare(advised, ["yelp-sentences"], n_jobs=1).runs.query("method == 'advised'")
    # The encoder works in single precision, so another processor may move a text or two.
    assert again["accuracy"].to_numpy() == pytest.approx(recorded["accuracy"].to_numpy(), abs=0.011)


def test_regression_cases_with_encoder_match_lock():
    paper = papers.load("head_to_head")
    runner = Runner(paper.name, recorded_only=True)
    paper.collect_results(runner, paper.options.of(), paper.pipeline)
    actual = {
        name: run_check(kind, task)
        for name, (kind, task) in runner.recorded.checks.items()
        if kind == "case" and task.specification.find_components(Embedder)
    }
    assert actual
    assert actual.items() <= runner.recorded.lock.outputs[paper.name].items()


def test_a_study_recommends_it_and_writes_a_pipeline_that_runs(reviews, tmp_path):
    table = pd.DataFrame({"text": reviews.texts, "label": reviews.labels})
    table[:800].to_csv(tmp_path / "reviews.csv", index=False)
    command = [Path(sys.executable).with_name("sentilab"), "study", "reviews.csv", "--budget", "4"]
    printed = subprocess.check_output(command, cwd=tmp_path, text=True)
    assert "Use embed" in printed
    assert "pretraining" in printed
    pipeline = runpy.run_path(tmp_path / "sentilab-study" / "pipeline.py")["pipeline"]
    pipeline.fit(table["text"][:800], table["label"][:800])
    assert pipeline.score(table["text"][800:1000], table["label"][800:1000]) > 0.75
