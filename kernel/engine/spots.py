"""A spatial hash of those that are in no lane's queue: bodies, parked and passing cars, and props."""

import numpy as np

from lanelife.kernel.agents.state import Sim, jit
from lanelife.kernel.arrays import Array
from lanelife.kernel.graph.records import NONE

SPOT_CELL = 16.0


@jit.inner
def spot_cell(metres: float) -> int:
    return int(np.floor(metres / SPOT_CELL))


@jit.inner
def bucket_of(buckets: Array, column: int, row: int) -> int:
    return (column * 73856093 + row * 19349663) & (len(buckets) - 1)


@jit.inner
def clear_spots(buckets: Array) -> None:
    for bucket in range(len(buckets)):
        buckets[bucket] = NONE


@jit.inner
def file_spot(buckets: Array, spots: Array, index: int, slot: int, x: float, z: float) -> None:
    spot, bucket = spots[index], bucket_of(buckets, spot_cell(x), spot_cell(z))
    spot.slot, spot.x, spot.z, spot.next, buckets[bucket] = slot, x, z, buckets[bucket], index


@jit.inner
def size_of(sim: Sim, slot: int) -> float:
    """A length that an agent's footprint fits in, whichever way it faces."""
    kind = sim.types[sim.agents[slot].type]
    return kind.length + kind.width
