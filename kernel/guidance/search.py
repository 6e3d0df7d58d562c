"""Finds one route over the lanes, by A*. It reads only the map, so another thread may run it on its own Sim.

A label is the start of a lane. A change of lane and the connector after it are one step.
"""

import numpy as np

from lanelife.kernel.agents.fixtures import is_walled
from lanelife.kernel.agents.guidance_records import (
    AMPLE_ROOM,
    INCIDENT_SECONDS,
    LANE_CHANGE_SECONDS,
    LEAST_ROOM,
    MOST_PLACES,
    RESTRICTED_SECONDS,
)
from lanelife.kernel.agents.heaps import drop_top, rise
from lanelife.kernel.agents.legs import nose_on
from lanelife.kernel.agents.state import FAR, Sim, jit
from lanelife.kernel.graph.records import EXIT, MARKS, NONE, PATH, SHUT
from lanelife.kernel.guidance.ends import BEFORE_JUNCTION, find_ends, is_open_to
from lanelife.kernel.guidance.islands import is_cut_off
from lanelife.kernel.jit import Row
from lanelife.kernel.traffic.turns import is_named_by, uses

# The estimate assumes this speed along the straight line. A motorway can beat it, so a route may be a little
# slower than the quickest, and a search across a city visits a fraction of its lanes.
ROAD_PACE, WALKING_SPEED = 1 / 19.0, 1.4
SHUNNED = 4.0  # times the seconds of a way that the traveller's type avoids
CRAMPED_CHANGE = 20.0  # seconds, for a player: an agent cannot change lane there at all
HOP_SECONDS, HOP_ROOM = 7.0, 5.5  # for a reckless one, which dashes across if it can stand at the line
ROAD_BEHIND, PATH_BEHIND = 8.0, 2.5
NEARLY = 30.0  # metres further from a place than its nearest lane, where that cannot be reached
NEARLY_WORK = 4000  # lanes expanded after the search has come that near, before it gives up the nearest
# Minor roads this far from both ends are put off, by so much for each metre further. It spares most of a
# city.
LOCAL_REACH, MINOR_PACE = 1200.0, 0.12
# Lanes expanded, after which a search asks whether its end is cut off, and then heads for it ever more
# greedily.
ISLAND_WORK, GREEDY_WORK, GREEDIER_WORK, GREED, MOST_PACE = 2500, 7500, 2500, 1.3, 2.0
CAR_SECONDS, CARS_COUNTED, TRAFFIC_REACH = 2.5, 8, 600.0  # for one who minds the traffic: each car ahead
JAMMED, JAMMED_CARS = 25, 5  # one that has stood for so many seconds counts as so many more
LAST_LANE = 3.0  # times that, for the cars between it and its end, which may have nowhere to go
THREAT_REACH, THREAT_SECONDS = 30.0, 30.0


@jit.inner
def begin_search(sim: Sim) -> None:
    """Starts a search for the ends that were last looked up. Then `start_from` gives it its starts."""
    search, walks = sim.search, sim.search.way_class == PATH
    search.stamp, search.queued, search.trail = search.stamp + 1, 0, 0
    search.best, search.limit, search.lane, search.closest = FAR, FAR, NONE, NONE
    search.pace, search.behind = (
        1 / WALKING_SPEED if walks else ROAD_PACE,
        PATH_BEHIND if walks else ROAD_BEHIND,
    )


@jit.inner
def change_seconds(sim: Sim, lane: Row, s: float) -> float:
    """The cost of moving over by one lane, somewhere beyond `s`."""
    room, last = 0.0, 0.0
    for row in range(lane.first_stretch, lane.first_stretch + lane.stretch_count):
        stretch = sim.stretches[row]
        room = max(room, stretch.end - max(stretch.start, s))
        last = stretch.end - stretch.start if s <= stretch.end else 0.0
    if sim.search.minds_traffic and last >= HOP_ROOM and room < AMPLE_ROOM / 2:
        return HOP_SECONDS
    if room < LEAST_ROOM:
        return CRAMPED_CHANGE if sim.search.type == NONE else FAR
    return LANE_CHANGE_SECONDS + min((AMPLE_ROOM / room) * (AMPLE_ROOM / room), CRAMPED_CHANGE)


