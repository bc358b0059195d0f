"""Making the cross-validation inside a pipeline keep each group of rows on one side."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from copy import copy
from typing import Any, ClassVar, Self

import numpy as np
from sklearn import config_context
from sklearn.ensemble import StackingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import BaseCrossValidator, check_cv
from sklearn.model_selection._search import BaseSearchCV
from sklearn.model_selection._split import GroupsConsumerMixin
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.metadata_routing import get_routing_for_object

from sentilab._utils.types import Array, Estimator, Matrix, Params, Split
from sentilab.errors import InputError
from sentilab.harness.splitters import split_groups
from sentilab.reducers import WrapperSelector


def set_group_aware_cv(step: Estimator, labels: Array, groups: Array, seed: int) -> None:
    """If ``step`` cross-validates on these rows, replace its ``cv`` by splits of whole groups."""
    if splitter := _copy_splitter(step, labels, seed):
        step.cv = split_groups(splitter, labels, groups)


def route_groups(step: Estimator, labels: Array, groups: Array, seed: int) -> Params:
    """Make the searches nested in ``step`` split whole groups, and return its fit parameters.

    A nested search may be fitted on some of the rows only, so scikit-learn's metadata routing has
    to bring it their groups. Fit ``step`` within ``enable_routing``.
    """
    if not hasattr(step, "get_params") or len(set(groups.tolist())) == len(groups):
        return {}
    parts = step.get_params().values()
    searches = [part for part in parts if isinstance(part, BaseSearchCV | WrapperSelector)]
    for search in searches:
        if splitter := _copy_splitter(search, labels, seed):
            search.cv = GroupSplitter(splitter, groups)
    if not (searches and get_routing_for_object(step).consumes("fit", ["groups"])):
        return {}
    for part in (step, *parts):
        if isinstance(part, BaseSearchCV) and isinstance(part.estimator, Pipeline):
            part.scoring = part.scoring or _score_without_routing
        if isinstance(part, StackingClassifier):
            final = LogisticRegression() if part.final_estimator is None else part.final_estimator
            part.final_estimator = make_pipeline(_GroupConsumer(), final)
    return {"groups": groups}


def enable_routing(fit_params: Params) -> AbstractContextManager[None]:
    return config_context(enable_metadata_routing=True if fit_params else None)


class GroupSplitter(GroupsConsumerMixin, BaseCrossValidator):
    """Splits whole groups as ``splitter`` splits rows. ``all_groups`` is used if none is routed."""

    def __init__(self, splitter: Any, all_groups: Array) -> None:
        self.splitter = splitter
        self.all_groups = all_groups

    def get_n_splits(self, X: Matrix = None, y: Any = None, groups: Any = None) -> int:
        return len(list(self.split(X, y, groups)))

    def split(self, X: Matrix, y: Any = None, groups: Any = None) -> Iterator[Split]:
        if groups is None and len(y) != len(self.all_groups):
            raise InputError(
                "A nested search cannot keep duplicates and groups on one side, because the "
                "estimator around it fits it on a subset of the rows and does not route `groups`."
            )
        groups = self.all_groups if groups is None else groups
        yield from split_groups(self.splitter, np.asarray(y), np.asarray(groups))


class _GroupConsumer(FunctionTransformer):
    """Does nothing. ``StackingClassifier`` passes ``groups`` to its final estimator unasked."""

    __metadata_request__fit: ClassVar = {"groups": True}

    def fit(self, X: Matrix, y: Any = None, groups: Any = None) -> Self:
        return super().fit(X, y)


def _score_without_routing(pipeline: Pipeline, X: Matrix, y: Any) -> float:
    """Under routing, ``Pipeline.score`` raises if its last step is a search with a scorer."""
    with config_context(enable_metadata_routing=False):
        return pipeline.score(X, y)


def _copy_splitter(step: Estimator, labels: Array, seed: int) -> Any:
    """Get a seeded copy of the step's splitter, or None if it has none or has fixed splits."""
    is_tuner = isinstance(step, BaseSearchCV | WrapperSelector)
    is_known = is_tuner or type(step).__module__.startswith(("sklearn.", "sentilab."))
    if not is_known or isinstance(step, FrozenEstimator) or not hasattr(step, "cv"):
        return None
    cv = step.cv.splitter if isinstance(step.cv, GroupSplitter) else step.cv
    if not (hasattr(cv, "get_n_splits") or isinstance(cv, int) or (cv is None and is_tuner)):
        return None
    splitter = copy(check_cv(cv, labels, classifier=True))
    if getattr(splitter, "random_state", seed) is None:
        splitter.random_state = seed
    return splitter
