"""Keeps other traffic off a runway while an aircraft uses it, and the aircraft off it until it is clear."""

from lanelife.kernel.agents.places import flight_point
from lanelife.kernel.agents.state import ENTERED, FAR, LANDING, Sim, jit
from lanelife.kernel.jit import Row
from lanelife.kernel.traffic.loans import borrow, find_spans, is_clear

CLIMB_SLOPE = 0.11
CLOSES_AT, DECIDES_AT = 30.0, 5.0  # seconds before touchdown
LOW_FINAL, LOW_CLIMB = 150.0, 80.0  # metres in the air at either end of a roll, too low for traffic below
LEAST_HALF_WIDTH, WING_ROOM = 15.0, 3.0
OPEN_SECONDS = 75  # from one use to the next, where traffic crosses
GIVE_UP_SECONDS = 60


@jit.inner
def heed_runway(sim: Sim, slot: int) -> None:
    agent = sim.agents[slot]
    tail, to_go = agent.odometer - agent.length, agent.pivot_at - agent.odometer
    if agent.flags & LANDING and to_go < CLOSES_AT * agent.speed:
        start, end = max(tail, agent.pivot_at - LOW_FINAL), agent.authority + agent.length
        if not _close_runway(sim, slot, start, end) and 0 < to_go < DECIDES_AT * agent.speed:
            _go_around(agent)
    elif agent.flags & ENTERED and agent.slope > 0 and to_go > -LOW_CLIMB:
        if _close_runway(sim, slot, tail, agent.pivot_at + LOW_CLIMB):
            agent.authority = FAR
        elif agent.speed == 0 and sim.clock.tick > agent.spawned_tick + GIVE_UP_SECONDS * sim.clock.rate:
            agent.flags |= LANDING  # so it leaves, as one that has slowed does


@jit.inner
def _close_runway(sim: Sim, slot: int, start: float, end: float) -> bool:
    """Borrows the lanes under part of an aircraft's path, and returns whether they are clear."""
    agent, shape = sim.agents[slot], sim.sweep[0]
    shape.x, shape.y0, shape.z = agent.x + agent.dx * start, agent.y, agent.z + agent.dz * start
    shape.dx, shape.dz, shape.span = agent.dx, agent.dz, end - start
    shape.radius = max(sim.types[agent.type].width / 2 + WING_ROOM, LEAST_HALF_WIDTH)
    has_room = find_spans(sim, 1)
    if sim.run.spans:
        for runway in sim.runways:
            if (runway.x - shape.x) ** 2 + (runway.z - shape.z) ** 2 < runway.length**2:
                runway.free_tick = max(runway.free_tick, sim.clock.tick + OPEN_SECONDS * sim.clock.rate)
        if has_room:
            borrow(sim, slot, False)
    return has_room and is_clear(sim, 0.0)


@jit.inner
def _go_around(agent: Row) -> None:
    agent.y = flight_point(agent)[1]
    agent.slope, agent.pivot_at, agent.authority = CLIMB_SLOPE, agent.odometer, FAR
    agent.flags &= ~LANDING
