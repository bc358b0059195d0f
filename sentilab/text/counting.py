"""scikit-learn's vectorisers, counting n-grams as integer IDs instead of as strings."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from copy import copy
from itertools import count, repeat
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_matrix, hstack
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer

from sentilab._utils.types import Array, Sparse
from sentilab.text.recipes import Tokeniser

Vocabulary = dict[str, int]
_DEFAULT_PATTERN = CountVectorizer().token_pattern
_POST_COUNT_PARAMS = (  # the parameters that only select columns or weight cells
    *("binary", "dtype", "max_df", "max_features", "min_df", "vocabulary"),
    *("norm", "smooth_idf", "sublinear_tf", "use_idf"),
)


class CorpusSubset(list[str]):
    """A subset of a corpus, whose counts the fast vectorisers slice from the corpus's counts.

    Only the terms that occur in the subset are kept, so nothing leaks from the other texts.
    ``get_corpus_counts`` takes a vectoriser and the subset's fraction of the rows. It returns
    the vectoriser's ``count_all`` of the corpus, or None if that cannot be shared.
    """

    def __init__(
        self, texts: list[str], rows: Array, get_corpus_counts: Callable[..., Any]
    ) -> None:
        super().__init__(map(texts.__getitem__, rows.tolist()))
        self.texts = texts
        self.rows = rows
        self.get_corpus_counts = get_corpus_counts

    def __add__(self, other: Any) -> Any:
        if isinstance(other, CorpusSubset) and self.is_unmodified() and other.is_unmodified():
            return CorpusSubset(
                self.texts, np.concatenate([self.rows, other.rows]), self.get_corpus_counts
            )
        return super().__add__(other)

    def __deepcopy__(self, memo: object) -> list[str]:
        return (
            CorpusSubset(self.texts, self.rows, self.get_corpus_counts)
            if self.is_unmodified()
            else list(self)
        )

    def __reduce_ex__(self, protocol: object) -> Any:
        return list, (list(self),)

    def is_unmodified(self) -> bool:
        """False if a pipeline step has modified the list in place."""
        return self == CorpusSubset(self.texts, self.rows, self.get_corpus_counts)

    def slice_counts(self, vectoriser: "FastCountVectorizer") -> tuple[list[str], Sparse] | None:
        counts = self.get_corpus_counts(vectoriser, len(self) / len(self.texts))
        if counts is None:
            return None
        terms, corpus_counts = counts
        X = corpus_counts[self.rows]
        occurs = np.zeros(len(terms), bool)
        occurs[X.indices] = True
        new_column = np.cumsum(occurs, dtype=X.indices.dtype) - 1
        shape = len(self), np.count_nonzero(occurs)
        return terms[occurs].tolist(), csr_matrix((X.data, new_column[X.indices], X.indptr), shape)


class FastCountVectorizer(CountVectorizer):
    """``CountVectorizer``, with the same parameters and results."""

    def get_counting_key(self) -> object:
        """Return a key that is equal for vectorisers with the same ``count_all``."""
        subclass = None if type(self).__module__ == __name__ else type(self)
        return subclass, {k: v for k, v in self.get_params().items() if k not in _POST_COUNT_PARAMS}

    def count_all(self, texts: list[str]) -> tuple[Array, Sparse]:
        """Return the sorted terms and their counts in each text, without fitting."""
        terms, X = self._count_terms(texts)
        vocabulary = _build_vocabulary(terms)
        return np.fromiter(vocabulary, object, len(vocabulary)), _map_to_vocabulary(
            vocabulary, terms, X
        )

    def _count_vocab(self, raw_documents: Any, fixed_vocab: bool) -> tuple[Vocabulary, Sparse]:
        terms, X = self._count_terms(raw_documents)
        vocabulary = self.vocabulary_ if fixed_vocab else _build_vocabulary(terms)
        if not vocabulary:
            raise ValueError("empty vocabulary; perhaps the documents only contain stop words")
        if fixed_vocab or not X.has_canonical_format or list(vocabulary) != terms:
            X = _map_to_vocabulary(vocabulary, terms, X)
        return vocabulary, X.astype(self.dtype)

    def _count_terms(self, documents: Any) -> tuple[list[str], Sparse]:
        is_excerpt = isinstance(documents, CorpusSubset) and documents.is_unmodified()
        if is_excerpt and (counts := documents.slice_counts(self)):
            return counts
        low, high = self.ngram_range
        if self.analyzer == "word":
            return _count_ngrams(self._tokenise(documents), low, high, " ")
        # A word is split once, however often it occurs. Padded, it has three characters or more.
        if self.analyzer == "char_wb" and low <= 3:
            words, word_counts = _count_ngrams(self._split_words(documents))
            terms, X = _count_ngrams(_EncodedRows.encode(f" {word} " for word in words), low, high)
            return terms, word_counts @ X
        return _count_ngrams(_EncodedRows.encode(map(self.build_analyzer(), documents)))

    def _split_words(self, documents: Any) -> "_EncodedRows":
        """Preprocess each document, and split it on whitespace."""
        texts = map(self.build_preprocessor(), map(self.decode, documents))
        return _EncodedRows.encode(map(str.split, texts))

    def _tokenise(self, documents: Any) -> "_EncodedRows":
        has_default_tokens = self.tokenizer is None and self.token_pattern == _DEFAULT_PATTERN
        stays_within_words = has_default_tokens or type(self.tokenizer) is Tokeniser
        if not stays_within_words or self.stop_words or type(self).__module__ != __name__:
            tokenise = copy(self).set_params(ngram_range=(1, 1)).build_analyzer()
            return _EncodedRows.encode(map(tokenise, documents))
        # No token spans a space, so each distinct word is tokenised once.
        words = self._split_words(documents)
        tokens = _EncodedRows.encode(map(self.build_tokenizer(), words.alphabet))
        token_matrix = _build_count_matrix(tokens.symbols, tokens.indptr, len(tokens.alphabet))[
            words.symbols
        ]
        return _EncodedRows(
            token_matrix.indices, token_matrix.indptr[words.indptr], tokens.alphabet
        )

    def _sort_features(self, X: Sparse, vocabulary: Vocabulary) -> Sparse:
        return X  # _count_vocab already sorts the columns

    def _limit_features(self, X: Sparse, vocabulary: Vocabulary, *limits: Any) -> Sparse:
        high, low, max_features = limits
        if high >= X.shape[0] and low <= 1 and max_features is None:
            return X
        return super()._limit_features(X, vocabulary, *limits)


class FastTfidfVectorizer(TfidfVectorizer, FastCountVectorizer):
    """``TfidfVectorizer``, with the same parameters and results."""


def _build_vocabulary(terms: list[str]) -> Vocabulary:
    vocabulary = dict(zip(sorted(terms), count()))
    has_duplicates = len(vocabulary) < len(terms)  # the token "a b" and the bigram "a b"
    return dict(zip(vocabulary, count())) if has_duplicates else vocabulary


def _map_to_vocabulary(vocabulary: Vocabulary, terms: list[str], X: Sparse) -> Sparse:
    """Move each term's counts to its column of the vocabulary, and drop those that have none."""
    column_indices = np.fromiter(map(vocabulary.get, terms, repeat(-1)), np.int32, len(terms))
    known = np.flatnonzero(column_indices >= 0).astype(np.int32)
    shape = len(terms), len(vocabulary)
    projection = csr_matrix((np.ones(len(known), np.int32), (known, column_indices[known])), shape)
    return (X @ projection).tocsc().tocsr()  # the fastest way to sort the indices


