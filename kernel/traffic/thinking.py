"""Makes agents' decisions.

An agent thinks when it reaches a place or a tick that it noted, or when another wakes it.
"""

from lanelife.kernel.agents.legs import FIRM_BRAKING, drop_leg, drop_shadows, find_leader, give_back
from lanelife.kernel.agents.places import stretch_around
from lanelife.kernel.agents.prefetching import fetch_for_thinking, is_large_world
from lanelife.kernel.agents.slots import emit_event, remove
from lanelife.kernel.agents.state import (
    ARRIVED,
    BODY,
    DASHING,
    DRIVE,
    EXITED,
    FAR,
    FLY,
    HASTY,
    HURRIED,
    KERB,
    LANDING,
    NO_TRIP,
    OLD_LANE,
    PARKED,
    PASSING,
    PULLING_IN,
    RAIL,
    RECKLESS,
    SIREN,
    TO_BAY,
    TURNING_BACK,
    WALK,
    Sim,
    jit,
)
from lanelife.kernel.agents.trips import cost_to_goal, reach_goal
from lanelife.kernel.agents.unsettled import unsettle
from lanelife.kernel.agents.waits import release_waiters
from lanelife.kernel.graph.records import EXIT, NONE
from lanelife.kernel.jit import Row
from lanelife.kernel.traffic.bays import has_parked
from lanelife.kernel.traffic.claims import extend_authority
from lanelife.kernel.traffic.dashes import dash, go_on_dashing, held_up_at, limit_dash
from lanelife.kernel.traffic.desired_speed import set_desired_speed
from lanelife.kernel.traffic.lane_changes import consider_lane_change, is_held_by_obstacle
from lanelife.kernel.traffic.lights import heed_lights
from lanelife.kernel.traffic.motion import least_seconds
from lanelife.kernel.traffic.obstacles import mark_body, next_look
from lanelife.kernel.traffic.parking import heed_kerb, is_steady, sound_siren
from lanelife.kernel.traffic.passing import consider_passing, go_on_passing
from lanelife.kernel.traffic.props import tries_detour
from lanelife.kernel.traffic.reactions import react
from lanelife.kernel.traffic.recklessness import push_through, renew_haste
from lanelife.kernel.traffic.retries import IDLE_SECONDS
from lanelife.kernel.traffic.runways import heed_runway
from lanelife.kernel.traffic.trains import consider_turning_back
from lanelife.kernel.traffic.walkers import step_aside

DRAWING_UP, DRAWN_UP = 2.0, 0.6
TAXI_SPEED = 12.0
MANOEUVRING = KERB | SIREN | PULLING_IN | PARKED | PASSING
QUICKEST_REVIEW, SLOWEST_REVIEW = 1 / 3, 2.0  # seconds, for one that has two leaders to choose from
COAST_SECONDS = 0.4  # how long a body rolls on after its last report


@jit.inner
def think_all(sim: Sim, due: int) -> None:
    """Lets the first `due` agents of `sim.due` think."""
    tick, fetches, held = sim.clock.tick, is_large_world(sim), 0
    for row in range(due):
        if fetches:
            fetch_for_thinking(sim, row, due)
        slot = sim.due[row]
        agent = sim.agents[slot]
        unsettle(sim, slot)
        watchful = agent.kind == RAIL or agent.kind == FLY or agent.flags & MANOEUVRING
        # One that only asks again keeps its lanes, leader and desired speed, unless it is granted more.
        reviews = (
            watchful or agent.odometer >= agent.review_at or agent.wake_tick == 0 or tick >= agent.review_tick
        )
        if reviews:
            agent.review_tick, agent.review_at = (
                tick + sim.clock.rate * (1 if watchful else IDLE_SECONDS),
                FAR,
            )
        agent.wake_tick, agent.wake_at = agent.review_tick, agent.review_at
        if agent.kind >= BODY:
            _follow_player(sim, slot)
        elif agent.kind == FLY:
            if agent.flags & LANDING and agent.speed < TAXI_SPEED:
                remove(sim, slot, EXITED)
            else:
                heed_runway(sim, slot)
        elif reviews and _leave_lanes_behind(sim, agent):
            remove(sim, slot, EXITED)
        elif not (agent.flags & TO_BAY and has_parked(sim, slot)):
            if reviews and agent.orders & (HURRIED | HASTY):
                renew_haste(sim, agent)
            authority, last_leg, sim.run.obstructed = agent.authority, agent.last_leg, False
            _think(sim, slot)
            if reviews or agent.authority != authority or agent.last_leg != last_leg:
                _review(sim, slot)
            if agent.reaction:
                react(sim, agent)
            if agent.kind == DRIVE and (
                sim.run.obstructed or is_held_by_obstacle(sim, agent) or _dashes(sim, agent)
            ):
                sim.due[held], held = slot, held + 1
        if agent.errand or (sim.people.on and _has_business(sim, agent)):
            sim.callers[sim.people.callers] = slot
            sim.people.callers += 1
    # By now every obstacle is marked.
    for row in range(held):
        _go_round(sim, sim.due[row])


