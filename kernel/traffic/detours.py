"""The geometry of a detour: a car's way round an obstacle, as a sideways shift along its route.

The route is the car's legs, and then the steps of the planned run, if there is one.
"""

import numpy as np

from lanelife.kernel.agents.legs import leg_at
from lanelife.kernel.agents.places import eased, project, shift_at, turning_pose
from lanelife.kernel.agents.state import FAR, TURNING_BACK, Sim, jit
from lanelife.kernel.agents.surveys import HALF_WIDTHS
from lanelife.kernel.graph.lane_geometry import lane_point
from lanelife.kernel.graph.records import CONNECTOR, LEFT_HAND, NONE, STRAIGHT
from lanelife.kernel.jit import Row
from lanelife.kernel.traffic.lane_changes import SHORTEST_MOVE
from lanelife.kernel.traffic.loans import find_spans
from lanelife.kernel.traffic.obstacles import pull_out_room, taken_box

OWN_LANE_SLACK = 10.0  # a lane that the route takes further than this beyond the detour has doubled back


@jit.inner
def return_distance(agent: Row) -> float:
    return max(SHORTEST_MOVE, agent.length * 1.3) * 1.5


@jit.inner
def end_of_passing(agent: Row) -> float:
    """Where a car that starts back at `pivot_at` is wholly in its lane again."""
    return agent.pivot_at + return_distance(agent) + agent.length


@jit.inner
def _place_on_route(sim: Sim, agent: Row, odometer: float) -> tuple[int, float]:
    for index in range(sim.run.steps - 1, 0, -1):
        if odometer >= sim.steps[index].origin:
            return sim.steps[index].lane, odometer - sim.steps[index].origin
    leg = sim.legs[leg_at(sim, agent, odometer)]
    return leg.lane, odometer - leg.origin


@jit.inner
def _detour_point(sim: Sim, agent: Row, odometer: float) -> tuple[float, float, float, float]:
    """The place x, y, z of an odometer reading on the route, and the shift there."""
    lane, s = _place_on_route(sim, agent, odometer)
    x, y, z, _, _ = lane_point(sim.lanes[lane], sim.points, s)
    back = eased((odometer - agent.pivot_at) / return_distance(agent)) if agent.shift_to != 0 else 0.0
    return x, y, z, shift_at(agent, odometer) * (1 - back)


@jit.inner
def sweep_body(sim: Sim, agent: Row, end: float, spacing: float) -> None:
    """Fills `sim.sweep` with an agent's body from here to `end`."""
    left = max(end - agent.odometer, 0.0)
    count = sim.run.swept = min(int(left / spacing) + 2, len(sim.sweep))
    for index in range(count):
        shape, nose = sim.sweep[index], agent.odometer + left * index / (count - 1)
        x0, _, z0, back = _detour_point(sim, agent, nose - agent.length)
        x1, y, z1, front = _detour_point(sim, agent, nose)
        dx, dz = (x1 - x0) / agent.length, (z1 - z0) / agent.length
        shape.x, shape.z = x0 - dz * back, z0 + dx * back
        dx, dz = x1 - dz * front - shape.x, z1 + dx * front - shape.z
        if agent.flags & TURNING_BACK:
            x1, y, z1, dx, dz, _, _ = turning_pose(sim, agent, nose)
            dx, dz = dx * agent.length, dz * agent.length
            shape.x, shape.z = x1 - dx / 2, z1 - dz / 2
        span = max(np.sqrt(dx * dx + dz * dz), 0.01)
        shape.dx, shape.dz, shape.span = dx / span, dz / span, span
        shape.y0, shape.s0, shape.radius = y, nose - agent.odometer, sim.types[agent.type].width / 2


