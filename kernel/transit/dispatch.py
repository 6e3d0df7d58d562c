"""Starts trams within their own cap, and sends vehicles to the stops that people use.

Nobody sees them start.
"""

import numpy as np

from lanelife.kernel.agents import draws
from lanelife.kernel.agents.draws import draw, mixed
from lanelife.kernel.agents.legs import nose_on
from lanelife.kernel.agents.lines import indexed_row, is_tram, lines_on, may_start_on, take_line
from lanelife.kernel.agents.people_records import FIRST_LINE_LINK
from lanelife.kernel.agents.slots import full_length, new_agent
from lanelife.kernel.agents.state import FAR, RAIL, Sim, jit
from lanelife.kernel.graph.lane_geometry import lane_point
from lanelife.kernel.graph.records import NONE
from lanelife.kernel.jit import Row
from lanelife.kernel.population.census import count_in_rings
from lanelife.kernel.population.ground import SPACINGS
from lanelife.kernel.population.placing import admit, has_room, suits
from lanelife.kernel.population.ring_lanes import place_in_ring
from lanelife.kernel.population.sight import is_seen, ring_of
from lanelife.kernel.population.vacancies import make_room
from lanelife.kernel.traffic.turns import uses
from lanelife.kernel.transit.courses import MOST_APPROACH_LINKS, RAIL_APPROACH, ROAD_APPROACH

ROAMING_SHARE = 0.75  # of the trams' cap, which leaves some to send to stops
TRIES = 3
SERVICE_SPEED = 5.0  # m/s, with the stops
NEAREST_START, START_STEP, SPACING = 60.0, 20.0, 10.0


@jit.inner
def _pick_type(sim: Sim, like: int, lane: Row, share: float) -> int:
    """Picks by weight among the types that serve the same stops as another, and can run on a lane."""
    total, chosen, model = 0.0, NONE, sim.types[like]
    for counting in (True, False):
        for index in range(len(sim.types)):
            kind = sim.types[index]
            is_alike = kind.stops == model.stops and kind.light == model.light
            if is_alike and kind.weight > 0 and suits(sim, index, lane, False):
                chosen, total = index, total + (kind.weight * share if counting else -kind.weight)
                if total < 0:
                    break
    return chosen


@jit.inner
def _start(
    sim: Sim, type_index: int, index: int, s: float, spacing: float, goal: int, seed: np.uint64
) -> bool:
    """Starts a vehicle with its nose at a place, if that is unseen and has room."""
    length = full_length(sim, type_index)
    x, y, z, _, _ = lane_point(sim.lanes[index], sim.points, s - length / 2)
    if (
        is_seen(sim, sim.types[type_index].agent_class, x, y, z, length)
        or not has_room(sim, type_index, index, s, spacing)
        or not make_room(sim, type_index, x, z, seed)
    ):
        return False
    slot = new_agent(sim, type_index)
    sim.agents[slot].goal = goal
    if not admit(sim, slot, index, s, FAR):
        return False
    count_in_rings(sim, slot, 1)
    take_line(sim, sim.agents[slot])
    return True


@jit.inner
def top_up_trams(sim: Sim, row: int, seed: np.uint64) -> None:
    """Starts a tram somewhere in an observer's ring, if that is short of them."""
    for like in range(len(sim.types)):
        if not is_tram(sim, like) or sim.types[like].weight <= 0:
            continue
        agent_class = sim.types[like].agent_class
        ring = ring_of(sim, row, agent_class)
        if not ring.max or ring.trams >= min(ring.target, ROAMING_SHARE * sim.people.max_trams):
            return
        for attempt in range(TRIES):
            along, found = place_in_ring(sim, row, agent_class, draw(seed, draws.SPOT, attempt))
            if found == NONE:
                return
            piece, lane = sim.pieces[found], sim.lanes[sim.pieces[found].lane]
            kind = _pick_type(sim, like, lane, draw(seed, draws.KIND, attempt))
            fits = kind != NONE and uses(sim, kind, lane) and may_start_on(sim, kind, lane)
            if fits and _start(
                sim, kind, piece.lane, sim.points[piece.point].s + along, SPACINGS[RAIL], NONE, seed
            ):
                return
        return


@jit.inner
def _is_coming(sim: Sim, row: int, s: float, reach: float, stops: int) -> bool:
    """Whether a vehicle that serves a kind of stop is within reach before a place on a line."""
    for _ in range(MOST_APPROACH_LINKS):
        index = sim.line_links[row].link
        while index != NONE:
            at, index = sim.lane_heads[index].last, sim.lanes[index].inner
            while at != NONE:
                leg, at = sim.legs[at], sim.legs[at].ahead
                agent = sim.agents[leg.agent]
                if sim.types[agent.type].stops == stops and s - reach < nose_on(sim, leg) < s + agent.length:
                    return True
        row, reach = sim.line_links[row].before, reach - s
        if row == NONE or reach < 0:
            break
        s = sim.lanes[sim.line_links[row].link].length
    return False


@jit.inner
def send_vehicle(sim: Sim, platform: Row, seed: np.uint64) -> None:
    """Starts a vehicle on its way to a platform, as near as is out of sight, unless one is coming."""
    first, end = lines_on(sim, platform.link)
    row, serving = NONE, 0
    for place in range(first, end):
        link = sim.line_links[indexed_row(sim, place)]
        serving += link.stop_count > 0
        if link.stop_count and draw(seed, draws.WISH, place) * serving < 1:
            row = indexed_row(sim, place)
    model = sim.types[platform.type]
    reach = RAIL_APPROACH if sim.classes[model.agent_class].motion == RAIL else ROAD_APPROACH
    apart = sim.people.headway_ticks * sim.clock.dt * SERVICE_SPEED
    if row == NONE or _is_coming(sim, row, platform.s, apart, model.stops):
        return
    s = platform.s - NEAREST_START
    for _ in range(int(reach / START_STEP)):
        while s < 0 and sim.line_links[row].before != NONE:
            row = sim.line_links[row].before
            s += sim.lanes[sim.line_links[row].link].length
        index, seed = sim.line_links[row].link, mixed(seed, 1)
        kind = _pick_type(sim, platform.type, sim.lanes[index], draw(seed, draws.KIND, 0))
        if s < 0 or (kind != NONE and _start(sim, kind, index, s, SPACING, FIRST_LINE_LINK - row, seed)):
            return
        s -= START_STEP
