"""Garg and Verma (2019): binary bat, binary grey wolf and GA feature selection."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Literal

import pandas as pd
from pydantic import Field, PositiveInt
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import StratifiedShuffleSplit
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.svm import LinearSVC

from sentilab._utils.types import Params
from sentilab.classifiers import StableKNeighborsClassifier
from sentilab.harness.arms import Arm
from sentilab.harness.claims import beats, compute_reported_lead, reaches
from sentilab.harness.options import Names, Options, Share
from sentilab.harness.paper import Paper, in_every_reading, main_runs
from sentilab.harness.protocols import NO_LEAK, PUBLISHED, Protocol
from sentilab.harness.splitters import HoldOut
from sentilab.harness.statistics import estimate_paired_difference, pair_runs
from sentilab.harness.verdicts import Claim
from sentilab.optimisers import BinaryBat, BinaryGreyWolf, GeneticAlgorithm, Optimiser, RandomSearch
from sentilab.papers.parts.arm_grid import (
    ArmGrid,
    Choices,
    GridPoint,
    PipelineFactory,
    list_readings,
)
from sentilab.papers.parts.three_sets import OnTrainingSet, on_each_set
from sentilab.reducers import WrapperSelector
from sentilab.text import vectoriser

SNIPPETS, TWEETS = "sentence-polarity", "sentiment140"
SAMPLES = {SNIPPETS: 10_000, TWEETS: 40_000}  # section 4.1
TWEETS_PER_DRAW = 4  # the paper samples 40,000 from 160,000
FOREST_TWEETS = 5_000
METHODS = ("GA", "Bat", "Wolf")
PUBLISHED_SPLITS = {"SVM": 10, "k-NN": 5, "RF": 3}
LEAK_FREE_SPLITS = 10
READING_SPLITS = 5

# The paper has a separate scoring set, so its searches never see the held-out rows.
PAPER_PROTOCOL = Protocol(PUBLISHED, fits_on_test=True, splits_copies=True)

REPORTED_SET_CHOICES: Choices = {"reported": ("held-out", "scoring")}
GA_CHOICES = REPORTED_SET_CHOICES | {
    "test_share": (0.2, 0.1),
    "ngrams": (3, 2),
    "gene_rate": (0.001, 0.01, 0.05),
}
BAT_CHOICES = REPORTED_SET_CHOICES | {
    "printed_sign": (False, True),
    "sigmoid_of": ("position", "velocity"),
    "walk": ("flip", "sigmoid"),
}
TWEET_CHOICES = REPORTED_SET_CHOICES | {"bootstrap": (True, False)}
OPEN_CHOICES = GA_CHOICES | BAT_CHOICES | TWEET_CHOICES
# Section 4.1 rules these out, but they might explain a score that no reading does.
DEPARTURES: Choices = {
    "test_share": GA_CHOICES["test_share"],
    "crossover": ("one-point", "uniform"),
    "elitism": (False, True),
}


class WrapperOptions(Options, frozen=True):
    QUICK: ClassVar[Params] = {"sample": 300, "repeats": 1, "population": 6, "iterations": 3}

    corpora: Names = list(SAMPLES)
    classifiers: Names = list(PUBLISHED_SPLITS)
    recipe: str = "porter"
    population: int = Field(70, ge=3)
    iterations: PositiveInt = 100
    reported: Literal["held-out", "scoring"] = "held-out"
    test_share: float = Field(0.2, gt=0, lt=0.5)  # the scoring set is as large
    ngrams: PositiveInt = 3
    crossover: Literal["one-point", "uniform"] = "one-point"
    gene_rate: Share = GeneticAlgorithm.gene_rate
    elitism: bool = False
    printed_sign: bool = BinaryBat.printed_sign
    sigmoid_of: Literal["position", "velocity"] = BinaryBat.sigmoid_of
    walk: Literal["flip", "sigmoid"] = BinaryBat.walk
    bootstrap: bool = True


def pipeline(options: WrapperOptions, classifier: str, optimiser: Optimiser | None) -> Pipeline:
    forest = RandomForestClassifier(10, criterion="entropy", random_state=0)
    model = {
        "SVM": LinearSVC(random_state=0),
        "k-NN": StableKNeighborsClassifier(5),
        "RF": forest,
    }[classifier]
    scoring_share = options.test_share / (1 - options.test_share)
    scoring_set = StratifiedShuffleSplit(1, test_size=scoring_share)
    selector = "passthrough"
    if optimiser:
        selector = WrapperSelector(
            model, optimiser=optimiser, cv=scoring_set, start="random", approximate=True
        )
    tfidf = vectoriser(options.recipe, ngram_range=(1, options.ngrams))
    return make_pipeline(tfidf, selector, OnTrainingSet(model, scoring_set))


def build_optimisers(options: WrapperOptions) -> dict[str, Optimiser]:
    """The paper's optimisers, with the defaults of Tables 1 to 3, and a random control."""
    budget = options.population, options.iterations
    return {
        "GA": GeneticAlgorithm(
            *budget,
            gene_rate=options.gene_rate,
            uniform=options.crossover == "uniform",
            elitism=options.elitism,
        ),
        "Bat": BinaryBat(*budget, **options.choices(["printed_sign", "sigmoid_of", "walk"])),
        "Wolf": BinaryGreyWolf(*budget),
        "Random": RandomSearch(options.population * options.iterations),
    }


