"""Parallel execution of trials, where an exception in one does not stop the others."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from joblib import effective_n_jobs
from sklearn.utils.parallel import Parallel, delayed

from sentilab.errors import is_system_error

_TRIALS_PER_JOB = 8


class Failure(NamedTuple):
    """The result of a trial that raised an exception."""

    message: str

    @classmethod
    def from_exception(cls, error: Exception) -> "Failure":
        return cls(f"{type(error).__name__}: {error}")


def run_trials(trials: Sequence[Callable[[], Any]], n_jobs: int | None) -> list[Any]:
    """Each trial's result or ``Failure``, in order, through joblib's current backend."""
    if len(trials) < 2 or effective_n_jobs(n_jobs) == 1:
        return [run_trial(trial) for trial in trials]
    return Parallel(n_jobs)(delayed(run_trial)(trial) for trial in trials)


def get_trial_batch_size(n_jobs: int | None) -> int:
    """Return a batch size that saturates the workers, and limits the loss on interruption."""
    n_workers = effective_n_jobs(n_jobs)
    return 1 if n_workers == 1 else _TRIALS_PER_JOB * n_workers


def run_trial(trial: Callable[[], Any]) -> Any:
    """The trial's result, or a ``Failure`` if it raises. A system error propagates."""
    try:
        return trial()
    except Exception as error:
        if is_system_error(error):
            raise
        return Failure.from_exception(error)
