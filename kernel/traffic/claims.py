"""Asking for more authority, and what an agent does when it is refused."""

import numpy as np

from lanelife.kernel.engine import draws
from lanelife.kernel.engine.draws import draw
from lanelife.kernel.engine.state import (
    CROSS_TRAFFIC,
    DEFERRING,
    FAR,
    HAS_STOPPED,
    NEVER,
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
from lanelife.kernel.graph.records import EXIT, LIGHT, LIGHT_RAIL, NONE, STOP_SIGN
from lanelife.kernel.jit import Row
from lanelife.kernel.traffic.deferring import grant_order
from lanelife.kernel.traffic.legs import add_route_leg, alert_follower, cut_back
from lanelife.kernel.traffic.lights import AT_THE_LINE, CLEARING_SECONDS, light_phase
from lanelife.kernel.traffic.motion import least_seconds, stopping_distance
from lanelife.kernel.traffic.right_of_way import (
    bid,
    bid_for_room,
    can_defer,
    lights_allow,
    obstruction,
    retry_after,
    retry_soon,
    walkers_light,
    withdraw_bid,
)
from lanelife.kernel.traffic.room import can_clear, fit, is_queued, share_roads
from lanelife.kernel.traffic.runs import plan_run

# Right of way is a matter of who claims first: traffic with priority claims seconds ahead, and traffic
# that gives way only at the line.
LEAD_SECONDS, TRAIN_LEAD_SECONDS = 1.3, 3.0
LEAST_HORIZON, WALKERS_HORIZON, GIVE_WAY_HORIZON = 6.0, 1.8, 13.0
LATE_START = 1.0  # seconds into a green that a turn across traffic leaves to those going straight on
GIVE_WAY_PATIENCE, WALKERS_PATIENCE, TRAINS_SENIORITY = 12, 8, -60  # seconds before it asks others to wait
LIGHTS_PATIENCE = 50  # seconds, after which a run no longer needs all its lights green at once
DETOUR_AFTER = 4  # seconds without room before it tries another exit
POLITE, PUSHY = 1.2, 2.6  # the braking that it may ask of the one it merges ahead of
SHORTEST_REST = 4.0
CAR_STANDOFF, WALKERS_STANDOFF = 0.3, 1.0
SPARE_LEGS = 1024
IDLE_SECONDS = 6  # the longest that an agent goes without thinking
RUNS_AT_ONCE, ATTEMPTS = 16, 60_000
EARLY_SECONDS = 0.1  # it asks now, to save thinking again at once


@jit.inner
def horizon(agent: Row, speed: float) -> float:
    if agent.kind == WALK:
        return WALKERS_HORIZON + agent.standoff + 1.0
    lead = TRAIN_LEAD_SECONDS if agent.kind == RAIL else LEAD_SECONDS
    return LEAST_HORIZON + stopping_distance(agent, speed) + speed * lead


@jit.inner
def _would_tangle(sim: Sim, agent: Row, leg: Row, joins: bool) -> bool:
    """Whether a place in this queue could make an earlier grant wait for a later one."""
    if leg.ahead != NONE and sim.agents[sim.legs[leg.ahead].agent].flags & DEFERRING:
        if sim.run.exposed and joins and sim.legs[leg.ahead].agent != agent.leader:
            return True
        sim.run.follows_deferrer = True
    waits = sim.run.defers or sim.run.follows_deferrer or agent.flags & DEFERRING != 0
    return joins and waits and leg.behind != NONE


@jit.inner
def take_run(sim: Sim, slot: int, imposed: float) -> int:
    """Lists the agent on every lane of the planned run. The caller cuts it back if this refuses."""
    agent, run = sim.agents[slot], sim.run
    agent.authority, agent.clear_at, run.follows_deferrer = run.authority, run.clear_at, False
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
        if agent.kind != WALK:
            hold = fit(sim, agent.last_leg, imposed) if index else UNHELD if can_clear(sim, leg) else NO_ROOM
            if hold == UNHELD and _would_tangle(sim, agent, leg, index > 0):
                hold = CROSS_TRAFFIC
        if hold == UNHELD and sim.lanes[step.lane].flags & LIGHT_RAIL:
            hold = share_roads(sim, slot, step, imposed)
        if hold != UNHELD:
            return hold
    return UNHELD


@jit.inner
def settle(sim: Sim, agent: Row, from_leg: int) -> None:
    """Makes a taken run the agent's own."""
    run = sim.run
    agent.dwell_ticks, agent.hops = run.dwell_ticks, agent.hops + run.steps - 1
    agent.hold, agent.attempt, agent.waiting_tick, agent.moved_tick = UNHELD, 0, NEVER, sim.clock.tick
    agent.flags = agent.flags & ~(HAS_STOPPED | STRANDED) | (DEFERRING if run.follows_deferrer else 0)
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


@jit.inner
def _heed_control(sim: Sim, agent: Row) -> tuple[int, float]:
    """The light or sign at the end of its authority: whether it holds the agent, and a green's age."""
    leg = sim.legs[agent.last_leg]
    lane = sim.lanes[leg.lane]
    for row in range(lane.first_stretch, lane.first_stretch + lane.stretch_count):
        stretch = sim.stretches[row]
        if abs(leg.origin + stretch.end - agent.authority) > 0.01:
            continue
        if stretch.control == LIGHT:
            green, until_green = light_phase(sim, stretch)
            kept_waiting = agent.hold == CROSS_TRAFFIC and agent.authority - agent.odometer < AT_THE_LINE
            if green <= (-CLEARING_SECONDS * sim.clock.rate if kept_waiting else 0):
                agent.wake_tick = min(agent.wake_tick, sim.clock.tick + until_green)
                return RED_LIGHT, 0.0
            agent.line_at = min(agent.line_at, agent.authority)
            return UNHELD, stretch.green - green * sim.clock.dt
        if stretch.control == STOP_SIGN and not agent.flags & HAS_STOPPED:
            if agent.speed == 0 and agent.authority - agent.odometer < AT_THE_LINE:
                agent.flags |= HAS_STOPPED
            retry_after(sim, least_seconds(agent, agent.authority - AT_THE_LINE - agent.odometer))
            return SIGN, 0.0
    return UNHELD, FAR


@jit.inner
def _patience(sim: Sim, agent: Row, on_own_light: bool) -> int:
    if agent.kind == RAIL or agent.flags & SIREN:
        return TRAINS_SENIORITY
    if agent.kind == WALK:
        return 0 if on_own_light else WALKERS_PATIENCE
    return GIVE_WAY_PATIENCE if sim.run.yields and not sim.run.rolling else 0


@jit.inner
def _ask(sim: Sim, slot: int) -> int:
    agent, run, clock = sim.agents[slot], sim.run, sim.clock
    retry_soon(sim)
    hold, green_age = _heed_control(sim, agent)
    if hold != UNHELD:
        return hold
    if agent.kind != WALK and is_queued(sim, agent):
        return QUEUE
    waited = max(clock.tick - agent.waiting_tick, 0)
    # One that is too long for every stretch within reach settles in the end for sticking out of one.
    desperate = agent.hold == NO_WAY and waited > clock.deadlock_ticks
    length = min(agent.length, SHORTEST_REST) if desperate else agent.length
    if clock.legs_used + SPARE_LEGS > len(sim.legs) or not plan_run(sim, agent, length):
        return NO_WAY
    if desperate:
        run.clear_at = min(run.clear_at, run.authority - agent.length)
    agent.turn = run.turn
    if run.yields and not run.rolling:
        if agent.odometer < agent.authority - GIVE_WAY_HORIZON:
            agent.ask_at = agent.authority - GIVE_WAY_HORIZON
            return UNHELD
        if green_age < LATE_START:
            return CROSS_TRAFFIC
    on_own_light = False
    if waited < LIGHTS_PATIENCE * clock.rate:
        if agent.kind == WALK:
            hold, on_own_light = walkers_light(sim)
        if hold != UNHELD or not lights_allow(sim):
            return SIGN
    since = min(agent.waiting_tick, clock.tick) + _patience(sim, agent, on_own_light) * clock.rate
    run.defers, run.passes_walker, run.exposed = False, False, agent.odometer - agent.length < agent.clear_at
    hold, impatient = obstruction(sim, slot, since), since <= clock.tick
    if not impatient:
        run.retry_ticks = min(run.retry_ticks, since - clock.tick)
    if hold == NO_ROOM or (hold == CROSS_TRAFFIC and not impatient):
        return hold
    last, authority, clear_at = agent.last_leg, agent.authority, agent.clear_at
    queue_hold = take_run(sim, slot, PUSHY if impatient or run.rolling else POLITE)
    if run.passes_walker and (run.follows_deferrer or agent.flags & DEFERRING):
        run.defers, hold = True, hold if can_defer(agent) else CROSS_TRAFFIC
    if hold == UNHELD and queue_hold == UNHELD:
        if agent.waiting_tick != NEVER:
            withdraw_bid(sim, since)
        if run.defers:
            agent.defer_start, agent.defer_end, agent.defer_order = (
                authority,
                run.clear_at,
                grant_order(sim, slot),
            )
            agent.flags |= DEFERRING
        settle(sim, agent, last)
        return UNHELD
    cut_back(sim, agent, last, authority, clear_at)
    if queue_hold == NO_ROOM:
        if waited > clock.deadlock_ticks and run.steps > 1:
            bid_for_room(sim, since)
        return NO_ROOM
    if impatient:
        bid(sim, since)
    return CROSS_TRAFFIC


@jit.inner
def _wake_to_ask(sim: Sim, agent: Row, due_at: float) -> None:
    """Its horizon grows as it gathers speed, so it looks again once it could be within one."""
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
def ask_for_way(sim: Sim, slot: int) -> None:
    """Claims runs until its authority reaches its horizon, or it is refused."""
    agent, clock, hold = sim.agents[slot], sim.clock, UNHELD
    for _ in range(RUNS_AT_ONCE):
        if hold != UNHELD or agent.dwell_ticks:
            break
        due_at = agent.authority - horizon(agent, agent.speed + agent.max_accel)
        if agent.odometer < max(due_at - EARLY_SECONDS * agent.speed, agent.ask_at):
            _wake_to_ask(sim, agent, due_at)
            break
        hold = _ask(sim, slot)
    agent.hold = hold
    if hold not in (UNHELD, RED_LIGHT):
        agent.waiting_tick = min(agent.waiting_tick, clock.tick)
        if hold == NO_ROOM:  # it may try another way
            retry_soon(sim)
        if hold != QUEUE:  # which ends when the one ahead is granted its run, and wakes it
            agent.wake_tick = min(agent.wake_tick, clock.tick + sim.run.retry_ticks)
        waited = clock.tick - agent.waiting_tick
        patience = DETOUR_AFTER * clock.rate if agent.goal == NONE else 2 * clock.deadlock_ticks
        if hold == NO_WAY or (hold == NO_ROOM and (agent.kind == RAIL or waited > patience)):
            agent.attempt = agent.attempt % ATTEMPTS + 1
        elif hold == CROSS_TRAFFIC and waited > 2 * clock.deadlock_ticks + patience:
            agent.attempt = waited // clock.deadlock_ticks % ATTEMPTS
        if hold == NO_WAY and agent.speed == 0 and waited > 2 * clock.rate:
            agent.flags |= STRANDED if sim.lanes[sim.legs[agent.last_leg].lane].next_count == 0 else 0
