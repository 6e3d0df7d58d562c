"""Random numbers, as hashes of a seed, a purpose and a counter.

So one agent's draws never disturb another's.
"""

import numpy as np

from lanelife.kernel.agents.state import jit

TURN, WISH, TEMPER, COLOR, DWELL, PAUSE, STANDOFF, SPOT, KIND, FLIGHT, IDENTITY, QUEUE = range(12)
BAY = 32


@jit.inner
def mixed(seed: np.uint64, value: int) -> np.uint64:
    """Derives a new seed from a seed and a number, by SplitMix64."""
    key = (seed ^ np.uint64(value)) + np.uint64(0x9E3779B97F4A7C15)
    key = (key ^ (key >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    key = (key ^ (key >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return key ^ (key >> np.uint64(31))


@jit.inner
def draw(seed: np.uint64, purpose: int, counter: int) -> float:
    """A random number, uniform from 0 up to 1."""
    return float(mixed(seed, counter << 8 | purpose) >> np.uint64(11)) * 2.0**-53
