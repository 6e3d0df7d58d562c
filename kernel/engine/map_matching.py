"""Map matching: puts agents back on the lanes of a network that has changed under them."""

import numpy as np

from lanelife.kernel.agents.legs import (
    FIRM_BRAKING,
    add_route_leg,
    alert_follower,
    delist,
    drop_all_legs,
    find_leader,
    new_leg,
)
from lanelife.kernel.agents.places import project, route_point, shift_at, stretch_around
from lanelife.kernel.agents.slots import remove
from lanelife.kernel.agents.state import (
    DASHING,
    DRIVE,
    FAR,
    OLD_LANE,
    PARKED,
    PASSING,
    PULLING_IN,
    ROAD_REMOVED,
    ROUTE,
    TURNING_BACK,
    Sim,
    jit,
)
from lanelife.kernel.agents.waits import add_wait
from lanelife.kernel.arrays import Array
from lanelife.kernel.engine.queries import nearest
from lanelife.kernel.graph.lane_geometry import lane_point
from lanelife.kernel.graph.records import CLOSED, LIGHT_RAIL, NONE
from lanelife.kernel.jit import Row
from lanelife.kernel.traffic.detours import end_of_passing
from lanelife.kernel.traffic.lane_changes import SHORTEST_MOVE, begin_shift, keep_old_lane
from lanelife.kernel.traffic.parking import ROOM_BEHIND, ROOM_BEYOND, is_steady
from lanelife.kernel.traffic.queues import SLACK, is_shared, list_on_road
from lanelife.kernel.traffic.runs import end_run
from lanelife.kernel.traffic.ungranted import order_conflicts

SAME_LANE = 2.5
UNMOVED = 0.01


@jit.inner
def _next_lane(sim: Sim, lane: Row, s: float, x: float, z: float) -> int:
    """The following lane that has the agent's nose at `s`, or if the nose is not that far, the likeliest."""
    best, least = NONE, FAR
    for row in range(lane.first_next, lane.first_next + lane.next_count):
        option = sim.lanes[sim.following[row]]
        px, _, pz, _, _ = lane_point(option, sim.points, min(s, option.length))
        score = (px - x) * (px - x) + (pz - z) * (pz - z) if s > 0 else -option.weight
        if score < least and not option.flags & CLOSED:
            best, least = sim.following[row], score
    return best


@jit.inner
def _share_roads(sim: Sim, slot: int, step: Row) -> None:
    """Lists a tram on the road lanes under it. It is there already, so it does not ask whether it fits."""
    agent, track = sim.agents[slot], sim.lanes[step.lane]
    step.start = max(agent.odometer - agent.length - step.origin, 0.0)
    for row in range(track.first_conflict, track.first_conflict + track.conflict_count):
        if is_shared(sim.conflicts[row], step):
            list_on_road(sim, slot, step, sim.conflicts[row])


@jit.inner
def _lay_route(sim: Sim, slot: int, ends: Array) -> bool:
    """Gives an agent legs from its tail, through its nose, to a stretch that it can stop on.

    Returns whether they match where it is.
    """
    agent, step = sim.agents[slot], sim.steps[0]
    dx, dz = (ends[2] - ends[0]) / agent.length, (ends[3] - ends[1]) / agent.length
    way_class = sim.classes[agent.agent_class].way_class
    # In a bend, another branch of a fork may run more nearly its way than its own does.
    for reach in (UNMOVED, SAME_LANE):
        index, s, _ = nearest(sim, way_class, NONE, ends[0], ends[1], dx, dz, reach)
        if index != NONE:
            break
    if index == NONE:
        return False
    step.lane, step.origin = index, agent.odometer - agent.length - s
    before = sim.lanes[index].before
    if before == NONE:
        agent.first_leg = agent.last_leg = new_leg(sim, slot, index, step.origin, ROUTE)
    else:  # until its tail is through the fork, it is in the way of those who take another branch
        origin = step.origin - sim.lanes[before].length
        agent.first_leg = agent.last_leg = new_leg(sim, slot, before, origin, ROUTE)
        add_route_leg(sim, slot, index, step.origin)
    stops_at = agent.odometer + agent.speed * agent.speed / (2 * FIRM_BRAKING)
    for _ in range(len(sim.steps)):
        lane, step.start = sim.lanes[step.lane], max(stops_at - step.origin - 0.02, 0.0)
        stops = end_run(sim, agent, step, agent.length)
        if lane.flags & LIGHT_RAIL:
            _share_roads(sim, slot, step)
        if stops:
            break
        sim.run.authority = sim.run.clear_at = step.origin + lane.length
        index = _next_lane(sim, lane, agent.odometer - sim.run.authority, ends[2], ends[3])
        if index == NONE:
            break
        step.lane, step.origin = index, step.origin + lane.length
        add_route_leg(sim, slot, index, step.origin)
    agent.authority, agent.clear_at = sim.run.authority, sim.run.clear_at
    x, _, z, _, _ = route_point(sim, agent, agent.odometer)
    return np.sqrt((x - ends[2]) * (x - ends[2]) + (z - ends[3]) * (z - ends[3])) < SAME_LANE


