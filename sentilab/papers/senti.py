"""Anjum, Islam and Wang (2020): SentiTPC and SentiTPR, evolved by differential evolution."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, product
from typing import Any, ClassVar, Literal

import numpy as np
import pandas as pd
from pydantic import Field, PositiveInt
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedShuffleSplit
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from sentilab._utils.types import Estimator, Params
from sentilab.harness import measures
from sentilab.harness.arms import Arm
from sentilab.harness.claims import beats, compute_reported_lead, compute_reported_mean, reaches
from sentilab.harness.datasets import parse_integer_labels
from sentilab.harness.options import Names, Options, Range, Share
from sentilab.harness.paper import Paper, in_every_reading, main_runs
from sentilab.harness.protocols import EVERY_LEAK, NO_LEAK, PUBLISHED, Protocol
from sentilab.harness.readings import build_reading_tags, vary_one_choice
from sentilab.harness.splitters import HoldOut
from sentilab.harness.statistics import pair_runs
from sentilab.harness.verdicts import Claim
from sentilab.optimisers import DifferentialEvolution, GridSearch, Real
from sentilab.papers.parts.arm_grid import (
    ArmGrid,
    Choices,
    GridPoint,
    PipelineFactory,
    list_readings,
)
from sentilab.papers.parts.baselines import PROJECTIONS, insert_reduction
from sentilab.papers.parts.curves import add_curve_changes
from sentilab.papers.parts.evolution import evolution
from sentilab.papers.parts.projections import stopped_early
from sentilab.reducers import SentiTPC, SentiTPR
from sentilab.search import SearchCV
from sentilab.text import Tokeniser, vectoriser

MOVIES = ("polarity-v2", "polarity-v1")  # every reading runs on the first
ARABIC, URDU = "arabic-tweets", "roman-urdu"
CORPORA = (*MOVIES, ARABIC, "yelp-sentences", "amazon-sentences", URDU)
SAMPLES = {ARABIC: 1982, URDU: 10572}  # Table I
RECIPES = {ARABIC: "arabic", "rsac": "arabic", URDU: "roman-urdu"}
GENERATIONS = dict.fromkeys(CORPORA[2:5], 1000)  # section 5.4; 100 for the others
SELECTORS = {"SentiTPC": SentiTPC, "SentiTPR": SentiTPR}
METHODS = ("None", *SELECTORS)
SIZE_SUFFIXES = {"SentiTPC": "*", "SentiTPR": "**"}  # Table IV: whose feature count is used

PUBLISHED_SPLITS = 30  # splits as published, as in Figure 11
LEAK_FREE_SPLITS = 10
CONTROL_SPLITS = 5
BASELINE_SPLITS = 5
READING_SPLITS = 3

# With the leak-free protocol, these form a 2 x 2 design on identical splits.
COUNTS_ON_TEST = Protocol("counts-on-test", fits_on_test=True)
TUNES_ON_TEST = Protocol("tunes-on-test", tunes_on_test=True)
BOTH_LEAKS = Protocol("both-leaks", fits_on_test=True, tunes_on_test=True)
CHI2_ON_TRAINING_ROWS = build_reading_tags({"what chi-square sees": "the training rows"})

OPEN_CHOICES: Choices = {
    "scaler": ("standard", "none"),
    "absolute": ("whole", "difference"),
    "positive": ("last", "first"),
    "lemmas": ("verb", "noun"),
    "stop_list": ("NLTK", "scikit-learn"),
    "stopping": ("tolerance", "generations"),
}
ONE_AT_A_TIME_CHOICES = {"scaler": "none", "absolute": "difference", "positive": "first"}


class SentiOptions(Options, frozen=True):
    QUICK: ClassVar[Params] = {"sample": 300, "repeats": 1, "population": 3, "iterations": 2}

    corpora: Names = list(CORPORA)
    classifiers: Names = ["LR", "NB", "SVM", "RF"]
    population: int = Field(15, ge=3)  # for each of k and lambda
    iterations: PositiveInt | None = None
    test_share: Share = 0.2
    tpc_k_range: Range = (1.0, 30.0)  # section 4.1
    tpr_k_range: Range = (1.0, 50.0)
    lambda_range: Range = (0.1, 0.5)  # section 4.2
    scaler: Literal["standard", "none"] = "standard"
    absolute: Literal["whole", "difference"] = "whole"
    positive: Literal["last", "first"] = "last"
    lemmas: Literal["verb", "noun"] = "verb"
    stop_list: Literal["NLTK", "scikit-learn"] = "NLTK"
    stopping: Literal["tolerance", "generations"] = "tolerance"

    @property
    def tokeniser(self) -> Tokeniser:
        if self.recipe == "english":
            return Tokeniser("english", lemmas=self.lemmas, stop_list=self.stop_list)
        return Tokeniser(str(self.recipe))

    @property
    def optimiser(self) -> DifferentialEvolution:
        if self.stopping == "tolerance":
            return DifferentialEvolution(self.population, self.iterations)
        return DifferentialEvolution(self.population, self.iterations, tol=0, polish=False)


def pipeline(options: SentiOptions, classifier: str, selector: "Estimator | None") -> Pipeline:
    forest = RandomForestClassifier(10, criterion="entropy", random_state=0)
    model = {
        "LR": LogisticRegression(random_state=0),
        "NB": MultinomialNB(),
        "SVM": SVC(kernel="linear", random_state=0),
        "RF": forest,
    }[classifier]
    if selector:
        is_tpc = isinstance(selector, SentiTPC)
        k_range = options.tpc_k_range if is_tpc else options.tpr_k_range
        model = SearchCV(
            Pipeline([("select", selector), ("classify", model)]),
            {"select__k": Real(*k_range), "select__lam": Real(*options.lambda_range)},
            optimiser=options.optimiser,
            cv=StratifiedShuffleSplit(1, test_size=options.test_share),
            approximate=classifier == "RF",
        )
    presence = vectoriser(weighting="presence", tokenizer=options.tokeniser)
    is_scaled = options.scaler == "standard" and classifier in ("LR", "SVM")
    scaler = StandardScaler(with_mean=False) if is_scaled else "passthrough"
    return make_pipeline(presence, scaler, model)


# The arms


def _build_arm(point: GridPoint[SentiOptions]) -> Arm:
    options, pipeline, data, classifier, method, splits = point
    selector = None
    if method in SELECTORS:
        classes = (
            parse_integer_labels(np.unique(data.own.labels)).tolist() if data.own else ["negative"]
        )
        positive = classes[0] if options.positive == "first" else None
        selector = SELECTORS[method](absolute=options.absolute, positive=positive)
    return Arm(
        method,
        pipeline(options, classifier, selector),
        data,
        splits,
        HoldOut(options.test_share),
        tags={"classifier": classifier},
        measure=evolution if selector else None,
    )


def _build_grids(options: SentiOptions, pipeline: PipelineFactory) -> Iterator[ArmGrid]:
    """One grid per corpus, with the paper's recipe and generation count for that corpus."""
    for data in options.datasets(SAMPLES, otherwise=SAMPLES[URDU]):
        recipe = options.recipe or RECIPES.get(data.name, "english")
        iterations = options.iterations or GENERATIONS.get(data.name, 100)
        grid = ArmGrid(_build_arm, options, pipeline, replace(data, balanced=data.name in SAMPLES))
        yield grid.with_options(recipe=recipe, iterations=iterations)


