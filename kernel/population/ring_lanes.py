"""Measures the lanes in a ring, band by band, so that places can be drawn on them evenly by length.

A ring is measured from a rounded place, and the result is kept until that changes.
"""

import numpy as np

from lanelife.kernel.agents.bands import aim_band, cell_of, find_bands
from lanelife.kernel.agents.scratch_records import RING_BAND, RING_MEASURE
from lanelife.kernel.agents.state import FLY, Sim, jit
from lanelife.kernel.arrays import starts
from lanelife.kernel.graph.index import CELL
from lanelife.kernel.graph.records import NONE
from lanelife.kernel.jit import Row
from lanelife.kernel.population.sight import LONGEST_LEAD, ring_of

ROUNDING = CELL / 4


def make_ring_bands(sim: Sim) -> None:
    """Makes room for the bands of the present rings."""
    rows = ((2 * sim.rings["far"] + LONGEST_LEAD + ROUNDING) / CELL).astype(np.int64) + 3
    first = starts(rows * np.tile(sim.classes["motion"] != FLY, len(sim.observers)))
    sim.ring_measures, sim.ring_bands = np.zeros(len(rows), RING_MEASURE), np.empty(first[-1], RING_BAND)
    sim.ring_measures["first"] = first[:-1]


@jit.inner
def _chord(measure: Row, far: float, z: float) -> tuple[float, float]:
    """Where a line from west to east enters and leaves a ring, all measured from the observer."""
    lead_x, lead_z = measure.lead_x, measure.lead_z
    if lead_z == 0:
        half = np.sqrt(max(far * far - z * z, 0.0))
        return min(lead_x, 0.0) - half, max(lead_x, 0.0) + half
    # Of the circles along the lead, these two reach furthest each way.
    aside = far * lead_x / np.sqrt(lead_x * lead_x + lead_z * lead_z) * np.sign(lead_z)
    first, last = min(max((z - aside) / lead_z, 0.0), 1.0), min(max((z + aside) / lead_z, 0.0), 1.0)
    west = first * lead_x - np.sqrt(max(far * far - (z - first * lead_z) ** 2, 0.0))
    return west, last * lead_x + np.sqrt(max(far * far - (z - last * lead_z) ** 2, 0.0))


@jit.inner
def _rounded(metres: float) -> float:
    return np.floor(metres / ROUNDING + 0.5) * ROUNDING


@jit.inner
def measure_ring(sim: Sim, row: int, agent_class: int) -> Row:
    """The measure of a ring on the ground, brought up to date."""
    observer, own = sim.observers[row], sim.ring_measures[row * len(sim.classes) + agent_class]
    place = _rounded(observer.x), _rounded(observer.z), _rounded(observer.lead_x), _rounded(observer.lead_z)
    if not own.is_current or place != (own.x, own.z, own.lead_x, own.lead_z):
        own.x, own.z, own.lead_x, own.lead_z = place
        own.is_current = True
        _list_bands(sim, own, sim.classes[agent_class], ring_of(sim, row, agent_class).far)
    return own


@jit.inner
def _list_bands(sim: Sim, own: Row, kind: Row, far: float) -> None:
    """Lists the bands of a ring that have lanes."""
    rows_end, own.metres, own.count = cell_of(own.z + max(own.lead_z, 0.0) + far) + 1, 0.0, 0
    for first_row in range(cell_of(own.z + min(own.lead_z, 0.0) - far), rows_end, len(sim.bands)):
        count = min(rows_end - first_row, len(sim.bands))
        for index in range(count):
            west, east = _chord(own, far, (first_row + index + 0.5) * CELL - own.z)
            aim_band(sim.bands[index], kind.way_class, first_row + index, own.x + west, own.x + east)
        find_bands(sim, count)
        for index in range(count):
            first, end, band = (
                sim.bands[index].first,
                sim.bands[index].end,
                sim.ring_bands[own.first + own.count],
            )
            metres = sim.lane_metres[kind.first_length + end] - sim.lane_metres[kind.first_length + first]
            band.metres, band.first, band.end = own.metres, first, end
            own.metres, own.count = own.metres + metres, own.count + (metres > 0)


@jit.inner
def place_in_ring(sim: Sim, row: int, agent_class: int, share: float) -> tuple[float, int]:
    """The place at a share of a ring's lanes: how far along its piece it is, and that piece or NONE."""
    own = measure_ring(sim, row, agent_class)
    if not own.count:
        return 0.0, NONE
    wanted, found, offset = share * own.metres, own.first, sim.classes[agent_class].first_length
    for index in range(own.first + 1, own.first + own.count):
        found += sim.ring_bands[index].metres <= wanted
    band = sim.ring_bands[found]
    low, left = offset + band.first, band.end - band.first
    goal = sim.lane_metres[low] + (wanted - band.metres)
    while left > 1:
        low, left = low + (left >> 1) * (sim.lane_metres[low + (left >> 1)] <= goal), left - (left >> 1)
    return goal - sim.lane_metres[low], low - offset
