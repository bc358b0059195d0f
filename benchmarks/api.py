"""Each feature through the API, on ten times the usual number of texts, long and short."""

from functools import partial

from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from benchmarks.timing import Row, time_call
from sentilab import SearchCV, audit, load_corpus
from sentilab.optimisers import BayesianOptimisation, GridSearch, Real
from sentilab.reducers import NBSVM, RBFR, SentiTPR, WrapperSelector, information_gain
from sentilab.study import combined_pipeline
from sentilab.text import vectoriser

PENALTY = Real(0.03, 30, log=True)
search = partial(SearchCV, cv=3, random_state=0)
MODELS = {
    "Information gain": SelectKBest(information_gain, k=600),
    "RBFR": RBFR(),
    "NBSVM": NBSVM(),
    "SentiTPR with NB, 100 settings": search(
        make_pipeline(SentiTPR(), MultinomialNB()),
        {"sentitpr__k": Real(1, 50), "sentitpr__lam": Real(0.1, 0.5)},
        max_evaluations=100,
    ),
    "GA with LinearSVC, 100 subsets": WrapperSelector(
        LinearSVC(), max_evaluations=100, random_state=0
    ),
    "Ridge, grid of 10": search(RidgeClassifier(), {"alpha": PENALTY}, optimiser=GridSearch()),
    "LR, 10 Bayesian settings": search(
        LogisticRegression(), {"C": PENALTY}, optimiser=BayesianOptimisation(), max_evaluations=10
    ),
}


def score_naive_bayes(X, y):
    return cross_val_score(MultinomialNB(), X, y, cv=3).mean()


def run_benchmark():
    for name in ("imdb", "sentiment140-timing"):
        seconds, corpus = time_call(load_corpus, name)
        times, y = {"load_corpus": seconds}, corpus.labels
        times["vectoriser"], X = time_call(vectoriser().fit_transform, corpus.texts)
        times["combined_pipeline"], _ = time_call(combined_pipeline().fit, corpus.texts, y)
        times |= {job: time_call(model.fit, X, y)[0] for job, model in MODELS.items()}
        times["audit of NB"], _ = time_call(audit, score_naive_bayes, X, y)
        yield from (Row(f"{job}, {name}", seconds) for job, seconds in times.items())
