"""Search spaces, optimisers, and the one loop that runs them."""

from sentilab.optimisers.bat import BinaryBat
from sentilab.optimisers.bayesian import BayesianOptimisation
from sentilab.optimisers.differential_evolution import DifferentialEvolution
from sentilab.optimisers.genetic import GeneticAlgorithm
from sentilab.optimisers.grey_wolf import BinaryGreyWolf
from sentilab.optimisers.grid import GridSearch
from sentilab.optimisers.loop import Optimiser, Result, optimise
from sentilab.optimisers.particle_swarm import ParticleSwarm
from sentilab.optimisers.random import RandomSearch
from sentilab.optimisers.spaces import Choice, Integer, Real
from sentilab.optimisers.termite import TermiteAlate

__all__ = [
    "BayesianOptimisation",
    "BinaryBat",
    "BinaryGreyWolf",
    "Choice",
    "DifferentialEvolution",
    "GeneticAlgorithm",
    "GridSearch",
    "Integer",
    "Optimiser",
    "ParticleSwarm",
    "RandomSearch",
    "Real",
    "Result",
    "TermiteAlate",
    "optimise",
]
