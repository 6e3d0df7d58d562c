"""Once per snapshot and agent: keep its track true, and file it in the grid."""

import math

import numpy as np
from numpy.typing import NDArray

from lanelife.clients.protocol import tracks
from lanelife.clients.protocol.records import (
    ACCEL_UNIT,
    ANGLE_UNIT,
    CURVATURE_UNIT,
    PLACE_UNIT,
    SHOW_MASK,
    SPEED_UNIT,
    STATE_SHIFT,
    TICK_WRAP,
)
from lanelife.kernel.jit import Row, prefetch
from lanelife.kernel.views import Show
from lanelife.server.streaming.tables import EXTRA_STARTS, Board, compiler

TOLERANCE = 0.249  # metres between a track and the truth
RETRACK = 0.17  # a track this far out is replaced at once, so that the agent can coast again
HEADING_TOLERANCE = 0.15  # radians
LEAD = 6  # agents that are fetched ahead
CRAWL = 0.05  # m/s; slower than this, a turn rate says nothing about curvature
VACANT = -1
MAX_TRACK_AGE = TICK_WRAP // 2
_PLAYER = int(Show.PLAYER)
_I8, _I16, _I32 = (int(np.iinfo(kind).max) for kind in (np.int8, np.int16, np.int32))
_HASH_X, _HASH_Z, _HASH_LAYER = 73856093, 19349663, 83492791

extrapolate = compiler.inner(tracks.extrapolate)


@compiler.entry
def publish(board: Board, poses: NDArray[np.void]) -> None:
    """Threads may publish different agents at once."""
    for index in range(len(poses)):
        coming = poses[min(index + LEAD, len(poses) - 1)].slot
        prefetch(board.coasts, coming)
        prefetch(board.identities, coming)
        prefetch(board.published, coming)
        prefetch(board.spots, coming)
        _publish_agent(board, poses[index])


@compiler.inner
def cell_of(layer: Row, coordinate: float) -> int:
    return math.floor(coordinate * layer.per_cell)


@compiler.inner
def cell_code(layer: int, column: int, row: int) -> int:
    return (column * _HASH_X + row * _HASH_Z + layer * _HASH_LAYER) & _I32


@compiler.inner
def bucket_of(board: Board, code: int) -> int:
    """The last bucket is for vacant slots."""
    buckets = len(board.bucket_starts) - EXTRA_STARTS
    return buckets if code == VACANT else code & (buckets - 1)


@compiler.inner
def _publish_agent(board: Board, pose: Row) -> None:
    spot, identity = board.spots[pose.slot], board.identities[pose.slot]
    is_body = (pose.show & _PLAYER) != 0
    owner = pose.owner if is_body else 0
    same = identity.id == pose.id and identity.owner == owner and identity.type == pose.type
    if not (same and identity.color == pose.color and identity.consist == pose.consist):
        identity.id, identity.owner, identity.type = pose.id, owner, pose.type
        identity.color, identity.consist = pose.color, pose.consist
        spot.generation += 1
        _retrack(board, pose)
    elif _has_drifted(board, pose):
        spot.version += 1
        _retrack(board, pose)
    spot.x, spot.z = pose.x, pose.z
    spot.look = (pose.show & SHOW_MASK) | (pose.state << STATE_SHIFT)
    spot.layer = len(board.layers) - 1 if is_body else pose.agent_class
    layer = board.layers[spot.layer]
    board.cells[pose.slot] = cell_code(spot.layer, cell_of(layer, spot.x), cell_of(layer, spot.z))
    board.present[pose.slot] = True


@compiler.inner
def track_seconds(track: Row, now: Row) -> float:
    return ((now.tick - track.tick) & (TICK_WRAP - 1)) / now.tick_rate


@compiler.inner
def _has_drifted(board: Board, pose: Row) -> bool:
    track, now = board.published[pose.slot], board.round
    seconds = track_seconds(track, now)
    x, y, z, heading, _, tracked = extrapolate(track, seconds)
    miss = math.sqrt((x - pose.x) ** 2 + (y - pose.y) ** 2 + (z - pose.z) ** 2)
    turns = (heading - pose.heading) / math.tau
    askew = abs(turns - math.floor(turns + 0.5)) * math.tau
    if miss > RETRACK or askew > HEADING_TOLERANCE or seconds * now.tick_rate > MAX_TRACK_AGE:
        return True
    _note_fit(board.coasts[pose.slot], track, miss, tracked, heading)
    return False


@compiler.inner
def _retrack(board: Board, pose: Row) -> None:
    track = board.published[pose.slot]
    _set_track(track, pose, board.round.tick)
    _note_fit(board.coasts[pose.slot], track, PLACE_UNIT, 0.0, track.heading * ANGLE_UNIT)


@compiler.inner
def _note_fit(coast: Row, track: Row, miss: float, tracked: float, heading: float) -> None:
    coast.miss, coast.tracked, coast.bend = miss, tracked, abs(track.curvature) * CURVATURE_UNIT
    dx, dz = np.sin(np.float32(heading)) - coast.dx, np.cos(np.float32(heading)) - coast.dz
    coast.skew += math.sqrt(dx * dx + dz * dz + (track.pitch * ANGLE_UNIT - coast.dy) ** 2)


@compiler.inner
def _set_track(track: Row, pose: Row, tick: int) -> None:
    track.tick = tick & (TICK_WRAP - 1)
    track.x = _steps(pose.x, PLACE_UNIT, _I32)
    track.y = _steps(pose.y, PLACE_UNIT, _I32)
    track.z = _steps(pose.z, PLACE_UNIT, _I32)
    track.heading = _steps(pose.heading, ANGLE_UNIT, _I32)  # wraps round in 16 bits
    track.pitch = _steps(pose.pitch, ANGLE_UNIT, _I16)
    track.speed = _steps(pose.speed, SPEED_UNIT, _I16)
    track.curvature = (
        _steps(pose.turn_rate / pose.speed, CURVATURE_UNIT, _I16) if abs(pose.speed) > CRAWL else 0
    )
    # One that stands with its brakes on must not roll backwards.
    track.accel = 0 if track.speed == 0 and pose.accel < 0 else _steps(pose.accel, ACCEL_UNIT, _I8)


@compiler.inner
def _steps(value: float, unit: float, most: int) -> int:
    return math.floor(max(-most, min(most, value / unit)) + 0.5)


@compiler.entry
def sort_into_grid(board: Board) -> None:
    """An agent that has been neither published nor marked as present since the last time has gone."""
    starts = board.bucket_starts
    for bucket in range(len(starts)):
        starts[bucket] = 0
    for slot in range(board.round.slots):
        if not board.present[slot] and board.cells[slot] != VACANT:
            board.spots[slot].generation += 1
            board.cells[slot], board.identities[slot].id = VACANT, 0
        board.present[slot] = False
        starts[bucket_of(board, board.cells[slot])] += 1
    for bucket in range(1, len(starts)):
        starts[bucket] += starts[bucket - 1]
    for slot in range(board.round.slots):
        bucket = bucket_of(board, board.cells[slot])
        starts[bucket] -= 1
        board.sorted_slots[starts[bucket]] = slot
