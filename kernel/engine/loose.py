"""Loose agents: those that are lent to a client, and those that a player has left, until they rejoin."""

from lanelife.kernel.agents.bands import bands_around
from lanelife.kernel.agents.legs import drop_all_legs
from lanelife.kernel.agents.notes import new_note
from lanelife.kernel.agents.places import project, stretch_around
from lanelife.kernel.agents.slots import (
    count_alive,
    free_slot,
    full_length,
    has_slots,
    new_agent,
    remove,
    set_driver_parameters,
)
from lanelife.kernel.agents.state import (
    DRIVE,
    FAR,
    KERB,
    LOOSE,
    OUT_OF_RANGE,
    PARKED,
    RETURNED,
    STUCK,
    UNHELD,
    WALK,
    Sim,
    jit,
)
from lanelife.kernel.engine.bodies import move_body, take_off_lanes
from lanelife.kernel.engine.queries import nearest
from lanelife.kernel.graph.lane_geometry import HEADROOM, lane_point, point_on
from lanelife.kernel.graph.records import NONE, PATH, RAIL, ROAD, WATER
from lanelife.kernel.jit import Row
from lanelife.kernel.population.placing import put_on_lane
from lanelife.kernel.population.ring_index import list_rings
from lanelife.kernel.population.sight import is_seen, ring_of, squared_distance
from lanelife.kernel.traffic.claims import SPARE_LEGS
from lanelife.kernel.traffic.obstacles import look_ticks
from lanelife.kernel.traffic.reactions import set_askew

LOAN_SECONDS = 10  # with no report, after which a lent agent comes back
IN_THE_WAY = 2.3  # metres from the middle of a lane
OVER_THE_LINE = 0.25  # that a car may be, and still rejoin
WALKERS_LEEWAY = 1.5
FACING_COS = 0.9
ON_A_WAY, TOUCHING = 6.0, 1.0  # metres from the middle of a lane, and above its surface
HIGHEST_THROW, RISING_SECONDS, GRAVITY = 10.0, 2.0, 9.8


@jit.rare_entry
def lend(sim: Sim, slot: int, observer: int) -> None:
    take_off_lanes(sim, slot, LOOSE, observer)
    agent = sim.agents[slot]
    agent.clear_at, agent.ask_at, agent.waiting_tick = agent.y, agent.y, sim.clock.tick


@jit.rare_entry
def keep_low(sim: Sim, slot: int, x: float, y: float, z: float, ground: float) -> float:
    """The nearest height to `y` that a thrown agent could have. `ground` is NaN on a map with none.

    A lent agent has the height of what is under it in `clear_at`, and in `ask_at` and `waiting_tick` that of
    what it last touched, and when.
    """
    agent = sim.agents[slot]
    under, lowest = -FAR, FAR
    for way_class in (ROAD, PATH, RAIL, WATER):
        for band in range(bands_around(sim, way_class, x, z, ON_A_WAY)):
            for row in range(sim.bands[band].first, sim.bands[band].end):
                point = sim.pieces[row].point
                a, b = sim.points[point], sim.points[point + 1]
                along = ((x - a.x) * (b.x - a.x) + (z - a.z) * (b.z - a.z)) / (b.s - a.s)
                px, py, pz, _, _ = point_on(sim.points, point, min(max(a.s + along, a.s), b.s))
                if (px - x) * (px - x) + (pz - z) * (pz - z) < ON_A_WAY * ON_A_WAY:
                    under, lowest = max(under, py if py < y + TOUCHING else -FAR), min(lowest, py)
    if ground == ground:
        under, lowest = max(under, ground if ground < y + TOUCHING else -FAR), min(lowest, ground)
    agent.clear_at = under if under > -FAR else lowest if lowest < FAR else agent.clear_at
    falling = max((sim.clock.tick - agent.waiting_tick) * sim.clock.dt - RISING_SECONDS, 0.0)
    y = min(y, agent.ask_at + HIGHEST_THROW - GRAVITY * falling * falling / 2)
    if y < agent.clear_at + TOUCHING:
        agent.ask_at, agent.waiting_tick = agent.clear_at, sim.clock.tick
    return max(y, agent.clear_at)


@jit.entry
def move_lent(sim: Sim, slot: int, x: float, y: float, z: float, heading: float, speed: float) -> None:
    move_body(sim, sim.agents[slot], x, y, z, heading, speed)


@jit.rare_entry
def let_go(sim: Sim, slot: int, parks: bool) -> bool:
    """Hands a body or a lent agent back. Returns whether it has rejoined the traffic; else it stands."""
    return _let_go(sim, slot, parks)


