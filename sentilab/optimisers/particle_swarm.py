"""Particle swarm optimisation (Kennedy and Eberhart, 1995), with an inertia weight."""

from typing import ClassVar

import numpy as np
from pydantic import NonNegativeFloat, PositiveInt

from sentilab._utils.types import Array
from sentilab.optimisers.loop import Evaluator
from sentilab.optimisers.parameters import validated_dataclass
from sentilab.optimisers.spaces import Box


@validated_dataclass
class ParticleSwarm:
    """Particles accelerate towards their personal best and the global best. They start at rest.

    The defaults are those of the termite-alate paper.

    Parameters
    ----------
    population : int, default=100
    iterations : int, default=20
        The first population counts as one.
    inertia : float, default=0.3
    cognitive : float, default=2
        The acceleration towards a particle's personal best (c1).
    social : float, default=2
        The acceleration towards the global best (c2).
    """

    space_types: ClassVar = (Box,)
    population: PositiveInt = 100
    iterations: PositiveInt = 20
    inertia: NonNegativeFloat = 0.3
    cognitive: NonNegativeFloat = 2.0
    social: NonNegativeFloat = 2.0

    def search(self, space: Box, evaluate: Evaluator, rng: np.random.Generator) -> None:
        x = space.sample(self.population, rng)
        v = np.zeros_like(x)
        personal_best, personal_best_scores = x.copy(), evaluate(x)
        for _ in range(1, self.iterations):
            global_best = personal_best[personal_best_scores.argmax()]
            v = self.update_velocity(x, v, personal_best, global_best, rng)
            x += v
            scores = evaluate(x)
            improved = scores > personal_best_scores
            personal_best[improved], personal_best_scores[improved] = x[improved], scores[improved]

    def update_velocity(
        self, x: Array, v: Array, personal_best: Array, global_best: Array, rng: np.random.Generator
    ) -> Array:
        r1, r2 = rng.random((2, *x.shape))
        cognitive_term = self.cognitive * r1 * (personal_best - x)
        social_term = self.social * r2 * (global_best - x)
        return self.inertia * v + cognitive_term + social_term
