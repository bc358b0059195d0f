"""Three quick checks of the code behind a recorded run. Each returns a digest of its output.

The *case* runs the run's pipeline family end to end, under its protocol, on a synthetic corpus.
The other two cover what the case replaces: the real corpus, and the text recipes.
"""

from collections.abc import Callable
from dataclasses import fields, is_dataclass, replace
from functools import cache, partial
from hashlib import sha256
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.svm import SVC

from sentilab._utils.types import Params
from sentilab.corpora import load_corpus
from sentilab.corpora.duplicates import group_duplicates
from sentilab.corpora.registry import corpus_source
from sentilab.errors import is_system_error
from sentilab.harness.arms import Run
from sentilab.harness.datasets import Dataset, Documents
from sentilab.harness.evaluation import Evaluation
from sentilab.harness.jobs import Task
from sentilab.harness.measures import Outcome, predictions
from sentilab.harness.specification import hash_json, specify, specify_arm
from sentilab.harness.verification import flatten_result
from sentilab.optimisers import Integer
from sentilab.search import SearchCV
from sentilab.text import Embedder, Tokeniser, encoders

# A family is the set of arms that are equal once these parameters have these values.
_SMALL_SIZES = {
    **dict.fromkeys(("k", "n_components", "n_features"), 40),
    **dict.fromkeys(("count", "popsize", "iterations", "steps"), 3),
    **dict.fromkeys(("n_estimators", "n_neighbors", "population", "initial"), 5),
    "evaluations": 9,
    "shortlist": 20,  # fewer than n_features, so that the voters of RBFR decide some terms
    "size": 400,
    "rounds": 1,
}
_MAX_EVALUATIONS = 40
_ROW_COUNT, _DUPLICATE_COUNT, _WORD_COUNT = 440, 40, 700
_CLASS_SHARES = {"negative": 0.5, "positive": 0.4, "other": 0.3}


def name_checks(task: Task) -> dict[str, str]:
    """Name the task's checks, by kind. A record keeps these names, and the lock file has them."""
    labels, data = task.run.columns(), task.specification.data["data"]
    family = ", ".join(str(labels[name]) for name in ("method", "classifier") if name in labels)
    family_id = specify_arm(build_case(task.run).arm).digest[:8]
    sample = f"{labels['corpus']} [{hash_json([data, labels['seed']])[:8]}]"
    names = {
        "case": f"{family} [{family_id}], {task.run.protocol.leak_names}",
        "corpus": f"corpus {sample}",
    }
    if tokenisers := _list_tokenisers(task):
        names["recipe"] = f"{', '.join(tokenisers)} on {labels['corpus']}"
    return names


def can_run_check(kind: str, task: Task) -> bool:
    """Whether this machine has the encoder, corpus and lexicons that the check needs."""
    if kind == "case":
        return encoders.is_installed() or not task.specification.find_components(Embedder)
    data = task.run.arm.data
    lexicons = task.specification.list_lexicons().values() if kind == "recipe" else ()
    has_corpus = data.own is not None or corpus_source(data.name).is_present()
    return has_corpus and all(lexicon.is_present() for lexicon in lexicons)


def run_check(kind: str, task: Task) -> str:
    check = {"case": _run_case, "corpus": _hash_corpus, "recipe": _hash_tokens}[kind]
    try:
        return check(task)
    except Exception as error:
        if is_system_error(error):
            raise
        return f"raises {type(error).__name__}"


def build_case(run: Run) -> Run:
    # The approximate RBF solver accepts only texts that share few terms.
    searches = specify(run.arm.pipeline).find_components(SearchCV)
    is_short = any(each.approximate and isinstance(each.estimator, SVC) for each in searches)
    arm = replace(
        run.arm,
        pipeline=_shrink(run.arm.pipeline),
        splitter=_shrink(run.arm.splitter),
        data=_generate_dataset(class_count=2 if run.arm.data.polar else 3, is_short=is_short),
        seed=0,
    )
    return Run(arm, run.protocol, split=1)


