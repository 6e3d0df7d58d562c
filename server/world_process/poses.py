"""Where the players are. Their reports are checked a tick's worth at a time, and turned into one command."""

import math
from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lanelife.clients.protocol.messages import Position
from lanelife.clients.protocol.records import Has
from lanelife.kernel.arrays import joined_tables
from lanelife.kernel.catalog import AgentType, Catalog
from lanelife.kernel.commands import MoveObservers
from lanelife.kernel.documents.values import MAX_COORDINATE
from lanelife.kernel.errors import InputError
from lanelife.kernel.views import OBSERVER_POSE
from lanelife.server.link.messages import POSE_FIELDS, Reports
from lanelife.server.world_process import footprints, report_timing
from lanelife.server.world_process.footprints import Footprints
from lanelife.server.world_process.sources import Source, submit_quietly

HEADING, BODY_X, BODY_HEADING, BODY_SPEED = map(
    POSE_FIELDS.index, ("heading", "body_x", "body_heading", "body_speed")
)
CAMERA, CAMERA_PLACE = slice(0, BODY_X), slice(0, HEADING)
BODY, BODY_PLACE, BODY_POSE = slice(BODY_X, None), slice(BODY_X, BODY_HEADING), slice(BODY_X, BODY_SPEED)
# Binary fractions, which leave the low bits zero so that the log compresses.
STEPS = np.array([4096.0 if name.endswith("heading") else 256.0 for name in POSE_FIELDS])
SLACK_SECONDS = 2.0  # of travel at the speed limit that a body may save up, for reports that come in a burst
STILL_SECONDS = 1.0  # with no report for this long, a body stands
CORRECTION_SECONDS = 0.25
SPRINT = 10.0  # m/s: the limit of a walker, and the least of any body
OVER_TYPE = 2.0  # a player may drive this many times as fast as that type does in traffic
# Two bodies are on top of each other if they overlap at this share of their size. Delay makes less than that
# fair.
ON_TOP = 0.5
JUMP_METRES, STANDING = 4.0, 0.5
STALE_SECONDS = 1.0  # for which reports of a player's last body may still be on their way
LEASH = 60.0  # metres that a camera may be from its player, while players are hidden

_PLAYER = np.dtype(
    [
        ("player", "i8"),  # 0 for a free row
        ("pose", "f8", len(POSE_FIELDS)),
        ("anchor", "f8", 3),  # follows the body, or else the camera at no more than the speed limit
        ("size", "f8", 2),  # the body's length and width; 0 with no body
        ("speed_limit", "f8"),
        ("slack", "f8"),  # metres
        ("body_moved", "f8"),
        ("corrected", "f8"),
        ("last_body", "f8", 3),  # where it was
        ("had_body", "?"),
        ("stale_until", "f8"),
        ("timing", report_timing.TIMING),
    ]
)

Tell = Callable[[int, str, dict[str, Any]], None]
"""Sends a player an event, by its name and data."""


def wrapped(heading: Any) -> Any:
    return (heading + math.pi) % math.tau - math.pi


def _towards(starts: NDArray[np.float64], goals: NDArray[np.float64], most: float) -> NDArray[np.float64]:
    """Each start, moved at most this far on the map towards its goal."""
    step = goals - starts
    return starts + step * np.minimum(1, most / np.maximum(np.hypot(step[:, 0], step[:, 2]), 1e-9))[:, None]