@jit.inner
def sweep_detour(sim: Sim, agent: Row, end: float, spacing: float) -> bool:
    """Sweeps an agent's body, and fills `sim.spans` with the lanes under it. Returns whether all fit."""
    sweep_body(sim, agent, end, spacing)
    has_room, index = find_spans(sim, sim.run.swept), agent.first_leg
    while index != NONE:
        _note_own(sim, sim.legs[index].lane, sim.legs[index].origin, end)
        index = sim.legs[index].later
    for index in range(sim.run.steps):
        _note_own(sim, sim.steps[index].lane, sim.steps[index].origin, end)
    return has_room


@jit.inner
def _note_own(sim: Sim, lane: int, origin: float, end: float) -> None:
    for row in range(sim.run.spans):
        if sim.spans[row].lane == lane and origin + sim.spans[row].end < end + OWN_LANE_SLACK:
            sim.spans[row].origin = origin


@jit.inner
def disown_spans(sim: Sim) -> None:
    """Makes the route's own lanes borrowed too, for an agent that is in none of their queues."""
    for row in range(sim.run.spans):
        sim.spans[row].origin = FAR


@jit.inner
def first_touch(sim: Sim, agent: Row, margin: float, of_its_block: bool) -> float:
    """How far an agent can go before its sweep is within a margin of an obstacle, or FAR.

    That is any on the other lanes, and if asked the one that blocks its own.
    """
    touch = FAR
    for row in range(sim.run.spans):
        span = sim.spans[row]
        lane = sim.lanes[span.lane]
        if span.origin < FAR and of_its_block:
            start, end = agent.block_at + pull_out_room(agent) - span.origin, agent.block_end - span.origin
            left, right = agent.block_left, agent.block_right
        elif span.origin == FAR and (lane.turn == STRAIGHT or not lane.flags & CONNECTOR):
            start, end, left, right = taken_box(sim, span.lane, span.start, span.end)
        else:  # a box fits a turn badly, and what stands on one is on a straighter lane too
            continue
        if start < span.end and end > span.start:
            # A mark is longer than its obstacle, by half the traffic's width at each end.
            more = margin + sim.sweep[0].radius
            longer = more - HALF_WIDTHS[lane.way_class]
            touch = min(
                touch, _enters_box(sim, span, start - longer, end + longer, left - more, right + more)
            )
    return touch


@jit.inner
def _enters_box(sim: Sim, span: Row, start: float, end: float, left: float, right: float) -> float:
    lane, guess = sim.lanes[span.lane], (max(span.start, start) + min(span.end, end)) / 2
    box_x, _, box_z, _, _ = lane_point(lane, sim.points, (start + end) / 2)
    reach = (end - start) / 2 + max(abs(left), abs(right)) + 1
    for index in range(sim.run.swept):
        shape = sim.sweep[index]
        points = int(shape.span) + 1
        for point in range(points + 1):
            along = shape.radius + (shape.span - 2 * shape.radius) * point / points
            x, z = shape.x + shape.dx * along, shape.z + shape.dz * along
            if (x - box_x) * (x - box_x) + (z - box_z) * (z - box_z) > reach * reach:
                continue
            s, aside = project(sim, lane, x, z, guess)
            if start < s < end and left < aside < right:
                return shape.s0
    return FAR


@jit.inner
def _room_beside(sim: Sim, index: int, side: float) -> float:
    lane = sim.lanes[index]
    room, outwards = lane.width / 2, (side > 0) != bool(lane.flags & LEFT_HAND)
    while True:
        beside = lane.outer if outwards else lane.inner
        if beside == NONE and not outwards:
            beside, outwards = lane.oncoming, True
        if beside == NONE:
            return room
        lane = sim.lanes[beside]
        room += lane.width


@jit.inner
def road_beside(sim: Sim, agent: Row, odometer: float, side: float) -> float:
    """The metres from a place on the route to the kerb, on the right if `side` is positive."""
    index, _ = _place_on_route(sim, agent, odometer)
    lane = sim.lanes[index]
    if lane.flags & CONNECTOR:
        return max(_room_beside(sim, lane.before, side), _room_beside(sim, lane.after, side))
    return _room_beside(sim, index, side)
