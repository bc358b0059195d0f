"""Relevant-based feature ranking (Jasti et al., doi:10.1155/2022/9238968, 2022)."""

import warnings
from collections.abc import Callable, Sequence
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils import check_scalar
from sklearn.utils.validation import check_is_fitted, validate_data

from sentilab._utils.types import Array, Matrix, Params
from sentilab.errors import require_choice
from sentilab.reducers import scores
from sentilab.reducers.base import Selector
from sentilab.reducers.counts import Counts

_VOTERS = ("information_gain", "chi_square", "pearson", "odds_ratio", "gini_index", "acc2", "ndm")


class RBFR(Selector):
    """Keep exactly ``n_features`` terms, chosen in the paper's four stages.

    1. Shortlist the terms with the highest TPR - FPR for any one class.
    2. Filter the shortlist by that class's FPR.
    3. Add the terms that at least two of three filter scores put in their top ``n_features``.
    4. Rank these candidates by how few classes they represent.

    Ties go to the higher TPR - FPR and then to the earlier column. If too few candidates are
    left, the rest are chosen by TPR - FPR. The paper gives no value for any threshold, so the
    defaults are sentilab's. Any non-zero cell is a presence.

    Parameters
    ----------
    n_features : int, default=600
    shortlist : int, optional
        The paper's k1. By default, ``n_features``.
    drop_fpr : {"high", "low"} or None, default="high"
        The paper's prose drops terms above the threshold; its Algorithm 1 drops those below.
    fpr_threshold : float, default=0.1
    voters : sequence of str, default=("information_gain", "chi_square", "pearson")
        Names of term scores. Empty skips stage 3.
    min_weight : float or None, default=0
        Candidates below this class-unique weight are dropped. None skips stage 4.

    Examples
    --------
    >>> X = [[1, 1, 0], [1, 1, 0], [0, 1, 1], [0, 1, 0]]
    >>> y = ["space", "space", "society", "society"]
    >>> selector = RBFR(n_features=2).fit(X, y)
    >>> stages = selector.explain(["planet", "life", "marriage"])
    >>> stages[["tpr", "fpr", "kept"]]
              tpr  fpr   kept
    planet    1.0  0.0   True
    marriage  0.5  0.0   True
    life      1.0  1.0  False
    """

    def __init__(
        self,
        n_features: int = 600,
        *,
        shortlist: int | None = None,
        drop_fpr: str | None = "high",
        fpr_threshold: float = 0.1,
        voters: Sequence[str] = _VOTERS[:3],
        min_weight: float | None = 0.0,
    ) -> None:
        self.n_features = n_features
        self.shortlist = shortlist
        self.drop_fpr = drop_fpr
        self.fpr_threshold = fpr_threshold
        self.voters = voters
        self.min_weight = min_weight

    def fit(self, X: Matrix, y: Any) -> Self:
        rankings = _Rankings(*validate_data(self, X, y, accept_sparse="csr"))
        self._stages = self._run_stages(rankings)
        self.support_ = self._stages["kept"]
        if self.n_features > len(self.support_):
            message = f"n_features={self.n_features} exceeds the {len(self.support_)} columns of X."
            warnings.warn(f"{message} All are kept.", stacklevel=2)
        return self

    def sweep(self, X: Matrix, y: Any) -> Callable[[Params], Array]:
        """Rank once, and return a function from parameters to the mask that they select."""
        rankings = _Rankings(X, y)
        return lambda params: clone(self).set_params(**params)._run_stages(rankings)["kept"]

    def explain(self, terms: Sequence[str] | None = None) -> pd.DataFrame:
        """Return each stage's score and decision for every term, best first.

        ``terms`` names the columns, for example with a vectoriser's ``get_feature_names_out()``.
        """
        check_is_fitted(self)
        names = getattr(self, "feature_names_in_", None) if terms is None else terms
        return pd.DataFrame(self._stages, index=names).sort_values("rank")

    def _run_stages(self, rankings: "_Rankings") -> dict[str, Array]:
        """Return the columns of ``explain``: each stage's scores and masks over the terms."""
        n_features = check_scalar(self.n_features, "n_features", Integral, min_val=1)
        k1 = n_features if self.shortlist is None else self.shortlist
        check_scalar(k1, "shortlist", Integral, min_val=0)
        stages = {"class": rankings.best_class, "tpr": rankings.tpr, "fpr": rankings.fpr}
        stages["shortlisted"] = rankings.ranks < k1
        stages["passes_fpr"] = self._filter_by_fpr(rankings.fpr)

        votes = np.zeros(len(rankings.fpr), int)
        for name in self.voters:
            stages[name], ranks = rankings.rank_by(require_choice("voter", name, _VOTERS))
            votes += ranks < n_features
        candidate = (stages["shortlisted"] & stages["passes_fpr"]) | (votes >= 2)  # Equation 4
        stages |= {"votes": votes, "candidate": candidate}

        weight = np.where(candidate, 0.0, np.nan)
        if self.min_weight is not None and candidate.any():
            weight[candidate] = _compute_class_unique_weights(rankings.counts.present[:, candidate])
        passes_weight = weight >= (self.min_weight or 0)  # Equation 6
        stages |= {"weight": weight, "passes_weight": passes_weight}

        ranks = _compute_ranks(np.where(passes_weight, weight, -1), rankings.order)
        return stages | {"rank": ranks + 1, "kept": ranks < n_features}

    def _filter_by_fpr(self, fpr: Array) -> Array:
        check_scalar(self.fpr_threshold, "fpr_threshold", Real, min_val=0, max_val=1)
        if self.drop_fpr is None:
            return np.ones(len(fpr), bool)
        if require_choice("value of drop_fpr", self.drop_fpr, ("high", "low")) == "high":
            return fpr <= self.fpr_threshold
        return fpr >= self.fpr_threshold


