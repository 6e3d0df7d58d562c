"""Finds the agents whose poses must be worked out for a frame.

A pose costs many times what a tick does. So most agents are only checked by their odometers, against the
bound that drift.py has left for each.
"""

import numpy as np
from numpy.typing import NDArray

from lanelife.kernel.jit import Row, prefetch_line
from lanelife.kernel.lowlevel import (
    BRAKE_LIGHTS,
    DRIVE,
    FALLEN,
    FREE,
    ID_LINE,
    LARGE,
    PROP,
    RIDING,
    SHAKEN,
    STANDING,
    WALK,
    Sim,
    fetch_poses,
    write_pose,
)
from lanelife.kernel.views import State
from lanelife.server.publishing.drift import bound_drift, is_within_tolerance
from lanelife.server.publishing.tables import TrackTables, compiler
from lanelife.server.publishing.tracks import extrapolate, publish_agent, track_seconds

# Poses are worked out this often in any case, for a change of turn. Slots differ, to spread the work.
REFRESH_SECONDS = (2.6, 2.9, 3.1, 3.4)
SETTLE_SECONDS, SETTLING_SHARE = 2.0, 0.2  # more often for one that has just stopped, or is dwelling
GROUP, FETCH_AHEAD = 32, 48  # agents whose rows are fetched together, and slots
LEAD = 3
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

    `due` is scratch for one batch, whose rows stay in the cache from one stage to the next, and `poses` for
    one pose.
    """
    for start in range(first, end, len(due)):
        count = _list_due(sim, tables, cursor[0], start, min(start + len(due), end), due)
        for index in range(count):
            slot, pose = due[index], poses[0]
            if index % GROUP == 0:
                fetch_poses(sim, due, index, min(index + GROUP, count))
            prefetch_line(tables.occupants, due[min(index + LEAD, count - 1)], 0)
            write_pose(sim, slot, pose)
            x, y, z, heading, tracked = publish_agent(tables, cursor[0], pose)
            agent, check = sim.agents[slot], tables.checks[slot]
            seconds = _refresh_seconds(sim, tables, slot, pose)
            check.refresh_tick = tables.now.tick + round(seconds * tables.now.tick_rate)
            check.id, check.odometer, check.tracked = agent.id, agent.odometer, tracked
            check.signs, check.shift = _signs(agent), _shift(agent)
            if _keeps_to_its_lane(agent):
                bound_drift(
                    sim, agent, check, tables.published[slot], heading, pose.x - x, pose.y - y, pose.z - z
                )
            else:
                check.along = check.across = check.veer = 0.0
                check.reach = 0.0 if agent.kind == PROP else -1.0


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
    tracked = extrapolate(track, track_seconds(track, tables.now))[5] - check.tracked
    return same & (tables.now.tick < check.refresh_tick) & is_within_tolerance(check, driven, tracked)


@compiler.inner
def _keeps_to_its_lane(agent: Row) -> bool:
    is_steady = agent.odometer - agent.length >= agent.shift_end and not agent.reaction & FALLEN
    tows = agent.flags & LARGE and agent.next_carriage >= 0
    return agent.kind in (DRIVE, WALK) and is_steady and not tows