def _run_case(task: Task) -> str:
    case = build_case(task.run)
    assert case.arm.data.own is not None
    arm = replace(case.arm, measure=partial(_measure_everything, case.arm.measure))
    result = Evaluation(case.arm.data.own)(case._replace(arm=arm))
    values = flatten_result(result)
    return hash_json([(path, _format_value(value)) for path, value in values])


def _format_value(value: Any) -> str:
    """The last digits of a searched parameter depend on the processor."""
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def _measure_everything(measure: Callable[[Outcome], Params] | None, outcome: Outcome) -> Params:
    history = outcome.search.history_.drop(columns="error") if outcome.search else pd.DataFrame()
    figures = predictions(outcome) | {"history": history.to_dict("list")}
    return figures | (measure(outcome) if measure else {})


def _hash_corpus(task: Task) -> str:
    texts, labels, groups = task.run.arm.data.load(task.run.arm.seed)
    return hash_json([texts, labels.tolist(), groups.tolist()])


def _hash_tokens(task: Task) -> str:
    data = task.run.arm.data
    corpus: Any = data.own or load_corpus(data.name)
    texts = corpus.texts or corpus.terms  # some corpora were published as counts
    digest = sha256()
    for tokeniser in _list_tokenisers(task).values():
        digest.update(repr(list(map(tokeniser, texts))).encode())
    return digest.hexdigest()[:16]


def _list_tokenisers(task: Task) -> dict[str, Tokeniser]:
    return {repr(each): each for each in task.specification.find_components(Tokeniser)}


def _shrink(value: Any, name: str = "") -> Any:
    """Copy an estimator or a parameter, with small sizes and budgets and the plain recipe."""
    name = name.rpartition("__")[2]
    if name == "max_evaluations":
        return _MAX_EVALUATIONS
    if name in _SMALL_SIZES and type(value) is int:
        return _SMALL_SIZES[name]
    if name in _SMALL_SIZES and isinstance(value, Integer):
        return replace(value, low=int(value.low).bit_length(), high=int(value.high).bit_length())
    if isinstance(value, slice):
        return slice(_SMALL_SIZES["n_components"])
    if isinstance(value, Tokeniser):
        return Tokeniser("plain")
    if isinstance(value, dict):
        return {key: _shrink(item, str(key)) for key, item in value.items()}
    if type(value) in (list, tuple):
        is_size = [name in _SMALL_SIZES and type(item) is int for item in value]
        items = zip(value, is_size, strict=True)
        return type(value)(item.bit_length() if size else _shrink(item) for item, size in items)
    if hasattr(type(value), "get_params"):
        return clone(value).set_params(**_shrink(value.get_params(deep=False)))
    if is_dataclass(value) and not isinstance(value, type):
        return replace(value, **_shrink({f.name: getattr(value, f.name) for f in fields(value)}))
    return value


@cache
def _generate_dataset(class_count: int, is_short: bool) -> Dataset:
    """Texts with Zipf's word frequencies, unequal classes and duplicates.

    The signal is weak, so that a small change to a model changes some of its predictions.
    """
    rng = np.random.default_rng(0)
    letters = list("abcdefghijklmnopqrstuvwxyz")
    words = ["".join(rng.choice(letters, rng.integers(3, 8))) for _ in range(_WORD_COUNT)]
    weights = rng.uniform(0.25, 1, (class_count, _WORD_COUNT)) / np.arange(4, _WORD_COUNT + 4)
    weights /= weights.sum(axis=1, keepdims=True)
    shares = np.array(list(_CLASS_SHARES.values())[:class_count])
    classes = rng.choice(class_count, _ROW_COUNT, p=shares / shares.sum())
    lengths = (3, 10) if is_short else (6, 24)
    texts = [" ".join(rng.choice(words, rng.integers(*lengths), p=weights[c])) for c in classes]

    rows = [*range(_ROW_COUNT), *range(_DUPLICATE_COUNT)]
    texts = [texts[row] for row in rows]
    labels = np.array(list(_CLASS_SHARES))[classes[rows]]
    return Dataset("synthetic", own=Documents(texts, labels, group_duplicates(texts)))
