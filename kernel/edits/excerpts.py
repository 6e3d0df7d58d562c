"""Describes some lanes of a graph by keys and not by row numbers, so that two graphs can be compared."""

import zlib
from functools import cached_property

import numpy as np
from attrs import frozen

from lanelife.kernel.arrays import Array, hash_rows, run_starts, starts
from lanelife.kernel.edits.cells import cells_at
from lanelife.kernel.graph import records as r
from lanelife.kernel.graph.build import LaneGraph
from lanelife.kernel.graph.records import rows_of
from lanelife.kernel.jit import decoded

# The tables in which each lane owns a run of rows, by their names in its `first_...` and `..._count`.
OWNED = {
    "point": "points",
    "next": "following",
    "conflict": "conflicts",
    "stretch": "stretches",
    "limit": "speed_limits",
    "stop": "stops",
}
NEIGHBOURS = ("link", "before", "after", "inner", "outer", "oncoming", "twin")
_ROW_NUMBERS = {
    *NEIGHBOURS,
    *(f"first_{name}" for name in OWNED),
    *("junction", "subclass", "other", "signal", "lane"),
}
_ODD = np.uint64(0x9E3779B97F4A7C15)


def _fingerprint(rows: Array, *more: Array) -> Array:
    """A hash of each row, without its row numbers."""
    fields = (rows[name] for name in rows.dtype.names or () if name not in _ROW_NUMBERS)
    total = np.zeros(len(rows), np.uint64)
    for column in (*fields, *more):
        total ^= column.view(f"u{column.itemsize}")
        total *= _ODD
        total ^= total >> np.uint64(32)
    return total


@frozen(eq=False, slots=False)
class Excerpt:
    """The lanes of a graph that `index` lists, with what they own and name."""

    graph: LaneGraph
    index: Array

    @cached_property
    def lanes(self) -> Array:
        return self.graph.lanes.take(self.index)

    @cached_property
    def keys(self) -> Array:
        return self.lanes["key"].copy()

    @cached_property
    def _owned(self) -> dict[str, tuple[Array, Array]]:
        return {}

    def owned(self, name: str) -> tuple[Array, Array]:
        """Which of these lanes owns each of their rows in a table, and copies of the rows."""
        if name not in self._owned:
            owner, rows = rows_of(self.lanes, name)
            self._owned[name] = owner, getattr(self.graph, OWNED[name]).take(rows)
        return self._owned[name]

    @cached_property
    def _points(self) -> Array:
        return decoded(self.owned("point")[1])

    @cached_property
    def cells(self) -> tuple[Array, Array]:
        """The cells that these lanes touch, as pairs of a lane's place in `index` and a cell."""
        owner, cells = self.owned("point")[0], cells_at(self._points["x"], self._points["z"])
        fresh = run_starts(owner, cells)
        return owner[fresh], cells[fresh]

    def _keys_of(self, lanes: Array) -> Array:
        return np.where(lanes == r.NONE, np.uint64(0), self.graph.lanes["key"][lanes])

    @cached_property
    def junction_fingerprints(self) -> Array:
        """A hash of each lane's junction, or zero.

        It includes the class, as a road's junction and a track's can be at the very same place.
        """
        at = np.flatnonzero(self.lanes["junction"] != r.NONE)
        fingerprints = np.zeros(len(self.index), np.uint64)
        fingerprints[at] = _fingerprint(
            self.graph.junctions.take(self.lanes["junction"][at]), self.lanes["way_class"][at]
        )
        return fingerprints

    @cached_property
    def signals(self) -> tuple[Array, Array, Array]:
        """The conflicts that name a light, the lane of that light, and which of its stretches it ends."""
        signal = self.owned("conflict")[1]["signal"]
        row = np.flatnonzero(signal != r.NONE)
        lane = self.graph.stretches["lane"][signal[row]]
        return row, lane, signal[row] - self.graph.lanes["first_stretch"][lane]

    @cached_property
    def _named(self) -> dict[str, Array]:
        """For each field or table that names lanes, their keys."""
        named = {name: self.lanes[name] for name in NEIGHBOURS}
        named |= {"next": self.owned("next")[1], "conflict": self.owned("conflict")[1]["other"]}
        return {name: self._keys_of(lanes) for name, lanes in named.items()}

    @cached_property
    def references(self) -> tuple[Array, Array]:
        """What these lanes name.

        Each pair is a lane's place in `index`, and a lane's key or a junction's fingerprint.
        """
        (row, lit, _), every = self.signals, np.arange(len(self.index))
        pairs = [(every, self.junction_fingerprints), *((every, self._named[name]) for name in NEIGHBOURS)]
        pairs += [(self.owned(name)[0], self._named[name]) for name in ("next", "conflict")]
        pairs += [(self.owned("conflict")[0][row], self._keys_of(lit))]
        own, other = map(np.concatenate, zip(*pairs, strict=True))
        return own[other != 0], other[other != 0]

    @cached_property
    def fingerprints(self) -> Array:
        """A hash of each lane, which is equal for two lanes that are alike in every way."""
        names = np.array([zlib.crc32(name.encode(errors="replace")) for name in self.graph.subclasses])
        neighbours = (self._named[name] for name in NEIGHBOURS)
        total = _fingerprint(
            self.lanes, names[self.lanes["subclass"]], self.junction_fingerprints, *neighbours
        )
        row, lit, place = self.signals
        signal = np.zeros(len(self._named["conflict"]), np.uint64)
        signal[row] = hash_rows(self._keys_of(lit), place, self.graph.lanes["stretch_count"][lit])
        more = {"next": [self._named["next"]], "conflict": [self._named["conflict"], signal]}
        for name in OWNED:
            rows = self._points if name == "point" else self.owned(name)[1]
            running = np.cumsum(np.append(np.uint64(0), _fingerprint(rows, *more.get(name, ()))))
            total = hash_rows(total, np.diff(running[starts(self.lanes[f"{name}_count"])]))
        return total