# The arms


def _build_arm(point: GridPoint[WrapperOptions]) -> Arm:
    options, pipeline, data, classifier, method, splits = point
    is_bootstrapped = data.name == TWEETS and options.bootstrap
    source_size = TWEETS_PER_DRAW * data.max_row_count if is_bootstrapped else None
    return Arm(
        method,
        pipeline(options, classifier, build_optimisers(options).get(method)),
        replace(data, balanced=data.name in SAMPLES, bootstrap_from=source_size),
        splits,
        HoldOut(options.test_share),
        [PAPER_PROTOCOL],
        tags={"classifier": classifier, "reported": options.reported},
        measure=on_each_set,
    )


def arms(options: WrapperOptions, pipeline: PipelineFactory) -> Iterator[Arm]:
    datasets = options.datasets(SAMPLES, otherwise=SAMPLES[TWEETS])
    first_classifier = options.changed(classifiers=options.classifiers[:1])
    grids = [ArmGrid(_build_arm, first_classifier, pipeline, data) for data in datasets]
    for grid in grids:
        for classifier in options.classifiers:
            yield from _build_main_arms(grid.with_options(classifiers=[classifier]))
        both_protocols = grid.with_arm_fields(protocols=[PAPER_PROTOCOL, NO_LEAK])
        ga_grid = both_protocols if grid is grids[0] else grid
        yield from _build_reading_arms(ga_grid, ["GA"], GA_CHOICES)
        yield from _build_reading_arms(grid, ["Bat"], BAT_CHOICES)
        yield from _build_reading_arms(grid, METHODS, TWEET_CHOICES)
    departures = list_readings(DEPARTURES)
    yield from grids[0].build_arms(["None", "GA"], READING_SPLITS, departures, part="departures")


def _build_main_arms(grid: ArmGrid[WrapperOptions]) -> Iterator[Arm]:
    (classifier,) = grid.options.classifiers
    methods = ["None", *METHODS]
    if classifier == "RF" and grid.data.name == TWEETS and not grid.options.sample:
        # The full sample has one split, since a search takes up to an hour.
        yield from grid.with_arm_fields(splits=[0]).build_arms(methods, part="whole")
        grid = replace(grid, data=replace(grid.data, size=FOREST_TWEETS))

    # These readings reuse the main arms' runs: each run has the accuracies of both sets.
    readings = list_readings(REPORTED_SET_CHOICES, grid.options.choices(OPEN_CHOICES))
    yield from grid.build_arms(methods, PUBLISHED_SPLITS[classifier])
    yield from grid.build_arms(methods, PUBLISHED_SPLITS[classifier], readings)
    leak_free = grid.with_arm_fields(protocols=[NO_LEAK])
    controls = ["Random"] if classifier == "SVM" else []
    yield from leak_free.build_arms([*methods, *controls], LEAK_FREE_SPLITS)
    yield from leak_free.build_arms(methods, LEAK_FREE_SPLITS, readings)


def _build_reading_arms(grid: ArmGrid, methods: Sequence[str], choices: Choices) -> Iterator[Arm]:
    """Every combination of ``choices`` that ``_build_main_arms`` does not cover."""
    main_reading = grid.options.choices(OPEN_CHOICES)
    covered = list_readings(REPORTED_SET_CHOICES, main_reading)
    candidates = list_readings(choices, main_reading)
    readings = [reading for reading in candidates if reading not in covered]
    return grid.build_arms(["None", *methods], READING_SPLITS, readings)


# The claims

_FOREST_SAMPLE_NOTE = f"By default our forest has {FOREST_TWEETS:,} of the tweets."


def claims(results: pd.DataFrame) -> list[Claim]:
    runs, reported = in_every_reading(results), PAPER.reported("scores")
    return [
        *_build_svm_claims(runs[runs["classifier"] == "SVM"], reported),
        *_build_forest_and_knn_claims(runs, reported),
        *_build_ranking_claims(runs, reported),
    ]


