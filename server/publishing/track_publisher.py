"""Turns a world's agents into the `Tracks` of each frame."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lanelife.kernel.arrays import joined_tables
from lanelife.kernel.lowlevel import tables_of
from lanelife.kernel.views import POSE
from lanelife.kernel.world import ShareOut, World, one_by_one
from lanelife.server.link.frames import BODY_RADIUS, HYSTERESIS, SNAPSHOT_RATE, TRUTH, Tracks
from lanelife.server.publishing.pose_checks import publish_slots, write_poses
from lanelife.server.publishing.tables import BY_SLOT, CURSOR, TrackTables
from lanelife.server.publishing.tracks import list_in_view, publish_poses

RANGE, BATCH = 16_384, 1024  # slots that a thread takes at a time, and that it works through at a time


class TrackPublisher:
    def __init__(self, share_out: ShareOut = one_by_one) -> None:
        self._share_out = share_out
        self._tables = TrackTables()
        self._now = self._tables.now[0]
        self._slots = self._revision = 0
        self._world: World | None = None
        self._catalog: object = None

    def publish(self, world: World) -> Tracks:
        """What has changed since the last call."""
        tables, elapsed = self._tables, world.tick - self._now["tick"]
        is_same = world is self._world and world.catalog is self._catalog
        if not is_same or not 0 <= elapsed < world.tick_rate * SNAPSHOT_RATE:  # types or time have jumped
            tables.occupants["id"] = tables.checks["id"] = 0
        self._begin(world.slots, world.tick, world.tick_rate, len(world.catalog.classes))
        if is_same and world.revision != self._revision:  # lanes may have moved under their agents
            tables.checks["id"][world.displaced_since(self._revision)] = 0
        self._world, self._catalog, self._revision = world, world.catalog, world.revision
        sim, slots = tables_of(world), world.slots
        firsts = range(0, slots, RANGE)
        cursors = _cursors(firsts)

        def publish_range(index: int) -> None:
            first, scratch = firsts[index], (np.empty(BATCH, np.int32), np.empty(1, POSE))
            publish_slots(sim, tables, cursors[index:], first, min(first + RANGE, slots), *scratch)

        self._share_out(publish_range, len(firsts))
        beyond = slots + np.flatnonzero(tables.occupied[slots : self._slots])
        return self._finish(firsts, cursors, beyond)

    def publish_poses(self, poses: NDArray[np.void], tick: int, tick_rate: int, classes: int) -> Tracks:
        """Like `publish`, from every agent's pose. It needs less code compiled, and more time."""
        self._begin(int(poses["slot"].max(initial=-1)) + 1, tick, tick_rate, classes)
        publish_poses(self._tables, cursors := _cursors([0]), poses)
        return self._finish([0], cursors, np.setdiff1d(np.flatnonzero(self._tables.occupied), poses["slot"]))

    def whole(self) -> Tracks:
        """Every agent as of the last publication, for a gateway that knows none."""
        tables = self._tables
        slots = np.flatnonzero(tables.occupied).astype(np.int32)
        updates = tables.published.take(slots)
        updates["handle"] = True
        return Tracks(self._slots, slots[:0], tables.occupants.take(slots), slots, updates)

    def in_view(self, world: World, views: NDArray[np.float64]) -> NDArray[np.int32]:
        """The slots of all that is in view, or nearly, from any row of x, z and range."""
        radii = np.array([*(ring.far for ring in world.policy.rings.values()), BODY_RADIUS]) * HYSTERESIS
        found = np.empty(self._slots, np.int32)
        return found[: list_in_view(self._tables, views, radii, found)].copy()

    def truth(self, world: World, slots: NDArray[np.int32]) -> NDArray[np.void]:
        """The kernel's own poses of the agents in some slots. Call it right after `publish`."""
        slots = slots[self._tables.occupied[slots]]
        write_poses(tables_of(world), slots, poses := np.empty(len(slots), POSE))
        return poses[list(TRUTH.names or ())].astype(TRUTH)

    def _begin(self, slots: int, tick: int, tick_rate: int, classes: int) -> None:
        self._slots = max(slots, self._slots)
        if slots >= len(self._tables.occupied):
            self._tables.grow(BY_SLOT, 1 << slots.bit_length())
        self._tables.now[0] = (tick, tick_rate, classes)

    def _finish(self, firsts: Sequence[int], cursors: NDArray[np.void], removed: NDArray[np.intp]) -> Tracks:
        def written(name: str, kind: str) -> NDArray[Any]:
            table, ends = getattr(tables, name), cursors[kind].tolist()
            return joined_tables(
                table[:0], *(table[first:end] for first, end in zip(firsts, ends, strict=True))
            )

        tables = self._tables
        removals = np.concatenate(
            [written("removals", "removals"), removed], dtype=np.int32, casting="unsafe"
        )
        tables.occupied[removals] = tables.occupants["id"][removals] = 0
        updates = written("updated", "updates"), written("updates", "updates")
        return Tracks(self._slots, removals, written("arrivals", "arrivals"), *updates)


def _cursors(firsts: Sequence[int]) -> NDArray[np.void]:
    return np.array([(first,) * 3 for first in firsts], CURSOR)