@jit.inner
def _resume_manoeuvre(sim: Sim, slot: int, stand_at: float) -> None:
    """Lets a car go on parking, passing or changing lane if there is still room, and else steers it back."""
    agent = sim.agents[slot]
    leg = sim.legs[agent.first_leg]
    on_one_lane = agent.first_leg == agent.last_leg
    if agent.flags & (PARKED | PULLING_IN):
        room_behind, room_beyond = stand_at - agent.length - agent.clear_at, agent.authority - stand_at
        if on_one_lane and room_behind + SLACK >= ROOM_BEHIND and room_beyond + SLACK >= ROOM_BEYOND:
            agent.authority, agent.dwell_ticks = stand_at, 0
            if agent.flags & PARKED:
                delist(sim, leg)
            return
    elif agent.orders & DASHING:
        agent.orders, agent.flags = agent.orders & ~DASHING, agent.flags & ~TURNING_BACK
    elif agent.flags & PASSING:
        if end_of_passing(agent) <= agent.authority:
            return
    elif not is_steady(agent):
        _list_on_old_lane(sim, slot)
    agent.flags &= ~(PARKED | PULLING_IN | PASSING)
    if agent.shift_to != 0:
        begin_shift(agent, shift_at(agent, agent.odometer - agent.length / 2), 0.0, SHORTEST_MOVE)


@jit.inner
def _list_on_old_lane(sim: Sim, slot: int) -> None:
    agent = sim.agents[slot]
    leg = sim.legs[agent.first_leg]
    x, _, z, _, _ = route_point(sim, agent, agent.odometer)
    for beside in (sim.lanes[leg.lane].inner, sim.lanes[leg.lane].outer):
        if beside != NONE:
            s, aside = project(sim, sim.lanes[beside], x, z, agent.odometer - leg.origin)
            if abs(aside + agent.shift_from) < SLACK:
                keep_old_lane(sim, agent, new_leg(sim, slot, beside, agent.odometer - s, OLD_LANE))


@jit.inner
def _write_ends(sim: Sim, agent: Row, ends: Array) -> None:
    """Writes the x, z of an agent's tail and nose, which is enough to put it back on a changed network."""
    ends[0], _, ends[1], _, _ = route_point(sim, agent, agent.odometer - agent.length)
    ends[2], _, ends[3], _, _ = route_point(sim, agent, agent.odometer)


@jit.rare_entry
def find_ends(sim: Sim, slots: Array, ends: Array, lifting: bool) -> None:
    """Writes where the tail and nose of each agent on a lane are.

    `lifting` also takes them off their lanes.
    """
    for row in range(len(slots)):
        _write_ends(sim, sim.agents[slots[row]], ends[row])
        if lifting:
            drop_all_legs(sim, sim.agents[slots[row]])


@jit.rare_entry
def match_to_lanes(sim: Sim, slots: Array, ends: Array) -> None:
    """Puts agents that have no legs on the lanes at their `ends`, and removes those that have none there."""
    for row in range(len(slots)):
        slot = slots[row]
        agent = sim.agents[slot]
        old_authority = agent.authority
        if not _lay_route(sim, slot, ends[row]):
            remove(sim, slot, ROAD_REMOVED)
            continue
        agent.line_at, agent.ask_at = FAR, agent.odometer
        agent.wake_tick, agent.dwell_ticks = 0, sim.run.dwell_ticks
        if agent.kind == DRIVE:
            _resume_manoeuvre(sim, slot, old_authority)
    for slot in slots:
        agent = sim.agents[slot]
        if agent.first_leg != NONE:
            find_leader(sim, slot)
            order_conflicts(sim, slot)
        for first in (agent.first_leg, agent.first_shadow):
            index = first
            while index != NONE:
                alert_follower(sim, sim.legs[index])
                index = sim.legs[index].later


@jit.entry
def find_misplaced(sim: Sim, slots: Array, misplaced: Array) -> None:
    """Marks the agents who expect to come to rest on a part of their last lane that is not one stretch."""
    for slot in slots:
        agent = sim.agents[slot]
        leg = sim.legs[agent.last_leg]
        lane, start = sim.lanes[leg.lane], max(agent.clear_at, agent.odometer - agent.length) - leg.origin
        end = agent.authority - leg.origin - UNMOVED
        misplaced[slot] = end <= lane.length and stretch_around(sim, lane, start + UNMOVED, end) == NONE


@jit.entry
def order_all(sim: Sim, slots: Array) -> None:
    for slot in slots:
        order_conflicts(sim, slot)


@jit.entry
def restore_waits(sim: Sim, waits: Array) -> None:
    for wait in waits:
        added = add_wait(sim, wait.waiter, wait.at, wait.holder, wait.enters_at, wait.clear_at)
        added.free_tick = wait.free_tick
