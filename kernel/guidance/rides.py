"""Takes a walker from its path into a vehicle, carries it, and brings it back to a path.

Off the lanes it has the kind FLY, which moves in a straight line as far as its authority.
"""

from lanelife.kernel.agents.guidance_records import (
    ABOARD,
    GETTING_OUT,
    NO_TASK,
    ON_LANES,
    TO_PATH,
    TO_VEHICLE,
)
from lanelife.kernel.agents.legs import drop_all_legs
from lanelife.kernel.agents.places import body_pose
from lanelife.kernel.agents.sightings import forget_sighting
from lanelife.kernel.agents.slots import emit_event
from lanelife.kernel.agents.state import ALIGHTED, BOARDED, FAR, FLY, NO_ROUTE, PINNED, RIDING, WALK, Sim, jit
from lanelife.kernel.graph.lane_geometry import lane_point
from lanelife.kernel.graph.records import NONE
from lanelife.kernel.guidance.chases import apart, chase, find_agent, owner_of
from lanelife.kernel.guidance.planning import join_path
from lanelife.kernel.jit import Row
from lanelife.kernel.population.placing import nearest_stand
from lanelife.kernel.traffic.obstacles import mark_body, next_look

STANDING = 0.5  # a vehicle that is slower can be boarded and left
# A walker leaves its path for a vehicle that is this near, or this far if no path leads nearer.
STEP_OFF, FURTHEST = 14.0, 60.0
HURRY = 2.2  # m/s
DOOR_GAP, THERE = 0.3, 0.6
PATH_REACHES = (16.0, 100.0)
LOST_SECONDS = 5  # between looks, for one with no path in reach


@jit.inner
def _stand_at(agent: Row, x: float, y: float, z: float) -> None:
    agent.x, agent.y, agent.z, agent.odometer, agent.authority = x, y, z, 0.0, 0.0
    agent.wish_squared = HURRY * HURRY


@jit.inner
def leave_path(sim: Sim, slot: int) -> None:
    agent = sim.agents[slot]
    agent.x, agent.y, agent.z, agent.dx, agent.dz, _, _ = body_pose(sim, slot)
    drop_all_legs(sim, agent)
    forget_sighting(sim, slot)
    agent.kind, agent.odometer, agent.authority, agent.slope, agent.pivot_at = FLY, 0.0, 0.0, 0.0, 0.0
    agent.bend_budget, agent.standoff, agent.hold = FAR, 0.0, 0
    agent.block_until = agent.dwell_until = agent.dwell_ticks = agent.reaction = 0


@jit.inner
def _walk_to(sim: Sim, slot: int, x: float, y: float, z: float) -> bool:
    """Heads a walker for a place, where traffic brakes for it. Returns whether it is there."""
    agent = sim.agents[slot]
    own_x, own_y, own_z, _, _, _, _ = body_pose(sim, slot)
    distance = apart(x, z, own_x, own_z)
    _stand_at(agent, own_x, own_y + (y - own_y) * agent.odometer / (agent.odometer + distance + 0.01), own_z)
    if distance > THERE:
        agent.dx, agent.dz, agent.authority = (x - own_x) / distance, (z - own_z) / distance, distance
        mark_body(sim, slot)
    return distance <= THERE


@jit.inner
def _door(sim: Sim, vehicle: int, towards_x: float, towards_z: float) -> tuple[float, float, float]:
    x, y, z, dx, dz, _, _ = body_pose(sim, vehicle)
    aside = sim.types[sim.agents[vehicle].type].width / 2 + DOOR_GAP
    aside = aside if (towards_z - z) * dx - (towards_x - x) * dz > 0 else -aside
    return x - dz * aside, y, z + dx * aside


@jit.inner
def _nearest_path(sim: Sim, agent: Row, x: float, z: float) -> tuple[int, float]:
    index, nose = NONE, 0.0
    for reach in PATH_REACHES:
        if index == NONE:
            index, nose = nearest_stand(sim, agent.type, x, z, 0.0, 0.0, reach, False)
    return index, nose


