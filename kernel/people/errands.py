"""Walks a walker in straight lines off the lanes: to a door, a vehicle or a gathering, and back to a path."""

import numpy as np

from lanelife.kernel.agents import draws
from lanelife.kernel.agents.draws import draw
from lanelife.kernel.agents.notes import note_encounter
from lanelife.kernel.agents.people_records import (
    LINGERING,
    NO_ERRAND,
    RETURNING,
    TO_DOOR,
    TO_GATHERING,
    TO_VEHICLE,
)
from lanelife.kernel.agents.places import flight_point, project, stretch_around
from lanelife.kernel.agents.slots import new_agent, register_agent, remove
from lanelife.kernel.agents.state import (
    AT_DOOR,
    AT_VEHICLE,
    FALLEN,
    FLY,
    FREE,
    KEPT,
    ROAD_REMOVED,
    WALK,
    Sim,
    jit,
)
from lanelife.kernel.graph.records import NONE
from lanelife.kernel.guidance.chases import apart
from lanelife.kernel.guidance.planning import join_path
from lanelife.kernel.guidance.rides import leave_path
from lanelife.kernel.guidance.search import WALKING_SPEED
from lanelife.kernel.jit import Row
from lanelife.kernel.people.clearance import BERTH, is_clear, path_near
from lanelife.kernel.population.census import count_in_rings
from lanelife.kernel.population.placing import nearest_stand
from lanelife.kernel.population.ring_index import SIGHT, entries_at
from lanelife.kernel.population.sight import squared_distance
from lanelife.kernel.traffic.obstacles import next_look

OVERRUN = 3.0  # authority beyond a place that it does not slow down for
THERE, ON_THE_PATH, FURTHEST_PATH = 0.3, 1.0, 40.0
LINGER_SECONDS = (15.0, 60.0)
STROLL_SHARES = (0.3, 1.7)  # of the policy's stroll
BODY_REACH = 60.0  # a player's body this near could hit it before it next thinks


@jit.inner
def ticks_between(agent: Row, counter: int, shares: tuple[float, float], ticks: float) -> int:
    return int((shares[0] + (shares[1] - shares[0]) * draw(agent.seed, draws.DWELL, counter)) * ticks)


@jit.inner
def set_out(sim: Sim, slot: int, errand: int, x: float, z: float) -> None:
    """Sends a walker straight to a place, from its path or from where it is."""
    agent = sim.agents[slot]
    if agent.kind == WALK:
        leave_path(sim, slot)
    agent.x, agent.y, agent.z = flight_point(agent)
    distance = apart(x, z, agent.x, agent.z)
    if distance > 1e-3:
        agent.dx, agent.dz = (x - agent.x) / distance, (z - agent.z) / distance
    pace = (sim.types[agent.type].cruise or WALKING_SPEED) * agent.eagerness
    agent.odometer, agent.authority = 0.0, distance + (0.0 if errand == TO_GATHERING else OVERRUN)
    agent.errand, agent.wish_squared, agent.dwell_until, agent.wake_at = errand, pace * pace, 0, distance


@jit.inner
def step_out(
    sim: Sim, type_index: int, reason: int, x: float, y: float, z: float, to_x: float, to_z: float
) -> None:
    """Spawns a walker at a door, of a building or a vehicle, on its way to a path."""
    slot = new_agent(sim, type_index)
    agent = sim.agents[slot]
    agent.kind, agent.x, agent.y, agent.z, agent.dz = FLY, x, y, z, 1.0
    set_out(sim, slot, RETURNING, to_x, to_z)
    register_agent(sim, slot)
    sim.events[(sim.clock.events - 1) % len(sim.events)].reason = reason
    count_in_rings(sim, slot, 1)


