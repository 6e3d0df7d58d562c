"""Snapshots for many clients, each of which has a row in the interest tables."""

import math
from collections.abc import Collection, Iterator, Mapping
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from lanelife.clients.protocol import records
from lanelife.clients.protocol.messages import Position, View
from lanelife.clients.protocol.tracks import extrapolate
from lanelife.kernel.arrays import aligned_zeros, among
from lanelife.kernel.catalog import PARKED_CLASS
from lanelife.server.link.frames import ARRIVAL, BODY_RADIUS, UPDATE, Tracks
from lanelife.server.streaming import tables as t
from lanelife.server.streaming.grid import (
    HASH_BITS,
    NO_CELL,
    apply_tracks,
    follow_tracks,
    place_again,
    sort_into_grid,
)
from lanelife.server.streaming.interest import MOST_BYTES_PER_HANDLE, write_snapshots

WINDOW = 16  # unacknowledged snapshots; 0.8 s of round trip at 20 Hz
CELLS_PER_RADIUS = 2
AGENTS_PER_BUCKET = 6  # at most
LEAST_BUCKETS, PARKED_BUCKETS = 64, 1 << 15
SAMPLED = 17  # slots, of which one is looked at to tell how many agents each layer has
OUT_BYTES = 1 << 20
# Places and the grid only decide who is in range. So in a large world, a round renews a share of them.
FOLLOWED_SLOTS, MOST_FOLLOW_ROUNDS = 8192, 16
SORTED_SLOTS, MOST_SORT_ROUNDS = 32_768, 3


