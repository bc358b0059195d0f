"""One parser for each layout in which a corpus of the registry was published."""

import csv
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path, PurePosixPath

import numpy as np

from sentilab.corpora.corpus import Corpus

_POLARITY = {
    **dict.fromkeys(("0", "neg", "Negative"), "negative"),
    **dict.fromkeys(("1", "4", "pos", "Positive"), "positive"),
}
_WINDOWS_1256_TWEETS = {f"negative{n}" for n in (103, 116, 176, 178, 180, 184, 186, 189, 191)}


def _read_lines(path: Path, encoding: str = "utf-8") -> list[str]:
    """Split at line feeds only: the texts hold other characters that Unicode calls breaks."""
    lines = path.read_bytes().decode(encoding).removesuffix("\n").split("\n")
    return [line.removesuffix("\r") for line in lines]


def _read_records(path: Path) -> list[list[str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))


def _read_labelled_members(path: Path) -> Iterator[tuple[str, bytes, str]]:
    """Name, content and label of each file of a zip archive that is in a class directory."""
    with zipfile.ZipFile(path) as archive:
        for name in sorted(archive.namelist()):
            member = PurePosixPath(name)
            if member.parent.name in _POLARITY:
                yield member.stem, archive.read(name), _POLARITY[member.parent.name]


def _parse_review_archive(paths: list[Path]) -> Corpus:
    return Corpus.from_pairs(
        (content.decode("latin-1"), label) for _, content, label in _read_labelled_members(paths[0])
    )


def _parse_arabic_tweets(paths: list[Path]) -> Corpus:
    return Corpus.from_pairs(
        (content.decode("cp1256" if name in _WINDOWS_1256_TWEETS else "utf-8-sig"), label)
        for name, content, label in _read_labelled_members(paths[0])
    )


def _parse_file_per_class(paths: list[Path], encoding: str) -> Corpus:
    return Corpus.from_pairs(
        (line, "negative" if "neg" in path.name else "positive")
        for path in paths
        for line in _read_lines(path, encoding)
    )


def _parse_sentences(paths: list[Path]) -> Corpus:
    rows = (line.rsplit("\t", 1) for line in _read_lines(paths[0]))
    return Corpus.from_pairs((text, _POLARITY[label]) for text, label in rows)


def _parse_roman_urdu(paths: list[Path]) -> Corpus:
    return Corpus.from_pairs((row[0], row[1].lower()) for row in _read_records(paths[0]))


def _parse_workbook(paths: list[Path]) -> Corpus:
    import pandas as pd

    sheet = pd.read_excel(paths[0], dtype=str, keep_default_na=False, engine="openpyxl")
    return Corpus.from_pairs(zip(sheet["text"], sheet["label"].map(_POLARITY), strict=True))


def _parse_semeval(paths: list[Path]) -> Corpus:
    rows = (line.split("\t") for path in paths for line in _read_lines(path))
    return Corpus.from_pairs((row[2], row[1]) for row in rows)


def _parse_sentiment140(paths: list[Path]) -> Corpus:
    sample, train, test, test_labels = (_read_records(path)[1:] for path in paths)
    test = [[label, *row] for (label, _), row in zip(test_labels, test, strict=True)]
    tweets: dict[str, tuple[str, str]] = {}
    conflicts = set()
    for label, identifier, *_, text in sample + train + test:
        if tweets.setdefault(identifier, (text, _POLARITY[label]))[1] != _POLARITY[label]:
            conflicts.add(identifier)
    return Corpus.from_pairs(pair for key, pair in tweets.items() if key not in conflicts)


def _parse_newsgroups(paths: list[Path]) -> Corpus:
    with tarfile.open(paths[0]) as archive:
        messages = {
            member.name: file.read().decode("latin-1")
            for member in archive
            if (file := archive.extractfile(member))
        }
    return Corpus.from_pairs(
        (messages[name], PurePosixPath(name).parent.name) for name in sorted(messages)
    )


def _parse_r8(paths: list[Path]) -> Corpus:
    return Corpus.from_pairs(line.split("\t")[::-1] for path in paths for line in _read_lines(path))


def _parse_cluto(paths: list[Path]) -> Corpus:
    from scipy.sparse import csr_matrix

    (header, *documents), labels, terms = (_read_lines(path) for path in paths)
    pairs = [np.array(line.split(), dtype=float).reshape(-1, 2) for line in documents]
    columns, counts = np.concatenate(pairs).T
    starts = np.cumsum([0, *map(len, pairs)])
    shape = tuple(int(size) for size in header.split()[:2])
    matrix = csr_matrix((counts, columns.astype(int) - 1, starts), shape=shape)
    return Corpus(np.array(labels), matrix=matrix.sorted_indices(), terms=np.array(terms))


def _parse_packaged_reviews(paths: list[Path], site: str) -> Corpus:
    return Corpus.from_pairs(
        (text, _POLARITY[label])
        for text, label, source in _read_records(paths[0])
        if source == site
    )


PARSERS: dict[str, Callable[[list[Path]], Corpus]] = {
    "review-archive": _parse_review_archive,
    "arabic-tweets": _parse_arabic_tweets,
    "snippets": partial(_parse_file_per_class, encoding="cp1252"),
    "tweet-lines": partial(_parse_file_per_class, encoding="utf-8"),
    "sentences": _parse_sentences,
    "roman-urdu": _parse_roman_urdu,
    "workbook": _parse_workbook,
    "semeval": _parse_semeval,
    "sentiment140": _parse_sentiment140,
    "newsgroups": _parse_newsgroups,
    "r8": _parse_r8,
    "cluto": _parse_cluto,
    "imdb": partial(_parse_packaged_reviews, site="imdb"),
    "rotten-tomatoes": partial(_parse_packaged_reviews, site="rotten_tomatoes"),
}