class _EncodedRows(NamedTuple):
    """Rows of symbols, such as words, as concatenated integer IDs."""

    symbols: Array
    indptr: Array  # row boundaries, as in a CSR matrix
    alphabet: Array  # the symbol of each ID

    @classmethod
    def encode(cls, rows: Iterable[Sequence[str]]) -> "_EncodedRows":
        ids: Vocabulary = defaultdict(count().__next__)
        symbols: list[int] = []
        indptr = [0]
        for row in rows:
            symbols += map(ids.__getitem__, row)
            indptr.append(len(symbols))
        alphabet = np.fromiter(ids, object, len(ids))
        return cls(np.array(symbols, np.int32), np.array(indptr), alphabet)


def _count_ngrams(
    rows: _EncodedRows, low: int = 1, high: int = 1, separator: str = ""
) -> tuple[list[str], Sparse]:
    """Return the n-grams of ``low`` to ``high`` symbols, and their counts in each row."""
    symbols, indptr, alphabet = rows
    starts, ids, names = np.arange(len(symbols)), symbols, alphabet
    remaining = np.repeat(indptr[1:], np.diff(indptr)) - starts  # symbols to the row's end
    terms: list[str] = []
    blocks = []
    for n in range(1, high + 1):
        if n > 1:  # an n-gram is a shorter one and a symbol
            fits = remaining[starts] >= n
            starts, prefix_ids = starts[fits], ids[fits].astype(np.int64)
            ids, pairs = pd.factorize(prefix_ids * len(alphabet) + symbols[starts + n - 1])
            names = names[pairs // len(alphabet)] + (separator + alphabet)[pairs % len(alphabet)]
        if n >= low:
            terms += names.tolist()
            blocks.append(_build_count_matrix(ids, np.searchsorted(starts, indptr), len(names)))
    return terms, hstack(blocks, "csr")


def _build_count_matrix(columns: Array, row_starts: Array, column_count: int) -> Sparse:
    """Duplicate entries are left unsummed; the next matrix product sums them."""
    ones = np.ones(len(columns), np.int32)
    return csr_matrix((ones, columns, row_starts), (len(row_starts) - 1, column_count))
