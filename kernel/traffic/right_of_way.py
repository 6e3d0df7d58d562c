"""Checks that a planned run is free of red lights, loans and obstacles."""

from lanelife.kernel.agents.fixtures import prop_box
from lanelife.kernel.agents.marks import marks_on, obstacle_speed
from lanelife.kernel.agents.prefetching import fetch_run, is_large_world
from lanelife.kernel.agents.state import (
    CROSS_TRAFFIC,
    NO_ROOM,
    PASSING,
    RED_LIGHT,
    UNHELD,
    WALK,
    Sim,
    jit,
)
from lanelife.kernel.graph.records import AMBER_SECONDS, CONNECTOR, LIGHT, NONE
from lanelife.kernel.jit import Row
from lanelife.kernel.traffic.gaps import find_meetings
from lanelife.kernel.traffic.lights import light_phase
from lanelife.kernel.traffic.loans import is_kept_out
from lanelife.kernel.traffic.obstacles import ONE_OBSTACLE, has_obstacle, standing_room
from lanelife.kernel.traffic.retries import retry_after

STEP_OFF_SECONDS = 6.5  # a walker starts across only if the traffic's red lasts this much longer
LOOK_FOR_PLAYERS = 30.0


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
def obstruction(sim: Sim, slot: int) -> int:
    """The hold that keeps an agent from its planned run, if any.

    It also lists the crossing traffic that it would meet.
    """
    sim.run.meetings = 0
    if is_large_world(sim):
        fetch_run(sim)
    for index in range(sim.run.steps):
        step = sim.steps[index]
        if is_kept_out(sim, sim.agents[slot], step):
            return CROSS_TRAFFIC
        if sim.agents[slot].kind == WALK:
            if _sees_player_coming(sim, step):
                return CROSS_TRAFFIC
        elif _is_impassable(sim, slot, index):
            return NO_ROOM
        if not find_meetings(sim, slot, step.lane, step.origin, step.start, step.end):
            return CROSS_TRAFFIC
    return UNHELD


@jit.inner
def _is_impassable(sim: Sim, slot: int, index: int) -> bool:
    """Whether a step of the run has a standing obstacle on it, or is single track with a train coming."""
    agent, step = sim.agents[slot], sim.steps[index]
    lane, state = sim.lanes[step.lane], marks_on(sim, step.lane)
    start, end, _, _ = prop_box(sim, step.lane, step.start, step.end, ONE_OBSTACLE)
    if state.intruder_speed < 1 and has_obstacle(sim, step.lane, step.start, step.end):
        start, end = min(start, state.intruded_start), max(end, state.intruded_end)
    if start < end:
        room = standing_room(sim, agent, step.lane, start) if index else start
        cramped = index < sim.run.steps - 1 or room < min(
            step.end, sim.run.clear_at + agent.length - step.origin
        )
        if cramped and not (agent.flags & PASSING and step.origin + end <= agent.pivot_at):
            sim.run.obstructed = True
            return True
    return index > 0 and lane.twin != NONE and not lane.flags & CONNECTOR and _is_taken(sim, slot, lane.twin)


@jit.inner
def _sees_player_coming(sim: Sim, step: Row) -> bool:
    """Whether a player's car, which has no claims, is near a road that a step of a walker's run crosses."""
    lane = sim.lanes[step.lane]
    for row in range(lane.first_conflict, lane.first_conflict + lane.conflict_count):
        conflict = sim.conflicts[row]
        if (
            conflict.start <= step.end
            and conflict.end >= step.start
            and has_obstacle(sim, conflict.other, conflict.other_start - LOOK_FOR_PLAYERS, conflict.other_end)
            and obstacle_speed(sim, conflict.other) >= 1
        ):
            return True
    return False


@jit.inner
def _is_taken(sim: Sim, slot: int, lane: int) -> bool:
    last = sim.lane_heads[lane].last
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
