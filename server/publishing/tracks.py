"""Keeps each agent's track close to its true pose, and lists what changes for the next frame."""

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
    STATE_MASK,
    STATE_SHIFT,
    TICK_WRAP,
)
from lanelife.kernel.jit import Row
from lanelife.kernel.views import Show
from lanelife.server.publishing.tables import TrackTables, compiler

TOLERANCE = 0.249  # metres between a track and the truth
RETRACK = 0.17  # a track this far out is replaced at once, so that its next check can wait
HEADING_TOLERANCE = 0.15  # radians
PITCH_TOLERANCE = 0.2
CRAWL = 0.05  # m/s; slower than this, a turn rate says nothing about curvature
ARC_ROUNDING = 0.004  # metres, from a rounded heading and the series for an arc
VIEW_MARGIN = 100.0  # metres that an agent and a camera may close on each other while a list is in use
HALF_DIAGONAL = math.sqrt(0.5)  # an octagon stands in for a disc
MAX_TRACK_AGE = TICK_WRAP // 2
_PLAYER, _BEACON = int(Show.PLAYER), int(Show.BEACON)
_I8, _I16, _I32 = (int(np.iinfo(kind).max) for kind in (np.int8, np.int16, np.int32))

extrapolate = compiler.inner(tracks.extrapolate)


@compiler.entry
def publish_poses(tables: TrackTables, cursor: NDArray[np.void], poses: NDArray[np.void]) -> None:
    for pose in poses:
        publish_agent(tables, cursor[0], pose, curvature_of(pose))


@compiler.inner
def curvature_of(pose: Row) -> float:
    return pose.turn_rate / pose.speed if abs(pose.speed) > CRAWL else 0.0


@compiler.inner
def publish_agent(
    tables: TrackTables, cursor: Row, pose: Row, curvature: float
) -> tuple[float, float, float, float, float]:
    """Lists what has changed of one agent. A new track gets this curvature.

    Returns where its track now has it: x, y, z, heading and distance covered.
    """
    track = tables.published[pose.slot]
    seconds = track_seconds(track, tables.now)
    x, y, z, heading, _, tracked = extrapolate(track, seconds)
    is_new = _has_arrived(tables, cursor, pose) or seconds * tables.now.tick_rate > MAX_TRACK_AGE
    is_new = is_new or _has_drifted(track, pose, x, y, z, heading)
    state = pose.state & STATE_MASK  # so that one that is parking is moving, to a client
    look = (pose.show & SHOW_MASK) | (state << STATE_SHIFT)
    if is_new:
        _set_start(track, tables.now.tick, pose.x, pose.y, pose.z, pose.heading, pose.speed, pose.accel)
        track.pitch = _steps(pose.pitch, ANGLE_UNIT, _I16)
        track.curvature = _steps(curvature, CURVATURE_UNIT, _I16)
        x, y, z = track.x * PLACE_UNIT, track.y * PLACE_UNIT, track.z * PLACE_UNIT
        heading, tracked = track.heading * ANGLE_UNIT, 0.0
    list_update(tables, cursor, pose.slot, look, is_new)
    return x, y, z, heading, tracked


@compiler.inner
def list_update(tables: TrackTables, cursor: Row, slot: int, look: int, is_new: bool) -> None:
    """Lists a slot for the frame, if its track is new or its look has changed."""
    track = tables.published[slot]
    if is_new or look != track.look:
        track.look, track.handle = look, is_new
        tables.updated[cursor.updates], tables.updates[cursor.updates] = slot, track
        cursor.updates += 1


@compiler.inner
def _has_arrived(tables: TrackTables, cursor: Row, pose: Row) -> bool:
    """An agent that a player takes over, or whose looks or extras change, arrives again."""
    now, known = tables.now, tables.occupants[pose.slot]
    is_body = (pose.show & _PLAYER) != 0
    owner, beacon = pose.owner if is_body else 0, int((pose.show & _BEACON) != 0)
    same = known.id == pose.id and known.owner == owner and known.type == pose.type
    same &= (known.footing == pose.footing) & (known.line == pose.number)
    if same and known.color == pose.color and known.consist == pose.consist and known.beacon == beacon:
        return False
    known.slot, known.id, known.owner, known.type = pose.slot, pose.id, owner, pose.type
    known.color, known.consist, known.beacon = pose.color, pose.consist, beacon
    known.footing, known.line = pose.footing, pose.number
    known.layer = now.body_layer if is_body else pose.agent_class
    tables.occupied[pose.slot], tables.arrivals[cursor.arrivals] = True, known
    cursor.arrivals += 1
    return True


