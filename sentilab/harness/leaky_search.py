"""A search over a pipeline whose preprocessing is fitted on the test rows too."""

from collections.abc import Callable, Mapping
from copy import deepcopy
from typing import Any, Self

from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.pipeline import Pipeline
from sklearn.utils.metaestimators import available_if

from sentilab._utils.types import Array, Estimator, Matrix, Params

_PREFIX = "leak__steps_before__"


def has_preprocessing(search: Estimator) -> bool:
    """Whether it searches the parameters of a pipeline that has steps before its classifier."""
    return (
        hasattr(search, "space")
        and type(search.estimator) is Pipeline
        and len(search.estimator) > 1
    )


def search_with_leaked_preprocessing(
    search: Estimator, X: Matrix, y: Array, seen: tuple[Matrix, Array]
) -> Pipeline:
    """Search on X and y, with every step before the classifier fitted on ``seen``."""
    pipeline = search.estimator
    preprocessing, classifier_step = pipeline[:-1], pipeline.steps[-1]

    def rename_parameters(branch: Mapping[str, Any]) -> Params:
        return {
            _PREFIX + name if name.split("__")[0] in preprocessing.named_steps else name: dimension
            for name, dimension in branch.items()
        }

    branches = [search.space] if isinstance(search.space, Mapping) else search.space
    search.space = [rename_parameters(branch) for branch in branches]
    search.estimator = Pipeline(
        [("leak", _LeakedPreprocessing(preprocessing, lambda: seen)), classifier_step]
    )
    winner = search._select_best_step(X, y)
    return Pipeline([*winner[0].steps_before.steps, winner.steps[-1]])


class _LeakedPreprocessing(TransformerMixin, BaseEstimator):
    """Ignores the rows that it is fitted on. ``seen`` is a function, so no clone copies them."""

    def __init__(self, steps_before: Pipeline, seen: Callable[[], tuple[Matrix, Array]]) -> None:
        self.steps_before = steps_before
        self.seen = seen

    def fit(self, X: Matrix, y: Any) -> Self:
        self.fitted_ = clone(self.steps_before).fit(*deepcopy(self.seen()))
        return self

    def transform(self, X: Matrix) -> Matrix:
        return self.fitted_.transform(X)

    @available_if(lambda self: len(self.steps_before) == 1 and self.steps_before[0].sweep)
    def sweep(self, X: Matrix, y: Any) -> Callable[[Params], Array]:
        """A lone selector's short cut, by which a search counts the terms only once."""
        choose = self.steps_before[0].sweep(*self.seen())
        return lambda params: choose({name.split("__", 2)[2]: params[name] for name in params})
