"""Decides when an agent asks to drive further, and what it does when it is refused."""

import numpy as np

from lanelife.kernel.agents.state import (
    BIDDING,
    CROSS_TRAFFIC,
    FAR,
    HAS_STOPPED,
    NO_ROOM,
    NO_WAY,
    QUEUE,
    RAIL,
    RED_LIGHT,
    SIGN,
    SIREN,
    STRANDED,
    UNHELD,
    WALK,
    Sim,
    jit,
)
from lanelife.kernel.graph.records import LIGHT, NONE, STOP_SIGN
from lanelife.kernel.jit import Row
from lanelife.kernel.traffic.bids import bid_through_red
from lanelife.kernel.traffic.grants import claim_run
from lanelife.kernel.traffic.lights import AT_THE_LINE, CLEARING_SECONDS, light_phase
from lanelife.kernel.traffic.motion import least_seconds, stopping_distance
from lanelife.kernel.traffic.queues import is_queued
from lanelife.kernel.traffic.recklessness import runs_lights
from lanelife.kernel.traffic.retries import IDLE_SECONDS, retry_after, retry_soon
from lanelife.kernel.traffic.right_of_way import lights_allow, walkers_light
from lanelife.kernel.traffic.runs import plan_run
from lanelife.kernel.traffic.trains import can_turn_back

# Traffic with priority claims seconds ahead, so that traffic that gives way, and asks at the line, sees it.
LEAD_SECONDS, TRAIN_LEAD_SECONDS = 1.3, 3.0
LEAST_HORIZON, WALKERS_HORIZON, GIVE_WAY_HORIZON = 6.0, 1.8, 13.0
ROUNDABOUT_HORIZON = 3.0  # the traffic on a ring comes from behind the island, so it is seen late
LAST_CHANCE = 1.0  # seconds before the end of a green, from which a turn across traffic takes its turn
LATE_START = 1.0  # seconds into a green that a turn across traffic leaves to those going straight on
SLOW_START = 4.0  # seconds into a green that a player at the line is given, before cars go round
GIVE_WAY_PATIENCE, WALKERS_PATIENCE = 30, 8  # seconds of looking for a gap
LIGHTS_PATIENCE = 50  # seconds, after which a run no longer needs all its lights green at once
DETOUR_AFTER = 4  # seconds without room before it tries another exit
SHORTEST_REST = 4.0
SPARE_LEGS = SPARE_WAITS = 1024
RUNS_AT_ONCE, ATTEMPTS = 16, 60_000
EARLY_SECONDS = 0.1  # it asks now, to save thinking again at once


@jit.inner
def horizon(agent: Row, speed: float) -> float:
    """How far ahead an agent wants its authority to reach at a speed."""
    if agent.kind == WALK:
        return WALKERS_HORIZON + agent.standoff + 1.0
    lead = TRAIN_LEAD_SECONDS if agent.kind == RAIL else LEAD_SECONDS
    return LEAST_HORIZON + stopping_distance(agent, speed) + speed * lead


@jit.inner
def _heed_control(sim: Sim, agent: Row) -> tuple[int, float, float]:
    """Checks the light or sign at the end of an agent's authority.

    Gives the hold, if any, and the seconds of green that have passed and that are left.
    """
    leg, sim.run.next_green = sim.legs[agent.last_leg], 0
    lane = sim.lanes[leg.lane]
    if runs_lights(agent):
        return UNHELD, FAR, FAR
    for row in range(lane.first_stretch, lane.first_stretch + lane.stretch_count):
        stretch = sim.stretches[row]
        if abs(leg.origin + stretch.end - agent.authority) > 0.01:
            continue
        if stretch.control == LIGHT:
            green, sim.run.next_green = light_phase(sim, stretch)
            kept_waiting = agent.hold == CROSS_TRAFFIC and agent.authority - agent.odometer < AT_THE_LINE
            if green <= (-CLEARING_SECONDS * sim.clock.rate if kept_waiting else 0):
                agent.wake_tick = min(agent.wake_tick, sim.clock.tick + sim.run.next_green)
                return RED_LIGHT, 0.0, 0.0
            agent.line_at = min(agent.line_at, agent.authority)
            return UNHELD, stretch.green - green * sim.clock.dt, green * sim.clock.dt
        if stretch.control == STOP_SIGN and not agent.flags & HAS_STOPPED:
            if agent.speed == 0 and agent.authority - agent.odometer < AT_THE_LINE:
                agent.flags |= HAS_STOPPED
            retry_after(sim, least_seconds(agent, agent.authority - AT_THE_LINE - agent.odometer))
            return SIGN, 0.0, 0.0
    return UNHELD, FAR, FAR


@jit.inner
def _patience(sim: Sim, agent: Row, on_own_light: bool) -> int:
    if agent.kind == RAIL or agent.flags & SIREN or runs_lights(agent):
        return 0
    if agent.kind == WALK:
        return 0 if on_own_light else WALKERS_PATIENCE
    return GIVE_WAY_PATIENCE if sim.run.yields and not sim.run.rolling else 0


@jit.inner
def _has_rows(sim: Sim) -> bool:
    clock = sim.clock
    return clock.legs_used + SPARE_LEGS <= len(sim.legs) and clock.waits_used + SPARE_WAITS <= len(sim.waits)


