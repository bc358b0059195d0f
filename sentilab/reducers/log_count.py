"""Log-count weighting, and NBSVM (Wang and Manning, "Baselines and Bigrams", ACL 2012)."""

from typing import Any, Self

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.base import BaseEstimator, ClassifierMixin, OneToOneFeatureMixin, TransformerMixin
from sklearn.svm import LinearSVC
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from sentilab._utils.types import Array, Matrix, Sparse
from sentilab.reducers.counts import Counts


def compute_log_count_ratios(counts: Counts, alpha: float) -> Array:
    """Return, per class, the log of each term's smoothed frequency inside it over outside it."""
    smoothed_counts = (np.array([tp, fp]) + alpha for tp, fp, _, _ in counts.iter_one_vs_rest())
    frequencies = (pair / pair.sum(axis=1, keepdims=True) for pair in smoothed_counts)
    return np.array([np.log(inside / outside) for inside, outside in frequencies])


class _PresenceEstimator(BaseEstimator):
    def _binarise(self, X: Matrix) -> Sparse:
        check_is_fitted(self)
        return csr_matrix(
            validate_data(self, X, accept_sparse="csr", reset=False) != 0, dtype=float
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.target_tags.required = True
        return tags


class LogCountRatio(OneToOneFeatureMixin, TransformerMixin, _PresenceEstimator):
    """Replace each non-zero cell by the absolute log-count ratio of its term.

    With more than two classes, a term takes its largest ratio. The output is sparse.

    Parameters
    ----------
    alpha : float, default=1
        Additive smoothing of the counts.
    """

    def __init__(self, alpha: float = 1.0) -> None:
        self.alpha = alpha

    def fit(self, X: Matrix, y: Any) -> Self:
        counts = Counts.from_matrix(*validate_data(self, X, y, accept_sparse="csr"))
        self.weights_ = np.abs(compute_log_count_ratios(counts, self.alpha)).max(axis=0)
        return self

    def transform(self, X: Matrix) -> Sparse:
        weighted = self._binarise(X)
        weighted.data = self.weights_[weighted.indices]
        return weighted


class NBSVM(ClassifierMixin, _PresenceEstimator):
    """A linear SVM on presence weighted by the log-count ratio, interpolated with naive Bayes.

    With more than two classes, it is one-vs-rest. The defaults are the paper's.

    Parameters
    ----------
    alpha : float, default=1
        Additive smoothing of the counts.
    C : float, default=1
        The SVM's inverse regularisation strength.
    beta : float, default=0.25
        Interpolates each SVM weight ``w`` to ``beta * w + (1 - beta) * mean(abs(w))``.

    Examples
    --------
    >>> model = NBSVM().fit([[1, 0], [0, 1]], ["good", "bad"])
    >>> model.predict([[3, 0]]).tolist()
    ['good']
    """

    def __init__(self, alpha: float = 1.0, C: float = 1.0, beta: float = 0.25) -> None:
        self.alpha = alpha
        self.C = C
        self.beta = beta

    def fit(self, X: Matrix, y: Any) -> Self:
        X, y = validate_data(self, X, y, accept_sparse="csr")
        counts = Counts.from_matrix(X, y)
        self.classes_, X = counts.classes, self._binarise(X)
        models = list(zip(self.classes_, compute_log_count_ratios(counts, self.alpha), strict=True))
        weights, intercepts = [], []
        for label, ratio in models[1:] if len(models) == 2 else models:
            svm = LinearSVC(C=self.C, random_state=0).fit(X.multiply(ratio).tocsr(), y == label)
            w = svm.coef_[0]
            weights.append(((1 - self.beta) * np.abs(w).mean() + self.beta * w) * ratio)
            intercepts.append(self.beta * svm.intercept_[0])
        self.coef_, self.intercept_ = np.array(weights), np.array(intercepts)
        return self

    def decision_function(self, X: Matrix) -> Array:
        margins = self._binarise(X) @ self.coef_.T + self.intercept_
        return margins[:, 0] if len(self.classes_) == 2 else margins

    def predict(self, X: Matrix) -> Array:
        margins = self.decision_function(X)
        return self.classes_[(margins > 0).astype(int) if margins.ndim == 1 else margins.argmax(1)]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # on dense data, where every cell is non-zero
        return tags
