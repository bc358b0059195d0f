from collections import Counter

import numpy as np
import pytest
from scipy.sparse import csr_matrix

from sentilab import load_corpus
from sentilab.corpora import Corpus
from sentilab.corpora.registry import registry

# Documents in some classes, as the publishers or a count of the raw files give them.
CLASS_SIZES = {
    "polarity-v2": {"negative": 1000, "positive": 1000},
    "polarity-v1": {"negative": 700, "positive": 700},
    "sentence-polarity": {"negative": 5331, "positive": 5331},
    "arabic-tweets": {"negative": 1000, "positive": 1000},
    "yelp-sentences": {"negative": 500, "positive": 500},
    "amazon-sentences": {"negative": 500, "positive": 500},
    "roman-urdu": {"negative": 5286, "positive": 6013, "neutral": 8929, "neative": 1},
    "rsac": {"negative": 3772, "positive": 4007},
    "semeval-2016": {"negative": 4810, "positive": 11990, "neutral": 13831},
    "semeval-2017": {"negative": 3972, "positive": 2375, "neutral": 5937},
    "sentiment140": {"negative": 24650, "positive": 24900},
    "sentiment140-timing": {"negative": 50000, "positive": 50000},
    "20-newsgroups": {"alt.atheism": 799, "talk.religion.misc": 628},
    "r8": {"earn": 3923, "grain": 51},
    "re0": {"money": 608, "lei": 11},
    "re1": {"grain": 371, "zinc": 10},
    "wap": {"Health": 341, "Entertainment": 5},
    "imdb": {"negative": 12500, "positive": 12500},
    "rotten-tomatoes": {"negative": 4265, "positive": 4265},
}


@pytest.mark.parametrize("name", registry().corpora)
def test_load_corpus_counts_match_published(name, needs):
    needs(name)
    corpus, source = load_corpus(name), registry().corpora[name]
    sizes = Counter(corpus.labels.tolist())
    assert (len(corpus), len(sizes)) == (source.rows, source.classes)
    assert corpus.take(np.arange(2)).name == name
    assert CLASS_SIZES[name].items() <= sizes.items()


@pytest.mark.parametrize(
    ("name", "terms", "cells"), [("re0", 2886, 77808), ("re1", 3758, 87328), ("wap", 8460, 220482)]
)
def test_load_corpus_matrix_corpus_has_no_texts(name, terms, cells, needs):
    needs(name)
    corpus = load_corpus(name)
    assert corpus.texts is None
    assert (corpus.matrix.shape[1], len(corpus.terms), corpus.matrix.nnz) == (terms, terms, cells)


def test_load_corpus_arabic_tweets_decodes_both_encodings(needs):
    needs("arabic-tweets")
    texts = [text.strip() for text in load_corpus("arabic-tweets").texts]
    assert texts.count("") == 5
    assert len(set(texts) - {""}) == 1970


def test_duplicate_groups_case_and_spacing_are_ignored():
    corpus = Corpus(np.array(list("abab")), ["Good  film", "bad", " good film\n", "good"])
    assert corpus.duplicate_groups().tolist() == [0, 1, 0, 2]


def test_duplicate_groups_equal_matrix_rows_share_group():
    corpus = Corpus(np.array(list("aba")), matrix=csr_matrix([[1, 0], [2, 0], [1, 0]]))
    assert corpus.duplicate_groups().tolist() == [0, 1, 0]
