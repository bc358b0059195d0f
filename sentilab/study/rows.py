"""Which rows a study compares on and tests on, and which of them must stay together."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sentilab._utils.types import Array
from sentilab.corpora import Corpus
from sentilab.corpora.columns import normalise_label
from sentilab.corpora.duplicates import group_duplicates
from sentilab.errors import InputError
from sentilab.harness.datasets import MIN_GROUPS_PER_CLASS, Documents, select_usable_rows


class StudyRows(NamedTuple):
    corpus: Corpus
    groups: Array  # a number per row, shared by those that stay together
    # Near-duplicates of a row with another label, which only the final model is fitted on.
    withheld: tuple[Corpus, ...] = ()

    @property
    def has_group_column(self) -> bool:
        return _get_group_ids(self.corpus) is not None

    def add_notes(self, *notes: str) -> "StudyRows":
        return self._replace(corpus=replace(self.corpus, notes=(*self.corpus.notes, *notes)))

    def include_withheld(self) -> Documents:
        """Get the rows on which the final model is fitted."""
        classes = np.unique(self.corpus.labels)
        parts = [part.take(np.flatnonzero(np.isin(part.labels, classes))) for part in self.withheld]
        parts.insert(0, self.corpus)
        texts = [text for part in parts for text in part.texts or ()]
        groups = self.groups
        if len(texts) > len(groups):
            groups = group_duplicates(texts)
            if self.has_group_column:
                groups = _number_groups(np.concatenate(list(map(_get_group_ids, parts))), groups)
        return Documents(texts, np.concatenate([part.labels for part in parts]), groups)


def select_training_rows(corpus: Corpus, test: Corpus | None = None) -> StudyRows:
    """Group the rows by the group column if there is one, and otherwise as duplicates."""
    withheld: tuple[Corpus, ...] = ()
    if test is not None:
        corpus, conflicting = _remove_test_duplicates(corpus, test)
        withheld = (conflicting,)
    rows = StudyRows(*select_usable_rows(corpus), withheld)
    return _note_weighting(_regroup_by_column(rows) if rows.has_group_column else rows)


def select_test_rows(test: Corpus, training: Corpus) -> StudyRows:
    """Keep the rows of the training corpus's classes, under its spellings."""
    spellings = {normalise_label(name): name for name in np.unique(training.labels).tolist()}
    labels = pd.Series(test.labels).map(lambda name: spellings.get(normalise_label(name)))
    if labels.nunique() < 2:
        raise InputError(
            f"The test texts in {test.name or 'your table'} must have two or more of the classes "
            f"{list(spellings.values())}, and are labelled {np.unique(test.labels).tolist()[:10]}."
        )
    notes = []
    if unknown := np.unique(test.labels[labels.isna()]).tolist():
        row_count = labels.isna().sum()
        notes.append(f"Left out for a class that was not studied, {unknown}: {row_count:,} rows.")
    test = test.take(np.flatnonzero(labels.notna()))
    test = replace(test, labels=labels.dropna().to_numpy(str))

    groups = group_duplicates(test.texts or ())
    if _get_group_ids(test) is not None:
        is_repeat = pd.DataFrame({"group": groups, "label": test.labels}).duplicated().to_numpy()
        if is_repeat.any():
            notes.append(f"Left out for repeating a text and its label: {is_repeat.sum():,} rows.")
        test = test.take(np.flatnonzero(~is_repeat))
        groups = _number_groups(_get_group_ids(test), groups[~is_repeat])
        notes.append(_describe_known_groups(test, training))
    if (group_count := len(set(groups))) < len(groups):
        notes.append(f"They make {group_count:,} groups.")
    return _note_weighting(StudyRows(test, groups).add_notes(*notes))


def _get_group_ids(corpus: Corpus) -> Any:
    return getattr(corpus, "group_ids", None)


def _number_groups(group_ids: Array, duplicate_groups: Array) -> Array:
    """A row with a blank identifier is grouped with its duplicates alone."""
    return pd.factorize(np.where(group_ids == "", duplicate_groups.astype(object), group_ids))[0]


def _note_weighting(rows: StudyRows) -> StudyRows:
    if len(set(rows.groups)) == len(rows.groups):
        return rows
    return rows.add_notes(
        "Each group counts once in the overall scores, and each row in those for the classes."
    )