@jit.inner
def _let_go(sim: Sim, slot: int, parks: bool) -> bool:
    agent = sim.agents[slot]
    if agent.kind == LOOSE:
        agent.y = agent.clear_at  # it lands
        new_note(sim, RETURNED, agent.owner, agent.x, agent.y, agent.z).agent = agent.id
    if not parks and _rejoin(sim, slot):
        return True
    agent.kind, agent.flags = LOOSE, PARKED | (KERB if parks else 0)
    agent.speed, agent.accel, agent.slope, agent.moved_tick = 0.0, 0.0, 0.0, sim.clock.tick
    return False


@jit.inner
def tend_loose(sim: Sim, slot: int) -> None:
    """Once a second: ends a loan that has gone silent, and has one that stands rejoin or go unseen."""
    agent, clock = sim.agents[slot], sim.clock
    if (clock.tick + agent.id * look_ticks(sim)) % clock.rate >= look_ticks(sim):
        return
    if not agent.flags & PARKED:
        if clock.tick - agent.moved_tick > LOAN_SECONDS * clock.rate:
            _let_go(sim, slot, False)
        return
    if not agent.flags & KERB and _rejoin(sim, slot):
        return
    if is_seen(sim, agent.agent_class, agent.x, agent.y, agent.z, agent.length):
        return
    way_class = sim.classes[agent.agent_class].way_class
    is_kept = sim.parking.enabled and sim.classes[agent.agent_class].motion == DRIVE
    if is_kept and clock.tick - agent.moved_tick < sim.parking.tow_ticks:
        return
    if not is_kept and not _is_in_range(sim, agent):
        remove(sim, slot, OUT_OF_RANGE)
    elif (
        way_class == PATH or nearest(sim, way_class, NONE, agent.x, agent.z, 0.0, 0.0, IN_THE_WAY)[0] != NONE
    ):
        remove(sim, slot, STUCK)


@jit.inner
def _is_in_range(sim: Sim, agent: Row) -> bool:
    for near in range(list_rings(sim, agent.agent_class, agent.x, agent.z)):
        row = sim.near_rings[near]
        keep = ring_of(sim, row, agent.agent_class).keep
        if squared_distance(sim.observers[row], agent.x, agent.z) <= keep * keep:
            return True
    return False


@jit.inner
def _rejoin(sim: Sim, slot: int) -> bool:
    """Makes an agent part of the traffic where it is, if it lies along a lane and fits into its queue."""
    agent, clock = sim.agents[slot], sim.clock
    driver, length = sim.classes[agent.agent_class], full_length(sim, agent.type)
    is_full = clock.alive >= clock.max_agents or clock.legs_used + SPARE_LEGS > len(sim.legs)
    if driver.motion not in (DRIVE, WALK) or is_full or not has_slots(sim, agent.type):
        return False
    if sim.types[agent.type].trailer != NONE:  # a player's has none
        return False
    index, s, _ = nearest(sim, driver.way_class, agent.type, agent.x, agent.z, agent.dx, agent.dz, IN_THE_WAY)
    if index == NONE:
        return False
    lane, half_x, half_z = sim.lanes[index], agent.dx * length / 2, agent.dz * length / 2
    _, y, _, dx, dz = lane_point(lane, sim.points, s)
    if driver.motion == WALK:  # who turns on the spot
        half_x, half_z, leeway = dx * length / 2, dz * length / 2, WALKERS_LEEWAY
    else:
        leeway = max(lane.width - sim.types[agent.type].width, 0.0) / 2 + OVER_THE_LINE
    _, front = project(sim, lane, agent.x + half_x, agent.z + half_z, s + length / 2)
    _, back = project(sim, lane, agent.x - half_x, agent.z - half_z, s - length / 2)
    if (
        max(abs(front), abs(back)) > leeway
        or half_x * dx + half_z * dz < FACING_COS * length / 2
        or abs(y - agent.y) >= HEADROOM
        or stretch_around(sim, lane, s - length / 2, s + length / 2) == NONE
    ):
        return False
    if not _put_back(sim, slot, index, s + length / 2):
        return False
    set_askew(agent, front, back)
    count_alive(sim, agent, 1)
    clock.handovers += 1
    return True


@jit.inner
def _put_back(sim: Sim, slot: int, lane: int, s: float) -> bool:
    """Fills an agent's slot as a newcomer's, but for its identity, and puts it on a lane or restores it."""
    agent, before = sim.agents[slot], sim.spare_agent[0]
    sim.spare_agent[0] = agent
    fresh = new_agent(sim, agent.type)
    sim.agents[slot] = sim.agents[fresh]
    free_slot(sim, fresh)
    agent.id, agent.seed, agent.color, agent.spawned_tick = (
        before.id,
        before.seed,
        before.color,
        before.spawned_tick,
    )
    agent.odometer, agent.authority, agent.touched_until = s, s, before.touched_until
    set_driver_parameters(sim, agent)
    if put_on_lane(sim, slot, lane, s, max(before.speed, 0.0)) == UNHELD:
        return True
    drop_all_legs(sim, agent)
    sim.agents[slot] = before
    return False
