"""Corpora: the registry of published ones, and the reader of users' files."""

from dataclasses import replace

from sentilab.corpora.corpus import Corpus, DataWarning
from sentilab.corpora.formats import PARSERS
from sentilab.corpora.registry import corpus_source

__all__ = ["Corpus", "DataWarning", "load_corpus"]


def load_corpus(name: str) -> Corpus:
    """Load a corpus of the registry, downloading it first if necessary.

    Parameters
    ----------
    name : str
        One of the names that ``sentilab corpora`` lists.

    Returns
    -------
    Corpus
        Every published row, in a fixed order.

    Examples
    --------
    >>> corpus = load_corpus("rotten-tomatoes")
    >>> len(corpus.texts), str(corpus.labels[0])
    (8530, 'positive')
    """
    source = corpus_source(name)
    return replace(PARSERS[source.format](source.fetch()), name=name)
