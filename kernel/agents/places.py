"""Converts between odometer readings, places along lanes and places in the world."""

import numpy as np

from lanelife.kernel.agents.legs import leg_at, segment_on
from lanelife.kernel.agents.slots import COUPLING
from lanelife.kernel.agents.state import BODY, CARRIAGE, FLIPPED, FLY, LARGE, RAIL, TURNING_BACK, Sim, jit
from lanelife.kernel.graph.lane_geometry import lane_point, point_on
from lanelife.kernel.graph.records import NONE
from lanelife.kernel.jit import Row

CEILING = 1350.0  # above the ground
TURN_BULGE = 2.0  # how far a car that turns round first rolls on: a quarter of this, for each metre across

Box = tuple[float, float, float, float, float, float, float]  # x, y, z, dx, dz, length, width


@jit.inner
def route_point(sim: Sim, agent: Row, odometer: float) -> tuple[float, float, float, float, float]:
    """The place x, y, z and the direction dx, dz of an odometer reading on an agent's route."""
    leg = sim.legs[leg_at(sim, agent, odometer)]
    return point_on(sim.points, segment_on(sim, leg, odometer), odometer - leg.origin)


@jit.inner
def eased(share: float) -> float:
    """How much of a sideways move is done, by the share of its distance."""
    t = min(max(share, 0.0), 1.0)
    return t * t * (3 - 2 * t)


@jit.inner
def shift_at(agent: Row, odometer: float) -> float:
    """How far to the right of its lane an agent is at an odometer reading."""
    if odometer >= agent.shift_end:
        return agent.shift_to
    done = eased((odometer - agent.shift_start) / (agent.shift_end - agent.shift_start))
    return agent.shift_from + (agent.shift_to - agent.shift_from) * done


@jit.inner
def flight_point(agent: Row) -> tuple[float, float, float]:
    height = min(max((agent.odometer - agent.pivot_at) * agent.slope, 0.0), CEILING)
    return agent.x + agent.dx * agent.odometer, agent.y + height, agent.z + agent.dz * agent.odometer


@jit.inner
def body_span(sim: Sim, own: Row) -> tuple[float, float]:
    """The odometer reading at the leading end of one body, which may be a train's car, and its length."""
    if own.kind != RAIL and own.kind != CARRIAGE:
        tows = own.flags & LARGE and own.next_carriage != NONE
        return own.odometer, sim.types[own.type].length if tows else float(own.length)
    train, kind = sim.agents[own.lead] if own.kind == CARRIAGE else own, sim.types[own.type]
    if train.kind != RAIL:  # a trailer
        return train.odometer - train.length + kind.length, kind.length
    place = kind.cars - 1 - (own.id - train.id) if train.flags & FLIPPED else own.id - train.id
    return train.odometer - place * (kind.length + COUPLING), kind.length


@jit.inner
def turning_pose(
    sim: Sim, agent: Row, odometer: float
) -> tuple[float, float, float, float, float, float, float]:
    """The pose of a car that turns round onto its route from `shift_from`, much as in a handbrake turn."""
    x, y, z, dx, dz = route_point(sim, agent, max(odometer, agent.shift_end) - agent.length / 2)
    metres, across, bulge = (
        agent.shift_end - agent.shift_start,
        agent.shift_from,
        TURN_BULGE * abs(agent.shift_from),
    )
    t = min(max((odometer - agent.shift_start) / metres, 0.0), 1.0)
    back, right = bulge * t * (1 - t), across * (1 - eased(t))
    ahead, aside = bulge * (2 * t - 1), -6 * across * t * (1 - t)
    squared = ahead * ahead + aside * aside
    turn = (aside * 2 * bulge - ahead * 6 * across * (2 * t - 1)) / (squared * metres) if t < 1 else 0.0
    ahead, aside = ahead / np.sqrt(squared), aside / np.sqrt(squared)
    x, z = x - dx * back - dz * right, z - dz * back + dx * right
    return x, y, z, dx * ahead - dz * aside, dz * ahead + dx * aside, 0.0, turn


