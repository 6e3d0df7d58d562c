"""The parts of a world's network: the one it began with, each tile, and the ways added by hand."""

import hashlib
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import msgpack
import numpy as np
from attrs import frozen

from lanelife.kernel.arrays import Array, among, expand, run_starts
from lanelife.kernel.documents.network import Network, Way
from lanelife.kernel.documents.schema import structure, unstructure
from lanelife.kernel.edits.cells import NO_CELLS, CellIndex, cells_at, union
from lanelife.kernel.graph.index import CELL
from lanelife.kernel.graph.limits import Budget

# All that a lane graph is built from.
LANE_FEATURES = ("ways", "stations", "signals", "restrictions", "barriers")
OUTLINE_STEP = 8.0
_WAYS_AT_ONCE = 2048  # joining more arrays in one call would hold the GIL for long


@frozen(eq=False, slots=False)
class NetworkPart:
    """One part of a world's network, with its cached digest and indexes."""

    network: Network

    @classmethod
    def unpack(cls, packed: Array) -> "NetworkPart":
        part = cls(structure(msgpack.unpackb(packed.data), Network, "keyframe"))
        vars(part)["packed"] = packed
        return part

    @cached_property
    def packed(self) -> Array:
        return np.frombuffer(msgpack.packb(unstructure(self.network)), np.uint8)

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.packed.data).hexdigest()

    def derived(self, make: Callable[[Network], Array]) -> Array:
        """A table that is worked out from the part's network alone, once."""
        if make not in (kept := vars(self).setdefault("_derived", {})):
            kept[make] = make(self.network)
        return kept[make]

    @cached_property
    def by_id(self) -> dict[str, Way]:
        return {way.id: way for way in self.network.ways if way.id is not None}

    @cached_property
    def area(self) -> Array:
        return union(*(placed.cells for placed in self._survey[0].values()))

    @property
    def outline(self) -> Array:
        """The outermost places of its roads and tracks, as rows of x, z."""
        return self._survey[1]

    def within(self, area: Array) -> dict[str, list[Any]]:
        """The features that touch an area, in their own order."""
        return {
            name: list(map(getattr(self.network, name).__getitem__, placed.within(area).tolist()))
            for name, placed in self._survey[0].items()
        }

    def via_area(self, area: Array) -> Array:
        """All the cells of the restrictions with via ways that touch an area. A part of one means nothing."""
        placed = self._via_restrictions
        return placed.cells[among(placed.items, placed.within(area))]

    @cached_property
    def _via_restrictions(self) -> CellIndex:
        pairs = [
            (index, self.by_id[name])
            for index, rule in enumerate(self.network.restrictions)
            for name in ((rule.from_way, *rule.via, rule.to_way) if rule.via else ())
            if name in self.by_id
        ]
        if not pairs:
            return CellIndex.of(NO_CELLS, NO_CELLS)
        places, row = _along(*_steps([way for _, way in pairs]))
        return CellIndex.of(cells_at(*places.T), np.array([index for index, _ in pairs])[row])

    @cached_property
    def _survey(self) -> tuple[dict[str, CellIndex], Array]:
        ways, cells, items, outline = self.network.ways, [NO_CELLS], [NO_CELLS], [np.zeros((0, 2))]
        budget, metres = Budget(sum(len(way.points) for way in ways)), 0.0
        for first in range(0, len(ways), _WAYS_AT_ONCE):
            some = ways[first : first + _WAYS_AT_ONCE]
            points, step, way = _steps(some)
            metres += np.abs(step).max(axis=1).sum()
            budget.check_length(metres)
            places, way = _along(points, step, way)
            cells.append(cells_at(*places.T))
            items.append(first + way)
            outline.append(
                _outline_of(places[np.array([w.way_class in ("road", "rail") for w in some])[way]])
            )
        placed = {"ways": CellIndex.of(np.concatenate(cells), np.concatenate(items))}
        for name in LANE_FEATURES[1:]:
            at = np.reshape([each.at for each in getattr(self.network, name)], (-1, 2))
            placed[name] = CellIndex.of(cells_at(*at.T), np.arange(len(at)))
        return placed, _outline_of(np.concatenate(outline))


def _steps(ways: Sequence[Way]) -> tuple[Array, Array, Array]:
    """The ways' points as rows of x, z, the step from each to the next, and the way of each."""
    points = np.concatenate([way.points[:, :: way.points.shape[1] - 1] for way in ways])
    way = expand(np.array([len(way.points) for way in ways]))[0]
    step = np.diff(points, axis=0, append=points[-1:])
    has_no_lanes = np.array([each.way_class == "air" for each in ways])
    step[np.roll(run_starts(way), -1) | has_no_lanes[way]] = 0.0
    return points, step, way


def _along(points: Array, step: Array, way: Array) -> tuple[Array, Array]:
    """Places along the steps that are less than a cell apart, and the way of each."""
    counts = (np.abs(step).max(axis=1) // (CELL / 2)).astype(np.int64) + 1
    point, place = expand(counts)
    return points[point] + step[point] * (place / counts[point])[:, None], way[point]


def _outline_of(places: Array) -> Array:
    """The outermost of some places: the first and last of each narrow row and column."""
    kept = np.zeros(len(places), bool)
    for across, along in (places.T, places.T[::-1]) if len(places) else ():
        strip = np.floor(across / OUTLINE_STEP).astype(np.int64)
        strip -= strip.min()
        for signed in (along, -along):
            most = np.full(strip.max() + 1, -np.inf)
            np.maximum.at(most, strip, signed)
            kept |= signed == most[strip]
    return places[kept]
