"""Differential evolution, by SciPy."""

from typing import ClassVar

import numpy as np
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveInt
from scipy.optimize import differential_evolution

from sentilab._utils.types import Array
from sentilab.optimisers.loop import Evaluator
from sentilab.optimisers.parameters import Probability, validated_dataclass
from sentilab.optimisers.spaces import Box


@validated_dataclass
class DifferentialEvolution:
    """SciPy's differential evolution, with the settings of Anjum et al.'s Table III.

    Parameters
    ----------
    popsize : int, default=15
        Individuals per dimension.
    iterations : int, optional
        The maximum number of generations after the first. By default 100 or, with ``tol=0``, as
        many as the search's ``max_evaluations`` allows.
    mutation : (float, float), default=(0.5, 1.0)
        The range from which each generation draws its weight F.
    crossover : float, default=0.7
    strategy : str, default="best1bin"
    tol : float, default=0.01
        Stop when the scores' standard deviation is this fraction of their mean. Zero never stops.
    polish : bool, default=True
        Finish with a local search. To spend a fixed budget, set ``tol=0, polish=False``.
    """

    space_types: ClassVar = (Box,)
    popsize: PositiveInt = 15
    iterations: NonNegativeInt | None = None
    mutation: tuple[float, float] = (0.5, 1.0)
    crossover: Probability = 0.7
    strategy: str = "best1bin"
    tol: NonNegativeFloat = 0.01
    polish: bool = True

    def search(self, space: Box, evaluate: Evaluator, rng: np.random.Generator) -> None:
        def compute_energy(position: Array) -> float:
            if np.isnan(position).any():  # polishing beside a failed trial has no gradient
                return np.inf
            return -evaluate(np.array([position]))[0]  # section 3.5.1

        try:
            with np.errstate(invalid="ignore"):
                differential_evolution(
                    compute_energy,
                    [(0, 1)] * space.size,
                    strategy=self.strategy,
                    maxiter=self._get_max_generations(evaluate.budget),
                    popsize=self.popsize,
                    tol=self.tol,
                    atol=0 if self.tol else -np.inf,  # or equal scores would count as converged
                    mutation=self.mutation,
                    recombination=self.crossover,
                    polish=self.polish,
                    rng=rng,
                )
        except RuntimeError as error:  # SciPy wraps the first generation's errors
            raise (error.__cause__ or error) from None

    def _get_max_generations(self, budget: int | None) -> int:
        if self.iterations is not None:
            return self.iterations
        return budget if budget and self.tol == 0 else 100
