"""Checks the players' reported moves, and works out the poses that the world is given. It is compiled."""

import math
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lanelife.clients.protocol import records
from lanelife.kernel.documents import values
from lanelife.kernel.documents.values import MAX_COORDINATE
from lanelife.kernel.jit import Compiler, Row, Table, Tables, load
from lanelife.server.link import messages
from lanelife.server.link.messages import PLAYER_REPORT, POSE_FIELDS
from lanelife.server.world_process.report_timing import TIMING, carry_forward, forget_timing, time_report

compiler = Compiler(
    __file__,
    Path(__file__).with_name("report_timing.py"),
    *(str(module.__file__) for module in (records, values, messages)),
)

FIELDS = len(POSE_FIELDS)
X, HEADING, BODY_X, BODY_Z, BODY_HEADING, BODY_SPEED = map(
    POSE_FIELDS.index, ("x", "heading", "body_x", "body_z", "body_heading", "body_speed")
)
# Binary fractions, which leave the low bits zero so that the log compresses.
STEPS = tuple(4096.0 if name.endswith("heading") else 256.0 for name in POSE_FIELDS)
SLACK_SECONDS = 2.0  # of travel at the speed limit that a body may save up, for reports that come in a burst
STILL_SECONDS = 1.0  # with no report for this long, a body stands
CORRECTION_SECONDS = 0.25
JUMP_METRES = 4.0
LEASH = 60.0  # metres that a camera may be from its player, while players are hidden
_HAS_CAMERA, _HAS_BODY, _HAS_CLOCK = map(int, records.Has)

PLAYER = np.dtype(
    [
        ("player", "i8"),  # 0 for a free row
        ("pose", "f8", FIELDS),
        ("submitted", "f8", FIELDS),
        ("anchor", "f8", 3),  # follows the body, or else the camera at no more than the speed limit
        ("size", "f8", 2),  # the body's length and width; 0 with no body
        ("speed_limit", "f8"),
        ("slack", "f8"),  # metres
        ("body_moved", "f8"),
        ("corrected", "f8"),
        ("last_body", "f8", 3),  # where it was
        ("stale_until", "f8"),
        ("had_body", "?"),
    ],
    align=True,
)
MOVE = np.dtype(
    [
        ("row", "i8"),
        ("footprint", "f8", 6),  # after it
        ("distance", "f8"),
        ("slack", "f8"),  # that is left after it
        ("is_in_time", "?"),
        ("lands_on_another", "?"),
    ],
    align=True,
)


class PoseTables(Tables):
    # By row.
    players = Table(PLAYER)
    reports = Table(PLAYER_REPORT)  # the newest, until it is dealt with
    timings = Table(TIMING)
    # What comes of one tick's reports.
    moves = Table(MOVE)
    refused = Table("i8")  # of those, whose players are to be told
    poses = Table([("observer", "i8"), ("pose", "f8", FIELDS)])


def wrapped(heading: Any) -> Any:
    return (heading + math.pi) % math.tau - math.pi


_wrapped = compiler.inner(wrapped)


def warm_up(tables: PoseTables) -> None:
    """Compiles, or loads compiled code, before any player waits for it."""
    none = np.zeros(0, np.intp)
    load(keep_newest, tables, np.zeros(0, PLAYER_REPORT), none, none)
    load(list_moves, tables, 0.0)
    load(make_moves, tables, 0, 0.0, 0.0)
    load(list_poses, tables, 0.0, 0.0, False)


@compiler.entry
def keep_newest(
    tables: PoseTables, reports: NDArray[np.void], rows: NDArray[np.intp], places: NDArray[np.intp]
) -> None:
    """Files some reports. The row of each is at its place in `rows`, if its player has one."""
    for index in range(len(reports)):
        if places[index] < len(rows) and tables.players[rows[places[index]]].player == reports[index].player:
            tables.reports[rows[places[index]]] = reports[index]


@compiler.entry
def list_moves(tables: PoseTables, now: float) -> int:
    """Moves the cameras that have been reported. Lists the bodies' moves, and counts them."""
    count = 0
    for row in range(len(tables.players)):
        entry, report = tables.players[row], tables.reports[row]
        is_reported, report.player, pose = report.player == entry.player != 0, 0, report.pose
        if not is_reported:
            continue
        pose[HEADING], pose[BODY_HEADING] = _wrapped(pose[HEADING]), _wrapped(pose[BODY_HEADING])
        for field in range(FIELDS):
            pose[field] = _rounded(pose[field], field)
        for field in range(BODY_X if report.has & _HAS_CAMERA else 0):
            entry.pose[field] = pose[field]
        if report.has & _HAS_BODY and entry.size[0] > 0:
            tables.moves[count].row = row
            _measure(entry, pose, tables.moves[count], now)
            count += 1
    return count


