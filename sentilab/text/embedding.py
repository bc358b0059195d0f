"""Texts as the vectors of a frozen, pretrained encoder. Each text is encoded only once."""

import hashlib
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.preprocessing import normalize
from sklearn.utils import Tags, gen_batches
from sklearn.utils.validation import check_is_fitted
from tqdm import tqdm

from sentilab._utils.types import Array, PathName
from sentilab.errors import InputError
from sentilab.migration import find_legacy_vectors
from sentilab.paths import get_embedding_directory
from sentilab.text import encoders

_BLOCK_SIZE = 128  # texts that are encoded, and then saved, together


class Embedder(TransformerMixin, BaseEstimator):
    """Turn texts into vectors with a pretrained encoder. It needs the ``embeddings`` extra.

    The encoder is never trained. Fitting learns only the mean vector, which is subtracted before
    L2 normalisation. A long text gets the mean of its chunks' vectors.

    Parameters
    ----------
    encoder : str or path, default="intfloat/e5-small-v2"
        A directory, or a name on the Hugging Face hub, that sentence-transformers can load. The
        default is for English. ``name@commit`` pins its version.
    prefix : str, optional
        Prepended to each text. By default ``"query: "`` for the E5 models, otherwise empty.
    cache : bool, default=True
        Whether to keep the vectors on disk, under checksums of the texts.

    Attributes
    ----------
    encoder_ : str
        The encoder with its pinned version, which ``transform`` uses.
    mean_ : ndarray
    """

    def __init__(
        self, encoder: PathName = encoders.ENGLISH, *, prefix: str | None = None, cache: bool = True
    ) -> None:
        self.encoder = encoder
        self.prefix = prefix
        self.cache = cache

    def fit(self, X: Iterable[str], y: Any = None) -> Self:
        self.fit_transform(X)
        return self

    def fit_transform(self, X: Iterable[str], y: Any = None) -> Array:
        self.encoder_ = encoders.pin_version(str(self.encoder))
        vectors = self._load_or_encode(X, self.encoder_)
        self.mean_ = vectors.mean(axis=0)
        return normalize(vectors - self.mean_)

    def transform(self, X: Iterable[str]) -> Array:
        check_is_fitted(self)
        return normalize(self._load_or_encode(X, self.encoder_) - self.mean_)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        check_is_fitted(self)
        return np.array([f"embedder{index}" for index in range(len(self.mean_))], object)

    def fill_cache(self, texts: Iterable[str]) -> None:
        """Fill the cache, so that parallel folds do not each encode these texts."""
        if self.cache:
            self._load_or_encode(texts, encoders.pin_version(str(self.encoder)))

    def _load_or_encode(self, X: Iterable[str], encoder: str) -> Array:
        texts = list(X)
        if isinstance(X, str) or np.ndim(getattr(X, "values", 0)) > 1 or not _is_string_list(texts):
            raise InputError("Embedder takes a list of one or more strings.")
        prefix = encoders.get_default_prefix(encoder) if self.prefix is None else self.prefix
        # Replace lone surrogates, which JSON allows and tokenisers reject.
        texts = [text.encode(errors="replace").decode() for text in texts]
        keys = {text: hashlib.sha256(text.encode()).digest() for text in texts}

        def encode(block: list[str]) -> Array:
            return encoders.encode_texts(encoders.load_model(encoder), block, prefix)

        with self._open_database(encoder, prefix) as database:
            vectors = {text: _read_vector(database, key) for text, key in keys.items()}
            missing = {text: key for text, key in keys.items() if vectors[text] is None}
            for block in self._compute_blocks(missing, encode):
                vectors |= block
                with database:
                    rows = [(keys[text], vector) for text, vector in block.items()]
                    database.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", rows)
        return np.array([np.frombuffer(vectors[text], np.float32) for text in texts], float)

    def _compute_blocks(
        self, keys: dict[str, bytes], encode: Callable[[list[str]], Array]
    ) -> Iterator[dict[str, bytes]]:
        """Yield the vectors of the texts in ``keys``, in blocks that are saved together."""
        legacy_vectors = {}
        if self.cache and keys:
            legacy_vectors = find_legacy_vectors(get_embedding_directory(), keys, encode)
            yield legacy_vectors
        texts = sorted((text for text in keys if text not in legacy_vectors), key=len)
        for block in _split_blocks(texts):
            yield dict(zip(block, (vector.tobytes() for vector in encode(block)), strict=True))

    @contextmanager
    def _open_database(self, encoder: str, prefix: str) -> Iterator[sqlite3.Connection]:
        """Open the cache file of this pinned encoder and prefix."""
        file: PathName = ":memory:"
        if self.cache:
            name = hashlib.sha256(repr((encoder, prefix)).encode()).hexdigest()
            get_embedding_directory().mkdir(parents=True, exist_ok=True)
            file = get_embedding_directory() / f"vectors-{name[:16]}.sqlite"
        try:
            with closing(sqlite3.connect(file, timeout=60)) as database:
                database.execute("CREATE TABLE IF NOT EXISTS vectors (key PRIMARY KEY, vector)")
                yield database
        except sqlite3.DatabaseError as error:
            advice = "Delete it, or set SENTILAB_EMBEDDINGS to another directory."
            raise InputError(f"The cache {file} cannot be used: {error}. {advice}") from error

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags


def _is_string_list(items: list[Any]) -> bool:
    return bool(items) and all(isinstance(item, str) for item in items)


def _read_vector(database: sqlite3.Connection, key: bytes) -> Any:
    row = database.execute("SELECT vector FROM vectors WHERE key = ?", [key]).fetchone()
    return row and row[0]


def _split_blocks(texts: list[str]) -> Iterator[list[str]]:
    """Yield blocks of texts. Progress is in characters, since the longest texts come last."""
    if not texts:
        return
    size = sum(map(len, texts))
    with tqdm(desc="Encoding", total=size, unit="char", unit_scale=True, delay=2) as bar:
        for rows in gen_batches(len(texts), _BLOCK_SIZE):
            yield texts[rows]
            bar.update(sum(map(len, texts[rows])))