def _build_svm_claims(runs: pd.DataFrame, reported: pd.DataFrame) -> Iterator[Claim]:
    for method, name in zip(METHODS, ("genetic algorithm", "bat", "wolf"), strict=True):
        text = f"The {name} raises the SVM's accuracy"
        yield beats(text, "Section 4.2", runs, method, ["None"], printed=reported)
    text = "With the SVM, the GA is the most accurate of the three"
    yield beats(text, "Section 4.2", runs, "GA", ["Bat", "Wolf"], printed=reported)
    for cell in reported.query("classifier == 'SVM' and method == 'GA'").itertuples():
        cell_runs = runs[(runs["corpus"] == cell.corpus) & (runs["method"] == "GA")]
        text = f"The GA with the SVM reaches {cell.accuracy:.2f}% on {cell.corpus}"
        yield reaches(text, "Table 4", cell_runs, cell.accuracy)

    def double_wolf_reduction(table: pd.DataFrame) -> pd.DataFrame:
        return table.assign(accuracy=table["reduction"] * (1 + (table["method"] == "Wolf")))

    text = "With the SVM, the GA removes over twice as many features as the wolf"
    note = "We give the GA's percentage removed, less twice the wolf's."
    measured, expected = double_wolf_reduction(runs), double_wolf_reduction(reported)
    yield beats(text, "Section 4.2", measured, "GA", ["Wolf"], printed=expected, note=note)


def _build_forest_and_knn_claims(runs: pd.DataFrame, reported: pd.DataFrame) -> Iterator[Claim]:
    gains = pd.concat(pair_runs(runs, method, "None") for method in METHODS)
    source, note = "Section 4.2", "The mean of the three methods."

    forest = gains[gains["classifier"] == "RF"]
    gain = compute_reported_lead(reported, forest, {"method": "None"})
    losses = forest.assign(points=-forest["points"])
    loss_note = f"{note} We give the loss, so a negative figure is a gain. {_FOREST_SAMPLE_NOTE}"
    yield Claim.of("The forest gains little", source, "score", losses, gain and -gain, loss_note)
    for corpus, effect, sign in (TWEETS, "raises", 1), (SNIPPETS, "lowers", -1):
        knn_gains = gains[(gains["classifier"] == "k-NN") & (gains["corpus"] == corpus)]
        gain = compute_reported_lead(reported, knn_gains, {"method": "None"})
        knn_gains = knn_gains.assign(points=sign * knn_gains["points"])
        text = f"Selection {effect} k-NN's accuracy on {corpus}"
        sign_note = f"{note} We give the {'rise' if sign > 0 else 'fall'}."
        yield Claim.of(text, source, "lead", knn_gains, gain and sign * gain, sign_note)


def _build_similar_gain_claim(runs: pd.DataFrame, reported: pd.DataFrame) -> Claim:
    """An absolute gap below the paper's reproduces the claim, whichever method leads."""
    ga_leads = estimate_paired_difference(main_runs(runs), "GA", "Bat").confidence_interval.mean > 0
    worse, better = ("Bat", "GA") if ga_leads else ("GA", "Bat")
    pairs = pair_runs(runs, worse, better)
    gap = compute_reported_lead(reported, pairs, {"method": better})
    text = "The GA and the bat gain about as much"
    note = f"We give the less accurate of the two less the other. {_FOREST_SAMPLE_NOTE}"
    return Claim.of(text, "Section 5", "score", pairs, gap and -abs(gap), note)


def _build_ranking_claims(runs: pd.DataFrame, reported: pd.DataFrame) -> Iterator[Claim]:
    """Section 5's claims cover all the classifiers."""
    yield _build_similar_gain_claim(runs, reported)
    for method, name in ("GA", "GA"), ("Bat", "bat"):
        text = f"The {name} is more accurate than the wolf"
        yield beats(
            text, "Section 5", runs, method, ["Wolf"], printed=reported, note=_FOREST_SAMPLE_NOTE
        )
    measured, expected = (table.assign(accuracy=table["reduction"]) for table in (runs, reported))
    text = "The GA removes the most features"
    yield beats(text, "Section 5", measured, "GA", ["Bat", "Wolf"], printed=expected)


class _WrapperPaper(Paper):
    def results(self, *args: Any, **kwargs: Any) -> pd.DataFrame:
        """Each run has both sets' accuracies. As published, ``reported`` selects one."""
        runs = super().results(*args, **kwargs)
        is_scoring = (runs["reported"] == "scoring") & (runs["protocol"] == PUBLISHED)
        return runs.assign(
            held_out=runs["accuracy"],
            accuracy=runs["accuracy"].mask(is_scoring, runs["scoring"]),
            reduction=1 - runs["n_features"] / runs["vocabulary"],
        )


PAPER = _WrapperPaper(
    name="wrappers",
    title="Bat, grey wolf and GA wrappers",
    options=WrapperOptions,
    pipeline=pipeline,
    arms=arms,
    claims=claims,
    method="GA",
    subject="the genetic algorithm",
    words={
        "reported": "which set of texts its tables score",
        "test_share": "how many texts are set aside",
        "ngrams": "how long a phrase may be",
        "gene_rate": "how many bits a mutation flips",
        "printed_sign": "the sign in the bat's first equation",
        "sigmoid_of": "how a bat's flight sets its bits",
        "walk": "how a bat walks",
        "bootstrap": "whether tweets were drawn twice",
    },
)
