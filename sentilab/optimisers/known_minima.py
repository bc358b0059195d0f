"""Test functions with known minima, for comparing optimisers without a classifier."""

from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd
from scipy.optimize import rosen

from sentilab._utils.types import Array
from sentilab.optimisers.loop import Optimiser, optimise
from sentilab.optimisers.spaces import Real

FUNCTIONS: dict[str, Callable[[Array], float]] = {  # each has its minimum, 0, at x = 1
    "Sphere": lambda x: np.sum((x - 1) ** 2),
    "Rosenbrock": rosen,
    "Rastrigin": lambda x: np.sum((x - 1) ** 2 + 10 * (1 - np.cos(2 * np.pi * x))),
}
SPACE = {f"x{dimension}": Real(-5, 5) for dimension in range(5)}


def compute_median_minima(
    optimisers: Mapping[str, Optimiser], budget: int, seeds: int
) -> pd.DataFrame:
    """Return each optimiser's minimum of each function, as the median over ``seeds`` runs."""
    return pd.DataFrame(
        {
            function_name: {
                name: np.median([_minimise(function, optimiser, budget, s) for s in range(seeds)])
                for name, optimiser in optimisers.items()
            }
            for function_name, function in FUNCTIONS.items()
        }
    )


def _minimise(
    function: Callable[[Array], float], optimiser: Optimiser, budget: int, seed: int
) -> float:
    def objective(point: dict[str, float]) -> float:
        return -function(np.array(list(point.values())))

    result = optimise(objective, SPACE, optimiser, max_evaluations=budget, random_state=seed)
    return -result.best_score
