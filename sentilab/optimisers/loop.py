"""The evaluation loop: budget, memoisation, failed trials, history, progress and checkpoint."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol, runtime_checkable

import numpy as np
import pandas as pd
from sklearn.utils import check_scalar
from tqdm import tqdm

from sentilab._utils.trials import get_trial_batch_size, run_trials
from sentilab._utils.types import Array, Params, PathName
from sentilab.errors import InputError
from sentilab.optimisers.checkpoint import Checkpoint, TrialResult, resolve_seed
from sentilab.optimisers.spaces import Box, Dimensions

Objective = Callable[[Any], float | Sequence[float]]


@runtime_checkable
class BatchObjective(Protocol):
    """An objective that scores up to ``batch_size`` points per call, in parallel if it can."""

    batch_size: int

    def batch(self, points: Sequence[Any]) -> list[Any]:
        """Return a score, a list of scores or a ``Failure`` for each point."""


@runtime_checkable
class Space(Protocol):
    """What the loop and the optimisers require of a search space: see ``Box`` and ``Masks``.

    An optimiser moves *positions*, which are arrays of length ``size``. The objective receives
    *points*, which are decoded positions.
    """

    size: int

    def sample(self, count: int, rng: np.random.Generator) -> Array:
        """Draw an initial population of shape ``(count, size)``. Called by the optimiser."""

    def mutate(self, position: Array, genes: Array, rng: np.random.Generator) -> None:
        """Change ``position`` in place at the indices ``genes``. Called by the optimiser."""

    def repair(self, proposals: Array, rng: np.random.Generator) -> Array:
        """Return ``proposals`` in the space's dtype, with each row moved into the space.

        Called first on every batch. May modify ``proposals``, and raises ``InputError`` for
        values that cannot be repaired, such as NaN.
        """

    def get_key(self, position: Array) -> str:
        """Return a key that is equal for positions that decode to the same point.

        The objective is called once per key. Checkpoints store keys, so they must be stable.
        """

    def decode(self, position: Array) -> Any:
        """Return the objective's argument. It must not share memory with ``position``."""

    def describe(self, position: Array) -> Params:
        """Return the position's columns in ``Result.history``. Called once per key."""

    def get_identity(self) -> object:
        """Return the values that define the space. A checkpoint stores their fingerprint."""


class Optimiser(Protocol):
    """An algorithm that only proposes. Any object with this method is an optimiser."""

    def search(self, space: Any, evaluate: "Evaluator", rng: np.random.Generator) -> None:
        """Propose points until the algorithm ends, or ``evaluate`` ends it.

        Parameters
        ----------
        space
            ``space.size`` is the length of a point, and ``space.sample(count, rng)`` draws initial
            points, one per row. Over parameters, each coordinate runs from 0 to 1, whatever its
            range. Over subsets of features, a point is a boolean mask.
        evaluate : callable
            Takes an array with a point per row, and returns their scores, of which higher is
            better. It first repairs, in place, any point outside the space. A failed trial
            scores minus infinity. Once ``evaluate.budget`` proposals are made, it does not return.
        rng : numpy.random.Generator
            The source of all random numbers, so that a seed repeats the search.
        """


@dataclass(frozen=True)
class Result:
    """The result of a search.

    Attributes
    ----------
    best : dict or ndarray
        The first point that reached the best score.
    best_score : float
    history : DataFrame
        One row per proposal: its parameters, ``score`` (NaN if it failed), ``best_score`` so
        far, ``repeat`` (whether it had been proposed before) and ``error``.
    trials : list of (dict, TrialResult)
        Each distinct proposal, with all the scores that the objective returned for it.
    """

    best: Any
    best_score: float
    history: pd.DataFrame
    trials: list[tuple[Params, TrialResult]]


def optimise(
    objective: Objective | BatchObjective,
    space: Dimensions | Sequence[Dimensions] | Space,
    optimiser: Optimiser,
    *,
    max_evaluations: int | None = None,
    patience: int | None = None,
    random_state: int | None = None,
    n_jobs: int | None = None,
    checkpoint: PathName | None = None,
    identity: object = None,
    progress: bool = False,
    callback: Callable[[int, Any], None] | None = None,
) -> Result:
    """Maximise a function.

    Parameters
    ----------
    objective : callable
        Takes a dict of parameters. Returns a score, or several whose mean is the score. If it
        raises or returns NaN, that trial is recorded as failed and the search continues. A
        system error, such as ``MemoryError`` or ``OSError``, stops the search.
    space : dict or list of dicts
        Maps each name to a ``Real``, an ``Integer``, a ``Choice`` or a list of options.
    optimiser : Optimiser
    max_evaluations : int, optional
        The maximum number of proposals, repeats included.
    patience : int, optional
        Stop after this many proposals without a better score.
    random_state : int, optional
    n_jobs : int, optional
        How many points of a batch to score at once. It never changes the result.
    checkpoint : path, optional
        A log of scores. Run again with the same path, the search replays it and resumes. It
        first re-evaluates up to five logged points, and rejects the log if they differ.
    identity : object, optional
        Whatever determines the objective's values, such as its data. A checkpoint made under
        another identity, space or seed is rejected. An objective with random noise needs one.
    progress : bool, default=False
    callback : callable, optional
        Called with the proposal's index and its point whenever the best score improves.

    Examples
    --------
    >>> from sentilab.optimisers import DifferentialEvolution, Real
    >>> result = optimise(
    ...     lambda point: -((point["x"] - 2) ** 2),
    ...     {"x": Real(-5, 5)},
    ...     DifferentialEvolution(),
    ...     max_evaluations=300,
    ...     random_state=0,
    ... )
    >>> round(result.best["x"], 2)
    2.0
    """
    for name, limit in (("max_evaluations", max_evaluations), ("patience", patience)):
        if limit is not None:
            check_scalar(limit, name, (int, np.integer), min_val=1)
    if not isinstance(space, Space):
        space = Box(space)
    if not isinstance(space, getattr(optimiser, "space_types", Space)):
        kind = "named parameters" if isinstance(space, Box) else "subsets of features"
        raise InputError(f"{type(optimiser).__name__} cannot search {kind}.")
    seed = resolve_seed(random_state, checkpoint)
    search_identity = space.get_identity(), identity
    cache = Checkpoint(checkpoint, search_identity, seed, allows_noise=identity is not None)
    rng = np.random.default_rng(seed)
    if not isinstance(objective, BatchObjective):
        objective = _FunctionObjective(objective, n_jobs)
    with tqdm(total=max_evaluations, disable=not progress, unit="trial") as bar:
        evaluator = Evaluator(
            objective, space, rng, cache, bar, max_evaluations, patience, callback
        )
        with suppress(_StopSearch):
            optimiser.search(space, evaluator, rng)
    return evaluator.build_result()


