"""Where the players are. Their reports are checked a tick's worth at a time, and turned into one command."""

import math
from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lanelife.clients.protocol.messages import Position
from lanelife.kernel.catalog import AgentType, Catalog
from lanelife.kernel.commands import MoveObservers
from lanelife.kernel.errors import InputError
from lanelife.kernel.views import OBSERVER_POSE
from lanelife.server.link.messages import POSE_FIELDS, Reports
from lanelife.server.world_process import footprints, moves
from lanelife.server.world_process.footprints import Footprints
from lanelife.server.world_process.moves import (
    BODY_HEADING,
    BODY_SPEED,
    BODY_X,
    HEADING,
    JUMP_METRES,
    SLACK_SECONDS,
)
from lanelife.server.world_process.sources import Source, submit_quietly

CAMERA_PLACE, BODY_PLACE, BODY_POSE = (
    slice(0, HEADING),
    slice(BODY_X, BODY_HEADING),
    slice(BODY_X, BODY_SPEED),
)
SPRINT = 10.0  # m/s: the limit of a walker, and the least of any body
OVER_TYPE = 2.0  # a player may drive this many times as fast as that type does in traffic
# Two bodies are on top of each other if they overlap at this share of their size. Delay makes less than that
# fair.
ON_TOP = 0.5
STANDING = 0.5
STALE_SECONDS = 1.0  # for which reports of a player's last body may still be on their way

Tell = Callable[[int, str, dict[str, Any]], None]
"""Sends a player an event, by its name and data."""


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
        self._tables = moves.PoseTables()
        self._table: NDArray[np.void] = self._tables.players
        self._rows: dict[int, int] = {}
        self._index: tuple[NDArray[np.int64], NDArray[np.intp]] | None = (
            None  # players in order, and their rows
        )
        self._followed: tuple[object, object] = None, None  # the bodies and the catalog, as last seen
        self._applied = self._clock()
        moves.warm_up(self._tables)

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
            entry["pose"] = entry["submitted"] = [found[name] for name in POSE_FIELDS]
            self._tables.timings[row] = 0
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
            self._table[row], self._index = 0, None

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
        if self._index is None:
            rows = np.argsort(self._table["player"])
            self._index = self._table["player"][rows], rows
        players, rows = self._index
        moves.keep_newest(self._tables, reports.rows, rows, players.searchsorted(reports.rows["player"]))

    def apply(self, now: float, due: float, *, leashed: bool) -> None:
        """Submits the poses for the tick that was `due` then. If `leashed`, cameras stay by their players."""
        tables, seconds, self._applied = self._tables, now - self._applied, now
        if count := moves.list_moves(tables, now):
            self._find_landings(tables.moves[:count])
            for index in tables.refused[: moves.make_moves(tables, count, now, due)].tolist():
                self._refusals["overlap" if tables.moves["is_in_time"][index] else "speed"] += 1
                self.correct(int(self._table["player"][tables.moves["row"][index]]))
        if count := moves.list_poses(tables, now, self._speed_limit * seconds, leashed):
            poses = tables.poses[:count].view(np.uint8).copy().view(OBSERVER_POSE)
            submit_quietly(self._source, MoveObservers(poses))

    def _place(self, player: int, places: NDArray[np.float64]) -> Position | None:
        if player not in self._rows:
            return None
        x, y, z = places[self._rows[player]].tolist()
        return x, y, z

    def _row_for(self, player: int) -> int:
        if player not in self._rows:
            if len(self._rows) == len(self._table):
                self._tables.grow(self._tables.arrays(), len(self._rows) * 3 // 2 + 1)
                self._table = self._tables.players
            self._rows[player] = row = int(self._table["player"].argmin())
            self._table["player"][row], self._index = player, None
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

    def _find_landings(self, listed: NDArray[np.void]) -> None:
        """Marks the moves that jump onto another body, or drive onto one that stands.

        Two that move may still cross.
        """
        has_body, jumps = self._table["size"][:, 0] > 0, listed["distance"] > JUMP_METRES
        stands = np.abs(self._table["pose"][:, BODY_SPEED]) < STANDING
        bodies = np.flatnonzero(has_body if jumps.any() else has_body & stands)
        if not len(bodies):
            return
        rows, after, others = listed["row"], listed["footprint"], self._footprints(bodies)
        ours, theirs = footprints.near_pairs(after, others)
        counts = (rows[ours] != bodies[theirs]) & (stands[bodies[theirs]] | jumps[ours])
        if counts.any():
            ours, under = ours[counts], others[theirs[counts]]
            was_on_top = footprints.overlap(self._footprints(rows[ours]), under, ON_TOP)
            listed["lands_on_another"][ours[footprints.overlap(after[ours], under, ON_TOP) & ~was_on_top]] = (
                True
            )
