"""The map cut into chunks. Building it only sorts the features: a chunk is encoded when first wanted."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lanelife.clients.protocol import chunks, codec
from lanelife.clients.protocol.chunks import CHUNK_SIZE, Chunk, ChunkKey
from lanelife.kernel.documents.network import Ground, Network
from lanelife.kernel.views import Drawing

XZ = [0, -1]  # the columns of [x, z] and of [x, y, z] alike
_ROW_SPAN = 1 << 32


def key_of(code: int) -> ChunkKey:
    column, row = divmod(code + _ROW_SPAN // 2, _ROW_SPAN)
    return column, row - _ROW_SPAN // 2


class _Shelf:
    """Features sorted by the chunk that holds the middle of their box. A chunk's code stands for its key."""

    def __init__(self, low: NDArray[np.float64], high: NDArray[np.float64]) -> None:
        cells = np.floor((low + high) / (2 * CHUNK_SIZE)).astype(np.int64)
        codes = cells[:, 0] * _ROW_SPAN + cells[:, 1]
        self._order = np.argsort(codes, kind="stable")
        self._sorted = codes[self._order]
        self.codes, self.low, self.high = _merged(self._sorted, low[self._order], high[self._order])

    def within(self, code: int) -> NDArray[np.intp]:
        return self._order[self._sorted.searchsorted(code) : self._sorted.searchsorted(code, "right")]


def _merged(codes: NDArray[np.int64], low: NDArray[Any], high: NDArray[Any]) -> tuple[NDArray[Any], ...]:
    """One box for each run of equal codes."""
    starts = np.flatnonzero(np.diff(codes, prepend=codes[:1] - 1))
    return codes[starts], np.minimum.reduceat(low, starts), np.maximum.reduceat(high, starts)


