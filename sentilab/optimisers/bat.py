"""The binary bat algorithm, as Garg and Verma (2019) give it in their section 3.2.1."""

from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt
from scipy.special import logit

from sentilab._utils.types import Array
from sentilab.optimisers.loop import Evaluator
from sentilab.optimisers.masks import UINT16_RANGE, Masks, draw_uint16
from sentilab.optimisers.parameters import Probability, validated_dataclass

_LOGIT = logit((np.arange(UINT16_RANGE) + 0.5) / UINT16_RANGE).astype(np.float32)
_WARM_START_SPEED = np.float32(logit(0.99))  # a bit keeps its value with probability 0.99


@validated_dataclass
class BinaryBat:
    """Bats fly towards the best mask so far, or take a random walk around it. Masks only.

    Parameters
    ----------
    population : int, default=70
    iterations : int, default=100
        The first population counts as one.
    alpha : float, default=0.9
        The factor by which loudness decays each iteration (Equation 4).
    gamma : float, default=0.9
        The rate at which the pulse rate approaches ``pulse_rate`` (Equation 5).
    frequency : (float, float), default=(0, 1)
    loudness : float, default=1.5
    pulse_rate : float, default=0.5
        The probability that a bat flies rather than walks.
    printed_sign : bool, default=False
        Equation 1 as printed makes the frequency negative, so that bats flee the best mask.
    sigmoid_of : {"position", "velocity"}, default="position"
        The sigmoid's argument when a flying bat sets a bit. "position" is the old position plus
        the velocity, as in Equation 3, and the first velocities are uniform from -1 to 1. With
        "velocity", bats start at rest.
    walk : {"flip", "sigmoid"}, default="flip"
        The paper gives no equation for it. "flip" changes a random fraction of the best mask's
        bits, up to a third of the loudness. "sigmoid" moves each of its bits by up to the
        loudness, and binarises the result as a flight does.
    """

    space_types: ClassVar = (Masks,)
    population: PositiveInt = 70
    iterations: PositiveInt = 100
    alpha: Probability = 0.9
    gamma: PositiveFloat = 0.9
    frequency: tuple[float, float] = (0.0, 1.0)
    loudness: Annotated[float, Field(ge=0, le=3)] = 1.5
    pulse_rate: Probability = 0.5
    printed_sign: bool = False
    sigmoid_of: Literal["position", "velocity"] = "position"
    walk: Literal["flip", "sigmoid"] = "flip"

    def search(self, space: Masks, evaluate: Evaluator, rng: np.random.Generator) -> None:
        bats = space.sample(self.population, rng)
        if space.starts:  # near zero velocity, the first flight would randomise the mask
            velocities = np.where(bats, _WARM_START_SPEED, -_WARM_START_SPEED)
        elif self.sigmoid_of == "position":
            velocities = 2 * rng.random(bats.shape, np.float32) - 1
        else:
            velocities = np.zeros(bats.shape, np.float32)

        scores = evaluate(bats)
        best, best_score = bats[scores.argmax()].copy(), scores.max()
        loudness, pulse_rate = self.loudness, self.pulse_rate
        for iteration in range(1, self.iterations):
            self.move_bats(bats, velocities, best, loudness, pulse_rate, rng)
            scores = evaluate(bats)
            if scores.max() > best_score:
                best, best_score = bats[scores.argmax()].copy(), scores.max()
            loudness *= self.alpha  # Equation 4
            pulse_rate = self.pulse_rate * (1 - np.exp(-self.gamma * iteration))  # Equation 5

    def move_bats(
        self,
        bats: Array,
        velocities: Array,
        best: Array,
        loudness: float,
        pulse_rate: float,
        rng: np.random.Generator,
    ) -> None:
        """Move every bat once, in place."""
        low, high = self.frequency
        frequency_range = low - high if self.printed_sign else high - low
        for bat, velocity in zip(bats, velocities, strict=True):
            frequency = np.float32(low + frequency_range * rng.random())  # Equation 1
            velocity += (best.view(np.int8) - bat.view(np.int8)) * frequency  # Equation 2
            if rng.random() >= pulse_rate:
                bat[:] = self._walk_around(best, loudness, rng)
            elif self.sigmoid_of == "position":
                bat[:] = _binarise(bat + velocity, rng)  # Equation 3
            else:
                bat[:] = _binarise(velocity, rng)

    def _walk_around(self, best: Array, loudness: float, rng: np.random.Generator) -> Array:
        if self.walk == "sigmoid":
            offsets = 2 * rng.random(len(best), np.float32) - 1
            return _binarise(best + offsets * loudness, rng)
        flips = draw_uint16(len(best), rng) < int(UINT16_RANGE * rng.random() * loudness / 3)
        flips[rng.integers(len(best))] ^= True  # so that a bat moves even at zero loudness
        return best ^ flips


def _binarise(values: Array, rng: np.random.Generator) -> Array:
    """Set each bit if rand < sigmoid(value), computed as logit(rand) < value."""
    return _LOGIT.take(draw_uint16(len(values), rng)) < values