@jit.inner
def shifted(
    agent: Row, nose: float, length: float, x0: float, z0: float, x1: float, z1: float
) -> tuple[float, float, float, float]:
    """A body's middle, and the chord from its tail to its nose, given where those two are on its lanes."""
    dx, dz = x1 - x0, z1 - z0
    x, z = (x0 + x1) / 2, (z0 + z1) / 2
    if agent.shift_to != 0 or nose - length < agent.shift_end:
        # The chord shrinks where a walker doubles back, and takes the offset smoothly through zero.
        front, back = shift_at(agent, nose) / length, shift_at(agent, nose - length) / length
        x, z = x - dz * (front + back) / 2, z + dx * (front + back) / 2
        dx, dz = dx - dz * (front - back), dz + dx * (front - back)
    return x, z, dx, dz


@jit.inner
def body_pose(sim: Sim, slot: int) -> tuple[float, float, float, float, float, float, float]:
    """An agent's centre x, y, z, its direction dx, dz, its grade, and its turn in radians a metre."""
    agent = sim.agents[slot]
    if agent.kind >= BODY:
        return agent.x, agent.y, agent.z, agent.dx, agent.dz, 0.0, agent.slope
    if agent.kind == FLY:
        x, y, z = flight_point(agent)
        return x, y, z, agent.dx, agent.dz, agent.slope if agent.y < y < agent.y + CEILING else 0.0, 0.0
    if agent.flags & TURNING_BACK and agent.kind != RAIL:
        return turning_pose(sim, agent, agent.odometer)
    nose, length = body_span(sim, agent)
    if agent.kind == CARRIAGE:
        agent = sim.agents[agent.lead]
    facing = -1.0 if agent.flags & FLIPPED else 1.0
    x1, y1, z1, dx1, dz1 = route_point(sim, agent, nose)
    x0, y0, z0, dx0, dz0 = route_point(sim, agent, nose - length)
    x, z, dx, dz = shifted(agent, nose, length, x0, z0, x1, z1)
    chord = np.sqrt(dx * dx + dz * dz)
    if chord < 1e-3:
        return x, y1, z, dx1, dz1, 0.0, 0.0
    dx, dz = dx / chord, dz / chord
    turn = (dz * (dx1 - dx0) - dx * (dz1 - dz0)) / max(chord, length / 2)
    return x, (y0 + y1) / 2, z, dx * facing, dz * facing, (y1 - y0) / length * facing, turn


@jit.inner
def project(sim: Sim, lane: Row, x: float, z: float, s: float) -> tuple[float, float]:
    """Projects a place onto a lane, from a guess at `s`.

    Returns how far along it is, and how far to the right.
    """
    aside = 0.0
    for _ in range(3):
        px, _, pz, dx, dz = lane_point(lane, sim.points, s)
        s, aside = s + (x - px) * dx + (z - pz) * dz, (z - pz) * dx - (x - px) * dz
    return s, aside


@jit.inner
def stretch_around(sim: Sim, lane: Row, start: float, end: float) -> int:
    """The stretch of a lane that holds all from `start` to `end`, or NONE."""
    for index in range(lane.first_stretch, lane.first_stretch + lane.stretch_count):
        if sim.stretches[index].end >= end:
            return index if sim.stretches[index].start <= start else NONE
    return NONE


@jit.inner
def box_of(sim: Sim, slot: int) -> Box:
    x, y, z, dx, dz, _, _ = body_pose(sim, slot)
    kind = sim.types[sim.agents[slot].type]
    return x, y, z, dx, dz, kind.length, kind.width


@jit.inner
def boxes_meet(one: Box, other: Box) -> bool:
    """Whether two footprints overlap at about the same height."""
    (x, y, z, dx, dz, length, width), (ax, ay, az, adx, adz, its_length, its_width) = one, other
    cos, sin = abs(dx * adx + dz * adz), abs(dx * adz - dz * adx)
    x, z = 2 * (ax - x), 2 * (az - z)
    return (
        abs(ay - y) < 2.5
        and abs(x * dx + z * dz) < length + its_length * cos + its_width * sin
        and abs(z * dx - x * dz) < width + its_length * sin + its_width * cos
        and abs(x * adx + z * adz) < its_length + length * cos + width * sin
        and abs(z * adx - x * adz) < its_width + length * sin + width * cos
    )


@jit.inner
def overlaps(
    sim: Sim, slot: int, x: float, y: float, z: float, dx: float, dz: float, length: float, width: float
) -> bool:
    """Whether an agent's footprint meets a box that faces dx, dz at about its height."""
    return boxes_meet((x, y, z, dx, dz, length, width), box_of(sim, slot))
