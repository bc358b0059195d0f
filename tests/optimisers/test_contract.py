"""The contract of every optimiser, in every space that it supports."""

import subprocess
import sys
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config

from sentilab import optimisers
from sentilab.errors import InputError
from sentilab.optimisers import Choice, Integer, Real, optimise
from sentilab.optimisers.masks import Masks
from sentilab.optimisers.spaces import Box

OPTIMISERS = [
    optimisers.BayesianOptimisation(evaluations=40),
    optimisers.BinaryBat(population=10, iterations=60),
    optimisers.BinaryGreyWolf(population=10, iterations=60),
    optimisers.DifferentialEvolution(popsize=4, iterations=30, tol=0, polish=False),
    optimisers.GeneticAlgorithm(population=20, iterations=40),
    optimisers.GridSearch(steps=9),
    optimisers.ParticleSwarm(population=10, iterations=30),
    optimisers.RandomSearch(evaluations=600),
    optimisers.TermiteAlate(population=10, iterations=30),
]
TARGET = np.arange(8) % 4 > 0


def score_parameters(p):
    return -(np.log10(p["C"] / 3) ** 2) - ((p["depth"] - 7) / 5) ** 2 - (p["kind"] != "b")


def score_mask(mask):
    return np.mean(mask == TARGET) - 1


class Case(NamedTuple):
    optimiser: object
    objective: object  # its maximum is 0
    space: object
    should_fail: object

    def run(self, objective=None, **options):
        options = {"random_state": 0} | options
        return optimise(objective or self.objective, self.space, self.optimiser, **options)


PROBLEMS = {
    Box: (
        score_parameters,
        {"C": Real(0.01, 100, log=True), "depth": Integer(1, 9), "kind": Choice(["a", "b"])},
        lambda p: p["C"] > 10,
    ),
    Masks: (score_mask, Masks(8), lambda mask: mask[0]),
}
CASES = {
    f"{type(optimiser).__name__}-{kind.__name__}": Case(optimiser, *PROBLEMS[kind])
    for optimiser in OPTIMISERS
    for kind in optimiser.space_types
}


@pytest.fixture(params=CASES)
def case(request):
    return CASES[request.param]


def test_contract_covers_every_exported_optimiser():
    exported = {
        getattr(optimisers, name)
        for name in optimisers.__all__
        if hasattr(getattr(optimisers, name), "space_types")
    }
    assert exported == set(map(type, OPTIMISERS))


def test_optimiser_known_maximum_is_approached(case):
    result = case.run()
    assert result.best_score > -0.13
    assert result.best_score == case.objective(result.best) == result.history["score"].max()


def test_optimise_max_evaluations_is_exact_and_repeats_are_cached(case):
    calls = []
    history = case.run(lambda p: calls.append(p) or case.objective(p), max_evaluations=25).history
    assert len(history) == 25
    assert len(calls) == len(set(map(str, calls))) == (~history["repeat"]).sum()
    assert history["best_score"].equals(history["score"].cummax())


def test_optimise_patience_exceeded_stops(case):
    history = case.run(patience=7).history
    assert len(history) == history["score"].idxmax() + 8


def test_optimise_same_seed_gives_same_history_for_any_n_jobs(case):
    np.random.seed(1)  # noqa: NPY002
    with parallel_config("threading"):  # fast to start; test_search.py covers processes
        serial, parallel = (case.run(max_evaluations=30, n_jobs=n).history for n in (1, 2))
    pd.testing.assert_frame_equal(serial, parallel)
    assert np.random.rand() == np.random.RandomState(1).rand()  # noqa: NPY002


@pytest.mark.parametrize("failure", [lambda: 1 / 0, lambda: np.nan])
def test_optimise_failed_trials_are_recorded_and_skipped(case, failure):
    result = case.run(lambda p: failure() if case.should_fail(p) else case.objective(p))
    failed = result.history["error"] != ""
    assert 0 < failed.sum() < len(failed)
    assert result.history["score"].isna().equals(failed)
    assert not case.should_fail(result.best)


def test_optimise_all_trials_failed_raises(case):
    with pytest.raises(InputError, match="trials failed. The first: ZeroDivisionError"):
        case.run(lambda p: 1 / 0, max_evaluations=30)


def test_optimise_constant_objective_terminates(case):
    assert case.run(lambda p: 0.5, max_evaluations=30).best_score == 0.5


