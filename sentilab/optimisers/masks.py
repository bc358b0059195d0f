"""The space of subsets of columns."""

from collections.abc import Sequence
from hashlib import blake2b

import numpy as np

from sentilab._utils.types import Array, Params
from sentilab.errors import InputError

UINT16_RANGE = 2**16


def draw_uint16(size: int, rng: np.random.Generator) -> Array:
    """Draw uniform 16-bit integers. Taking four from each 64-bit draw is fast on long masks."""
    return rng.bit_generator.random_raw(-(-size // 4)).view(np.uint16)[:size]


class Masks:
    """Boolean masks of one length, none empty and none with more than ``limit`` bits set.

    Without ``starts``, the initial population is random. Otherwise it is those masks, followed
    by random perturbations of them.
    """

    def __init__(self, size: int, limit: int | None = None, starts: Sequence[Array] = ()) -> None:
        self.size = size
        self.limit = min(limit or size, size)
        self.starts = list(starts)

    def get_identity(self) -> object:
        return self.size, self.limit, self.starts

    def sample(self, count: int, rng: np.random.Generator) -> Array:
        masks = np.empty((count, self.size), bool)
        for row in range(count):
            if not self.starts:
                masks[row] = draw_uint16(self.size, rng) < UINT16_RANGE * min(
                    0.5, self.limit / self.size
                )
                continue
            masks[row] = self.starts[row % len(self.starts)]
            if row >= len(self.starts):  # drop up to a quarter of the bits, and add up to as many
                selected, unselected = np.flatnonzero(masks[row]), np.flatnonzero(~masks[row])
                drop_count = 1 + rng.integers(len(selected) // 4 + 1)
                masks[row, rng.choice(selected, drop_count, replace=False)] = False
                add_count = min(int(rng.integers(drop_count + 1)), len(unselected))
                masks[row, rng.choice(unselected, add_count)] = True
        return masks

    def mutate(self, mask: Array, genes: Array, rng: np.random.Generator) -> None:
        mask[genes] ^= True

    def repair(self, proposals: Array, rng: np.random.Generator) -> Array:
        if proposals.dtype != bool and not np.isin(proposals, (0, 1)).all():
            raise InputError("An optimiser must propose masks of booleans, or of zeros and ones.")
        masks = proposals.astype(bool, copy=False)
        for mask in masks:
            count = np.count_nonzero(mask)
            if count == 0:
                mask[rng.integers(self.size)] = True
            elif count > self.limit:
                mask[rng.choice(np.flatnonzero(mask), count - self.limit, replace=False)] = False
        return masks

    def decode(self, position: Array) -> Array:
        return position.copy()

    def describe(self, position: Array) -> Params:
        return {"n_features": int(np.count_nonzero(position))}

    def get_key(self, position: Array) -> str:
        return blake2b(np.packbits(position).data, digest_size=16).hexdigest()
