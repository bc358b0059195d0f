import warnings

import pytest

from sentilab import read_corpus
from sentilab.corpora import DataWarning

POSITIVE = ["Kind staff and warm bread", "A treat, truly", "We will be back; soon"]
NEGATIVE = ["The soup was salty", "Slow, rude and loud", "Not worth the trip"]


@pytest.fixture
def pairs():
    """Thirty synthetic (text, label) pairs, some with commas and semicolons."""
    return [
        (f"{(POSITIVE, NEGATIVE)[n % 2][n % 3]} on day {n}", ("up", "down")[n % 2])
        for n in range(30)
    ]


@pytest.fixture(scope="session")
def read_content(tmp_path_factory):
    """Write the content to a file, and return its corpus."""

    def write_and_read(content, name="a.csv", **options):
        path = tmp_path_factory.mktemp("file") / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        with warnings.catch_warnings(action="ignore", category=DataWarning):
            return read_corpus(path, **options)

    return write_and_read


@pytest.fixture(scope="session")
def read_pairs(read_content):
    """Write the content to a file, and return its (text, label) pairs and its joined notes."""

    def write_and_read(content, name="a.csv", **options):
        corpus = read_content(content, name, **options)
        return list(zip(corpus.texts, corpus.labels.tolist(), strict=True)), " ".join(corpus.notes)

    return write_and_read
