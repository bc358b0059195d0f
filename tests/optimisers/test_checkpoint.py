"""A checkpoint resumes its own search, and never another."""

import json
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_matrix
from sklearn.base import clone
from sklearn.metrics import make_scorer
from sklearn.model_selection import KFold
from sklearn.naive_bayes import MultinomialNB

from sentilab import SearchCV
from sentilab.errors import InputError
from sentilab.optimisers import (
    GridSearch,
    RandomSearch,
    Real,
    optimise,
)
from sentilab.optimisers.fingerprint import fingerprint

SPACE = {"x": list(range(20))}
raises_mismatch = partial(pytest.raises, InputError, match="not a checkpoint of this search")


@pytest.fixture
def checkpoint_path(tmp_path):
    return tmp_path / "log"


def score_distance(point, optimum):
    return -abs(point["x"] - optimum)


@pytest.mark.parametrize(
    "other",
    [
        {"objective": partial(score_distance, optimum=4)},
        {"objective": lambda p: score_distance(p, 3) - (p["x"] == 3)},  # only the winner differs
        {"objective": lambda p: 1 / 0},
        {"space": {"x": [*range(19), 3.5]}},
        {"optimiser": RandomSearch()},
        {"random_state": 1},
        {"identity": "other data"},
    ],
)
def test_checkpoint_of_other_search_is_rejected_and_unchanged(other, checkpoint_path):
    search = {
        "objective": partial(score_distance, optimum=3),
        "space": SPACE,
        "optimiser": GridSearch(),
    }
    search |= {"random_state": 0, "checkpoint": checkpoint_path}
    optimise(**search)
    before = checkpoint_path.read_bytes()
    with raises_mismatch():
        optimise(**search | other)
    assert checkpoint_path.read_bytes() == before


def test_checkpoint_equivalent_objective_and_larger_budget_resumes(checkpoint_path):
    optimise(
        partial(score_distance, optimum=3),
        SPACE,
        GridSearch(),
        max_evaluations=15,
        checkpoint=checkpoint_path,
    )
    calls = []
    result = optimise(
        lambda p: calls.append(p) or score_distance(p, 3),
        SPACE,
        GridSearch(),
        checkpoint=checkpoint_path,
    )
    assert len(result.history) == 20
    assert len(calls) == 5 + 5


def test_checkpoint_noisy_objective_requires_identity(checkpoint_path):
    rng = np.random.default_rng(0)
    search = partial(optimise, lambda p: rng.random(), SPACE, GridSearch())
    first, second = (search(checkpoint=checkpoint_path, identity="noise") for _ in range(2))
    pd.testing.assert_frame_equal(first.history, second.history)
    search(checkpoint=checkpoint_path.with_name("unnamed"))
    with pytest.raises(InputError, match="identity="):
        search(checkpoint=checkpoint_path.with_name("unnamed"))


@pytest.mark.parametrize("content", ["my notes", '{"format": 2}\n', "[1, 2]\n"])
def test_checkpoint_unrelated_file_is_rejected_and_unchanged(content, checkpoint_path):
    checkpoint_path.write_text(content)
    with raises_mismatch():
        optimise(
            partial(score_distance, optimum=3), SPACE, GridSearch(), checkpoint=checkpoint_path
        )
    assert checkpoint_path.read_text() == content


def test_checkpoint_newer_format_raises(checkpoint_path):
    checkpoint_path.write_text(json.dumps({"format": 99, "identity": "", "seed": 0}))
    with pytest.raises(InputError, match="newer sentilab"):
        optimise(
            partial(score_distance, optimum=3), SPACE, GridSearch(), checkpoint=checkpoint_path
        )


def test_fingerprint_depends_on_values_not_memory_layout(documents):
    X, y = documents()
    unsorted = csr_matrix((X.data[::-1], X.indices[::-1], X.nnz - X.indptr[::-1]), X.shape)[::-1]
    assert not unsorted.has_sorted_indices
    equal_values = [(X, y), (unsorted, y.astype(np.int8)), (X.tocsc().astype(int), pd.Series(y))]
    assert len(set(map(fingerprint, equal_values))) == 1
    other = [
        (X, y),
        (2 * X, y),
        (X[::-1], y),
        (X, y[::-1]),
        ["ab", "c"],
        ["a", "bc"],
        {"a"},
        1,
        "1",
    ]
    assert len(set(map(fingerprint, other))) == len(other)


def test_fingerprint_distinguishes_column_and_function_names():
    frame = pd.DataFrame({"a": [1], "b": [2]})
    values = [frame, frame.set_axis(["b", "a"], axis=1), score_distance, make_scorer]
    assert len(set(map(fingerprint, values))) == len(values)


def test_search_cv_checkpoint_with_other_data_cv_estimator_or_scorer_raises(
    documents, checkpoint_path
):
    def make_signed_scorer(sign):
        return make_scorer(lambda y_true, y_pred: sign * np.mean(y_true == y_pred))

    search = SearchCV(
        MultinomialNB(), {"alpha": Real(0.1, 1)}, max_evaluations=4, checkpoint=checkpoint_path
    )
    first = search.set_params(scoring=make_signed_scorer(1)).fit(*documents()).history_
    resumed = clone(search).set_params(scoring=make_signed_scorer(1), n_jobs=1).fit(*documents())
    pd.testing.assert_frame_equal(resumed.history_, first)
    with raises_mismatch():
        search.fit(*documents(seed=1))
    for change in (
        {"scoring": make_signed_scorer(-1)},
        {"cv": KFold(4)},
        {"estimator__fit_prior": False},
    ):
        with raises_mismatch():
            clone(search).set_params(**change).fit(*documents())


@pytest.mark.parametrize("error", [MemoryError(), PermissionError(), ModuleNotFoundError()])
@pytest.mark.parametrize("is_wrapped", [False, True])
def test_checkpoint_system_error_stops_search_and_is_not_logged(error, is_wrapped, checkpoint_path):
    def fail_at_peak(point):
        if point["x"] != 3:
            return score_distance(point, 3)
        if is_wrapped:
            raise ValueError("The cache cannot be used.") from error
        raise error

    with pytest.raises(ValueError if is_wrapped else type(error)):
        optimise(fail_at_peak, SPACE, GridSearch(), checkpoint=checkpoint_path)
    assert optimise(
        partial(score_distance, optimum=3), SPACE, GridSearch(), checkpoint=checkpoint_path
    ).best == {"x": 3}