def _describe_known_groups(test: Corpus, training: Corpus) -> str:
    training_ids = {*np.ravel(_get_group_ids(training))} - {""}
    row_count = pd.Series(_get_group_ids(test)).isin(training_ids).sum()
    caveat = " The score is not one for new groups alone." if row_count else ""
    return f"{row_count:,} rows are in a group that has training texts.{caveat}"


def _find_label_conflicts(duplicate_groups: Array, labels: Array, is_kept: Array) -> Array:
    """Mask the rows whose label no kept duplicate has. "I do not like it" may be such a row."""
    pairs = pd.MultiIndex.from_arrays([duplicate_groups, labels])
    return ~pairs.isin(pairs[is_kept])


def _regroup_by_column(rows: StudyRows) -> StudyRows:
    corpus, duplicate_groups, withheld = rows
    groups = _number_groups(_get_group_ids(corpus), duplicate_groups)
    # Joining all the authors who wrote "Great!" could make one group of the whole file.
    is_kept = groups == pd.Series(groups).groupby(duplicate_groups).transform("first").to_numpy()
    has_conflict = _find_label_conflicts(duplicate_groups, corpus.labels, is_kept)
    notes = []
    if removed_count := np.count_nonzero(~is_kept):
        notes.append(f"Left out for repeating a text of another group: {removed_count:,} rows.")
        notes += _describe_conflicts(has_conflict)

    group_counts = pd.Series(groups[is_kept]).groupby(corpus.labels[is_kept]).nunique()
    rare_classes = group_counts.index[group_counts < MIN_GROUPS_PER_CLASS].tolist()
    if len(group_counts) - len(rare_classes) < 2:
        raise InputError(
            f"Too few groups in {corpus.name or 'your table'}: two classes must each occur in "
            f"{MIN_GROUPS_PER_CLASS}, and the group column has {len(set(groups)):,} in all."
        )
    if rare_classes:
        notes.append(
            f"Left out for occurring in under {MIN_GROUPS_PER_CLASS} groups: {rare_classes}."
        )
    kept = np.flatnonzero(is_kept & ~np.isin(corpus.labels, rare_classes))
    sizes = pd.Series(groups[kept]).value_counts()
    largest_id = _get_group_ids(corpus)[np.argmax(groups == sizes.index[0])]
    notes.append(
        f"The group column makes {len(sizes):,} groups, which are the ones that count. The "
        f"largest, {largest_id!r}, has {sizes.iloc[0]:,} rows."
    )
    withheld += (corpus.take(np.flatnonzero(has_conflict)),)
    return StudyRows(corpus.take(kept), groups[kept], withheld).add_notes(*notes)


def _remove_test_duplicates(corpus: Corpus, test: Corpus) -> tuple[Corpus, Corpus]:
    """Get the training rows with no duplicate in ``test``, and those with one of another label."""
    assert corpus.texts is not None and test.texts is not None
    groups = group_duplicates(corpus.texts + test.texts)
    is_test = np.arange(len(groups)) >= len(corpus)
    is_duplicate = np.isin(groups[~is_test], groups[is_test])
    if is_duplicate.all():
        raise InputError("Every training text has a copy among the test texts.")
    labels = pd.Series([*corpus.labels, *test.labels]).map(normalise_label).to_numpy()
    has_conflict = is_duplicate & _find_label_conflicts(groups, labels, is_test)[~is_test]

    notes = ["No test text has a copy among the training texts."]
    if is_duplicate.any():
        notes = [
            f"{np.isin(groups[is_test], groups[~is_test]).sum():,} of the {len(test):,} test texts "
            "have a copy or near-copy among the training texts, of which "
            f"{is_duplicate.sum():,} are left out for that.",
            *_describe_conflicts(has_conflict),
        ]
    remaining = replace(corpus.take(np.flatnonzero(~is_duplicate)), notes=(*corpus.notes, *notes))
    return remaining, corpus.take(np.flatnonzero(has_conflict))


def _describe_conflicts(has_conflict: Array) -> list[str]:
    note = f"The final model is still fitted on the {has_conflict.sum():,} that have another label."
    return [note] if has_conflict.any() else []
