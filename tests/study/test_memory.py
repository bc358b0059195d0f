import tracemalloc

import numpy as np
import pandas as pd
import pytest

from sentilab import run_study
from sentilab.corpora import Corpus
from sentilab.study import memory
from sentilab.study.methods import CLASSIFIERS, Setup, build_method_pipeline
from sentilab.study.predictions import predict_with_scores


def unspaced(count):
    codes = 0x4E00 + np.random.default_rng(0).integers(3000, size=(count, 40))
    return ["".join(map(chr, row)) for row in codes]


@pytest.mark.parametrize(
    ("script", "classes", "method", "classifier"),
    [
        ("spaced", 2, "combined", "SVM"),
        ("unspaced", 20, "combined", "SVM"),
        ("spaced", 40, "none", "LR"),
    ],
)
def test_the_estimate_is_above_the_peak(script, classes, method, classifier, reviews, monkeypatch):
    texts = reviews.texts[:500] if script == "spaced" else unspaced(200)
    labels = np.arange(len(texts)) % classes
    model = build_method_pipeline(method, Setup(CLASSIFIERS[classifier], 4, "accuracy", 0))
    model.fit(texts[:4], [0, 1, 0, 1])  # so that loading compiled code is not counted
    tracemalloc.start()
    model.fit(texts, labels)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    monkeypatch.setattr(memory, "PILOT", sum(map(len, texts)) // 4)
    assert peak < memory.estimate_memory(texts, classes, classifier == "LR") < 5 * peak


def test_a_corpus_that_fits_is_whole(reviews):
    assert memory.sample_to_fit_memory(reviews, ["SVM", "LR"], 0) is reviews


def test_a_sample_fits_keeps_a_rare_class_and_cuts_a_giant(reviews, monkeypatch):
    monkeypatch.setattr(memory, "BUDGET", 2e7)
    giant = " ".join(reviews.texts[:1000])
    corpus = Corpus(np.array([*reviews.labels[:-12], *["rare"] * 13]), [*reviews.texts, giant])
    sample = memory.sample_to_fit_memory(corpus, ["SVM"], 0)
    assert 1e7 < memory.estimate_memory(sample.texts, 3, False) <= 2e7
    assert np.count_nonzero(sample.labels == "rare") == 13
    assert len(sample.texts[-1]) < len(giant) / 10
    assert f"a random {len(sample)} of the 2,001 texts" in sample.notes[0]
    assert "reads only the first" in sample.notes[0]
    assert sample.texts == memory.sample_to_fit_memory(corpus, ["SVM"], 0).texts


def test_the_report_states_the_sample(reviews, monkeypatch, tmp_path):
    monkeypatch.setattr(memory, "BUDGET", 1e7)
    table = pd.DataFrame({"text": reviews.texts, "label": reviews.labels})
    study = run_study(table, out=tmp_path, methods="none", n_jobs=1)
    report = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert f"a random {len(study.corpus)} of the 2,000 texts" in report


@pytest.mark.parametrize("count", [0, 1, 90])
def test_batches_change_no_prediction(count, reviews, monkeypatch):
    monkeypatch.setattr(memory, "BATCH", 1000)
    model = build_method_pipeline("none", Setup(CLASSIFIERS["NB"], 1, "accuracy", 0))
    expected = model.fit(reviews.texts[:90], reviews.labels[:90]).predict(reviews.texts[:90])
    found = predict_with_scores(model, reviews.texts[:count])
    assert found["predicted"] == expected[:count].tolist()
    chances = model.predict_proba(reviews.texts[:90]).max(axis=1)
    assert found["score"] == pytest.approx(chances[:count], abs=1e-4)
