"""The compiled part of placing props and zones, and of holding lights: what they touch of the lanes."""

import numpy as np

from lanelife.kernel.agents.bands import bands_around, cell_of, pieces_in_band
from lanelife.kernel.agents.fixtures import add_found, fixtures_of, has_many_props, has_prop, prop_box
from lanelife.kernel.agents.guidance_records import FIRST_GUIDE, VISIT
from lanelife.kernel.agents.itineraries import link_of
from lanelife.kernel.agents.legs import nose_on
from lanelife.kernel.agents.places import overlaps, project
from lanelife.kernel.agents.slots import free_slot, has_slots, new_agent, register_agent
from lanelife.kernel.agents.state import (
    DASHING,
    DRIVE,
    FAR,
    NEAR_FIXTURE,
    NEVER,
    PASSING,
    PROP,
    RAIL,
    WALK,
    Sim,
    jit,
)
from lanelife.kernel.arrays import Array
from lanelife.kernel.engine.spots import clear_spots, file_spot, size_of
from lanelife.kernel.graph import records
from lanelife.kernel.graph.index import LONGEST_SEGMENT
from lanelife.kernel.graph.lane_geometry import lane_point, within
from lanelife.kernel.graph.records import LIGHT, NONE, PATH, ROAD
from lanelife.kernel.jit import Row
from lanelife.kernel.traffic.detours import end_of_passing
from lanelife.kernel.traffic.loans import is_lent, recall_spans
from lanelife.kernel.traffic.obstacles import mark_body

ZONE = 0  # as a fixture's source; a prop's is its id
HARD_BRAKING = 6.0
CAR_WIDTH, PASSING_ROOM = 2.0, 15.0  # that a car needs beside a prop, and before and after it

LIGHT_PLACE = np.dtype([*[(name, "f8") for name in ("x", "z", "dx", "dz")], ("stretch", "i8")])


@jit.rare_entry
def new_prop(sim: Sim, type_index: int, x: float, y: float, z: float, dx: float, dz: float) -> int:
    """Fills a slot with a prop that does not count yet, and returns it, or NONE if the world is full."""
    if not has_slots(sim, type_index):
        return NONE
    slot = new_agent(sim, type_index)
    prop = sim.agents[slot]
    prop.kind, prop.flags, prop.wake_tick, prop.wake_at = PROP, 0, NEVER, FAR
    prop.x, prop.y, prop.z, prop.dx, prop.dz = x, y, z, dx, dz
    return slot


@jit.rare_entry
def finish_prop(sim: Sim, slot: int, stays: bool) -> None:
    if stays:
        register_agent(sim, slot)
    else:
        free_slot(sim, slot)


@jit.rare_entry
def find_blocked(sim: Sim, slots: Array) -> int:
    """Lists in `sim.found` the parts of lanes that some props block, and counts them."""
    sim.clock.found = 0
    for slot in slots:
        mark_body(sim, slot)
    return sim.clock.found


@jit.entry
def find_covered(sim: Sim, x: float, z: float, radius: float) -> int:
    """Lists in `sim.found` the parts of roads within a disc, and counts them."""
    sim.clock.found, disc, reach = 0, sim.shape, radius + LONGEST_SEGMENT / 2
    disc.x, disc.z, disc.dx, disc.dz, disc.span = x, z, 1.0, 0.0, 0.0
    for row in range(cell_of(z - reach), cell_of(z + reach) + 1):
        first, end = pieces_in_band(sim, ROAD, row, x - reach, x + reach)
        for index in range(first, end):
            piece = sim.pieces[index]
            a, b = sim.points[piece.point], sim.points[piece.point + 1]
            span = b.s - a.s
            low, high = within(a.x, a.z, (b.x - a.x) / span, (b.z - a.z) / span, span, disc, radius)
            if low < high:
                add_found(sim, piece.lane, a.s + low, a.s + high, -FAR, FAR, ZONE)
    return sim.clock.found


@jit.rare_entry
def find_in_the_way(sim: Sim, slot: int, blocked: Array, out: Array) -> int:
    """Lists the agents that are under a new prop or could not stop for it, with repeats, and counts them."""
    prop, count = sim.agents[slot], 0
    kind = sim.types[prop.type]
    for fixture in blocked:
        for lane in (fixture.lane, np.int64(sim.lanes[fixture.lane].oncoming)):
            index = sim.lane_heads[lane].last if lane != NONE else NONE
            while index != NONE and count < len(out):
                leg = sim.legs[index]
                agent, nose, index = sim.agents[leg.agent], nose_on(sim, leg), leg.ahead
                if lane != fixture.lane:
                    start, _ = project(
                        sim, sim.lanes[lane], prop.x, prop.z, sim.lanes[lane].length - fixture.end
                    )
                    hits = (
                        bool(agent.flags & PASSING)
                        and nose - agent.length < start < end_of_passing(agent) - leg.origin
                    )
                elif nose - agent.length > fixture.end:
                    hits = False
                elif agent.kind == RAIL or (agent.kind != WALK and agent.speed > 0):
                    hits = nose + agent.speed * agent.speed / (2 * HARD_BRAKING) > fixture.start
                else:
                    hits = overlaps(
                        sim, leg.agent, prop.x, prop.y, prop.z, prop.dx, prop.dz, kind.length, kind.width
                    )
                out[count] = leg.agent
                count += hits
        if is_lent(sim, fixture.lane, fixture.start, fixture.end):
            count = _find_dashing(sim, fixture, out, count)
    return count


