"""Accepts gaps in crossing traffic: an agent goes before each holder of a conflict, or after it.

The times here are guesses, and only choose the order. Waits enforce it, whatever the times turn out to be.
"""

import numpy as np

from lanelife.kernel.agents.following import can_stop_by
from lanelife.kernel.agents.state import (
    CROSS_TRAFFIC,
    FAR,
    LARGE,
    NO_ROOM,
    PASSING,
    RAIL,
    ROUTE,
    UNHELD,
    WALK,
    Sim,
    jit,
)
from lanelife.kernel.agents.waits import WAIT_SHORT, add_wait
from lanelife.kernel.graph.records import CROSSES_IF_LARGE, NONE, SHARES
from lanelife.kernel.jit import Row
from lanelife.kernel.traffic.desired_speed import desired_speed
from lanelife.kernel.traffic.motion import BEND_BRAKING, STALLED_SECONDS, is_stalled
from lanelife.kernel.traffic.retries import retry_after

TOUCH = 0.1  # metres of leeway at a conflict's ends, which are rounded off generously
USUAL_ACCEL = 0.85  # of a driver's most, over a junction
LONGEST_STALL = 15.0  # seconds: one who has stood longer is likely held by a player, who may stay for ever
CATCHING_UP = 1.3  # seconds a second by which the prospect of a wait may shrink


@jit.inner
def find_meetings(sim: Sim, slot: int, lane: int, origin: float, start: float, end: float) -> bool:
    """Adds to `sim.meetings` all who hold a conflict with part of a lane. Returns whether there was room."""
    own, run, is_large = sim.lanes[lane], sim.run, sim.agents[slot].flags & LARGE
    for row in range(own.first_conflict, own.first_conflict + own.conflict_count):
        conflict = sim.conflicts[row]
        if conflict.start > end + TOUCH:
            break
        if conflict.end < start - TOUCH or conflict.kind == SHARES:
            continue
        index = sim.lane_heads[conflict.other].last
        while index != NONE:
            leg = sim.legs[index]
            other, index = sim.agents[leg.agent], leg.ahead
            enters_at = leg.origin + conflict.other_start
            clear_at = leg.origin + conflict.other_end - TOUCH + other.length
            if other.authority <= enters_at - TOUCH:
                continue
            if other.odometer >= clear_at or leg.kind != ROUTE or leg.agent == slot:
                continue
            if conflict.kind == CROSSES_IF_LARGE and not (is_large or other.flags & LARGE):
                continue
            if run.meetings == len(sim.meetings):
                return False
            meeting = sim.meetings[run.meetings]
            meeting.lane, meeting.other, meeting.other_lane = lane, leg.agent, conflict.other
            meeting.enters_at = origin + conflict.start
            meeting.clear_at = origin + conflict.end - TOUCH + sim.agents[slot].length
            meeting.other_enters_at, meeting.other_clear_at = enters_at, clear_at
            run.meetings += 1
    return True


@jit.inner
def _travel_seconds(speed: float, accel: float, top: float, distance: float) -> float:
    """The time to cover a distance, for one who is to be at the speed `top` by its end."""
    distance = max(distance, 0.0)
    if speed > top:
        slowing = min((speed * speed - top * top) / (2 * BEND_BRAKING), distance)
        return (distance - slowing) / speed + 2 * slowing / (speed + top)
    gaining = min((top * top - speed * speed) / (2 * accel), distance)
    return (np.sqrt(speed * speed + 2 * accel * gaining) - speed) / accel + (distance - gaining) / top


@jit.inner
def _top_speed(sim: Sim, agent: Row, index: int) -> float:
    lane = sim.lanes[index]
    return desired_speed(sim, agent, lane, sim.speed_limits[lane.first_limit].speed)