@jit.inner
def _pace_on(sim: Sim, lane: Row) -> float:
    search = sim.search
    pace = 1 / (WALKING_SPEED if search.way_class == PATH else lane.speed)
    return pace if search.type == NONE or uses(sim, search.type, lane) else pace * SHUNNED


@jit.inner
def _traffic_seconds(sim: Sim, index: int, start: float, end: float, metres: float) -> float:
    """What the cars on part of a lane cost a traveller who is in a hurry."""
    if not sim.search.minds_traffic or metres > TRAFFIC_REACH:
        return 0.0
    row, cars, jammed = sim.lane_heads[index].last, 0, 0
    while row != NONE and cars < CARS_COUNTED:
        leg = sim.legs[row]
        is_there = start + 1 < nose_on(sim, leg) < end
        row, cars = leg.ahead, cars + is_there
        jammed += is_there and sim.clock.tick - sim.agents[leg.agent].moved_tick > JAMMED * sim.clock.rate
    return (cars + JAMMED_CARS * jammed) * CAR_SECONDS


@jit.inner
def _distance(sim: Sim, lane: Row) -> float:
    point, search = sim.points[lane.first_point], sim.search
    return np.sqrt((point.x - search.x) * (point.x - search.x) + (point.z - search.z) * (point.z - search.z))


@jit.inner
def _relax(sim: Sim, parent: int, exit_lane: int, onward: int, seconds: float, metres: float) -> None:
    search, option, connector = sim.search, sim.lanes[onward], NONE
    if option.after != NONE:
        seconds, metres = seconds + option.length / option.speed, metres + option.length
        connector, onward = onward, option.after
    label, lane = sim.labels[onward], sim.lanes[onward]
    for incident in sim.incidents:
        seconds += INCIDENT_SECONDS * (incident.lane == onward)
    if is_walled(sim, onward) or (connector != NONE and is_walled(sim, connector)):
        seconds += INCIDENT_SECONDS
    if label.stamp == search.stamp and (label.done or label.seconds <= seconds):
        return
    if lane.flags & SHUT or search.queued == len(sim.heap_keys) or (search.pace < 0 and lane.flags & EXIT):
        return
    distance = _distance(sim, lane)
    seconds += THREAT_SECONDS * (search.pace < 0 and distance < THREAT_REACH)
    label.stamp, label.seconds, label.metres, label.done = search.stamp, seconds, metres, False
    label.parent, label.exit, label.connector = parent, exit_lane, connector
    key = seconds + distance * search.pace
    if search.pace > 0 and sim.minor[lane.subclass]:
        key += max(min(metres, distance) - LOCAL_REACH, 0.0) * MINOR_PACE
    rise(sim.heap_keys, sim.heap_lanes, search.queued, key, onward)
    search.queued += 1


@jit.inner
def _expand(
    sim: Sim, parent: int, index: int, s: float, seconds: float, metres: float, came_from: int
) -> None:
    """Goes on from a place on a lane: to any end on its link, and to the lanes that follow."""
    search, own = sim.search, sim.lanes[index]
    pace = _pace_on(sim, own)
    for row in range(search.ends):
        end = sim.ends[row]
        if end.link == own.link and end.s >= s - search.behind:
            total = seconds + max(end.s - s, 0.0) * pace + end.seconds
            total += LAST_LANE * _traffic_seconds(sim, index, s, end.s, metres)
            if total < search.best:
                search.best, search.metres, search.s = total, metres + max(end.s - s, 0.0), max(end.s, s)
                search.parent, search.lane = parent, end.lane
    if metres + own.length - s >= search.limit:
        if search.trail < MOST_PLACES:
            place = sim.places[search.trail]
            place.lane, place.s, search.trail = index, s + max(search.limit - metres, 0.0), search.trail + 1
        return
    changing = 0.0 if own.inner == NONE and own.outer == NONE else change_seconds(sim, own, s)
    beside = own.link
    while beside != NONE:
        lane, lost = sim.lanes[beside], abs(beside - index) * changing
        if lost < FAR and (beside == index or is_open_to(search, lane, own.barred)):
            left, lost = max(lane.length - s, 0.0), lost + _traffic_seconds(sim, beside, s, FAR, metres)
            for row in range(lane.first_next, lane.first_next + lane.next_count):
                onward = sim.following[row]
                option = sim.lanes[onward]
                restricts = option.not_from != NONE and not option.flags & MARKS
                if option.flags & SHUT or not is_open_to(search, option, lane.barred):
                    continue
                if not (restricts and is_named_by(option, came_from)):
                    unsure = RESTRICTED_SECONDS * (restricts and option.not_from < NONE)
                    _relax(sim, parent, beside, onward, seconds + left * pace + lost + unsure, metres + left)
        beside = lane.inner


