"""Grants an agent the run that it has planned, if that is free and it fits into every queue on it."""

import numpy as np

from lanelife.kernel.agents import draws
from lanelife.kernel.agents.draws import draw
from lanelife.kernel.agents.legs import add_route_leg, alert_follower, can_hold_back, cut_back
from lanelife.kernel.agents.state import (
    BIDDING,
    CROSS_TRAFFIC,
    DRIVE,
    FAR,
    HAS_STOPPED,
    NEVER,
    NO_ROOM,
    STRANDED,
    UNHELD,
    WALK,
    Sim,
    jit,
)
from lanelife.kernel.graph.records import EXIT, LIGHT_RAIL, NONE
from lanelife.kernel.jit import Row
from lanelife.kernel.traffic.bids import BID_AFTER, bid_for_room, note_full, room_to_leave, withdraw_bids
from lanelife.kernel.traffic.gaps import add_waits, choose_gaps
from lanelife.kernel.traffic.locks import would_lock
from lanelife.kernel.traffic.queues import can_clear, fit, let_by, share_roads
from lanelife.kernel.traffic.recklessness import runs_lights
from lanelife.kernel.traffic.right_of_way import obstruction

POLITE, PUSHY = 1.4, 3.0  # the braking that it may ask of the one it merges ahead of
# Seconds by which it means to be through before crossing traffic: looking for a gap, with the right of way,
# and taking its turn after it has found no gap.
GAP_MARGIN, OWN_MARGIN, TURN_MARGIN = 1.5, 0.5, -1.0
RECKLESS_MARGIN = -10.0  # it goes before all who can still stop
# Seconds that it will lose inside a junction. They grow slowly, so that a platoon is let through whole.
GAP_TOLERANCE, TURN_TOLERANCE, TOLERANCE_GROWTH = 0.6, 1.5, 0.3
LAST_IN_LINE_AFTER = 10  # seconds of being overdue
CAR_STANDOFF, WALKERS_STANDOFF = 0.3, 1.0


@jit.inner
def claim_run(sim: Sim, slot: int, patience: int) -> int:
    """Tries to claim the planned run, and returns what holds the agent, if anything.

    For `patience` ticks it looks for a gap, and takes ever smaller ones. Then it takes its turn, for which
    later traffic waits.
    """
    agent, run, clock = sim.agents[slot], sim.run, sim.clock
    since = min(agent.waiting_tick, clock.tick)
    hold, overdue = obstruction(sim, slot), clock.tick - since - patience
    if hold != UNHELD:
        return hold
    if overdue < 0:
        urge = (clock.tick - since) / patience
        hold = _try_run(
            sim, slot, GAP_MARGIN * (1 - urge), GAP_TOLERANCE, POLITE + (PUSHY - POLITE) * urge, False
        )
        run.retry_ticks = min(run.retry_ticks, -overdue)
    else:
        tolerance = TURN_TOLERANCE + TOLERANCE_GROWTH * overdue * clock.dt
        margin = RECKLESS_MARGIN if runs_lights(agent) else TURN_MARGIN if patience else OWN_MARGIN
        hold = _try_run(sim, slot, margin, tolerance, PUSHY, True)
        if hold != UNHELD and run.cuts_in and overdue > LAST_IN_LINE_AFTER * clock.rate:
            hold = _try_run(sim, slot, FAR, FAR, 0.0, True)  # behind everyone, which cannot lock
    if clock.tick - since > BID_AFTER * clock.rate:
        if hold == UNHELD:
            withdraw_bids(sim, agent, since)
        elif run.full_lane != NONE or (agent.kind == DRIVE and overdue > BID_AFTER * clock.rate):
            bid_for_room(sim, agent)
    return hold


