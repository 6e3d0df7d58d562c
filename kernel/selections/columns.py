"""The compiled reads behind a selection. They wait on memory, so each remembers what it can."""

import numpy as np

from lanelife.kernel.engine.draws import draw
from lanelife.kernel.engine.fetching import SEED_LINE, SHIFT_LINE
from lanelife.kernel.engine.places import body_pose, shift_at
from lanelife.kernel.engine.state import (
    BODY,
    CARRIAGE,
    CONTACT,
    DRIVE,
    FLIPPED,
    FREE,
    REMOVED,
    SOURCES,
    SPAWNED,
    Sim,
)
from lanelife.kernel.graph.arrays import Array
from lanelife.kernel.graph.records import NONE
from lanelife.kernel.graph.sweeps import segment_at
from lanelife.kernel.jit import Compiler, Row, Table, Tables, prefetch_line
from lanelife.kernel.traffic.legs import leg_at

jit = Compiler(*SOURCES, __file__)

LUCK = 255  # a purpose of draws that the kernel does not use
FETCH_AHEAD = 16  # rows
MARGIN = 0.001  # short of a segment's end, so that rounding never decides which one a car is on

# The straight piece of lane that a car was last on. A lane change shows as another `shift_end`.
SEGMENT = np.dtype(
    [("id", "i8"), *((name, "f8") for name in ("shift_end", "start_at", "end_at", "x", "z", "dx", "dz"))]
)


class Memory(Tables):
    """What one query found last time. It saves work, and never changes an answer."""

    last = Table(np.dtype([(name, "i8") for name in ("events", "alive", "count")]), single=True)
    wanted = Table("?")  # by type
    slots = Table("i8")  # in order
    ids = Table("i8")
    segments = Table(SEGMENT)  # by slot


@jit.entry
def refresh(sim: Sim, memory: Memory, anew: bool) -> int:
    """Brings the list up to date, from the events since. Returns its length, or NONE if it is the same."""
    last, clock, changed = memory.last, sim.clock, False
    anew |= clock.events - last.events > len(sim.events)
    for index in range(clock.events if anew else last.events, clock.events):
        event = sim.events[index % len(sim.events)]
        last.alive += int(event.kind == SPAWNED) - int(event.kind == REMOVED)
        if event.kind != CONTACT and memory.wanted[event.type]:
            anew |= sim.types[event.type].cars > 1  # a train's cars have no events
            changed = True
            if not anew:
                _follow(memory, event)
    if anew or last.alive != clock.alive:  # a player has taken one over
        _search(sim, memory)
        changed = True
    last.events, last.alive = clock.events, clock.alive
    return last.count if changed else NONE


@jit.inner
def _follow(memory: Memory, event: Row) -> None:
    slots, ids, count = memory.slots, memory.ids, memory.last.count
    if event.kind == SPAWNED:
        row = count
        while row and slots[row - 1] > event.slot:
            slots[row], ids[row] = slots[row - 1], ids[row - 1]
            row -= 1
        slots[row], ids[row], memory.last.count = event.slot, event.agent, count + 1
    else:
        kept = 0
        for row in range(count):
            slots[kept], ids[kept] = slots[row], ids[row]
            kept += slots[row] != event.slot
        memory.last.count = kept


@jit.inner
def _search(sim: Sim, memory: Memory) -> None:
    count = 0
    for slot in range(sim.clock.slots):
        agent = sim.agents[slot]
        if agent.kind != FREE and agent.kind != BODY and memory.wanted[agent.type]:
            memory.slots[count], memory.ids[count] = slot, agent.id
            count += 1
    memory.last.count = count


@jit.inner
def _leading(sim: Sim, slot: int) -> Row:
    agent = sim.agents[slot]
    return sim.agents[agent.lead] if agent.kind == CARRIAGE else agent


@jit.entry
def read_speeds(sim: Sim, slots: Array, out: Array) -> None:
    for row in range(len(slots)):
        agent = _leading(sim, slots[row])
        out[row] = -agent.speed if agent.flags & FLIPPED else agent.speed


@jit.entry
def read_flag(sim: Sim, slots: Array, flag: int, out: Array) -> None:
    for row in range(len(slots)):
        out[row] = _leading(sim, slots[row]).flags & flag != 0


@jit.entry
def read_types(sim: Sim, slots: Array, out: Array) -> None:
    for row in range(len(slots)):
        out[row] = sim.agents[slots[row]].type


@jit.entry
def read_luck(sim: Sim, slots: Array, purpose: int, out: Array) -> None:
    for row in range(len(slots)):
        prefetch_line(sim.agents, slots[min(row + FETCH_AHEAD, len(slots) - 1)], SEED_LINE)
        out[row] = draw(_leading(sim, slots[row]).seed, LUCK, purpose)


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


@jit.inner
def _fetch(sim: Sim, memory: Memory, slots: Array, row: int) -> None:
    slot = slots[min(row + FETCH_AHEAD, len(slots) - 1)]
    prefetch_line(sim.agents, slot, 0)
    prefetch_line(sim.agents, slot, SHIFT_LINE)
    prefetch_line(memory.segments, slot, 0)


@jit.entry
def read_places(sim: Sim, memory: Memory, slots: Array, xs: Array, zs: Array) -> None:
    for row in range(len(slots)):
        _fetch(sim, memory, slots, row)
        xs[row], zs[row] = _place(sim, memory, slots[row])


@jit.entry
def read_distances(sim: Sim, memory: Memory, slots: Array, x: float, z: float, out: Array) -> None:
    for row in range(len(slots)):
        _fetch(sim, memory, slots, row)
        own_x, own_z = _place(sim, memory, slots[row])
        out[row] = np.sqrt((own_x - x) ** 2 + (own_z - z) ** 2)  # hypot differs between processors