@jit.inner
def go_on(sim: Sim, slot: int) -> None:
    """Looks at a walker who is off the lanes, and starts the next part of its errand when one is done."""
    agent, clock = sim.agents[slot], sim.clock
    _watch_bodies(sim, slot)
    if clock.tick < agent.dwell_until:
        agent.moved_tick = clock.tick
    elif agent.errand == LINGERING or agent.reaction & FALLEN:
        agent.reaction = 0
        _turn_back(sim, slot)
    elif agent.errand == TO_GATHERING:
        if agent.authority - agent.odometer < THERE:
            stay = ticks_between(agent, clock.tick, LINGER_SECONDS, clock.rate)
            agent.errand, agent.dwell_until = LINGERING, clock.tick + stay
    elif agent.odometer < agent.authority - OVERRUN - 1e-6:
        agent.wake_at = agent.authority - OVERRUN
    elif agent.errand == RETURNING:
        _rejoin(sim, slot)
    elif agent.orders & KEPT or (agent.errand == TO_VEHICLE and not _is_waiting(sim, sim.agents[agent.lead])):
        _turn_back(sim, slot)
    else:
        count_in_rings(sim, slot, -1)
        remove(sim, slot, AT_DOOR if agent.errand == TO_DOOR else AT_VEHICLE)


@jit.inner
def _is_waiting(sim: Sim, vehicle: Row) -> bool:
    return FREE < vehicle.kind < WALK and vehicle.speed == 0 and sim.clock.tick < vehicle.dwell_until


@jit.inner
def _watch_bodies(sim: Sim, slot: int) -> None:
    """Lists a walker to be tested for contact while a player's body is near, since no lane lists it."""
    agent = sim.agents[slot]
    first, end = entries_at(sim, SIGHT, agent.agent_class, agent.x, agent.z)
    for entry in range(first, end):
        body = sim.observers[sim.ring_entries[entry]].body
        if body != NONE and abs(sim.agents[body].speed) > 0:
            reach = min(BODY_REACH, agent.authority + OVERRUN + 2 * abs(sim.agents[body].speed))
            if squared_distance(sim.agents[body], agent.x, agent.z) < reach * reach:
                note_encounter(sim, slot, NONE)
                agent.wake_tick = min(agent.wake_tick, next_look(sim))
                return


@jit.inner
def _turn_back(sim: Sim, slot: int) -> None:
    """Heads for the nearest path or, if something is in the way, for where it came from."""
    agent = sim.agents[slot]
    x, y, z = flight_point(agent)
    index, _, to_x, to_y, to_z = path_near(sim, agent.type, x, z, FURTHEST_PATH)
    if index == NONE:
        count_in_rings(sim, slot, -1)
        remove(sim, slot, ROAD_REMOVED)
        return
    is_better = abs(to_y - y) < 1 and is_clear(sim, x, y, z, to_x, to_z, BERTH)
    if not is_better and agent.errand != RETURNING:
        to_x, to_z = agent.x, agent.z
    set_out(sim, slot, RETURNING, to_x, to_z)


@jit.inner
def _rejoin(sim: Sim, slot: int) -> None:
    agent, speed = sim.agents[slot], sim.agents[slot].speed
    x, _, z = flight_point(agent)
    index, nose = nearest_stand(sim, agent.type, x, z, 0.0, 0.0, ON_THE_PATH, False)
    if index == NONE:
        _turn_back(sim, slot)
        return
    lane = sim.lanes[index]
    if lane.twin != NONE and draw(agent.seed, draws.TURN, sim.clock.tick) < 0.5:
        turned = sim.lanes[lane.twin].length - nose + agent.length
        if stretch_around(sim, sim.lanes[lane.twin], turned - agent.length, turned) != NONE:
            index, nose = lane.twin, turned
    _, aside = project(sim, sim.lanes[index], x, z, nose - agent.length / 2)
    agent.kind, agent.odometer, agent.served_at, agent.errand = WALK, nose, nose, NO_ERRAND
    join_path(sim, slot, index, nose, aside)
    agent.speed = min(speed, np.sqrt(agent.brake * max(agent.authority - agent.standoff - nose, 0.0)))
    agent.change_tick = sim.clock.tick + ticks_between(
        agent, sim.clock.tick, STROLL_SHARES, sim.people.stroll_ticks
    )
