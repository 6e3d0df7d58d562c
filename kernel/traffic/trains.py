"""Reverses trains at the end of the line, and turns them back from a way that stays taken.

A length of single track is one lane each way, and a train enters one only while the other is empty. It
reverses only with nobody behind it. So two trains never face each other on one track.
"""

from lanelife.kernel.agents.legs import alert_follower, drop_all_legs, new_leg
from lanelife.kernel.agents.places import stretch_around
from lanelife.kernel.agents.state import (
    FAR,
    FLIPPED,
    NEVER,
    NO_WAY,
    RAIL,
    ROUTE,
    STRANDED,
    TURNING_BACK,
    UNHELD,
    Sim,
    jit,
)
from lanelife.kernel.graph.records import CONNECTOR, NONE
from lanelife.kernel.jit import Row

TERMINUS_SECONDS, GIVE_UP_SECONDS, MAKE_WAY_SECONDS = 30, 45, 5


@jit.inner
def can_turn_back(agent: Row, lane: Row) -> bool:
    return agent.kind == RAIL and lane.twin != NONE and not lane.flags & CONNECTOR


@jit.inner
def consider_turning_back(sim: Sim, slot: int) -> None:
    agent, clock = sim.agents[slot], sim.clock
    leg = sim.legs[agent.first_leg]
    lane = sim.lanes[leg.lane]
    if agent.speed > 0 or not can_turn_back(agent, lane) or clock.tick < agent.dwell_until:
        return
    agent.flags &= ~STRANDED
    if not agent.flags & TURNING_BACK:
        stood = (clock.tick - agent.moved_tick) // clock.rate
        if agent.hold == NO_WAY and lane.next_count == 0 and agent.authority - agent.odometer < 2:
            agent.flags |= TURNING_BACK
            if agent.odometer > agent.served_at + agent.length:
                agent.dwell_until = clock.tick + TERMINUS_SECONDS * clock.rate
                return
        elif stood > GIVE_UP_SECONDS or (stood > MAKE_WAY_SECONDS and _leader_turns_back(sim, agent)):
            agent.flags |= TURNING_BACK
    if agent.flags & TURNING_BACK and leg.behind == NONE and agent.odometer - leg.origin <= lane.length:
        _reverse(sim, slot)


@jit.inner
def _leader_turns_back(sim: Sim, agent: Row) -> bool:
    return agent.leader != NONE and bool(sim.agents[agent.leader].flags & TURNING_BACK)


@jit.inner
def _reverse(sim: Sim, slot: int) -> None:
    agent = sim.agents[slot]
    leg = sim.legs[agent.first_leg]
    twin = sim.lanes[leg.lane].twin
    nose = sim.lanes[twin].length - (agent.odometer - agent.length - leg.origin)
    if stretch_around(sim, sim.lanes[twin], nose - agent.length + 0.5, nose - 0.5) == NONE:
        agent.flags |= STRANDED
        return
    drop_all_legs(sim, agent)
    agent.first_leg = agent.last_leg = new_leg(sim, slot, twin, agent.odometer - nose, ROUTE)
    agent.authority, agent.clear_at, agent.line_at = agent.odometer, agent.odometer - agent.length, FAR
    agent.flags ^= FLIPPED | TURNING_BACK
    agent.hold, agent.waiting_tick, agent.moved_tick, agent.dwell_ticks = UNHELD, NEVER, sim.clock.tick, 0
    agent.served_at, agent.ask_at, agent.wake_tick = agent.odometer, agent.odometer, 0
    alert_follower(sim, sim.legs[agent.first_leg])
