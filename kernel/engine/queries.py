"""Finds the nearest lane, agents by id, and the agents that touch a box."""

import numpy as np

from lanelife.kernel.agents.bands import cell_of, pieces_in_band
from lanelife.kernel.agents.places import overlaps
from lanelife.kernel.agents.state import FREE, RIDING, Sim, jit
from lanelife.kernel.arrays import Array
from lanelife.kernel.graph.index import LONGEST_SEGMENT
from lanelife.kernel.graph.records import NONE
from lanelife.kernel.population.placing import WRONG_WAY, suits


@jit.inner
def nearest(
    sim: Sim, way_class: int, type_index: int, x: float, z: float, dx: float, dz: float, radius: float
) -> tuple[int, float, float]:
    """The nearest lane that suits a type (or any), where along it, and how far off. dx, dz may be zero."""
    best, along, distance, least = NONE, 0.0, radius, np.inf
    reach = radius + LONGEST_SEGMENT
    for row in range(cell_of(z - reach), cell_of(z + reach) + 1):
        first, end = pieces_in_band(sim, way_class, row, x - reach, x + reach)
        for index in range(first, end):
            piece = sim.pieces[index]
            a, b = sim.points[piece.point], sim.points[piece.point + 1]
            span = b.s - a.s
            ux, uz = (b.x - a.x) / span, (b.z - a.z) / span
            t = min(max((x - a.x) * ux + (z - a.z) * uz, 0.0), span)
            off_x, off_z = a.x + ux * t - x, a.z + uz * t - z
            off = np.sqrt(off_x * off_x + off_z * off_z)
            score = off + WRONG_WAY * (dx * dx + dz * dz - dx * ux - dz * uz) / 2
            if (
                off <= radius
                and score < least
                and (type_index == NONE or suits(sim, type_index, sim.lanes[piece.lane], False))
            ):
                best, along, distance, least = piece.lane, a.s + t, off, score
    return best, along, distance


@jit.entry
def nearest_lane(
    sim: Sim, way_class: int, type_index: int, x: float, z: float, dx: float, dz: float, radius: float
) -> tuple[int, float, float]:
    return nearest(sim, way_class, type_index, x, z, dx, dz, radius)


@jit.entry
def find_slots(sim: Sim, ids: Array, table: Array, slots: Array) -> None:
    """Finds the slot of each id, or NONE.

    `table` is scratch, filled with NONE, whose size is a power of two well above the number of ids.
    """
    mask = len(table) - 1
    for row in range(len(ids)):
        at = ids[row] & mask
        while table[at] != NONE:
            at = (at + 1) & mask
        table[at], slots[row] = row, NONE
    for slot in range(sim.clock.slots):
        agent = sim.agents[slot]
        at = agent.id & mask
        while table[at] != NONE:
            if ids[table[at]] == agent.id and agent.kind != FREE:
                slots[table[at]] = slot
            at = (at + 1) & mask


@jit.entry
def touches(
    sim: Sim,
    slots: Array,
    x: float,
    y: float,
    z: float,
    dx: float,
    dz: float,
    length: float,
    width: float,
    out: Array,
) -> None:
    for row in range(len(slots)):
        is_out = not sim.agents[slots[row]].orders & RIDING
        out[row] = is_out and overlaps(sim, slots[row], x, y, z, dx, dz, length, width)