@jit.inner
def plan_past(sim: Sim, agent: Row, place: float, is_patient: bool) -> bool:
    """Plans a run that ends beyond a place, for a detour. Returns whether there is one, with no red light."""
    hold, green_age, green_left = _heed_control(sim, agent)
    if hold == RED_LIGHT or (
        hold == UNHELD and (green_left < LAST_CHANCE or (is_patient and green_age < SLOW_START))
    ):
        return False
    found = _has_rows(sim) and plan_run(sim, agent, agent.length)
    if found and sim.run.authority < place:
        found = plan_run(sim, agent, place - sim.run.clear_at)
    return found and sim.run.authority >= place and lights_allow(sim)


@jit.inner
def _ask(sim: Sim, slot: int) -> int:
    agent, run, clock = sim.agents[slot], sim.run, sim.clock
    retry_soon(sim)
    hold, green_age, green_left = _heed_control(sim, agent)
    if hold != UNHELD:
        if hold == RED_LIGHT and agent.flags & BIDDING and plan_run(sim, agent, agent.length):
            bid_through_red(sim, agent)
        return hold
    if agent.kind != WALK and is_queued(sim, agent):
        return QUEUE
    waited = max(clock.tick - agent.waiting_tick, 0)
    # One that is too long for every stretch within reach settles in the end for sticking out of one.
    lane = sim.lanes[sim.legs[agent.last_leg].lane]
    desperate = agent.hold == NO_WAY and waited > clock.deadlock_ticks and not can_turn_back(agent, lane)
    length = min(agent.length, SHORTEST_REST) if desperate else agent.length
    if not _has_rows(sim) or not plan_run(sim, agent, length):
        return NO_WAY
    if desperate:
        run.clear_at = min(run.clear_at, run.authority - agent.length)
    agent.turn = run.turn
    if run.yields and not run.rolling and not runs_lights(agent):
        sees_at = agent.authority - (ROUNDABOUT_HORIZON if run.circles else GIVE_WAY_HORIZON)
        if agent.odometer < sees_at:
            agent.ask_at = sees_at
            return UNHELD
        if green_age < LATE_START:
            return CROSS_TRAFFIC
    on_own_light = False
    if waited < LIGHTS_PATIENCE * clock.rate and not runs_lights(agent):
        if agent.kind == WALK:
            hold, on_own_light = walkers_light(sim)
        if hold != UNHELD or not lights_allow(sim):
            return SIGN
    patience = 0 if green_left < LAST_CHANCE else _patience(sim, agent, on_own_light)
    return claim_run(sim, slot, patience * clock.rate)


@jit.inner
def _wake_to_ask(agent: Row, due_at: float) -> None:
    """Sets the place at which an agent next considers asking.

    Its horizon grows as it gathers speed, so it looks again once it could be within one.
    """
    if agent.ask_at > agent.odometer and agent.ask_at >= due_at:
        agent.wake_at = min(agent.wake_at, agent.ask_at)
        return
    fastest = min(np.sqrt(agent.wish_squared), agent.speed + IDLE_SECONDS * agent.max_accel)
    earliest = min(agent.authority - horizon(agent, fastest + agent.max_accel), due_at)
    # Halfway, since the two meet somewhere between.
    agent.wake_at = min(
        agent.wake_at, max(earliest, (agent.odometer + due_at) / 2, min(agent.odometer + 5, due_at))
    )


@jit.inner
def extend_authority(sim: Sim, slot: int) -> None:
    """Claims runs for an agent until its authority reaches its horizon, or it is refused."""
    agent, clock, hold = sim.agents[slot], sim.clock, UNHELD
    for _ in range(RUNS_AT_ONCE):
        if hold != UNHELD or agent.dwell_ticks:
            break
        due_at = agent.authority - horizon(agent, agent.speed + agent.max_accel)
        if agent.odometer < max(due_at - EARLY_SECONDS * agent.speed, agent.ask_at):
            _wake_to_ask(agent, due_at)
            break
        hold = _ask(sim, slot)
    agent.hold = hold
    if hold not in (
        UNHELD,
        RED_LIGHT,
        QUEUE,
    ):  # the one ahead in a queue wakes it
        agent.waiting_tick = min(agent.waiting_tick, clock.tick)
        if hold == NO_ROOM:  # it may try another way
            retry_soon(sim)
        agent.wake_tick = min(agent.wake_tick, clock.tick + sim.run.retry_ticks)
        waited = clock.tick - agent.waiting_tick
        patience = DETOUR_AFTER * clock.rate if agent.goal == NONE else 2 * clock.deadlock_ticks
        if hold == NO_WAY or (hold == NO_ROOM and (agent.kind == RAIL or waited > patience)):
            agent.attempt = agent.attempt % ATTEMPTS + 1
        elif hold == CROSS_TRAFFIC and waited > 2 * clock.deadlock_ticks + patience:
            agent.attempt = waited // clock.deadlock_ticks % ATTEMPTS
        if hold == NO_WAY and agent.speed == 0 and not agent.flags & BIDDING:  # who has another way
            ends = sim.lanes[sim.legs[agent.last_leg].lane].next_count == 0
            agent.flags |= STRANDED if waited > (2 * clock.rate if ends else 2 * clock.deadlock_ticks) else 0
