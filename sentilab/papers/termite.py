"""The termite-alate paper: tuning an RBF SVM, against particle swarms and the defaults."""

from collections.abc import Iterator
from typing import ClassVar, Literal, get_args

import pandas as pd
from pydantic import Field, PositiveInt
from sklearn.model_selection import StratifiedShuffleSplit
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.svm import SVC

from sentilab._utils.types import Params
from sentilab.harness import measures
from sentilab.harness.arms import Arm
from sentilab.harness.options import Names, Options, Range, Share
from sentilab.harness.paper import Paper, main_runs
from sentilab.harness.protocols import EVERY_LEAK, PUBLISHED
from sentilab.harness.splitters import HoldOut
from sentilab.harness.statistics import Estimate, estimate_paired_difference
from sentilab.harness.verdicts import Claim
from sentilab.optimisers import (
    GridSearch,
    Optimiser,
    ParticleSwarm,
    RandomSearch,
    Real,
    TermiteAlate,
)
from sentilab.optimisers.termite import Movement
from sentilab.papers.parts.arm_grid import (
    ArmGrid,
    Choices,
    GridPoint,
    PipelineFactory,
    list_readings,
)
from sentilab.search import SearchCV
from sentilab.text import vectoriser

SAMPLES = {  # substitute corpora at the paper's sample sizes; the readings run on the first
    "semeval-2017": 1252,
    "semeval-2016": 3198,
    "sentiment140": 2999,
    "sentence-polarity": 1001,
    "polarity-v2": 1200,
}
SMALL_SAMPLE_SIZE = 2000  # texts; a sample up to this size has 20 splits, and a larger one 10
MAX_EXACT_SIZE = 1100  # texts; a search uses the exact solver up to this size
OPEN_CHOICES: Choices = {
    "ranges": ("linear", "log"),
    "movement": get_args(Movement),
    "greedy": (True, False),
    "score_newcomers": (True, False),
}


class TermiteOptions(Options, frozen=True):
    QUICK: ClassVar[Params] = Options.QUICK | {"population": 8, "iterations": 4}

    corpora: Names = list(SAMPLES)
    classifiers: Names = ["SVM"]
    recipe: str = "tweets"
    population: int = Field(100, ge=3)
    iterations: PositiveInt = 20
    test_share: Share = 0.2
    c_range: Range = (0.1, 1000.0)
    gamma_range: Range = (0.001, 100.0)
    approximate: bool | None = None  # by default, only where the exact solver would be slow
    ranges: Literal["linear", "log"] = "linear"
    movement: Movement = TermiteAlate.movement
    greedy: bool = TermiteAlate.greedy
    score_newcomers: bool = TermiteAlate.score_newcomers


def pipeline(options: TermiteOptions, optimiser: Optimiser | None) -> Pipeline:
    svm = SVC(kernel="rbf")
    if optimiser:
        log = options.ranges == "log"
        space = {
            "C": Real(*options.c_range, log=log),
            "gamma": Real(*options.gamma_range, log=log),
        }
        validation_split = StratifiedShuffleSplit(1, test_size=options.test_share)
        svm = SearchCV(svm, space, optimiser=optimiser, cv=validation_split)
        svm.set_params(approximate=options.approximate)
    return make_pipeline(vectoriser(options.recipe), svm)


def build_optimisers(options: TermiteOptions) -> dict[str, Optimiser]:
    """The paper's two optimisers, and random search as a control."""
    population, iterations = options.population, options.iterations
    reading = options.model_dump(include={"movement", "greedy", "score_newcomers"})
    return {
        "Termite": TermiteAlate(
            population, iterations, elimination=0.25, adaptation=0.7, **reading
        ),
        "PSO": ParticleSwarm(population, iterations, inertia=0.3, cognitive=2, social=2),
        "Random": RandomSearch(population * iterations),
    }


def _build_arm(point: GridPoint[TermiteOptions]) -> Arm:
    options, pipeline, data, _, method, splits = point
    grid_search = {"Grid": GridSearch(max(2, options.iterations))}
    model = pipeline(options, (build_optimisers(options) | grid_search).get(method))
    return Arm(method, model, data, splits, HoldOut(options.test_share))


def arms(options: TermiteOptions, pipeline: PipelineFactory) -> Iterator[Arm]:
    datasets = options.datasets(SAMPLES, otherwise=max(SAMPLES.values()))
    searches = list(build_optimisers(options))
    for data in datasets:
        grid = ArmGrid(_build_arm, options, pipeline, data)
        if options.approximate is None:
            grid = grid.with_options(approximate=data.max_row_count > MAX_EXACT_SIZE)
        split_count = 20 if data.max_row_count <= SMALL_SAMPLE_SIZE else 10
        yield from grid.build_arms(["Default", *searches], split_count)
        if data is not datasets[0]:
            continue
        yield from grid.build_arms(["Default", "Termite"], 10, list_readings(OPEN_CHOICES))

        # On one split: a grid search of the whole space, and each search's first and last trials.
        one_split = grid.with_arm_fields(splits=[0], protocols=[EVERY_LEAK])
        all_trials = one_split.with_options(ranges="log").with_arm_fields(measure=measures.trials)
        yield from all_trials.build_arms(["Grid"], part="landscape")
        end_trials = one_split.with_arm_fields(measure=measures.first_and_last_trials)
        yield from end_trials.build_arms(searches, part="landscape")


def estimate_smallest_lead(runs: pd.DataFrame) -> Estimate:
    """The minimum over corpora of the lead of termite search over the defaults."""
    return min(
        estimate_paired_difference(corpus_runs, "Termite", "Default")
        for _, corpus_runs in runs.groupby("corpus")
    )


def claims(results: pd.DataFrame) -> list[Claim]:
    return [
        Claim(
            "Termite search beats the default SVM on every data set",
            "Abstract; conclusion",
            "lead",
            ours=estimate_smallest_lead(main_runs(results, PUBLISHED)),
            readings=PAPER.readings(results, PUBLISHED, gain=True),
            note="We give its smallest lead over the corpora. Our copy lacks the paper's figures.",
        ),
        Claim(
            "Termite search finishes sooner than PSO",
            "Conclusion",
            note="Our reconstruction decides it: scoring the newcomers adds a quarter to its cost.",
        ),
        Claim(
            "Its accuracies, precisions, recalls, F1 scores and times",
            "Results",
            note="The table is missing from our copy.",
        ),
    ]


PAPER = Paper(
    name="termite",
    title="Termite alate optimisation",
    options=TermiteOptions,
    pipeline=pipeline,
    arms=arms,
    claims=claims,
    method="Termite",
    baseline="Default",
    subject="termite search",
    words={
        "ranges": "the scale on which the settings are searched",
        "movement": "how an alate moves",
        "greedy": "whether a bad move is undone",
        "score_newcomers": "when a newcomer is scored",
    },
)
