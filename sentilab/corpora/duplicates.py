"""Grouping of duplicate texts, so that a split can keep each group on one side.

Two texts are *duplicates* if they have the same words, ignoring case, punctuation, links, mentions
and "RT". They are *near-duplicates* if their word bigrams have a Jaccard index of at least 0.5,
which allows one word changed in five, or one added to three. MinHash finds candidate pairs in
linear time (Broder, "On the resemblance and containment of documents", 1997), and each is verified.

Two rules keep texts generated from a template from forming one group. Bigrams that are frequent in
the corpus are ignored, and two groups merge only if their representatives are also similar.
"""

import html
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from zlib import crc32

import numpy as np
import pandas as pd
import regex
from scipy.cluster.hierarchy import DisjointSet
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import minimum_spanning_tree

from sentilab._utils.types import Array, Sparse

MIN_SIMILARITY = 0.5  # the Jaccard index of two texts' bigrams
MIN_GROUP_SIMILARITY = 0.2  # for two groups' representatives, which may be two edits apart
BOILERPLATE_SHARE = 0.1  # a bigram is boilerplate if over this share of the texts have it,
BOILERPLATE_TEXTS = 10  # and over this many
MINHASH_ROUNDS = 24  # each finds a pair with probability MIN_SIMILARITY ** 2 or more

_LINK = r"(?:https?://|www\.)[!-~]*"
_MENTION = r"@\w{1,30}(?=:|$)|@[a-z0-9_]+"
_OPTIONAL_MARK = r"['’\u0640\u064b-\u0652\u0670\p{Cf}]"  # with Arabic vowels and format characters
_IGNORED = regex.compile(f"{_LINK}|{_MENTION}|{_OPTIONAL_MARK}")
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_LETTER = rf"[[\p{{L}}\p{{N}}\p{{M}}]--{_UNSPACED}--\p{{Variation_Selector}}]"
_WORD = regex.compile(rf"{_LETTER}+|{_UNSPACED}\p{{M}}*|\p{{Extended_Pictographic}}", regex.V1)
_BOUNDARY = bytes(4)  # a sentinel word before and after each text


def group_duplicates(texts: Iterable[str], *, near: bool = True) -> Array:
    """One group ID per text, shared by duplicates and, with ``near``, by near-duplicates.

    Groups are numbered in order of appearance. In a script without spaces, each character is
    taken as a word.

    Examples
    --------
    >>> group_duplicates(["What a dull film", "Superb", "RT @ann: what a very dull film!"]).tolist()
    [0, 1, 0]
    """
    ids: dict[bytes, int] = {}
    exact_ids = np.array([ids.setdefault(words, len(ids)) for words in _hash_texts(texts)], int)
    if not near or len(ids) < 2:
        return exact_ids
    bigrams = _build_bigram_matrix(list(ids))
    representatives = _find_cluster_representatives(bigrams, *_link_near_duplicates(bigrams))
    return pd.factorize(representatives[exact_ids])[0]


def _hash_texts(texts: Iterable[str]) -> Iterator[bytes]:
    """Each text as one four-byte hash per word. A text without words is hashed whole."""
    hash_words = lru_cache(maxsize=500_000)(_hash_words)
    for text in texts:
        runs = text.split()
        yield b"".join(map(hash_words, runs)) or _hash_word(" ".join(runs).casefold())


def _hash_words(run: str) -> bytes:
    """The words in one run of non-space characters."""
    folded = unicodedata.normalize("NFKC", html.unescape(run)).casefold()
    is_one_word = folded.isascii() and folded.isalnum()
    words = [folded] if is_one_word else _WORD.findall(_IGNORED.sub("", folded))
    return b"".join([_hash_word(word) for word in words if word != "rt"])


def _hash_word(word: str) -> bytes:
    return crc32(word.encode(errors="surrogatepass")).to_bytes(4, "little")


