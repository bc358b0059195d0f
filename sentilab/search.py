"""Hyper-parameter search for scikit-learn, with any optimiser."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.stats import rankdata
from sklearn import get_config
from sklearn.exceptions import FitFailedWarning
from sklearn.metrics import check_scoring
from sklearn.model_selection._search import BaseSearchCV
from sklearn.utils import Tags, get_tags

from sentilab._base_search import BaseSearch, SearchTask
from sentilab._solvers.candidates import build_setting_scorer, clone_with_params
from sentilab._solvers.folds import Fold, make_splits
from sentilab._solvers.scorer import CrossValidation
from sentilab._utils.types import Estimator, Matrix, Params, PathName
from sentilab.errors import InputError, require_choice
from sentilab.optimisers import DifferentialEvolution, Optimiser, Result
from sentilab.optimisers.spaces import Box, Dimensions


class SearchCV(BaseSearch, BaseSearchCV):
    """Search an estimator's parameters by cross-validation. A replacement for ``GridSearchCV``.

    A setting is fitted once however often it is proposed, and one that raises is a failed
    trial. Pipeline steps before the first varied one are fitted once per fold.

    Parameters
    ----------
    estimator : estimator or pipeline
    space : dict or list of dicts
        Maps parameter names to ``Real``, ``Integer``, ``Choice`` or a list of options.
    optimiser : optimiser, default=DifferentialEvolution()
    cv : int, splitter or list of splits, default=5
        As in scikit-learn. Overlapping training and validation sets raise an error.
    scoring : str or callable, optional
        One scikit-learn metric. By default, the estimator's own ``score``.
    refit : bool, default=True
        Whether to fit the best setting on all the rows, so that the search can predict.
    max_evaluations : int, optional
        The maximum number of proposals, repeats included.
    n_jobs : int, optional
        Never changes the result.
    random_state : int, optional
        Seeds the optimiser, and any part of the estimator whose own seed is unset.
    checkpoint : path, optional
        A log of scores, from which an interrupted search resumes. Another search's log raises
        an error.
    approximate : bool, default=False
        Let faster models steer the search: a forest that equals scikit-learn's only in
        distribution, nearest neighbours that may break ties differently, and an RBF SVM that may
        differ on rows that lie on its boundary.
    progress : bool, default=False

    Attributes
    ----------
    best_params_ : dict
    best_score_ : float
        scikit-learn's own mean score for ``best_params_``. Being the best of many, it is
        optimistic; score the search on other rows.
    best_estimator_ : estimator
    best_index_ : int
    cv_results_ : dict
        One entry per distinct setting, with ``GridSearchCV``'s keys for parameters and scores.
    history_ : DataFrame
        One row per proposal; see :class:`~sentilab.optimisers.Result`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.svm import SVC
    >>> from sentilab.optimisers import Real
    >>> space = {"C": Real(0.1, 100, log=True)}
    >>> search = SearchCV(SVC(), space, max_evaluations=20, random_state=0)
    >>> search = search.fit(*load_iris(return_X_y=True))
    >>> len(search.history_), search.best_score_ > 0.95
    (20, True)
    """

    def __init__(
        self,
        estimator: Estimator,
        space: Dimensions | Sequence[Dimensions],
        *,
        optimiser: Optimiser | None = None,
        cv: Any = 5,
        scoring: Any = None,
        refit: bool = True,
        max_evaluations: int | None = None,
        n_jobs: int | None = None,
        random_state: int | None = None,
        checkpoint: PathName | None = None,
        approximate: bool = False,
        progress: bool = False,
    ) -> None:
        self.estimator = estimator
        self.space = space
        self.optimiser = optimiser
        self.cv = cv
        self.scoring = scoring
        self.refit = refit
        self.max_evaluations = max_evaluations
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.checkpoint = checkpoint
        self.approximate = approximate
        self.progress = progress

    @property
    def set_callbacks(self) -> Any:
        """Unavailable, which also tells a ``Pipeline`` that its callbacks stop here."""
        raise AttributeError("SearchCV does not support callbacks. Use progress=True or history_.")

    def _build_task(self, X: Matrix, y: Any, params: Params, seed: int) -> SearchTask:
        if isinstance(self.scoring, list | tuple | set | dict) or callable(self.refit):
            raise InputError(
                "SearchCV takes one metric as scoring, and True or False as refit; "
                f"got scoring={self.scoring!r} and refit={self.refit!r}."
            )
        routed = self._get_routed_params_for_fit(params)
        fit_params, score_params = dict(routed.estimator.fit), dict(routed.scorer.score)
        metadata = fit_params, score_params
        space = Box(self.space)
        estimator = clone_with_params(self.estimator, {}, seed)
        _check_parameter_names(estimator, space.names)
        self.scorer_ = check_scoring(estimator, self.scoring)
        splits = make_splits(self.cv, estimator, X, y, **routed.splitter.split)
        # Each fold caches up to half of its limit. One fold at a time uses the other half.
        megabytes = 2 * get_config()["working_memory"] / (len(splits) + 1)
        scorers = [
            build_setting_scorer(
                estimator,
                space.names,
                Fold.from_split(X, y, split, *metadata),
                self.scoring,
                seed,
                approximate=self.approximate,
                megabytes=megabytes,
            )
            for split in splits
        ]
        validation = CrossValidation(scorers, self.n_jobs)
        return SearchTask(
            estimator=estimator,
            seed=seed,
            space=space,
            optimiser=self.optimiser or DifferentialEvolution(),
            validation=validation,
            objective=validation,
            identity=(estimator, X, y, splits, self.scoring, self.approximate, metadata),
            fit_params=fit_params,
        )

    def _store_result(self, task: SearchTask, result: Result) -> None:
        if errors := [outcome.error for _, outcome in result.trials if outcome.error]:
            message = (
                f"{len(errors)} of {len(result.trials)} settings failed. The first: {errors[0]}"
            )
            warnings.warn(message, FitFailedWarning, stacklevel=2)
        super()._store_result(task, result)
        self.multimetric_ = False
        self.n_splits_ = len(task.validation.scorers)
        self.cv_results_ = _build_cv_results(result, task.space.names, self.n_splits_)
        self.best_params_ = result.best
        self.best_index_ = int(np.nanargmax(self.cv_results_["mean_test_score"]))
        self.best_score_ = result.best_score

    def _complete_fit(self, X: Matrix, y: Any, task: SearchTask, result: Result) -> None:
        if task.validation.has_solvers:
            self.best_score_ = task.validation.score_with_sklearn(result.best)
        if self.refit:
            self.best_estimator_ = clone_with_params(task.estimator, result.best, task.seed)
            self.best_estimator_.fit(X, y, **task.fit_params)
            if hasattr(self.best_estimator_, "feature_names_in_"):
                self.feature_names_in_ = self.best_estimator_.feature_names_in_

    def _select_best_step(self, X: Matrix, y: Any, **params: Any) -> Estimator:
        task, result = self._run_optimiser(X, y, params)
        return clone_with_params(task.estimator, result.best, task.seed)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags = get_tags(self.estimator).target_tags
        tags.array_api_support = False
        return tags


def _check_parameter_names(estimator: Estimator, names: list[str]) -> None:
    valid_names = estimator.get_params()
    for name in names:
        is_step_replaced = any(name.startswith(f"{step}__") for step in names)
        if not is_step_replaced:
            require_choice("parameter", name, valid_names)


def _build_cv_results(result: Result, names: list[str], n_splits: int) -> Params:
    settings = [setting for setting, _ in result.trials]
    outcomes = [outcome for _, outcome in result.trials]
    cv_results: Params = {"params": settings}
    for name in names:
        values = np.fromiter((setting.get(name, 0) for setting in settings), object)
        if all(isinstance(value, int | float | np.number) for value in values):
            values = np.array(values.tolist())
        is_absent = [name not in setting for setting in settings]
        cv_results[f"param_{name}"] = np.ma.array(values, mask=is_absent)

    missing_scores = [np.nan] * n_splits
    scores = np.array([missing_scores if outcome.error else outcome.scores for outcome in outcomes])
    for index in range(n_splits):
        cv_results[f"split{index}_test_score"] = scores[:, index]
    mean_scores = np.array([outcome.score for outcome in outcomes])
    ranks = rankdata(-np.nan_to_num(mean_scores, nan=-np.inf), "min")
    cv_results["mean_test_score"] = mean_scores
    cv_results["std_test_score"] = scores.std(axis=1)
    cv_results["rank_test_score"] = ranks.astype(np.int32)
    return cv_results
