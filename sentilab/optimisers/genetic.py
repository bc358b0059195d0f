"""A genetic algorithm for masks and parameters alike, after Garg and Verma (2019), section 4.1."""

from typing import ClassVar

import numpy as np
from pydantic import PositiveInt

from sentilab._utils.types import Array
from sentilab.optimisers.loop import Evaluator
from sentilab.optimisers.masks import UINT16_RANGE, Masks, draw_uint16
from sentilab.optimisers.parameters import Probability, validated_dataclass
from sentilab.optimisers.spaces import Box


@validated_dataclass
class GeneticAlgorithm:
    """Tournament selection, one-point crossover and mutation; each generation replaces the last.

    Parameters
    ----------
    population : int, default=70
    iterations : int, default=100
        Generations, the first included.
    crossover : float, default=0.5
        The probability that a pair of parents swap tails.
    mutation : float, default=0.25
        The probability that a child mutates.
    gene_rate : float, default=0.001
        The mutation probability of each gene in a mutating child; at least one changes. A bit is
        flipped; a parameter is resampled.
    tournament : int, default=3
    uniform : bool, default=False
        Whether parents swap each gene with probability 0.5, instead of their tails.
    elitism : bool, default=False
        Whether the best of each generation is copied unchanged to the next.
    """

    space_types: ClassVar = (Masks, Box)
    population: PositiveInt = 70
    iterations: PositiveInt = 100
    crossover: Probability = 0.5
    mutation: Probability = 0.25
    gene_rate: Probability = 0.001
    tournament: PositiveInt = 3
    uniform: bool = False
    elitism: bool = False

    def search(self, space: Masks | Box, evaluate: Evaluator, rng: np.random.Generator) -> None:
        generation = space.sample(self.population, rng)
        scores = evaluate(generation)
        for _ in range(1, self.iterations):
            generation = self.breed_generation(generation, scores, space, rng)
            scores = evaluate(generation)

    def breed_generation(
        self, parents: Array, scores: Array, space: Masks | Box, rng: np.random.Generator
    ) -> Array:
        """Apply selection, crossover, mutation and elitism, and return the children."""
        parent_count, gene_count = parents.shape
        contestants = rng.integers(parent_count, size=(parent_count, self.tournament))
        winners = contestants[np.arange(parent_count), scores[contestants].argmax(axis=1)]
        children = parents[winners]
        for first, second in zip(children[::2], children[1::2], strict=False):
            if gene_count > 1 and rng.random() < self.crossover:
                swapped = self._draw_crossover_genes(gene_count, rng)
                first[swapped], second[swapped] = second[swapped].copy(), first[swapped].copy()
        for child in children:
            if rng.random() < self.mutation:
                mutation_count = max(1, rng.binomial(gene_count, self.gene_rate))
                space.mutate(child, rng.choice(gene_count, mutation_count, replace=False), rng)
        if self.elitism:
            children[0] = parents[scores.argmax()]
        return children

    def _draw_crossover_genes(self, gene_count: int, rng: np.random.Generator) -> Array | slice:
        if self.uniform:
            return np.flatnonzero(draw_uint16(gene_count, rng) < UINT16_RANGE // 2)
        return slice(rng.integers(1, gene_count), None)
