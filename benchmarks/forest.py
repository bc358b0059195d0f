"""The approximate forest's mean accuracy over 30 seeds, beside scikit-learn's."""

import numpy as np
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier

from benchmarks.timing import Row, time_call
from sentilab._solvers.candidates import SubsetScorer
from sentilab._solvers.folds import Fold
from sentilab._solvers.scorer import CrossValidation
from sentilab.harness.datasets import Dataset
from sentilab.text import vectoriser

FOREST = RandomForestClassifier(10, criterion="entropy")
# Few rows to fit keep scikit-learn quick; many to score keep the comparison sharp.
CORPORA = {"sentence-polarity": 3000, "sentiment140": 3000, "semeval-2017": 3000}


def run_benchmark():
    for corpus, fitted in CORPORA.items():
        texts, y, _ = Dataset(corpus, 10_000).load(seed=0)
        X = vectoriser("porter", ngram_range=(1, 3)).fit_transform(texts)
        X = X[:, X[:fitted].getnnz(axis=0) > 0]
        fold = Fold.from_split(X, y, np.split(np.arange(len(y)), [fitted]))
        mask = np.random.default_rng(0).random(X.shape[1]) < 0.7
        forests = (clone(FOREST).set_params(random_state=seed) for seed in range(30))
        scorers = [CrossValidation([SubsetScorer(forest, fold, None, True)]) for forest in forests]
        actual, expected = (
            np.array([time_call(score, scorer, mask) for scorer in scorers])
            for score in (CrossValidation.__call__, CrossValidation.score_with_sklearn)
        )
        error = 100 * np.sqrt((actual[:, 1].var(ddof=1) + expected[:, 1].var(ddof=1)) / 30)
        check = (
            f"mean accuracy {actual[:, 1].mean():.2%} against {expected[:, 1].mean():.2%} "
            f"(standard error of the gap {error:.2f} points)"
        )
        peers = {"scikit-learn": np.median(expected[:, 0])}
        yield Row(
            f"One forest on {fitted:,} rows of {corpus}",
            np.median(actual[:, 0]),
            peers,
            None,
            check,
        )
