"""Errors in a user's input, and errors of the machine."""

import builtins
import re
import sqlite3
from collections.abc import Collection
from concurrent.futures import BrokenExecutor
from difflib import get_close_matches

# These depend on the machine and not on the model, so they are never recorded as results.
SYSTEM_ERRORS = (MemoryError, OSError, ImportError, SystemError, BrokenExecutor, sqlite3.Error)
# Matches the name of any built-in one, where only a message or a traceback is available.
SYSTEM_ERROR_PATTERN = "|".join(
    name
    for name, value in vars(builtins).items()
    if isinstance(value, type) and issubclass(value, SYSTEM_ERRORS)
)
_TORCH_MEMORY_ERROR = re.compile("out of memory|can't allocate memory")


class InputError(ValueError):
    """A name, file or setting is wrong. The message is one line and names the cause."""


def require_choice(kind: str, name: str, choices: Collection[str]) -> str:
    """Return ``name`` if it is among ``choices``; otherwise fail and name the nearest."""
    if name in choices:
        return name
    if not choices:
        raise InputError(f"There is no {kind}, so {name!r} cannot be given.")
    nearest = get_close_matches(str(name), choices, n=1, cutoff=0)[0]
    raise InputError(
        f"Unknown {kind} {name!r}. Did you mean {nearest!r}? Choose from: {', '.join(choices)}."
    )


def is_system_error(error: BaseException | None) -> bool:
    """Whether ``error`` or one of its causes is among ``SYSTEM_ERRORS``."""
    if error is None:
        return False
    if isinstance(error, RuntimeError) and _TORCH_MEMORY_ERROR.search(str(error)):
        return True
    return isinstance(error, SYSTEM_ERRORS) or is_system_error(error.__cause__)