@jit.inner
def _has_business(sim: Sim, agent: Row) -> bool:
    """Whether it is a walker who is due to look for somewhere to go, or a vehicle that serves stops."""
    return sim.clock.tick >= agent.change_tick if agent.kind == WALK else sim.types[agent.type].stops != 0


@jit.inner
def _dashes(sim: Sim, agent: Row) -> bool:
    return agent.orders & RECKLESS != 0 and held_up_at(sim, agent) < FAR


@jit.inner
def _go_round(sim: Sim, slot: int) -> None:
    agent = sim.agents[slot]
    if _dashes(sim, agent):
        dash(sim, slot, held_up_at(sim, agent), NONE)
    elif (
        not agent.flags & (PULLING_IN | PARKED)
        and not agent.orders & DASHING
        and agent.steered_speed != 0  # or it would hold its loan for as long as it is told to stand
        and sim.clock.tick >= agent.dwell_until
        and tries_detour(sim, agent)
    ):
        consider_passing(sim, slot)
        if agent.flags & PASSING:
            _review(sim, slot)
            if agent.reaction:
                react(sim, agent)


@jit.inner
def _follow_player(sim: Sim, slot: int) -> None:
    body, clock = sim.agents[slot], sim.clock
    body.wake_tick = clock.tick + 1
    if clock.tick >= body.change_tick:
        body.change_tick = next_look(sim)
        mark_body(sim, slot)
    silence = (clock.tick - 1 - body.moved_tick) * clock.dt
    if silence > COAST_SECONDS:
        body.speed = body.accel = 0.0
    elif silence > 0:
        body.x, body.z = body.x + body.dx * body.speed * clock.dt, body.z + body.dz * body.speed * clock.dt


@jit.inner
def _leave_lanes_behind(sim: Sim, agent: Row) -> bool:
    """Drops the legs that an agent's tail has left, and returns whether it has driven off the map."""
    tail = agent.odometer - agent.length
    while agent.first_leg != agent.last_leg and tail >= sim.legs[agent.first_leg].release_at - 1e-6:
        index, agent.first_leg = agent.first_leg, sim.legs[agent.first_leg].later
        drop_leg(sim, index)
    if agent.first_shadow != NONE:
        drop_shadows(sim, agent, tail + 1e-6, FAR)
    return agent.odometer >= _exit_at(sim, agent)


@jit.inner
def _exit_at(sim: Sim, agent: Row) -> float:
    """The odometer reading at which an agent leaves the map.

    It is a tick's travel short of the map's edge, so that it is never drawn beyond.
    """
    last = sim.legs[agent.last_leg]
    if not sim.lanes[last.lane].flags & EXIT or agent.authority <= last.origin + sim.lanes[last.lane].length:
        return FAR
    # A train goes car by car: each is hidden as it passes the edge.
    beyond = agent.length if agent.kind == RAIL else -agent.speed * sim.clock.dt
    return last.origin + sim.lanes[last.lane].length + beyond