@jit.inner
def _try_run(sim: Sim, slot: int, margin: float, tolerance: float, imposed: float, takes_turn: bool) -> int:
    agent, run = sim.agents[slot], sim.run
    run.cuts_in, run.full_lane = False, NONE
    hold = choose_gaps(sim, slot, margin, tolerance) if run.meetings else UNHELD
    if hold != UNHELD:
        return hold
    last, authority, clear_at = agent.last_leg, agent.authority, agent.clear_at
    moved_tick, agent.moved_tick = agent.moved_tick, sim.clock.tick  # those behind may count on it to move
    hold = take_run(sim, slot, imposed, takes_turn)
    spare = room_to_leave(sim, min(agent.waiting_tick, sim.clock.tick))
    if spare and hold == UNHELD and not _leaves_room(sim, agent, spare):
        hold = NO_ROOM
        note_full(sim, sim.steps[run.steps - 1].lane, run.steps - 1)
    if hold == UNHELD:
        add_waits(sim, slot, authority)
        if not (run.cuts_in and would_lock(sim, slot)):
            settle(sim, agent, last)
            return UNHELD
        hold = CROSS_TRAFFIC
    cut_back(sim, agent, last, authority, clear_at)
    agent.moved_tick = moved_tick
    return hold


@jit.inner
def _leaves_room(sim: Sim, agent: Row, metres: float) -> bool:
    """Whether an agent could stand this much further into its last stretch than it needs to."""
    agent.clear_at += metres
    fits = agent.clear_at + agent.length <= agent.authority and can_clear(sim, sim.legs[agent.last_leg])
    agent.clear_at = sim.run.clear_at
    return fits


@jit.inner
def take_run(sim: Sim, slot: int, imposed: float, takes_turn: bool) -> int:
    """Lists the agent on every lane of the planned run. The caller cuts it back if this refuses.

    One that `takes_turn` needs no gap at a merge: it holds back behind those that it cannot go ahead of.
    """
    agent, run = sim.agents[slot], sim.run
    agent.authority, agent.clear_at = run.authority, run.clear_at
    for index in range(run.steps):
        step, leg = sim.steps[index], sim.legs[agent.last_leg]
        hold = UNHELD
        if index:
            leg = add_route_leg(sim, slot, step.lane, step.origin)
            leg.came_from = step.came_from
        if (
            index == run.steps - 1
            and sim.lanes[step.lane].flags & EXIT
            and run.clear_at >= step.origin + step.end
        ):
            leg.release_at = run.clear_at
        if agent.kind == WALK:
            continue
        if index:
            holds_back = takes_turn and can_hold_back(agent, leg)
            if holds_back:
                let_by(sim, agent.last_leg, imposed)
            hold = fit(sim, agent.last_leg, imposed, holds_back)
            if hold == NO_ROOM:
                note_full(sim, step.lane, index)
        elif not can_clear(sim, leg):
            hold = NO_ROOM
        if hold == UNHELD and sim.lanes[step.lane].flags & LIGHT_RAIL:
            hold = share_roads(sim, slot, step, imposed, takes_turn)
        if hold != UNHELD:
            return hold
    return UNHELD


@jit.inner
def settle(sim: Sim, agent: Row, from_leg: int) -> None:
    """Confirms a run that was taken: it resets the agent's waiting, and alerts those behind it."""
    run = sim.run
    agent.dwell_ticks, agent.hops = run.dwell_ticks, agent.hops + run.steps - 1
    agent.hold, agent.attempt, agent.waiting_tick, agent.moved_tick = UNHELD, 0, NEVER, sim.clock.tick
    agent.flags &= ~(HAS_STOPPED | STRANDED | BIDDING)
    if agent.kind == WALK:
        spare = max(run.authority - run.clear_at - agent.length, 0.0)
        agent.standoff = min(WALKERS_STANDOFF * draw(agent.seed, draws.STANDOFF, 0), spare)
        return
    agent.standoff = min(CAR_STANDOFF, max(run.authority - run.clear_at - agent.length, 0.0))
    for first in (from_leg, np.int64(agent.first_shadow)):
        index = first
        while index != NONE:
            alert_follower(sim, sim.legs[index])
            index = sim.legs[index].later
