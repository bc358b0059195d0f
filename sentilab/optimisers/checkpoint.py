"""A search's cache of trial results, optionally logged to disk.

Optimisers are deterministic under a seed, so replaying the scores restores a search exactly. A
log belongs to a search if the seed, the fingerprint and the first proposal are the same, and a
few of its points get the same scores again.
"""

import math
import secrets
from collections.abc import Callable
from numbers import Integral
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from sentilab._utils import journal
from sentilab._utils.trials import Failure
from sentilab._utils.types import PathName
from sentilab.errors import InputError
from sentilab.migration import FORMAT, migrate_checkpoint
from sentilab.optimisers.fingerprint import fingerprint

_VERIFIED_ENTRY_COUNT = 4  # evenly spaced in the log; the best entry is verified too
_RELATIVE_TOLERANCE = 1e-9  # between a logged score and its re-evaluation


class TrialResult(NamedTuple):
    """What an objective returned for one point, or why it failed."""

    scores: list[float]
    error: str

    @classmethod
    def from_output(cls, output: Any) -> Self:
        if isinstance(output, Failure):
            return cls([], output.message)
        try:
            scores = np.array(output, float, ndmin=1)
        except (TypeError, ValueError) as error:
            return cls([], Failure.from_exception(error).message)
        is_finite = scores.size > 0 and np.isfinite(scores).all()
        return cls(scores.tolist(), "" if is_finite else "The score is not finite.")

    @property
    def score(self) -> float:
        """The mean, rounded as ``GridSearchCV`` rounds it, so that ties break identically."""
        return math.nan if self.error else float(np.add.reduce(self.scores)) / len(self.scores)


def resolve_seed(random_state: Any, path: PathName | None) -> int:
    """Return a seed from ``random_state``, else from the checkpoint, else a random one."""
    if random_state is None:
        header = next(journal.read(Path(path)), None) if path else None
        return header.get("seed", 0) if isinstance(header, dict) else secrets.randbits(32)
    if isinstance(random_state, Integral):
        return int(random_state)
    return int(np.random.default_rng(random_state).integers(2**32))


class Checkpoint:
    """Maps each evaluated position's key to its result, and logs it to ``path`` if given.

    With ``allows_noise``, an objective that proves non-deterministic is matched to the log by
    ``identity`` alone.
    """

    def __init__(
        self, path: PathName | None, identity: object, seed: int, *, allows_noise: bool
    ) -> None:
        self.path = None if path is None else Path(path)
        self.allows_noise = allows_noise
        self.results: dict[str, TrialResult] = {}
        self.unverified_keys: set[str] = set()
        self.first_key: str | None = None
        if self.path is not None:
            self._load_file(self.path, {"identity": fingerprint(identity), "seed": seed})

    def _load_file(self, path: Path, expected: dict[str, object]) -> None:
        if not path.exists() or path.stat().st_size == 0:
            journal.append(path, [{"format": FORMAT} | expected])
        header, *entries = list(journal.read(path)) or [None]
        if not isinstance(header, dict) or not header.keys() >= {"format", *expected}:
            raise self._make_mismatch_error("it has no checkpoint header")
        entries = [entry for entry in entries if isinstance(entry, list)]
        header, entries = migrate_checkpoint(header, entries, str(expected["identity"]), path)
        if header["seed"] != expected["seed"]:
            raise self._make_mismatch_error(f"its seed is {header['seed']}, not {expected['seed']}")
        if header["identity"] != expected["identity"]:
            raise self._make_mismatch_error("its data, estimator, folds or space differ")
        self.tolerance = header.get("tolerance", _RELATIVE_TOLERANCE)
        self.allows_noise &= header.get("allows_noise", True)
        self.results = {key: TrialResult(scores, error) for key, scores, error in entries}
        if keys := list(self.results):
            indices = np.linspace(0, len(keys) - 1, _VERIFIED_ENTRY_COUNT).astype(int)
            scores = np.nan_to_num([self.results[key].score for key in keys], nan=-np.inf)
            self.unverified_keys = {keys[index] for index in [*indices, scores.argmax()]}
            self.first_key = keys[0]

    def verify_entry(self, key: str, evaluate: Callable[[], list[TrialResult]]) -> None:
        """Raise if proposal ``key`` shows that the log belongs to another search.

        ``evaluate`` runs that one trial again.
        """
        if self.first_key not in (None, key):
            raise self._make_mismatch_error("its first proposal differs")
        self.first_key = None
        if key not in self.unverified_keys:
            return
        self.unverified_keys.remove(key)
        (result,) = evaluate()
        if self._is_close(result, self.results[key]):
            return
        if result.error or self._is_close(result, *evaluate()):
            raise self._make_mismatch_error("a logged point now has a different score")
        if not self.allows_noise:
            raise InputError(
                f"The objective is not deterministic, so {self.path} cannot be "
                "verified. Pass identity= on every run, including the first."
            )

    def add_results(self, results: dict[str, TrialResult]) -> None:
        self.results |= results
        if self.path is not None:
            journal.append(self.path, [[key, *result] for key, result in results.items()])

    def _is_close(self, first: TrialResult, second: TrialResult) -> bool:
        if first.error or second.error:
            return bool(first.error and second.error)
        if len(first.scores) != len(second.scores):
            return False
        difference = np.abs(np.subtract(first.scores, second.scores)).mean()
        return bool(difference <= self.tolerance * np.abs(first.scores).mean())

    def _make_mismatch_error(self, cause: str) -> InputError:
        return InputError(
            f"{self.path} is not a checkpoint of this search: {cause}. "
            "Choose another path, or delete it."
        )
