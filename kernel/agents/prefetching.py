"""Prefetches the rows that loops over agents are about to read. None of this changes a result.

In a large world a decision is a chain of cache misses: agent, leg, lane, and then the lane's rows. A loop
over agents asks for each link of that chain a few agents ahead, so that the waits overlap.
"""

from typing import Any

from lanelife.kernel.agents.legs import guessed_segment
from lanelife.kernel.agents.state import AGENT, FLY, FREE, NEAR_FIXTURE, PASSING, WALK, Sim, jit
from lanelife.kernel.arrays import CACHE_LINE, Array
from lanelife.kernel.graph.index import PIECE
from lanelife.kernel.graph.records import NONE
from lanelife.kernel.jit import Row, prefetch, prefetch_line, touch

FITS_IN_CACHE = 1500  # agents, with the lanes that they are on
_FIELDS: Any = AGENT.fields
# The cache lines of an agent. Thinking reads all that come before its place.
DRIVER_LINE, STEERING_LINE, ID_LINE, SHIFT_LINE, PLACE_LINE = (
    _FIELDS[name][1] // CACHE_LINE for name in ("wish_squared", "steered_speed", "id", "shift_end", "x")
)
PIVOT_LINE = _FIELDS["pivot_at"][1] // CACHE_LINE  # which walkers read too
BLOCK_LINES = tuple(_FIELDS[name][1] // CACHE_LINE for name in ("block_at", "block_speed"))
POSE_LINES = tuple(line for line in range(AGENT.itemsize // CACHE_LINE) if line != DRIVER_LINE)
FETCH_AHEAD = 48  # agents, where there is no chain
LEAD = 2  # agents between two links of the chain
NEAR_THE_END, SECONDS_AHEAD = 15.0, 4.0  # of its authority, where it is likely to ask for more
TO_LEG, TO_LANE, TO_SEGMENT = range(3)  # the links from an agent to its place
AROUND = 0, 3, 6  # points from the likely one: a cache line each
PIECE_BYTES = PIECE.itemsize


@jit.inner
def is_large_world(sim: Sim) -> bool:
    """Whether the agents outgrow the processor's cache, so that prefetching pays."""
    return sim.clock.slots > FITS_IN_CACHE


@jit.inner
def _is_on_lanes(agent: Row) -> bool:
    return FREE < agent.kind < FLY and agent.first_leg != NONE


@jit.inner
def fetch_for_thinking(sim: Sim, row: int, due: int) -> None:
    """Prefetches for the agents that come after `row` in `sim.due`."""
    if row == 0:  # moving the agents has pushed it out, and turns would fetch it back line by line
        for byte in range(0, len(sim.walled), CACHE_LINE):
            touch(sim.walled, byte, 0)
    if row + 5 * LEAD >= due:
        return
    for line in range(PLACE_LINE):
        prefetch_line(sim.agents, sim.due[row + 5 * LEAD], line)
    agent = sim.agents[sim.due[row + 4 * LEAD]]
    prefetch_line(sim.legs, agent.first_leg, 0)
    prefetch_line(sim.legs, agent.last_leg, 0)
    prefetch_line(sim.agents, sim.due[row + 4 * LEAD], PIVOT_LINE * (agent.kind == WALK))
    if (agent.reaction & NEAR_FIXTURE) | (agent.flags & PASSING) | (agent.block_until > sim.clock.tick):
        fetch_block(sim, sim.due[row + 4 * LEAD])
        prefetch(sim.loans, agent.id % len(sim.loans))
    agent = sim.agents[sim.due[row + 3 * LEAD]]
    if _is_on_lanes(agent):
        for leg in (sim.legs[agent.first_leg], sim.legs[agent.last_leg]):
            prefetch(sim.lanes, leg.lane)
            prefetch_line(sim.lane_heads, leg.lane, 0)
            prefetch_line(sim.legs, leg.ahead, 0)
            if agent.reaction & NEAR_FIXTURE:
                prefetch(sim.lane_states, leg.lane)
        prefetch_line(sim.legs, sim.legs[agent.first_leg].later, 0)
        prefetch_line(sim.legs, sim.legs[agent.first_leg].behind, 0)
    agent = sim.agents[sim.due[row + 2 * LEAD]]
    if _is_on_lanes(agent):
        first, last = sim.legs[agent.first_leg], sim.legs[agent.last_leg]
        for leg in (first, last):
            fetch_lane_rows(sim, sim.lanes[leg.lane])
            if leg.ahead != NONE:
                prefetch_line(sim.agents, sim.legs[leg.ahead].agent, 0)
        if first.behind != NONE:
            prefetch_line(sim.agents, sim.legs[first.behind].agent, 0)
        prefetch_line(sim.following, sim.lanes[last.lane].first_next, 0)
        if first.later != NONE:
            prefetch(sim.lanes, sim.legs[first.later].lane)
        if agent.reaction & NEAR_FIXTURE:
            for leg in (first, last):
                prefetch(sim.fixtures, sim.lane_states[leg.lane].first_fixture)
    agent = sim.agents[sim.due[row + LEAD]]
    if not _is_on_lanes(agent):
        return
    later = sim.legs[agent.first_leg].later
    if later != NONE:
        prefetch_line(sim.speed_limits, sim.lanes[sim.legs[later].lane].first_limit, 0)
        prefetch_line(sim.legs, sim.legs[later].ahead, 0)
    prefetch_line(sim.waits, agent.first_waiter, 0)
    if agent.authority - agent.odometer < NEAR_THE_END + SECONDS_AHEAD * agent.speed:
        lane = sim.lanes[sim.legs[agent.last_leg].lane]
        for onward in range(lane.first_next, lane.first_next + lane.next_count):
            prefetch(sim.lanes, sim.following[onward])


@jit.inner
def fetch_block(sim: Sim, slot: int) -> None:
    """Prefetches what an agent knows of the obstacle that it brakes for."""
    for line in BLOCK_LINES:
        prefetch_line(sim.agents, slot, line)


@jit.inner
def fetch_spans(sim: Sim) -> None:
    """Prefetches the state of each lane in `sim.spans`, and its hindmost agent."""
    for link in range(3 * is_large_world(sim)):
        for row in range(sim.run.spans):
            fetch_hindmost(sim, sim.spans[row].lane, link)
            if link == 0:
                prefetch(sim.lane_states, sim.spans[row].lane)


@jit.inner
def fetch_lane_rows(sim: Sim, lane: Row) -> None:
    prefetch(sim.stretches, lane.first_stretch)
    prefetch_line(sim.speed_limits, lane.first_limit, 0)
    for line in range(2):
        prefetch_line(sim.conflicts, lane.first_conflict, line)


@jit.inner
def fetch_run(sim: Sim) -> None:
    """Prefetches the hindmost agent on each lane of the planned run, and on each lane that it crosses."""
    for link in range(3):
        for index in range(sim.run.steps):
            step = sim.steps[index]
            lane = sim.lanes[step.lane]
            fetch_hindmost(sim, step.lane, link)
            prefetch_line(sim.speed_limits, lane.first_limit, 0)
            for row in range(lane.first_conflict, lane.first_conflict + lane.conflict_count):
                conflict = sim.conflicts[row]
                if conflict.start > step.end:
                    break
                if conflict.end >= step.start:
                    fetch_hindmost(sim, conflict.other, link)


@jit.inner
def fetch_hindmost(sim: Sim, lane: int, link: int) -> None:
    """Prefetches one link of the chain from a lane's head, by way of a leg, to an agent."""
    if link == 0:
        touch(sim.lane_heads, lane, 0)
    elif link == 1:
        touch(sim.legs, sim.lane_heads[lane].last, 0)
    else:
        leg = sim.legs[max(sim.lane_heads[lane].last, 0)]
        touch(sim.agents, leg.agent, 0)
        touch(sim.legs, leg.ahead, 0)


@jit.inner
def fetch_for_place(sim: Sim, fourth: int, third: int, second: int, first: int) -> None:
    """Prefetches for the next four slots whose place is wanted. The last argument is the very next."""
    for line in (0, STEERING_LINE, PLACE_LINE):
        prefetch_line(sim.agents, fourth, line)
    _fetch_link(sim, sim.agents[third], TO_LEG, False)
    _fetch_link(sim, sim.agents[second], TO_LANE, False)
    _fetch_link(sim, sim.agents[first], TO_SEGMENT, False)


@jit.inner
def fetch_poses(sim: Sim, slots: Array, first: int, end: int) -> None:
    """Fetches all that the poses of some slots need, one link of the chain at a time."""
    for index in range(first, end):
        for line in POSE_LINES:
            touch(sim.agents, slots[index], line)
    for link in range(TO_SEGMENT + 2):
        for index in range(first, end):
            agent = sim.agents[slots[index]]
            if link <= TO_SEGMENT:
                _fetch_link(sim, agent, link, True)
            if link >= TO_SEGMENT and _is_on_lanes(agent):
                _fetch_next_leg(sim, agent, link - 1)


@jit.inner
def _fetch_link(sim: Sim, agent: Row, link: int, waits: bool) -> None:
    """Fetches one link of the chain from an agent, by way of its first leg, to its place."""
    if link == TO_LEG:
        _fetch(sim.legs, agent.first_leg, waits)
    elif _is_on_lanes(agent):
        _fetch_from_leg(sim, sim.legs[agent.first_leg], agent.odometer - agent.length / 2, link, waits)


@jit.inner
def _fetch_next_leg(sim: Sim, agent: Row, link: int) -> None:
    """Does the same from its next leg, whose segment matters only once its nose is there."""
    later = sim.legs[agent.first_leg].later
    if later != NONE and agent.odometer >= sim.legs[later].origin:
        _fetch_from_leg(sim, sim.legs[later], agent.odometer, link, True)
        if link == TO_SEGMENT and sim.legs[later].later != NONE:
            touch(sim.lanes, sim.legs[sim.legs[later].later].lane, 0)
    elif later != NONE and link == TO_LANE:
        touch(sim.lanes, sim.legs[later].lane, 0)


@jit.inner
def _fetch_from_leg(sim: Sim, leg: Row, odometer: float, link: int, waits: bool) -> None:
    if link == TO_LANE:
        _fetch(sim.lanes, leg.lane, waits)
        _fetch(sim.legs, leg.later, waits)
    else:
        likely = guessed_segment(sim, leg, odometer)
        for offset in AROUND:
            _fetch(sim.points, likely + offset, waits)


@jit.inner
def _fetch(rows: Array, index: int, waits: bool) -> None:
    if waits:
        touch(rows, index, 0)
    else:
        prefetch_line(rows, index, 0)


@jit.inner
def fetch_pieces(sim: Sim, count: int) -> None:
    """Prefetches the points of every piece in the first `count` of `sim.bands`."""
    for index in range(count):
        for piece in range(sim.bands[index].first, sim.bands[index].end, CACHE_LINE // PIECE_BYTES):
            touch(sim.pieces, piece, 0)
    for index in range(count):
        for piece in range(sim.bands[index].first, sim.bands[index].end):
            touch(sim.points, sim.pieces[piece].point, 0)
            touch(sim.points, sim.pieces[piece].point + 1, 0)