class AllTrialsFailed(InputError, TypeError):
    """Also a ``TypeError``, because a parameter of the wrong type fails every trial."""


class _StopSearch(BaseException):
    """Ends a search at ``max_evaluations`` or ``patience``. ``except Exception`` misses it."""


class _FunctionObjective:
    """Adapts a function of one point to ``BatchObjective``."""

    def __init__(self, function: Objective, n_jobs: int | None) -> None:
        self.function = function
        self.n_jobs = n_jobs
        self.batch_size = get_trial_batch_size(n_jobs)

    def batch(self, points: Sequence[Any]) -> list[Any]:
        return run_trials([partial(self.function, point) for point in points], self.n_jobs)


@dataclass
class Evaluator:
    """The ``evaluate`` argument of ``Optimiser.search``."""

    objective: BatchObjective
    space: Space
    rng: np.random.Generator
    cache: Checkpoint
    progress_bar: tqdm
    budget: int | None
    patience: int | None
    callback: Callable[[int, Any], None] | None

    def __post_init__(self) -> None:
        self.history: list[Params] = []
        self.trials: dict[str, tuple[Params, TrialResult]] = {}
        self.best_point = None
        self.best_score = -np.inf
        self.best_index = -1

    def __call__(self, proposals: Array) -> Array:
        positions = self._repair_proposals(proposals)
        if self.budget is not None:
            positions = positions[: self.budget - len(self.history)]
        keys = [self.space.get_key(position) for position in positions]
        uncached = {}
        for key, position in zip(keys, positions, strict=True):
            self.cache.verify_entry(key, partial(self._run_trials, [position]))
            if key not in self.cache.results:
                uncached[key] = position
        self._fill_cache(uncached)
        self.progress_bar.update(len(keys) - len(uncached))
        return np.array(
            [self._record_proposal(*pair) for pair in zip(keys, positions, strict=True)]
        )

    def _repair_proposals(self, proposals: Array) -> Array:
        """Return valid positions, and write them back to the optimiser's array."""
        array = np.asarray(proposals) if len(proposals) else np.empty((0, self.space.size))
        if array.ndim != 2 or array.shape[1] != self.space.size:
            raise InputError(
                f"An optimiser must propose one position per row, in {self.space.size} columns, "
                f"not an array of shape {array.shape}."
            )
        positions = self.space.repair(array, self.rng)
        if positions is not array:
            array[:] = positions
        return positions

    def _fill_cache(self, positions: dict[str, Array]) -> None:
        """Save after each batch, so that an interruption loses at most one."""
        keys, batch_size = list(positions), self.objective.batch_size
        for start in range(0, len(keys), batch_size):
            batch = keys[start : start + batch_size]
            results = self._run_trials([positions[key] for key in batch])
            self.cache.add_results(dict(zip(batch, results, strict=True)))
            self.progress_bar.update(len(batch))

    def _run_trials(self, positions: list[Array]) -> list[TrialResult]:
        points = [self.space.decode(position) for position in positions]
        return [TrialResult.from_output(output) for output in self.objective.batch(points)]

    def _record_proposal(self, key: str, position: Array) -> float:
        """Append a row to the history, and return the score that the optimiser sees."""
        result = self.cache.results[key]
        score = result.score
        index = len(self.history)
        is_repeat = key in self.trials
        if not is_repeat:
            self.trials[key] = self.space.describe(position), result
        if score > self.best_score:
            self.best_point = self.space.decode(position)
            self.best_score = score
            self.best_index = index
            if self.callback:
                self.callback(index, self.best_point)
        self.history.append(
            self.trials[key][0]
            | {"score": score, "best_score": self.best_score}
            | {"repeat": is_repeat, "error": result.error}
        )
        if len(self.history) == self.budget or index - self.best_index == self.patience:
            raise _StopSearch
        return -np.inf if result.error else score

    def build_result(self) -> Result:
        if not self.history:
            raise InputError("The optimiser proposed nothing: search() evaluated no position.")
        if self.best_point is None:
            error = self.history[0]["error"]
            raise AllTrialsFailed(f"All {len(self.history)} trials failed. The first: {error}")
        history = pd.DataFrame(self.history)
        history["best_score"] = history["best_score"].replace(-np.inf, np.nan)
        return Result(self.best_point, self.best_score, history, list(self.trials.values()))
