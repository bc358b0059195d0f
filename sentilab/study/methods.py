"""The methods that a study compares. Each is a way to make features, and a model to fit on them."""

from collections.abc import Callable
from typing import Any, NamedTuple

from sklearn.base import clone
from sklearn.feature_selection import SelectFromModel, SelectPercentile
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import ShuffleSplit, StratifiedShuffleSplit
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import FeatureUnion, Pipeline, make_pipeline
from sklearn.preprocessing import Normalizer
from sklearn.svm import LinearSVC

from sentilab import optimisers, reducers
from sentilab._utils.types import Estimator, Params
from sentilab.optimisers import Integer, Optimiser, Real
from sentilab.reducers.scores import random_scores
from sentilab.search import SearchCV
from sentilab.text import Embedder, FastCountVectorizer, FastTfidfVectorizer, vectoriser
from sentilab.text.encoders import ENGLISH

BASELINE, CHARACTERS, COMBINED = "none", "characters", "combined"
WITH_ENCODER = ("embed", "embed-combined")
FIXED_CLASSIFIERS = dict.fromkeys((CHARACTERS, "nbsvm", COMBINED, *WITH_ENCODER), "SVM")
METRICS = {"accuracy": "accuracy", "macro_f1": "f1_macro"}
INNER_SHARE = 0.25  # of its training rows, which a search holds back to score
_CHARACTER_RUNS: Params = {"analyzer": "char_wb", "ngram_range": (2, 5)}


class Classifier(NamedTuple):
    model: Estimator
    space: Params  # what a tuner varies
    approximate: bool = False  # whether an approximate solver may steer a search


_PENALTY = {"C": Real(0.03, 30, log=True), "class_weight": [None, "balanced"]}
_SMOOTHING = {"alpha": Real(0.01, 3, log=True), "fit_prior": [True, False]}
CLASSIFIERS = {
    "SVM": Classifier(LinearSVC(random_state=0), _PENALTY),
    "LR": Classifier(LogisticRegression(), _PENALTY),
    "NB": Classifier(MultinomialNB(), _SMOOTHING),
}


def combined_pipeline(class_weight: str | None = None, *, encoder: str | None = None) -> Pipeline:
    """sentilab's general-purpose text classifier.

    Word 1-2-grams and character 2-5-grams are each weighted by log-count ratio and normalised, and
    go to a linear SVM. It suits any language and needs no download.

    Parameters
    ----------
    class_weight : "balanced", optional
    encoder : str, optional
        A pretrained encoder, as :class:`~sentilab.text.Embedder` takes it, whose vectors join the
        other features.

    Examples
    --------
    >>> model = combined_pipeline().fit(["Wonderful", "Dreadful"], [1, 0])
    >>> model.predict(["wonder"]).tolist()
    [1]
    """
    counters = {
        "words": vectoriser(weighting="presence", ngram_range=(1, 2)),
        "characters": FastCountVectorizer(**_CHARACTER_RUNS, binary=True),
    }
    blocks = [
        (name, make_pipeline(counter, reducers.LogCountRatio(), Normalizer()))
        for name, counter in counters.items()
    ]
    if encoder:
        blocks.append(("encoder", Embedder(encoder)))
    model = LinearSVC(C=0.3, class_weight=class_weight, random_state=0)
    return Pipeline([("features", FeatureUnion(blocks)), ("model", model)])


