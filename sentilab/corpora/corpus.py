"""Labelled documents."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from sentilab._utils.types import Array, Sparse

LabelValue = int | float | bool | str


class DataWarning(UserWarning):
    """Rows of a user's file were dropped or look wrong, or its format was guessed."""


@dataclass(frozen=True, repr=False, eq=False)
class Corpus:
    """Labelled documents, as texts or, where only that was published, as term counts.

    Attributes
    ----------
    labels : ndarray of str
        One class name per document.
    texts : list of str or None
        None for a corpus published as a matrix.
    matrix : sparse matrix or None
        Documents by terms. None for a corpus of texts.
    terms : ndarray of str or None
        The names of the matrix's columns.
    notes : tuple of str
        The choices and warnings of ``read_corpus``.
    text_columns : tuple of str or int
        The text columns that ``read_corpus`` used: headings or, without a header, indices from 0.
    name : str or None
        The registry name, or the name of the file or directory. None for a DataFrame.
    label_values : dict
        For each class name, the label as ``read_corpus`` received it: an int, float, bool or str.
        Empty for a corpus of the registry.
    """

    labels: Array
    texts: list[str] | None = None
    matrix: Sparse = None
    terms: Array | None = None
    notes: tuple[str, ...] = ()
    text_columns: tuple[str | int, ...] = ()
    name: str | None = None
    label_values: dict[str, LabelValue] = field(default_factory=dict)

    @classmethod
    def from_pairs(cls, pairs: Iterable[Sequence[str]]) -> "Corpus":
        """Build a corpus from (text, label) pairs."""
        texts, labels = zip(*pairs, strict=True)
        return cls(np.array(labels), list(texts))

    def __len__(self) -> int:
        return len(self.labels)

    def __repr__(self) -> str:
        return f"<Corpus of {len(self):,} documents in {len(set(self.labels))} classes>"

    def take(self, rows: Array) -> "Corpus":
        """Select the documents at these indices."""
        if self.texts is None:
            return replace(self, labels=self.labels[rows], matrix=self.matrix[rows])
        return replace(self, labels=self.labels[rows], texts=[self.texts[row] for row in rows])

    def duplicate_groups(self) -> Array:
        """One ID per document, shared by those that differ at most in case and spacing."""
        if self.texts is None:
            keys: Iterable[object] = (
                (row.indices.tobytes(), row.data.tobytes()) for row in self.matrix
            )
        else:
            keys = (" ".join(text.casefold().split()) for text in self.texts)
        group_ids: dict[object, int] = {}
        return np.array([group_ids.setdefault(key, len(group_ids)) for key in keys])
