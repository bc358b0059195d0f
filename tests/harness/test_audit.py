from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from joblib import parallel_config
from scipy.sparse import coo_matrix
from sklearn.dummy import DummyClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.feature_selection import SelectKBest, VarianceThreshold, chi2
from sklearn.metrics import accuracy_score, f1_score
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import MultinomialNB

from sentilab import audit

X = (np.random.default_rng(0).random((360, 600)) < 0.05) * 1.0
LEAKS, LEAK_FREE, UNKNOWN = "labels leak", "no label leakage detected", "cannot tell"
MACRO_F1 = partial(f1_score, average="macro")
quick_audit = partial(audit, permutations=10)


def make_labels(*sizes):
    return np.repeat(np.arange(len(sizes)), sizes)


BALANCED, IMBALANCED, THREE_CLASSES = (
    make_labels(180, 180),
    make_labels(72, 288),
    make_labels(120, 120, 120),
)


def predict_holdout(X, y, choose_rows=lambda y: slice(None)):
    """Every third row of each class is a test row."""
    y = np.asarray(y)
    test = pd.Series(y).groupby(y).cumcount().to_numpy() % 3 == 0
    train = np.flatnonzero(~test)[choose_rows(y[~test])]
    return y[test], MultinomialNB().fit(X[train], y[train]).predict(X[test])


def oversample_indices(y):
    largest = np.bincount(y).max()
    return np.concatenate([np.resize(np.flatnonzero(y == c), largest) for c in np.unique(y)])


def select_before_split(X, y):
    return predict_holdout(SelectKBest(chi2, k=60).fit_transform(X, y), y)


def oversample_before_split(X, y):
    rows = np.random.default_rng(0).permutation(oversample_indices(y))
    return predict_holdout(X[rows], y[rows])


def oversample_after_split(X, y):
    return predict_holdout(X, y, oversample_indices)


def merge_classes(X, y):
    return predict_holdout(X, y > 0)


def drop_class(X, y):
    return predict_holdout(X[y != 1], y[y != 1])


def wrap_with_metric(procedure, metric=accuracy_score):
    return lambda X, y: metric(*procedure(X, y))


@pytest.mark.parametrize(
    "form", [lambda same: same, wrap_with_metric], ids=["predictions", "accuracy"]
)
@pytest.mark.parametrize(
    ("procedure", "y"),
    [
        (select_before_split, BALANCED),
        (select_before_split, THREE_CLASSES),
        (oversample_before_split, IMBALANCED),
        (oversample_before_split, make_labels(40, 60, 260)),
    ],
)
def test_audit_leaky_procedure_is_detected(procedure, y, form):
    result = quick_audit(form(procedure), X, y)
    assert result.leaks
    assert 0.1 < result.low < result.excess < result.high
    assert result.excess == pytest.approx(np.mean(result.scores) - result.chance)
    assert str(result).startswith(LEAKS)


@pytest.mark.parametrize(
    ("procedure", "y"),
    [
        (predict_holdout, BALANCED),
        (predict_holdout, THREE_CLASSES),
        (oversample_after_split, IMBALANCED),
        (merge_classes, THREE_CLASSES),
        (drop_class, THREE_CLASSES),
    ],
)
def test_audit_leak_free_procedure_is_not_flagged(procedure, y):
    assert str(audit(procedure, X, y)).startswith(LEAK_FREE)
    for metric in (accuracy_score, MACRO_F1):
        assert not quick_audit(wrap_with_metric(procedure, metric), X, y).leaks


@pytest.mark.parametrize(
    ("procedure", "y", "chance"),
    [
        (predict_holdout, THREE_CLASSES, 1 / 3),
        (predict_holdout, IMBALANCED, 0.8),
        (merge_classes, THREE_CLASSES, 2 / 3),
        (drop_class, THREE_CLASSES, 1 / 2),
        (oversample_before_split, IMBALANCED, 1 / 2),
    ],
)
def test_audit_chance_follows_scored_rows(procedure, y, chance):
    assert audit(wrap_with_metric(procedure), X, y, permutations=5).chance == pytest.approx(chance)


@settings(max_examples=15)
@given(st.lists(st.tuples(*[st.sampled_from("abc")] * 2), min_size=1, max_size=30))
def test_audit_prediction_chance_is_mean_accuracy_over_pairings(pairs):
    labels, predicted = map(list, zip(*pairs, strict=True))
    result = audit(lambda X, y: (labels, predicted), None, BALANCED, permutations=2)
    assert result.chance == pytest.approx(np.mean([a == b for a in labels for b in predicted]))


