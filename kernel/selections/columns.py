"""The compiled reads behind a selection. They wait on memory, so each caches what it can."""

import numpy as np

from lanelife.kernel.agents.draws import IDENTITY, draw, mixed
from lanelife.kernel.agents.legs import leg_at, segment_on
from lanelife.kernel.agents.places import body_pose, shift_at
from lanelife.kernel.agents.prefetching import FETCH_AHEAD, SHIFT_LINE, fetch_for_place
from lanelife.kernel.agents.state import (
    BODY,
    CARRIAGE,
    DRIVE,
    FLIPPED,
    FREE,
    KERNEL_SOURCES,
    REMOVED,
    SPAWNED,
    Sim,
)
from lanelife.kernel.arrays import Array
from lanelife.kernel.graph.records import NONE
from lanelife.kernel.jit import Compiler, Row, Table, Tables, prefetch_line

jit = Compiler(*KERNEL_SOURCES, __file__)

LUCK = 255  # a purpose of draws that the kernel does not use
UNDRAWN = -1.0
MARGIN = 0.001  # short of a segment's end, so that rounding never decides which one a car is on

# The straight piece of lane that a car was last on. A lane change shows as another `shift_end`.
SEGMENT = np.dtype(
    [("id", "i8"), *((name, "f8") for name in ("shift_end", "start_at", "end_at", "x", "z", "dx", "dz"))]
)


class QueryCache(Tables):
    """What one query found last time. It saves work, and never changes an answer."""

    last = Table(
        np.dtype([(name, "i8") for name in ("events", "handovers", "count", "purpose")]), single=True
    )
    wanted = Table("?")  # by type
    slots = Table("i8")  # in order
    ids = Table("i8")
    lucks = Table("f8")  # for the last purpose, or UNDRAWN
    segments = Table(SEGMENT)  # by slot

    # Scratch space.
    strays = Table("i8")  # the rows that have left their segments
    xs = Table("f8")


@jit.entry
def refresh(sim: Sim, cache: QueryCache, anew: bool) -> int:
    """Brings a query's list of agents up to date from the events since.

    Returns its length, or NONE if it is the same.
    """
    last, clock, changed = cache.last, sim.clock, False
    anew |= clock.events - last.events > len(sim.events) or last.handovers != clock.handovers
    for index in range(clock.events if anew else last.events, clock.events):
        event = sim.events[index % len(sim.events)]
        if event.kind in (SPAWNED, REMOVED) and cache.wanted[event.type]:
            anew |= sim.types[event.type].cars > 1  # a train's cars have no events
            changed = True
            if not anew:
                _follow(cache, event)
    if anew:
        _search(sim, cache)
        changed = True
    last.events, last.handovers = clock.events, clock.handovers
    return last.count if changed else NONE


@jit.inner
def _follow(cache: QueryCache, event: Row) -> None:
    slots, ids, lucks, count = cache.slots, cache.ids, cache.lucks, cache.last.count
    place = 0
    for row in range(count):
        place += slots[row] < event.slot
    if event.kind == SPAWNED:
        for row in range(count, place, -1):
            slots[row], ids[row], lucks[row] = slots[row - 1], ids[row - 1], lucks[row - 1]
        slots[place], ids[place], lucks[place] = event.slot, event.agent, UNDRAWN
        cache.last.count += 1
    elif place < count and slots[place] == event.slot:
        for row in range(place, count - 1):
            slots[row], ids[row], lucks[row] = slots[row + 1], ids[row + 1], lucks[row + 1]
        cache.last.count -= 1


@jit.inner
def _search(sim: Sim, cache: QueryCache) -> None:
    count = 0
    for slot in range(sim.clock.slots):
        agent = sim.agents[slot]
        if FREE < agent.kind < BODY and cache.wanted[agent.type]:
            cache.slots[count], cache.ids[count], cache.lucks[count] = slot, agent.id, UNDRAWN
            count += 1
    cache.last.count = count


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
def read_luck(sim: Sim, cache: QueryCache, purpose: int, out: Array) -> None:
    for row in range(len(out)):
        if cache.lucks[row] == UNDRAWN or purpose != cache.last.purpose:
            cache.lucks[row] = draw(_leading(sim, cache.slots[row]).seed, LUCK, purpose)
        out[row] = cache.lucks[row]
    cache.last.purpose = purpose