def _gather(runs: NDArray[np.void]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The indices of the runs' points, and where each run starts among them."""
    starts = np.cumsum(runs["count"]) - runs["count"]
    return np.arange(runs["count"].sum()) + np.repeat(runs["first"] - starts, runs["count"]), starts


def _boxes(runs: NDArray[np.void], points: NDArray[np.float64]) -> tuple[NDArray[Any], NDArray[Any]]:
    indices, starts = _gather(runs)
    places = points[indices][:, XZ]
    return np.minimum.reduceat(places, starts), np.maximum.reduceat(places, starts)


def _shelve_strips(drawing: Drawing) -> _Shelf:
    """A junction's connectors share one box, so that a viewer gets them together and can pave it."""
    low, high = _boxes(drawing.strips, drawing.points)
    junctions = drawing.strips["junction"].view(np.int64)
    connectors = np.flatnonzero(junctions)
    connectors = connectors[np.argsort(junctions[connectors])]
    keys, least, most = _merged(junctions[connectors], low[connectors], high[connectors])
    owners = keys.searchsorted(junctions[connectors])
    low[connectors], high[connectors] = least[owners], most[owners]
    return _Shelf(low, high)


def _shelve_spots(spots: NDArray[np.void], margin: Any = 0.0) -> _Shelf:
    places = np.column_stack([spots["x"], spots["z"]])
    return _Shelf(places - margin, places + margin)


def _localised(rows: NDArray[np.void], dtype: np.dtype[np.void], corner: Sequence[float]) -> NDArray[np.void]:
    origin, local = dict(zip("xz", corner, strict=True)), np.zeros(len(rows), dtype)
    for name in dtype.names or () if len(rows) else ():
        local[name] = rows[name] - origin[name] if name in origin else rows[name]
    return local


def _precise(dtype: np.dtype[np.void]) -> np.dtype[np.void]:
    return np.dtype([(name, "f8" if name in "xz" else dtype[name]) for name in dtype.names or ()])


def _ground_squares(ground: Ground | None) -> _Shelf:
    if ground is None:
        return _Shelf(np.zeros((0, 2)), np.zeros((0, 2)))
    extents = (np.array(ground.heights.shape[::-1]) - 1) * ground.spacing
    columns, rows = (
        np.arange(math.floor(start / CHUNK_SIZE), math.ceil((start + extent) / CHUNK_SIZE))
        for start, extent in zip(ground.corner, extents, strict=True)
    )
    low = np.stack(np.meshgrid(columns, rows), axis=-1).reshape(-1, 2) * CHUNK_SIZE
    return _Shelf(low, low + CHUNK_SIZE)


def _ground_fields(ground: Ground | None, corner: NDArray[np.float64]) -> dict[str, Any]:
    if ground is None:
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


class _Scenery:
    """What the network holds besides its lanes."""

    def __init__(self, network: Network) -> None:
        self.parts = _scenery_of(network)
        self._ground = network.ground
        outlines = [each.outline for each in network.buildings] + [each.outline for each in network.areas]
        kinds = [(each.base, each.height, chunks.ShapeKind.BUILDING) for each in network.buildings]
        kinds += [(0.0, 0.0, chunks.ShapeKind[each.kind.upper()]) for each in network.areas]
        self._shapes = np.array([(0, len(o), *k) for o, k in zip(outlines, kinds, strict=True)], chunks.SHAPE)
        self._shapes["first"] = np.cumsum(self._shapes["count"]) - self._shapes["count"]
        flat = [outline[:, :: outline.shape[1] - 1] for outline in outlines]
        self._outlines = np.concatenate([np.zeros((0, 2)), *flat])
        runways = [(a.at[0], a.elevation, a.at[1], a.heading, a.length) for a in network.aerodromes]
        self._runways = np.array(runways, _precise(chunks.RUNWAY))
        stations = [(*each.at, chunks.StationKind[each.kind.upper()]) for each in network.stations]
        self._stations = np.array(stations, _precise(chunks.STATION))
        self.shelves = (
            _Shelf(*_boxes(self._shapes, self._outlines)),
            _shelve_spots(self._runways, self._runways["length"][:, None] / 2),
            _shelve_spots(self._stations),
            _ground_squares(network.ground),
        )

    def fields(self, code: int, corner: NDArray[np.float64]) -> dict[str, Any]:
        shelved, runways, stations, _ = (shelf.within(code) for shelf in self.shelves)
        shapes = self._shapes[shelved]
        indices, shapes["first"] = _gather(shapes)
        return {
            "shapes": shapes,
            "outlines": (self._outlines[indices] - corner).astype("<f4"),
            "runways": _localised(self._runways[runways], chunks.RUNWAY, corner.tolist()),
            "stations": _localised(self._stations[stations], chunks.STATION, corner.tolist()),
            **_ground_fields(self._ground, corner),
        }


def _scenery_of(network: Network) -> tuple[object, ...]:
    return network.buildings, network.areas, network.aerodromes, network.stations, network.ground


class Atlas:
    """One revision of the map. It shares unchanged scenery with the `previous` one."""

    def __init__(self, drawing: Drawing, network: Network, previous: "Atlas | None" = None) -> None:
        same = previous is not None and previous._scenery.parts == _scenery_of(network)
        self._scenery: _Scenery = previous._scenery if previous and same else _Scenery(network)
        self._drawing = drawing
        self._strips = _shelve_strips(drawing)
        self._marks = _shelve_spots(drawing.marks)
        shelves = (self._strips, self._marks, *self._scenery.shelves)
        codes, low, high = (
            np.concatenate([getattr(s, part) for s in shelves]) for part in ("codes", "low", "high")
        )
        order = np.argsort(codes)
        self._codes, low, high = _merged(codes[order], low[order], high[order])
        self._middles, self._halves = (
            np.array((low + high).T / 2, order="C"),
            np.array((high - low).T / 2, order="C"),
        )
        self._encoded: dict[int, bytes] = {}

    @property
    def bounds(self) -> tuple[float, float, float, float]:
        """Of the lanes: least x and z, then greatest."""
        if not len(self._strips.codes):
            return 0.0, 0.0, 0.0, 0.0
        return (*self._strips.low.min(axis=0).tolist(), *self._strips.high.max(axis=0).tolist())

    def near(self, x: float, z: float, reach: float) -> dict[int, float]:
        """The distance to each chunk that reaches within `reach`, by code, nearest first."""
        gaps = np.maximum(np.abs(self._middles - [[x], [z]]) - self._halves, 0)
        squared = gaps[0] ** 2 + gaps[1] ** 2
        found = np.flatnonzero(squared < reach * reach)
        found = found[np.argsort(squared[found])]
        return dict(zip(self._codes[found].tolist(), np.sqrt(squared[found]).tolist(), strict=True))

    def message(self, code: int) -> bytes:
        if code not in self._encoded:
            self._encoded[code] = codec.encode(self._chunk(code))
        return self._encoded[code]

    def _chunk(self, code: int) -> Chunk:
        x, z = corner = np.array(key_of(code)) * CHUNK_SIZE
        strips = _localised(self._drawing.strips[self._strips.within(code)], chunks.STRIP, (x, z))
        indices, strips["first"] = _gather(strips)
        return Chunk(
            key_of(code),
            strips=strips,
            points=(self._drawing.points[indices] - (x, 0, z)).astype("<f4"),
            marks=_localised(self._drawing.marks[self._marks.within(code)], chunks.MARK, (x, z)),
            **self._scenery.fields(code, corner),
        )
