# ruff: noqa: RUF009
"""The records in which the map is sent for drawing, a square chunk at a time.

A feature belongs whole to the chunk that holds its middle, so it may reach outside the chunk's square.
Every x and z in a chunk is relative to its `corner`, which keeps centimetres in 32 bits.
"""

from enum import IntEnum
from typing import Any

import numpy as np
from attrs import evolve, field, frozen
from numpy.typing import DTypeLike, NDArray

CHUNK_SIZE = 256.0
OVERHANG = 25.0  # m past its centre lines and outlines that a chunk's scenery may reach
ChunkKey = tuple[int, int]


class StripKind(IntEnum):
    """What a strip carries. A strip is one lane's centre line and width."""

    ROAD = 0
    RAIL = 1
    PATH = 2
    WATER = 3


class Line(IntEnum):
    """What is painted along one side of a strip."""

    NONE = 0
    DASHED = 1  # between lanes of one direction
    CENTRE = 2  # against oncoming traffic
    KERB = 3


class MarkKind(IntEnum):
    """What a mark is. A mark is a signal, a sign or a crossing on a lane."""

    LIGHT = 0
    STOP = 1
    YIELD = 2
    CROSSING = 3  # a path across the lane
    LEVEL_CROSSING = 4


class ShapeKind(IntEnum):
    """What stands in an outline."""

    BUILDING = 0
    WATER = 1
    GREEN = 2
    SQUARE = 3
    PARKING = 4


class Roof(IntEnum):
    """The shape of a building's roof."""

    ANY = 0
    FLAT = 1
    GABLED = 2
    HIPPED = 3
    MANSARD = 4
    PYRAMIDAL = 5
    DOME = 6


class StationKind(IntEnum):
    """What calls at a station."""

    RAIL = 0
    BUS = 1
    FERRY = 2


class Light(IntEnum):
    """The colour that a signal shows."""

    GREEN = 0
    AMBER = 1
    RED = 2


STRIP = np.dtype(
    [
        ("key", "<u8"),  # the lane's stable key
        ("junction", "<u8"),  # on a connector, its junction's stable key; else 0
        ("first", "<i4"),  # into `points`, in the direction of travel
        ("count", "<i4"),
        ("width", "<f4"),
        ("speed", "<f4"),
        ("kind", "u1"),
        ("left_line", "u1"),
        ("right_line", "u1"),
        ("bridge", "?"),
        ("tunnel", "?"),
    ]
)
MARK = np.dtype(
    [
        ("lane", "<u8"),
        ("x", "<f4"),  # on the lane's centre line
        ("y", "<f4"),
        ("z", "<f4"),
        ("heading", "<f4"),  # of the traffic that meets it
        ("width", "<f4"),
        ("cycle", "<i4"),  # the signal plan, in ticks: see `lights`
        ("offset", "<i4"),
        ("green", "<i4"),
        ("amber", "<i4"),
        ("kind", "u1"),
    ]
)
SHAPE = np.dtype(
    [
        ("first", "<i4"),  # into `outlines`
        ("count", "<i4"),
        ("base", "<f4"),
        ("height", "<f4"),
        ("kind", "u1"),
    ]
)
NO_COLOR = -1
LOOK = np.dtype(
    [
        ("first", "<i4"),  # as in the shape of its building
        ("color", "<i4"),  # 0xRRGGBB, or NO_COLOR
        ("roof_color", "<i4"),
        ("roof_height", "<f4"),  # above the walls, or 0 for any
        ("roof", "u1"),
    ]
)
STREET = np.dtype(
    [
        ("x", "<f4"),
        ("z", "<f4"),
        ("heading", "<f4"),
        ("name", "<i4"),  # into `street_names`
        ("rank", "u1"),  # 0 for a main road, 1 for a street and 2 for a service road
    ]
)
RUNWAY = np.dtype([(name, "<f4") for name in ("x", "y", "z", "heading", "length")])  # about its midpoint
STATION = np.dtype([("x", "<f4"), ("z", "<f4"), ("kind", "u1")])


def _table(dtype: DTypeLike) -> Any:
    """A field for an array that travels as raw bytes."""
    return field(factory=lambda: np.zeros(0, dtype), metadata={"dtype": np.dtype(dtype)})


@frozen(eq=False)
class Chunk:
    """One square of the map. It replaces any earlier chunk with the same key."""

    key: ChunkKey
    strips: NDArray[np.void] = _table(STRIP)
    points: NDArray[np.float32] = _table(("<f4", 3))  # rows of [x, y, z]
    marks: NDArray[np.void] = _table(MARK)
    shapes: NDArray[np.void] = _table(SHAPE)
    outlines: NDArray[np.float32] = _table(("<f4", 2))  # rows of [x, z]
    runways: NDArray[np.void] = _table(RUNWAY)
    stations: NDArray[np.void] = _table(STATION)
    # Heights on a grid, row by row. Neighbouring chunks share their border rows. Empty on a flat map.
    ground: NDArray[np.float32] = _table("<f4")
    ground_columns: int = 0
    ground_corner: tuple[float, float] = (0.0, 0.0)
    ground_spacing: float = 0.0
    looks: NDArray[np.void] = _table(LOOK)  # of the buildings that the map says more about
    streets: NDArray[np.void] = _table(STREET)  # places to write a street's name
    street_names: tuple[str, ...] = ()
    doors: NDArray[np.float32] = _table(("<f4", 2))  # rows of [x, z], on its buildings' outlines

    @property
    def corner(self) -> tuple[float, float]:
        return self.key[0] * CHUNK_SIZE, self.key[1] * CHUNK_SIZE


_KINDS = {"strips": StripKind, "marks": MarkKind, "shapes": ShapeKind, "stations": StationKind}


def known_part(chunk: Chunk) -> Chunk:
    """The chunk without the kinds of feature and of line that a later server has added."""
    tables = {name: getattr(chunk, name) for name in _KINDS}
    known = {name: table["kind"] < len(_KINDS[name]) for name, table in tables.items()}
    sides = ("left_line", "right_line")
    if all(map(np.all, (*known.values(), *(chunk.strips[side] < len(Line) for side in sides)))):
        return chunk
    tables = {name: table[known[name]] for name, table in tables.items()}
    for lines in (tables["strips"][side] for side in sides):
        lines[lines >= len(Line)] = Line.NONE
    return evolve(chunk, **tables)


def lights(marks: NDArray[np.void], tick: float) -> NDArray[np.uint8]:
    """The Light that each mark shows. It means something only for a mark of kind LIGHT."""
    phase = (int(tick) + marks["offset"].astype(np.int64)) % np.maximum(marks["cycle"], 1)
    return (phase >= marks["green"]).astype(np.uint8) + (phase >= marks["green"] + marks["amber"])
