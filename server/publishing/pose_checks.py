"""Finds the agents whose poses must be worked out for a frame.

A pose costs many times what a tick does. So most agents are only checked by their odometers, against the
bound that drift.py has left for each. One that has only got ahead or behind is timed anew on the same arc.
"""

import numpy as np
from numpy.typing import NDArray

from lanelife.kernel.jit import Row, prefetch, prefetch_line
from lanelife.kernel.lowlevel import (
    ASKEW,
    CARRIAGE,
    DASHING,
    DRIVE,
    FALLEN,
    FLY,
    FREE,
    ID_LINE,
    PASSING,
    PROP,
    RIDING,
    SHAKEN,
    STANDING,
    TO_BAY,
    TURNING_BACK,
    WALK,
    Sim,
    fetch_poses,
    is_braking,
    write_pose,
)
from lanelife.kernel.views import Show, State
from lanelife.server.publishing.drift import bound_drift, is_within
from lanelife.server.publishing.paths import trace_line, trace_path
from lanelife.server.publishing.tables import TrackTables, compiler
from lanelife.server.publishing.tracks import (
    RETRACK,
    TOLERANCE,
    curvature_of,
    extrapolate,
    list_update,
    publish_agent,
    retime_track,
    track_seconds,
)

# Poses are worked out this often in any case, for a change of turn. Slots differ, to spread the work.
REFRESH_SECONDS = (2.6, 2.9, 3.1, 3.4)
SETTLE_SECONDS, SETTLING_SHARE = 2.0, 0.2  # more often for one that has just stopped, or is dwelling
GROUP, FETCH_AHEAD = 32, 48  # agents whose rows are fetched together, and slots
LEAD = 3
RETIMED_WITHIN = 0.13  # metres: one that may be further off its arc gets a new one
_BRAKING, _TICKS = int(Show.BRAKING), 2**32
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
    path: NDArray[np.void],
) -> None:
    """Publishes a range of slots, which threads may do for different ranges at once.

    `due` is scratch for one batch, whose rows stay in the cache from one stage to the next, and `poses` and
    `path` for one agent.
    """
    for start in range(first, end, len(due)):
        count = _list_due(sim, tables, cursor[0], start, min(start + len(due), end), due)
        count = _retime_some(sim, tables, cursor[0], due, count)
        for index in range(count):
            if index % GROUP == 0:
                fetch_poses(sim, due, index, min(index + GROUP, count))
            prefetch(tables.occupants, due[min(index + LEAD, count - 1)])
            write_pose(sim, due[index], poses[0])
            _publish(sim, tables, cursor[0], poses[0], path)


@compiler.inner
def _publish(sim: Sim, tables: TrackTables, cursor: Row, pose: Row, path: NDArray[np.void]) -> None:
    own, check, now = sim.agents[pose.slot], tables.checks[pose.slot], tables.now
    check.lead = own.lead if own.kind == CARRIAGE else pose.slot
    agent, count, curvature, sure = sim.agents[check.lead], 0, curvature_of(pose), 0.0
    if agent.kind in (DRIVE, WALK) and _keeps_to_its_lane(agent):
        count, curvature, sure = trace_path(sim, own, agent, pose, path)
    elif agent.kind == FLY and agent.errand and not agent.reaction:
        count, sure = 1, trace_line(agent, path[0])
    x, y, z, heading, tracked = publish_agent(tables, cursor, pose, curvature)
    check.refresh_tick = now.tick + round(_refresh_seconds(agent, now, pose) * now.tick_rate)
    check.id, check.odometer, check.tracked, check.rounding = own.id, agent.odometer, tracked, 0.0
    check.signs, check.shift = _signs(agent), _shift(agent)
    bound_drift(
        check, tables.published[pose.slot], path[:count], sure, heading, pose.x - x, pose.y - y, pose.z - z
    )
    if not count and agent.kind != PROP:
        check.reach = -1.0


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
        check = tables.checks[slot]
        is_same = (
            (check.id == agent.id) & _is_unchanged(check, tables.now, agent) & (check.signs == _signs(agent))
        )
        driven = agent.odometer - check.odometer
        count += present & (
            not (
                is_same & is_within(check, tables.published[slot], driven, _tracked(tables, slot), TOLERANCE)
            )
        )
    cursor.removals = removals
    return count


