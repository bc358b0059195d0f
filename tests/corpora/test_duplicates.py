import subprocess
import sys
from itertools import combinations, pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sentilab.corpora import Corpus
from sentilab.corpora.duplicates import group_duplicates

UNRELATED_TEXTS = ["Nothing like the others", "雨が降っている", "خبر آخر تماما", "?", "👎"]


def draw_words(random, count, vocabulary=5000):
    return [f"w{number}" for number in random.integers(vocabulary, size=count)]


@pytest.mark.parametrize(
    ("text", "copy"),
    [
        ("Never again", "NEVER   again!!!"),
        ("Never again", "RT @some_one: never again… https://example.com/a?b=1"),
        ("It isn't well-made", "it isnt well made"),
        ("Fish & chips", "Fish &amp; chips"),
        ("café ＯＫ", "cafe\u0301 ok"),
        ("خدمة ممتازة", "خِدْمَة ممتـــازة؟"),
        ("非常满意", "@小明: 非常，满意。http://example.com/x"),
        (":-)", ":-)"),
    ],
)
@pytest.mark.parametrize("near", [True, False])
def test_copy_groups_same_words_share_group(text, copy, near):
    assert group_duplicates([text, *UNRELATED_TEXTS, copy], near=near).tolist() == [
        0,
        1,
        2,
        3,
        4,
        5,
        0,
    ]


@pytest.mark.parametrize(
    ("text", "copy"),
    [
        ("the soup came quite cold", "the soup was quite cold"),
        ("soup came cold", "soup came very cold"),
        ("суп принесли совсем холодным и пресным", "суп подали совсем холодным и пресным"),
        ("खाना बहुत अच्छा था और सेवा भी", "खाना बहुत बढ़िया था और सेवा भी"),
        ("这家酒店的房间非常干净整洁", "这家宾馆的房间非常干净整洁"),
        ("อาหารอร่อยและบริการดี", "อาหารอร่อยมากและบริการดี"),
    ],
)
def test_copy_groups_one_word_edit_shares_group(text, copy):
    assert group_duplicates([text, *UNRELATED_TEXTS, copy]).tolist() == [0, 1, 2, 3, 4, 5, 0]
    assert group_duplicates([text, copy], near=False).tolist() == [0, 1]


@pytest.mark.parametrize(
    "texts",
    [
        [],
        ["one"],
        ["good", "not good", "very good"],
        [":)", ":("],
        ["ok 👍", "ok 👎"],
        ["कम", "काम"],
    ],
)
def test_copy_groups_distinct_short_texts_stay_apart(texts):
    assert group_duplicates(texts).tolist() == list(range(len(texts)))


@pytest.mark.parametrize(("length", "changes", "variants"), [(6, 1, 15), (1000, 50, 2)])
def test_copy_groups_variants_share_group_with_original(length, changes, variants):
    random, texts = np.random.default_rng(0), []
    for _ in range(30):
        original = np.array(draw_words(random, length), object)
        for _ in range(variants):
            variant = original.copy()
            variant[random.integers(length, size=changes)] = draw_words(random, changes)
            texts.append(" ".join(variant))
        texts.append(" ".join(original))
    assert group_duplicates(texts).tolist() == np.repeat(range(30), variants + 1).tolist()


def test_copy_groups_random_edits_match_brute_force():
    random, texts = np.random.default_rng(1), []
    for changes in random.integers(8, size=100):
        words = np.array(draw_words(random, 16), object)
        texts.append(" ".join(words))
        words[random.integers(16, size=changes)] = draw_words(random, changes)
        texts.append(" ".join(words))
    pairs = [set(pairwise(["", *text.split(), ""])) for text in texts]
    groups = group_duplicates(texts)
    for a, b in combinations(range(len(texts)), 2):
        is_near = 2 * len(pairs[a] & pairs[b]) >= len(pairs[a] | pairs[b])
        assert (groups[a] == groups[b]) == is_near


@pytest.mark.parametrize("options", [4, 12, 40])
def test_copy_groups_template_texts_form_small_groups(options):
    slot_values = np.random.default_rng(0).integers(options, size=(3000, 5))
    texts = ["Our a{} at the b{} was c{} and my d{} felt e{}".format(*row) for row in slot_values]
    assert np.bincount(group_duplicates(texts)).max() < 30


def test_copy_groups_sliding_windows_do_not_chain():
    texts = [" ".join(f"w{n}" for n in range(start, start + 12)) for start in range(1000)]
    assert np.bincount(group_duplicates(texts)).max() <= 24


def test_copy_groups_shared_footer_is_ignored():
    random = np.random.default_rng(0)
    footer = " ".join(draw_words(random, 40))
    bodies = [" ".join(draw_words(random, 8)) for _ in range(50)]
    texts = [f"{lead}{body} {footer}" for body in bodies for lead in ("", "well ")]
    assert group_duplicates(texts).tolist() == np.repeat(range(50), 2).tolist()


@given(st.lists(st.text("aAb .@:好\u0301😀\0", max_size=12) | st.text(), min_size=1, max_size=20))
def test_copy_groups_looser_grouping_contains_stricter(texts):
    texts = texts + [f" {text.casefold()}" for text in texts]
    exact = Corpus(np.zeros(len(texts)), texts).duplicate_groups()
    groupings = exact, group_duplicates(texts, near=False), group_duplicates(texts)
    for stricter, looser in pairwise(groupings):
        assert len(set(zip(stricter, looser, strict=True))) == len(set(stricter))


def test_copy_groups_separate_process_returns_same_groups():
    slot_values = np.random.default_rng(0).integers(12, size=(1500, 4))
    texts = ["a{} at the b{} was c{} and d{}".format(*row) for row in slot_values]
    code = (
        "import sys; from sentilab.corpora.duplicates import *; print(*group_duplicates(sys.stdin))"
    )
    output = subprocess.check_output([sys.executable, "-c", code], input="\n".join(texts).encode())
    assert list(map(int, output.split())) == group_duplicates(texts).tolist()