def test_audit_tiny_test_set_has_few_false_positives():
    rng = np.random.default_rng(0)

    def predict_randomly(X, y):
        return y[:12], rng.permutation(y)[:12]

    result = [
        audit(predict_randomly, None, IMBALANCED, permutations=4, random_state=n)
        for n in range(100)
    ]
    assert sum(report.leaks for report in result) <= 2  # 0.5 are expected


def test_audit_imbalanced_accuracy_is_inconclusive():
    y = make_labels(54, 306)
    by_accuracy = quick_audit(wrap_with_metric(select_before_split), X, y)
    assert by_accuracy.verdict == UNKNOWN
    assert "(test_labels, predictions)" in str(by_accuracy)
    assert quick_audit(select_before_split, X, y).leaks


def test_audit_constant_predictions_are_inconclusive():
    y = np.where(np.arange(120) < 107, "common", "rare")
    result = quick_audit(lambda X, y: cross_val_score(DummyClassifier(), X, y)[0], X[:120], y)
    assert result.chance == pytest.approx(107 / 120)
    assert result.verdict == UNKNOWN
    assert quick_audit(lambda X, y: (y, np.zeros(len(y))), X, BALANCED).verdict == UNKNOWN


def test_audit_leak_free_majority_f1_is_not_flagged():
    result = quick_audit(wrap_with_metric(predict_holdout, f1_score), X, IMBALANCED)
    assert result.chance == pytest.approx(2 * 0.8 / 1.8)
    assert not result.leaks


def test_audit_macro_f1_that_resembles_accuracy_is_not_flagged():
    """The baseline macro-F1 of these three classes is 0.19, near the accuracy of five."""

    def merge_ratings(X, y):
        return predict_holdout(X, np.sign(y - 2) + 1)

    ratings = make_labels(72, 72, 72, 72, 72)
    assert not quick_audit(wrap_with_metric(merge_ratings, MACRO_F1), X, ratings).leaks


def test_audit_two_permutations_are_inconclusive():
    assert audit(predict_holdout, X, BALANCED, permutations=2).verdict == UNKNOWN


def convert_to_texts(X):
    return [" ".join(f"word{n}" for n in np.flatnonzero(row)) for row in X]


@pytest.mark.parametrize(
    ("wrap", "unwrap"),
    [
        (coo_matrix, lambda X: X.tocsr()),
        (lambda X: pd.DataFrame(X, range(900, 1260)), lambda X: X.loc[range(900, 1260)].values),
        (convert_to_texts, CountVectorizer().fit_transform),
        (lambda X: pd.Series(convert_to_texts(X)), CountVectorizer().fit_transform),
    ],
    ids=["sparse", "frame", "texts", "series"],
)
def test_audit_any_container_gives_same_chance(wrap, unwrap):
    result = audit(
        wrap_with_metric(lambda X, y: drop_class(unwrap(X), y)),
        wrap(X),
        THREE_CLASSES,
        permutations=2,
    )
    assert result.chance == pytest.approx(0.5)


@pytest.mark.parametrize(
    ("given_X", "features"),
    [
        (X, VarianceThreshold().fit_transform),  # rejects constant features
        ({"words": X}, lambda given: given["words"]),
        (None, lambda given: X),
        (np.zeros(len(X)), lambda given: X),
    ],
    ids=["fails", "mapping", "nothing", "ignored"],
)
def test_audit_without_baseline_flags_only_leaky_procedure(given_X, features):
    def get_verdict(procedure, y):
        return quick_audit(
            wrap_with_metric(lambda X, y: procedure(features(X), y)), given_X, y
        ).verdict

    assert get_verdict(select_before_split, BALANCED) == LEAKS
    assert get_verdict(merge_classes, THREE_CLASSES) == UNKNOWN


def test_audit_series_index_does_not_undo_shuffle():
    y_true = pd.Series(BALANCED, index=range(500, 860))
    assert not audit(lambda X, y: (y.sort_index() == y_true).mean(), X, y_true).leaks


def test_audit_result_is_independent_of_n_jobs():
    def procedure(X, y):
        return cross_val_score(MultinomialNB(), X, y, cv=2).mean()

    with parallel_config("threading"):
        serial, parallel = (
            audit(procedure, X, THREE_CLASSES, permutations=3, n_jobs=n) for n in (1, 2)
        )
    assert serial == parallel


@pytest.mark.parametrize(
    ("returned", "message"),
    [
        (55, "from 0 to 1, not 55"),
        (None, "must return"),
        ([0.5, 0.6, 0.7], "must return"),
        (([0, 1], [0.2, 0.9]), "continuous"),
        (([0, 1], [0]), "inconsistent numbers"),
    ],
)
def test_audit_invalid_return_value_raises(returned, message):
    with pytest.raises(ValueError, match=message):
        audit(lambda X, y: returned, X, BALANCED)
