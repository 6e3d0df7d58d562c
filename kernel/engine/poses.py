"""Writes agents' poses for hosts to read. Nothing here feeds the state, so it may use the maths library."""

import numpy as np

from lanelife.kernel.agents.legs import leg_at, segment_on
from lanelife.kernel.agents.lines import line_of
from lanelife.kernel.agents.places import body_pose, body_span
from lanelife.kernel.agents.prefetching import fetch_for_place, is_large_world
from lanelife.kernel.agents.sightings import is_surely_beyond
from lanelife.kernel.agents.state import (
    BEACON,
    BODY,
    CARRIAGE,
    DRIVE,
    ENTERED,
    FALLEN,
    FLIPPED,
    FLY,
    FREE,
    KEPT,
    KERB,
    LANDING,
    LOOSE,
    PARKED,
    PROP,
    PULLING_IN,
    RAIL,
    RECKLESS,
    RIDING,
    SHAKEN,
    SIREN,
    Sim,
    jit,
)
from lanelife.kernel.arrays import Array
from lanelife.kernel.graph.records import CONNECTOR, EXIT, LEFT_HAND, NEAR_TURN, NONE, STRAIGHT, TUNNEL
from lanelife.kernel.jit import Row
from lanelife.kernel.traffic.bays import backing_speed, is_backing
from lanelife.kernel.traffic.reactions import lean_of
from lanelife.kernel.views import Footing, Show, State

STANDING = 0.1
BRAKE_LIGHTS = -0.6
SIGNAL_AHEAD = 35.0
LYING_HEIGHT = 0.15  # of a fallen walker's middle
_TRAFFIC, _PROP, _PARKED, _LENT = map(int, Footing)
_MOVE, _WAIT, _DWELL, _IDLE, _PARKING = map(int, State)
_HIDDEN, _BRAKING, _LEFT, _RIGHT, _PLAYER, _ENTERED, _LEAVING, _BEACON = map(int, Show)


@jit.inner
def is_braking(agent: Row) -> bool:
    """Whether a car in traffic shows its brake lights."""
    return (agent.accel < BRAKE_LIGHTS) | (agent.speed == 0)


@jit.inner
def _indicators(sim: Sim, agent: Row, leg: Row) -> int:
    if agent.flags & PARKED or agent.reaction & SHAKEN:
        return _LEFT | _RIGHT
    if is_backing(agent):
        return _RIGHT if agent.shift_from > 0 else _LEFT
    if agent.odometer < agent.shift_end:
        return _RIGHT if agent.shift_to > agent.shift_from else _LEFT
    lane, turn = sim.lanes[leg.lane], NEAR_TURN if agent.flags & PULLING_IN else STRAIGHT
    if lane.flags & CONNECTOR:
        turn = lane.turn
    elif leg.origin + lane.length - agent.odometer < SIGNAL_AHEAD:
        turn = agent.turn if leg.later == NONE else sim.lanes[sim.legs[leg.later].lane].turn
    if turn == STRAIGHT:
        return 0
    return _RIGHT if (turn == NEAR_TURN) != bool(lane.flags & LEFT_HAND) else _LEFT


@jit.inner
def _show(sim: Sim, agent: Row, own: Row) -> int:
    show = _ENTERED if agent.flags & ENTERED else 0
    if agent.kind == BODY:
        return _PLAYER | (_BRAKING if agent.accel < BRAKE_LIGHTS else 0)
    if agent.kind > BODY:
        return 0
    if agent.kind == FLY:
        return show | (_HIDDEN if agent.orders & RIDING else 0)
    nose, length = body_span(sim, own)
    middle = nose - length / 2
    leg = sim.legs[leg_at(sim, agent, middle)]
    lane = sim.lanes[leg.lane]
    off_the_map = lane.flags & EXIT and middle - leg.origin > lane.length
    if off_the_map or sim.points[segment_on(sim, leg, middle)].flags & TUNNEL:
        show |= _HIDDEN
    if agent.kind == DRIVE:
        show |= _indicators(sim, agent, leg) | (_BRAKING if is_braking(agent) else 0)
    return show


