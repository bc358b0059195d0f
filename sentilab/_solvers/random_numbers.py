"""Random numbers for compiled loops, from a state that the caller holds."""

import numpy as np

from sentilab._utils.compiled import inline


@inline
def draw_random_integer(limit: int, state: np.uint64) -> tuple[np.int64, np.uint64]:
    """Return an integer in [0, limit), and the linear congruential generator's next state."""
    state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return (np.int64(state >> np.uint64(33)) * limit) >> 31, state
