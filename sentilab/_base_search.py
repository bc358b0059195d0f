"""The base class of ``SearchCV`` and ``WrapperSelector``."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Self

from sklearn.utils import indexable

from sentilab._solvers.scorer import CrossValidation
from sentilab._utils.types import Estimator, Matrix, Params, PathName
from sentilab.optimisers import Optimiser, Result, optimise
from sentilab.optimisers.checkpoint import resolve_seed


@dataclass(frozen=True)
class SearchTask:
    """The inputs of one search, after validation."""

    estimator: Estimator  # seeded and unfitted
    seed: int
    space: Any
    optimiser: Optimiser
    validation: CrossValidation
    objective: Any  # the batch objective to maximise: ``validation``, or a function of it
    identity: object  # everything that determines the scores; a checkpoint must match it
    patience: int | None = None
    fit_params: Params = field(default_factory=dict)  # for the final fit of ``estimator``


class BaseSearch(ABC):
    """A meta-estimator that maximises a cross-validated score with an optimiser.

    ``fit`` calls ``_build_task``, runs the optimiser, and calls ``_store_result`` and then
    ``_complete_fit``. The harness calls ``_select_best_step`` instead, and fits the returned
    step itself.
    """

    max_evaluations: int | None
    random_state: int | None
    checkpoint: PathName | None
    progress: bool

    def fit(self, X: Matrix, y: Any = None, groups: Any = None, **params: Any) -> Self:
        """Run the search.

        ``groups`` is passed to the splitter. ``SearchCV`` routes ``params`` as ``GridSearchCV``
        does; ``WrapperSelector`` accepts none.
        """
        X, y, groups = indexable(X, y, groups)
        if groups is not None:
            params["groups"] = groups
        task, result = self._run_optimiser(X, y, params)
        self._complete_fit(X, y, task, result)
        return self

    def _run_optimiser(
        self, X: Matrix, y: Any, params: Params, callback: Callable[[int, Any], None] | None = None
    ) -> tuple[SearchTask, Result]:
        """Search without the final fit. ``callback`` is passed to ``optimise``."""
        task = self._build_task(X, y, params, resolve_seed(self.random_state, self.checkpoint))
        result = optimise(
            task.objective,
            task.space,
            task.optimiser,
            max_evaluations=self.max_evaluations,
            patience=task.patience,
            random_state=task.seed,
            checkpoint=self.checkpoint,
            identity=task.identity,
            progress=self.progress,
            callback=callback,
        )
        self._store_result(task, result)
        return task, result

    @abstractmethod
    def _build_task(self, X: Matrix, y: Any, params: Params, seed: int) -> SearchTask:
        """Validate the parameters and the data, and build the space and the objective.

        ``params`` holds the metadata passed to ``fit``, including ``groups``.
        """

    def _store_result(self, task: SearchTask, result: Result) -> None:
        """Set the fitted attributes that need no further fit. An override must call this one."""
        self.history_ = result.history

    @abstractmethod
    def _complete_fit(self, X: Matrix, y: Any, task: SearchTask, result: Result) -> None:
        """Set ``best_score_`` to scikit-learn's score, and prepare to predict or transform."""

    @abstractmethod
    def _select_best_step(self, X: Matrix, y: Any, **params: Any) -> Estimator:
        """Call ``_run_optimiser``, and return the unfitted step that replaces this search.

        This skips ``_complete_fit``, so ``best_score_`` must not be read afterwards.
        """
