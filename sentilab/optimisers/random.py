"""Random search: the baseline for the other optimisers."""

from typing import ClassVar

import numpy as np
from pydantic import PositiveInt

from sentilab.optimisers.loop import Evaluator
from sentilab.optimisers.masks import Masks
from sentilab.optimisers.parameters import validated_dataclass
from sentilab.optimisers.spaces import Box

_BATCH_SIZE = 70


@validated_dataclass
class RandomSearch:
    """Draw points independently: parameters uniformly over their ranges, or random masks.

    Parameters
    ----------
    evaluations : int, optional
        By default the search's ``max_evaluations``, or 100 if it has none.
    """

    space_types: ClassVar = (Masks, Box)
    evaluations: PositiveInt | None = None

    def search(self, space: Masks | Box, evaluate: Evaluator, rng: np.random.Generator) -> None:
        evaluation_count = self.evaluations or evaluate.budget or 100
        for start in range(0, evaluation_count, _BATCH_SIZE):
            evaluate(space.sample(min(_BATCH_SIZE, evaluation_count - start), rng))
