"""The compiled reads behind a selection. They wait on memory, so each remembers what it can."""

import numpy as np

from lanelife.kernel.engine.draws import draw
from lanelife.kernel.engine.places import body_pose, shift_at
from lanelife.kernel.engine.state import (
    BODY,
    CARRIAGE,
    DRIVE,
    FLIPPED,
    FREE,
    KERB,
    SIREN,
    SOURCES,
    SPAWNED,
    Sim,
)
from lanelife.kernel.graph.arrays import Array
from lanelife.kernel.graph.records import NONE
from lanelife.kernel.graph.sweeps import segment_at
from lanelife.kernel.jit import Compiler, Row, Table, Tables
from lanelife.kernel.traffic.legs import leg_at

jit = Compiler(*SOURCES, __file__)

LUCK = 255  # a purpose of draws that the kernel does not use
MARGIN = 0.001  # short of a segment's end, so that rounding never decides which one a car is on

# The straight piece of lane that a car was last on. A lane change shows as another `shift_end`.
SEGMENT = np.dtype(
    [("id", "i8"), *((name, "f8") for name in ("shift_end", "start_at", "end_at", "x", "z", "dx", "dz"))]
)


class Memory(Tables):
    """What one query found last time. It saves work, and never changes an answer."""

    last = Table(np.dtype([("events", "i8"), ("count", "i8"), ("searched", "?")], align=True), single=True)
    wanted = Table("?")  # by type
    slots = Table("i8")
    segments = Table(SEGMENT)  # by slot


@jit.inner
def _has_newcomers(sim: Sim, memory: Memory) -> bool:
    if not memory.last.searched or sim.clock.events - memory.last.events > len(sim.events):
        return True
    for index in range(memory.last.events, sim.clock.events):
        event = sim.events[index % len(sim.events)]
        if event.kind == SPAWNED and memory.wanted[event.type]:
            return True
    return False


@jit.entry
def select(sim: Sim, memory: Memory, slots: Array, ids: Array) -> int:
    """Neither loop has a branch, which the processor would guess wrong at every find."""
    found, count = memory.last.count, 0
    if _has_newcomers(sim, memory):
        found = 0
        for slot in range(sim.clock.slots):
            memory.slots[found] = slot
            found += memory.wanted[sim.agents[slot].type]
    memory.last.count, memory.last.events, memory.last.searched = found, sim.clock.events, True
    for row in range(found):
        agent = sim.agents[memory.slots[row]]
        slots[count], ids[count] = memory.slots[row], agent.id
        count += (agent.kind != FREE) & (agent.kind != BODY) & memory.wanted[agent.type]
    return count


@jit.entry
def read_brief(
    sim: Sim, slots: Array, speeds: Array, types: Array, seeds: Array, kerbs: Array, sirens: Array
) -> None:
    for row in range(len(slots)):
        own = sim.agents[slots[row]]
        agent = sim.agents[own.lead] if own.kind == CARRIAGE else own
        speeds[row] = -agent.speed if agent.flags & FLIPPED else agent.speed
        types[row], seeds[row] = own.type, agent.seed
        kerbs[row], sirens[row] = agent.flags & KERB != 0, agent.flags & SIREN != 0


@jit.inner
def _find_segment(sim: Sim, agent: Row, odometer: float, segment: Row) -> None:
    leg = sim.legs[leg_at(sim, agent, odometer)]
    lane = sim.lanes[leg.lane]
    index = segment_at(lane, sim.points, odometer - leg.origin)
    a, b = sim.points[index], sim.points[index + 1]
    segment.id, segment.shift_end = agent.id, agent.shift_end
    segment.start_at, segment.end_at = leg.origin + a.s, leg.origin + min(b.s, lane.length) - MARGIN
    if leg.later != NONE:
        segment.end_at = min(segment.end_at, sim.legs[leg.later].origin - MARGIN)
    segment.x, segment.z = a.x, a.z
    segment.dx, segment.dz = (b.x - a.x) / (b.s - a.s), (b.z - a.z) / (b.s - a.s)


@jit.inner
def _place(sim: Sim, memory: Memory, slot: int) -> tuple[float, float]:
    agent = sim.agents[slot]
    if agent.kind != DRIVE:
        x, _, z, _, _, _, _ = body_pose(sim, slot)
        return x, z
    # One point of the lane, not a pose's two: in a bend it lies a little further out.
    middle, segment = agent.odometer - agent.length / 2, memory.segments[slot]
    if segment.id != agent.id or segment.shift_end != agent.shift_end or middle >= segment.end_at:
        _find_segment(sim, agent, middle, segment)
    along, aside = middle - segment.start_at, shift_at(agent, middle)
    return (
        segment.x + segment.dx * along - segment.dz * aside,
        segment.z + segment.dz * along + segment.dx * aside,
    )


@jit.entry
def read_places(sim: Sim, memory: Memory, slots: Array, xs: Array, zs: Array) -> None:
    for row in range(len(slots)):
        xs[row], zs[row] = _place(sim, memory, slots[row])


@jit.entry
def read_distances(sim: Sim, memory: Memory, slots: Array, x: float, z: float, out: Array) -> None:
    for row in range(len(slots)):
        own_x, own_z = _place(sim, memory, slots[row])
        out[row] = np.sqrt((own_x - x) ** 2 + (own_z - z) ** 2)  # hypot differs between processors


@jit.entry
def draw_each(seeds: Array, purpose: int, out: Array) -> None:
    for row in range(len(seeds)):
        out[row] = draw(seeds[row], LUCK, purpose)
