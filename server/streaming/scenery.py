"""Cuts buildings, doors, areas, runways, stations, street names and the ground into chunks."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lanelife.clients.protocol import chunks
from lanelife.clients.protocol.chunks import CHUNK_SIZE
from lanelife.kernel.arrays import expand, joined_tables
from lanelife.server.link.frames import Scenery
from lanelife.server.streaming.chunk_index import ChunkIndex, boxes, gather, index_spots, localised


def _ground_squares(ground: Scenery) -> ChunkIndex:
    if ground.heights is None:
        return ChunkIndex(np.zeros((0, 2)), np.zeros((0, 2)))
    extents = (np.array(ground.heights.shape[::-1]) - 1) * ground.spacing
    columns, rows = (
        np.arange(math.floor(start / CHUNK_SIZE), math.ceil((start + extent) / CHUNK_SIZE))
        for start, extent in zip(ground.corner, extents, strict=True)
    )
    low = np.stack(np.meshgrid(columns, rows), axis=-1).reshape(-1, 2) * CHUNK_SIZE
    return ChunkIndex(low, low + CHUNK_SIZE)


def _ground_fields(ground: Scenery, corner: NDArray[np.float64]) -> dict[str, Any]:
    if ground.heights is None:
        return {}
    first, last = (
        np.maximum(np.ceil((edge - ground.corner) / ground.spacing), 0).astype(int)
        for edge in (corner, corner + CHUNK_SIZE)
    )
    heights = ground.heights[first[1] : last[1] + 1, first[0] : last[0] + 1]
    if min(heights.shape) < 2:
        return {}
    return {
        "ground": heights.astype("<f4").ravel(),
        "ground_columns": heights.shape[1],
        "ground_corner": tuple((ground.corner + first * ground.spacing - corner).tolist()),
        "ground_spacing": ground.spacing,
    }


class IndexedScenery:
    """One network's scenery, indexed by chunk."""

    def __init__(self, scenery: Scenery) -> None:
        self.scenery = scenery
        self._look_firsts = np.append(scenery.looks["first"], np.iinfo(np.int32).max)
        self.indexes = (
            ChunkIndex(*boxes(scenery.shapes, scenery.outlines)),
            index_spots(scenery.runways, scenery.runways["length"][:, None] / 2),
            index_spots(scenery.stations),
            index_spots(scenery.streets),
            _ground_squares(scenery),
        )

    def within(self, code: int) -> list[NDArray[Any]]:
        """A chunk's shapes, their outlines' points in the same order, its runways, stations and doors."""
        scenery, (found, runways, stations, *_) = self.scenery, (index.within(code) for index in self.indexes)
        shapes, first = scenery.shapes.take(found), scenery.first_doors[found]
        building, rank = expand(scenery.first_doors[found + 1] - first)
        return [
            shapes,
            scenery.outlines.take(gather(shapes)[0], axis=0),
            scenery.runways.take(runways),
            scenery.stations.take(stations),
            scenery.doors[first[building] + rank],
        ]

    def looks_of(self, firsts: NDArray[np.int32]) -> tuple[NDArray[np.bool_], NDArray[np.void]]:
        """Which of some shapes have a look, and those looks."""
        looks = self.scenery.looks
        rows = self._look_firsts.searchsorted(firsts)
        has_look = self._look_firsts[rows] == firsts
        return has_look, looks.take(rows[has_look])

    def streets(self, code: int) -> tuple[NDArray[np.void], list[str]]:
        """A chunk's places for names, and the name of each."""
        streets = self.scenery.streets.take(self.indexes[3].within(code))
        return streets, [self.scenery.street_names[each] for each in streets["name"].tolist()]


def _joined(*tables: NDArray[Any]) -> NDArray[Any]:
    """Several parts' rows as one table. Nearly every chunk has one part, whose rows are a copy already."""
    return joined_tables(*tables) if len(tables) > 1 else tables[0]


def _street_fields(parts: list[IndexedScenery], code: int, corner: NDArray[np.float64]) -> dict[str, Any]:
    tables, names = zip(*(part.streets(code) for part in parts), strict=True)
    streets, numbers = localised(_joined(*tables), chunks.STREET, corner.tolist()), dict[str, int]()
    streets["name"] = [numbers.setdefault(name, len(numbers)) for some in names for name in some]
    return {"streets": streets, "street_names": tuple(numbers)}


def scenery_fields(parts: list[IndexedScenery], code: int, corner: NDArray[np.float64]) -> dict[str, Any]:
    if not parts:
        return {}
    tables = [part.within(code) for part in parts]
    found = (part.looks_of(each[0]["first"]) for part, each in zip(parts, tables, strict=True))
    has_look, looks = map(_joined, *found)
    shapes, outlines, runways, stations, doors = map(_joined, *tables)
    shapes["first"] = gather(shapes)[1]
    looks["first"] = shapes["first"][has_look]
    grounds = (_ground_fields(part.scenery, corner) for part in parts)
    return {
        "shapes": shapes,
        "outlines": (outlines.reshape(-1, 2) - corner).astype("<f4"),
        "doors": (doors.reshape(-1, 2) - corner).astype("<f4"),
        "runways": localised(runways, chunks.RUNWAY, corner.tolist()),
        "stations": localised(stations, chunks.STATION, corner.tolist()),
        "looks": looks,
        **_street_fields(parts, code, corner),
        **max(grounds, key=lambda fields: len(fields.get("ground", ()))),
    }
