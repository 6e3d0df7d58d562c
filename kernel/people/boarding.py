"""Lets passengers out of a vehicle that dwells at a stop, and takes in those who wait there."""

import numpy as np

from lanelife.kernel.agents import draws
from lanelife.kernel.agents.bands import cell_of, pieces_in_band
from lanelife.kernel.agents.draws import draw, mixed
from lanelife.kernel.agents.legs import leg_at
from lanelife.kernel.agents.people_records import TO_VEHICLE, WAITING
from lanelife.kernel.agents.places import body_pose
from lanelife.kernel.agents.slots import has_slots
from lanelife.kernel.agents.state import AT_VEHICLE, FAR, SHAKEN, WALK, Sim, jit
from lanelife.kernel.graph.index import LONGEST_SEGMENT
from lanelife.kernel.graph.records import LEFT_HAND, NONE, PATH, RAIL, WATER
from lanelife.kernel.guidance.chases import apart
from lanelife.kernel.jit import Row
from lanelife.kernel.people.clearance import is_clear, path_near
from lanelife.kernel.people.errands import set_out, step_out
from lanelife.kernel.population.census import place_of
from lanelife.kernel.population.ground import pick_type
from lanelife.kernel.population.vacancies import is_ambient, make_room, ring_around
from lanelife.kernel.traffic.obstacles import half_width_of

REACH, PLATFORM_REACH = 20.0, 14.0  # metres to a vehicle's side: from one who waits, and from a path
DOOR_GAP, KERB_GAP, BERTH = 0.35, 0.25, 0.1  # from its side; from its lane's traffic; from other lanes'
DOORS_SHARE = 0.35  # of a body's length, each way from its middle
MOST_OUT, TAKES_THIS_ONE = 3, 0.85
LAST_CALL = 15  # looks, after which it waits for nobody new
SLOWEST_WALK, CLOSING_SECONDS = 1.0, 2.5
SAME_LEVEL = 1.5


@jit.inner
def kerb_of(lane: Row, attempt: int) -> float:
    """How far to the right of a lane its traffic has ended: at the kerb, and then on a track's other side."""
    return (half_width_of(lane) + KERB_GAP) * (-1.0 if bool(lane.flags & LEFT_HAND) != (attempt > 0) else 1.0)


@jit.inner
def path_beside(
    sim: Sim, walker: int, x: float, y: float, z: float, dx: float, dz: float, kerb: float
) -> tuple[int, float, float, float]:
    """The path that a walker can reach from beside a vehicle: its lane or NONE, its `s`, and its x, z."""
    out = kerb + 2 * np.sign(kerb)
    index, s, to_x, to_y, to_z = path_near(sim, walker, x - dz * out, z + dx * out, PLATFORM_REACH)
    if index == NONE or abs(to_y - y) > SAME_LEVEL:
        return NONE, s, to_x, to_z
    return index if is_clear(sim, x - dz * kerb, y, z + dx * kerb, to_x, to_z, BERTH) else NONE, s, to_x, to_z


@jit.inner
def exchange(sim: Sim, slot: int) -> None:
    """Looks at a vehicle, about once a second while it dwells. One passenger gets out at each look."""
    agent, clock = sim.agents[slot], sim.clock
    is_at_stop = clock.tick < agent.dwell_until and abs(agent.odometer - agent.served_at) < 1
    if not is_at_stop or agent.reaction & SHAKEN:
        agent.errand = 0
        return
    lane, seed = sim.lanes[sim.legs[leg_at(sim, agent, agent.odometer)].lane], mixed(agent.seed, clock.tick)
    x, z = place_of(sim, agent)
    if agent.speed > 0 or lane.way_class == WATER or ring_around(sim, sim.people.walkers, x, z) == NONE:
        return
    agent.errand = min(agent.errand + 1, LAST_CALL)
    if 1 < agent.errand <= 1 + draw(agent.seed, draws.SPOT, int(agent.served_at)) * (MOST_OUT + 1):
        _let_off(sim, slot, lane, seed)
    reach = agent.length / 2 + REACH + LONGEST_SEGMENT / 2
    for row in range(cell_of(z - reach), cell_of(z + reach) + 1):
        first, end = pieces_in_band(sim, PATH, row, x - reach, x + reach)
        for piece in range(first, end):
            index = sim.lane_heads[sim.pieces[piece].lane].last
            while index != NONE:
                other, index = sim.legs[index].agent, sim.legs[index].ahead
                walker = sim.agents[other]
                waits = walker.errand == WAITING and walker.kind == WALK and not walker.reaction
                if waits and is_ambient(walker) and draw(walker.seed, draws.WISH, agent.id) < TAKES_THIS_ONE:
                    _call_in(sim, slot, lane, other)


