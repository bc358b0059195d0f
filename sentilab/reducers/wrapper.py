"""Feature selection by searching subsets with a classifier in the loop."""

import warnings
from collections.abc import Callable, Sequence
from numbers import Integral, Real
from typing import Any, ClassVar

import numpy as np
from sklearn import get_config
from sklearn.base import MetaEstimatorMixin
from sklearn.feature_selection import f_classif
from sklearn.utils import Tags, get_tags
from sklearn.utils._param_validation import Interval
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping
from sklearn.utils.validation import validate_data

from sentilab._base_search import BaseSearch, SearchTask
from sentilab._solvers.candidates import SubsetScorer
from sentilab._solvers.folds import Fold, make_splits
from sentilab._solvers.scorer import CrossValidation
from sentilab._utils.estimators import clone_with_seed
from sentilab._utils.trials import Failure
from sentilab._utils.types import Array, Estimator, Matrix, Params, PathName
from sentilab.errors import InputError, require_choice
from sentilab.optimisers import GeneticAlgorithm, Optimiser, Result
from sentilab.optimisers.masks import Masks
from sentilab.reducers.base import FixedSelector, Selector
from sentilab.reducers.scores import select_top_k


class WrapperSelector(BaseSearch, MetaEstimatorMixin, Selector):
    """Keep the subset of features on which a classifier cross-validates best.

    With the defaults, the result never scores below all the features on the search's own folds.

    Parameters
    ----------
    estimator : classifier
    optimiser : optimiser, default=GeneticAlgorithm()
        ``BinaryBat``, ``BinaryGreyWolf``, ``GeneticAlgorithm`` or ``RandomSearch``.
    cv : int, splitter or list of splits, default=3
    scoring : str or callable, optional
    max_features : int or float, optional
        The maximum number of features in a candidate, as a count or a fraction.
    penalty : float, default=0
        The search maximises the score minus ``penalty`` times the fraction of features kept.
    start : "all", "random", callable or array of masks, default="all"
        The first population is the starting masks and variations on them. "all" is every
        feature or, under ``max_features``, the best by ``f_classif``. A score function such as
        ``chi_square`` adds its top half, quarter and eighth. "random" is the papers' start: each
        feature with probability one half.
    patience : int, optional
        Stop after this many proposals without improvement.
    max_evaluations, n_jobs, random_state, checkpoint, approximate, progress
        As in :class:`~sentilab.SearchCV`.

    Attributes
    ----------
    best_score_ : float
        scikit-learn's own mean score for the subset, without the penalty. Being the best of
        many, it is optimistic; score the selection on other rows.
    history_ : DataFrame
        One row per proposal, with its ``n_features`` and its ``score`` after the penalty.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from sklearn.naive_bayes import MultinomialNB
    >>> selector = WrapperSelector(MultinomialNB(), max_features=20,
    ...                            max_evaluations=200, random_state=0)
    >>> selector.fit_transform(*load_digits(return_X_y=True)).shape[1] <= 20
    True
    """

    _parameter_constraints: ClassVar[Params] = {
        "max_features": [
            Interval(Integral, 1, None, closed="left"),
            Interval(Real, 0, 1, closed="right"),
            None,
        ],
        "penalty": [Interval(Real, 0, None, closed="left")],
    }

    def __init__(
        self,
        estimator: Estimator,
        *,
        optimiser: Optimiser | None = None,
        cv: Any = 3,
        scoring: Any = None,
        max_features: float | None = None,
        penalty: float = 0.0,
        start: str | Callable[..., Any] | Array = "all",
        patience: int | None = None,
        max_evaluations: int | None = None,
        n_jobs: int | None = None,
        random_state: int | None = None,
        checkpoint: PathName | None = None,
        approximate: bool = False,
        progress: bool = False,
    ) -> None:
        self.estimator = estimator
        self.optimiser = optimiser
        self.cv = cv
        self.scoring = scoring
        self.max_features = max_features
        self.penalty = penalty
        self.start = start
        self.patience = patience
        self.max_evaluations = max_evaluations
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.checkpoint = checkpoint
        self.approximate = approximate
        self.progress = progress

    def _build_task(self, X: Matrix, y: Any, params: Params, seed: int) -> SearchTask:
        if unexpected := sorted(params.keys() - {"groups"}):
            raise TypeError(f"WrapperSelector.fit() got unexpected keyword arguments {unexpected}.")
        self._validate_params()
        allow_nan = get_tags(self).input_tags.allow_nan
        X, y = validate_data(self, X, y, accept_sparse="csr", ensure_all_finite=not allow_nan)
        estimator = clone_with_seed(self.estimator, seed)
        space = Masks(X.shape[1], self._resolve_max_features(X.shape[1]))
        space.starts = self._build_start_masks(X, y, space.limit)
        splits = make_splits(self.cv, estimator, X, y, groups=params.get("groups"))
        megabytes = get_config()["working_memory"]
        scorers = [
            SubsetScorer(
                estimator, Fold.from_split(X, y, split), self.scoring, self.approximate, megabytes
            )
            for split in splits
        ]
        validation = CrossValidation(scorers, self.n_jobs)
        return SearchTask(
            estimator=estimator,
            seed=seed,
            space=space,
            optimiser=self.optimiser or GeneticAlgorithm(),
            validation=validation,
            objective=_PenalisedObjective(validation, self.penalty),
            identity=(estimator, X, y, splits, self.scoring, self.approximate, self.penalty),
            patience=self.patience,
        )

    def _complete_fit(self, X: Matrix, y: Any, task: SearchTask, result: Result) -> None:
        masks = _list_final_masks(task, result)
        self.support_, self.best_score_ = self._select_best_mask(masks, task.validation)

    def _select_best_step(self, X: Matrix, y: Any, **params: Any) -> Estimator:
        """Also set ``incumbent_masks_``: each mask that improved on the best, by proposal index."""
        self.incumbent_masks_: dict[int, Array] = {}
        task, result = self._run_optimiser(X, y, params, self.incumbent_masks_.__setitem__)
        masks = _list_final_masks(task, result)
        mask = masks[0] if len(masks) == 1 else self._select_best_mask(masks, task.validation)[0]
        return "passthrough" if mask.all() else FixedSelector(mask)

    def _select_best_mask(
        self, masks: list[Array], validation: CrossValidation
    ) -> tuple[Array, float]:
        """Return the best mask by scikit-learn's penalised score, and its unpenalised score."""
        scores = np.array([validation.score_with_sklearn(mask) for mask in masks])
        best_index = np.argmax(scores - self.penalty * np.mean(masks, axis=1))
        return masks[best_index], float(scores[best_index])

    def _resolve_max_features(self, n_features: int) -> int | None:
        if self.max_features is None:
            return None
        if isinstance(self.max_features, Integral):
            return self.max_features
        return max(1, int(n_features * self.max_features))

    def _build_start_masks(self, X: Matrix, y: Array, limit: int) -> list[Array]:
        n_features = X.shape[1]
        if isinstance(self.start, str):
            if require_choice("start", self.start, ("all", "random")) == "random":
                return []
            if limit == n_features:
                return [np.ones(n_features, bool)]
            return [select_top_k(_score_features(f_classif, X, y), limit)]
        if callable(self.start):
            scores = _score_features(self.start, X, y)
            return [select_top_k(scores, max(1, limit // divisor)) for divisor in (1, 2, 4, 8)]
        masks = np.array(self.start, ndmin=2)
        if masks.dtype != bool or masks.shape[1] != n_features:
            raise InputError(
                f"Each mask in start must have {n_features} booleans, one per feature."
            )
        if not all(0 < mask.sum() <= limit for mask in masks):
            raise InputError(f"Each mask in start must select from 1 to {limit} features.")
        return list(masks)

    def get_metadata_routing(self) -> MetadataRouter:
        """With routing enabled, route ``groups`` to a splitter that requests it."""
        mapping = MethodMapping().add(caller="fit", callee="split")
        return MetadataRouter(owner=self).add(splitter=self.cv, method_mapping=mapping)

    def __sklearn_tags__(self) -> Tags:
        tags, inner = super().__sklearn_tags__(), get_tags(self.estimator).input_tags
        tags.input_tags.sparse, tags.input_tags.allow_nan = inner.sparse, inner.allow_nan
        tags.input_tags.positive_only = inner.positive_only
        return tags


def _list_final_masks(task: SearchTask, result: Result) -> list[Array]:
    """List the first start mask, unless it failed or is the best, and then the best mask."""
    masks = [*task.space.starts[:1], result.best]
    if result.history["error"].iloc[0] or np.array_equal(masks[0], result.best):
        return [result.best]
    return masks


def _score_features(score_function: Callable[..., Any], X: Matrix, y: Array) -> Array:
    with warnings.catch_warnings(action="ignore"):  # about constant columns, which rank last
        scores = score_function(X, y)
    return scores[0] if isinstance(scores, tuple) else scores


class _PenalisedObjective:
    """The mean score, minus ``penalty`` times the fraction of features selected."""

    def __init__(self, validation: CrossValidation, penalty: float) -> None:
        self.validation = validation
        self.penalty = penalty
        self.batch_size = validation.batch_size

    def batch(self, points: Sequence[Array]) -> list[float | Failure]:
        return list(map(self._apply_penalty, points, self.validation.batch(points)))

    def _apply_penalty(self, mask: Array, scores: list[float] | Failure) -> float | Failure:
        if isinstance(scores, Failure):
            return scores
        return sum(scores) / len(scores) - self.penalty * np.count_nonzero(mask) / len(mask)