@compiler.inner
def _measure(entry: Row, pose: NDArray[np.float64], move: Row, now: float) -> None:
    limit, squared, from_last = entry.speed_limit, 0.0, 0.0
    for axis in range(3):
        place = move.footprint[axis] = pose[BODY_X + axis]
        squared += (place - entry.pose[BODY_X + axis]) * (place - entry.pose[BODY_X + axis])
        from_last += (place - entry.last_body[axis]) * (place - entry.last_body[axis])
    move.footprint[3], move.footprint[4], move.footprint[5] = pose[BODY_HEADING], entry.size[0], entry.size[1]
    move.distance, move.lands_on_another = math.sqrt(squared), False
    move.slack = min(entry.slack + (now - entry.body_moved) * limit, limit * SLACK_SECONDS) - move.distance
    is_stale = now < entry.stale_until and math.sqrt(from_last) + JUMP_METRES < move.distance
    move.is_in_time = move.slack >= 0 and not is_stale


@compiler.entry
def make_moves(tables: PoseTables, count: int, now: float, due: float) -> int:
    """Makes the listed moves that are fair, and returns how many of the others are in `refused`."""
    refused = 0
    for index in range(count):
        move = tables.moves[index]
        entry, report, timing = tables.players[move.row], tables.reports[move.row], tables.timings[move.row]
        is_fair, pose = move.is_in_time and not move.lands_on_another, report.pose
        pose[BODY_SPEED] = _within(pose[BODY_SPEED], entry.speed_limit)
        if is_fair and report.has & _HAS_CLOCK:
            turned = _wrapped(pose[BODY_HEADING] - entry.pose[BODY_HEADING])
            time_report(timing, report.clock, due, turned, pose[BODY_SPEED] - entry.pose[BODY_SPEED])
        else:
            forget_timing(timing)
        if is_fair:
            entry.slack, entry.body_moved = move.slack, now
            for field in range(BODY_X, FIELDS):
                entry.pose[field] = pose[field]
        elif now - entry.corrected > CORRECTION_SECONDS:
            entry.corrected, tables.refused[refused] = now, index
            refused += 1
    return refused


@compiler.entry
def list_poses(tables: PoseTables, now: float, camera_metres: float, leashed: bool) -> int:
    """Moves the anchors. Lists the poses that differ from those last listed, and counts them."""
    count = 0
    for row in range(len(tables.players)):
        entry, listed, has_changed = tables.players[row], tables.poses[count], False
        if not entry.player:
            continue
        if now - entry.body_moved > STILL_SECONDS:
            entry.pose[BODY_SPEED] = 0
        listed.observer, pose, anchor = entry.player, listed.pose, entry.anchor
        for field in range(FIELDS):
            pose[field] = entry.pose[field]
        share = _share_of_the_way(anchor, pose, camera_metres)
        for axis in range(3):
            chasing = anchor[axis] + (pose[X + axis] - anchor[axis]) * share
            anchor[axis] = pose[BODY_X + axis] if entry.size[0] > 0 else chasing
        share = _share_of_the_way(anchor, pose, LEASH)
        for axis in range(3 * leashed):
            pose[X + axis] = anchor[axis] + (pose[X + axis] - anchor[axis]) * share
        x, z, pose[BODY_HEADING], speed = carry_forward(
            tables.timings[row], pose[BODY_X], pose[BODY_Z], pose[BODY_HEADING], pose[BODY_SPEED]
        )
        pose[BODY_X], pose[BODY_Z] = _within(x, MAX_COORDINATE), _within(z, MAX_COORDINATE)
        pose[BODY_SPEED] = _within(speed, entry.speed_limit)
        for field in range(FIELDS):
            if pose[field] != entry.pose[field]:
                pose[field] = _rounded(pose[field], field)
            has_changed |= pose[field] != entry.submitted[field]
            entry.submitted[field] = pose[field]
        count += has_changed
    return count


@compiler.inner
def _share_of_the_way(anchor: NDArray[np.float64], pose: NDArray[np.float64], metres: float) -> float:
    """How much of the way from an anchor to its camera some metres on the map are, up to all of it."""
    dx, dz = pose[X] - anchor[0], pose[X + 2] - anchor[2]
    return min(1.0, metres / max(math.sqrt(dx * dx + dz * dz), 1e-9))


@compiler.inner
def _rounded(value: float, field: int) -> float:
    return np.rint(value * STEPS[field]) / STEPS[field]


@compiler.inner
def _within(value: float, most: float) -> float:
    return max(-most, min(value, most))