@jit.inner
def approach(sim: Sim, slot: int, guide: Row) -> int:
    """Takes a walker along the paths to the vehicle that it is to board. Returns NO_ROUTE, or NONE."""
    agent, distance = sim.agents[slot], chase(sim, slot, guide)
    is_nearest = guide.reaches == NONE or guide.ends_at - agent.odometer < 2
    if abs(sim.agents[guide.target_slot].speed) > STANDING:
        return NONE
    if distance < (FURTHEST if is_nearest else STEP_OFF):
        leave_path(sim, slot)
        agent.flags |= PINNED
        guide.stage, guide.due_tick = TO_VEHICLE, next_look(sim)
        return NONE
    return NO_ROUTE if is_nearest else NONE


@jit.inner
def go_to_door(sim: Sim, slot: int, guide: Row) -> None:
    agent, vehicle = sim.agents[slot], sim.agents[guide.target_slot]
    own_x, own_y, own_z, _, _, _, _ = body_pose(sim, slot)
    x, y, z = _door(sim, guide.target_slot, own_x, own_z)
    if apart(x, z, own_x, own_z) > FURTHEST + STEP_OFF:
        guide.stage = TO_PATH
    elif abs(vehicle.speed) > STANDING:
        _stand_at(agent, own_x, own_y, own_z)
    elif _walk_to(sim, slot, x, y, z):
        guide.vehicle, guide.vehicle_slot, guide.vehicle_owner = (
            vehicle.id,
            guide.target_slot,
            owner_of(vehicle),
        )
        guide.stage, guide.task, agent.orders = ABOARD, NO_TASK, agent.orders | RIDING
        emit_event(sim, BOARDED, slot, 0, vehicle.id)


@jit.inner
def ride(sim: Sim, slot: int, guide: Row) -> None:
    """Keeps a rider with its vehicle. It gets out if it wants to and that stands, or if that has gone."""
    agent = sim.agents[slot]
    found = find_agent(sim, guide.vehicle, guide.vehicle_slot, guide.vehicle_owner)
    if found != NONE and sim.classes[sim.agents[found].agent_class].motion != WALK:
        vehicle = sim.agents[found]
        guide.vehicle, guide.vehicle_slot, guide.vehicle_owner = vehicle.id, found, owner_of(vehicle)
        x, y, z, agent.dx, agent.dz, _, _ = body_pose(sim, found)
        _stand_at(agent, x, y, z)
        agent.speed = agent.accel = 0.0
        if guide.stage != GETTING_OUT or abs(vehicle.speed) > STANDING:
            return
        index, nose = _nearest_path(sim, agent, x, z)
        if index != NONE:
            x, _, z, _, _ = lane_point(sim.lanes[index], sim.points, nose)
        agent.x, agent.y, agent.z = _door(sim, found, x, z)
    guide.stage, agent.orders = TO_PATH, agent.orders & ~RIDING
    emit_event(sim, ALIGHTED, slot, 0, guide.vehicle)


@jit.inner
def return_to_path(sim: Sim, slot: int, guide: Row) -> None:
    agent = sim.agents[slot]
    x, y, z, _, _, _, _ = body_pose(sim, slot)
    index, nose = _nearest_path(sim, agent, x, z)
    if index == NONE:
        _stand_at(agent, x, y, z)
        guide.due_tick = sim.clock.tick + LOST_SECONDS * sim.clock.rate
        return
    x, y, z, _, _ = lane_point(sim.lanes[index], sim.points, nose - agent.length / 2)
    if _walk_to(sim, slot, x, y, z):
        agent.kind, agent.odometer, agent.served_at = WALK, nose, -FAR
        guide.stage, guide.is_new = ON_LANES, True
        join_path(sim, slot, index, nose, 0.0)
