"""The vectorisers against scikit-learn's with the same parameters, on short and long texts."""

from itertools import product

from sklearn.feature_extraction.text import TfidfVectorizer

from benchmarks.timing import Row, time_call
from sentilab import load_corpus
from sentilab.text import FastTfidfVectorizer

TEXTS = {"sentiment140-timing": ("tweets", 10_000), "imdb": ("reviews", 1000)}
TERMS = {
    "Words": {},
    "Word 1-3-grams": {"ngram_range": (1, 3)},
    "Character 2-5-grams": {"analyzer": "char_wb", "ngram_range": (2, 5)},
}


def run_benchmark():
    for name, (kind, usual) in TEXTS.items():
        corpus = load_corpus(name)
        for (terms, options), size in product(TERMS.items(), (usual, 10 * usual)):
            texts = corpus.texts[:size]
            seconds, X = time_call(FastTfidfVectorizer(**options).fit_transform, texts)
            peer_seconds, expected = time_call(TfidfVectorizer(**options).fit_transform, texts)
            check = f"within {abs(X - expected).max():.0e}"
            yield Row(
                f"{terms}, {size:,} {kind}", seconds, {"TfidfVectorizer": peer_seconds}, None, check
            )
