"""The first search after installing, which compiles its solver, beside the same search again."""

import os
import subprocess
import sys
from tempfile import TemporaryDirectory

from benchmarks.timing import Row, time_call

SCRIPT = """
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC, LinearSVC

from sentilab import SearchCV, load_corpus
from sentilab.optimisers import Real
from sentilab.reducers import WrapperSelector
from sentilab.text import vectoriser

corpus = load_corpus("yelp-sentences")
X = vectoriser().fit_transform(corpus.texts)
{search}.set_params(max_evaluations=17, approximate=True).fit(X, corpus.labels)
"""
SEARCHES = (
    "WrapperSelector(LinearSVC())",
    "WrapperSelector(LogisticRegression())",
    "WrapperSelector(MultinomialNB())",
    "WrapperSelector(KNeighborsClassifier())",
    "WrapperSelector(RandomForestClassifier(10))",
    "WrapperSelector(SVC(kernel='linear'))",
    "SearchCV(RidgeClassifier(), {'alpha': Real(0.1, 10)})",
    "SearchCV(SVC(), {'C': Real(0.1, 10)})",
)


def run_search(search, cache):
    command = [sys.executable, "-c", SCRIPT.format(search=search)]
    subprocess.run(command, env=os.environ | {"NUMBA_CACHE_DIR": cache}, check=True)


def run_benchmark():
    for search in SEARCHES:
        with TemporaryDirectory() as cache:
            first, _ = time_call(run_search, search, cache)
            again, _ = time_call(run_search, search, cache)
        yield Row(search, first - again, check="goal 20 s")