class Snapshots:
    """Follows the frames' tracks, and writes what each client must be told of them."""

    def __init__(self, rows: int, max_visible: int) -> None:
        self._tables = tables = t.InterestTables(
            viewpoints=np.zeros(rows, t.VIEWPOINT),
            known=aligned_zeros(rows * max_visible, t.KNOWN, sparse=True),
            known_slots=aligned_zeros(rows * max_visible, np.int32, sparse=True),
            band_bytes=np.zeros(t.BANDS),
            reviewed=np.zeros(max_visible + 1),
            free_handles=np.zeros(max_visible),
            out=np.zeros(OUT_BYTES + max_visible * MOST_BYTES_PER_HANDLE, np.uint8),
            parked_buckets=np.zeros(PARKED_BUCKETS, np.int32),
            newcomers=np.zeros(t.MOST_NEWCOMERS, np.int32),
            stirs=np.zeros(t.MOST_STIRS, t.STIR),
        )
        tables.header_bytes = tables.header.view(np.uint8)
        for name, dtype in zip(("leaves", "enters", "tracks", "looks"), records.SECTIONS, strict=True):
            setattr(tables, name, np.zeros(max_visible, dtype))
            setattr(tables, f"{name}_bytes", getattr(tables, name).view(np.uint8))
        tables.extras = np.zeros(max_visible * records.MOST_EXTRAS, records.EXTRA)
        tables.extras_bytes = tables.extras.view(np.uint8)
        self.viewpoints: NDArray[np.void] = tables.viewpoints
        self._round = tables.round[0]
        self._round["max_visible"], self._round["parked_layer"] = max_visible, t.VACANT + 1
        self._radii: dict[str, float] = {}
        self._hide: dict[int, tuple[str, ...]] = {}
        self._followed = 0  # the next slot whose place is renewed
        self._unsorted = 0  # slots' worth of sorting that is owed

    def warm_up(self) -> None:
        """Compiles, or loads compiled code, before any client waits for it."""
        nothing = np.zeros(0, np.int32)
        place_again(self._tables)
        self.apply(Tracks(0, nothing, np.zeros(0, ARRIVAL), nothing, np.zeros(0, UPDATE)), 0)
        list(self.write())
        write_snapshots(self._tables, np.zeros(0, np.intp))

    def describe(self, radii: Mapping[str, float], tick_rate: int) -> None:
        """Takes how far each class is sent.

        If the classes have changed, the next tracks replace every agent.
        """
        self._round["tick_rate"] = tick_rate
        if list(radii.items()) == list(self._radii.items()) and len(self._tables.layers):
            return
        layers = np.zeros(len(radii) + 1, t.LAYER)
        layers["radius"] = [*radii.values(), BODY_RADIUS]
        layers["per_cell"] = CELLS_PER_RADIUS / np.maximum(layers["radius"], 1)
        self._tables.layers, self._radii = layers, dict(radii)
        self._round["parked_layer"] = len(radii) - 1 if [*radii][-1:] == [PARKED_CLASS] else t.VACANT + 1
        place_again(self._tables)
        self._sort_soon()
        self.viewpoints["behind"] = True
        self._tables.hidden = np.zeros(len(self.viewpoints) * len(layers), bool)
        for row in self._hide:
            self._hide_classes(row)

    def clear(self) -> None:
        """Forgets every agent."""
        self._tables.spots["layer"], self._tables.cells[:] = t.VACANT, NO_CELL
        self._tables.parked_buckets[:], self.viewpoints["behind"] = 0, True

    def apply(self, tracks: Tracks, tick: int) -> None:
        if tracks.slots > len(self._tables.spots):
            self._grow(tracks.slots)
        self._round["slots"], self._round["tick"] = tracks.slots, tick
        apply_tracks(self._tables, tracks.removals, tracks.arrivals, tracks.updated, tracks.updates)
        if len(tracks.arrivals) > self._round["moving_slots"] // 2:  # a seek, or new meanings of the types
            self.viewpoints["behind"] = True
            self._sort_soon()
        elif (tracks.arrivals["layer"] == len(self._radii)).any():
            self._sort_soon()

    def open(self, row: int, x: float, z: float, *, tolerant: bool = True) -> None:
        """Starts a stream from nothing, for a join and a resync alike."""
        self.viewpoints[row] = np.zeros((), t.VIEWPOINT)
        viewpoint = self.viewpoints[row]
        viewpoint["x"], viewpoint["z"], viewpoint["squeeze"], viewpoint["active"] = x, z, 1, True
        viewpoint["sight"], viewpoint["tolerant"] = math.inf, tolerant
        self._sort_soon()

    def close(self, row: int) -> None:
        self.viewpoints["active"][row] = False
        self._hide.pop(row, None)

    def set_view(self, row: int, view: View) -> None:
        self.viewpoints["range"][row], self.viewpoints["behind"][row] = view.range, True
        self._hide[row] = view.hide
        self._hide_classes(row)

    def write(self, pace: float = 1.0, far_every: int = 1) -> Iterator[tuple[int, bytes]]:
        """A snapshot for each client whose window is open."""
        for rows, data, bounds in self.write_batches(pace, far_every):
            for row, (start, end) in zip(rows.tolist(), pairwise(bounds.tolist()), strict=True):
                yield row, data[start:end].tobytes()

    def write_batches(
        self, pace: float, far_every: int
    ) -> Iterator[tuple[NDArray[np.intp], NDArray[np.uint8], NDArray[np.intp]]]:
        """Those snapshots, some at a time: their rows, their bytes, and the offsets around each."""
        self._renew_grid()
        viewpoints, now = self.viewpoints, self._round
        now["number"] += 1
        now["pace"], now["far_every"] = round(pace / records.PACE_UNIT), far_every
        rows = np.flatnonzero(
            viewpoints["active"] & (viewpoints["sequence"] - viewpoints["acknowledged"] < WINDOW)
        )
        while len(rows):
            count = write_snapshots(self._tables, rows)
            served, rows = rows[:count], rows[count:]
            yield served, self._tables.out, np.append(0, viewpoints["end"][served])
        self._tables.touched[:] = 0

    def was_written(self, row: int) -> bool:
        """Whether a client had a snapshot in the last round."""
        return bool(self.viewpoints["round"][row] == self._round["number"])

    def known_by(self, row: int) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
        """The slots and ids of the agents that a client has been told of."""
        slots = self._tables.known_slots.reshape(len(self.viewpoints), -1)[
            row, : self.viewpoints["handles"][row]
        ]
        return slots[slots >= 0], self._tables.identities["id"][slots[slots >= 0]]

    def places_of(self, agents: Collection[int]) -> dict[int, Position]:
        """Where these agents are now, to a tenth of a metre, if they are anywhere in the world."""
        tables, now = self._tables, self._round
        slots = np.flatnonzero(among(tables.identities["id"][: now["slots"]], np.array(sorted(agents))))
        slots = slots[tables.spots["layer"][slots] != t.VACANT]
        tracks = tables.published[slots]
        seconds = (now["tick"] - tracks["tick"].astype(np.int64)) % records.TICK_WRAP / now["tick_rate"]
        places = np.column_stack(extrapolate(tracks, seconds)[:3]).round(1).tolist()
        return dict(zip(tables.identities["id"][slots].tolist(), places, strict=True))

    def follow_bodies(self) -> None:
        """Renews the places of all players' bodies, as hiding them must be exact in a large world too."""
        follow_tracks(self._tables, 0, int(self._round["moving_slots"]), len(self._radii))

    def _renew_grid(self) -> None:
        slots = int(self._round["moving_slots"])
        first = self._followed if self._followed < slots else 0
        self._followed = min(slots, first + max(FOLLOWED_SLOTS, slots // MOST_FOLLOW_ROUNDS + 1))
        follow_tracks(self._tables, first, self._followed, 0)
        self._unsorted -= max(SORTED_SLOTS, slots // MOST_SORT_ROUNDS + 1)
        if self._unsorted <= 0:
            self._unsorted = slots
            self._share_out_buckets(slots)
            sort_into_grid(self._tables)

    def _share_out_buckets(self, slots: int) -> None:
        """Gives each layer buckets of its own, so that a scan for a few aircraft wades through no cars."""
        tables, cells = self._tables, self._tables.cells[:slots:SAMPLED]
        counts = np.bincount(cells[cells != NO_CELL] >> HASH_BITS, minlength=len(tables.layers)) * SAMPLED
        sizes = 1 << np.frexp(np.maximum(counts // AGENTS_PER_BUCKET, LEAST_BUCKETS - 1))[1]
        tables.layers["first_bucket"], tables.layers["bucket_mask"] = sizes.cumsum() - sizes, sizes - 1
        if len(tables.bucket_starts) != (count := sizes.sum() + t.EXTRA_STARTS):
            tables.bucket_starts = np.zeros(count, np.int32)

    def _sort_soon(self) -> None:
        self._unsorted = 0

    def _hide_classes(self, row: int) -> None:
        hidden = self._tables.hidden.reshape(len(self.viewpoints), -1)[row]
        hidden[:-1] = [name in self._hide[row] for name in self._radii]

    def _grow(self, slots: int) -> None:
        tables, before, size = self._tables, len(self._tables.spots), 1 << (slots - 1).bit_length()
        tables.grow(t.BY_SLOT, size)
        tables.spots["layer"][before:], tables.cells[before:] = t.VACANT, NO_CELL
        tables.changes = np.zeros(size, t.CHANGE)
        tables.grow(t.BITS_BY_SLOT, size // 8 + 1)
