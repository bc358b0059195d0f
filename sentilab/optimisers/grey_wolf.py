"""The binary grey wolf optimiser, as Garg and Verma (2019) give it in their section 3.2.2."""

from itertools import cycle, islice
from typing import ClassVar

import numpy as np
from pydantic import PositiveInt
from scipy.special import expit

from sentilab._utils.types import Array
from sentilab.optimisers.loop import Evaluator
from sentilab.optimisers.masks import UINT16_RANGE, Masks, draw_uint16
from sentilab.optimisers.parameters import validated_dataclass


@validated_dataclass
class BinaryGreyWolf:
    """Wolves follow the three best masks so far, taking each bit from one of three steps.

    A step can only add bits to a leader's mask, so subsets tend to grow. Masks only.

    Parameters
    ----------
    population : int, default=70
    iterations : int, default=100
        The first population counts as one.
    """

    space_types: ClassVar = (Masks,)
    population: PositiveInt = 70
    iterations: PositiveInt = 100

    def search(self, space: Masks, evaluate: Evaluator, rng: np.random.Generator) -> None:
        wolves = space.sample(self.population, rng)
        leaders = _select_leaders(list(zip(evaluate(wolves), wolves, strict=True)))
        for iteration in range(1, self.iterations):
            a = 2 * (1 - iteration / self.iterations)
            alpha_beta_delta = [mask for _, mask in islice(cycle(leaders), 3)]
            self.move_wolves(wolves, alpha_beta_delta, a, rng)
            leaders = _select_leaders([*leaders, *zip(evaluate(wolves), wolves, strict=True)])

    def move_wolves(
        self, wolves: Array, leaders: list[Array], a: float, rng: np.random.Generator
    ) -> None:
        """Move every wolf once, in place.

        Equations 8 to 26 draw ten random numbers for each bit. This draws one, and compares it
        with the probability that those equations set the bit.
        """
        leader_counts = sum(leader.view(np.uint8) for leader in leaders)
        thresholds = []
        for wolf_bit in (0, 1):
            probabilities = _compute_bit_probability(wolf_bit, np.arange(4), a)
            by_count = np.round(UINT16_RANGE * probabilities - 1).astype(np.uint16)
            thresholds.append(by_count.take(leader_counts))
        if_clear, if_set = thresholds
        for wolf in wolves:
            rand = draw_uint16(len(wolf), rng)
            wolf[:] = (rand <= if_clear) | (wolf & (rand <= if_set))  # if_set is the larger


def _compute_bit_probability(wolf_bit: int, leader_counts: Array, a: float) -> Array:
    """Return the probability that a bit is set, given how many of the three leaders have it."""
    from_leader = leader_counts / 3  # Equation 17 takes the bit from one of three candidates
    # A candidate is its leader's bit OR a step (Equation 18), so a leader's 1 is kept.
    # For a leader's 0, the distance |C leader - wolf| of Equation 10 equals wolf_bit.
    return from_leader + (1 - from_leader) * _compute_step_probability(wolf_bit, a)


def _compute_step_probability(distance: int, a: float) -> float:
    """Equations 19 and 20: the mean of sigmoid(10 (A distance - 0.5)).

    By Equation 8, A is uniform from -a to a. The sigmoid's integral is log(1 + exp(x)).
    """
    if distance == 0:
        return expit(-5.0)
    return (np.logaddexp(0, 10 * a - 5) - np.logaddexp(0, -10 * a - 5)) / (20 * a)


def _select_leaders(scored: list[tuple[float, Array]]) -> list[tuple[float, Array]]:
    """Return the three best distinct masks with their scores, the best first."""
    leaders: list[tuple[float, Array]] = []
    for score, mask in sorted(scored, key=lambda pair: -pair[0]):
        if len(leaders) < 3 and not any(np.array_equal(mask, other) for _, other in leaders):
            leaders.append((score, mask.copy()))
    return leaders
