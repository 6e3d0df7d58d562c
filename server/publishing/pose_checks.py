"""Finds the agents whose poses must be worked out for a frame.

A pose costs several times what a tick does. But while an agent's nose and tail each stay on one straight
piece of lane, its centre moves in a line, so its odometer alone bounds how far it is from its track.
"""

import math

import numpy as np
from numpy.typing import NDArray

from lanelife.kernel.jit import Row, prefetch_line
from lanelife.kernel.lowlevel import (
    BRAKE_LIGHTS,
    DRIVE,
    FALLEN,
    FREE,
    ID_LINE,
    PROP,
    RIDING,
    SHAKEN,
    SIGNAL_AHEAD,
    STANDING,
    WALK,
    Sim,
    fetch_poses,
    leg_at,
    segment_at,
    write_pose,
)
from lanelife.kernel.views import State
from lanelife.server.publishing.tables import TrackTables, compiler
from lanelife.server.publishing.tracks import TOLERANCE, extrapolate, publish_some, track_seconds

# Poses are worked out this often in any case, for a change of turn. Slots differ, to spread the work.
REFRESH_SECONDS = (2.6, 2.9, 3.1, 3.4)
SETTLE_SECONDS, SETTLING_SHARE = 2.0, 0.2  # more often for one that has just stopped, or is dwelling
GROUP, FETCH_AHEAD = 32, 48  # agents whose rows are fetched together, and slots
SAFETY = 1.05  # covers a track's climb, and its series
_WAIT, _DWELL = int(State.WAIT), int(State.DWELL)


@compiler.entry
def publish_slots(
    sim: Sim,
    tables: TrackTables,
    cursor: NDArray[np.void],
    first: int,
    end: int,
    due: NDArray[np.int32],
    poses: NDArray[np.void],
) -> None:
    """Publishes a range of slots, which threads may do for different ranges at once.

    `due` and `poses` are scratch for one batch, whose rows stay in the cache from one stage to the next.
    """
    for start in range(first, end, len(due)):
        count = _list_due(sim, tables, cursor[0], start, min(start + len(due), end), due)
        for index in range(count):
            slot = due[index]
            if index % GROUP == 0:
                fetch_poses(sim, due, index, min(index + GROUP, count))
            prefetch_line(tables.checks, due[min(index + 4, count - 1)], 0)
            write_pose(sim, slot, poses[index])
            seconds = _refresh_seconds(sim, tables, slot, poses[index])
            tables.checks[slot].refresh_tick = tables.now.tick + round(seconds * tables.now.tick_rate)
            _note_state(sim, sim.agents[slot], tables.checks[slot])
        publish_some(tables, cursor[0], poses, count)


@compiler.entry
def write_poses(sim: Sim, slots: NDArray[np.int32], out: NDArray[np.void]) -> None:
    for index in range(len(slots)):
        if index % GROUP == 0:
            fetch_poses(sim, slots, index, min(index + GROUP, len(slots)))
        write_pose(sim, slots[index], out[index])


@compiler.inner
def _list_due(
    sim: Sim, tables: TrackTables, cursor: Row, first: int, end: int, due: NDArray[np.int32]
) -> int:
    """Lists the slots whose poses are needed, and those that have been vacated."""
    count, removals = 0, cursor.removals
    for slot in range(first, end):
        for line in (0, ID_LINE):
            prefetch_line(sim.agents, slot + FETCH_AHEAD, line)
        agent = sim.agents[slot]
        present = (agent.kind != FREE) & (agent.orders & RIDING == 0)
        tables.removals[removals], due[count] = slot, slot
        removals += tables.occupied[slot] & (not present)
        count += present & (not _is_on_track(tables, slot, agent))
    cursor.removals = removals
    return count


@compiler.inner
def _refresh_seconds(sim: Sim, tables: TrackTables, slot: int, pose: Row) -> float:
    stood = (tables.now.tick - sim.agents[slot].moved_tick) / tables.now.tick_rate
    is_settling = pose.state == _DWELL or (pose.state == _WAIT and stood < SETTLE_SECONDS)
    return REFRESH_SECONDS[slot % len(REFRESH_SECONDS)] * (SETTLING_SHARE if is_settling else 1.0)


@compiler.inner
def _signs(agent: Row) -> int:
    """A number that changes when its lights or its state may have."""
    flags = (agent.reaction & (SHAKEN | FALLEN)) << 28 | agent.orders << 24 | agent.flags << 8
    return flags | agent.kind << 2 | (agent.accel < BRAKE_LIGHTS) << 1 | (agent.speed < STANDING)


@compiler.inner
def _shift(agent: Row) -> np.float32:
    """A number that changes when it starts to move sideways."""
    return np.float32(agent.shift_end + agent.shift_to)


@compiler.inner
def _is_on_track(tables: TrackTables, slot: int, agent: Row) -> bool:
    """Whether it is surely within the tolerance.

    This has no branches, so that the processor can fetch many agents at once.
    """
    check, track = tables.checks[slot], tables.published[slot]
    same = (check.id == agent.id) & (check.signs == _signs(agent)) & (check.shift == _shift(agent))
    driven = agent.odometer - check.odometer
    straight = (driven >= 0) & (driven <= check.straight) & (tables.now.tick < check.refresh_tick)
    tracked = extrapolate(track, track_seconds(track, tables.now))[5] - check.tracked
    growth = abs(driven - tracked) + driven * check.skew + tracked * tracked * check.bend / 2
    return same & straight & (check.miss + SAFETY * growth < TOLERANCE)


@compiler.inner
def _note_state(sim: Sim, agent: Row, check: Row) -> None:
    check.id, check.odometer, check.signs = agent.id, agent.odometer, _signs(agent)
    check.shift, check.straight, check.skew = _shift(agent), -1.0, 0.0
    if agent.kind == PROP:
        check.straight = 0.0
    if agent.kind not in (DRIVE, WALK) or agent.reaction & FALLEN:
        return
    tail = agent.odometer - agent.length
    nose_room, nose_x, nose_y, nose_z = _straight_piece(sim, agent, agent.odometer)
    tail_room, tail_x, tail_y, tail_z = _straight_piece(sim, agent, tail)
    check.straight = max(0.0, min(nose_room, tail_room)) if tail >= agent.shift_end else 0.0
    if agent.kind == DRIVE:
        leg = sim.legs[leg_at(sim, agent, agent.odometer)]
        until_indicating = leg.origin + sim.lanes[leg.lane].length - SIGNAL_AHEAD - agent.odometer
        if 0 <= until_indicating < check.straight:
            check.straight = until_indicating
    check.dx, check.dy, check.dz = (nose_x + tail_x) / 2, (nose_y + tail_y) / 2, (nose_z + tail_z) / 2
    # An offset from the lane swings round as the body turns.
    turning = math.sqrt((nose_x - tail_x) ** 2 + (nose_z - tail_z) ** 2) / agent.length
    check.skew = abs(agent.shift_to) * turning


@compiler.inner
def _straight_piece(sim: Sim, agent: Row, odometer: float) -> tuple[float, float, float, float]:
    """The metres that are left of the straight piece of lane at an odometer reading, and its direction."""
    leg = sim.legs[leg_at(sim, agent, odometer)]
    segment = segment_at(sim.lanes[leg.lane], sim.points, odometer - leg.origin)
    start, end = sim.points[segment], sim.points[segment + 1]
    per_metre = 1 / (end.s - start.s)
    room = end.s - (odometer - leg.origin)
    return room, (end.x - start.x) * per_metre, (end.y - start.y) * per_metre, (end.z - start.z) * per_metre
