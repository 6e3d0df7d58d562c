"""Spawns agents on lanes: anywhere in a ring that nobody can see, evenly by length of lane."""

import numpy as np

from lanelife.kernel.agents import draws
from lanelife.kernel.agents.draws import draw
from lanelife.kernel.agents.fixtures import is_walled
from lanelife.kernel.agents.legs import nose_on
from lanelife.kernel.agents.lines import is_tram, may_start_on
from lanelife.kernel.agents.road_classes import density_share, weight_on
from lanelife.kernel.agents.slots import full_length
from lanelife.kernel.agents.state import DRIVE, ENTERED, FAR, Sim, jit
from lanelife.kernel.graph.lane_geometry import lane_point
from lanelife.kernel.graph.records import ENTRY, NONE
from lanelife.kernel.jit import Row
from lanelife.kernel.population.placing import has_room, place, suits
from lanelife.kernel.population.ring_index import list_rings
from lanelife.kernel.population.ring_lanes import place_in_ring
from lanelife.kernel.population.sight import is_seen, ring_of, squared_distance, squared_range
from lanelife.kernel.traffic.lane_changes import FAST_ROAD

SPACINGS = (0.0, 10.0, 250.0, 2.5)  # by kind of agent
BOUNDARY_INSET = 0.1
MOST_LANES_AHEAD, LEAST_SEEN = 16, 30.0
FULLEST = 0.075  # cars a metre, which is half of a jam's: a closed loop that is fuller might lock
QUEUE_SPEED, QUEUE = 0.5, 2
LOCAL_REACH = 80.0
PLACES_DRAWN = 6
NEAR_LOOK, FAR_LOOK, NEARLY_FULL = 100.0, 300.0, 0.9


@jit.inner
def pick_type(sim: Sim, agent_class: int, lane: int, share: float) -> int:
    """Picks a type by weight, among those of a class that suit a lane, or with NONE among them all."""
    total, chosen = 0.0, NONE
    for counting in (True, False):
        for index in range(len(sim.types)):
            kind = sim.types[index]
            weight = weight_on(sim, kind, lane)
            if (
                kind.agent_class == agent_class
                and weight > 0
                and (lane == NONE or suits(sim, index, sim.lanes[lane], True))
            ):
                chosen, total = index, total + (weight * share if counting else -weight)
                if total < 0:
                    break
    return chosen


@jit.inner
def is_wanted_at(sim: Sim, row: int, agent_class: int, x: float, z: float) -> bool:
    """Whether a place is inside this ring, outside the quiet zones, and in no full ring that is as dense."""
    mine = ring_of(sim, row, agent_class)
    if squared_range(sim.observers[row], x, z) > mine.far * mine.far:
        return False
    for zone in sim.zones:
        if squared_distance(zone, x, z) < zone.radius * zone.radius:
            return False
    for near in range(list_rings(sim, agent_class, x, z)):
        other = sim.near_rings[near]
        ring = ring_of(sim, other, agent_class)
        full = ring.within >= ring.target or ring.held >= ring.max
        as_dense = ring.per_metre >= mine.per_metre and ring.max >= mine.max
        if full and as_dense and squared_range(sim.observers[other], x, z) <= ring.far * ring.far:
            return False
    return True


@jit.inner
def _feeds_a_jam(sim: Sim, ring: Row, share: float, index: int, s: float) -> bool:
    """Whether the likeliest way from a place is too full, or has a queue and more than the wanted density.

    Spawning there would make up a ring's count where cars stay longest. A ring that is short is less choosy.
    """
    reach = FAR_LOOK if ring.within > NEARLY_FULL * min(ring.target, ring.max) else NEAR_LOOK
    wanted, metres, count, standing = min(ring.per_metre * sim.clock.density * share, FULLEST), -s, 0, 0
    for _ in range(MOST_LANES_AHEAD):
        lane, at = sim.lanes[index], sim.lane_heads[index].last
        while at != NONE:
            leg = sim.legs[at]
            at = leg.ahead
            if 0 <= nose_on(sim, leg) <= min(lane.length, reach - metres):
                count, standing = count + 1, standing + (sim.agents[leg.agent].speed < QUEUE_SPEED)
        metres, weight = metres + lane.length, 0.0
        if count > max(min(metres, reach) + s, LEAST_SEEN) * (wanted if standing >= QUEUE else FULLEST):
            return True
        for row in range(lane.first_next, lane.first_next + lane.next_count):
            if sim.lanes[sim.following[row]].weight > weight:
                index, weight = sim.following[row], sim.lanes[sim.following[row]].weight
        if metres > reach or not weight:
            break
    return False


