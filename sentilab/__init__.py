"""Feature selection and hyper-parameter search for sentiment classification, without leaks."""

from importlib import import_module
from typing import Any

from sentilab._utils import source_hash  # noqa: F401  (hashes the source before other modules load)

_HOMES = {
    "compare": "study.compare",
    "load_corpus": "corpora",
    "read_corpus": "corpora.reader",
    "SearchCV": "search",
    "audit": "harness.audit",
    "run_study": "study.workflow",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'sentilab' has no attribute {name!r}")
    return getattr(import_module(f"sentilab.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
