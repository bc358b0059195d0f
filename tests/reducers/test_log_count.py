import numpy as np
import pytest
from sklearn.svm import LinearSVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from sentilab.reducers import NBSVM, LogCountRatio


def test_log_count_ratio_matches_worked_example():
    # Smoothed counts are (3, 2) against (1, 2), so the frequencies are (.6, .4) against (1/3, 2/3).
    X, y = np.array([[5, 1], [1, 0], [0, 1]]), [1, 1, 0]
    weighted = LogCountRatio().fit_transform(X, y).toarray()
    assert weighted == pytest.approx((X > 0) * np.abs(np.log([1.8, 0.6])))


def test_nbsvm_decision_function_matches_equations(documents):
    X, y = documents()
    F = X.toarray() > 0
    p, q = 1 + F[y == 1].sum(axis=0), 1 + F[y == 0].sum(axis=0)
    r = np.log((p / p.sum()) / (q / q.sum()))
    svm = LinearSVC(random_state=0).fit(F * r, y)
    w = 0.75 * np.abs(svm.coef_).mean() + 0.25 * svm.coef_[0]
    expected = (F * r) @ w + 0.25 * svm.intercept_
    assert NBSVM().fit(X, y).decision_function(X) == pytest.approx(expected, abs=1e-3)


@parametrize_with_checks([LogCountRatio(), NBSVM()])
def test_log_count_estimators_pass_sklearn_checks(estimator, check):
    check(estimator)
