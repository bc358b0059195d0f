"""Each vectorised step against a literal loop over its paper's equations."""

import math
import random
from itertools import permutations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sentilab import optimisers
from sentilab.optimisers.masks import Masks


def make_rng(seed=0):
    return np.random.default_rng(seed)


def sigmoid(z):
    return 1 / (1 + math.exp(-z))


@pytest.mark.parametrize("a", [2.0, 1.0, 0.02])
def test_grey_wolf_move_matches_equations(a):
    rand = random.Random(0).random

    def apply_equations(x, leaders):
        candidates = []
        for leader in leaders:
            A, C = 2 * a * rand() - a, 2 * rand()  # 8, 9
            D = abs(C * leader - x)  # 10
            bstep = sigmoid(10 * (A * D - 0.5)) >= rand()  # 19, 20
            candidates.append(leader + bstep >= 1)  # 18
        return candidates[int(3 * rand())]  # 17

    for x, *leaders in product([0, 1], repeat=4):
        wolves = np.full((1, 100_000), x, bool)
        optimisers.BinaryGreyWolf().move_wolves(
            wolves, [np.full(100_000, b, bool) for b in leaders], a, make_rng()
        )
        expected = np.mean([apply_equations(x, leaders) for _ in range(8000)])
        error = math.sqrt(expected * (1 - expected) / 8000)
        assert wolves.mean() == pytest.approx(expected, abs=4 * error + 1e-4)


@pytest.mark.parametrize("printed", [False, True])
@pytest.mark.parametrize(("x", "best", "v"), [(0, 1, 0.0), (1, 0, 1.5), (1, 1, -2.0)])
@pytest.mark.parametrize("sigmoid_of", ["position", "velocity"])
def test_bat_flight_matches_equations(x, best, v, printed, sigmoid_of):
    bat = optimisers.BinaryBat(frequency=(0.2, 1.0), printed_sign=printed, sigmoid_of=sigmoid_of)
    xs, vs = np.full((1, 100_000), x, bool), np.full((1, 100_000), v, np.float32)
    bat.move_bats(xs, vs, np.full(100_000, best, bool), 1.0, 1.0, make_rng())
    f = 0.2 + ((0.2 - 1.0) if printed else (1.0 - 0.2)) * make_rng().random()  # 1
    v += (best - x) * f  # 2
    assert np.allclose(vs, v)
    moved = x + v if sigmoid_of == "position" else v  # 3
    assert xs.mean() == pytest.approx(sigmoid(moved), abs=0.005)


@pytest.mark.parametrize("best", [0, 1])
def test_bat_sigmoid_walk_matches_equations(best):
    xs, rand = np.zeros((1, 100_000), bool), random.Random(0)
    arguments = np.zeros(xs.shape, np.float32), np.full(100_000, best, bool), 1.5, 0.0
    optimisers.BinaryBat(walk="sigmoid").move_bats(xs, *arguments, make_rng())
    expected = np.mean([sigmoid(best + 1.5 * rand.uniform(-1, 1)) for _ in range(20_000)])
    assert xs.mean() == pytest.approx(expected, abs=0.008)


@pytest.mark.parametrize("loudness", [1.5, 0.1, 0.0])
def test_bat_flip_walk_scales_with_loudness(loudness):
    best, xs = make_rng(1).random(2000) < 0.5, np.zeros((1000, 2000), bool)
    optimisers.BinaryBat().move_bats(
        xs, np.zeros(xs.shape, np.float32), best, loudness, 0.0, make_rng()
    )
    assert (xs != best).mean() == pytest.approx(loudness / 6 + 1 / 2000, rel=0.06)


def test_genetic_generation_matches_reference_loop():
    x, scores = np.array([[0, 0, 0], [1, 1, 1], [1, 0, 0]], bool), np.array([0.3, 0.2, 0.1])
    rand, literal = random.Random(0), []
    for _ in range(20_000):
        a, b = (list(x[max(rand.choices(range(3), k=3), key=scores.__getitem__)]) for _ in "ab")
        if rand.random() < 0.5:
            cut = rand.randint(1, 2)
            a = a[:cut] + b[cut:]
        if rand.random() < 0.25:
            flips = [gene for gene in range(3) if rand.random() < 0.4] or [rand.randrange(3)]
            a = [bit ^ (gene in flips) for gene, bit in enumerate(a)]
        literal.append(a)
    population = np.tile(x, (7000, 1)), np.tile(scores, 7000)
    actual = optimisers.GeneticAlgorithm(gene_rate=0.4).breed_generation(
        *population, Masks(3), make_rng()
    )
    frequencies = [np.bincount(np.array(c) @ [1, 2, 4]) / len(c) for c in (actual, literal)]
    assert frequencies[0] == pytest.approx(frequencies[1], abs=0.012)