def arms(options: SentiOptions, pipeline: PipelineFactory) -> Iterator[Arm]:
    readings = vary_one_choice(options.choices(OPEN_CHOICES), ONE_AT_A_TIME_CHOICES)
    for index, grid in enumerate(_build_grids(options, pipeline)):
        published = grid.with_arm_fields(protocols=[EVERY_LEAK])
        yield from published.build_arms(METHODS, PUBLISHED_SPLITS)
        yield from grid.with_arm_fields(protocols=[NO_LEAK]).build_arms(METHODS, LEAK_FREE_SPLITS)
        yield from published.build_arms(METHODS, READING_SPLITS, readings)

        # Controls: each leak alone, and both protocols on shuffled labels.
        two_classifiers = grid.with_options(classifiers=options.classifiers[:2])
        leaks = two_classifiers.with_arm_fields(
            protocols=[NO_LEAK, COUNTS_ON_TEST, TUNES_ON_TEST, BOTH_LEAKS]
        )
        yield from leaks.build_arms(METHODS, CONTROL_SPLITS, part="leaks")
        shuffled = two_classifiers.with_arm_fields(shuffled=True)
        yield from shuffled.build_arms(METHODS, CONTROL_SPLITS, part="shuffled")

        first_classifier = grid.with_options(classifiers=options.classifiers[:1])
        yield from _build_landscape_arms(first_classifier)
        if grid.data.name in MOVIES and "LR" in options.classifiers:
            yield from _build_earlier_method_arms(published, readings)
        if index == 0:
            pair, all_readings = ["None", "SentiTPR"], list_readings(OPEN_CHOICES)
            yield from first_classifier.build_arms(pair, READING_SPLITS, all_readings)


def _build_landscape_arms(grid: ArmGrid[SentiOptions]) -> Iterator[Arm]:
    """Test scores of a grid search on one split, counting terms with and without the test rows."""
    grid = grid.with_arm_fields(
        splits=[0], protocols=[BOTH_LEAKS, TUNES_ON_TEST], measure=measures.trials
    )
    for arm in grid.build_arms([*SELECTORS], part="landscape"):
        arm.pipeline[-1].optimiser = GridSearch(min(9, grid.options.population))
        yield arm


