"""An evolved SentiTPR search against SciPy over a plain pipeline; recipes against a loop."""

import re
from contextlib import suppress
from functools import partial

import nltk
import numpy as np
from scipy.optimize import differential_evolution
from sklearn.base import clone
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import train_test_split
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.timing import Row, time_call
from sentilab import SearchCV, load_corpus
from sentilab.corpora.registry import registry
from sentilab.optimisers import Real
from sentilab.papers.senti import PAPER
from sentilab.reducers import SentiTPR
from sentilab.text import Tokeniser, vectoriser
from sentilab.text.lexicons import stemmer, stop_words
from sentilab.text.recipes import RECIPES


def run_benchmark():
    corpus = load_corpus("polarity-v2")
    (archive,) = registry().lexicons["wordnet"].fetch()
    nltk.data.path.insert(0, str(archive.parents[1]))
    lemmatise = partial(nltk.WordNetLemmatizer().lemmatize, pos="v")
    yield from time_recipe(corpus.texts, "english", r"\w+(?:[-'/]\w+)*", lemmatise)
    yield from time_recipe(corpus.texts, "porter", r"\w\w+", stemmer("porter"))
    X = vectoriser("english", weighting="presence").fit_transform(corpus.texts)
    for name, target in (("NB", 10), ("LR", 2), ("SVM", 10)):
        yield time_search(X, corpus.labels, name, target)


def time_recipe(texts, name, pattern, reduce):
    stops, find = stop_words("english"), re.compile(pattern).findall
    reduce("loaded")  # both sides need WordNet in memory

    def tokenise_with_nltk(text):
        return [reduce(token) for token in find(text.lower()) if token not in stops]

    def run_with_empty_cache(job):
        RECIPES[name].clear()
        return job(texts)

    seconds, terms = time_call(
        run_with_empty_cache, lambda texts: list(map(Tokeniser(name), texts)), repeats=3
    )
    peer_seconds, expected = time_call(lambda: list(map(tokenise_with_nltk, texts)))
    check = f"same terms: {terms == expected}"
    yield Row(
        f"Recipe {name}, polarity-v2 to terms", seconds, {"NLTK loop": peer_seconds}, 5, check
    )
    seconds, X = time_call(
        run_with_empty_cache, vectoriser(name, weighting="counts").fit_transform, repeats=3
    )
    peer_seconds, expected = time_call(
        CountVectorizer(analyzer=tokenise_with_nltk).fit_transform, texts
    )
    check = f"same matrix: {(X - expected).nnz == 0}"
    yield Row(
        f"Recipe {name}, polarity-v2 to a matrix", seconds, {"NLTK loop": peer_seconds}, 5, check
    )


def time_search(X, y, name, target):
    scaler = [] if name == "NB" else [("scale", StandardScaler(with_mean=False))]
    classifier = PAPER.pipeline(PAPER.options.of(recipe="plain"), name, None)[-1]
    pipeline = Pipeline([("select", SentiTPR()), *scaler, ("classify", classifier)])
    train, test = train_test_split(np.arange(len(y)), test_size=0.2, stratify=y, random_state=0)
    X_train, X_test, scores = X[train], X[test], []

    def compute_loss(point):
        model = clone(pipeline).set_params(select__k=point[0], select__lam=point[1])
        scores.append(model.fit(X_train, y[train]).score(X_test, y[test]))
        if name == "SVM" and len(scores) == 8:  # the whole search would take minutes
            raise TimeoutError
        return -scores[-1]

    space = {"select__k": Real(1, 50), "select__lam": Real(0.1, 0.5)}
    fast = SearchCV(pipeline, space, cv=[(train, test)], refit=False, random_state=0)
    seconds, _ = time_call(fast.fit, X, y, repeats=2)

    def run_scipy_search():
        with suppress(TimeoutError):
            differential_evolution(compute_loss, [(1, 50), (0.1, 0.5)], rng=0)

    peer_seconds = time_call(run_scipy_search)[0] / len(scores) * len(fast.history_)
    same = sum(a == b for a, b in zip(fast.history_["score"], scores, strict=False))
    check = f"{same} of {len(scores)} scores equal"
    job = f"Evolved SentiTPR with {name}, polarity-v2, whole search"
    return Row(job, seconds, {"SciPy + pipeline": peer_seconds}, target, check)
