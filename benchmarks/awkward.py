"""Searches that suit the fast solvers least, and the paths that the main table leaves out.

Each is timed whole, against scikit-learn refitting the same candidates.
"""

import numpy as np
from sklearn.base import clone
from sklearn.datasets import load_digits, make_classification
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC

from benchmarks.searches import RecordingOptimiser
from benchmarks.shapes import load_matrix
from benchmarks.timing import Row, time_call
from sentilab import SearchCV
from sentilab.optimisers import DifferentialEvolution, Real
from sentilab.reducers import WrapperSelector

PENALTY = Real(0.01, 100, log=True)


def time_subset_search(estimator, data, X, y):
    optimiser = RecordingOptimiser(1)
    search = WrapperSelector(estimator, optimiser=optimiser, start="random", random_state=0)
    seconds, _ = time_call(search.fit, X, y, repeats=2)
    masks = optimiser.masks[:4]
    peer_seconds, _ = time_call(
        lambda: [cross_val_score(estimator, X[:, mask], y, cv=3) for mask in masks]
    )
    peers = {"plain refits": peer_seconds / len(masks) * (~search.history_["repeat"]).sum()}
    return Row(f"70 subsets: {estimator!r}, {data}", seconds, peers, 1)


def time_sequential_search(estimator, space, data, X, y, approximate=False):
    """Differential evolution proposes one setting at a time, which leaves the lanes empty."""
    search = SearchCV(estimator, space, cv=3, refit=False, max_evaluations=20, random_state=0)
    search.set_params(optimiser=DifferentialEvolution(5, tol=0), approximate=approximate)
    clone(search).set_params(max_evaluations=1).fit(X[:300], y[:300])  # loads the compiled code
    seconds, _ = time_call(search.fit, X, y)
    grid = [{name: [setting[name]] for name in space} for setting in search.cv_results_["params"]]
    peer = GridSearchCV(estimator, grid, cv=3, refit=False)
    peer_seconds, _ = time_call(
        peer.fit, X.toarray() if isinstance(estimator, GaussianNB) else X, y
    )
    gap = np.abs(search.cv_results_["mean_test_score"] - peer.cv_results_["mean_test_score"]).max()
    job = f"20 settings in turn: {estimator!r}{', approximate' * approximate}, {data}"
    return Row(job, seconds, {"GridSearchCV": peer_seconds}, 1, f"scores within {gap:.4f}")


def run_benchmark():
    short_texts = "600 short texts", *load_matrix("Short, 1-3-grams", 600)
    texts = "2,000 reviews", *load_matrix("95 to 5", 2000)
    scaled = StandardScaler(with_mean=False).fit_transform(texts[1])
    standardised = "2,000 standardised reviews", scaled, texts[2]
    digits = "digits", *load_digits(return_X_y=True)
    noisy = "3,000 dense noisy rows", *make_classification(3000, flip_y=0.2, random_state=0)
    for C in (0.01, 1):
        yield time_subset_search(SVC(kernel="linear", C=C), *short_texts)
    yield time_subset_search(SVC(), *short_texts)
    for estimator in (SVC(kernel="linear"), LinearSVC(loss="hinge"), LinearSVC()):
        yield time_subset_search(estimator, *standardised)
    for estimator in (LinearSVC(), LogisticRegression(), MultinomialNB()):
        yield time_subset_search(estimator, *digits)
    yield time_subset_search(LinearSVC(), *noisy)
    for estimator in (LinearSVC(), LogisticRegression(), SVC(kernel="linear")):
        yield time_sequential_search(estimator, {"C": PENALTY}, *texts)
    yield time_sequential_search(LinearSVC(), {"C": PENALTY}, *noisy)
    for estimator in (RidgeClassifier(), MultinomialNB()):
        yield time_sequential_search(estimator, {"alpha": PENALTY}, *texts)
    yield time_sequential_search(GaussianNB(), {"var_smoothing": Real(1e-9, 1, log=True)}, *texts)
    for approximate in (False, True):
        yield time_sequential_search(SVC(), {"C": PENALTY, "gamma": PENALTY}, *texts, approximate)
