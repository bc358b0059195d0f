"""The documents of an arm: a corpus of the registry or of the user, and a sample of it."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.utils import resample

from sentilab._utils.console import say
from sentilab._utils.types import Array
from sentilab.corpora import Corpus, load_corpus
from sentilab.corpora.columns import Column, Columns
from sentilab.corpora.duplicates import group_duplicates
from sentilab.corpora.files import RUNS_DIRECTORY
from sentilab.corpora.reader import TableSource, read_corpus
from sentilab.corpora.registry import corpus_source, registry
from sentilab.errors import InputError, require_choice
from sentilab.harness.splitters import assign_group_labels
from sentilab.optimisers.fingerprint import fingerprint

MIN_GROUPS_PER_CLASS = 10  # groups, so that every split has some of each class


class Documents(NamedTuple):
    texts: list[str]
    labels: Array
    groups: Array  # one number per text, shared by copies and near-copies


@dataclass(frozen=True, eq=False)
class Dataset:
    """A corpus of the registry, by name, or a user's ``own`` documents.

    A corpus of the registry is read only if a run has to be computed. Its rows are shuffled, since
    some are sorted by class, and that would decide the ties between nearest neighbours.
    """

    name: str
    size: int | None = None  # the most documents to draw, with each class in its own share
    polar: bool = False  # whether to leave out all but a named corpus's negative and positive texts
    own: Documents | None = None
    balanced: bool = False  # whether a named corpus's sample has equally many texts of each class
    # Repeat its texts as often as drawing with replacement from a corpus of this size would.
    bootstrap_from: int | None = None

    @property
    def max_row_count(self) -> int:
        """Known without reading the corpus."""
        rows = len(self.own.labels) if self.own else corpus_source(self.name).rows
        return min(rows, self.size or rows)

    @cached_property
    def checksum(self) -> str:
        """A checksum of the texts, labels and groups in ``own``."""
        return fingerprint(self.own)

    def load(self, seed: int) -> Documents:
        if self.own is None:
            return self._load_named(seed)
        texts, labels, groups = self.own
        if self.size is None or self.size >= len(labels):
            return self.own
        rows = self._sample(np.arange(len(labels)), labels, seed)
        return Documents([texts[row] for row in rows], labels[rows], groups[rows])

    def _load_named(self, seed: int) -> Documents:
        if self.polar and not corpus_source(self.name).sentiment:
            raise InputError(f"{self.name} has no negative and positive texts, which this needs.")
        corpus = load_corpus(self.name)
        texts = corpus.texts or _convert_counts_to_texts(corpus)
        is_usable = np.array([bool(text.strip()) for text in texts])
        if self.polar:
            is_usable &= np.isin(corpus.labels, ["negative", "positive"])
        rows = np.flatnonzero(is_usable)
        if self.balanced:
            rows = _balance_classes(rows, corpus.labels, seed)
        rows = self._sample(rows, corpus.labels, seed)
        if self.bootstrap_from:
            picks = np.random.default_rng(seed).integers(self.bootstrap_from, size=len(rows))
            rows = rows[np.unique(picks, return_inverse=True)[1]]
        drawn = [texts[row] for row in rows]
        return Documents(drawn, corpus.labels[rows], group_duplicates(drawn))

    def _sample(self, rows: Array, labels: Array, seed: int) -> Array:
        size = min(self.size or len(rows), len(rows))
        classes = labels[rows]
        return resample(rows, n_samples=size, replace=False, stratify=classes, random_state=seed)


def _balance_classes(rows: Array, labels: Array, seed: int) -> Array:
    """As many of each class as the smallest has."""
    classes = [rows[labels[rows] == name] for name in np.unique(labels[rows])]
    size = min(map(len, classes))
    return np.concatenate(
        [resample(each, n_samples=size, replace=False, random_state=seed) for each in classes]
    )


def parse_integer_labels(labels: Array) -> Array:
    """Labels are read as text. If all are whole numbers, a pipeline expects them as numbers."""
    are_numbers = all(re.fullmatch("0|-?[1-9][0-9]{0,8}", name) for name in np.unique(labels))
    return labels.astype(int) if are_numbers else labels


def _convert_counts_to_texts(corpus: Corpus) -> list[str]:
    """For a corpus that was published as a matrix: each term, as often as it occurs."""
    assert corpus.terms is not None
    terms = corpus.terms
    return [" ".join(np.repeat(terms[row.indices], row.data.astype(int))) for row in corpus.matrix]


def find_dataset(
    source: TableSource | Corpus,
    text: Columns = None,
    label: Column = None,
    name: str | None = None,
) -> Dataset:
    """From the name of a corpus, or from a user's file, folder, table or ``Corpus``.

    A corpus of the registry keeps its name. Any other is called ``name``, or else by its own name.
    """
    if isinstance(source, str) and is_corpus_name(source):
        return Dataset(source)
    corpus = source if isinstance(source, Corpus) else read_corpus(source, text, label)
    if corpus.texts is None:
        raise InputError("That corpus is a matrix. Give its name instead.")
    name = name or corpus.name or "your texts"
    kept, groups = select_usable_rows(replace(corpus, name=name))
    for note in kept.notes[len(corpus.notes) :]:
        say(f"{name}: {note}")
    assert kept.texts is not None
    return Dataset(name, own=Documents(kept.texts, kept.labels, groups))


def is_corpus_name(source: str) -> bool:
    """Whether ``source`` means a corpus of the registry. Raises for a misspelt name.

    A file or directory with that name wins, unless it is a study's output directory.
    """
    path, corpora = Path(source).expanduser(), registry().corpora
    if path.exists() and not (source in corpora and (path / RUNS_DIRECTORY).exists()):
        return False
    if path.suffix or path.name != source:
        return False
    return bool(require_choice("corpus or file", source, corpora))


def select_usable_rows(corpus: Corpus) -> tuple[Corpus, Array]:
    """The corpus less any class that is too small to split, and the group of each row."""
    assert corpus.texts is not None
    classes, name = np.unique(corpus.labels), corpus.name or "your table"
    if len(classes) < 2:
        raise InputError(f"A study needs two or more classes, and {name} has {len(classes)}.")

    notes = []
    groups = group_duplicates(corpus.texts)
    small = _list_small_classes(corpus.labels, groups)
    if len(classes) - len(small) < 2:
        # The texts are filled in from a few templates. Only their copies can be kept together.
        templated = np.isin(groups, groups[np.isin(corpus.labels, small)])
        groups = np.where(
            templated, len(corpus) + group_duplicates(corpus.texts, near=False), groups
        )
        notes.append(
            f"The texts labelled {small} follow under {MIN_GROUPS_PER_CLASS} patterns each, too "
            "few to keep each on one side of a split. The scores hold only for more texts of "
            "those patterns, and would be lower on others."
        )

    while small := _list_small_classes(corpus.labels, groups):
        kept = np.flatnonzero(~np.isin(corpus.labels, small))
        corpus, groups = corpus.take(kept), groups[kept]
        notes.append(f"Left out for having under {MIN_GROUPS_PER_CLASS} distinct texts: {small}.")
    if len(np.unique(corpus.labels)) < 2:
        raise InputError(
            f"Too few rows in {name}: two classes need {MIN_GROUPS_PER_CLASS} distinct texts each. "
            "Texts that differ only in case, punctuation, links or mentions count as one."
        )

    if (count := len(np.unique(groups))) < len(groups):
        notes.append(
            f"Copies and near-copies make these {len(groups):,} texts {count:,} groups. Each "
            "group stays on one side of every split."
        )
    return replace(corpus, notes=(*corpus.notes, *notes)), groups


def _list_small_classes(labels: Array, groups: Array) -> list[str]:
    sizes = pd.Series(groups).groupby(assign_group_labels(labels, groups)).nunique()
    return [
        name for name in np.unique(labels).tolist() if sizes.get(name, 0) < MIN_GROUPS_PER_CLASS
    ]