def _build_earlier_method_arms(grid: ArmGrid, readings: list[Params]) -> Iterator[Arm]:
    """TPC and TPR are the case lambda = 0. Their k is searched too."""
    grid = grid.with_options(classifiers=["LR"], lambda_range=(0.0, 0.0))
    main_arms = grid.build_arms([*SELECTORS], PUBLISHED_SPLITS, part="earlier")
    reading_arms = grid.build_arms([*SELECTORS], READING_SPLITS, readings, part="earlier")
    for arm in chain(main_arms, reading_arms):
        yield replace(arm, method=arm.method.removeprefix("Senti"))


def build_baseline_arms(
    options: SentiOptions, pipeline: PipelineFactory, results: pd.DataFrame
) -> Iterator[Arm]:
    """All of Table IV on the first splits. Each baseline's feature count depends on a search."""
    searches = main_runs(results).query("method in @SELECTORS")
    searches = searches[searches["split"].isin(options.splits(BASELINE_SPLITS))]
    for grid in _build_grids(options, pipeline):
        yield from grid.build_arms(METHODS, BASELINE_SPLITS, part="baselines")
        published = grid.with_arm_fields(protocols=[EVERY_LEAK])
        yield from published.build_arms(
            METHODS, BASELINE_SPLITS, part="baselines", **CHI2_ON_TRAINING_ROWS
        )
        corpus_searches = searches[searches["corpus"] == grid.data.name]
        for name, search in product(["Chi2", *PROJECTIONS], corpus_searches.itertuples()):
            # NB takes no negative values, and a projection has no labels to leak.
            if name == "Chi2" or (search.classifier != "NB" and search.protocol == PUBLISHED):
                yield from _build_reduction_arms(grid, name, search)


def _build_reduction_arms(grid: ArmGrid[SentiOptions], name: str, search: Any) -> Iterator[Arm]:
    """The baseline ``name``, on the split and with the classifier of the run ``search``."""
    unreduced = grid.pipeline(grid.options, search.classifier, None)
    has_iteration_limit = name != "Chi2" and search.classifier == "SVM"
    arm = Arm(
        name + SIZE_SUFFIXES[search.method],
        insert_reduction(unreduced, name, _compute_feature_count(search), grid.data.max_row_count),
        grid.data,
        [search.split],
        HoldOut(grid.options.test_share),
        [EVERY_LEAK if search.protocol == PUBLISHED else NO_LEAK],
        tags={"classifier": search.classifier, "part": "baselines"},
        measure=stopped_early if has_iteration_limit else None,
    )
    yield arm
    if name == "Chi2" and search.protocol == PUBLISHED:
        same_split = Protocol(PUBLISHED, splits_copies=True)
        yield replace(arm, protocols=[same_split], tags={**arm.tags, **CHI2_ON_TRAINING_ROWS})


def _compute_feature_count(search: Any) -> int:
    """Apply the paper's reported reduction to the vocabulary, or else use ``n_features``."""
    reduction = _REPORTED_REDUCTIONS.get((search.corpus, search.classifier, search.method))
    feature_count = (
        search.n_features if reduction is None else search.vocabulary * (1 - reduction / 100)
    )
    return max(1, round(feature_count))


# The claims


def claims(results: pd.DataFrame) -> list[Claim]:
    runs = in_every_reading(results)
    return [
        *_build_score_claims(runs),
        *_build_lead_claims(runs, in_every_reading(results, part="baselines")),
        *_build_earlier_method_claims(runs, in_every_reading(results, part="earlier")),
        *_build_reduction_claims(runs),
        *_build_curve_claims(runs[runs["method"].isin(SELECTORS)]),
    ]


def _build_score_claims(runs: pd.DataFrame) -> Iterator[Claim]:
    reported = PAPER.reported("scores")
    best = reported.loc[reported.groupby("corpus", sort=False)["accuracy"].idxmax()]
    for classifier, method, corpus, accuracy, _ in best.itertuples(index=False):
        cell_runs = runs.query(
            "corpus == @corpus and classifier == @classifier and method == @method"
        )
        text = f"{method} with {classifier} reaches {accuracy:.2f}% on {corpus}"
        yield reaches(text, "Section 5.5", cell_runs, accuracy)