def test_genetic_uniform_crossover_swaps_genes_independently():
    parents = np.tile(np.array([[0], [1]], bool), (50, 4000))
    algorithm = optimisers.GeneticAlgorithm(crossover=1, mutation=0, tournament=1, uniform=True)
    children = algorithm.breed_generation(parents, np.zeros(100), Masks(4000), make_rng())
    is_mixed = children.any(axis=1) & ~children.all(axis=1)
    first, second = children[is_mixed][:2]
    assert (first != second).all()
    assert (first[1:] != first[:-1]).mean() == pytest.approx(0.5, abs=0.03)


@given(st.integers(0, 999))
def test_genetic_elitism_keeps_best_parent(seed):
    parents, scores = make_rng(seed).random((6, 40)) < 0.5, make_rng(seed).random(6)
    algorithm = optimisers.GeneticAlgorithm(mutation=1, elitism=True)
    children = algorithm.breed_generation(parents, scores, Masks(40), make_rng(seed))
    assert (children[0] == parents[scores.argmax()]).all()


@given(st.integers(0, 999))
def test_particle_swarm_velocity_matches_equation(seed):
    x, v, personal_best = make_rng(seed + 1).random((3, 4, 2))
    actual = optimisers.ParticleSwarm(social=1.5).update_velocity(
        x, v, personal_best, personal_best[2], make_rng(seed)
    )
    r = make_rng(seed).random((2, 4, 2))
    for i, d in product(range(4), range(2)):
        acceleration = 2 * r[0, i, d] * (personal_best[i, d] - x[i, d]) + 1.5 * r[1, i, d] * (
            personal_best[2, d] - x[i, d]
        )
        assert actual[i, d] == pytest.approx(0.3 * v[i, d] + acceleration)


@given(st.integers(0, 999))
@pytest.mark.parametrize("movement", ["per coordinate", "per alate", "worst to best"])
def test_termite_move_and_newcomers_match_equations(movement, seed):
    x = make_rng(seed + 1).random((4, 2))
    r = make_rng(seed).random((2, 4, 1 if movement == "per alate" else 2))
    scores = np.array([np.nan, 9, 0, 3])  # the first is a newcomer that has not been scored
    actual = optimisers.TermiteAlate(movement=movement).move_alates(x, scores, make_rng(seed))
    for i, d in product(range(4), range(2)):
        r1, r2 = r[:, i, 0 if movement == "per alate" else d]
        step = r1 * (x[1, d] - x[i, d]) - r2 * (x[2, d] - x[i, d])
        if movement == "worst to best":
            step = r1 * (x[1, d] - x[2, d])
        assert actual[i, d] == pytest.approx(x[i, d] + (i != 1) * step)
    possible = [a + 0.7 * (b - c) for a, b, c in permutations(x, 3)]
    for new in optimisers.TermiteAlate().create_newcomers(x, 3, make_rng(seed)):
        assert any(np.allclose(new, point) for point in possible)


@pytest.mark.parametrize("score_newcomers", [True, False])
@pytest.mark.parametrize("greedy", [True, False])
def test_termite_greedy_scores_never_decrease(greedy, score_newcomers, monkeypatch):
    recorded_scores, move_alates = [], optimisers.TermiteAlate.move_alates
    monkeypatch.setattr(
        optimisers.TermiteAlate,
        "move_alates",
        lambda *a: recorded_scores.append(a[2].copy()) or move_alates(*a),
    )
    alates = optimisers.TermiteAlate(20, 6, greedy=greedy, score_newcomers=score_newcomers)
    space = {"x": optimisers.Real(0, 1)}
    actual = optimisers.optimise(lambda p: np.sin(50 * p["x"]), space, alates, random_state=0)
    assert len(actual.history) == 20 + 5 * (25 if score_newcomers else 20)
    survivors = np.array(recorded_scores[1:])[:, :15]
    assert (np.diff(survivors, axis=0) >= 0).all() == greedy
