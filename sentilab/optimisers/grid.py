"""Exhaustive search."""

from itertools import islice
from typing import ClassVar

import numpy as np
from pydantic import PositiveInt

from sentilab.optimisers.loop import Evaluator
from sentilab.optimisers.parameters import validated_dataclass
from sentilab.optimisers.spaces import Box

_BATCH_SIZE = 1000


@validated_dataclass
class GridSearch:
    """Try every combination, in the order of scikit-learn's ``GridSearchCV``.

    Parameters
    ----------
    steps : int, default=10
        The number of evenly spaced values of a ``Real`` or an ``Integer``.
    """

    space_types: ClassVar = (Box,)
    steps: PositiveInt = 10

    def search(self, space: Box, evaluate: Evaluator, rng: np.random.Generator) -> None:
        positions = iter(space.make_grid(self.steps))
        while batch := list(islice(positions, _BATCH_SIZE)):
            evaluate(np.array(batch))
