"""Whether a planned run is free: of red lights, of crossing traffic, and of those who have waited longer."""

from lanelife.kernel.engine.fetching import fetch_crossed_lanes, is_large
from lanelife.kernel.engine.state import (
    CROSS_TRAFFIC,
    DRIVE,
    FAR,
    LARGE,
    NEVER,
    NO_ROOM,
    RAIL,
    RED_LIGHT,
    ROUTE,
    UNHELD,
    WALK,
    Sim,
    jit,
)
from lanelife.kernel.graph.records import AMBER_SECONDS, CONNECTOR, CROSSES_IF_LARGE, LIGHT, NONE, SHARES
from lanelife.kernel.jit import Row
from lanelife.kernel.traffic.lights import light_phase
from lanelife.kernel.traffic.motion import least_seconds
from lanelife.kernel.traffic.obstacles import is_intruded, standing_room

BID_SECONDS = 0.45  # a bid lapses this long after its renewal was due
ASKS_A_SECOND, LONGEST_RETRY = 4, 2.0  # at most; and seconds, since a holder may give its claim back
STALLED_SECONDS = 3  # waiting on someone who has stood this long is no reason to hold others up
STEP_OFF_SECONDS = 8.0  # a walker starts across only if the traffic's red lasts this much longer
PULL_AWAY_SPEED, WALKING_SPEED = 3.5, 1.2
TOLERANCE, TOLERANCE_GROWTH = (
    1.0,
    0.7,
)  # seconds that it will wait inside a junction, and more per second overdue
CATCHING_UP = 2.0  # seconds a second by which the prospect of a wait may shrink
WALKERS_LEAD = 6.0  # on a long crossing, a vehicle may go ahead of a walker who is further off than this


