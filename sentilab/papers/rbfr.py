"""Jasti et al. (2022): relevant-based feature ranking against the usual filters."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Annotated, ClassVar, Literal

import numpy as np
import pandas as pd
from pydantic import BeforeValidator, Field, PositiveInt
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.svm import LinearSVC

from sentilab import reducers
from sentilab._utils.types import Estimator, Params
from sentilab.classifiers import StableKNeighborsClassifier
from sentilab.harness.arms import Arm
from sentilab.harness.claims import beats, reaches
from sentilab.harness.options import Names, Options, Share, parse_list
from sentilab.harness.paper import HEADLINE, Paper, in_every_reading, main_runs
from sentilab.harness.protocols import EVERY_LEAK, NO_LEAK, PUBLISHED
from sentilab.harness.readings import MIN_RESULT_COUNT, vary_one_choice
from sentilab.harness.splitters import AllFolds, Folds
from sentilab.harness.statistics import pair_runs
from sentilab.harness.verdicts import Claim
from sentilab.papers.parts.arm_grid import (
    ArmGrid,
    Choices,
    GridPoint,
    PipelineFactory,
    list_readings,
)
from sentilab.papers.parts.kept_terms import kept_terms
from sentilab.papers.parts.random_terms import RandomTerms
from sentilab.reducers import RBFR
from sentilab.text import vectoriser

CORPORA = ("r8", "re0", "wap", "20-newsgroups")  # every reading runs on the first
ALREADY_STEMMED = ("re0", "wap")
FILTERS = {
    "ACC2": reducers.acc2,
    "NDM": reducers.ndm,
    "Chi2": reducers.chi_square,
    "Gini": reducers.gini_index,
    "IG": reducers.information_gain,
    "OR": reducers.odds_ratio,
    "Pearson": reducers.pearson,
}
ROUNDS = 3  # of cross-validation, each with a different term pool
HEADLINE_ROUNDS = 10  # an accuracy varies from pool to pool far more than a lead does
OPEN_CHOICES: Choices = {
    "pool": (2500, "all"),
    "drop_fpr": ("high", "low"),
    "fpr_threshold": (0.1, 0.01),
    "shortlist": (1, 2),
    "third_voter": ("pearson", "odds_ratio"),
    "class_weight": ("ranks", "cuts", "unused"),
}
ONE_AT_A_TIME_CHOICES = {"drop_fpr": "low", "class_weight": "unused"}
_MIN_WEIGHT = {"ranks": 0.0, "cuts": 1.0, "unused": None}
Counts = Annotated[list[PositiveInt], BeforeValidator(parse_list)]


class RbfrOptions(Options, frozen=True):
    QUICK: ClassVar[Params] = {
        **{"sample": 300, "repeats": 1, "folds": 2},
        **{"term_counts": [100, 600], "neighbour_counts": [5, 15]},
    }
    POLAR: ClassVar[bool] = False

    corpora: Names = list(CORPORA)
    classifiers: Names = ["NB", "SVM", "LR", "k-NN", "RF"]
    recipe: str = ""  # by default, Porter stems, unless the corpus was published as stems
    folds: int = Field(10, ge=2)
    terms: PositiveInt = 600
    neighbours: PositiveInt = 5
    term_counts: Counts = [100, 200, 400, 600, 1000, 1400, 2000]
    neighbour_counts: Counts = [1, 5, 15, 25, 50, 75, 100, 150]
    pool: PositiveInt | Literal["all"] = 2500
    drop_fpr: Literal["high", "low"] = "high"
    fpr_threshold: Share = 0.1
    shortlist: PositiveInt = 1  # the paper's k1, as a multiple of `terms`
    third_voter: Literal["pearson", "odds_ratio"] = "pearson"
    class_weight: Literal["ranks", "cuts", "unused"] = "ranks"


def pipeline(options: RbfrOptions, classifier: str, selector: Estimator) -> Pipeline:
    model = {
        "NB": MultinomialNB(),
        "SVM": LinearSVC(dual=True),
        "LR": LogisticRegression(),
        "k-NN": StableKNeighborsClassifier(options.neighbours),
        "RF": RandomForestClassifier(50),
    }[classifier]
    counts = vectoriser(options.recipe, weighting="counts", max_df=0.9)
    if options.pool != "all":
        counts = RandomTerms(counts, options.pool)
    weights = "passthrough" if classifier == "NB" else TfidfTransformer()
    return make_pipeline(counts, selector, weights, model)


def build_selector(options: RbfrOptions, method: str) -> Estimator:
    if method == "None":
        return "passthrough"
    if method in FILTERS:
        return SelectKBest(FILTERS[method], k=options.terms)
    return RBFR(
        options.terms,
        shortlist=options.shortlist * options.terms,
        drop_fpr=options.drop_fpr,
        fpr_threshold=options.fpr_threshold,
        voters=("information_gain", "chi_square", options.third_voter),
        min_weight=_MIN_WEIGHT[options.class_weight],
    )


def _build_arm(point: GridPoint[RbfrOptions]) -> Arm:
    options, pipeline, data, classifier, method, splits = point
    model = pipeline(options, classifier, build_selector(options, method))
    splitter = AllFolds(options.folds)
    return Arm(method, model, data, splits, splitter, tags={"classifier": classifier})


def arms(options: RbfrOptions, pipeline: PipelineFactory) -> Iterator[Arm]:
    datasets = options.datasets(otherwise=20_000)
    main_reading = options.choices(OPEN_CHOICES)
    readings = vary_one_choice(main_reading, ONE_AT_A_TIME_CHOICES)
    methods = ["None", "RBFR", *FILTERS]
    for data in datasets:
        default_recipe = "plain" if data.name in ALREADY_STEMMED else "porter"
        grid = ArmGrid(_build_arm, options, pipeline, data, ("reading", "method", "classifier"))
        grid = grid.with_options(recipe=options.recipe or default_recipe)
        yield from grid.build_arms(methods, ROUNDS)
        yield from grid.build_arms(methods, 1, readings)
        two_classifiers = grid.with_options(classifiers=options.classifiers[:2])
        yield from two_classifiers.build_arms(methods, 1, [main_reading | {"pool": "all"}])
        yield from _build_curve_arms(grid.with_arm_fields(protocols=[EVERY_LEAK]), readings)

        # The terms that each method selects from the whole vocabulary, on one fold.
        first_classifier = grid.with_options(classifiers=options.classifiers[:1])
        one_fold = first_classifier.with_options(pool="all").with_arm_fields(
            splits=[0], splitter=Folds(options.folds), protocols=[NO_LEAK], measure=kept_terms
        )
        yield from one_fold.build_arms(["RBFR", *FILTERS], part="kept")

        if data is datasets[0]:
            pair, all_readings = ["None", "RBFR"], list_readings(OPEN_CHOICES)
            yield from first_classifier.build_arms(pair, HEADLINE_ROUNDS, part=HEADLINE)
            yield from first_classifier.build_arms(
                pair, MIN_RESULT_COUNT, all_readings, part=HEADLINE
            )


def _build_curve_arms(grid: ArmGrid[RbfrOptions], readings: list[Params]) -> Iterator[Arm]:
    """Accuracy by term count (Figures 1 to 4) and by neighbour count (Figure 5)."""
    for count in grid.options.term_counts:
        build_arms = partial(grid.with_options(terms=count).build_arms, part="terms", terms=count)
        yield from build_arms(["RBFR"], ROUNDS)
        yield from build_arms([*FILTERS], 1)  # one round, since no claim uses these curves
        yield from build_arms(["RBFR"], 1, readings)
    if "k-NN" not in grid.options.classifiers:
        return
    for count in grid.options.neighbour_counts:
        knn = grid.with_options(classifiers=["k-NN"], neighbours=count)
        methods = ["RBFR", *FILTERS]
        yield from knn.build_arms(methods, ROUNDS, part="neighbours", neighbours=count)
        yield from knn.build_arms(methods, 1, readings, part="neighbours", neighbours=count)


def claims(results: pd.DataFrame) -> list[Claim]:
    runs = in_every_reading(results)
    rbfr_runs = runs[runs["method"] == "RBFR"]
    classifiers = RbfrOptions.of().classifiers

    def build_best_classifier_claim(classifier: str, source: str) -> Claim:
        other_classifiers = [name for name in classifiers if name != classifier]
        text = f"With RBFR, {classifier} is the most accurate classifier"
        return beats(text, source, rbfr_runs, classifier, other_classifiers, by="classifier")

    return [
        beats(
            "RBFR is more accurate than the other filters", "Section 4.2", runs, "RBFR", [*FILTERS]
        ),
        _build_precision_claim(runs),
        _build_accuracy_claim(results),
        build_best_classifier_claim("SVM", "Section 4.2"),
        build_best_classifier_claim("NB", "Section 5"),
        *_build_term_count_claims(in_every_reading(results, part="terms")),
        *_build_neighbour_count_claims(in_every_reading(results, part="neighbours")),
        Claim(
            f"RBFR is {PAPER.figures['gain']}% more effective than the other filters",
            "Abstract",
            note="Our copy does not say of what this is a percentage.",
        ),
        Claim(
            "Its comparison with two other works",
            "Table 8",
            note="Our copy lacks the table, and the prose names neither work.",
        ),
    ]


def _build_precision_claim(runs: pd.DataFrame) -> Claim:
    pairs = pd.concat(pair_runs(runs, "RBFR", rival, "macro_precision") for rival in FILTERS)
    return Claim.of(
        "RBFR is more precise than another filter in most cases",
        "Section 4.2",
        "lead",
        pairs.assign(points=50 * np.sign(pairs["gain"])),
        note="We give the percentage of comparisons that it wins, less 50.",
    )


def _build_accuracy_claim(results: pd.DataFrame) -> Claim:
    """The paper names no corpus for its accuracy, so use the one with our highest mean."""
    cell_query = "method == 'RBFR' and classifier == 'NB' and corpus in @CORPORA"
    means = main_runs(results, PUBLISHED).query(cell_query).groupby("corpus")["accuracy"].mean()
    best_corpus = means.idxmax() if len(means) else None
    runs = pd.concat([in_every_reading(results), in_every_reading(results, part=HEADLINE)])
    runs, claimed = runs.query(cell_query), PAPER.figures["accuracy"]
    note = (
        f"It names no corpus. We give {best_corpus}, where we do best, "
        f"by default over {HEADLINE_ROUNDS} rounds."
    )
    text = f"RBFR with NB reaches {claimed}%"
    claim = reaches(text, "Section 5", runs[runs["corpus"] == best_corpus], claimed)
    if claim.readings and claim.readings.estimates:
        mean, low, high = max(claim.readings.estimates).prediction_interval
        note += f" Our best reading gives {mean:.1f} ({low:.1f} to {high:.1f})."
    return replace(claim, note=note)


def _build_term_count_claims(runs: pd.DataFrame) -> list[Claim]:
    runs = runs[runs["method"] == "RBFR"]
    is_forest = runs["classifier"] == "RF"
    other_counts = [count for count in RbfrOptions.of().term_counts if count != 600]
    build_claim = partial(beats, source="Section 4.2", by="terms")
    return [
        build_claim(
            "Accuracy peaks at 600 terms", runs=runs[~is_forest], first=600, rivals=other_counts
        ),
        build_claim(
            "The forest still gains after 600 terms",
            runs=runs[is_forest],
            first=1400,
            rivals=[600],
            note="We give the lead of 1,400 terms over 600.",
        ),
    ]


def _build_neighbour_count_claims(runs: pd.DataFrame) -> list[Claim]:
    if runs.empty:
        return []
    source = "Section 4.2, on Figure 5"
    rbfr_runs = runs[runs["method"] == "RBFR"]
    smaller_counts = [count for count in RbfrOptions.of().neighbour_counts if count < 75]
    note = "We give the change from 75 neighbours to 150."
    differences = pair_runs(rbfr_runs, 150, 75, by="neighbours")
    text = "k-NN improves up to 75 neighbours"
    return [
        beats(text, source, rbfr_runs, 75, smaller_counts, by="neighbours"),
        Claim.of("It then levels off", source, "value", differences, 0, note),
        beats("RBFR beats the other filters along that curve", source, runs, "RBFR", [*FILTERS]),
    ]


PAPER = Paper(
    name="rbfr",
    title="Relevant-based feature ranking",
    options=RbfrOptions,
    pipeline=pipeline,
    arms=arms,
    claims=claims,
    method="RBFR",
    words={
        "IG": "information gain",
        "pool": "which terms a filter chooses from",
        "drop_fpr": "which terms its second step drops",
        "fpr_threshold": "how common in other classes a term may be",
        "shortlist": "how long the shortlist is",
        "third_voter": "which filter casts the third vote",
        "class_weight": "the formula of the class weight",
    },
)
