"""The compiled part of the commands that spawn, remove and steer agents."""

import numpy as np

from lanelife.kernel.agents.prefetching import DRIVER_LINE, FETCH_AHEAD, ID_LINE, STEERING_LINE
from lanelife.kernel.agents.slots import emit_event, full_length, remove, set_driver_parameters
from lanelife.kernel.agents.state import (
    DRIVE,
    FLY,
    FREE,
    KERB,
    NO_ROUTE,
    NO_TRIP,
    PINNED,
    RECKLESS,
    SIREN,
    WALK,
    Sim,
    jit,
)
from lanelife.kernel.agents.trips import cost_to_goal, end_trip
from lanelife.kernel.arrays import Array
from lanelife.kernel.engine.queries import nearest
from lanelife.kernel.graph.records import BUS, NONE
from lanelife.kernel.guidance.planning import let_claim
from lanelife.kernel.jit import Row, prefetch_line
from lanelife.kernel.population.placing import nearest_stand, place
from lanelife.kernel.population.sky import FLIGHT_LEVEL, cruise_of, launch

SPAWN_REACH, SPAWN_STEP, SPAWN_TRIES = 100.0, 4.0, 50
LOOKS_ROUND, LOOK_STEP, COMPASS = 21, 15.0, ((1.0, 0.0), (0.0, 1.0), (-1.0, 0.0), (0.0, -1.0))
KEEP, CLEAR = -2, -1  # for what a steering command leaves alone, or takes back
SPEED_BAND = 0.5  # a steered speed may rise within one of these before its agent thinks again


@jit.rare_entry
def spawn_at(
    sim: Sim, type_index: int, x: float, z: float, dx: float, dz: float, speed: float, any_lane: bool
) -> int:
    """Spawns an agent where there is room on the nearest lane, or else on `any_lane` within reach.

    Returns its slot, or NONE.
    """
    kind, slot = sim.classes[sim.types[type_index].agent_class], NONE
    if kind.motion == FLY:
        slot = launch(
            sim, type_index, x, FLIGHT_LEVEL, z, dx, dz if dx or dz else 1.0, cruise_of(sim.types[type_index])
        )
    else:
        lane, s, _ = nearest(sim, kind.way_class, type_index, x, z, dx, dz, SPAWN_REACH)
        s += full_length(sim, type_index) / 2
        for attempt in range(SPAWN_TRIES if lane != NONE else 0):
            offset = (attempt + 1) // 2 * SPAWN_STEP * (1 if attempt % 2 else -1)
            slot = place(sim, type_index, lane, s + offset, speed, 1.0)
            if slot != NONE:
                break
        # An empty spot may lie in someone's claim, so it also looks from places all round.
        for look in range(LOOKS_ROUND if any_lane else 0):
            if slot != NONE:
                break
            away, (off_x, off_z) = (look + 3) // 4 * LOOK_STEP, COMPASS[look % 4]
            from_x, from_z = x + off_x * away, z + off_z * away
            lane, s = nearest_stand(sim, type_index, from_x, from_z, dx, dz, SPAWN_REACH - away, True)
            if lane == NONE and look == 0:
                break
            slot = NONE if lane == NONE else place(sim, type_index, lane, s, speed, 1.0)
    if slot != NONE:
        sim.agents[slot].flags |= PINNED
    return slot


@jit.entry
def remove_slots(sim: Sim, slots: Array, reason: int) -> None:
    for slot in slots:
        if sim.agents[slot].kind != FREE:
            remove(sim, slot, reason)


@jit.entry
def refresh_driver_parameters(sim: Sim) -> None:
    """Gives every agent its driver parameters again, after the policy has changed."""
    for slot in range(sim.clock.slots):
        agent = sim.agents[slot]
        if FREE < agent.kind < FLY:
            set_driver_parameters(sim, agent)


@jit.entry
def set_orders(sim: Sim, slots: Array, given: int, taken: int) -> None:
    """Gives some agents standing orders, and takes others back."""
    for slot in slots:
        agent = sim.agents[slot]
        before = agent.orders
        agent.orders = before & ~taken | (given if agent.kind == DRIVE else given & ~RECKLESS)
        if (before ^ agent.orders) & RECKLESS:
            set_driver_parameters(sim, agent)
            agent.wake_tick = 0


