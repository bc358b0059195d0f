"""Where the project's own data and the user's files live."""

import os
from importlib.resources import files
from pathlib import Path

from platformdirs import user_cache_path, user_data_path

_PACKAGE = Path(str(files("sentilab")))

# A wheel carries the data inside the package; a checkout has it beside the package.
SOURCES = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parent
DATA = SOURCES / "data"

# Set in the environment while the book builds: a missing run is then an error, not hours of work.
RECORDED_ONLY = "SENTILAB_RECORDED_ONLY"


def get_corpus_directory() -> Path:
    """The folder that corpora are read from and downloaded to."""
    return _folder("SENTILAB_CORPORA", user_cache_path("sentilab") / "corpora")


def get_result_directory() -> Path:
    """The folder for runs that the user computes."""
    return _folder("SENTILAB_RESULTS", user_data_path("sentilab") / "results")


def get_embedding_directory() -> Path:
    """The folder in which ``Embedder`` keeps its vectors."""
    return _folder("SENTILAB_EMBEDDINGS", user_cache_path("sentilab") / "embeddings")


def _folder(variable: str, default: Path) -> Path:
    return Path(os.environ.get(variable) or default).expanduser().resolve()