@jit.inner
def _hold_doors(sim: Sim, vehicle: Row, metres: float) -> bool:
    """Keeps a vehicle for someone who has so far to walk, and returns whether it will stay that long."""
    until = sim.clock.tick + int((metres / SLOWEST_WALK + CLOSING_SECONDS) * sim.clock.rate) + 1
    if vehicle.errand < LAST_CALL:
        vehicle.dwell_until = max(vehicle.dwell_until, until)
    return until <= vehicle.dwell_until


@jit.inner
def _let_off(sim: Sim, slot: int, lane: Row, seed: np.uint64) -> None:
    vehicle, car = sim.agents[slot], slot
    kind, walker = (
        sim.types[vehicle.type],
        pick_type(sim, sim.people.walkers, NONE, draw(seed, draws.KIND, 0)),
    )
    for _ in range(int(draw(seed, draws.SPOT, 0) * kind.cars)):
        car = sim.agents[car].next_carriage
    x, y, z, dx, dz, _, _ = body_pose(sim, car)
    along = (int(draw(seed, draws.SPOT, 1) * 3) - 1) * DOORS_SHARE * kind.length
    x, z = x + dx * along, z + dz * along
    for attempt in range(0 if walker == NONE else 2 if lane.way_class == RAIL else 1):
        kerb = kerb_of(lane, attempt)
        index, _, to_x, to_z = path_beside(sim, walker, x, y, z, dx, dz, kerb)
        if index != NONE and has_slots(sim, walker) and make_room(sim, walker, x, z, seed):
            side = (kind.width / 2 + DOOR_GAP) * np.sign(kerb)
            step_out(sim, walker, AT_VEHICLE, x - dz * side, y, z + dx * side, to_x, to_z)
            _hold_doors(sim, vehicle, min(apart(x, z, to_x, to_z), REACH / 4))
            return


@jit.inner
def _call_in(sim: Sim, slot: int, lane: Row, walker: int) -> None:
    """Sends one who waits to the nearest place on a vehicle's side, if the way there is clear."""
    kind, car, least, nearest = sim.types[sim.agents[slot].type], slot, FAR, slot
    from_x, from_y, from_z, _, _, _, _ = body_pose(sim, walker)
    while car != NONE:
        x, _, z, _, _, _, _ = body_pose(sim, car)
        if apart(x, z, from_x, from_z) < least:
            least, nearest = apart(x, z, from_x, from_z), car
        car = sim.agents[car].next_carriage
    x, y, z, dx, dz, _, _ = body_pose(sim, nearest)
    most, side = DOORS_SHARE * kind.length, np.sign((from_z - z) * dx - (from_x - x) * dz)
    along = min(max((from_x - x) * dx + (from_z - z) * dz, -most), most)
    x, z, kerb = x + dx * along, z + dz * along, abs(kerb_of(lane, 0)) * side
    distance, side = apart(x, z, from_x, from_z), (kind.width / 2 + DOOR_GAP) * side
    is_near = distance < REACH and abs(from_y - y) < SAME_LEVEL
    has_door = lane.way_class == RAIL or kerb == kerb_of(lane, 0)
    is_open = (
        is_near and has_door and is_clear(sim, from_x, from_y, from_z, x - dz * kerb, z + dx * kerb, BERTH)
    )
    if is_open and _hold_doors(sim, sim.agents[slot], distance):
        set_out(sim, walker, TO_VEHICLE, x - dz * side, z + dx * side)
        sim.agents[walker].lead = slot