@jit.inner
def start_from(sim: Sim, index: int, s: float, seconds: float, came_from: int) -> None:
    """Adds a start. It has no label, so a route may come round to the same lane again."""
    _expand(sim, NONE, index, s, seconds, 0.0, came_from)


@jit.inner
def _comes_near(sim: Sim, index: int, distance: float) -> bool:
    """Whether a lane that starts at a distance from the search's end passes near enough to settle for."""
    lane, search = sim.lanes[index], sim.search
    for row in range(
        lane.first_point, lane.first_point + lane.point_count * (distance < lane.length + NEARLY)
    ):
        dx, dz = sim.points[row].x - search.x, sim.points[row].z - search.z
        if dx * dx + dz * dz < NEARLY * NEARLY:
            return True
    return False


@jit.inner
def _grow_greedy(sim: Sim) -> None:
    """Gives the distance to the end more weight, for the lanes that are queued too."""
    search, more = sim.search, sim.search.pace * (GREED - 1)
    search.pace += more
    for row in range(search.queued):
        key, index = sim.heap_keys[row], sim.heap_lanes[row]
        rise(sim.heap_keys, sim.heap_lanes, row, key + _distance(sim, sim.lanes[index]) * more, index)


@jit.inner
def run_search(sim: Sim, budget: int) -> bool:
    """Expands at most `budget` lanes, and returns whether it found an end.

    `search.closest` is then the lane with the best estimate, for a caller who will settle for that.
    """
    search, least, first = sim.search, FAR, sim.search.work
    while search.queued and budget and sim.heap_keys[0] < search.best:
        key, index = sim.heap_keys[0], sim.heap_lanes[0]
        search.queued -= 1
        drop_top(sim.heap_keys, sim.heap_lanes, search.queued)
        label = sim.labels[index]
        if not label.done:
            label.done, search.work, budget = True, search.work + 1, budget - 1
            if key - label.seconds < least:
                least, search.closest = key - label.seconds, index
            if search.pace > 0 and _comes_near(sim, index, (key - label.seconds) / search.pace):
                budget = min(budget, NEARLY_WORK)
            _expand(sim, index, index, 0.0, label.seconds, label.metres, sim.lanes[label.exit].link_key)
            done = search.work - first if search.pace > 0 else 0
            if done == ISLAND_WORK and search.lane == NONE and is_cut_off(sim, NEARLY):
                break
            if done >= GREEDY_WORK and done % GREEDIER_WORK == 0 and search.pace < MOST_PACE:
                _grow_greedy(sim)
    return search.lane != NONE


@jit.inner
def settle_for(sim: Sim, index: int, s: float) -> None:
    """Ends the route on a lane that the search has labelled."""
    search, label = sim.search, sim.labels[index]
    search.parent, search.lane, search.s = index, index, s
    search.best, search.metres = label.seconds + s * _pace_on(sim, sim.lanes[index]), label.metres + s


@jit.inner
def settle_nearby(sim: Sim, place: tuple[float, ...]) -> bool:
    """Ends a search that has failed on a lane near its place, as the nearest may be a yard with no way in."""
    nearest = sim.search.nearest
    for row in range(find_ends(sim, sim.ends, place, BEFORE_JUNCTION, True)):
        if sim.search.nearest <= nearest + NEARLY and sim.ends[row].seconds == 0:
            settle_for(sim, sim.ends[row].lane, sim.ends[row].s)
            return True
    return False


@jit.inner
def trace(sim: Sim) -> int:
    """Lists the route's lanes and connectors in `sim.trail`, from its end back, and counts them."""
    sim.trail[0], count, index = sim.search.lane, 1, sim.search.parent
    while index != NONE:
        label = sim.labels[index]
        if label.connector != NONE:
            sim.trail[count], count = label.connector, count + 1
        sim.trail[count], count, index = label.exit, count + 1, label.parent
    return count
