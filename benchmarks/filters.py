"""Term scores and RBFR against scikit-learn's scores, on all of 20-newsgroups."""

import tracemalloc

import numpy as np
from sklearn.feature_selection import chi2, mutual_info_classif

from benchmarks.timing import Row, time_call
from sentilab import load_corpus, reducers
from sentilab.text import vectoriser

SCORES = ("information_gain", "chi_square", "gini_index", "odds_ratio", "acc2", "ndm", "pearson")


def run_benchmark():
    corpus = load_corpus("20-newsgroups")
    X, y = vectoriser(weighting="presence").fit_transform(corpus.texts), corpus.labels
    gain_seconds, gains = time_call(reducers.information_gain, X, y, repeats=3)
    # The peer takes the columns one at a time, so a sample of them gives its rate.
    columns = np.random.default_rng(0).choice(X.shape[1], 500, replace=False)
    numbers = np.unique(y, return_inverse=True)[1]
    peer_seconds, expected = time_call(mutual_info_classif, X[:, columns], numbers)
    peers = {"mutual_info_classif": peer_seconds * X.shape[1] / len(columns)}
    check = f"peer scaled up from 500 terms; within {abs(gains[columns] - expected).max():.0e}"
    yield Row(f"information_gain, {X.shape[1]:,} terms", gain_seconds, peers, 1000, check)

    peers = {"chi2": time_call(chi2, X, y, repeats=5)[0]}
    times = {name: time_call(getattr(reducers, name), X, y, repeats=5)[0] for name in SCORES}
    slowest = max(times, key=times.get)
    yield Row(f"The slowest term score ({slowest})", times[slowest], peers, 1, "another statistic")

    seconds, _ = time_call(reducers.RBFR().fit, X, y, repeats=3)
    tracemalloc.start()
    reducers.RBFR().fit(X, y)
    peak = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    check = f"peak {peak:.0f} MB, of which the count table is {20 * X.shape[1] * 8 / 1e6:.0f} MB"
    yield Row("RBFR, all of 20-newsgroups", seconds, {"the one-second goal": 1.0}, 1, check)
