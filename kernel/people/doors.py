"""Brings walkers out of doors, and draws those who pass into doors, to shop windows and onto squares."""

import numpy as np

from lanelife.kernel.agents import draws
from lanelife.kernel.agents.bands import cell_of
from lanelife.kernel.agents.draws import draw, mixed
from lanelife.kernel.agents.legs import leg_at
from lanelife.kernel.agents.people_records import BLANK, LONGEST_WALL, SHOP, SQUARE, TO_DOOR, TO_GATHERING
from lanelife.kernel.agents.places import body_pose
from lanelife.kernel.agents.slots import has_slots
from lanelife.kernel.agents.state import AT_DOOR, FAR, Sim, jit
from lanelife.kernel.graph.lane_geometry import segment_at
from lanelife.kernel.graph.records import NONE
from lanelife.kernel.guidance.chases import apart
from lanelife.kernel.jit import Row
from lanelife.kernel.people.clearance import BERTH, HEAD_HEIGHT, is_clear, path_near, walls_in_band
from lanelife.kernel.people.errands import STROLL_SHARES, set_out, step_out, ticks_between
from lanelife.kernel.population.ground import is_wanted_at, pick_type
from lanelife.kernel.population.rings import lack_of
from lanelife.kernel.population.sight import ring_of
from lanelife.kernel.population.vacancies import has_world_room, is_ambient

REACH = 16.0  # metres from a path to a door
DOORSTEP, WINDOW_GAP, INTO_SQUARE, CIRCLE = 0.3, 0.9, 4.0, 0.8
APPEALS = (0.0, 1.0, 1.5, 3.0, 3.0)  # by kind of wall: one of twice the appeal will do at twice the distance
FACING, NOT_BEHIND = 0.35, -0.2  # cosines
WINDOW_SHOPPERS, INDOOR_SHARE = 0.5, 0.7  # of those who go to a shop; of a ring's newcomers
STEEPEST_PLOT = 8.0  # metres by which a path may be above a wall's foot
LOOK_AGAIN_SECONDS = (8.0, 20.0)
TRIES = 8


@jit.inner
def _before(wall: Row, gap: float) -> tuple[float, float]:
    """The place at some distance outside a wall's door."""
    scale = gap / np.sqrt(wall.dx * wall.dx + wall.dz * wall.dz)
    return wall.x + wall.dx * wall.door - wall.dz * scale, wall.z + wall.dz * wall.door + wall.dx * scale


@jit.inner
def _opens_onto(wall: Row, x: float, y: float, z: float) -> bool:
    """Whether a place is in front of a wall's door, and at about its level."""
    x, z = x - wall.x - wall.dx * wall.door, z - wall.z - wall.dz * wall.door
    out, squares = z * wall.dx - x * wall.dz, (x * x + z * z) * (wall.dx * wall.dx + wall.dz * wall.dz)
    is_level = wall.low - HEAD_HEIGHT < y < min(wall.high - HEAD_HEIGHT, wall.low + STEEPEST_PLOT)
    return out > 0 and out * out > FACING * FACING * squares and is_level


@jit.inner
def _is_on_ground(sim: Sim, index: int, s: float) -> bool:
    return not sim.points[segment_at(sim.lanes[index], sim.points, s)].flags


@jit.inner
def _best_wall(sim: Sim, x: float, y: float, z: float, dx: float, dz: float) -> int:
    """The wall with the most appealing door or square that a walker is coming up to, or NONE."""
    best, least, margin = NONE, FAR, REACH + LONGEST_WALL / 2
    for row in range(cell_of(z - margin), cell_of(z + margin) + 1):
        first, end = walls_in_band(sim, row, x - margin, x + margin)
        for index in range(first, end):
            wall = sim.walls[index]
            off_x, off_z = wall.x + wall.dx * wall.door - x, wall.z + wall.dz * wall.door - z
            if wall.kind == BLANK or off_x * off_x + off_z * off_z > REACH * REACH:
                continue
            distance = np.sqrt(off_x * off_x + off_z * off_z)
            is_ahead = off_x * dx + off_z * dz > NOT_BEHIND * distance
            if (
                is_ahead
                and distance < least * APPEALS[wall.kind]
                and (wall.kind == SQUARE or _opens_onto(wall, x, y, z))
            ):
                best, least = index, distance / APPEALS[wall.kind]
    return best