def _compute_class_unique_weights(table: Array) -> Array:
    """Return each column's inverse class frequency, or 0 if it represents no class."""
    represents = (table >= table.mean()) & (table > 0)  # Equation 5
    class_count, represented_count = len(table), represents.sum(axis=0)
    return np.log(class_count / np.where(represented_count, represented_count, class_count))


class _Rankings:
    """The term statistics that do not depend on RBFR's parameters."""

    def __init__(self, X: Matrix, y: Any) -> None:
        self.X, self.y, self.counts = X, y, Counts.from_matrix(X, y)
        term_count = self.counts.present.shape[1]
        # Each term's rates are those for the class in which its TPR - FPR is highest.
        self.tpr, self.fpr = np.zeros(term_count), np.full(term_count, np.inf)
        best = np.zeros(term_count, int)
        for class_index, (tp, fp, positives, negatives) in enumerate(
            self.counts.iter_one_vs_rest()
        ):
            tpr, fpr = tp / positives, fp / negatives
            is_better = tpr - fpr > self.tpr - self.fpr
            self.tpr[is_better], self.fpr[is_better] = tpr[is_better], fpr[is_better]
            best[is_better] = class_index
        self.best_class = self.counts.classes.astype(object)[best]
        self.ranks = _compute_ranks(self.tpr - self.fpr, np.arange(term_count))
        self.order = np.argsort(self.ranks)
        self.score_cache: dict[str, tuple[Array, Array]] = {}

    def rank_by(self, name: str) -> tuple[Array, Array]:
        """Return the values and the ranks of the term score ``name``."""
        if name not in self.score_cache:
            values = getattr(scores, name)(self.X, self.y)
            self.score_cache[name] = values, _compute_ranks(values, self.order)
        return self.score_cache[name]


def _compute_ranks(values: Array, tie_order: Array) -> Array:
    """Return zero-based ranks by descending value, breaking ties by ``tie_order``."""
    ranks = np.empty(len(values), int)
    ranks[tie_order[np.argsort(-values[tie_order], kind="stable")]] = np.arange(len(values))
    return ranks
