"""Counts what each ring holds, and removes the agents that no ring wants."""

from lanelife.kernel.engine.places import flight_point, route_point
from lanelife.kernel.engine.roster import remove
from lanelife.kernel.engine.state import (
    DEAD_END,
    FLY,
    FREE,
    NO_TRIP,
    OUT_OF_RANGE,
    OVER_CAP,
    PINNED,
    STRANDED,
    STUCK,
    Sim,
    jit,
)
from lanelife.kernel.graph.records import NONE
from lanelife.kernel.jit import Row
from lanelife.kernel.population.sight import first_watch, is_seen, next_watch, ring_of, squared_distance

CROWDED_SHARE, CROWDED_EXTRA = 1.3, 4  # a ring this far over its target sheds agents
JAMMED_SECONDS = 20  # removing these would hide a jam, so a ring just over its cap sheds others
WELL_OVER = 1.2


@jit.inner
def where(sim: Sim, agent: Row) -> tuple[float, float]:
    if agent.kind == FLY:
        x, _, z = flight_point(agent)
        return x, z
    if agent.placed_at != agent.odometer:
        agent.x, _, agent.z, _, _ = route_point(sim, agent, agent.odometer - agent.length / 2)
        agent.placed_at = agent.odometer
    return agent.x, agent.z


@jit.inner
def count_in_rings(sim: Sim, agent_class: int, x: float, z: float, change: int) -> bool:
    """An agent counts against every ring that holds it. Returns whether any does."""
    index, held = first_watch(sim, agent_class, x, z), False
    while index != NONE:
        row = sim.watches[index].observer
        ring, distance = ring_of(sim, row, agent_class), squared_distance(sim.observers[row], x, z)
        if distance <= ring.keep * ring.keep:
            ring.held += change
            ring.within += change if distance <= ring.far * ring.far else 0
            sim.observers[row].held += change
            held = True
        index = next_watch(sim, index)
    return held


@jit.inner
def take_census(sim: Sim) -> None:
    for ring in sim.rings:
        ring.held = ring.within = 0
    for observer in sim.observers:
        observer.held = 0
    for slot in range(sim.clock.slots):
        agent = sim.agents[slot]
        if not FREE < agent.kind <= FLY:
            continue
        x, z = where(sim, agent)
        reason = NONE
        if not count_in_rings(sim, agent.agent_class, x, z, 1) and len(sim.observers):
            reason = OUT_OF_RANGE
        elif agent.flags & STRANDED:
            reason = DEAD_END
        elif (
            agent.kind != FLY
            and agent.steered_speed < 0
            and sim.clock.tick - agent.moved_tick > sim.clock.stuck_ticks
        ):
            reason = STUCK
        if reason != NONE and agent.trip == NO_TRIP:
            _remove_unseen(sim, slot, x, z, reason)


@jit.inner
def _remove_unseen(sim: Sim, slot: int, x: float, z: float, reason: int) -> bool:
    agent = sim.agents[slot]
    if reason != OUT_OF_RANGE and is_seen(sim, agent.agent_class, x, z, agent.length):
        return False
    count_in_rings(sim, agent.agent_class, x, z, -1)
    remove(sim, slot, reason)
    return True


@jit.inner
def is_crowded(ring: Row) -> bool:
    return ring.within > ring.target * CROWDED_SHARE + CROWDED_EXTRA


@jit.inner
def shed(sim: Sim, share: int, evictions: int) -> None:
    """Removes agents that every ring round them has too many of, and up to `evictions` from the rich."""
    for slot in range(sim.clock.slots - 1, -1, -1):
        agent = sim.agents[slot]
        if not FREE < agent.kind <= FLY or agent.flags & PINNED:
            continue
        x, z = where(sim, agent)
        jammed = agent.kind != FLY and sim.clock.tick - agent.moved_tick > JAMMED_SECONDS * sim.clock.rate
        index, surplus, rich = first_watch(sim, agent.agent_class, x, z), True, evictions > 0
        while index != NONE and (surplus or rich):
            row = sim.watches[index].observer
            ring, distance = ring_of(sim, row, agent.agent_class), squared_distance(sim.observers[row], x, z)
            if distance <= ring.keep * ring.keep:
                crowded = is_crowded(ring) and distance <= ring.far * ring.far and not jammed
                surplus &= crowded or ring.held > ring.max * (WELL_OVER if jammed else 1.0)
                rich &= sim.observers[row].held > share
            index = next_watch(sim, index)
        if (surplus or rich) and _remove_unseen(sim, slot, x, z, OVER_CAP):
            evictions -= 1