@jit.inner
def look_round(sim: Sim, slot: int) -> None:
    """Sends a walker whose stroll is over to a door or a gathering nearby, or has it look again later."""
    agent, clock = sim.agents[slot], sim.clock
    is_new, leg = agent.change_tick == 0, sim.legs[leg_at(sim, agent, agent.odometer)]
    is_busy = agent.reaction or agent.speed == 0 or not is_ambient(agent)
    shares = (0.0, STROLL_SHARES[1]) if is_new else STROLL_SHARES
    agent.change_tick = clock.tick + 1 + ticks_between(agent, clock.tick, shares, sim.people.stroll_ticks)
    if (
        is_new
        or is_busy
        or not len(sim.walls)
        or not _is_on_ground(sim, leg.lane, agent.odometer - leg.origin)
    ):
        return
    x, y, z, dx, dz, _, _ = body_pose(sim, slot)
    index = _best_wall(sim, x, y, z, dx, dz)
    if index == NONE:
        agent.change_tick = min(agent.change_tick, clock.tick + int(LOOK_AGAIN_SECONDS[1] * clock.rate))
        return
    wall, errand = sim.walls[index], TO_GATHERING
    if wall.kind == SQUARE:  # each stops short of the middle, so they stand in a circle and face inwards
        to_x, to_z = _before(wall, -INTO_SQUARE)
        share = CIRCLE / max(apart(x, z, to_x, to_z), CIRCLE)
        to_x, to_z = to_x + (x - to_x) * share, to_z + (z - to_z) * share
    elif wall.kind == SHOP and draw(agent.seed, draws.PAUSE, clock.tick) < WINDOW_SHOPPERS:
        to_x, to_z = _before(wall, WINDOW_GAP)
        aside = (1.0 + draw(agent.seed, draws.STANDOFF, 0)) / np.sqrt(wall.dx * wall.dx + wall.dz * wall.dz)
        aside = aside if (x - to_x) * wall.dx + (z - to_z) * wall.dz > 0 else -aside
        to_x, to_z = to_x + wall.dx * aside, to_z + wall.dz * aside
    else:
        (to_x, to_z), errand = _before(wall, DOORSTEP), TO_DOOR
    if is_clear(sim, x, y, z, to_x, to_z, BERTH):
        set_out(sim, slot, errand, to_x, to_z)
    else:
        agent.change_tick = clock.tick + ticks_between(agent, clock.tick, LOOK_AGAIN_SECONDS, clock.rate)


@jit.inner
def let_out(sim: Sim, row: int, seed: np.uint64) -> None:
    """Makes up some of what an observer's ring lacks with walkers who come out of doors."""
    lack = lack_of(ring_of(sim, row, sim.people.walkers))
    # A ring that is far short is left to the spawner, whose budget it uses up.
    for _ in range(lack if lack <= sim.clock.spawn_budget else 0):
        seed = mixed(seed, 1)
        for attempt in range(TRIES if draw(seed, draws.KIND, 1) < INDOOR_SHARE else 0):
            if not has_world_room(sim) or _try_door(sim, row, mixed(seed, attempt)):
                break


@jit.inner
def _try_door(sim: Sim, row: int, seed: np.uint64) -> bool:
    observer, walkers = sim.observers[row], sim.people.walkers
    far = ring_of(sim, row, walkers).far
    x = observer.x + observer.lead_x / 2 + far * (2 * draw(seed, draws.SPOT, 0) - 1)
    z = observer.z + observer.lead_z / 2 + far * (2 * draw(seed, draws.SPOT, 1) - 1)
    first, end = walls_in_band(sim, cell_of(z), x - REACH, x + REACH)
    total, chosen = 0.0, NONE
    for index in range(first, end):
        appeal = APPEALS[sim.walls[index].kind] * (sim.walls[index].kind != SQUARE)
        total += appeal
        chosen = index if draw(seed, draws.WISH, index - first) * total < appeal else chosen
    if chosen == NONE:
        return False
    wall, kind = sim.walls[chosen], pick_type(sim, walkers, NONE, draw(seed, draws.KIND, 0))
    x, z = _before(wall, DOORSTEP)
    if kind == NONE or not (has_slots(sim, kind) and is_wanted_at(sim, row, walkers, x, z)):
        return False
    index, s, to_x, y, to_z = path_near(sim, kind, *_before(wall, 2.0), REACH - 2.0)
    if index == NONE or not (_opens_onto(wall, to_x, y, to_z) and _is_on_ground(sim, index, s)):
        return False
    if not is_clear(sim, x, y, z, to_x, to_z, BERTH):
        return False
    step_out(sim, kind, AT_DOOR, x, y, z, to_x, to_z)
    return True
