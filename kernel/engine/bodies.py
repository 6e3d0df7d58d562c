"""Moves observers, and gives and moves the bodies that players report."""

import numpy as np

from lanelife.kernel.agents.guidance_records import FIRST_GUIDE, NO_TASK
from lanelife.kernel.agents.legs import drop_all_legs
from lanelife.kernel.agents.places import body_pose
from lanelife.kernel.agents.sightings import forget_sighting
from lanelife.kernel.agents.slots import count_alive, emit_event, has_slots, new_agent, register_agent
from lanelife.kernel.agents.state import BODY, FAR, NO_ROUTE, NO_TRIP, Sim, jit
from lanelife.kernel.agents.trips import end_trip
from lanelife.kernel.arrays import Array
from lanelife.kernel.graph.records import NONE
from lanelife.kernel.jit import Row
from lanelife.kernel.population.sight import time_observer

JUMP = 100.0  # an observer who moves this far at once has its rings counted afresh
HARDEST_STOP, SPEED_NOISE = 15.0, 0.3  # a body that slows by more has hit something
IMPACT_SECONDS = 0.2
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
            move_body(sim, body, pose.body_x, pose.body_y, pose.body_z, pose.body_heading, pose.body_speed)


@jit.inner
def move_body(sim: Sim, body: Row, x: float, y: float, z: float, heading: float, speed: float) -> None:
    """Applies a client's report to its body, or to an agent that is lent to it."""
    seconds = max(sim.clock.tick - body.moved_tick, 1) * sim.clock.dt
    dx, dz = _direction(heading)
    body.slope = (body.dz * dx - body.dx * dz) / (seconds * speed) if abs(speed) > 1 else 0.0
    body.accel = min(max((speed - body.speed) / seconds, -10.0), 10.0)
    # A client stops its car at a collision before it reports, so the speed of the impact is the one before.
    lost = abs(body.speed) - speed * np.sign(body.speed)
    if lost > HARDEST_STOP * seconds + SPEED_NOISE and body.kerb_until <= sim.clock.tick:
        body.block_speed, body.kerb_until = (
            body.speed,
            sim.clock.tick + int(IMPACT_SECONDS * sim.clock.rate) + 2,
        )
    body.x, body.y, body.z, body.dx, body.dz = x, y, z, dx, dz
    body.speed, body.moved_tick, body.pivot_at = speed, sim.clock.tick, heading


@jit.inner
def take_off_lanes(sim: Sim, slot: int, kind: int, owner: int) -> None:
    """Makes an agent a body or a loose one, where it is."""
    agent = sim.agents[slot]
    agent.x, agent.y, agent.z, agent.dx, agent.dz, _, _ = body_pose(sim, slot)
    if agent.kind < BODY:
        is_idle = agent.goal >= FIRST_GUIDE and sim.guides[agent.goal - FIRST_GUIDE].task == NO_TASK
        if agent.goal >= 0 and agent.trip == NO_TRIP and not is_idle:
            emit_event(sim, NO_ROUTE, slot, 0, 0)
        end_trip(sim, agent, False)
        drop_all_legs(sim, agent)
        count_alive(sim, agent, -1)
        sim.clock.handovers += 1
    agent.kind = kind
    forget_sighting(sim, slot)
    _hand_over(sim, agent, owner)


@jit.inner
def _hand_over(sim: Sim, agent: Row, owner: int) -> None:
    agent.owner, agent.flags, agent.goal, agent.wake_at = owner, 0, NONE, FAR
    agent.wake_tick = agent.change_tick = agent.dwell_until = agent.kerb_until = agent.reaction = 0
    agent.moved_tick, agent.slope, agent.orders = sim.clock.tick, 0.0, 0


@jit.rare_entry
def give_body(sim: Sim, row: int, type_index: int, slot: int) -> int:
    """Gives an observer a new body of a type or, given a slot, the agent in it. Returns the body's slot."""
    if slot != NONE:
        take_off_lanes(sim, slot, BODY, sim.observers[row].id)
    elif has_slots(sim, type_index):
        slot = new_agent(sim, type_index)
        sim.agents[slot].kind = BODY
        register_agent(sim, slot)
        _hand_over(sim, sim.agents[slot], sim.observers[row].id)
    else:
        return NONE
    sim.observers[row].body = slot
    return slot