def test_optimise_after_interruption_resumes_from_checkpoint(case, tmp_path):
    calls = []

    def objective(point):
        calls.append(point)
        if len(calls) == 9:
            raise KeyboardInterrupt
        return case.objective(point)

    options = {"max_evaluations": 30, "checkpoint": tmp_path / "log"}
    with pytest.raises(KeyboardInterrupt):
        case.run(objective, **options)
    resumed, uninterrupted = case.run(objective, **options), case.run(max_evaluations=30)
    pd.testing.assert_frame_equal(resumed.history, uninterrupted.history)
    assert len(calls) <= len(uninterrupted.trials) + 1 + 5  # interrupted and verified trials


@pytest.mark.parametrize("optimiser", [x for x in OPTIMISERS if Masks in x.space_types], ids=str)
def test_masks_proposals_have_one_to_limit_bits(optimiser):
    for space, max_size in ((Masks(2), 2), (Masks(1000, limit=10), 10)):
        for sign in (1, -1):
            result = optimise(lambda m, s=sign: s * m.sum(), space, optimiser, random_state=0)
            assert result.history["n_features"].between(1, max_size).all()


def test_optimise_in_other_process_gives_same_history(root):
    code = (
        "import runpy; cases = runpy.run_path('tests/optimisers/test_contract.py')['CASES']\n"
        "print([c.run(max_evaluations=30).history['score'].sum() for c in cases.values()])"
    )
    output = subprocess.check_output([sys.executable, "-c", code], cwd=root, text=True)
    expected = [case.run(max_evaluations=30).history["score"].sum() for case in CASES.values()]
    assert output.strip() == str(expected)


def test_optimise_unsupported_space_raises():
    with pytest.raises(InputError, match="BinaryBat cannot search named parameters"):
        optimise(score_parameters, {"C": [1]}, optimisers.BinaryBat())


def test_optimiser_unknown_parameter_raises():
    with pytest.raises(ValueError, match="populaton"):
        optimisers.BinaryBat(populaton=5)


class ScriptedOptimiser:
    def __init__(self, *batches):
        self.batches = batches

    def search(self, space, evaluate, rng):
        for batch in self.batches:
            evaluate(batch)


@pytest.mark.parametrize("kind", [bool, int, float, list])
def test_masks_zeros_and_ones_are_accepted(kind):
    batch = [TARGET.tolist()] if kind is list else TARGET[None].astype(kind)
    result = optimise(score_mask, Masks(8), ScriptedOptimiser([], batch))
    assert result.best.dtype == bool
    assert result.best_score == 0


def test_optimise_empty_mask_is_repaired_in_place():
    empty = np.zeros((1, 8), int)
    assert (
        optimise(score_mask, Masks(8), ScriptedOptimiser(empty)).best.tolist()
        == (empty[0] == 1).tolist()
    )
    assert empty.sum() == 1


@pytest.mark.parametrize(
    ("space", "batches", "message"),
    [
        (Masks(8), [np.full((1, 8), 0.5)], "zeros and ones"),
        (Masks(8), [np.ones((1, 7), bool)], r"8 columns, not an array of shape \(1, 7\)"),
        (Masks(8), [np.ones(8, bool)], "one position per row"),
        ({"x": Real(0, 1)}, [[[np.nan]]], "no NaN"),
        ({"x": Real(0, 1)}, [[{"x": 0.5}]], "one position per row"),
        ({"x": Real(0, 1)}, [], "proposed nothing"),
    ],
)
def test_optimise_invalid_proposal_raises(space, batches, message):
    with pytest.raises(InputError, match=message):
        optimise(lambda point: 0, space, ScriptedOptimiser(*batches))


def test_optimise_optimiser_suppressing_exceptions_stops_at_budget():
    class SuppressingOptimiser:
        def search(self, space, evaluate, rng):
            for _ in range(9):
                with suppress(Exception):
                    evaluate(space.sample(2, rng))

    assert (
        len(optimise(score_mask, Masks(8), SuppressingOptimiser(), max_evaluations=5).history) == 5
    )


@pytest.mark.parametrize("budget", [100, 600])
def test_differential_evolution_on_plateau_uses_whole_budget(budget):
    evolution = optimisers.DifferentialEvolution(popsize=5, tol=0, polish=False)
    result = optimise(lambda p: 1, {"x": Real(0, 1)}, evolution, max_evaluations=budget)
    assert len(result.history) == budget


@pytest.mark.parametrize("error", [ValueError, TypeError, RuntimeError])
def test_optimise_callback_error_propagates_unwrapped(case, error):
    def callback(index, point):
        raise error("from callback")

    with pytest.raises(error, match="^from callback$"):
        case.run(callback=callback)
