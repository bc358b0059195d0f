"""Whole three-fold searches on every shape, against the fastest route without sentilab."""

import warnings
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV, RidgeClassifier
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV, ParameterGrid, StratifiedKFold
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC, LinearSVC
from threadpoolctl import threadpool_limits

from benchmarks.shapes import SHAPES, load_matrix
from benchmarks.timing import Row, measure_peak_megabytes, time_call
from sentilab import SearchCV
from sentilab._solvers.candidates import SettingScorer, SubsetScorer
from sentilab._solvers.folds import Fold
from sentilab.optimisers import GeneticAlgorithm, GridSearch
from sentilab.reducers import WrapperSelector

PENALTIES = np.logspace(-2, 2, 32)
KERNELS = {"C": np.logspace(-1, 3, 8), "gamma": np.logspace(-3, 1, 8)}
KERNEL_ROWS = 2000
# Estimator, target, generations of 70, and how many of the subsets the bare loop refits.
SUBSETS = {
    "LinearSVC": (LinearSVC(random_state=0), 15, 12, 6),
    "LogisticRegression": (LogisticRegression(), 5, 3, 4),
    "MultinomialNB": (MultinomialNB(), 25, 30, 20),
    "k-NN, approximate": (KNeighborsClassifier(), 10, 4, 3),
    "Forest, approximate": (RandomForestClassifier(10, random_state=0), 25, 1, 2),
}
# Estimator, target, grid.
GRIDS = {
    "LinearSVC": (LinearSVC(random_state=0), 10, {"C": PENALTIES}),
    "RidgeClassifier": (RidgeClassifier(), 10, {"alpha": PENALTIES}),
    "MultinomialNB": (MultinomialNB(), 10, {"alpha": PENALTIES}),
    "LogisticRegression": (LogisticRegression(), 2, {"C": PENALTIES}),
    "SVC": (SVC(), 2, KERNELS),
}


class RecordingOptimiser:
    """The genetic algorithm, keeping a few of each generation's subsets for the peer."""

    def __init__(self, generations):
        self.generations, self.masks = generations, []

    def search(self, space, evaluate, rng):
        def evaluate_and_record(masks):
            scores = evaluate(masks)
            self.masks += list(masks[-4:].copy())
            return scores

        GeneticAlgorithm(iterations=self.generations).search(space, evaluate_and_record, rng)


def time_subset_search(name, shape):
    estimator, target, generations, count = SUBSETS[name]
    X, y = load_matrix(shape)
    optimiser = RecordingOptimiser(generations)
    approximate = "approximate" in name
    search = WrapperSelector(
        estimator, optimiser=optimiser, approximate=approximate, random_state=0
    )
    _load_compiled_code(search, X, y)
    seconds, _ = time_call(search.fit, X, y)
    distinct, peak = (~search.history_["repeat"]).sum(), measure_peak_megabytes()

    folds = [Fold.from_split(X, y, split) for split in StratifiedKFold(3).split(X, y)]
    masks = [optimiser.masks[n] for n in np.linspace(0, len(optimiser.masks) - 1, count, dtype=int)]

    def refit_each_subset():
        return [
            [clone(estimator).fit(f.X[:, m], f.y).predict(f.X_validation[:, m]) for m in masks]
            for f in folds
        ]

    peer_seconds, expected = time_call(refit_each_subset)
    scorers = [SubsetScorer(estimator, fold, approximate=approximate) for fold in folds]
    actual = [[scorer.labels(mask) for mask in masks] for scorer in scorers]
    check = _describe_agreement(np.hstack(actual), np.hstack(expected))
    if approximate:
        truth = np.concatenate([fold.y_validation for fold in folds])
        accuracies = (np.mean(np.hstack(each) == truth) for each in (actual, expected))
        check += "; accuracy {:.1%} against {:.1%}".format(*accuracies)
    peers = {"bare loop": peer_seconds / count * distinct}
    return Row(f"Subsets: {name}", seconds, peers, target, f"{check}; peak {peak} MB", shape)


def time_grid_search(name, shape):
    estimator, target, space = GRIDS[name]
    X, y = load_matrix(shape, KERNEL_ROWS if name == "SVC" else None)
    search = SearchCV(estimator, space, optimiser=GridSearch(), cv=3, refit=False, random_state=0)
    _load_compiled_code(search, X, y)
    repeats = 3 if name == "MultinomialNB" else 1
    seconds, _ = time_call(search.fit, X, y, repeats=repeats)
    peak = measure_peak_megabytes()

    if name == "SVC":
        peers = {"GridSearchCV, precomputed": time_call(_search_precomputed_kernels, X, y)[0]}
    elif name == "LogisticRegression":
        peer = LogisticRegressionCV(Cs=PENALTIES, cv=3, refit=False)
        peers = {"LogisticRegressionCV": time_call(peer.fit, X, y)[0]}
    else:
        peer = GridSearchCV(estimator, space, cv=3, refit=False)
        peers = {"GridSearchCV": time_call(peer.fit, X, y, repeats=repeats)[0]}

    fold = Fold.from_split(X, y, next(StratifiedKFold(3).split(X, y)))
    scorer, settings = SettingScorer(estimator, fold), list(ParameterGrid(space))[::-5]
    actual = [scorer.labels(setting) for setting in settings]
    fitted = (scorer._fit_with_sklearn(scorer.build_candidate(setting)) for setting in settings)
    check = _describe_agreement(
        np.array(actual), [model.predict(X_validation) for model, X_validation in fitted]
    )
    return Row(f"Grid: {name}", seconds, peers, target, f"{check}; peak {peak} MB", shape)


def _search_precomputed_kernels(X, y):
    for gamma in KERNELS["gamma"]:
        search = GridSearchCV(SVC(kernel="precomputed"), {"C": KERNELS["C"]}, cv=3, refit=False)
        search.fit(rbf_kernel(X, gamma=gamma), y)


def _load_compiled_code(search, X, y):
    for budget in (1, 9):  # one lane, and many
        clone(search).set_params(max_evaluations=budget).fit(X[:400], y[:400])


def _describe_agreement(actual, expected):
    return f"{np.mean(actual == expected):.2%} of predictions equal"


def _run_single_threaded(job, name, shape):
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        return job(name, shape)


def run_benchmark():
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as executor:  # so that each has its own peak
        for job, names in ((time_subset_search, SUBSETS), (time_grid_search, GRIDS)):
            for name in names:
                for shape in SHAPES:
                    yield executor.submit(_run_single_threaded, job, name, shape).result()