@jit.inner
def _find_dashing(sim: Sim, fixture: Row, out: Array, count: int) -> int:
    """Adds the cars that dash over a fixture, since no lane lists them."""
    for loan in sim.loans:
        if loan.until <= sim.clock.tick:
            continue
        agent = sim.agents[loan.slot]
        if agent.kind == DRIVE and agent.orders & DASHING and recall_spans(sim, agent):
            for span in sim.spans[: sim.run.spans]:
                is_over = span.lane == fixture.lane and span.start < fixture.end and span.end > fixture.start
                if is_over and count < len(out):
                    out[count], count = loan.slot, count + 1
    return count


@jit.entry
def replan_round(sim: Sim, blocked: Array) -> None:
    """Has the agents who were sent by way of a new prop's lanes plan again."""
    for row in range(len(sim.guides)):
        guide = sim.guides[row]
        agent = sim.agents[guide.slot]
        if guide.task == VISIT and agent.kind == DRIVE and agent.goal == FIRST_GUIDE + row:
            for place in range(guide.cursor + 1, guide.links):
                for fixture in blocked:
                    guide.is_new |= link_of(sim, agent, place).key == sim.lanes[fixture.lane].link_key


@jit.entry
def alert_lanes(sim: Sim, lanes: Array, is_news: bool) -> None:
    """Has those on some lanes think again: all if it `is_news`, and else those who heed no fixture."""
    for lane in lanes:
        index = sim.lane_heads[lane].last
        while index != NONE:
            agent, index = sim.agents[sim.legs[index].agent], sim.legs[index].ahead
            if is_news or not agent.reaction & NEAR_FIXTURE:
                agent.reaction, agent.wake_tick = agent.reaction | NEAR_FIXTURE, 0


@jit.entry
def unlink_fixtures(sim: Sim) -> None:
    for fixture in sim.fixtures:
        sim.lane_heads[fixture.lane].fixture_count = 0


@jit.entry
def link_fixtures(sim: Sim, props: Array, walled: Array) -> int:
    """Tells the lanes their fixtures, and files the props.

    It lists the lanes that are walled, and counts them.
    """
    for row in range(len(sim.fixtures) - 1, -1, -1):
        sim.lane_states[sim.fixtures[row].lane].first_fixture = row
        sim.lane_heads[sim.fixtures[row].lane].fixture_count += 1
    count = 0
    for row in range(len(sim.fixtures)):
        lane = sim.fixtures[row].lane
        if row == sim.lane_states[lane].first_fixture and _is_walled(sim, lane, has_many_props(sim)):
            walled[count], count = lane, count + 1
    clear_spots(sim.prop_buckets)
    sim.clock.longest_prop = 0.0
    for row, slot in enumerate(props):
        file_spot(sim.prop_buckets, sim.prop_spots, row, slot, sim.agents[slot].x, sim.agents[slot].z)
        sim.clock.longest_prop = max(sim.clock.longest_prop, size_of(sim, slot))
    return count


@jit.inner
def _is_walled(sim: Sim, index: int, are_many: bool) -> bool:
    lane = sim.lanes[index]
    first, end = fixtures_of(sim, index)
    for row in range(first, end):
        if (
            sim.fixtures[row].limit == 0
            and lane.way_class != PATH
            and (are_many or not _has_way_round(sim, index, sim.fixtures[row]))
        ):
            return True
    return False


@jit.inner
def _has_way_round(sim: Sim, index: int, prop: Row) -> bool:
    """Whether a car is likely to get by a prop: within its lane, in the next, or in the oncoming one."""
    lane = sim.lanes[index]
    _, _, left, right = prop_box(sim, index, prop.start - PASSING_ROOM, prop.end + PASSING_ROOM, FAR)
    if lane.width / 2 + max(left, -right) >= CAR_WIDTH and lane.way_class == ROAD:
        return True
    x, _, z, _, _ = lane_point(lane, sim.points, (prop.start + prop.end) / 2)
    share, reach = prop.start / lane.length, (prop.end - prop.start) / 2 + PASSING_ROOM
    for beside in (lane.inner, lane.outer, lane.oncoming):
        if beside != NONE and lane.way_class != records.RAIL:
            guess = sim.lanes[beside].length * (1 - share if beside == lane.oncoming else share)
            s, _ = project(sim, sim.lanes[beside], x, z, guess)
            if not has_prop(sim, beside, s - reach, s + reach):
                return True
    return False


@jit.rare_entry
def find_lights(sim: Sim, x: float, z: float, reach: float, out: Array) -> int:
    """Writes rows of LIGHT_PLACE for the lights of roads and tracks around a place, and counts them."""
    count = 0
    for way_class in (ROAD, records.RAIL):
        for band in range(bands_around(sim, way_class, x, z, reach)):
            for index in range(sim.bands[band].first, sim.bands[band].end):
                piece = sim.pieces[index]
                lane, a, b = sim.lanes[piece.lane], sim.points[piece.point], sim.points[piece.point + 1]
                for row in range(lane.first_stretch, lane.first_stretch + lane.stretch_count):
                    s = min(max(sim.stretches[row].end, 1e-3), lane.length)
                    if sim.stretches[row].control == LIGHT and a.s < s <= b.s and count < len(out):
                        found = out[count]
                        found.x, _, found.z, found.dx, found.dz = lane_point(lane, sim.points, s)
                        found.stretch, count = row, count + 1
    return count
