"""A group column, and a fixed test set."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import accuracy_score

from sentilab import run_study
from sentilab.errors import InputError
from sentilab.reducers import WrapperSelector
from sentilab.study.splits import StudySplits

QUICK = {"methods": "nbsvm", "metric": "accuracy", "n_jobs": 1}


def by_authors(authors=120, each=6, label=lambda random, author: author):
    """Each author has pet words. By default the label is random, and all of an author's agree."""
    random = np.random.default_rng(0)
    rows = []
    for author, leaning in enumerate(random.choice(["a", "b"], authors)):
        for _ in range(each):
            words = [f"w{word}" for word in random.integers(500, size=12)]
            words[2::4] = (f"pet{author}x{n}" for n in random.choice(4, 3, replace=False))
            rows.append((f"author {author}", " ".join(words), label(random, leaning)))
    return pd.DataFrame(rows, columns=["user", "text", "label"])


@pytest.fixture(scope="module")
def table(reviews):
    return pd.DataFrame({"text": reviews.texts[:600], "label": reviews.labels[:600]})


@pytest.mark.parametrize("form", ["table", "csv"])
def test_random_labels_per_author_score_at_chance_only_when_grouped(form, tmp_path):
    data = by_authors()
    if form == "csv":
        data.to_csv(tmp_path / "a.csv", index=False)
        data = tmp_path / "a.csv"
    plain = run_study(data, out=tmp_path / "plain", **QUICK)
    grouped = run_study(data, group="User", out=tmp_path / "grouped", **QUICK)
    assert plain.score.low > 0.85
    assert grouped.score.low < 0.5 < grouped.score.high
    assert not grouped.beats_chance
    assert len(set(grouped.groups)) == 120


def test_a_search_keeps_groups_whole_though_a_class_is_rare(tmp_path, monkeypatch):
    def rating(random, _):
        return random.choice(["1", "2", "10"], p=[0.6, 0.3, 0.1])

    data, choose, sides = by_authors(14, 30, rating), WrapperSelector._select_best_step, []

    def noting(selector, X, y):
        sides.extend(len(side) for split in selector.cv for side in split)
        return choose(selector, X, y)

    monkeypatch.setattr(WrapperSelector, "_select_best_step", noting)
    study = run_study(data, group=0, out=tmp_path, methods="ga,chi2", budget=4, n_jobs=1)
    assert study.results["error"].isna().all()
    assert sides
    assert not np.remainder(sides, 30).any()
    assert list(study.confusion) == list(study.top_terms) == ["1", "2", "10"]


@given(st.integers(0, 1000), st.integers(10, 40), st.integers(0, 5))
def test_no_split_parts_an_owners_rows_and_each_row_is_tested_once(seed, owners, fixed):
    random = np.random.default_rng(seed)
    groups = np.repeat(range(owners), random.integers(2, 9, owners))
    groups = np.append(random.permutation(groups), np.full(fixed, owners))
    labels = random.integers(2, size=len(groups))
    splits = StudySplits.create(labels, groups, seed, has_group_column=True, given=fixed)
    sides = [splits.split(labels, groups, seed, number) for number in range(6)]
    assert all(not set(groups[fitted]) & set(groups[held]) for fitted, held in sides)
    assert sorted(np.concatenate([held for _, held in sides])) == list(range(len(groups)))
    assert not fixed or set(groups[sides[-1][1]]) == {owners}


def test_a_text_that_many_authors_wrote_joins_none_and_a_blank_is_no_author(tmp_path):
    data = by_authors(30)
    data.loc[::6, "text"] = "Great!"
    data.loc[[1, 7], "user"] = None
    study = run_study(data, group="user", out=tmp_path, **QUICK)
    assert study.corpus.texts.count("Great!") == 1
    assert len(set(study.groups)) == 32


def test_a_fixed_test_set_is_scored_whole_and_its_copies_are_not_trained_on(table, tmp_path):
    training, test = table[:400], table[390:].assign(label=table["label"].str.upper())
    study = run_study(training, test=test[["label", "text"]], out=tmp_path, **QUICK)
    assert "10 of the 210 test texts have a copy" in " ".join(study.corpus.notes)
    model = study.pipeline().fit(table["text"][:390], table["label"][:390])
    predicted = model.predict(test["text"])
    assert study.score.mean == pytest.approx(accuracy_score(table["label"][390:], predicted))
    wrong = test["text"][predicted != table["label"][390:]]
    assert study.mistakes["text"].tolist() == wrong.tolist()


def test_the_test_files_groups_are_found_by_heading_and_known_ones_are_counted(tmp_path):
    data = by_authors(30)
    test = data[::2][["label", "text", "user"]]
    study = run_study(data[1::2], test=test, group=0, out=tmp_path, **QUICK)
    notes = " ".join(study.corpus.notes)
    assert "90 rows are in a group that has training texts" in notes
    assert "They make 30 groups" in notes


def test_a_large_group_is_never_set_aside_alone():
    groups = np.append(np.zeros(90, int), np.repeat(range(1, 100), 2))
    for seed in range(10):
        splits = StudySplits.create(groups % 2, groups, seed, has_group_column=True)
        assert len(set(groups[splits.test_rows(5)])) == 20


def test_a_test_set_may_lack_a_class_or_have_another(table, tmp_path):
    training, test = table[:400].copy(), table[400:].copy()
    training.loc[training["text"].str.contains("film"), "label"] = "z film"
    test.loc[400:404, "label"] = "neutral"
    study = run_study(training, test=test, out=tmp_path, methods="nbsvm", n_jobs=1)
    assert study.per_class["rows"].tolist()[-1] == 0
    assert study.score.mean == pytest.approx(study.per_class["f1"][:2].mean())
    assert "['neutral']: 5 rows" in " ".join(study.corpus.notes)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: {"group": "usr"}, "Did you mean 'user'"),
        (lambda t: {"group": "label", "label": "label"}, "cannot also be the groups"),
        (lambda t: {"file": by_authors(6, 30), "group": "user"}, "Too few groups"),
        (lambda t: {"file": "rotten-tomatoes", "group": "user"}, "has no columns"),
        (lambda t: {"group": ["user", "text"]}, "a single column"),
        (lambda t: {"test": t}, "Every training text has a copy"),
        (lambda t: {"test": t[:9].assign(label=range(9))}, "two or more of the classes"),
        (lambda t: {"test": t[:9].drop(columns="label")}, "Reading the test texts.*'label'"),
    ],
)
def test_refusals(change, message, tmp_path):
    data = by_authors(30)
    with pytest.raises(InputError, match=message):
        run_study(**{"file": data, "out": tmp_path} | QUICK | change(data))
    assert not list(tmp_path.iterdir())
