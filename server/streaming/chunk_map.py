"""The map cut into chunks. Building it only sorts the features: a chunk is encoded when first wanted."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
from attrs import astuple, evolve, frozen
from numpy.typing import NDArray

from lanelife.clients.protocol import chunks, codec
from lanelife.clients.protocol.chunks import CHUNK_SIZE, OVERHANG, Chunk, ChunkKey
from lanelife.kernel.arrays import joined_tables
from lanelife.server.link.frames import LANE_STEP, Lanes, MapUpdate
from lanelife.server.streaming.chunk_index import (
    ChunkIndex,
    boxes,
    code_of,
    gather,
    index_spots,
    key_of,
    localised,
    merged,
)
from lanelife.server.streaming.scenery import IndexedScenery, scenery_fields

WIDEST_JUNCTION = 200.0


def _index_strips(drawing: Lanes) -> ChunkIndex:
    """Indexes lanes by chunk.

    A junction's connectors share one box, so that a viewer gets them together and can pave it.
    """
    low, high = boxes(drawing.strips, drawing.points, LANE_STEP)
    junctions = drawing.strips["junction"].view(np.int64)
    connectors = np.flatnonzero(junctions)
    connectors = connectors[np.argsort(junctions[connectors])]
    keys, least, most = merged(junctions[connectors], low[connectors], high[connectors])
    owners = keys.searchsorted(junctions[connectors])
    low[connectors], high[connectors] = least[owners], most[owners]
    return ChunkIndex(low, high)


def _together(drawings: Sequence[Lanes]) -> Lanes:
    """Several sets of lanes as one, with no points but those that the strips use."""
    strips = joined_tables(*(each.strips for each in drawings))
    points = np.concatenate([each.points.take(gather(each.strips)[0], axis=0) for each in drawings])
    strips["first"] = np.cumsum(strips["count"]) - strips["count"]
    return Lanes(strips, points, joined_tables(*(each.marks for each in drawings)))


def with_replaced(lanes: Lanes, before: Lanes, after: Lanes) -> Lanes:
    """Some lanes, with those that an edit has changed drawn as they are now."""
    strips = lanes.strips.compress(~np.isin(lanes.strips["key"], before.strips["key"]))
    marks = lanes.marks.compress(~np.isin(lanes.marks["lane"], before.marks["lane"]))
    return _together([Lanes(strips, lanes.points, marks), after])


@frozen(eq=False)
class _Layer:
    """A set of lanes, less the chunks that an edit has drawn again since."""

    drawing: Lanes
    strips: ChunkIndex
    marks: ChunkIndex

    @classmethod
    def of(cls, drawing: Lanes) -> "_Layer":
        return cls(drawing, _index_strips(drawing), index_spots(drawing.marks))

    @property
    def indexes(self) -> tuple[ChunkIndex, ChunkIndex]:
        return self.strips, self.marks

    def within(self, codes: Iterable[int]) -> Lanes:
        strips, marks = (np.concatenate([*map(index.within, codes)]) for index in self.indexes)
        return Lanes(self.drawing.strips.take(strips), self.drawing.points, self.drawing.marks.take(marks))

    def without(self, codes: NDArray[np.int64]) -> "_Layer":
        return evolve(self, strips=self.strips.without(codes), marks=self.marks.without(codes))


def _extents(indexes: Iterable[ChunkIndex]) -> tuple[NDArray[Any], ...]:
    """Each chunk's code, and the box around all that it holds."""
    codes, low, high = map(np.concatenate, zip(*((s.codes, s.low, s.high) for s in indexes), strict=True))
    order = np.argsort(codes, kind="stable")
    return merged(codes[order], low[order], high[order])


