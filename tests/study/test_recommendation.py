"""A study recommends one model, and every output holds that model."""

import runpy
from tempfile import TemporaryDirectory

import joblib
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone

from sentilab import run_study
from sentilab.harness.specification import specify
from sentilab.study.advice import compose_advice
from sentilab.study.splits import FINAL, StudySplits


def generate_table(row_count, seed=0, signal=0.35, classes=("neg", "pos"), suffix_count=15):
    """Each class has its own stems. With many suffixes, only character n-grams can learn them."""
    rng = np.random.default_rng(seed)

    def generate_token(class_index):
        if rng.random() < signal:
            return f"{'abcd'[class_index] * 4}{rng.integers(suffix_count)}"
        return f"w{rng.integers(500)}"

    indices = np.arange(row_count) % len(classes)
    texts = [" ".join(generate_token(index) for _ in range(10)) for index in indices]
    users = rng.integers(row_count // 2, size=row_count) + 1000 * seed
    return pd.DataFrame({"text": texts, "label": np.array(classes)[indices], "user": users})


def run_small_study(table, out, **options):
    options = {"text": "text", "label": "label", "methods": "none", "n_jobs": 1} | options
    return run_study(table, out=out, **options)


@pytest.mark.parametrize("has_group", [False, True])
@pytest.mark.parametrize("has_test", [False, True])
@settings(max_examples=8)
@given(
    seed=st.integers(0, 99),
    signal=st.sampled_from([0.0, 0.15, 0.3, 0.9]),
    suffix_count=st.sampled_from([3, 300]),
    has_predict=st.booleans(),
)
def test_study_outputs_hold_headline_model(
    has_group, has_test, seed, signal, suffix_count, has_predict
):
    table, test, new = (
        generate_table(row_count, seed + offset, signal, suffix_count=suffix_count)
        for offset, row_count in enumerate([160, 700, 40])
    )
    options = {"group": "user" if has_group else None, "test": test if has_test else None}
    options |= {"predict": new[["text"]] if has_predict else None, "methods": "nbsvm,characters"}
    with TemporaryDirectory() as out:
        study = run_small_study(table, out, **options)
        saved = runpy.run_path(f"{out}/pipeline.py")["pipeline"]
        mistakes = pd.read_csv(f"{out}/mistakes.csv")
        predictions = pd.read_csv(f"{out}/predictions.csv") if has_predict else None

    headline = compose_advice(study)[0]
    named = [method for method in ("nbsvm", "characters") if method in headline] or ["none"]
    assert named == [study.choice.method]
    expected = next(each.pipeline for each in study.entrants if each.method == named[0])
    assert specify(saved).data == specify(study.pipeline()).data == specify(expected).data

    texts, labels = np.array(study.corpus.texts, object), study.corpus.labels
    if has_predict:
        actual = predictions["predicted"].tolist()
        assert actual == clone(saved).fit(texts, labels).predict(new["text"]).tolist()
    if not has_test:
        splits = StudySplits.create(labels, study.groups, 0, has_group_column=has_group)
        training, held_out = splits.split(labels, study.groups, 0, FINAL)
        test = pd.DataFrame({"text": texts[held_out], "label": labels[held_out]})
        texts, labels = texts[training], labels[training]
    is_wrong = saved.fit(texts, labels).predict(test["text"]) != test["label"]
    assert set(mistakes["text"]) == set(test["text"][is_wrong])


def test_study_swapped_test_labels_recommends_nothing(tmp_path):
    test = generate_table(100, seed=1, classes=("pos", "neg"))
    options = {"test": test, "predict": test[["text"]], "methods": "nbsvm"}
    study = run_small_study(generate_table(200), tmp_path, **options)
    assert not study.beats_chance
    assert study.choice.method == "none"
    assert "not swapped" in compose_advice(study)[1]
    assert pd.read_csv(tmp_path / "predictions.csv")["warning"].notna().all()


def test_study_model_beaten_on_test_file_is_no_tie(tmp_path):
    table, test = (generate_table(200, seed, signal=0.4, suffix_count=50) for seed in (0, 1))
    table["text"] += " " + table["label"]  # all that a small model needs, and absent from the test
    study = run_small_study(table, tmp_path, test=test, methods="chi2", budget=4)
    scores = study.results.set_index("method")
    assert scores["macro_f1"].tolist() == [1, 1]
    assert scores.at["chi2", "n_features"] < scores.at["none", "n_features"]
    assert study.smallest["method"] == "none"


def test_advice_test_file_without_class_names_it_and_compares_nothing(tmp_path):
    table = generate_table(150, classes=("neg", "pos", "mixed"))
    text = " ".join(
        compose_advice(run_small_study(table, tmp_path, test=generate_table(60, seed=1)))
    )
    assert "lack the classes ['mixed']" in text
    assert "In cross-validation it scored" not in text


@pytest.mark.parametrize("classes", [(0, 1), (False, True), (1.0, 5.0), (0.5, 4.5), ("0", "1")])
def test_fitted_predicts_given_label_type(classes, tmp_path):
    table = generate_table(80, signal=0.9, classes=classes)
    joblib.dump(run_small_study(table, tmp_path).fitted(), tmp_path / "model")
    model = joblib.load(tmp_path / "model")
    assert repr(model.predict(table["text"]).tolist()) == repr(table["label"].tolist())
    assert model.score(table["text"], table["label"]) == 1
    assert model.decision_function(table["text"]).shape == (80,)


@pytest.mark.parametrize("option", ["group", "test"])
def test_fitted_learns_near_duplicate_with_other_label(option, tmp_path):
    praise, complaint = "i do like this product at all", "i do not like this product at all"
    praises = pd.DataFrame({"text": [praise], "label": "pos", "user": 900})
    complaints = pd.DataFrame({"text": complaint, "label": "neg", "user": range(901, 906)})
    if option == "group":
        table, options = pd.concat([generate_table(80), praises, complaints]), {"group": "user"}
    else:
        table = pd.concat([generate_table(80), complaints])
        options = {"test": pd.concat([generate_table(40, seed=1), praises])}
    study = run_small_study(table, tmp_path, **options)
    assert complaint not in study.corpus.texts
    assert "not like" in study.fitted()["features"].vocabulary_


def test_study_with_group_counts_duplicate_test_rows_once(tmp_path):
    table, test = generate_table(80), generate_table(30, seed=1, signal=0.1)
    duplicates = pd.concat([test[:1]] * 40).assign(user=np.arange(40) // 2 + 5000)
    expected, actual = (
        run_small_study(table, tmp_path, test=rows, group="user").score
        for rows in (test, pd.concat([test, duplicates]))
    )
    assert actual == expected
