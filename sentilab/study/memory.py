"""Keeping a study within 8 GB a worker.

The methods' memory goes on the cells of the feature matrix, on the vocabulary, and on a weight
per class and term. All three are counted on a small part of the text. None grows faster than the
text does, so scaling them up errs on the safe side.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from sentilab._utils.types import Array
from sentilab.corpora import Corpus
from sentilab.study.methods import combined_pipeline

BUDGET = 5e9  # bytes for a method; the rest is for the texts and the libraries
AIM = 0.95  # the share of it that a sample is meant to take
# Peak bytes, as measured. `combined` is the hungriest method, but for logistic regression on many
# classes, whose solver holds dozens of copies of the weights.
PER_CELL, PER_TERM, PER_WEIGHT, PER_LOGISTIC_WEIGHT = 32, 280, 28, 320
ENCODER_WIDTH = 768  # cells for each text, with an encoder up to the usual "base" size
PILOT, PIECE = 500_000, 2000  # characters counted, and the most from one place in a text
ALWAYS_FITS = 50_000  # characters
LEAST_PER_CLASS = 30  # rows in a sample
BATCH = 1_000_000  # characters predicted at once, and so the most that are read of one text
ROW_LENGTH = 50  # what a row adds to a batch, so that a batch of short texts is bounded too


def sample_to_fit_memory(
    corpus: Corpus, classifiers: Collection[str], seed: int, encoder: bool = False
) -> Corpus:
    """The corpus or, if it would not fit, a random sample that will, with a note to say so."""
    assert corpus.texts is not None
    lengths = _measure_lengths(corpus.texts)
    if lengths.sum() <= ALWAYS_FITS:
        return corpus
    classes = len(pd.unique(corpus.labels))
    texts = corpus.texts
    # A sample has more terms for its size than the whole, so it is estimated again.
    while (
        required_bytes := estimate_memory(texts, classes, "LR" in classifiers, encoder)
    ) > BUDGET:
        characters = int(_measure_lengths(texts).sum() * AIM * BUDGET / required_bytes)
        max_length = max(
            1, characters // (classes * LEAST_PER_CLASS)
        )  # so that every class has room
        rows = _sample_rows(corpus.labels, np.minimum(lengths, max_length), characters, seed)
        texts = [corpus.texts[row][:max_length] for row in rows]
    if texts is corpus.texts:
        return corpus

    note = (
        f"To fit in 8 GB a worker, the study uses a random {len(rows):,} of the "
        f"{len(corpus):,} texts, for the comparison and for any predictions."
    )
    if truncated_count := np.count_nonzero(lengths[rows] > max_length):
        note += f" It reads only the first {max_length:,} characters"
        note += f" of the {truncated_count:,} that are longer."
    return replace(corpus.take(rows), texts=texts, notes=(*corpus.notes, note))


def estimate_memory(
    texts: Sequence[str], classes: int, logistic: bool, encoder: bool = False
) -> float:
    """An estimate from above of the memory that the hungriest method takes on these texts."""
    lengths = _measure_lengths(texts)
    pilot = _sample_pilot_texts(texts, lengths)
    scale = lengths.sum() / _measure_lengths(pilot).sum()
    # With one more word, so that a pilot of nothing but punctuation has a vocabulary.
    words, characters = (
        block[0].fit_transform([*pilot, "word"])
        for _, block in combined_pipeline()["features"].transformer_list
    )
    cells = scale * (words.nnz + characters.nnz) + encoder * ENCODER_WIDTH * len(texts)
    word_terms = scale * words.shape[1]
    terms = word_terms + scale * characters.shape[1] + len(texts)  # a row costs as much as a term
    per_class = max(PER_WEIGHT * terms, PER_LOGISTIC_WEIGHT * word_terms if logistic else 0)
    return float(PER_CELL * cells + PER_TERM * terms + classes * per_class)


def split_batches(texts: Sequence[str]) -> Iterator[list[str]]:
    """So that predicting takes memory that does not grow with the number of texts."""
    batch_of_row = np.cumsum(_measure_lengths(texts) + ROW_LENGTH) // BATCH
    starts = np.unique(batch_of_row, return_index=True)[1].tolist()
    for start, end in zip(starts, [*starts[1:], len(texts)], strict=False):
        yield [text[:BATCH] for text in texts[start:end]]


def _measure_lengths(texts: Sequence[str]) -> Array:
    return np.fromiter(map(len, texts), np.int64, len(texts))


def _sample_pilot_texts(texts: Sequence[str], lengths: Array) -> list[str]:
    """Random pieces of the texts, in which every character is as likely to be as any other."""
    pieces = -(-lengths // PIECE)
    first_pieces = np.cumsum(pieces) - pieces
    count = int(np.ceil(pieces.sum() * min(1, PILOT / lengths.sum())))
    chosen = np.random.default_rng(0).choice(pieces.sum(), count, replace=False)
    rows = np.searchsorted(first_pieces, chosen, side="right") - 1
    starts = (chosen - first_pieces[rows]) * PIECE
    return [texts[row][start : start + PIECE] for row, start in zip(rows, starts, strict=True)]


def _sample_rows(labels: Array, lengths: Array, characters: int, seed: int) -> Array:
    """Random rows with at most so many characters in all, starting with a few of each class."""
    shuffled = np.random.default_rng(seed).permutation(len(labels))
    index_in_class = pd.Series(shuffled).groupby(labels[shuffled]).cumcount().to_numpy()
    queue = shuffled[np.argsort(index_in_class >= LEAST_PER_CLASS, kind="stable")]
    return np.sort(queue[np.cumsum(lengths[queue]) <= characters])
