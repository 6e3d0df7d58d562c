"""Which agents need their pose worked out for this snapshot.

A pose costs several times what a tick does. But while an agent's nose and tail each stay on one straight
piece of lane, its centre moves in a line, so its odometer alone bounds how far it is from its track.
"""

import math
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from lanelife.kernel.engine import state
from lanelife.kernel.engine.poses import BRAKE_LIGHTS, STANDING, write_pose
from lanelife.kernel.engine.state import DRIVE, FREE, WALK, Sim
from lanelife.kernel.graph.sweeps import segment_at
from lanelife.kernel.jit import Compiler, Row, prefetch
from lanelife.kernel.traffic.legs import leg_at
from lanelife.kernel.views import POSE
from lanelife.kernel.world import World
from lanelife.server.streaming.publish import TOLERANCE, extrapolate, track_seconds
from lanelife.server.streaming.tables import SOURCES, Board

REFRESH_EVERY = 16  # snapshots, for indicators and the grid
LEAD = 2  # agents between two links of the chain that is fetched ahead
MOST_POINTS = 16
SAFETY = 1.05  # covers a track's climb, and its series

compiler = Compiler(Path(__file__), *SOURCES, *state.SOURCES)


@compiler.entry
def write_due_poses(sim: Sim, board: Board, out: NDArray[np.void]) -> int:
    """Marks the agents that coast as seen in the coming round, and writes the poses of the others."""
    count, number = 0, board.round.number + 1
    for slot in range(sim.clock.slots):
        agent = sim.agents[slot]
        if agent.kind == FREE:
            continue
        if (slot + number) % REFRESH_EVERY and _is_on_track(board, slot, agent):
            board.seen[slot] = number
        else:
            out[count].slot = slot
            count += 1
    for index in range(count):
        _fetch_ahead(sim, board, out, index, count - 1)
        slot = out[index].slot
        write_pose(sim, slot, out[index])
        _start_coasting(sim, sim.agents[slot], board.coasts[slot])
    return count


@compiler.inner
def _fetch_ahead(sim: Sim, board: Board, out: NDArray[np.void], index: int, last: int) -> None:
    """A pose is a chain of cache misses: agent, leg, lane, points. Each is asked for in good time."""
    slot = out[min(index + 4 * LEAD, last)].slot
    prefetch(sim.agents, slot)
    prefetch(board.coasts, slot)
    prefetch(sim.legs, sim.agents[out[min(index + 3 * LEAD, last)].slot].first_leg)
    agent = sim.agents[out[min(index + 2 * LEAD, last)].slot]
    if agent.kind in (DRIVE, WALK):
        prefetch(sim.lanes, sim.legs[agent.first_leg].lane)
        prefetch(sim.legs, sim.legs[agent.first_leg].later)
    agent = sim.agents[out[min(index + LEAD, last)].slot]
    if agent.kind in (DRIVE, WALK):
        leg = sim.legs[agent.first_leg]
        lane = sim.lanes[leg.lane]
        for point in range(0, min(lane.point_count, MOST_POINTS), 2):
            prefetch(sim.points, lane.first_point + point)
        if leg.later >= 0:
            prefetch(sim.lanes, sim.legs[leg.later].lane)


def poses_of(world: World, slots: NDArray[np.int32]) -> NDArray[np.void]:
    _write_poses_of(world.core.sim, slots, poses := np.zeros(len(slots), POSE))
    return poses


@compiler.entry
def _write_poses_of(sim: Sim, slots: NDArray[np.int32], out: NDArray[np.void]) -> None:
    for index in range(len(slots)):
        write_pose(sim, slots[index], out[index])


@compiler.inner
def _mood(agent: Row) -> int:
    """Changes when the brake lights or the state may have."""
    return agent.kind << 2 | (agent.accel < BRAKE_LIGHTS) << 1 | (agent.speed < STANDING)


@compiler.inner
def _is_on_track(board: Board, slot: int, agent: Row) -> bool:
    coast, track = board.coasts[slot], board.published[slot]
    driven = agent.odometer - coast.odometer
    if not 0 <= driven <= coast.straight or coast.mood != _mood(agent):
        return False
    if coast.id != agent.id or coast.shift != np.float32(agent.shift_end + agent.shift_to):
        return False
    tracked = extrapolate(track, track_seconds(track, board.round))[5] - coast.tracked
    growth = abs(driven - tracked) + driven * coast.skew + tracked * tracked * coast.bend / 2
    return coast.miss + SAFETY * growth < TOLERANCE


@compiler.inner
def _start_coasting(sim: Sim, agent: Row, coast: Row) -> None:
    coast.id, coast.odometer, coast.mood = agent.id, agent.odometer, _mood(agent)
    coast.shift, coast.straight, coast.skew = agent.shift_end + agent.shift_to, -1.0, 0.0
    if agent.kind not in (DRIVE, WALK):
        return
    tail = agent.odometer - agent.length
    nose_room, nose_x, nose_y, nose_z = _straight_piece(sim, agent, agent.odometer)
    tail_room, tail_x, tail_y, tail_z = _straight_piece(sim, agent, tail)
    coast.straight = max(0.0, min(nose_room, tail_room)) if tail >= agent.shift_end else 0.0
    coast.dx, coast.dy, coast.dz = (nose_x + tail_x) / 2, (nose_y + tail_y) / 2, (nose_z + tail_z) / 2
    # An offset from the lane swings round as the body turns.
    turning = math.sqrt((nose_x - tail_x) ** 2 + (nose_z - tail_z) ** 2) / agent.length
    coast.skew = abs(agent.shift_to) * turning


@compiler.inner
def _straight_piece(sim: Sim, agent: Row, odometer: float) -> tuple[float, float, float, float]:
    """The metres that are left of it, and its direction."""
    leg = sim.legs[leg_at(sim, agent, odometer)]
    segment = segment_at(sim.lanes[leg.lane], sim.points, odometer - leg.origin)
    start, end = sim.points[segment], sim.points[segment + 1]
    per_metre = 1 / (end.s - start.s)
    room = end.s - (odometer - leg.origin)
    return room, (end.x - start.x) * per_metre, (end.y - start.y) * per_metre, (end.z - start.z) * per_metre