@compiler.inner
def track_seconds(track: Row, now: Row) -> float:
    return ((now.tick - track.tick) & (TICK_WRAP - 1)) / now.tick_rate


@compiler.inner
def _has_drifted(track: Row, pose: Row, x: float, y: float, z: float, heading: float) -> bool:
    miss = math.sqrt((x - pose.x) ** 2 + (y - pose.y) ** 2 + (z - pose.z) ** 2)
    turns = (heading - pose.heading) / math.tau
    askew = abs(turns - math.floor(turns + 0.5)) * math.tau
    has_fallen = abs(track.pitch * ANGLE_UNIT - pose.pitch) > PITCH_TOLERANCE
    return has_fallen or miss > RETRACK or askew > HEADING_TOLERANCE


@compiler.inner
def retime_track(track: Row, tick: int, metres: float, speed: float, accel: float) -> float:
    """Starts a track anew from so far along its own arc. Returns the most that rounding has moved that by."""
    track.speed, track.accel = round(1 / SPEED_UNIT), 0  # so that seconds are metres
    x, y, z, heading, _, _ = extrapolate(track, metres)
    _set_start(track, tick, x, y, z, heading, speed, accel)
    x, y, z = x - track.x * PLACE_UNIT, y - track.y * PLACE_UNIT, z - track.z * PLACE_UNIT
    return math.sqrt(x * x + y * y + z * z) + ARC_ROUNDING * (track.curvature != 0)


@compiler.inner
def _set_start(
    track: Row, tick: int, x: float, y: float, z: float, heading: float, speed: float, accel: float
) -> None:
    track.tick = tick & (TICK_WRAP - 1)
    track.x = _steps(x, PLACE_UNIT, _I32)
    track.y = _steps(y, PLACE_UNIT, _I32)
    track.z = _steps(z, PLACE_UNIT, _I32)
    track.heading = _steps(heading, ANGLE_UNIT, _I32)  # wraps round in 16 bits
    track.speed = _steps(speed, SPEED_UNIT, _I16)
    # One that stands with its brakes on must not roll backwards.
    track.accel = 0 if track.speed == 0 and accel < 0 else _steps(accel, ACCEL_UNIT, _I8)


@compiler.inner
def _steps(value: float, unit: float, most: int) -> int:
    return math.floor(max(-most, min(most, value / unit)) + 0.5)


@compiler.entry
def list_in_view(
    tables: TrackTables, views: NDArray[np.float64], radii: NDArray[np.float64], slots: NDArray[np.int32]
) -> int:
    """Keeps those of some slots that may be in view from any row of x, z and 1 / range, and counts them."""
    count, widest = 0, 0.0
    for radius in radii:
        widest = max(widest, radius)
    for slot in slots:
        track, needed = tables.published[slot], math.inf
        if tables.occupied[slot]:
            needed = _least_radius(track, tables.now, views)
        if needed < widest and needed < radii[tables.occupants[slot].layer]:
            slots[count] = slot
            count += 1
    return count


@compiler.inner
def _least_radius(track: Row, now: Row, views: NDArray[np.float64]) -> float:
    """The radius that a class needs for one on this track to be in view, or nearly."""
    seconds, least = track_seconds(track, now), math.inf
    travel = (abs(track.speed) * SPEED_UNIT + abs(track.accel) * ACCEL_UNIT * seconds / 2) * seconds
    for view in range(len(views)):
        dx, dz = abs(track.x * PLACE_UNIT - views[view, 0]), abs(track.z * PLACE_UNIT - views[view, 1])
        least = min(least, (max(dx, dz, (dx + dz) * HALF_DIAGONAL) - travel - VIEW_MARGIN) * views[view, 2])
    return least
