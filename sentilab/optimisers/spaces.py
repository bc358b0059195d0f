"""Spaces of named parameters.

Optimisers move in the unit cube. Each dimension decodes its coordinate ``u``, from 0 to 1.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from sentilab._utils.types import Array, Params
from sentilab.errors import InputError


@dataclass(frozen=True)
class Real:
    """Any number from ``low`` to ``high``; with ``log``, on a logarithmic scale."""

    low: float
    high: float
    log: bool = False

    def __post_init__(self) -> None:
        if not -math.inf < self.low <= self.high < math.inf or (self.log and self.low <= 0):
            raise InputError(f"{self} needs finite bounds, low <= high, and low > 0 with log.")

    def to_key(self, u: float) -> float:
        return min(max(_interpolate(self.low, self.high, u, self.log), self.low), self.high)

    def decode(self, u: float) -> float:
        return float(self.to_key(u))

    def encode(self, coordinates: Array) -> Array:
        return coordinates[:, None]

    def make_grid(self, steps: int) -> Iterable[float]:
        return np.linspace(0, 1, steps)


@dataclass(frozen=True)
class Integer(Real):
    """Any integer from ``low`` to ``high``, both included."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.low % 1 or self.high % 1:
            raise InputError(f"{self} needs integer bounds.")

    def to_key(self, u: float) -> int:
        nearest = round(_interpolate(self.low - 0.5, self.high + 0.5, u, self.log))
        return int(min(max(nearest, self.low), self.high))

    def decode(self, u: float) -> int:
        return self.to_key(u)


@dataclass(frozen=True)
class Choice:
    """One of the listed options, which may be any objects."""

    options: Sequence[Any]

    def __post_init__(self) -> None:
        if isinstance(self.options, str) or not hasattr(self.options, "__getitem__"):
            raise InputError(f"Expected Real, Integer or a list of options, got {self.options!r}.")
        if len(self.options) == 0:
            raise InputError("A list of options cannot be empty.")

    def to_key(self, u: float) -> int:
        return min(int(u * len(self.options)), len(self.options) - 1)

    def decode(self, u: float) -> Any:
        return self.options[self.to_key(u)]

    def encode(self, coordinates: Array) -> Array:
        return np.eye(len(self.options))[[self.to_key(u) for u in coordinates]]

    def make_grid(self, steps: int) -> Iterable[float]:
        return (np.arange(len(self.options)) + 0.5) / len(self.options)


def _interpolate(low: float, high: float, u: float, log: bool) -> float:
    u = float(u)
    return low ** (1 - u) * high**u if log else low * (1 - u) + high * u


Dimensions = Mapping[str, Real | Choice | Sequence[Any]]


class Box:
    """Named dimensions, in which a list is shorthand for a ``Choice``.

    Given several mappings, as GridSearchCV takes them, the first coordinate selects a branch.
    """

    def __init__(self, space: Dimensions | Sequence[Dimensions]) -> None:
        self.branches = [
            {name: d if isinstance(d, Real | Choice) else Choice(d) for name, d in branch.items()}
            for branch in ([space] if isinstance(space, Mapping) else space)
        ]
        self.names = list(dict.fromkeys(name for branch in self.branches for name in branch))
        self._branch_choice = Choice(self.branches)
        self._offset = int(len(self.branches) > 1)
        self.size = max(1, self._offset + max(map(len, self.branches)))

    def get_identity(self) -> object:
        return self.branches

    def sample(self, count: int, rng: np.random.Generator) -> Array:
        return rng.random((count, self.size))

    def mutate(self, position: Array, genes: Array, rng: np.random.Generator) -> None:
        position[genes] = rng.random(len(genes))

    def repair(self, proposals: Array, rng: np.random.Generator) -> Array:
        if proposals.dtype.kind not in "biuf" or np.isnan(proposals).any():
            raise InputError("An optimiser must propose numbers from 0 to 1, and no NaN.")
        positions = proposals.astype(float, copy=False)
        return np.clip(positions, 0, 1, out=positions)

    def _get_axes(self, position: Array) -> Iterable[tuple[str, Real | Choice, float]]:
        """Return the name, dimension and coordinate of each axis in the selected branch."""
        branch = self._branch_choice.decode(position[0])
        return zip(branch, branch.values(), position[self._offset :], strict=False)

    def decode(self, position: Array) -> Params:
        return {name: dimension.decode(u) for name, dimension, u in self._get_axes(position)}

    describe = decode

    def get_key(self, position: Array) -> str:
        keys = [dimension.to_key(u) for _, dimension, u in self._get_axes(position)]
        return repr([self._branch_choice.to_key(position[0]), *keys])

    def encode(self, positions: Array) -> Array:
        """Return features for a surrogate model, with each ``Choice`` one-hot encoded."""
        branch = self._branch_choice.encode(positions[:, 0])
        columns = [branch] * self._offset
        for is_active, dimensions in zip(branch.T, self.branches, strict=True):
            for dimension, u in zip(dimensions.values(), positions.T[self._offset :], strict=False):
                columns.append(dimension.encode(u) * is_active[:, None])
        return np.hstack(columns or [branch])

    def make_grid(self, steps: int) -> Iterable[Array]:
        """Yield positions in GridSearchCV's order: by sorted name, the last varying fastest."""
        for branch_u in self._branch_choice.make_grid(steps):
            branch = self._branch_choice.decode(branch_u)
            names = sorted(branch)
            for coordinates in product(*(branch[name].make_grid(steps) for name in names)):
                position = [branch_u] * self._offset
                position += [coordinates[names.index(name)] for name in branch]
                yield np.array(position + [0.0] * (self.size - len(position)))