@jit.entry
def hand_to_guides(sim: Sim, slots: Array, goals: Array) -> None:
    """Ends what some agents were bound for, and gives each the goal that names its guide."""
    for row, slot in enumerate(slots):
        agent = sim.agents[slot]
        end_trip(sim, agent, False)
        agent.goal, agent.wish_link, agent.trip, agent.attempt = goals[row], NONE, NO_TRIP, 0
        if agent.kind == WALK or (agent.kind == FLY and agent.errand):  # it has no time to pause
            agent.dwell_ticks, agent.dwell_until, agent.wake_tick, agent.errand = 0, 0, 0, 0
            agent.reaction *= agent.kind == WALK
        let_claim(agent)


@jit.entry
def are_speeds(speeds: Array, most: float) -> bool:
    wrong = 0
    for row in range(len(speeds)):
        wrong += (speeds[row] < 0) | (speeds[row] > most)
    return wrong == 0


@jit.inner
def _change_speed(agent: Row, speed: float) -> bool:
    """Sets an agent's steered speed, and returns whether it must plan again.

    Its plan for the bends and junctions ahead holds if it slows.
    """
    before = np.float64(agent.steered_speed)
    agent.steered_speed = abs(speed) if speed >= 0 else CLEAR  # -0.0 would hash as a change
    after = np.float64(agent.steered_speed)
    if after == before:
        return False
    if min(before, after) < SPEED_BAND or int(after / SPEED_BAND) > int(before / SPEED_BAND):
        return True
    in_bend = agent.wish_squared < np.float32(before * before)
    agent.wish_squared = min(agent.wish_squared, after * after) if in_bend else after * after
    return False


@jit.inner
def _obey(sim: Sim, agent: Row, speed: float, kerb: int, siren: int, goal: int) -> bool:
    """Applies a steering order to one agent, and returns whether anything changed."""
    before, speed_before = (agent.flags, agent.goal), agent.steered_speed
    replans = speed != KEEP and _change_speed(agent, speed)
    for setting, bit in ((kerb, KERB), (siren, SIREN)):
        if setting != KEEP and agent.kind == DRIVE:
            agent.flags = agent.flags & ~bit | (bit if setting else 0)
    if goal != KEEP and goal != agent.goal:
        agent.goal, agent.wish_link = goal, NONE
        let_claim(agent)
    if replans := replans or before != (agent.flags, agent.goal):
        agent.wake_tick = agent.review_tick = min(agent.wake_tick, sim.clock.tick + sim.clock.rate // 5)
    return replans or speed_before != agent.steered_speed


@jit.entry
def steer(
    sim: Sim,
    ids: Array,
    slots: Array,
    rows: Array,
    speeds: Array,
    speed_of_all: float,
    kerb: int,
    siren: int,
    goal: int,
    buses_goal: int,
    changed: Array,
    new_speeds: Array,
) -> int:
    """Steers many agents, lists those that it changed, and returns how many.

    One that is not in its slot has gone.
    """
    count = 0
    for index, row in enumerate(rows):
        for line in (0, DRIVER_LINE, STEERING_LINE, ID_LINE):
            prefetch_line(sim.agents, slots[rows[min(index + FETCH_AHEAD, len(rows) - 1)]], line)
        if not 0 <= slots[row] < sim.clock.slots:
            continue
        agent, speed = sim.agents[slots[row]], speeds[index] if len(speeds) else speed_of_all
        if agent.id == ids[row] and FREE < agent.kind < FLY:
            changed[count], new_speeds[count] = agent.id, speed
            is_new = goal != KEEP and goal != agent.goal
            is_bus = goal != buses_goal and sim.types[agent.type].mode == BUS
            count += _obey(sim, agent, speed, kerb, siren, buses_goal if is_bus else goal)
            if is_new and cost_to_goal(sim, agent, sim.legs[agent.last_leg].lane) == np.inf:
                emit_event(sim, NO_ROUTE, slots[row], 0, 0)
    return count
