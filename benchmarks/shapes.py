"""Five shapes of text. The solvers were tuned on none of these corpora."""

import numpy as np

from sentilab import load_corpus
from sentilab.text import FastTfidfVectorizer, vectoriser

CHARACTERS = FastTfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5))
# Corpus, texts, vectoriser.
SHAPES = {
    "Short, 1-3-grams": ("sentiment140", 10_000, vectoriser(ngram_range=(1, 3))),
    "Long": ("imdb", 3000, vectoriser()),
    "Characters": ("roman-urdu", 3000, CHARACTERS),
    "20 classes": ("20-newsgroups", 2000, vectoriser(min_df=2)),
    "95 to 5": ("rsac", 4000, vectoriser()),
}


def load_matrix(shape, max_rows=None):
    """Return the TF-IDF matrix and labels of at most ``max_rows`` texts."""
    name, size, terms = SHAPES[shape]
    size, corpus = min(size, max_rows or size), load_corpus(name)
    rng = np.random.default_rng(0)
    rows = rng.permutation(len(corpus))
    if shape != "20 classes":
        shares = {"positive": 0.95, "negative": 0.05} if shape == "95 to 5" else {}
        by_class = [
            rows[corpus.labels[rows] == label][: round(size * shares.get(label, 0.5))]
            for label in ("positive", "negative")
        ]
        rows = rng.permutation(np.concatenate(by_class))
    corpus = corpus.take(rows[:size])
    return terms.fit_transform(corpus.texts), corpus.labels