def _build_bigram_matrix(hashed_texts: Sequence[bytes]) -> Sparse:
    """A boolean matrix of texts by bigrams, without boilerplate bigrams."""
    words = np.frombuffer(_BOUNDARY.join([b"", *hashed_texts, b""]), "<u4")
    columns, names = pd.factorize(words[:-1].astype(np.uint64) << 32 | words[1:])
    row_starts = np.cumsum([0, *(len(hashed_text) // 4 + 1 for hashed_text in hashed_texts)])
    shape = len(hashed_texts), len(names)
    bigrams = csr_matrix((np.ones(len(columns), bool), columns, row_starts), shape)
    bigrams.sum_duplicates()
    max_frequency = max(BOILERPLATE_TEXTS, BOILERPLATE_SHARE * len(hashed_texts))
    bigrams.data = (bigrams.getnnz(axis=0) <= max_frequency)[bigrams.indices]
    bigrams.eliminate_zeros()
    return bigrams


def _link_near_duplicates(bigrams: Sparse) -> tuple[Array, Array]:
    """The edges of a minimum spanning forest over near-duplicates, the most similar first."""
    text_count = bigrams.shape[0]
    candidates = np.sort(pd.unique(np.concatenate(list(_generate_candidates(bigrams)))))
    first, second = np.divmod(candidates, text_count)
    similarity = _compute_jaccard(bigrams, first, second)
    link_count = np.count_nonzero(similarity >= MIN_SIMILARITY)
    closest = np.argsort(-similarity, kind="stable")[:link_count]
    ranks = np.arange(1, len(closest) + 1)
    links = csr_matrix((ranks, (first[closest], second[closest])), (text_count, text_count))
    spanning_tree = minimum_spanning_tree(links).tocoo()
    order = np.argsort(spanning_tree.data)
    return spanning_tree.row[order], spanning_tree.col[order]


def _generate_candidates(bigrams: Sparse) -> Iterator[Array]:
    """Per round, candidate near-duplicates, encoded as ``first * text_count + second``.

    A round puts the bigrams in two random orders. Texts whose first bigram is the same in
    both fall in one bucket. Each is matched with the text before it there, and with the one that
    has the fewest unique bigrams, which is the likeliest original.
    """
    shared = bigrams[:, bigrams.getnnz(axis=0) > 1]
    rows = np.flatnonzero(shared.getnnz(axis=1))
    unique_counts = (bigrams.getnnz(axis=1) - shared.getnnz(axis=1))[rows]
    random = np.random.RandomState(0)  # its stream is stable across NumPy versions

    def compute_minhash() -> Array:
        keys = random.randint(2**31, size=shared.shape[1], dtype=np.int32)
        return np.minimum.reduceat(keys[shared.indices], shared.indptr[rows]).astype(np.int64)

    for _ in range(MINHASH_ROUNDS):
        buckets = compute_minhash() << 32 | compute_minhash()
        order = np.lexsort((unique_counts, buckets))
        is_bucket_start = np.diff(buckets[order], prepend=-1) != 0
        followers = np.flatnonzero(~is_bucket_start)
        bucket_starts = np.flatnonzero(is_bucket_start)[np.cumsum(is_bucket_start)[followers] - 1]
        for partners in (followers - 1, bucket_starts):
            yield rows[order[partners]] * bigrams.shape[0] + rows[order[followers]]


def _compute_jaccard(bigrams: Sparse, first: Array, second: Array) -> Array:
    """Jaccard's index of each text in ``first`` with its partner in ``second``."""
    sizes = bigrams.getnnz(axis=1)
    total = sizes[first] + sizes[second]
    blocks = np.array_split(np.arange(len(first)), 1 + total.sum() // 10_000_000)
    intersection_sizes = np.concatenate(
        [bigrams[first[block]].multiply(bigrams[second[block]]).getnnz(axis=1) for block in blocks]
    )
    return intersection_sizes / (total - intersection_sizes)


def _find_cluster_representatives(bigrams: Sparse, first: Array, second: Array) -> Array:
    """For each text, the index of its group's representative after merging along the edges."""

    def get_bigrams(row: int) -> set[int]:
        return set(bigrams.indices[bigrams.indptr[row] : bigrams.indptr[row + 1]].tolist())

    linked = np.union1d(first, second).tolist()
    groups = DisjointSet(linked)
    for one, other in zip(first.tolist(), second.tolist(), strict=True):
        left, right = get_bigrams(groups[one]), get_bigrams(groups[other])
        if len(left & right) >= MIN_GROUP_SIMILARITY * len(left | right):
            groups.merge(one, other)
    representatives = np.arange(bigrams.shape[0])
    representatives[linked] = [groups[row] for row in linked]
    return representatives
