"""Turns a world's agents into the `Tracks` of each frame."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lanelife.clients.protocol.records import PLACE_UNIT
from lanelife.kernel.arrays import joined_tables
from lanelife.kernel.catalog import PARKED_CLASS
from lanelife.kernel.lowlevel import tables_of
from lanelife.kernel.views import POSE
from lanelife.kernel.world import ParkedWatch, ShareOut, World, one_by_one
from lanelife.server.link.frames import BODY_RADIUS, HYSTERESIS, SNAPSHOT_RATE, TRUTH, Tracks
from lanelife.server.publishing.descriptions import radii_of
from lanelife.server.publishing.parked_class import ParkedClass
from lanelife.server.publishing.pose_checks import publish_slots, write_poses
from lanelife.server.publishing.tables import BY_SLOT, CURSOR, PATH_POINT, TrackTables
from lanelife.server.publishing.tracks import list_in_view, publish_poses

RANGE, BATCH = 16_384, 1024  # slots that a thread takes at a time, and that it works through at a time
FEWEST_SLOTS, PATH_POINTS = 1024, 24
_NO_SLOTS = np.zeros(0, np.int64)


class TrackPublisher:
    def __init__(self, share_out: ShareOut = one_by_one) -> None:
        self._share_out = share_out
        self._tables = TrackTables()
        self._now = self._tables.now[0]
        self._slots = self._revision = self._elapsed = 0
        self._world: World | None = None
        self._catalog: object = None
        self._agent_slots, self._has_parked = 0, False  # the most that there have been
        self._parked, self._parked_class = ParkedWatch(), ParkedClass()
        self._parked_base = FEWEST_SLOTS  # their slots follow all those that agents may have

    def publish(self, world: World) -> Tracks:
        """What has changed since the last call."""
        tables, elapsed, has_parked = (
            self._tables,
            world.tick - self._now["tick"],
            world.policy.has_parked_cars,
        )
        is_same = world is self._world and world.catalog is self._catalog and has_parked == self._has_parked
        if not is_same or not 0 <= elapsed < world.tick_rate * SNAPSHOT_RATE:  # types or time have jumped
            tables.occupants["id"][: self._slots] = tables.checks["id"][: self._agent_slots] = 0
            self._parked_class = ParkedClass(world)
            self._parked.forget()
        self._agent_slots, self._has_parked = max(self._agent_slots, world.slots), has_parked
        now = world.tick, world.tick_rate, len(world.catalog.classes) + has_parked
        self._begin(world.slots, *now)
        # At 30 Hz every other frame spans two ticks, and has work enough without the routine poses.
        self._now["refresh_tick"] = world.tick - (elapsed if (self._elapsed, elapsed) == (1, 2) else 0)
        self._elapsed = elapsed
        moves = self._move_parked_up() if world.slots > self._parked_base else []
        if is_same and world.revision != self._revision:  # lanes may have moved under their agents
            tables.checks["id"][world.displaced_since(self._revision)] = 0
        self._world, self._catalog, self._revision = world, world.catalog, world.revision
        sim, slots = tables_of(world), world.slots
        firsts = [*range(0, slots, RANGE)]
        cursors = _cursors([*firsts, self._parked_base])
        parked: list[tuple[NDArray[np.void], NDArray[np.void]]] = []

        def do_part(part: int) -> None:
            if part:
                first, index = firsts[part - 1], part - 1
                scratch = np.empty(BATCH, np.int32), np.empty(1, POSE), np.empty(PATH_POINTS, PATH_POINT)
                publish_slots(sim, tables, cursors[index:], first, min(first + RANGE, slots), *scratch)
            # A slot cannot be both filled and vacated in one frame, so after a move they wait for the next.
            elif (has_parked or self._parked.slots > 0) and not moves:
                parked.append(world.parked_changes(self._parked))

        self._share_out(do_part, 1 + len(firsts))
        vacated = self._publish_parked(*parked[0], cursors[-1:]) if parked else _NO_SLOTS
        beyond = slots + np.flatnonzero(tables.occupied[slots : self._agent_slots])
        removed = np.concatenate([beyond, vacated]) if len(vacated) else beyond
        tracks = _joined([*moves, self._finish([*firsts, self._parked_base], cursors, removed)])
        self._parked_class.applied_to(tracks.arrivals)
        return tracks

    def _publish_parked(
        self, gone: NDArray[np.void], come: NDArray[np.void], cursor: NDArray[np.void]
    ) -> NDArray[np.int64]:
        """Publishes the parked cars that have come, and returns the slots of those that have gone."""
        if len(come):
            come["slot"] += self._parked_base
            self._make_room(self._parked_base + self._parked.slots)
            publish_poses(self._tables, cursor, come)
        return gone["slot"] + self._parked_base

    def _move_parked_up(self) -> list[Tracks]:
        """Moves all the parked cars to higher slots, which a world needs each time that it doubles."""
        tables, before, count = self._tables, self._parked_base, self._parked.slots
        self._parked_base = 1 << self._agent_slots.bit_length()
        vacated = (before + np.flatnonzero(tables.occupied[before : before + count])).astype(np.int32)
        if not len(vacated):
            return []
        self._make_room(self._parked_base + count)
        taken = vacated + (self._parked_base - before)
        occupants, published = tables.occupants.take(vacated), tables.published.take(vacated)
        occupants["slot"], left = taken, self._finish([], _cursors([]), vacated)
        if not occupants["id"].any():  # they are forgotten, and will come anew
            return [left]
        tables.occupied[taken], tables.occupants[taken], tables.published[taken] = True, occupants, published
        return [left, self._arrivals_in(taken)]

    def publish_poses(self, poses: NDArray[np.void], tick: int, tick_rate: int, classes: int) -> Tracks:
        """Like `publish`, from every agent's pose. It needs less code compiled, and more time."""
        self._begin(int(poses["slot"].max(initial=-1)) + 1, tick, tick_rate, classes)
        publish_poses(self._tables, cursors := _cursors([0]), poses)
        gone = np.setdiff1d(np.flatnonzero(self._tables.occupied), poses["slot"], assume_unique=True)
        return self._finish([0], cursors, gone)

    def whole(self) -> Tracks:
        """Every agent as of the last publication, for a gateway that knows none."""
        tracks = self._arrivals_in(np.flatnonzero(self._tables.occupied).astype(np.int32))
        self._parked_class.applied_to(tracks.arrivals)
        return tracks

    def _arrivals_in(self, slots: NDArray[np.int32]) -> Tracks:
        tables = self._tables
        updates = tables.published.take(slots)
        updates["handle"] = True
        return Tracks(self._slots, slots[:0], tables.occupants.take(slots), slots, updates)

    def in_view(
        self, world: World, views: NDArray[np.float64], slots: NDArray[np.int32]
    ) -> NDArray[np.int32]:
        """Those of some slots that are in view, or nearly, from any row of x, z and range."""
        by_class = radii_of(world)  # a parked car is filed here under the class that it would drive in
        radii = np.maximum([*by_class.values(), BODY_RADIUS], by_class.get(PARKED_CLASS, 0)) * HYSTERESIS
        views, slots = np.column_stack([views[:, :2], 1 / np.maximum(views[:, 2], 1e-9)]), slots.copy()
        return slots[: list_in_view(self._tables, views, radii, slots)]

    def truth(self, world: World, slots: NDArray[np.int32]) -> NDArray[np.void]:
        """The kernel's own poses of the agents in some slots. Call it right after `publish`."""
        slots = slots[self._tables.occupied[slots]]
        own = int(np.count_nonzero(slots < self._agent_slots))  # which come first
        write_poses(tables_of(world), slots[:own], poses := np.empty(own, POSE))
        truth, parked = np.empty(len(slots), TRUTH), self._tables.published.take(slots[own:])
        truth["slot"] = slots
        for axis in "xyz":  # a parked car stays where it was published
            truth[axis][:own], truth[axis][own:] = poses[axis], parked[axis] * PLACE_UNIT
        return truth

    def warm_up_audit(self, world: World) -> None:
        """Compiles what an audit needs. In a live server, that would take long enough to lose its clients."""
        self.publish(world)
        self.truth(world, self.in_view(world, np.ones((1, 3)), np.zeros(0, np.int32)))

    def _begin(self, slots: int, tick: int, tick_rate: int, classes: int) -> None:
        self._make_room(slots)
        self._tables.now[0] = (tick, tick_rate, classes, tick)

    def _make_room(self, slots: int) -> None:
        self._slots = max(slots, self._slots)
        if slots >= len(self._tables.occupied):
            self._tables.grow(BY_SLOT, 1 << slots.bit_length())

    def _finish(self, firsts: Sequence[int], cursors: NDArray[np.void], removed: NDArray[Any]) -> Tracks:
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


def _joined(parts: list[Tracks]) -> Tracks:
    """Several sets of changes as one. No slot may be vacated after it has been filled."""
    if len(parts) == 1:
        return parts[0]
    columns = zip(
        *((each.removals, each.arrivals, each.updated, each.updates) for each in parts), strict=True
    )
    return Tracks(parts[-1].slots, *(joined_tables(*column) for column in columns))


def _cursors(firsts: Sequence[int]) -> NDArray[np.void]:
    return np.array([(first,) * 3 for first in firsts], CURSOR)