class Setup(NamedTuple):
    """What every method is given, and the pieces from which the methods are built."""

    classifier: Classifier
    budget: int
    metric: str
    seed: int
    encoder: str = ENGLISH
    stratified: bool = True  # a user's groups may each hold every class, and cannot be

    def model(self) -> Estimator:
        return clone(self.classifier.model)

    def build_untuned_svm(self) -> Estimator:
        return combined_pipeline("balanced" if self.metric == "macro_f1" else None)["model"]

    def features(self, method: str) -> Estimator:
        words = vectoriser(ngram_range=(1, 2))
        characters = FastTfidfVectorizer(**_CHARACTER_RUNS)
        return {
            CHARACTERS: FeatureUnion([("words", words), ("characters", characters)]),
            COMBINED: combined_pipeline()["features"],
            "embed": Embedder(self.encoder),
            "embed-combined": combined_pipeline(encoder=self.encoder)["features"],
        }.get(method, words)

    def searching(self, optimiser: Optimiser) -> Params:
        splitter = StratifiedShuffleSplit if self.stratified else ShuffleSplit
        return {
            "optimiser": optimiser,
            "cv": splitter(1, test_size=INNER_SHARE, random_state=self.seed),
            "scoring": METRICS[self.metric],
            "max_evaluations": self.budget,
            "approximate": self.classifier.approximate,
            "random_state": self.seed,
        }

    def after(self, selector: Estimator) -> Pipeline:
        return Pipeline([("select", selector), ("classify", self.model())])

    def filter(self, selector: Estimator, optimiser: Optimiser, **space: Any) -> Estimator:
        space = {f"select__{name}": dimension for name, dimension in space.items()}
        return SearchCV(self.after(selector), space, **self.searching(optimiser))

    def senti(self, selector: Estimator, most: float) -> Estimator:
        evolution = optimisers.DifferentialEvolution(
            max(3, self.population // 2), tol=0, polish=False
        )
        return self.filter(selector, evolution, k=Real(1, most), lam=Real(0.1, 0.5))

    def wrapper(self, kind: Callable[..., Optimiser]) -> Estimator:
        return self.after(
            reducers.WrapperSelector(self.model(), **self.searching(self.swarm(kind)))
        )

    def tuner(self, optimiser: Optimiser) -> Estimator:
        return SearchCV(self.model(), self.classifier.space, **self.searching(optimiser))

    def swarm(self, kind: Callable[..., Optimiser]) -> Optimiser:
        return kind(self.population, -(-self.budget // self.population))

    def grid(self, most: int, per_step: int = 1) -> Optimiser:
        return optimisers.GridSearch(max(1, min(most, self.budget // per_step)))

    @property
    def population(self) -> int:
        return max(4, round(self.budget**0.5))


METHODS: dict[str, Callable[[Setup], Estimator]] = {
    BASELINE: Setup.model,
    "random-subset": lambda setup: setup.after(SelectPercentile(random_scores, percentile=50)),
    "chi2": lambda setup: setup.filter(
        SelectPercentile(reducers.chi_square),
        setup.grid(15),
        percentile=Real(1, 100, log=True),
    ),
    "l1": lambda setup: setup.filter(
        SelectFromModel(LinearSVC(penalty="l1", tol=0.01, random_state=0)),
        setup.grid(4),
        estimator__C=Real(0.3, 10, log=True),
    ),
    "sentitpc": lambda setup: setup.senti(reducers.SentiTPC(), 30),
    "sentitpr": lambda setup: setup.senti(reducers.SentiTPR(), 50),
    "rbfr": lambda setup: setup.filter(
        reducers.RBFR(), setup.grid(10), n_features=Integer(100, 30_000, log=True)
    ),
    "bat": lambda setup: setup.wrapper(optimisers.BinaryBat),
    "wolf": lambda setup: setup.wrapper(optimisers.BinaryGreyWolf),
    "ga": lambda setup: setup.wrapper(optimisers.GeneticAlgorithm),
    "tune-grid": lambda setup: setup.tuner(setup.grid(7, per_step=2)),
    "tune-random": lambda setup: setup.tuner(optimisers.RandomSearch()),
    "tune-bayesian": lambda setup: setup.tuner(optimisers.BayesianOptimisation()),
    "tune-de": lambda setup: setup.tuner(optimisers.DifferentialEvolution(3, tol=0, polish=False)),
    "tune-ga": lambda setup: setup.tuner(setup.swarm(optimisers.GeneticAlgorithm)),
    "tune-pso": lambda setup: setup.tuner(setup.swarm(optimisers.ParticleSwarm)),
    "tune-termite": lambda setup: setup.tuner(setup.swarm(optimisers.TermiteAlate)),
    CHARACTERS: Setup.model,
    "nbsvm": lambda setup: reducers.NBSVM(),
    **dict.fromkeys((COMBINED, *WITH_ENCODER), Setup.build_untuned_svm),
}
_TUNED = "the classifier's penalty and class weights, tuned by"
DESCRIPTIONS = {
    BASELINE: "TF-IDF of words and word pairs, with nothing selected or tuned",
    "random-subset": "a random half of the features",
    "chi2": "the best features by chi-square, with their number tuned",
    "l1": "the features that an L1 penalty keeps, with the penalty tuned",
    "sentitpc": "SentiTPC, with k and lambda evolved",
    "sentitpr": "SentiTPR, with k and lambda evolved",
    "rbfr": "RBFR, with the number of features tuned",
    "bat": "a binary bat search of subsets, starting from all the features",
    "wolf": "a grey wolf search of subsets, starting from all the features",
    "ga": "a genetic search of subsets, starting from all the features",
    "tune-grid": f"{_TUNED} grid search",
    "tune-random": f"{_TUNED} random search",
    "tune-bayesian": f"{_TUNED} Bayesian optimisation",
    "tune-de": f"{_TUNED} differential evolution",
    "tune-ga": f"{_TUNED} a genetic algorithm",
    "tune-pso": f"{_TUNED} a particle swarm",
    "tune-termite": f"{_TUNED} termite search",
    CHARACTERS: "a linear SVM on plain TF-IDF of words, word pairs and runs of characters",
    "nbsvm": "Wang and Manning's NBSVM",
    COMBINED: "a linear SVM on words and character n-grams, weighted by log-count ratio",
    "embed": "a linear SVM on the vectors of a pretrained encoder",
    "embed-combined": "a linear SVM on an encoder's vectors, words and character n-grams together",
}
TUNERS = [name for name in METHODS if name.startswith("tune-")]
_OPTIONAL_METHODS = {*TUNERS, CHARACTERS} - {"tune-grid"}
DEFAULT_METHODS = [name for name in METHODS if name not in _OPTIONAL_METHODS]


def build_method_pipeline(method: str, setup: Setup) -> Pipeline:
    """A method as an unfitted pipeline from texts to labels."""
    return Pipeline([("features", setup.features(method)), ("model", METHODS[method](setup))])
