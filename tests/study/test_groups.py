import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sentilab.corpora import Corpus
from sentilab.errors import InputError
from sentilab.harness.datasets import select_usable_rows
from sentilab.harness.group_cv import set_group_aware_cv
from sentilab.harness.steps import list_steps
from sentilab.study.entrants import ComparisonConfig
from sentilab.study.methods import (
    CLASSIFIERS,
    FIXED_CLASSIFIERS,
    METHODS,
    Setup,
    build_method_pipeline,
)
from sentilab.study.rows import StudyRows
from sentilab.study.selection import study_corpus
from sentilab.study.splits import StudySplits


def unlike_texts(count, seed=0):
    words = np.random.default_rng(seed).integers(3000, size=(count, 9))
    return [" ".join(f"w{word}" for word in row) for row in words]


@given(st.integers(0, 1000), st.lists(st.integers(10, 30), min_size=2, max_size=5))
def test_every_split_parts_no_group_and_has_every_class(seed, sizes):
    random = np.random.default_rng(seed)
    groups = random.permutation(np.repeat(range(sum(sizes)), random.integers(1, 6, sum(sizes))))
    labels = np.repeat(range(len(sizes)), sizes)[groups]
    for number in range(6):
        fitted, held = StudySplits.create(labels, groups, seed).split(labels, groups, seed, number)
        assert not set(groups[fitted]) & set(groups[held])
        assert set(labels[fitted]) == set(labels[held]) == set(labels)


@pytest.mark.parametrize("method", METHODS)
def test_no_search_scores_a_copy_of_what_it_fitted(method):
    groups = np.tile(np.arange(40), 3)
    model = build_method_pipeline(method, Setup(CLASSIFIERS["SVM"], 4, "macro_f1", 0))
    for step in list_steps(model):
        set_group_aware_cv(step, groups % 2, groups, 0)
    searches = [part for part in model.get_params().values() if hasattr(part, "cv")]
    assert len(searches) == (method not in ("none", "random-subset", *FIXED_CLASSIFIERS))
    for search in searches:
        ((fitted, held),) = search.cv
        assert (len(set(groups[fitted])), len(set(groups[held]))) == (30, 10)


def test_near_copies_with_random_labels_score_at_chance(tmp_path):
    forms = ("{}", "{} indeed", "RT @bo: {}!")
    pairs = [
        (f.format(text), "ab"[n % 2]) for n, text in enumerate(unlike_texts(100)) for f in forms
    ]
    entries = ComparisonConfig(methods="tune-grid", budget=4, n_jobs=1)
    study = study_corpus(
        StudyRows(*select_usable_rows(Corpus.from_pairs(pairs))), entries, tmp_path
    )
    assert "300 texts 100 groups" in study.corpus.notes[-1]
    assert study.score.low < 0.5 < study.score.high
    assert not study.results["beats_chance"].any()


@pytest.mark.parametrize(
    "text",
    [
        lambda n, word: f"{word} {n}",
        lambda n, word: f"My order number {n} arrived today and it was really {word}",
        lambda n, word: " ".join(f"{word}{n % 7}x{place}" for place in range(9)) + f" {n}",
    ],
    ids=["short", "one template", "seven templates a class"],
)
def test_templated_texts_are_studied_but_their_copies_stay_together(text):
    pairs = [
        (text(n, word) + end, word) for word in ("fine", "poor") for n in range(21) for end in ".!"
    ]
    corpus, groups = select_usable_rows(Corpus.from_pairs(pairs))
    assert len(corpus) == len(pairs)
    assert groups[::2].tolist() == groups[1::2].tolist()
    assert len(set(groups)) >= 20


def test_too_few_patterns_are_reported():
    pairs = [
        (f"{text} {n}", "ab"[i % 2]) for i, text in enumerate(unlike_texts(14)) for n in range(3)
    ]
    corpus, _ = select_usable_rows(Corpus.from_pairs(pairs))
    assert "['a', 'b'] follow under 10 patterns" in corpus.notes[0]


def test_pairs_that_differ_in_their_label_stay_together_in_a_sorted_file():
    pairs = [(f"{text} {word}", word) for word in ("fine", "poor") for text in unlike_texts(30)]
    _, groups = select_usable_rows(Corpus.from_pairs(pairs))
    assert groups[:30].tolist() == groups[30:].tolist()


def test_a_class_is_as_large_as_its_groups():
    common = [(text, "ab"[n % 2]) for n, text in enumerate(unlike_texts(20))]
    rare = [("Buy now" + "!" * n, "spam") for n in range(15)]
    corpus, _ = select_usable_rows(Corpus.from_pairs(common + rare))
    assert set(corpus.labels) == {"a", "b"}
    assert "['spam']" in corpus.notes[0]
    with pytest.raises(InputError, match="Too few rows"):
        select_usable_rows(Corpus.from_pairs(common[::2] + rare))
