"""The reducers and tuners of all five papers, on the same folds as simple baselines."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, ClassVar

import pandas as pd
from pydantic import Field, PositiveInt
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.svm import SVC, LinearSVC

from sentilab._utils.types import Params
from sentilab.classifiers import SparseGaussianNB, StableKNeighborsClassifier
from sentilab.errors import require_choice
from sentilab.harness.arms import Arm
from sentilab.harness.datasets import Dataset
from sentilab.harness.options import Names, Options
from sentilab.harness.paper import Paper
from sentilab.harness.statistics import Interval
from sentilab.optimisers import Real
from sentilab.papers.parts.arm_grid import PipelineFactory
from sentilab.study import combined_pipeline, methods
from sentilab.study.compare import Comparison, build_cross_validation_arms
from sentilab.study.entrants import ComparisonConfig, Entrant
from sentilab.study.methods import BASELINE, COMBINED, WITH_ENCODER, Classifier, Setup
from sentilab.text import encoders, vectoriser

ENGLISH_CORPORA = (
    *("polarity-v2", "imdb", "sentence-polarity", "yelp-sentences", "amazon-sentences"),
    *("sentiment140", "semeval-2016", "semeval-2017"),
)
NON_ENGLISH_CORPORA = ("arabic-tweets", "rsac", "roman-urdu")
SAMPLE = 10_000
# The revisions are pinned, so that recorded runs can be looked up without PyTorch.
ENGLISH = f"{encoders.ENGLISH}@ffb93f3bd4047442299a41ebb6fa998a38507c52"
MULTILINGUAL = f"{encoders.MULTILINGUAL}@e8f8c211226b894fcb81acc59f3b34ba3efd5f42"
NO_ENCODER = "none"

FILTERS, WRAPPERS = ("sentitpc", "sentitpr", "rbfr"), ("bat", "wolf", "ga")
TUNERS = ("tune-grid", "tune-random", "tune-bayesian", "tune-ga", "tune-pso", "tune-termite")
FROM_PAPERS = (*FILTERS, *WRAPPERS, *TUNERS)
RIVALS = ("characters", "nbsvm", COMBINED, *WITH_ENCODER)

# The classifiers that a paper's method helps in its own chapter, with the methods that apply.
_TREES = {"n_estimators": [10, 100, 1000], "max_features": ["sqrt", "log2"]}
_KERNEL = {"C": Real(0.1, 1000, log=True), "gamma": Real(0.001, 100, log=True)}
OTHERS = {
    "k-NN": (Classifier(StableKNeighborsClassifier(5), {}, True), (*FILTERS, *WRAPPERS)),
    "Gaussian NB": (
        Classifier(SparseGaussianNB(), {"var_smoothing": Real(1e-11, 1, log=True)}),
        (*FILTERS, *TUNERS),
    ),
    "10 trees": (Classifier(RandomForestClassifier(10, criterion="entropy"), {}, True), WRAPPERS),
    "100 trees": (Classifier(RandomForestClassifier(), _TREES, True), (*FILTERS, "tune-grid")),
    "RBF SVM": (Classifier(SVC(), _KERNEL), TUNERS),
}
OTHERS_CORPORA = ("polarity-v2", "sentence-polarity", "sentiment140", "rsac", "semeval-2017")
OTHERS_SAMPLE = 2000
FOREST_ITERATIONS = 10

CURVE_CORPORA = ("imdb", "sentence-polarity", "sentiment140", "semeval-2016")
CURVE_METHODS = (BASELINE, "sentitpr", COMBINED, "embed")
HALVINGS = 5
GOALS = {"sentence-polarity": 86.0, "polarity-v2": 92.0}  # set beforehand, for the encoder
GOAL_FOLDS = 10


class HeadToHeadOptions(Options, frozen=True):
    QUICK: ClassVar[Params] = {
        "sample": 300,
        "repeats": 2,
        "budget": 4,
        "population": 4,
        "iterations": 2,
        "others": ["k-NN", "Gaussian NB"],
        "encoder": NO_ENCODER,
    }

    corpora: Names = [*ENGLISH_CORPORA, *NON_ENGLISH_CORPORA]
    classifiers: Names = list(methods.CLASSIFIERS)  # only the first runs
    others: Names = list(OTHERS)
    folds: int = Field(5, ge=2)
    budget: PositiveInt = 100
    population: int = Field(70, ge=3)  # these two are the wrappers' budget
    iterations: PositiveInt = 100
    encoder: str | None = None

    def get_encoder(self, corpus: str) -> str | None:
        if self.encoder == NO_ENCODER:
            return None
        default_encoder = MULTILINGUAL if corpus in NON_ENGLISH_CORPORA else ENGLISH
        return encoders.pin_version(self.encoder or default_encoder)


def pipeline(need: str, encoder: str | None) -> Pipeline:
    words = vectoriser(ngram_range=(1, 2))
    frequent_terms = vectoriser(ngram_range=(1, 2), max_features=10_000)
    return {
        "Accuracy": combined_pipeline(encoder=encoder),
        "No download": combined_pipeline(),
        "A small model": make_pipeline(frequent_terms, LinearSVC()),
        "Speed": make_pipeline(words, LinearSVC()),
    }[need]


NEEDS = ("Accuracy", "No download", "A small model", "Speed")


def contestants(options: HeadToHeadOptions, corpus: str) -> dict[str, Pipeline]:
    """Every method but the baseline, in the form that ``compare`` takes."""
    return {entrant.method: entrant.pipeline for entrant in entrants(options, corpus)[1:]}


def entrants(options: HeadToHeadOptions, corpus: str) -> list[Entrant]:
    encoder = options.get_encoder(corpus)
    entries = ComparisonConfig(
        methods=[name for name in methods.METHODS if encoder or name not in WITH_ENCODER],
        classifiers=options.classifiers[:1],
        budget=options.budget,
        metric="accuracy",
        seed=options.seed,
        encoder=encoder,
    )
    return [_set_full_budget(entrant, options) for entrant in entries.entrants()]


def _set_full_budget(entrant: Entrant, options: HeadToHeadOptions) -> Entrant:
    if entrant.method in WRAPPERS:
        search = entrant.pipeline["model"]["select"]
        search.optimiser = type(search.optimiser)(options.population, options.iterations)
        search.max_evaluations = None
    return entrant


def _build_other_entrants(options: HeadToHeadOptions) -> Iterator[Entrant]:
    """The baseline linear SVM, and then each classifier in ``options.others`` with its methods."""
    yield from ComparisonConfig(methods=[BASELINE]).entrants()
    for name in options.others:
        classifier, applicable = OTHERS[require_choice("classifier", name, OTHERS)]
        setup = Setup(classifier, options.budget, "accuracy", options.seed)
        iterations = options.iterations
        if isinstance(classifier.model, RandomForestClassifier):
            iterations = min(iterations, FOREST_ITERATIONS)
        for method in (BASELINE, *applicable):
            entrant = Entrant(method, name, methods.build_method_pipeline(method, setup), "")
            yield _set_full_budget(entrant, options.changed(iterations=iterations))


def arms(options: HeadToHeadOptions, pipeline: PipelineFactory) -> Iterator[Arm]:
    def build_arms(
        part: str, selected: list[Entrant], data: Dataset, folds: int = options.folds, **tags: Any
    ) -> Iterator[Arm]:
        for arm in build_cross_validation_arms(selected, [data], folds):
            arm_tags = {**arm.tags, "part": part, **tags}
            yield replace(arm, splits=options.splits(folds), tags=arm_tags)

    datasets = options.datasets(otherwise=SAMPLE)
    for data in datasets:
        all_entrants, encoder = entrants(options, data.name), options.get_encoder(data.name)
        yield from build_arms("main", all_entrants, data)
        recommended = [Entrant(need, "SVM", pipeline(need, encoder), "") for need in NEEDS]
        yield from build_arms("advice", [all_entrants[0], *recommended], data)

        if data in _select_datasets(datasets, OTHERS_CORPORA):
            sample = replace(data, size=min(data.max_row_count, OTHERS_SAMPLE))
            yield from build_arms("others", list(_build_other_entrants(options)), sample)
        if data in _select_datasets(datasets, CURVE_CORPORA):
            subset = [entrant for entrant in all_entrants if entrant.method in CURVE_METHODS]
            for size in _list_halved_sizes(data.max_row_count, options.folds):
                yield from build_arms("sizes", subset, replace(data, size=size), sample=size)
        if data.name in GOALS:
            rivals = [entrant for entrant in all_entrants if entrant.method in (BASELINE, *RIVALS)]
            yield from build_arms("goals", rivals, replace(data, size=options.sample), GOAL_FOLDS)


def _select_datasets(datasets: list[Dataset], names: tuple[str, ...]) -> list[Dataset]:
    """The datasets in ``names``, or the first dataset if none matches."""
    return [data for data in datasets if data.name in names] or datasets[:1]


def _list_halved_sizes(row_count: int, fold_count: int) -> list[int]:
    sizes = (row_count // 2**exponent for exponent in range(1, HALVINGS + 1))
    return [size for size in sizes if size >= 20 * fold_count]


def compute_gains(runs: pd.DataFrame, over: str = BASELINE) -> dict[str, Interval]:
    """Each method's gain over the method ``over``, in percentage points."""
    table = 100 * Comparison(runs).gains(over)
    return {name: Interval(*bounds) for name, *bounds in table.itertuples()}


PAPER = Paper(
    name="head_to_head",
    title="Which method should I use?",
    options=HeadToHeadOptions,
    pipeline=pipeline,
    arms=arms,
    claims=lambda results: [],
    method=COMBINED,
    baseline=BASELINE,
)
