from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from sklearn.metrics import precision_recall_fscore_support

from sentilab import run_study
from sentilab.harness.statistics import Interval
from sentilab.study import selection
from sentilab.study.advice import compose_advice
from sentilab.study.report import render_page


@pytest.fixture(scope="module")
def run_stored_study(reviews, tmp_path_factory):
    table = pd.DataFrame({"text": reviews.texts, "label": reviews.labels})
    options = {"methods": "combined,random-subset", "seed": 3, "n_jobs": 1}
    return partial(run_study, table, out=tmp_path_factory.mktemp("study"), **options)


@pytest.fixture(scope="module")
def study(run_stored_study):
    return run_stored_study()


@pytest.mark.parametrize(
    ("gain", "choice", "headline", "evidence"),
    [
        ((3, 1, 5), "combined", "Use combined", "leads the plain baseline by 3.0 (1.0 to 5.0)"),
        ((3, -1, 7), "combined", "Try combined", "leads the plain baseline by 3.0 (−1.0 to 7.0)"),
        ((0.4, -21.9, 23.2), "combined", "Try combined", "do not show that it gains a point"),
        ((-3.3, -8, 0.5), "none", "The plain baseline will do", "trails the plain baseline by 3.3"),
        ((0.4, 0.1, 0.7), "none", "The plain baseline will do", "by 0.4 (0.1 to 0.7)"),
    ],
)
def test_study_choice_and_headline_follow_held_out_gain(
    gain, choice, headline, evidence, run_stored_study, monkeypatch
):
    monkeypatch.setattr(
        selection, "compute_gain_interval", lambda *_: Interval(*np.divide(gain, 100))
    )
    study = run_stored_study()
    lines = compose_advice(study)
    assert study.choice.method == choice
    assert lines[0].startswith(headline)
    assert evidence in " ".join(lines)
    assert (study.score == study.baseline_score) == (choice == "none")


def test_advice_scores_are_consistent(study):
    assert f"The baseline's is {study.baseline_score.mean:.1%}" in " ".join(compose_advice(study))
    assert study.baseline_score.mean == pytest.approx(study.score.mean - study.gain.mean)


def test_advice_never_calls_baseline_none(study):
    lines = compose_advice(replace(study, choice=study.entrants[0], winner=study.entrants[0]))
    assert lines[0].startswith("Use the plain baseline: nothing did better")
    assert "none" not in " ".join(lines)
    assert "'embeddings' extra" in lines[-1]


def test_the_smallest_tie_is_named_and_a_worse_model_is_not(study, tmp_path):
    assert study.smallest["method"] == "combined"
    random = np.random.default_rng(0)
    rows = [
        (f"{w} {w} n{random.integers(999)} m{n}", w) for w in ("fine", "poor") for n in range(60)
    ]
    easy = run_study(pd.DataFrame(rows), 0, 1, out=tmp_path, methods="chi2", budget=4, n_jobs=1)
    assert "smallest model that ties with it is chi2" in " ".join(compose_advice(easy))


def test_per_class_scores_and_mistakes_agree_with_scikit_learn(study):
    cells = study.confusion.stack()
    truth, predicted = np.repeat(cells.index.to_frame().to_numpy(), cells, axis=0).T
    expected = np.transpose(precision_recall_fscore_support(truth, predicted))
    np.testing.assert_allclose(study.per_class, expected)
    assert len(study.mistakes) == np.sum(truth != predicted)


def test_the_page_says_how_it_was_run(study):
    text = BeautifulSoup(render_page(study), "html.parser").get_text("|", strip=True)
    assert "|seed|3|" in text
    assert "|sentilab|" in text


def test_chinese_top_terms_are_not_doubled(tmp_path):
    random = np.random.default_rng(0)
    filler = [chr(code) for code in range(0x5000, 0x5200)]
    rows = [(word + "".join(random.choice(filler, 6)), word) for word in ["很好吃", "太差了"] * 30]
    study = run_study(pd.DataFrame(rows), 0, 1, out=tmp_path, methods="none", n_jobs=1)
    assert "很好" in list(study.top_terms["很好吃"])
    assert not study.top_terms.stack().str.contains(" ").any()