@jit.inner
def retry_soon(sim: Sim) -> None:
    sim.run.retry_ticks = max(sim.clock.rate // ASKS_A_SECOND, 1)


@jit.inner
def retry_after(sim: Sim, seconds: float) -> None:
    """Notes that what stands in the way lasts at least this long."""
    sim.run.retry_ticks = max(sim.run.retry_ticks, int(min(seconds, LONGEST_RETRY) * sim.clock.rate))


@jit.inner
def lights_allow(sim: Sim) -> bool:
    """Whether every light within the run is green."""
    for index in range(sim.run.steps):
        step = sim.steps[index]
        lane = sim.lanes[step.lane]
        for row in range(lane.first_stretch, lane.first_stretch + lane.stretch_count):
            stretch = sim.stretches[row]
            passed = stretch.end > step.start + 0.01 and step.origin + stretch.end < sim.run.authority - 0.01
            if passed and stretch.control == LIGHT:
                green, until_green = light_phase(sim, stretch)
                if green <= 0:
                    retry_after(sim, until_green * sim.clock.dt)
                    return False
    return True


@jit.inner
def holder_of(sim: Sim, slot: int, conflict: Row, order: int, walkers_lead: float) -> int:
    """The hindmost leg that holds the other lane's part of a conflict, of those granted before `order`."""
    index = sim.lane_states[conflict.other].last
    any_size = conflict.kind != CROSSES_IF_LARGE or sim.agents[slot].flags & LARGE
    while index != NONE:
        leg = sim.legs[index]
        other, start = sim.agents[leg.agent], leg.origin + conflict.other_start
        if (
            other.authority > start - 0.1
            and other.odometer - other.length < leg.origin + conflict.other_end + 0.1
            and (other.kind != WALK or other.odometer > start - walkers_lead)
            and leg.kind == ROUTE
            and leg.agent != slot
            and (any_size or other.flags & LARGE)
            and not (other.defer_order > order and other.defer_start - 0.5 < start < other.defer_end + 0.1)
        ):
            return index
        index = leg.ahead
    return NONE


@jit.inner
def still_to_go(sim: Sim, holder: Row, conflict: Row) -> float:
    """The metres until a holder's tail is through a conflict."""
    other = sim.agents[holder.agent]
    return holder.origin + conflict.other_end + other.length - other.odometer


@jit.inner
def can_defer(agent: Row) -> bool:
    return agent.kind == DRIVE and agent.odometer - agent.length >= agent.defer_end


@jit.inner
def _may_go_after(
    sim: Sim, agent: Row, start_at: float, conflict: Row, holder: Row, tolerance: float
) -> bool:
    """Whether a holder will be through within `tolerance` seconds of the agent's getting there."""
    other, metres = sim.agents[holder.agent], still_to_go(sim, holder, conflict)
    if not can_defer(agent) or other.kind == RAIL:
        if agent.kind != DRIVE or other.kind == RAIL:
            retry_after(sim, least_seconds(other, metres))
        return False
    through = metres / max(other.speed, WALKING_SPEED if other.kind == WALK else PULL_AWAY_SPEED)
    too_late = through - (start_at - agent.odometer) / max(agent.speed, PULL_AWAY_SPEED) - tolerance
    retry_after(sim, too_late / CATCHING_UP)
    return too_late < 0


@jit.inner
def _is_bid_for(sim: Sim, lane: int, start: float, end: float, since: int) -> bool:
    state = sim.lane_states[lane]
    return (
        state.bid_until > sim.clock.tick
        and state.bid_since < since
        and state.bid_start < end
        and state.bid_end > start
    )


@jit.inner
def _via(sim: Sim, index: int) -> int:
    return int(sim.lanes[sim.steps[max(index - 1, 0)].lane].key & 0x7FFFFFFF)


@jit.inner
def obstruction(sim: Sim, slot: int, since: int) -> int:
    """What stands in the way of the planned run, for an agent that has waited from the tick `since`."""
    agent, clock, found = sim.agents[slot], sim.clock, UNHELD
    tolerance = TOLERANCE + max(clock.tick - since, 0) * clock.dt * TOLERANCE_GROWTH
    for index in range(sim.run.steps if is_large(sim) else 0):
        step = sim.steps[index]
        fetch_crossed_lanes(sim, sim.lanes[step.lane], step.start, step.end)
    for index in range(sim.run.steps):
        step = sim.steps[index]
        lane, state = sim.lanes[step.lane], sim.lane_states[step.lane]
        needed = min(step.end, sim.run.clear_at + agent.length - step.origin)
        if (
            state.intruder_speed < 1
            and agent.kind != WALK
            and is_intruded(sim, step.lane, step.start, step.end)
        ):
            is_last = index == sim.run.steps - 1
            if (
                not is_last
                or (standing_room(sim, agent, step.lane) if index else state.intruded_start) < needed
            ):
                return NO_ROOM
        if index and agent.kind != WALK:
            if lane.twin != NONE and not lane.flags & CONNECTOR and _is_taken(sim, slot, lane.twin):
                return NO_ROOM
            if state.bid_via != _via(sim, index) and _is_bid_for(sim, step.lane, -1.0, 0.1, since):
                found = CROSS_TRAFFIC
        for row in range(lane.first_conflict, lane.first_conflict + lane.conflict_count):
            conflict = sim.conflicts[row]
            if conflict.start > step.end + 0.1:
                break
            if conflict.end < step.start - 0.1 or conflict.kind == SHARES:
                continue
            holder = holder_of(sim, slot, conflict, NEVER, FAR)
            if holder != NONE and sim.agents[sim.legs[holder].agent].kind == WALK:
                holder, sim.run.passes_walker = holder_of(sim, slot, conflict, NEVER, WALKERS_LEAD), True
            if holder != NONE:
                leg = sim.legs[holder]
                if clock.tick - sim.agents[leg.agent].moved_tick > STALLED_SECONDS * clock.rate:
                    return NO_ROOM
                sim.run.defers = True
                if not _may_go_after(sim, agent, step.origin + conflict.start, conflict, leg, tolerance):
                    found = CROSS_TRAFFIC
            if _is_bid_for(sim, conflict.other, conflict.other_start - 0.1, conflict.other_end + 0.1, since):
                found = CROSS_TRAFFIC
            elif agent.kind == WALK and is_intruded(
                sim, conflict.other, conflict.other_start - 30, conflict.other_end
            ):
                # A player's car has no claims, so a walker looks for it.
                found = CROSS_TRAFFIC if sim.lane_states[conflict.other].intruder_speed >= 1 else found
    return found


@jit.inner
def _is_taken(sim: Sim, slot: int, lane: int) -> bool:
    last = sim.lane_states[lane].last
    return last != NONE and (sim.legs[last].agent != slot or sim.legs[last].ahead != NONE)


@jit.inner
def walkers_light(sim: Sim) -> tuple[int, bool]:
    """Whether the traffic across a walker's run has green, and whether it has lights at all."""
    lit, rate = False, sim.clock.rate
    for index in range(sim.run.steps):
        step = sim.steps[index]
        lane = sim.lanes[step.lane]
        for row in range(lane.first_conflict, lane.first_conflict + lane.conflict_count):
            conflict = sim.conflicts[row]
            crossed = conflict.start <= step.end and conflict.end >= step.start
            if crossed and conflict.signal != NONE and sim.stretches[conflict.signal].control == LIGHT:
                green, until_green = light_phase(sim, sim.stretches[conflict.signal])
                if green > -AMBER_SECONDS * rate or until_green < STEP_OFF_SECONDS * rate:
                    lasts = green * sim.clock.dt + AMBER_SECONDS
                    retry_after(sim, lasts if lasts > 0 else until_green * sim.clock.dt)
                    return RED_LIGHT, True
                lit = True
    return UNHELD, lit


@jit.inner
def _bid_for_step(sim: Sim, index: int, since: int, end: float) -> None:
    step, tick = sim.steps[index], sim.clock.tick
    state = sim.lane_states[step.lane]
    if state.bid_until <= tick or since <= state.bid_since:
        sim.marked[step.lane] = True
        state.bid_since, state.bid_until = (
            since,
            tick + sim.run.retry_ticks + int(BID_SECONDS * sim.clock.rate) + 2,
        )
        state.bid_start, state.bid_end, state.bid_via = step.start, end, _via(sim, index)


@jit.inner
def bid(sim: Sim, since: int) -> None:
    """Asks those who came later to leave the planned run free."""
    for index in range(sim.run.steps):
        _bid_for_step(
            sim, index, since, min(sim.steps[index].end, sim.run.clear_at - sim.steps[index].origin)
        )


@jit.inner
def bid_for_room(sim: Sim, since: int) -> None:
    """Asks them only to stay out of the lane at its end, so that the next room there is the agent's."""
    _bid_for_step(sim, sim.run.steps - 1, since, -0.5)


@jit.inner
def withdraw_bid(sim: Sim, since: int) -> None:
    for index in range(sim.run.steps):
        state = sim.lane_states[sim.steps[index].lane]
        if state.bid_since == since:
            state.bid_until = 0
