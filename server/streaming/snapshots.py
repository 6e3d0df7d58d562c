"""Snapshots for many clients. Each client has a seat: its row in the board's tables."""

from collections.abc import Iterator, Mapping

import numpy as np
from numpy.typing import NDArray

from lanelife.clients.protocol import records
from lanelife.clients.protocol.messages import View
from lanelife.kernel.catalog import Ring
from lanelife.kernel.views import POSE
from lanelife.kernel.world import World
from lanelife.server.streaming import tables
from lanelife.server.streaming.coasting import write_due_poses
from lanelife.server.streaming.interest import MOST_BYTES_PER_HANDLE, write_snapshots
from lanelife.server.streaming.publish import publish

WINDOW = 16  # unacknowledged snapshots; 0.8 s of round trip at 20 Hz
BODY_RADIUS = 600.0
CELLS_PER_RADIUS = 2
AGENTS_PER_BUCKET = 4
LEAST_BUCKETS = 1024
OUT_BYTES = 1 << 20


class Snapshots:
    def __init__(self, seats: int, max_visible: int) -> None:
        self._board = board = tables.Board(
            watchers=np.zeros(seats, tables.WATCHER),
            known=np.zeros(seats * max_visible, tables.KNOWN),  # pages that are never used cost nothing
            band_bytes=np.zeros(tables.BANDS),
            free_handles=np.zeros(max_visible),
            out=np.zeros(OUT_BYTES + max_visible * MOST_BYTES_PER_HANDLE, np.uint8),
            bucket_starts=np.zeros(LEAST_BUCKETS + 1),
        )
        board.header_bytes = board.header.view(np.uint8)
        for name, dtype in zip(("leaves", "enters", "tracks", "looks"), records.SECTIONS, strict=True):
            setattr(board, name, np.zeros(max_visible, dtype))
            setattr(board, f"{name}_bytes", getattr(board, name).view(np.uint8))
        self.watchers: NDArray[np.void] = board.watchers
        self._round = board.round[0]
        self._round["window"], self._round["max_visible"] = WINDOW, max_visible
        self._due, self._revision = np.zeros(0, POSE), 0
        self._classes: list[str] = []
        self._hide: dict[int, tuple[str, ...]] = {}

    def set_classes(self, rings: Mapping[str, Ring]) -> None:
        """`rings` is in the catalog's order. Publish before the next snapshots."""
        layers = np.zeros(len(rings) + 1, tables.LAYER)
        layers["radius"] = [*(ring.far for ring in rings.values()), BODY_RADIUS]
        layers["per_cell"] = CELLS_PER_RADIUS / np.maximum(layers["radius"], 1)
        self._board.layers, self._classes = layers, list(rings)
        self._board.spots["layer"] = 0  # a vacant slot may name a layer that has gone
        self._stop_coasting()
        self._board.hidden = np.zeros(len(self.watchers) * len(layers), bool)
        for seat in self._hide:
            self._hide_classes(seat)

    def open(self, seat: int, x: float, z: float) -> None:
        """Starts a stream from nothing, for a join and a resync alike."""
        self.watchers[seat] = np.zeros((), tables.WATCHER)
        watcher = self.watchers[seat]
        watcher["x"], watcher["z"], watcher["squeeze"], watcher["active"] = x, z, 1, True

    def close(self, seat: int) -> None:
        self.watchers["active"][seat] = False
        self._hide.pop(seat, None)

    def set_view(self, seat: int, view: View) -> None:
        self.watchers["range"][seat], self.watchers["behind"][seat] = view.range, True
        self._hide[seat] = view.hide
        self._hide_classes(seat)

    def forget_tracks(self) -> None:
        """For a jump in time, or new meanings of the types."""
        self._board.identities["id"] = 0
        self._stop_coasting()
        self.watchers["behind"] = True

    def publish_world(self, world: World) -> None:
        self._prepare(world.slots, world.tick, world.tick_rate)
        if world.revision != self._revision:  # lanes may have moved under their agents
            self._revision = world.revision
            self._stop_coasting()
        count = write_due_poses(world.core.sim, self._board, self._due)
        publish(self._board, self._due[:count])

    def publish(self, poses: NDArray[np.void], slots: int, tick: int, tick_rate: int) -> None:
        """`poses` are those of every agent."""
        self._prepare(slots, tick, tick_rate)
        publish(self._board, poses)

    def write(self, pace: float = 1.0, far_every: int = 1) -> Iterator[tuple[int, bytes]]:
        """A snapshot for each seat whose window is open."""
        self._round["pace"], self._round["far_every"] = round(pace / records.PACE_UNIT), far_every
        first, end = 0, int(np.flatnonzero(self.watchers["active"]).max(initial=-1)) + 1
        while first < end:
            stop = write_snapshots(self._board, first, end)
            starts, ends = (self.watchers[name][first:stop].tolist() for name in ("start", "end"))
            out = self._board.out[: ends[-1]].tobytes()
            for seat, start, finish in zip(range(first, stop), starts, ends, strict=True):
                if finish > start:
                    yield seat, out[start:finish]
            first = stop

    def slots_known_to(self, seat: int) -> NDArray[np.int32]:
        slots = self._board.known.reshape(len(self.watchers), -1)["slot"][
            seat, : self.watchers["handles"][seat]
        ]
        return slots[slots >= 0]

    def compile(self) -> None:
        write_snapshots(self._board, 0, 0)

    def _prepare(self, slots: int, tick: int, tick_rate: int) -> None:
        if slots > len(self._board.spots):
            self._grow(slots)
        self._round["slots"] = max(slots, self._round["slots"])
        self._round["tick"], self._round["tick_rate"] = tick, tick_rate

    def _stop_coasting(self) -> None:
        self._board.coasts["id"] = 0

    def _hide_classes(self, seat: int) -> None:
        row = self._board.hidden.reshape(len(self.watchers), -1)[seat]
        row[:-1] = [name in self._hide[seat] for name in self._classes]

    def _grow(self, slots: int) -> None:
        board, size = self._board, 1 << (slots - 1).bit_length()
        for name in (
            "spots",
            "identities",
            "published",
            "coasts",
            "seen",
            "marks",
            "buckets",
            "sorted_slots",
        ):
            old = getattr(board, name)
            setattr(board, name, np.zeros(size, old.dtype))
            getattr(board, name)[: len(old)] = old
        self._stop_coasting()  # every bucket changes
        self._due = np.zeros(size, POSE)
        board.changes = np.zeros(size, tables.CHANGE)
        board.bucket_starts = np.zeros(max(LEAST_BUCKETS, size // AGENTS_PER_BUCKET) + 1)
