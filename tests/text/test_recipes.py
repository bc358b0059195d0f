import os
import pickle
import re
import shutil
import subprocess
import sys
from functools import partial
from itertools import product

import nltk
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from sentilab.corpora.registry import registry
from sentilab.errors import InputError
from sentilab.study.code_generation import generate_source
from sentilab.text import Tokeniser, lexicons, recipes, vectoriser
from sentilab.text.lexicons import load_lemmatiser, stop_words
from sentilab.text.recipes import LEXICONS, RECIPES


@pytest.mark.parametrize(
    ("text", "terms"),
    [
        ("Not good. I DIDN’T like it", ["not", "good", "i", "didn't", "like", "it"]),
        ("फ़िल्म अच्छी नहीं", ["फ़िल्म", "अच्छी", "नहीं"]),
        ("مَرْحَبًا بِكُمْ", ["مَرْحَبًا", "بِكُمْ"]),
        ("不好看ok", ["不", "好", "看", "不好", "好看", "ok"]),
        ("great👍🏽🇬🇧", ["great", "👍🏽", "🇬🇧"]),
        ("cafe\u0301 caf\u00e9", ["caf\u00e9", "caf\u00e9"]),
        ("NA null None", ["na", "null", "none"]),
        ("", []),
    ],
)
def test_plain_recipe_gives_expected_terms(text, terms):
    assert Tokeniser("plain")(text) == terms


@given(st.text(), st.text())
def test_plain_recipe_never_joins_across_whitespace(left, right):
    tokenise = Tokeniser("plain")
    assert tokenise(f"{left} {right}") == tokenise(left) + tokenise(right)


@pytest.mark.parametrize(
    ("recipe", "text", "terms"),
    [
        ("english", "It was well-made, and/or RAN not", ["well-made", "and/or", "run"]),
        ("arabic", "الفِيلم في جميـــل", ["الفيلم", "جميل"]),
        ("roman-urdu", "Yeh ACHA nahi, hai!", ["yeh", "acha", "nahi", "hai"]),
        ("porter", "The ponies were running", ["poni", "run"]),
        ("tweets", "Loving it!!! 2day https://example.org/a #Winning", ["love", "day", "win"]),
        ("arabic-stems", "جمييييل 10 wifi في", ["جمل"]),
        ("arabic-negated", "لا جمييييل في", ["لا", "جمل"]),
    ],
)
def test_paper_recipe_gives_expected_terms(recipe, text, terms, needs):
    needs("stopwords", "wordnet")
    assert Tokeniser(recipe)(text) == terms


@pytest.fixture(scope="module")
def nltk_lemma(needs):
    """NLTK's lemmatiser, on the pinned WordNet alone."""
    needs("stopwords", "wordnet")
    (archive,) = registry().lexicons["wordnet"].fetch()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(nltk.data, "path", [str(archive.parents[1])])
        yield partial(nltk.WordNetLemmatizer().lemmatize, pos="v")


def test_english_recipe_matches_reference_loop(reviews, nltk_lemma):
    for text in reviews.texts:
        tokens = re.findall(r"\w+(?:[-'/]\w+)*", text.lower())
        expected = [nltk_lemma(t) for t in tokens if t not in stop_words("english")]
        assert Tokeniser("english")(text) == expected


def test_english_recipe_with_choices_matches_reference_loop(reviews, nltk_lemma):
    choices = {"lemmas": "noun", "stop_list": "scikit-learn"}
    tokeniser = clone(vectoriser(tokenizer=Tokeniser("english", **choices))).tokenizer
    for text in reviews.texts:
        tokens = re.findall(r"\w+(?:[-'/]\w+)*", text.lower())
        expected = [nltk_lemma(t, pos="n") for t in tokens if t not in ENGLISH_STOP_WORDS]
        assert tokeniser(text) == expected
    assert eval(repr(tokeniser)).choices == choices
    assert "stop_list='scikit-learn'" in generate_source(tokeniser)
    assert Tokeniser("english")("films ran") == ["film", "run"]


def test_arabic_recipe_uses_chosen_stemmer(needs):
    needs("stopwords")
    word = "المكتبات"
    assert Tokeniser("arabic-negated", stems="arlstem")(word) == [nltk.ARLSTem().stem(word)]
    assert Tokeniser("arabic-negated")(word) == [nltk.ISRIStemmer().stem(word)]


def test_tokeniser_unknown_choice_raises():
    with pytest.raises(InputError, match="Did you mean 'lemmas'"):
        Tokeniser("english", lemma="noun")
    with pytest.raises(InputError, match="lemmas"):
        Tokeniser("plain", lemmas="noun")


def test_lemmatiser_every_verb_form_matches_nltk(nltk_lemma):
    wordnet, lemmatise = nltk.corpus.wordnet, load_lemmatiser("verb")
    words = wordnet.raw("verb.exc").split()
    for verb in wordnet.all_lemma_names("v"):
        for stem, ending in product((verb, verb[:-1]), ("", "s", "es", "ies", "ed", "ing")):
            words.append(stem + ending)
    assert [word for word in words if lemmatise(word) != nltk_lemma(word)] == []


@given(st.text("abdeginsy-", max_size=7))
def test_lemmatiser_arbitrary_word_matches_nltk(nltk_lemma, word):
    assert load_lemmatiser("verb")(word) == nltk_lemma(word)


def test_lemmatiser_ignores_other_wordnet_loaded_by_nltk(needs, tmp_path):
    needs("stopwords", "wordnet")
    (archive,) = registry().lexicons["wordnet"].fetch()
    shutil.unpack_archive(archive, tmp_path / "corpora")
    (tmp_path / "corpora/wordnet/verb.exc").write_text("ran fly\n")
    code = (
        "import nltk; from sentilab.text import Tokeniser\n"
        "print(nltk.WordNetLemmatizer().lemmatize('ran', 'v'), *Tokeniser('english')('ran'))"
    )
    environment = os.environ | {"NLTK_DATA": str(tmp_path)}
    output = subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)
    assert output.split() == ["fly", "run"]


@pytest.mark.parametrize("recipe", RECIPES)
def test_recipe_reads_only_declared_lexicons(recipe, monkeypatch):
    read = set()
    monkeypatch.setattr(lexicons, "_read_member", lambda lexicon, member: read.add(lexicon) or "")
    for cached in (stop_words, load_lemmatiser):
        monkeypatch.setattr(recipes, cached.__name__, cached.__wrapped__)
    RECIPES[recipe].recipe("running/جميل")
    assert read == set(LEXICONS.get(recipe, ()))


def test_vectoriser_weighting_sets_cell_values():
    assert vectoriser(weighting="counts").fit_transform(["a a b"]).toarray().tolist() == [[2, 1]]
    assert vectoriser(weighting="presence").fit_transform(["a a b"]).toarray().tolist() == [[1, 1]]
    assert vectoriser().fit_transform(["a a b"]).power(2).sum() == pytest.approx(1)


def test_vectoriser_survives_clone_and_pickle():
    fitted = pickle.loads(pickle.dumps(clone(vectoriser()).fit(["not good"])))
    assert fitted.transform(["NOT"]).toarray().tolist() == [[0, 1]]


def test_vectoriser_unknown_recipe_raises():
    with pytest.raises(InputError, match="Did you mean 'english'"):
        vectoriser("englsh")
