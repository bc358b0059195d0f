"""Elgeldawi, Sayed, Galal and Zaki (2021): five tuners and six classifiers, on Arabic reviews."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import product
from math import ceil
from typing import ClassVar, Literal

import numpy as np
import pandas as pd
from pydantic import Field, PositiveInt
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from sentilab._utils.types import Params
from sentilab.classifiers import SparseGaussianNB
from sentilab.harness import measures
from sentilab.harness.arms import Arm
from sentilab.harness.claims import beats, compute_reported_lead, reaches
from sentilab.harness.options import Names, Options
from sentilab.harness.paper import Paper, in_every_reading
from sentilab.harness.protocols import EVERY_LEAK, NO_LEAK
from sentilab.harness.splitters import AllFolds, Folds
from sentilab.harness.statistics import CELL, pair_runs
from sentilab.harness.verdicts import Claim
from sentilab.optimisers import (
    BayesianOptimisation,
    GeneticAlgorithm,
    GridSearch,
    Integer,
    Optimiser,
    ParticleSwarm,
    RandomSearch,
    Real,
)
from sentilab.papers.parts.arm_grid import (
    ArmGrid,
    Choices,
    GridPoint,
    PipelineFactory,
    list_readings,
)
from sentilab.papers.parts.calibration import calibration
from sentilab.search import SearchCV
from sentilab.text import Tokeniser, vectoriser

ARABIC = ("rsac", "arabic-tweets")
STATED_SHARE = 7000 / 7779  # the rows that the paper states, of those in its file
LIST_TUNERS, SWARMS = ("Grid", "Random", "Bayesian"), ("PSO", "GA")
TUNERS = (*LIST_TUNERS, *SWARMS)
ROUNDS = 3
LEAK_FREE_SPLITS = 10  # five folds, twice
COSTLY_SPLITS = 5  # for the forest, the readings and the tuners on equal terms

TEXT_CHOICES: Choices = {
    "negations": ("kept", "dropped"),
    "stems": ("isri", "snowball", "arlstem"),
    "rows": ("all", "stated"),
}
SWARM_CHOICES: Choices = {
    "swarm_folds": (3, 10),
    "swarm_effort": (1, 4),
    "ranges": ("log", "linear"),
}
OPEN_CHOICES = TEXT_CHOICES | SWARM_CHOICES


class TuningOptions(Options, frozen=True):
    QUICK: ClassVar[Params] = {
        "sample": 300,
        "repeats": 1,
        "folds": 3,
        "budget": 4,
        "alphas": 2,
        "most_trees": 10,
    }

    corpora: Names = ["rsac"]
    classifiers: Names = ["SVC", "RC", "LR", "RF", "DT", "NB"]  # every reading runs on the first
    folds: int = Field(10, ge=2)
    budget: int = Field(100, ge=4)  # section 5.2
    alphas: PositiveInt = 91  # which makes a ridge grid of 546, for the paper's 561
    most_trees: int = Field(1000, ge=2)
    negations: Literal["kept", "dropped"] = "kept"
    stems: Literal["isri", "snowball", "arlstem"] = "isri"
    rows: Literal["all", "stated"] = "all"
    swarm_folds: int = Field(3, ge=2)
    swarm_effort: PositiveInt = 1  # PSO's and the GA's budget, as a multiple of the others'
    ranges: Literal["log", "linear"] = "log"

    @property
    def tokeniser(self) -> Tokeniser:
        if self.recipe in ("arabic-negated", "arabic-stems"):
            return Tokeniser(self.recipe, stems=self.stems)
        return Tokeniser(str(self.recipe))


def pipeline(
    options: TuningOptions, classifier: str, optimiser: Optimiser | None, listed: bool
) -> Pipeline:
    log, trees = options.ranges == "log", options.most_trees
    sizes = [ceil(trees / 100), ceil(trees / 10), trees]
    alphas = np.linspace(0.1, 1, options.alphas).round(4).tolist()
    kernels = {"kernel": ["rbf", "poly", "sigmoid", "linear"]}
    solvers = {"solver": ["lbfgs", "newton-cg", "liblinear", "saga"]}
    splitting = {"criterion": ["gini", "entropy"], "splitter": ["best", "random"]}
    model, lists, ranges = {
        "SVC": (
            SVC(random_state=0),
            {"C": [0.01, 0.1, 1, 10, 50], **kernels},
            {"C": Real(0.1, 50, log=log), **kernels},
        ),
        "RC": (
            RidgeClassifier(random_state=0),
            {
                "alpha": alphas,
                "solver": ["auto", "lsqr", "sag"],
                "fit_intercept": [True, False],
            },
            {"alpha": Real(0.1, 1), "tol": Real(1e-4, 0.1, log=log)},
        ),
        "LR": (
            LogisticRegression(random_state=0),
            {"C": [0.01, 0.1, 1, 10, 100], "max_iter": [20, 100], **solvers},
            {"max_iter": Integer(20, 100), **solvers},
        ),
        "RF": (
            RandomForestClassifier(min(100, trees), random_state=0),
            {"n_estimators": sizes, "max_features": ["sqrt", "log2"]},
            {
                "n_estimators": Integer(sizes[0], trees, log=log),
                "max_features": ["sqrt", "log2", 32, 63],
            },
        ),
        "DT": (DecisionTreeClassifier(random_state=0), splitting, splitting),
        "NB": (
            SparseGaussianNB(),
            {"var_smoothing": [1e-11, 1e-10, 1e-9, 1e-8, 1e-7]},
            {"var_smoothing": Real(1e-11, 1e-4, log=log)},
        ),
    }[classifier]
    if optimiser:
        space = lists if listed else ranges
        model = SearchCV(model, space, optimiser=optimiser, cv=3)  # type: ignore[arg-type]
        model.set_params(approximate=classifier == "RF")
    return make_pipeline(vectoriser(tokenizer=options.tokeniser), model)


def build_optimisers(options: TuningOptions, classifier: str) -> dict[str, Optimiser]:
    budget = options.budget
    population = round(budget**0.5)
    iterations = ceil(options.swarm_effort * budget / population)
    # Over ranges, the grid's step count is the largest that fits the budget.
    steps = {"RC": population, "NB": budget}.get(classifier, budget // 4)
    return {
        "Grid": GridSearch(steps),
        "Random": RandomSearch(budget),
        "Bayesian": BayesianOptimisation(budget, population),
        "PSO": ParticleSwarm(population, iterations),
        "GA": GeneticAlgorithm(population, iterations),
    }


# The arms


def _build_leak_free_arm(point: GridPoint[TuningOptions], on_ranges: bool = False) -> Arm:
    options, pipeline, data, classifier, method, splits = point
    if options.recipe is None:
        arabic = "arabic-negated" if options.negations == "kept" else "arabic-stems"
        options = options.changed(recipe=arabic if data.name in ARABIC else "plain")
    if options.rows == "stated":
        data = replace(data, size=round(STATED_SHARE * data.max_row_count), balanced=True)
    optimiser = build_optimisers(options, classifier).get(method)
    model = pipeline(options, classifier, optimiser, method in LIST_TUNERS and not on_ranges)
    return Arm(method, model, data, splits, Folds(5), [NO_LEAK], tags={"classifier": classifier})


def _build_published_arm(point: GridPoint[TuningOptions]) -> Arm:
    """As published, a search optimises the mean of the same folds that are reported."""
    measure = {"Default": calibration, "Grid": measures.trials}.get(point.method)
    arm = replace(_build_leak_free_arm(point), protocols=[EVERY_LEAK], measure=measure)
    if point.method in SWARMS:
        return replace(arm, splitter=AllFolds(point.options.swarm_folds))
    return replace(arm, splitter=AllFolds(point.options.folds, len(point.splits)), splits=[0])


def arms(options: TuningOptions, pipeline: PipelineFactory) -> Iterator[Arm]:
    datasets = options.datasets(otherwise=7779)
    for data, classifier in product(datasets, options.classifiers):
        published = ArmGrid(_build_published_arm, options, pipeline, data)
        published = published.with_options(classifiers=[classifier])
        leak_free = replace(published, build_arm=_build_leak_free_arm)
        on_ranges = replace(published, build_arm=partial(_build_leak_free_arm, on_ranges=True))
        split_count = COSTLY_SPLITS if classifier == "RF" else LEAK_FREE_SPLITS
        for method in ("Default", *TUNERS):
            yield from published.build_arms([method], ROUNDS)
            yield from leak_free.build_arms([method], split_count)
            yield from on_ranges.build_arms([method], COSTLY_SPLITS, part="equal terms")
        swarm_folds = leak_free.with_arm_fields(
            splitter=AllFolds(options.swarm_folds), protocols=[EVERY_LEAK]
        )
        yield from swarm_folds.build_arms(["Default"], ROUNDS, part="swarms' folds")
        yield from _build_log2_arms(published, ROUNDS, reading={})
        if data is datasets[0]:
            yield from _build_reading_arms(published, classifier == options.classifiers[0])


def _build_log2_arms(grid: ArmGrid, round_count: int, reading: Params) -> Iterator[Arm]:
    for arm in grid.build_arms(["log2"], round_count, [reading], part="log2"):
        if isinstance(arm.pipeline[-1], RandomForestClassifier):
            arm.pipeline[-1].max_features = "log2"
            yield arm


def _build_reading_arms(published: ArmGrid[TuningOptions], is_headline: bool) -> Iterator[Arm]:
    """Vary TEXT_CHOICES for the headline, ``negations`` otherwise, and SWARM_CHOICES for NB."""
    leak_free = replace(published, build_arm=_build_leak_free_arm)
    (classifier,) = published.options.classifiers
    main_reading = published.options.choices(OPEN_CHOICES)
    choices = TEXT_CHOICES if is_headline else {"negations": TEXT_CHOICES["negations"]}
    tuners = LIST_TUNERS if classifier in ("RC", "NB") else ["Bayesian"]
    for reading in list_readings(choices, main_reading):
        round_count = ROUNDS if reading == main_reading else 1  # reuses the main arms' runs
        for method in ("Default", *tuners):
            yield from published.build_arms([method], round_count, [reading])
            if is_headline:
                yield from leak_free.build_arms([method], COSTLY_SPLITS, [reading])
        yield from _build_log2_arms(published, round_count, reading)

    if classifier == "NB":
        for reading in list_readings(SWARM_CHOICES, main_reading):
            methods = SWARMS if reading == main_reading else ("Default", *SWARMS)
            yield from published.build_arms(methods, ROUNDS, [reading])


# The claims


def aggregate_rounds(runs: pd.DataFrame) -> pd.DataFrame:
    """Average each cross-validation to one row, to pair tuners with different fold counts."""
    group_columns = [*CELL, "protocol", "reading", "round"]
    rounds = runs.groupby(group_columns, sort=False).agg({"accuracy": "mean", "choices": "first"})
    return rounds.reset_index().rename(columns={"round": "split"}).assign(overlap=0)


def claims(results: pd.DataFrame) -> list[Claim]:
    # aggregate_rounds drops this column for the claim on PSO and the GA.
    results = results.assign(rounds_in_figure=ROUNDS)
    runs, reported = in_every_reading(results), PAPER.reported("scores")
    return [
        *_build_classifier_claims(runs, reported),
        *_build_tuner_claims(runs, in_every_reading(results, part="log2"), reported),
        *_build_uncheckable_claims(),
    ]


def _build_classifier_claims(runs: pd.DataFrame, reported: pd.DataFrame) -> Iterator[Claim]:
    best_runs = runs.query("corpus == 'rsac' and classifier == 'SVC' and method == 'Bayesian'")
    accuracy = reported["accuracy"].max()
    text = f"Bayesian search with the SVC reaches {accuracy:.2f}%"
    yield reaches(text, "Abstract; Table 5", best_runs, accuracy)

    others = [name for name in reported["classifier"].unique() if name != "SVC"]
    defaults = PAPER.reported("defaults").assign(method="Default")
    stages = ("Default", "before tuning", defaults), ("Bayesian", "after Bayesian search", reported)
    for method, stage, table in stages:
        method_runs = runs[runs["method"] == method]
        text = f"The SVC is the best classifier {stage}"
        yield beats(text, "Abstract", method_runs, "SVC", others, by="classifier", printed=table)


def _build_tuner_claims(
    runs: pd.DataFrame, log2_runs: pd.DataFrame, reported: pd.DataFrame
) -> Iterator[Claim]:
    source = "Section 5.2"
    bayes, ridge = (runs[runs["classifier"] == name] for name in ("NB", "RC"))
    size_only_arguments: Params = {
        "printed": reported,
        "note": "A grid cannot lose here, so only the size counts.",
    }
    text = "Grid search improves NB"
    yield beats(text, source, bayes, "Grid", ["Default"], **size_only_arguments)

    pairs = pd.concat(pair_runs(aggregate_rounds(bayes), method, "Default") for method in SWARMS)
    claimed = compute_reported_lead(reported, pairs, {"method": "Default"})
    note = "The mean of the two. Their range is read from the paper's best settings."
    yield Claim.of("PSO and the GA improve NB greatly", "Section 6", "lead", pairs, claimed, note)

    text = "For RC, grid search beats random and Bayesian search"
    yield beats(text, source, ridge, "Grid", ["Random", "Bayesian"], **size_only_arguments)
    text = "A forest that tries log2 of the terms at each split beats the default"
    yield beats(text, source, pd.concat([runs, log2_runs]), "log2", ["Default"])


def _build_uncheckable_claims() -> Iterator[Claim]:
    note = (
        "Our lists hold the defaults, so as published a grid can hardly lose. "
        "The leak-free gains above are the real test."
    )
    yield Claim("Tuning beats the defaults", "Section 6", note=note)
    note = "Our lists are short enough for all three to find the best setting."
    for text in (
        "Grid, random and Bayesian search do about as well for LR, the SVC, RF and NB",
        "Bayesian search is clearly the best for DT",
        "Bayesian search is slightly the best for the SVC",
    ):
        yield Claim(text, "Section 5.2", note=note)


PAPER = Paper(
    name="tuning",
    title="Five hyper-parameter tuners",
    options=TuningOptions,
    pipeline=pipeline,
    arms=arms,
    claims=claims,
    method="Bayesian",
    baseline="Default",
    subject="Bayesian search",
    words={
        "SVC": "support vector classifier",
        "negations": 'whether words such as "not" are kept',
        "stems": "which stemmer it used",
        "rows": "how many of its reviews it used",
        "swarm_folds": "how many folds steered PSO and the GA",
        "swarm_effort": "how long PSO and the GA searched",
        "ranges": "whether a range was searched on a log scale",
    },
)
