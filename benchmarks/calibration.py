"""How often a study's intervals hold the truth, and how often it finds something in nothing.

The texts are made up, so the truth can be had: each model is also scored on thousands of new ones.
"""

import io
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.metrics import accuracy_score, f1_score

from sentilab.corpora import Corpus
from sentilab.harness.datasets import select_usable_rows
from sentilab.study.entrants import ComparisonConfig
from sentilab.study.methods import BASELINE
from sentilab.study.rows import StudyRows
from sentilab.study.selection import study_corpus
from sentilab.study.significance import Answers, compute_score_interval
from sentilab.study.splits import FINAL, StudySplits

STUDIES, NEW_TEXTS = 200, 3000
RIVAL = "nbsvm"
WORDS, VOCABULARY, WORDS_PER_CLASS = 8, 300, 15
FORMS = ("{}", "{}", "{}.", "RT @ann: {}", "{} https://example.com/x", "{} too", "so {}!")


class Scenario(NamedTuple):
    sizes: tuple[int, ...]  # distinct texts in each class
    copies: bool = False  # whether each text appears from one to seven times, in the FORMS
    signal: float = 0  # the chance that a word is one of its class's own


SCENARIOS = {
    "Random labels": Scenario((100, 100)),
    "Random labels, copies": Scenario((100, 100), copies=True),
    "Random labels, 9 to 1": Scenario((180, 20)),
    "Random labels, 9 to 1, copies": Scenario((180, 20), copies=True),
    "Signal, copies": Scenario((100, 100), copies=True, signal=0.2),
    "Signal, 9 to 1": Scenario((180, 20), signal=0.3),
    "Signal, 24 texts": Scenario((12, 12), signal=0.5),
    "Signal, 10 classes": Scenario((20,) * 10, signal=0.3),
}


class Row(NamedTuple):
    """Shares of the studies. The first four are of intervals that held the truth."""

    scenario: str
    studies: int
    macro_f1: float
    accuracy: float
    gain: float | None  # of the studies that chose the rival
    fold_gain: float
    beats_chance: float
    rival_chosen: int


def generate_texts(labels, signal, random):
    shape = len(labels), WORDS
    common = random.integers(VOCABULARY, size=shape)
    class_words = labels[:, None] * WORDS_PER_CLASS + random.integers(WORDS_PER_CLASS, size=shape)
    words = np.where(random.random(shape) < signal, class_words, common)
    return [" ".join(f"w{word}" for word in row) for row in words.tolist()]


def generate_corpus(scenario, random):
    labels = random.permutation(np.repeat(range(len(scenario.sizes)), scenario.sizes))
    texts = generate_texts(labels, scenario.signal, random)
    times = random.integers(1, len(FORMS) + 1 if scenario.copies else 2, size=len(texts))
    return Corpus.from_pairs(
        (form.format(text), str(label))
        for text, label, count in zip(texts, labels, times, strict=True)
        for form in FORMS[:count]
    )


def contains_value(interval, truth):
    return bool(interval.low <= truth <= interval.high)


def simulate_study(scenario, seed):
    random = np.random.default_rng(seed)
    corpus, groups = select_usable_rows(generate_corpus(scenario, random))
    entries, discarded_output = ComparisonConfig(methods=RIVAL, seed=seed, n_jobs=1), io.StringIO()
    with (
        TemporaryDirectory() as directory,
        redirect_stdout(discarded_output),
        redirect_stderr(discarded_output),
    ):
        study = study_corpus(StudyRows(corpus, groups), entries, Path(directory))

    split_arguments = corpus.labels, groups, seed
    train, test = StudySplits.create(*split_arguments).split(*split_arguments, FINAL)
    texts, labels = np.array(corpus.texts), corpus.labels.astype(int)
    multiplier = NEW_TEXTS // sum(scenario.sizes)
    new_labels = np.repeat(range(len(scenario.sizes)), multiplier * np.array(scenario.sizes))
    new_texts = generate_texts(new_labels, scenario.signal, random)
    pipelines = {entrant.method: entrant.pipeline for entrant in entries.entrants()}
    features = pipelines[BASELINE]["features"]  # the rival's are the same
    X = features.fit_transform(texts[train])
    X_new = features.transform(new_texts)
    models, new_predictions, macro_f1 = {}, {}, {}
    for method in (BASELINE, RIVAL):
        models[method] = pipelines[method]["model"].fit(X, labels[train])
        new_predictions[method] = models[method].predict(X_new)
        macro_f1[method] = f1_score(new_labels, new_predictions[method], average="macro")

    chosen = study.choice.method
    predicted = models[chosen].predict(features.transform(texts[test]))
    answers = Answers.of(labels[test], predicted, predicted, groups[test])
    accuracy = accuracy_score(new_labels, new_predictions[chosen])
    true_gain = macro_f1[RIVAL] - macro_f1[BASELINE]
    rival = study.results.set_index("method").loc[RIVAL]
    return {
        "macro_f1": contains_value(study.score, macro_f1[chosen]),
        "accuracy": contains_value(compute_score_interval(answers, "accuracy"), accuracy),
        "gain": float(contains_value(study.gain, true_gain)) if chosen == RIVAL else np.nan,
        "beats_chance": study.results["beats_chance"].any(),
        "true_gain": true_gain,
        "fold_low": rival["gain_low"],
        "fold_high": rival["gain_high"],
    }


def calibrate(name, studies=STUDIES, n_jobs=-1):
    jobs = (delayed(simulate_study)(SCENARIOS[name], seed) for seed in range(studies))
    results = pd.DataFrame(Parallel(n_jobs)(jobs))
    # An interval over folds speaks of the method, not of one fitted model: of its mean gain.
    mean_gain = results["true_gain"].mean()
    results["fold_gain"] = (results["fold_low"] <= mean_gain) & (mean_gain <= results["fold_high"])
    shares = results[["macro_f1", "accuracy", "gain", "fold_gain", "beats_chance"]].mean().round(3)
    known = {column: None if np.isnan(share) else share for column, share in shares.items()}
    return Row(name, studies, **known, rival_chosen=int(results["gain"].count()))


def run_benchmark():
    return map(calibrate, SCENARIOS)
