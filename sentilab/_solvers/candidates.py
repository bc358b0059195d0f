"""Conversion of a search's points to candidates, with invariant pipeline steps fitted once."""

from collections.abc import Callable, Collection
from copy import copy
from dataclasses import replace
from functools import partial
from hashlib import blake2b
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn import get_config
from sklearn.base import clone
from sklearn.feature_selection import SelectKBest, SelectPercentile
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, StandardScaler
from sklearn.utils import get_tags
from sklearn.utils._param_validation import validate_parameter_constraints

from sentilab._solvers.folds import Fold
from sentilab._solvers.lanes import SINGLE_LANES
from sentilab._solvers.problem import Candidate
from sentilab._solvers.scorer import FoldScorer, Trial
from sentilab._utils.estimators import clone_with_seed
from sentilab._utils.trials import Failure, run_trial
from sentilab._utils.types import Array, Estimator, Params, Sparse
from sentilab.classifiers import SparseGaussianNB

_COLUMNWISE_SCALERS = (StandardScaler, MaxAbsScaler, MinMaxScaler)
MaskFunction = Callable[[Params], Array]


class SettingScorer(FoldScorer):
    """Scores dicts of parameters, whose names may start with ``prefix``."""

    def __init__(
        self, *args: Any, prefix: str = "", seed: int | None = None, **kwargs: Any
    ) -> None:
        super().__init__(*args, **kwargs)
        self.prefix = prefix
        self.seed = seed
        if self.solvers and isinstance(run_trial(self.estimator._validate_params), Failure):
            self.solvers = []

    def build_candidate(self, point: Params) -> Candidate:
        params = _remove_prefix(point, self.prefix)
        if self.solvers:
            return Candidate(_copy_with_params(self.estimator, params))
        return Candidate(clone_with_params(self.estimator, params, self.seed))


class SubsetScorer(FoldScorer):
    """Scores boolean masks of the columns."""

    def __init__(
        self,
        estimator: Estimator,
        fold: Fold,
        scoring: Any = None,
        approximate: bool = False,
        megabytes: float = 1024,
    ) -> None:
        # Column-wise scaling commutes with column selection, so it is done once.
        while type(estimator) is Pipeline and not callable(scoring):
            if len(estimator) == 1:
                estimator = estimator[0]
            elif type(estimator[0]) in _COLUMNWISE_SCALERS:
                fold, estimator = fold.apply_transformer(estimator[0]), estimator[1:]
            else:
                break
        if issparse(fold.X):
            X: Sparse = fold.X
            X_validation: Sparse = fold.X_validation
            fold = replace(fold, X=X.tocsr(), X_validation=X_validation.tocsr())
        super().__init__(estimator, fold, scoring, approximate, megabytes)
        if self.solvers:
            estimator._validate_params()

    @property
    def batch_size(self) -> int:
        return min(super().batch_size, SINGLE_LANES)

    def build_candidate(self, point: Any) -> Candidate:
        if not point.any():
            raise ValueError("No feature was selected.")
        return Candidate(self.estimator, point)


class SweepScorer(SubsetScorer):
    """Scores a selector's parameters. Points that select the same columns share one trial."""

    def __init__(self, compute_mask: MaskFunction, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.compute_mask = compute_mask
        self.trials: dict[bytes, Trial] = {}

    def build_candidate(self, point: Params) -> Candidate:
        return super().build_candidate(self.compute_mask(point))

    def build_trial(self, point: Params) -> Trial:
        trial = super().build_trial(point)
        if trial.candidate is None:
            return trial
        key = blake2b(np.packbits(trial.candidate.mask).data, digest_size=16).digest()
        return self.trials.setdefault(key, trial)


def build_setting_scorer(
    estimator: Estimator,
    varied_names: Collection[str],
    fold: Fold,
    scoring: Any = None,
    seed: int | None = None,
    **solver_options: Any,
) -> FoldScorer:
    """Return a scorer that computes once whatever does not depend on ``varied_names``."""
    is_decomposable = (
        type(estimator) is Pipeline
        and not callable(scoring)  # which may read the whole pipeline, or its raw input
        and not fold.has_metadata
        and not get_tags(estimator).input_tags.pairwise
    )
    if not is_decomposable:
        return SettingScorer(estimator, fold, scoring, seed=seed, **solver_options)

    varied_steps = {name.split("__")[0] for name in varied_names}
    while len(estimator) > 1 and not varied_steps & {estimator.steps[0][0], "steps"}:
        if estimator[0] not in (None, "passthrough"):
            fold = fold.apply_transformer(estimator[0])
        estimator = estimator[1:]

    name, step = estimator.steps[0]
    prefix = f"{name}__"
    if varied_steps == {name} and name not in varied_names:
        if len(estimator) == 1:
            return SettingScorer(step, fold, scoring, prefix=prefix, seed=seed, **solver_options)
        compute_mask = run_trial(partial(_build_mask_function, step, varied_names, prefix, fold))
        if callable(compute_mask):
            return SweepScorer(compute_mask, estimator[1:], fold, scoring, **solver_options)
    return SettingScorer(estimator, fold, scoring, seed=seed, **solver_options)


def clone_with_params(estimator: Estimator, params: Params, seed: int | None = None) -> Estimator:
    """Return a seeded, unfitted clone with ``params``, which may replace whole pipeline steps."""
    model = clone(estimator).set_params(**clone(params, safe=False))
    return _replace_gaussian_nb(clone_with_seed(model, seed))


def _replace_gaussian_nb(estimator: Estimator) -> Estimator:
    """Replace a final ``GaussianNB`` by ``SparseGaussianNB``. A pipeline is modified in place."""
    if type(estimator) is GaussianNB:
        return SparseGaussianNB(**estimator.get_params())
    if isinstance(estimator, Pipeline):
        estimator.steps[-1] = estimator.steps[-1][0], _replace_gaussian_nb(estimator[-1])
    return estimator


def _build_mask_function(
    selector: Estimator, varied_names: Collection[str], prefix: str, fold: Fold
) -> MaskFunction | None:
    """Return a function from the selector's parameters to its mask, with term scores cached."""
    # With other input or output types, a selector also converts the container.
    has_output_config = getattr(selector, "_sklearn_output_config", None)
    if has_output_config or get_config()["transform_output"] != "default":
        return None
    if not (issparse(fold.X) or type(fold.X) is np.ndarray):
        return None
    if hasattr(selector, "sweep"):
        compute_mask = selector.sweep(fold.X, fold.y)
        return lambda point: compute_mask(_remove_prefix(point, prefix))
    is_univariate = type(selector) in (SelectKBest, SelectPercentile)
    if not is_univariate or f"{prefix}score_func" in varied_names:
        return None
    select_all = {"k": "all"} if type(selector) is SelectKBest else {}
    fitted, _ = fold.fit_clone(clone_with_params(selector, select_all))
    fitted.set_params(**selector.get_params())
    return lambda point: _copy_with_params(fitted, _remove_prefix(point, prefix)).get_support()


def _remove_prefix(params: Params, prefix: str) -> Params:
    return {name.removeprefix(prefix): value for name, value in params.items()}


def _copy_with_params(estimator: Estimator, params: Params) -> Estimator:
    """Shallow-copy a built-in scikit-learn estimator. ``clone`` is slower than some solvers."""
    validate_parameter_constraints(
        estimator._parameter_constraints, params, type(estimator).__name__
    )
    model = copy(estimator)
    vars(model).update(params)
    return model