class Poses:
    """A table of the players' cameras and bodies, which takes only the moves that are fair."""

    def __init__(
        self,
        source: Source,
        speed_limit: float,
        tell: Tell,
        refusals: Counter[str],
        clock: Callable[[], float],
    ) -> None:
        self._clock = clock
        self._source, self._speed_limit, self._tell, self._refusals = source, speed_limit, tell, refusals
        self._table = np.zeros(0, _PLAYER)
        self._submitted = self._table["pose"].copy()
        self._rows: dict[int, int] = {}
        self._arrived: list[Reports] = []
        self._followed: tuple[object, object] = None, None  # the bodies and the catalog, as last seen
        self._applied = self._clock()

    def camera(self, player: int) -> Position | None:
        return self._place(player, self._table["pose"][:, CAMERA_PLACE])

    def anchor(self, player: int) -> Position | None:
        """Where a player's body is, or with none, how far they could have come towards their camera."""
        return self._place(player, self._table["anchor"])

    def anchors(self) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
        """Every player, and the x and z of their anchor."""
        present = self._table["player"] != 0
        return self._table["player"][present], self._table["anchor"][present][:, ::2]

    def has_body(self, player: int) -> bool:
        return player in self._rows and bool(self._table["size"][self._rows[player], 0])

    def adopt(self, player: int) -> Position | None:
        """Takes a player's pose from the world, after a command or a restart has set it there."""
        world = self._source.world
        for found in world.observers(player):
            is_new, row = player not in self._rows, self._row_for(player)
            entry = self._table[row]
            if self.has_body(player):
                entry["last_body"], entry["had_body"] = entry["anchor"], True
            if entry["had_body"]:  # a client goes on reporting its last body until it sees the next
                entry["stale_until"] = self._clock() + STALE_SECONDS
            entry["pose"] = self._submitted[row] = [found[name] for name in POSE_FIELDS]
            entry["timing"] = np.zeros((), report_timing.TIMING)
            self._fit(row, world.bodies(player).get(player), world.catalog)
            entry["slack"], entry["body_moved"] = (
                entry["speed_limit"] * SLACK_SECONDS / 2,
                self._clock(),
            )
            if self.has_body(player) or is_new:
                entry["anchor"] = entry["pose"][BODY_PLACE if self.has_body(player) else CAMERA_PLACE]
        return self.camera(player)

    def follow_bodies(self) -> None:
        """Notices the bodies that an admin or a reload has removed or resized."""
        world = self._source.world
        bodies = world.bodies()
        if bodies == self._followed[0] and world.catalog is self._followed[1]:
            return
        self._followed = bodies, world.catalog
        sizes = [(each.length, each.width) for each in world.catalog.types]
        known = self._table["size"].tolist()
        for player, row in self._rows.items():
            body = bodies.get(player)
            if tuple(known[row]) != (sizes[body[1]] if body else (0, 0)):
                self.adopt(player)

    def release(self, player: int) -> None:
        if (row := self._rows.pop(player, None)) is not None:
            self._table[row] = np.zeros((), _PLAYER)

    def reserve(self, player: int, kind: AgentType, pos: Position, heading: float) -> Position:
        """Finds the nearest place for a new body that is clear of the other players', and holds it."""
        others = np.flatnonzero((self._table["size"][:, 0] > 0) & (self._table["player"] != player))
        wanted = np.array([*pos, heading, kind.length, kind.width], float)
        if (found := footprints.clear_place(wanted, self._footprints(others))) is None:
            raise InputError("other players' bodies fill that place, and all around it")
        if (row := self._rows.get(player)) is not None:
            self._table["pose"][row, BODY_POSE], self._table["size"][row] = found[:4], found[4:]
        x, y, z = found[:3].tolist()
        return x, y, z

    def correct(self, player: int) -> None:
        """Tells a player where their body is."""
        if player in self._rows:
            x, y, z, heading = self._table["pose"][self._rows[player], BODY_POSE].tolist()
            self._tell(player, "body.corrected", {"pos": (x, y, z), "heading": heading})

    def receive(self, reports: Reports) -> None:
        self._arrived.append(reports)

    def apply(self, now: float, due: float, *, leashed: bool) -> None:
        """Submits the poses for the tick that was `due` then. If `leashed`, cameras stay by their players."""
        if self._arrived:
            self._accept(now, due)
        if not self._rows:
            self._applied = now
            return
        table, seconds, self._applied = self._table, now - self._applied, now
        poses = table["pose"]
        poses[now - table["body_moved"] > STILL_SECONDS, BODY_SPEED] = 0
        self._move_anchors(seconds)
        poses = poses.copy()
        poses[:, BODY] = report_timing.carried_forward(poses[:, BODY], table["timing"])
        poses[:, BODY_SPEED] = np.clip(poses[:, BODY_SPEED], -table["speed_limit"], table["speed_limit"])
        for place in (poses[:, BODY_X], poses[:, BODY_X + 2]):
            np.clip(place, -MAX_COORDINATE, MAX_COORDINATE, out=place)
        if leashed:
            poses[:, CAMERA_PLACE] = _towards(table["anchor"], poses[:, CAMERA_PLACE], LEASH)
        poses = np.where(poses == table["pose"], poses, np.round(poses * STEPS) / STEPS)
        moved = np.flatnonzero((poses != self._submitted).any(axis=1) & (table["player"] != 0))
        if len(moved):
            self._submitted[moved] = poses[moved]
            rows = np.column_stack([table["player"][moved].view(np.float64), poses[moved]])
            submit_quietly(self._source, MoveObservers(rows.view(OBSERVER_POSE).reshape(-1)))

    def _place(self, player: int, places: NDArray[np.float64]) -> Position | None:
        if player not in self._rows:
            return None
        x, y, z = places[self._rows[player]].tolist()
        return x, y, z

    def _row_for(self, player: int) -> int:
        if player not in self._rows:
            if len(self._rows) == len(self._table):
                self._table = np.concatenate([self._table, np.zeros(len(self._rows) // 2 + 1, _PLAYER)])
                self._submitted = np.resize(self._submitted, self._table["pose"].shape)
            self._rows[player] = row = int(self._table["player"].argmin())
            self._table["player"][row] = player
        return self._rows[player]

    def _fit(self, row: int, body: tuple[int, int] | None, catalog: Catalog) -> None:
        entry, kind = self._table[row], body and catalog.types[body[1]]
        entry["size"] = (kind.length, kind.width) if kind else 0
        if kind:
            walks = any(each.name == kind.agent_class and each.motion == "walk" for each in catalog.classes)
            fastest = kind.max_speed or (0.0 if walks else math.inf)
            entry["speed_limit"] = min(self._speed_limit, max(SPRINT, OVER_TYPE * fastest))

    def _footprints(self, rows: NDArray[np.intp]) -> Footprints:
        return np.column_stack([self._table["pose"][rows, BODY_POSE], self._table["size"][rows]])

    def _move_anchors(self, seconds: float) -> None:
        table = self._table
        chasing = _towards(table["anchor"], table["pose"][:, CAMERA_PLACE], self._speed_limit * seconds)
        table["anchor"] = np.where(table["size"][:, :1] > 0, table["pose"][:, BODY_PLACE], chasing)

    def _accept(self, now: float, due: float) -> None:
        reports = joined_tables(*(each.rows for each in self._arrived))
        self._arrived.clear()
        players = reports["player"].tolist()
        newest = {self._rows[each]: index for index, each in enumerate(players) if each in self._rows}
        rows, chosen = (np.fromiter(each, np.intp, len(newest)) for each in (newest, newest.values()))
        has, clocks, poses = (reports[name][chosen] for name in ("has", "clock", "pose"))
        poses[:, [HEADING, BODY_HEADING]] = wrapped(poses[:, [HEADING, BODY_HEADING]])
        poses = np.round(poses * STEPS) / STEPS
        looking = (has & Has.CAMERA.value) != 0
        self._table["pose"][rows[looking], CAMERA] = poses[looking, CAMERA]
        driving = ((has & Has.BODY.value) != 0) & (self._table["size"][rows, 0] > 0)
        if driving.any():
            rows, has, clocks, poses = (each[driving] for each in (rows, has, clocks, poses))
            before, last = self._table["pose"][rows], self._table["timing"][rows]
            is_timed = self._move_bodies(rows, poses, now) & ((has & Has.CLOCK.value) != 0)
            change = poses - before
            timing = report_timing.timed(
                last, clocks, due, wrapped(change[:, BODY_HEADING]), change[:, BODY_SPEED]
            )
            timing[~is_timed] = np.zeros((), report_timing.TIMING)
            self._table["timing"][rows] = timing

    def _move_bodies(
        self, rows: NDArray[np.intp], poses: NDArray[np.float64], now: float
    ) -> NDArray[np.bool_]:
        """Returns which of the moves were fair, and so were made."""
        table, limit = self._table, self._table["speed_limit"][rows]
        slack = np.minimum(
            table["slack"][rows] + (now - table["body_moved"][rows]) * limit, limit * SLACK_SECONDS
        )
        distance = np.linalg.norm(poses[:, BODY_PLACE] - table["pose"][rows, BODY_PLACE], axis=1)
        from_last = np.linalg.norm(poses[:, BODY_PLACE] - table["last_body"][rows], axis=1)
        is_stale = (now < table["stale_until"][rows]) & (from_last + JUMP_METRES < distance)
        in_time = (distance <= slack) & ~is_stale
        fair = in_time & ~self._land_on_others(rows, poses, distance)
        poses[:, BODY_SPEED] = np.clip(poses[:, BODY_SPEED], -limit, limit)
        table["pose"][rows[fair], BODY] = poses[fair, BODY]
        table["slack"][rows[fair]], table["body_moved"][rows[fair]] = (slack - distance)[fair], now
        for index in np.flatnonzero(~fair & (now - table["corrected"][rows] > CORRECTION_SECONDS)).tolist():
            table["corrected"][rows[index]] = now
            self._refusals["overlap" if in_time[index] else "speed"] += 1
            self.correct(int(table["player"][rows[index]]))
        return fair

    def _land_on_others(
        self, rows: NDArray[np.intp], poses: NDArray[np.float64], distance: NDArray[np.float64]
    ) -> NDArray[np.bool_]:
        """Which moves jump onto another body, or drive onto one that stands.

        Two that move may still cross.
        """
        bodies = np.flatnonzero(self._table["size"][:, 0])
        after, others = (
            np.column_stack([poses[:, BODY_POSE], self._table["size"][rows]]),
            self._footprints(bodies),
        )
        ours, theirs = footprints.near_pairs(after, others)
        is_standing = np.abs(self._table["pose"][bodies[theirs], BODY_SPEED]) < STANDING
        counts = (rows[ours] != bodies[theirs]) & (is_standing | (distance[ours] > JUMP_METRES))
        landing = np.zeros(len(rows), bool)
        if counts.any():
            ours, under = ours[counts], others[theirs[counts]]
            was_on_top = footprints.overlap(self._footprints(rows[ours]), under, ON_TOP)
            landing[ours[footprints.overlap(after[ours], under, ON_TOP) & ~was_on_top]] = True
        return landing