@jit.entry
def read_luck_by_id(sim: Sim, ids: Array, purpose: int, out: Array) -> None:
    for row in range(len(ids)):
        out[row] = draw(mixed(sim.clock.seed, ids[row] << 8 | IDENTITY), LUCK, purpose)


@jit.inner
def _find_segment(sim: Sim, agent: Row, odometer: float, segment: Row) -> None:
    leg = sim.legs[leg_at(sim, agent, odometer)]
    lane = sim.lanes[leg.lane]
    index = segment_on(sim, leg, odometer)
    a, b = sim.points[index], sim.points[index + 1]
    segment.id, segment.shift_end = agent.id, agent.shift_end
    segment.start_at, segment.end_at = leg.origin + a.s, leg.origin + min(b.s, lane.length) - MARGIN
    if leg.later != NONE:
        segment.end_at = min(segment.end_at, sim.legs[leg.later].origin - MARGIN)
    segment.x, segment.z = a.x, a.z
    segment.dx, segment.dz = (b.x - a.x) / (b.s - a.s), (b.z - a.z) / (b.s - a.s)


@jit.inner
def _middle(agent: Row) -> float:
    """The odometer reading at an agent's middle.

    It is one point of the lane, not a pose's two, so in a bend it lies a little further out.
    """
    return agent.odometer - agent.length / 2


@jit.inner
def _on_segment(agent: Row, segment: Row) -> tuple[float, float]:
    along, aside = _middle(agent) - segment.start_at, shift_at(agent, _middle(agent))
    return (
        segment.x + segment.dx * along - segment.dz * aside,
        segment.z + segment.dz * along + segment.dx * aside,
    )


@jit.inner
def _place_the_steady(sim: Sim, cache: QueryCache, slots: Array, xs: Array, zs: Array) -> int:
    """Places the cars that are still on their cached segments.

    It lists the others as strays, and counts them.
    """
    strays = 0
    for row, slot in enumerate(slots):
        ahead = slots[min(row + FETCH_AHEAD, len(slots) - 1)]
        prefetch_line(sim.agents, ahead, 0)
        prefetch_line(sim.agents, ahead, SHIFT_LINE)
        prefetch_line(cache.segments, ahead, 0)
        agent, segment = sim.agents[slot], cache.segments[slot]
        xs[row], zs[row] = _on_segment(agent, segment)
        is_known = (agent.kind == DRIVE) & (segment.id == agent.id) & (segment.shift_end == agent.shift_end)
        cache.strays[strays] = row
        strays += not (is_known & (_middle(agent) < segment.end_at))
    return strays


@jit.inner
def _stray(cache: QueryCache, slots: Array, index: int, count: int) -> int:
    return slots[cache.strays[min(index, count - 1)]]


@jit.inner
def _place(sim: Sim, cache: QueryCache, slots: Array, xs: Array, zs: Array) -> None:
    count = _place_the_steady(sim, cache, slots, xs, zs)
    for index in range(count):
        fetch_for_place(
            sim,
            _stray(cache, slots, index + 4, count),
            _stray(cache, slots, index + 3, count),
            _stray(cache, slots, index + 2, count),
            _stray(cache, slots, index + 1, count),
        )
        row = cache.strays[index]
        agent, segment = sim.agents[slots[row]], cache.segments[slots[row]]
        if agent.kind == DRIVE:
            _find_segment(sim, agent, _middle(agent), segment)
            xs[row], zs[row] = _on_segment(agent, segment)
        else:
            xs[row], _, zs[row], _, _, _, _ = body_pose(sim, slots[row])


@jit.entry
def read_places(sim: Sim, cache: QueryCache, slots: Array, xs: Array, zs: Array) -> None:
    _place(sim, cache, slots, xs, zs)


@jit.entry
def read_distances(sim: Sim, cache: QueryCache, slots: Array, x: float, z: float, out: Array) -> None:
    _place(sim, cache, slots, cache.xs[: len(slots)], out)
    for row in range(len(slots)):
        out[row] = np.sqrt((cache.xs[row] - x) ** 2 + (out[row] - z) ** 2)  # hypot differs between processors