@jit.inner
def _think(sim: Sim, slot: int) -> None:
    agent, tick = sim.agents[slot], sim.clock.tick
    if agent.flags & PARKED or tick < agent.dwell_until:
        agent.moved_tick = tick
    if agent.goal != NONE and cost_to_goal(sim, agent, sim.legs[agent.first_leg].lane) == 0:
        if agent.trip == NO_TRIP:
            emit_event(sim, ARRIVED, slot, 0, 0)
        reach_goal(sim, agent)
    if agent.orders & DASHING:
        go_on_dashing(sim, slot)
        if agent.orders & DASHING:
            return
    if agent.kind == DRIVE:
        _manoeuvre(sim, slot)
    elif agent.kind == WALK:
        step_aside(sim, slot)
    if _is_free_to_go(sim, agent):
        extend_authority(sim, slot)
    if agent.block_until > tick:
        agent.wake_tick = min(agent.wake_tick, tick + sim.clock.rate // 2 + 1)
    if agent.line_at < FAR or agent.length > 5.5:
        heed_lights(sim, slot)
    if agent.kind == RAIL:
        consider_turning_back(sim, slot)
    release_waiters(sim, agent)


@jit.inner
def _review(sim: Sim, slot: int) -> None:
    agent, clock = sim.agents[slot], sim.clock
    margin = find_leader(sim, slot)
    if margin < FAR:
        # Another takes over once the place where this one could stop has moved on by the margin.
        leader = sim.agents[agent.leader]
        seconds = least_seconds(leader, margin / (1 + leader.max_accel / FIRM_BRAKING))
        seconds = min(max(seconds, QUICKEST_REVIEW), SLOWEST_REVIEW)
        agent.review_tick = min(agent.review_tick, clock.tick + max(int(seconds * clock.rate), 1))
        agent.wake_tick = min(agent.wake_tick, agent.review_tick)
    set_desired_speed(sim, agent)
    if agent.orders & DASHING:
        limit_dash(agent)
    agent.review_at = min(agent.review_at, _next_release(sim, agent))
    agent.wake_at = min(agent.wake_at, agent.review_at)


@jit.inner
def _manoeuvre(sim: Sim, slot: int) -> None:
    agent, tick = sim.agents[slot], sim.clock.tick
    if agent.orders & RECKLESS:
        push_through(sim, agent)
    elif agent.flags & SIREN:
        sound_siren(sim, agent)
    if agent.flags & PASSING:
        go_on_passing(sim, slot)
    elif agent.flags & (KERB | PULLING_IN | PARKED) or agent.kerb_until > tick:
        heed_kerb(sim, slot)
    elif (
        is_steady(agent)
        and agent.first_shadow == NONE
        and tick >= agent.dwell_until
        and not agent.dwell_ticks
    ):
        consider_lane_change(sim, slot)
    if not is_steady(agent):
        agent.wake_at = min(agent.wake_at, agent.shift_end + agent.length + 0.01)
    if _is_blocked(sim, agent) and agent.speed < 1 and not agent.flags & PASSING:
        _free_the_junction(sim, agent)


@jit.inner
def _is_blocked(sim: Sim, agent: Row) -> bool:
    return agent.block_until > sim.clock.tick and agent.block_speed < 1 and agent.block_at < agent.authority


@jit.inner
def _free_the_junction(sim: Sim, agent: Row) -> None:
    """Gives back a blocked agent's claims beyond its stretch.

    A player may stand for ever, so those behind one keep no claims ahead.
    """
    leg = sim.legs[agent.first_leg]
    nose = agent.odometer - leg.origin
    found = stretch_around(sim, sim.lanes[leg.lane], nose - agent.length, nose)
    if found != NONE:
        give_back(sim, agent.first_leg, sim.stretches[found], sim.stretches[found].end)


@jit.inner
def _is_free_to_go(sim: Sim, agent: Row) -> bool:
    """Whether an agent may ask to drive on.

    It may not while it is parked, or is drawing up at a stop or dwelling there.
    """
    tick = sim.clock.tick
    if agent.dwell_ticks:
        if agent.speed == 0 and agent.authority - agent.standoff - agent.odometer < DRAWN_UP:
            agent.dwell_until, agent.dwell_ticks, agent.served_at = (
                tick + agent.dwell_ticks,
                0,
                agent.odometer,
            )
        elif agent.authority - agent.odometer < DRAWING_UP:
            agent.wake_tick = tick + 1
        else:
            agent.wake_at = min(agent.wake_at, agent.authority - DRAWING_UP)
    if tick < agent.dwell_until:
        agent.wake_tick = min(agent.wake_tick, agent.dwell_until, tick + sim.clock.rate)
        return False
    if agent.speed > 0:
        agent.flags &= ~TURNING_BACK
    return not agent.flags & (PULLING_IN | PARKED | TURNING_BACK) and not _is_blocked(sim, agent)


@jit.inner
def _next_release(sim: Sim, agent: Row) -> float:
    wake_at = min(sim.legs[agent.first_leg].release_at + agent.length, _exit_at(sim, agent))
    index = agent.first_shadow
    while index != NONE:
        leg = sim.legs[index]
        wake_at, index = min(wake_at, leg.release_at + agent.length), leg.later
        if leg.kind == OLD_LANE and leg.begin_at > agent.odometer:
            wake_at = min(wake_at, leg.begin_at)
    return wake_at