@jit.inner
def _is_full_around(sim: Sim, ring: Row, share: float, index: int, s: float) -> bool:
    """Whether a lane has the wanted density about a place.

    A fast road carries its cars downstream, so even spawning would leave it empty where it comes in.
    """
    wanted = ring.per_metre * sim.clock.density * share
    reach, at, count = max(LOCAL_REACH, 1 / wanted), sim.lane_heads[index].last, 0
    while at != NONE:
        count, at = count + (abs(nose_on(sim, sim.legs[at]) - s) < reach), sim.legs[at].ahead
    return count >= 2 * reach * wanted


@jit.inner
def _middle_of_gap(sim: Sim, index: int, s: float) -> float:
    """Where a newcomer has most room near a place on a lane."""
    behind, ahead, at = (
        max(s - LOCAL_REACH, 0.0),
        min(s + LOCAL_REACH, sim.lanes[index].length),
        sim.lane_heads[index].last,
    )
    while at != NONE:
        nose, at = nose_on(sim, sim.legs[at]), sim.legs[at].ahead
        behind, ahead = (max(behind, nose), ahead) if nose < s else (behind, min(ahead, nose))
    return (behind + ahead) / 2


@jit.inner
def _draw_place(sim: Sim, row: int, agent_class: int, seed: np.uint64) -> tuple[float, int]:
    """Draws a place, as `place_in_ring` gives it. A busy class of road is likelier."""
    densest = sim.clock.densest if agent_class == sim.clock.classed else 1.0
    along, found = 0.0, NONE
    for again in range(0, 4 * PLACES_DRAWN, 4):
        along, found = place_in_ring(sim, row, agent_class, draw(seed, draws.SPOT, again))
        if found == NONE or densest == 1:
            break
        if draw(seed, draws.SPOT, again + 2) * densest < density_share(
            sim, agent_class, sim.lanes[sim.pieces[found].lane]
        ):
            break
    return along, found


@jit.inner
def spawn_on_ground(sim: Sim, row: int, agent_class: int, seed: np.uint64) -> int:
    """Tries one place in a ring. Returns the new agent's slot, or NONE."""
    observer, ring = sim.observers[row], ring_of(sim, row, agent_class)
    along, found = _draw_place(sim, row, agent_class, seed)
    if found == NONE:
        return NONE
    piece = sim.pieces[found]
    lane = sim.lanes[piece.lane]
    type_index = pick_type(sim, agent_class, piece.lane, draw(seed, draws.KIND, 0))
    if type_index == NONE or draw(seed, draws.SPOT, 1) > lane.spawn_weight or is_walled(sim, piece.lane):
        return NONE
    if is_tram(sim, type_index) or not may_start_on(sim, type_index, lane):
        return NONE
    s, length = sim.points[piece.point].s + along, full_length(sim, type_index)
    motion = sim.classes[agent_class].motion
    spacing, is_fast = SPACINGS[motion], motion == DRIVE and lane.speed >= FAST_ROAD
    if is_fast:
        s = _middle_of_gap(sim, piece.lane, s)
    x, y, z, _, _ = lane_point(lane, sim.points, s - length / 2)
    is_open = is_wanted_at(sim, row, agent_class, x, z) and not is_seen(sim, agent_class, x, y, z, length)
    is_entry = lane.flags & ENTRY and not observer.fresh
    if not (is_entry or (is_open and has_room(sim, type_index, piece.lane, s, spacing))):
        return NONE
    share = max(density_share(sim, agent_class, lane), 1.0)
    if motion == DRIVE and _feeds_a_jam(sim, ring, share, piece.lane, s):
        return NONE
    is_open = is_open and not (is_fast and _is_full_around(sim, ring, share, piece.lane, s))
    # Traffic comes in over the map's edge, where it may be seen to. A whole train at once may not.
    if is_entry:
        x, y, z, _, _ = lane_point(lane, sim.points, length / 2)
        pops = sim.types[type_index].cars > 1 and is_seen(sim, agent_class, x, y, z, length)
        if is_wanted_at(sim, row, agent_class, x, z) and not pops:
            slot = place(sim, type_index, piece.lane, length + BOUNDARY_INSET, FAR, spacing)
            if slot != NONE:
                sim.agents[slot].flags |= ENTERED
                return slot
    return place(sim, type_index, piece.lane, s, FAR, spacing) if is_open else NONE