class ChunkMap:
    """One revision of the map. It never changes, and shares what it can with the next."""

    def __init__(self, update: MapUpdate, previous: "ChunkMap | None" = None) -> None:
        """Applies an update to the previous map. Only the chunks around an edit are made again."""
        self._changed = -math.inf, -math.inf, math.inf, math.inf  # the box that may differ from `previous`
        self._encoded: dict[int, bytes] = {}
        self._blank = Lanes(*(table[:0] for table in astuple(update.lanes, recurse=False)))
        kept = previous._scenery if previous else {}
        self._scenery: dict[int, IndexedScenery] = {
            number: IndexedScenery(scenery) if scenery else kept[number] for number, scenery in update.scenery
        }
        if previous is None or update.replaced is None:
            self._hold([_Layer.of(update.lanes)])
            return
        layers, stale = previous._redrawn(update.replaced, update.lanes)
        for each in set(self._scenery.values()) ^ set(kept.values()):
            stale.update(_extents(each.indexes)[0].tolist())
        self._hold(layers)
        self._encoded = previous._encoded.copy()
        for code in stale:
            self._encoded.pop(code, None)
        corners = np.concatenate([each._corners_of(list(stale)) for each in (previous, self)], axis=1)
        self._changed = (
            *corners.min(axis=1, initial=math.inf).tolist(),
            *corners.max(axis=1, initial=-math.inf).tolist(),
        )

    def _corners_of(self, codes: list[int]) -> NDArray[np.float64]:
        chosen = np.isin(self._codes, codes)
        return np.hstack([(self._middles + side * self._halves)[:, chosen] for side in (-1, 1)])

    def is_new_near(self, x: float, z: float, reach: float) -> bool:
        west, north, east, south = self._changed
        return west - reach <= x <= east + reach and north - reach <= z <= south + reach

    def _hold(self, layers: list[_Layer]) -> None:
        self._layers = layers
        parts: list[_Layer | IndexedScenery] = [*layers, *self._scenery.values()]
        self._holders: dict[int, list[_Layer | IndexedScenery]] = defaultdict(list)
        for part in parts:
            for code in {code for index in part.indexes for code in index.codes.tolist()}:
                self._holders[code].append(part)
        _, low, high = _extents(layer.strips for layer in layers)
        # Of the lanes: least x and z, then greatest.
        self.bounds = (
            (*low.min(axis=0).tolist(), *high.max(axis=0).tolist()) if len(low) else (0.0, 0.0, 0.0, 0.0)
        )
        self._codes, low, high = _extents(index for part in parts for index in part.indexes)
        self._middles, self._halves = (
            np.array((low + high).T / 2, order="C"),
            np.array((high - low).T / 2, order="C"),
        )

    def _redrawn(self, before: Lanes, after: Lanes) -> tuple[list[_Layer], set[int]]:
        """The layers with some lanes replaced, and the chunks that may have changed."""
        codes, low, high = _extents(index for layer in self._layers for index in layer.indexes)
        reached = np.zeros(len(codes), bool)
        for least, most in zip(*_extents(_Layer.of(_together([before, after])).indexes)[1:], strict=True):
            reached |= ((low <= most + WIDEST_JUNCTION) & (high >= least - WIDEST_JUNCTION)).all(axis=1)
        codes = codes[reached]
        old = _together(
            [self._blank, *(layer.within(codes.tolist()) for layer in self._layers if len(codes))]
        )
        fresh = _Layer.of(with_replaced(old, before, after))
        layers = [
            layer for layer in (each.without(codes) for each in self._layers) if any(map(len, layer.indexes))
        ]
        return [*layers, fresh], {*codes.tolist(), *_extents(fresh.indexes)[0].tolist()}

    def near(self, x: float, z: float, reach: float) -> dict[int, float]:
        """The distance to each chunk that reaches within `reach`, by code, nearest first."""
        east, west = self._sides
        some = slice(east.searchsorted(x - reach), west.searchsorted(x + reach))
        gaps = np.maximum(np.abs(self._middles[:, some] - [[x], [z]]) - self._halves[:, some], 0)
        squared = gaps[0] ** 2 + gaps[1] ** 2
        found = np.flatnonzero(squared < reach * reach)
        found = found[np.argsort(squared[found])]
        return dict(zip(self._codes[some][found].tolist(), np.sqrt(squared[found]).tolist(), strict=True))

    @cached_property
    def _sides(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The greatest x up to each chunk, and the least from it on.

        Chunks are in columns, so both are tight.
        """
        east, west = (self._middles[0] + side * self._halves[0] for side in (1, -1))
        return np.maximum.accumulate(east), np.minimum.accumulate(west[::-1])[::-1].copy()

    def around(self, key: ChunkKey) -> list[int]:
        """The codes of the chunks that reach a square or what it holds, which its meshes depend on."""
        low, high = self._reaches
        own, corner = self._codes == code_of(key), np.array(key) * CHUNK_SIZE
        least, most = (low[own], high[own]) if own.any() else (corner, corner + CHUNK_SIZE)
        return self._codes[((low < most + OVERHANG) & (high > least - OVERHANG)).all(axis=1)].tolist()

    def squares(self) -> list[ChunkKey]:
        """Every square that a chunk reaches into, whether or not it has a chunk of its own."""
        low, high = (each / CHUNK_SIZE for each in self._reaches)
        spans = zip(np.floor(low).astype(int).tolist(), np.ceil(high).astype(int).tolist(), strict=True)
        return sorted({(x, z) for first, last in spans for x, z in product(*map(range, first, last))})

    @cached_property
    def _reaches(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The least and the greatest x and z of each chunk's square and all that it holds."""
        corners = np.column_stack(key_of(self._codes)) * CHUNK_SIZE  # type: ignore[arg-type]
        low, high = ((self._middles + side * self._halves).T for side in (-1, 1))
        return np.minimum(low, corners), np.maximum(high, corners + CHUNK_SIZE)

    def message(self, code: int) -> bytes:
        if code not in self._encoded:
            self._encoded[code] = codec.encode(self._chunk(code))
        return self._encoded[code]

    def encoded(self, code: int) -> bytes | None:
        """A chunk's message, if it has been encoded already."""
        return self._encoded.get(code)

    def _chunk(self, code: int) -> Chunk:
        """One chunk.

        Its lanes are in order of key, so that its bytes do not depend on how the map came to be as it is.
        """
        x, z = corner = np.array(key_of(code)) * CHUNK_SIZE
        holders = self._holders.get(code, ())
        drawings = [each.within([code]) for each in holders if isinstance(each, _Layer)]
        drawing = drawings[0] if len(drawings) == 1 else _together([self._blank, *drawings])
        strips = drawing.strips.take(np.argsort(drawing.strips["key"], kind="stable"))
        marks = drawing.marks.take(np.argsort(drawing.marks["lane"], kind="stable"))
        indices, strips["first"] = gather(strips)
        return Chunk(
            key_of(code),
            strips=localised(strips, chunks.STRIP, (x, z)),
            points=(drawing.points.take(indices, axis=0) * LANE_STEP - (x, 0, z)).astype("<f4"),
            marks=localised(marks, chunks.MARK, (x, z)),
            **scenery_fields([each for each in holders if isinstance(each, IndexedScenery)], code, corner),
        )