@jit.inner
def seconds_to(sim: Sim, agent: Row, place: float, top: float) -> float:
    """When an agent will get to a place, by its speed and the waits that it has."""
    accel = USUAL_ACCEL * agent.max_accel
    seconds = _travel_seconds(agent.speed, accel, top, place - agent.odometer)
    index = agent.first_wait if place > agent.give_way_at else NONE
    while index != NONE:
        wait = sim.waits[index]
        index, waits = wait.next_of_waiter, (wait.free_tick - sim.clock.tick) * sim.clock.dt
        if wait.at - WAIT_SHORT < place and waits > 0:
            after = _travel_seconds(min(agent.speed, top) / 2, accel, top, place - wait.at)
            seconds = max(seconds, waits + after)
    return seconds


@jit.inner
def _seconds_behind_leader(sim: Sim, agent: Row, place: float, top: float) -> float:
    seconds = seconds_to(sim, agent, place, top)
    if agent.leader == NONE:
        return seconds
    leader, needed = sim.agents[agent.leader], place + agent.gap - agent.leader_offset
    if leader.odometer >= needed:
        return seconds
    return max(seconds, seconds_to(sim, leader, needed, top) + agent.headway)


@jit.inner
def _may_go_before(sim: Sim, agent: Row, meeting: Row, delay: float, margin: float) -> bool:
    """Whether the agent would be through a conflict `margin` seconds before its holder gets there."""
    other = sim.agents[meeting.other]
    if other.flags & PASSING or not can_stop_by(other, meeting.other_enters_at - WAIT_SHORT):
        return False
    if meeting.clear_at > sim.run.authority:
        return False
    if other.kind == RAIL and not sim.types[other.type].light:
        return False
    if is_stalled(sim, other) and other.first_wait == NONE:
        return True
    arrives = seconds_to(sim, other, meeting.other_enters_at, _top_speed(sim, other, meeting.other_lane))
    through = _seconds_behind_leader(sim, agent, meeting.clear_at, _top_speed(sim, agent, meeting.lane))
    return through + delay + (margin if other.kind != WALK else 0.0) < arrives


@jit.inner
def choose_gaps(sim: Sim, slot: int, margin: float, tolerance: float) -> int:
    """Decides at each meeting who goes first, and returns the hold if the agent would rather ask again.

    It would if it were to lose over `tolerance` seconds, or to wait for someone who has stalled.
    """
    agent, run, delay, settled = sim.agents[slot], sim.run, 0.0, False
    for row in range(run.meetings):
        sim.meetings[row].goes_first = margin < FAR
    # Each one that it lets by makes it later for the rest.
    while not settled:
        settled = True
        for row in range(run.meetings):
            meeting = sim.meetings[row]
            if meeting.goes_first and _may_go_before(sim, agent, meeting, delay, margin):
                continue
            other, meeting.goes_first = sim.agents[meeting.other], False
            stood = (sim.clock.tick - other.moved_tick) * sim.clock.dt
            if (
                stood > min(STALLED_SECONDS + tolerance, LONGEST_STALL)
                or meeting.other_clear_at > other.authority
            ):
                return NO_ROOM
            top = _top_speed(sim, other, meeting.other_lane)
            meeting.free_in = _seconds_behind_leader(sim, other, meeting.other_clear_at, top)
            arrives = seconds_to(sim, agent, meeting.enters_at, _top_speed(sim, agent, meeting.lane))
            if meeting.free_in - arrives > delay:
                delay, settled = meeting.free_in - arrives, False
            if meeting.free_in - arrives > tolerance:
                retry_after(sim, (meeting.free_in - arrives - tolerance) / CATCHING_UP)
                return CROSS_TRAFFIC
    return UNHELD


@jit.inner
def add_waits(sim: Sim, slot: int, line: float) -> None:
    """Makes whoever goes second at each meeting wait for the other. The run starts at `line`."""
    for row in range(sim.run.meetings):
        meeting = sim.meetings[row]
        at = max(meeting.enters_at, line)
        if meeting.goes_first:
            add_wait(sim, meeting.other, meeting.other_enters_at, slot, at, meeting.clear_at)
            sim.run.cuts_in = True
        else:
            wait = add_wait(sim, slot, at, meeting.other, meeting.other_enters_at, meeting.other_clear_at)
            wait.free_tick = sim.clock.tick + int(meeting.free_in * sim.clock.rate)
