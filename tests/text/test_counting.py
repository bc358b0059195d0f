import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer

from sentilab.text.counting import CorpusSubset, FastCountVectorizer, FastTfidfVectorizer

TEXTS = st.lists(st.text("abAé👍 \n\x1c\x00", max_size=14), min_size=1, max_size=6)
OPTIONS = [
    {},
    {"ngram_range": (1, 3), "token_pattern": r"\S"},
    {"ngram_range": (2, 3), "token_pattern": r"\w", "stop_words": ["b"], "binary": True},
    {"ngram_range": (1, 2), "tokenizer": list, "token_pattern": None, "max_features": 4},
    {"ngram_range": (1, 2), "token_pattern": r"\w", "min_df": 2, "strip_accents": "ascii"},
    {"ngram_range": (1, 2), "token_pattern": r"\w", "vocabulary": ["b", "a b", "z"]},
    {"analyzer": "char_wb", "ngram_range": (2, 5)},
    {"analyzer": "char_wb", "ngram_range": (4, 5), "lowercase": False},
    {"analyzer": "char", "ngram_range": (1, 2), "max_df": 0.7},
    {"analyzer": str.split},
]


@pytest.mark.parametrize("options", OPTIONS, ids=range(len(OPTIONS)))
@pytest.mark.parametrize(
    "classes", [(FastCountVectorizer, CountVectorizer), (FastTfidfVectorizer, TfidfVectorizer)]
)
@given(fitted=TEXTS, new=TEXTS)
def test_fast_vectoriser_matches_sklearn(classes, options, fitted, new):
    fast, reference = (cls(**options) for cls in classes)
    try:
        expected = reference.fit_transform(fitted)
    except ValueError as error:
        with pytest.raises(ValueError, match=str(error)[:16]):
            fast.fit(fitted)
        return
    pairs = (
        (fast.fit_transform(iter(fitted)), expected),
        (fast.transform(new), reference.transform(new)),
    )
    assert fast.vocabulary_ == reference.vocabulary_
    for actual, expected in pairs:
        assert (type(actual), actual.dtype, actual.nnz) == (
            type(expected),
            expected.dtype,
            expected.nnz,
        )
        np.testing.assert_allclose(actual.toarray(), expected.toarray())


@given(
    texts=st.lists(st.text("ab c", max_size=12).map("aa {}".format), min_size=3, max_size=8),
    options=st.sampled_from(
        [{"ngram_range": (1, 2)}, {"analyzer": "char_wb", "ngram_range": (2, 3)}, {"min_df": 2}]
    ),
)
def test_excerpt_counts_are_independent_of_other_texts(texts, options):
    def make_excerpt(rows):
        return CorpusSubset(texts, rows, lambda vectoriser, fraction: vectoriser.count_all(texts))

    fitted, others = np.array([2, 0]), np.arange(1, len(texts))
    fast, reference = FastTfidfVectorizer(**options), TfidfVectorizer(**options)
    pairs = [
        (fast.fit_transform(make_excerpt(fitted)), reference.fit_transform([texts[2], texts[0]])),
        (fast.transform(make_excerpt(others)), reference.transform(texts[1:])),
    ]
    assert fast.vocabulary_ == reference.vocabulary_
    for actual, expected in pairs:
        np.testing.assert_allclose(actual.toarray(), expected.toarray())