@compiler.inner
def _retime_some(sim: Sim, tables: TrackTables, cursor: Row, due: NDArray[np.int32], count: int) -> int:
    """Deals with the listed agents that need no pose after all, and leaves the others in the list."""
    left = 0
    for index in range(count):
        for line in (0, ID_LINE):
            prefetch_line(sim.agents, tables.checks[due[min(index + 2 * LEAD, count - 1)]].lead, line)
        due[left] = due[index]
        left += not _retime(sim, tables, cursor, due[index])
    return left


@compiler.inner
def _retime(sim: Sim, tables: TrackTables, cursor: Row, slot: int) -> bool:
    """Brings an agent's pace and brake lights up to date, if its arc still holds. Returns whether it does."""
    check, track = tables.checks[slot], tables.published[slot]
    if check.id != sim.agents[slot].id:
        return False
    agent = sim.agents[check.lead]
    signs, driven, tracked = _signs(agent), agent.odometer - check.odometer, _tracked(tables, slot)
    if not _is_unchanged(check, tables.now, agent) or signs | 1 != check.signs | 1:
        return False
    is_new = not is_within(check, track, driven, tracked, TOLERANCE if signs == check.signs else RETRACK)
    if is_new:
        along = driven + check.along
        if not is_within(check, track, driven, along, RETIMED_WITHIN):
            return False
        check.rounding += retime_track(
            track, tables.now.tick, check.tracked + along, agent.speed, agent.accel
        )
        check.tracked = -along
    check.signs = signs
    list_update(tables, cursor, slot, track.look & ~_BRAKING | _BRAKING * (signs & 1), is_new)
    return True


@compiler.inner
def _refresh_seconds(agent: Row, now: Row, pose: Row) -> float:
    stood = (now.tick - agent.moved_tick) / now.tick_rate
    is_settling = pose.state == _DWELL or (pose.state == _WAIT and stood < SETTLE_SECONDS)
    return REFRESH_SECONDS[pose.slot % len(REFRESH_SECONDS)] * (SETTLING_SHARE if is_settling else 1.0)


@compiler.inner
def _signs(agent: Row) -> int:
    """A number that changes when its lights or its state may have. Its last bit is the brake lights."""
    flags = (agent.reaction & (SHAKEN | FALLEN)) << 28 | agent.orders << 22 | agent.flags << 6
    return (
        flags | agent.kind << 2 | (agent.speed < STANDING) << 1 | (is_braking(agent) & (agent.kind == DRIVE))
    )


@compiler.inner
def _shift(agent: Row) -> np.float32:
    """A number that changes when it starts to move sideways or, off the lanes, sets out for another place."""
    return np.float32(max(agent.shift_end, 0.0) + agent.shift_to + agent.authority * (agent.kind == FLY))


@compiler.inner
def _is_unchanged(check: Row, now: Row, agent: Row) -> bool:
    """Whether a check still speaks of an agent's course. With no branches, many can be fetched at once."""
    is_fresh = (now.refresh_tick - check.refresh_tick) & (_TICKS - 1) >= _TICKS // 2
    return (check.shift == _shift(agent)) & is_fresh


@compiler.inner
def _tracked(tables: TrackTables, slot: int) -> float:
    """How far a track has come since its agent's pose was last worked out."""
    track = tables.published[slot]
    return extrapolate(track, track_seconds(track, tables.now))[5] - tables.checks[slot].tracked


@compiler.inner
def _keeps_to_its_lane(agent: Row) -> bool:
    """Whether its place follows from its odometer, its lanes and its present sideways move alone."""
    is_steady = agent.odometer - agent.length >= agent.shift_end
    manoeuvres = agent.flags & (PASSING | TO_BAY | TURNING_BACK) or agent.orders & DASHING
    is_swerving = manoeuvres or agent.reaction & (ASKEW | SHAKEN)
    return not agent.reaction & FALLEN and (is_steady or not is_swerving)
