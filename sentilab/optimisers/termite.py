"""A reconstruction of termite alate optimisation."""

from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field, PositiveInt

from sentilab._utils.types import Array
from sentilab.optimisers.loop import Evaluator
from sentilab.optimisers.parameters import Probability, validated_dataclass
from sentilab.optimisers.spaces import Box

Movement = Literal["per coordinate", "per alate", "worst to best"]


@validated_dataclass
class TermiteAlate:
    """Alates fly towards the best and away from the worst; then the worst are replaced.

    This is a **reconstruction**. The paper that applies the algorithm to sentiment lacks its
    movement equation in our copy, and the algorithm's own paper (doi:10.1007/s12065-022-00714-1)
    could not be consulted. The last three parameters are the choices that this leaves open.
    The defaults of ``movement`` and ``greedy`` are those that do best on test functions.

    Parameters
    ----------
    population : int, default=100
    iterations : int, default=20
        The first population counts as one.
    elimination : float, default=0.25
        The fraction that is replaced (Pe).
    adaptation : float, default=0.7
    movement : {"per coordinate", "per alate", "worst to best"}, default="per alate"
        The first two add ``r1 * (best - x) - r2 * (worst - x)``, and say how often r1 and r2 are
        drawn. The third adds ``r * (best - worst)``.
    greedy : bool, default=True
        Whether a move that does not improve an alate's score is rejected.
    score_newcomers : bool, default=True
        Whether newcomers are scored where they appear, so that an iteration costs
        ``population * (1 + elimination)`` proposals, or only after their first flight.
    """

    space_types: ClassVar = (Box,)
    population: Annotated[int, Field(ge=3)] = 100
    iterations: PositiveInt = 20
    elimination: Probability = 0.25
    adaptation: Probability = 0.7
    movement: Movement = "per alate"
    greedy: bool = True
    score_newcomers: bool = True

    def search(self, space: Box, evaluate: Evaluator, rng: np.random.Generator) -> None:
        x = space.sample(self.population, rng)
        scores = evaluate(x)
        replace_count = min(round(self.elimination * self.population), self.population - 3)
        for _ in range(1, self.iterations):
            moved = self.move_alates(x, scores, rng)
            moved_scores = evaluate(moved)
            is_rejected = self.greedy & (moved_scores <= scores)
            x = np.where(is_rejected[:, None], x, moved)
            scores = np.where(is_rejected, scores, moved_scores)
            if replace_count:
                order = np.argsort(-scores, kind="stable")
                x, scores = x[order], scores[order]
                x[-replace_count:] = self.create_newcomers(x[:-replace_count], replace_count, rng)
                scores[-replace_count:] = (
                    evaluate(x[-replace_count:]) if self.score_newcomers else np.nan
                )

    def move_alates(self, x: Array, scores: Array, rng: np.random.Generator) -> Array:
        """Phase 1: every alate but the best moves. An unscored one is never best or worst."""
        best, worst = np.nanargmax(scores), np.nanargmin(scores)
        shape = (len(x), 1) if self.movement == "per alate" else x.shape
        r1, r2 = rng.random((2, *shape))
        if self.movement == "worst to best":
            moved = x + r1 * (x[best] - x[worst])
        else:
            moved = x + r1 * (x[best] - x) - r2 * (x[worst] - x)
        moved[best] = x[best]
        return moved

    def create_newcomers(self, survivors: Array, count: int, rng: np.random.Generator) -> Array:
        """Phase 2, Equation 3: combine three distinct survivors into each newcomer."""
        indices = np.array([rng.choice(len(survivors), 3, replace=False) for _ in range(count)])
        a, b, c = survivors[indices.T]
        return a + self.adaptation * (b - c)
