"""Which car stands in a bay: one that is drawn from the bay's key, until a change is recorded for it."""

import numpy as np

from lanelife.kernel.agents import draws
from lanelife.kernel.agents.draws import draw, mixed
from lanelife.kernel.agents.slots import color_of, new_agent, seed_of, set_driver_parameters
from lanelife.kernel.agents.state import NEVER, Sim, jit
from lanelife.kernel.graph.lane_geometry import within
from lanelife.kernel.graph.records import NONE
from lanelife.kernel.jit import Row
from lanelife.kernel.parking.bays import list_bays
from lanelife.kernel.parking.clearance import HALF_AXIS, HALF_WIDTH, aim_axis, has_clearance


@jit.inner
def _bucket_of(sim: Sim, key: int) -> int:
    """The bucket that has a bay's change, or the empty one where it would go.

    A bucket holds a row plus one.
    """
    mask = len(sim.bay_buckets) - 1
    bucket = int(mixed(np.uint64(0), key) >> np.uint64(33)) & mask
    while sim.bay_buckets[bucket] and sim.bay_changes[sim.bay_buckets[bucket] - 1].key != key:
        bucket = (bucket + 1) & mask
    return bucket


@jit.entry
def index_changes(sim: Sim) -> None:
    """Files every change in the buckets, which must be empty."""
    for row in range(sim.parking.changes):
        sim.bay_buckets[_bucket_of(sim, sim.bay_changes[row].key)] = row + 1


@jit.inner
def has_car(sim: Sim, bay: Row) -> bool:
    """Fills in a bay's car, and returns whether there is one.

    It stands there only if the bay has clearance.
    """
    row = sim.bay_buckets[_bucket_of(sim, bay.key)] - 1
    if row != NONE:
        change = sim.bay_changes[row]
        bay.car, bay.type, bay.color = change.car, change.type, change.color
        bay.along, bay.since_tick = change.centimetres / 100, change.tick
        return bay.car != 0
    seed = seed_of(sim, bay.key)
    bay.car, bay.along, bay.since_tick = 0, 0.0, -NEVER
    if draw(seed, draws.BAY, 0) >= sim.parking.occupancy:
        return False
    left = draw(seed, draws.KIND, 0) * sim.parking.total_weight
    for index in range(len(sim.types)):
        if sim.types[index].parked > 0 and left >= 0:
            bay.car, bay.type, left = bay.key, index, left - sim.types[index].parked
    bay.color = color_of(sim, bay.type, seed) if bay.car else 0
    return bay.car != 0


@jit.inner
def may_change(sim: Sim, bay: Row) -> bool:
    return bay.since_tick != -NEVER or sim.parking.changes < len(sim.bay_changes)


@jit.inner
def record_change(sim: Sim, bay: Row) -> None:
    """Makes a bay hold the car that its row now names, or none."""
    parking, bucket = sim.parking, _bucket_of(sim, bay.key)
    if not sim.bay_buckets[bucket]:
        parking.changes += 1
        sim.bay_buckets[bucket] = parking.changes
    change, is_taken = sim.bay_changes[sim.bay_buckets[bucket] - 1], bay.car != 0
    change.key, change.car, change.tick = bay.key, bay.car, sim.clock.tick
    change.type, change.color = bay.type * is_taken, bay.color * is_taken
    change.centimetres = int(np.floor(bay.along * 100 + 0.5)) * is_taken
    sim.bay_log[parking.logged % len(sim.bay_log)] = bay.key
    parking.logged += 1


@jit.inner
def place_of_car(bay: Row) -> tuple[float, float, float]:
    return bay.x + bay.dx * bay.along, bay.y + bay.grade * bay.along, bay.z + bay.dz * bay.along


@jit.inner
def agent_for(sim: Sim, bay: Row) -> int:
    """Like `new_agent`, with the identity and the pose of a bay's car."""
    slot = new_agent(sim, bay.type)
    agent = sim.agents[slot]
    agent.id, agent.seed, agent.color = bay.car, seed_of(sim, bay.car), bay.color
    agent.x, agent.y, agent.z = place_of_car(bay)
    agent.dx, agent.dz = bay.dx, bay.dz
    set_driver_parameters(sim, agent)
    return slot


@jit.inner
def meets_parked_car(sim: Sim, x0: float, z0: float, x1: float, z1: float, reach: float) -> bool:
    """Whether a parked car, at any height, is within about `reach` of a line."""
    if not sim.parking.enabled:
        return False
    near, span = reach + HALF_AXIS + HALF_WIDTH, max(np.sqrt((x1 - x0) ** 2 + (z1 - z0) ** 2), 1e-9)
    box = min(x0, x1) - near, min(z0, z1) - near, max(x0, x1) + near, max(z0, z1) + near
    for row in range(list_bays(sim, box)):
        bay = sim.bays[row]
        axis = aim_axis(sim, bay, HALF_AXIS)
        low, high = within(x0, z0, (x1 - x0) / span, (z1 - z0) / span, span, axis, reach + HALF_WIDTH)
        if low <= high and has_car(sim, bay) and has_clearance(sim, bay):
            return True
    return False