@jit.inner
def write_pose(sim: Sim, slot: int, pose: Row) -> None:
    """Fills one row of `views.POSE`, but for `Show.LEAVING`, which is slow to find and is not streamed."""
    own = sim.agents[slot]
    agent = sim.agents[own.lead] if own.kind == CARRIAGE else own
    x, y, z, dx, dz, grade, turn = body_pose(sim, slot)
    pose.id, pose.slot, pose.type, pose.agent_class = own.id, slot, own.type, own.agent_class
    pose.consist, pose.owner, pose.color = agent.id if agent.kind == RAIL else 0, agent.owner, agent.color
    if agent.kind == DRIVE and agent.next_carriage != NONE:
        pose.consist, pose.color = agent.id, own.color
    pose.x, pose.y, pose.z, pose.heading = x, y, z, np.arctan2(np.float32(dx), np.float32(dz))
    line = line_of(sim, agent)
    pose.number = np.uint64(0) if line == NONE else sim.line_numbers[line]
    pose.pitch = np.arctan(grade) if grade else 0.0
    if agent.reaction & FALLEN:
        lean = lean_of(sim, agent)
        pose.pitch, pose.y = lean * np.pi / 2, y + abs(lean) * LYING_HEIGHT
    pose.footing = _PROP if agent.kind == PROP else _TRAFFIC
    if agent.kind == LOOSE:
        pose.footing = _PARKED if agent.flags & PARKED else _LENT
    facing = -1.0 if agent.flags & FLIPPED else 1.0
    pose.speed, pose.accel, pose.turn_rate = agent.speed * facing, agent.accel * facing, turn * agent.speed
    pose.show = _show(sim, agent, own) | (_BEACON if agent.flags & SIREN or agent.orders & BEACON else 0)
    if agent.flags & PARKED or agent.kind == PROP:
        pose.state = _IDLE
    elif is_backing(agent):
        pose.state, pose.speed = _PARKING, -backing_speed(agent) * (agent.moved_tick == sim.clock.tick)
    elif sim.clock.tick <= agent.dwell_until and agent.dwell_until:
        pose.state = _DWELL
    else:
        pose.state = _WAIT if abs(agent.speed) < STANDING else _MOVE


@jit.inner
def _write_whole_pose(sim: Sim, slot: int, pose: Row) -> None:
    write_pose(sim, slot, pose)
    own = sim.agents[slot]
    agent = sim.agents[own.lead] if own.kind == CARRIAGE else own
    if agent.kind == FLY:
        pose.show |= _LEAVING if agent.flags & LANDING else 0
    elif agent.kind < FLY and sim.lanes[sim.legs[agent.last_leg].lane].flags & EXIT:
        pose.show |= _LEAVING


@jit.entry
def write_poses(sim: Sim, first: int, wanted: Array, x: float, z: float, radius: float, out: Array) -> int:
    """Writes the poses of the wanted types within a radius, and counts them.

    It looks at `len(out)` slots from `first` on.
    """
    count = 0
    for slot in range(first, first + len(out)):
        agent = sim.agents[slot]
        if is_surely_beyond(sim, slot, x, z, radius) or agent.kind == FREE or not wanted[agent.type]:
            continue
        if agent.kind < FLY:
            reach = radius + agent.odometer - agent.placed_at + agent.length + 10
            if abs(agent.x - x) > reach or abs(agent.z - z) > reach:
                continue
        if slot + 4 < sim.clock.slots and is_large_world(sim):
            fetch_for_place(sim, slot + 4, slot + 3, slot + 2, slot + 1)
        pose = out[count]
        _write_whole_pose(sim, slot, pose)
        count += (pose.x - x) ** 2 + (pose.z - z) ** 2 <= radius * radius
    return count


@jit.entry
def write_poses_of(sim: Sim, slots: Array, out: Array) -> None:
    for row, slot in enumerate(slots):
        _write_whole_pose(sim, slot, out[row])


@jit.entry
def write_details(sim: Sim, out: Array) -> None:
    """Completes rows of views.AGENT_VIEW whose pose is filled in."""
    for row in out:
        own = sim.agents[row.slot]
        agent, kind = sim.agents[own.lead] if own.kind == CARRIAGE else own, sim.types[own.type]
        row.lane, row.s, row.line = 0, 0.0, line_of(sim, agent)
        if agent.kind < FLY:
            leg = sim.legs[leg_at(sim, agent, agent.odometer)]
            row.lane, row.s = sim.lanes[leg.lane].key, agent.odometer - leg.origin
        row.length, row.width, row.seed, row.hops, row.hold = (
            kind.length,
            kind.width,
            agent.seed,
            agent.hops,
            agent.hold,
        )
        row.since, row.spawned_tick, row.hidden = agent.moved_tick, agent.spawned_tick, row.show & _HIDDEN
        row.kerb, row.give_way, row.routed = (
            agent.flags & KERB != 0,
            agent.flags & SIREN != 0,
            agent.goal > NONE,
        )
        row.kept, row.reckless, row.riding = (
            agent.orders & KEPT != 0,
            agent.orders & RECKLESS != 0,
            agent.orders & RIDING != 0,
        )
