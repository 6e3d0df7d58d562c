"""Moves observers, and gives and moves the bodies that players report."""

import numpy as np

from lanelife.kernel.agents.legs import drop_all_legs
from lanelife.kernel.agents.places import body_pose
from lanelife.kernel.agents.slots import has_slots, new_agent, register_agent
from lanelife.kernel.agents.state import BODY, FAR, Sim, jit
from lanelife.kernel.agents.trips import end_trip
from lanelife.kernel.arrays import Array
from lanelife.kernel.graph.records import NONE
from lanelife.kernel.population.sight import time_observer

JUMP = 100.0  # an observer who moves this far at once has its rings counted afresh
TERMS = 12  # of a series that is exact to the last bit or two over half a turn


@jit.inner
def _direction(heading: float) -> tuple[float, float]:
    angle = heading - 2 * np.pi * np.floor(heading / (2 * np.pi) + 0.5)
    sin = cos = 1.0
    for term in range(TERMS + 2, 0, -1):
        sin = 1 - sin * angle * angle / (2 * term * (2 * term + 1))
        cos = 1 - cos * angle * angle / (2 * term * (2 * term - 1))
    return sin * angle, cos


@jit.entry
def direction(heading: float) -> tuple[float, float]:
    """A heading as a unit vector dx, dz.

    It sums a series, since the maths library's sine differs between processors.
    """
    return _direction(heading)


@jit.entry
def move_observers(sim: Sim, poses: Array) -> None:
    """Applies rows of `views.OBSERVER_POSE` to the observers and their bodies."""
    for pose in poses:
        low, high = 0, len(sim.observers)
        while low < high:
            middle = (low + high) >> 1
            low, high = (middle + 1, high) if sim.observers[middle].id < pose.observer else (low, middle)
        if low == len(sim.observers) or sim.observers[low].id != pose.observer:
            continue
        observer = sim.observers[low]
        observer.uncounted |= abs(pose.x - observer.x) + abs(pose.z - observer.z) > JUMP
        sim.clock.observers_moved = True
        observer.x, observer.y, observer.z, observer.heading = pose.x, pose.y, pose.z, pose.heading
        observer.dx, observer.dz = _direction(pose.heading)
        time_observer(sim, observer)
        if observer.body != NONE:
            body = sim.agents[observer.body]
            seconds = max(sim.clock.tick - body.moved_tick, 1) * sim.clock.dt
            dx, dz = _direction(pose.body_heading)
            body.slope = (
                (body.dz * dx - body.dx * dz) / (seconds * pose.body_speed)
                if abs(pose.body_speed) > 1
                else 0.0
            )
            body.accel = min(max((pose.body_speed - body.speed) / seconds, -10.0), 10.0)
            body.x, body.y, body.z, body.dx, body.dz = pose.body_x, pose.body_y, pose.body_z, dx, dz
            body.speed, body.moved_tick, body.pivot_at = pose.body_speed, sim.clock.tick, pose.body_heading


@jit.entry
def give_body(sim: Sim, row: int, type_index: int, slot: int) -> int:
    """Gives an observer a new body of a type or, given a slot, the agent in it. Returns the body's slot."""
    if slot != NONE:
        body = sim.agents[slot]
        body.x, body.y, body.z, body.dx, body.dz, _, _ = body_pose(sim, slot)
        end_trip(sim, body, False)
        drop_all_legs(sim, body)
        body.kind = BODY
        sim.clock.alive -= 1
    elif has_slots(sim, type_index):
        slot = new_agent(sim, type_index)
        body = sim.agents[slot]
        body.kind = BODY
        register_agent(sim, slot)
    else:
        return NONE
    body.owner, body.flags, body.goal, body.wake_at = sim.observers[row].id, 0, NONE, FAR
    body.orders = 0
    body.wake_tick = body.change_tick = body.dwell_until = 0
    body.moved_tick, sim.observers[row].body = sim.clock.tick, slot
    return slot
