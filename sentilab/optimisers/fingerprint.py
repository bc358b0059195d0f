"""A digest of a search's inputs that is equal in every process.

It hashes values, not memory layout: sorting a sparse matrix's indices does not change it. A
function or class is hashed by name only, so a checkpoint also re-evaluates a few points.
"""

import re
from collections.abc import Iterator, Mapping, Set
from dataclasses import is_dataclass
from hashlib import blake2b
from types import FunctionType
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix, issparse

_MEMORY_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")
_IGNORED_PARAMS = ("n_jobs", "verbose", "memory")  # these do not affect scores


def fingerprint(value: object) -> str:
    digest = blake2b(digest_size=16)
    for part in _serialise(value):
        digest.update(part.encode(errors="backslashreplace") if isinstance(part, str) else part)
        digest.update(b"\0")
    return digest.hexdigest()


def _serialise(value: Any) -> Iterator[str | bytes]:
    if isinstance(value, str):
        yield f"'{value}"  # the quote distinguishes "1" from 1
    elif isinstance(value, type | FunctionType):
        yield value.__qualname__
    elif issparse(value):
        yield from _serialise(_canonicalise_sparse(value))
    elif hasattr(value, "__array__"):
        yield from _serialise(list(getattr(value, "columns", ())))
        yield from _serialise_array(np.asarray(value))
    elif hasattr(value, "get_params"):
        params = value.get_params(deep=False)
        relevant = {name: params[name] for name in params if name not in _IGNORED_PARAMS}
        yield from _serialise((type(value), relevant))
    elif is_dataclass(value):
        yield from _serialise((type(value), vars(value)))
    elif isinstance(value, Mapping):
        yield from _serialise(list(value.items()))
    elif isinstance(value, Set):
        yield from sorted(map(fingerprint, value))
    elif isinstance(value, list | tuple):
        yield f"{len(value)} items"
        for item in value:
            yield from _serialise(item)
    else:
        yield _MEMORY_ADDRESS.sub("", repr(value))


def _serialise_array(array: Any) -> Iterator[str | bytes]:
    if array.dtype.kind in "biuf":
        yield repr(array.shape)
        yield array.astype(np.float64).tobytes()
    else:
        yield from _serialise(array.tolist())


def _canonicalise_sparse(matrix: Any) -> tuple[object, ...]:
    rows = csr_matrix(matrix, dtype=np.float64, copy=True)
    rows.sum_duplicates()
    rows.eliminate_zeros()
    return rows.shape, rows.indptr, rows.indices, rows.data