def _build_lead_claims(runs: pd.DataFrame, baseline_runs: pd.DataFrame) -> Iterator[Claim]:
    reported = PAPER.reported("scores")
    for method in SELECTORS:
        text = f"{method} is more accurate than no selection"
        yield beats(text, "Abstract; Tables V and VI", runs, method, ["None"], printed=reported)
    families = {"chi-square": ["Chi2"], "the five projections": PROJECTIONS}
    for method, (family, names) in product(SELECTORS, families.items()):
        rivals = [name + suffix for name, suffix in product(names, SIZE_SUFFIXES.values())]
        text = f"{method} beats {family}"
        yield beats(text, "Section 6", baseline_runs, method, rivals, printed=reported)

    non_english = runs[runs["corpus"].isin([ARABIC, URDU])]
    pairs = pd.concat(pair_runs(non_english, method, "None") for method in SELECTORS)
    claimed = compute_reported_lead(reported, pairs, {"method": "None"})
    yield Claim.of("Both help in Arabic and Urdu too", "Section 6", "lead", pairs, claimed)

    english = runs.drop(non_english.index).query("method in @SELECTORS")
    text = "With both, LR is the most accurate classifier on the English corpora"
    others = ["NB", "SVM", "RF"]
    yield beats(text, "Section 5.5", english, "LR", others, by="classifier", printed=reported)


def _build_earlier_method_claims(runs: pd.DataFrame, earlier_runs: pd.DataFrame) -> Iterator[Claim]:
    has_all_corpora = set(earlier_runs["corpus"]) == set(MOVIES)
    for method, _, claimed in PAPER.reported("earlier").itertuples(index=False):
        earlier_method = method.removeprefix("Senti")
        pairs = pair_runs(pd.concat([runs, earlier_runs]), method, earlier_method)
        text = f"With LR on the film reviews, {method} beats the authors' earlier {earlier_method}"
        yield Claim.of(text, "Section 5.5.1", "lead", pairs, claimed if has_all_corpora else None)


def _build_reduction_claims(runs: pd.DataFrame) -> Iterator[Claim]:
    for method in SELECTORS:
        method_runs = runs.query("corpus == @MOVIES[0] and method == @method")
        method_runs = method_runs.assign(
            points=100 * (1 - method_runs["n_features"] / method_runs["vocabulary"])
        )
        claimed = compute_reported_mean(PAPER.reported("reductions"), method_runs, "reduction")
        text = f"{method} removes this percentage of the terms of {MOVIES[0]}"
        yield Claim.of(
            text, "Section 5.6", "value", method_runs, claimed, "The mean of the classifiers."
        )


def _build_curve_claims(searches: pd.DataFrame) -> Iterator[Claim]:
    options = SentiOptions.of()
    k_bounds = {"SentiTPC": options.tpc_k_range[1], "SentiTPR": options.tpr_k_range[1]}
    runs = add_curve_changes(searches, k_bounds, options.lambda_range[1])
    is_tpr, is_arabic = runs["method"] == "SentiTPR", runs["corpus"] == ARABIC
    is_excluded = (runs["classifier"] == "RF") & runs["corpus"].isin([MOVIES[1], ARABIC])
    trends = [
        ("SentiTPR's search", is_tpr & ~is_arabic, {"k": 1, "λ": -1}),
        (f"On {ARABIC}, SentiTPR's search", is_tpr & is_arabic, {"k": -1, "λ": 1}),
        ("SentiTPC's search", ~is_tpr & ~is_excluded, {"k": -1, "λ": -1, "Terms kept": 1}),
    ]
    source = "Section 5.7.2"
    for subject, scope, directions in trends:
        for quantity, sign in directions.items():
            text = f"{subject} {'raises' if sign > 0 else 'lowers'} {quantity.lower()}"
            note = f"We give the {'rise' if sign > 0 else 'fall'}, in percent as in Figure 11."
            scope_runs = runs.assign(points=sign * runs[quantity])[scope]
            yield Claim.of(text, source, "lead", scope_runs, note=note)
    pairs = pair_runs(runs, "SentiTPC", "SentiTPR", "total_variation")
    text = "The terms kept fluctuate more under SentiTPC than under SentiTPR"
    note = "We give how much further that curve of Figure 11 travels, up and down."
    yield Claim.of(text, source, "lead", pairs.assign(points=pairs["gain"]), note=note)


PAPER = Paper(
    name="senti",
    title="SentiTPC and SentiTPR",
    options=SentiOptions,
    pipeline=pipeline,
    arms=arms,
    claims=claims,
    method="SentiTPR",
    later_arms=build_baseline_arms,
    words={
        "LR": "logistic regression",
        "SVM": "support vector machine",
        "polarity-v2": "a corpus of 2,000 film reviews",
        "scaler": "how the features are scaled",
        "absolute": "what the absolute value encloses",
        "positive": "which class counts as positive",
        "lemmas": "how words are reduced to their base form",
        "stop_list": "which common words are dropped",
        "stopping": "when the search stops",
    },
)
_REPORTED_REDUCTIONS = PAPER.reported("reductions").set_index(["corpus", "classifier", "method"])[
    "reduction"
]
