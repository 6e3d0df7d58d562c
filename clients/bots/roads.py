"""Finds a bot's way along the map's strips, from the end of one to a strip that starts there."""

import math
import random
from collections import defaultdict, deque
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lanelife.clients.protocol.chunks import CHUNK_SIZE, Chunk, ChunkKey, StripKind
from lanelife.clients.protocol.messages import Position

JOINED = 0.3  # metres between an end and a start that meet
LANE_WIDTH = 3.0
TURN_SPEED = 5.0
PLANNED_LEGS = 12

_Starts = tuple[Chunk, NDArray[np.intp], NDArray[np.float64]]  # some strips of a chunk, and where they start


class Leg(NamedTuple):
    """A straight piece of a bot's route."""

    start: Position
    end: Position
    length: float
    heading: float
    speed: float
    lane: int


class Roads:
    """An index of the road strips that a client has been sent, by the chunk that they start in."""

    def __init__(self) -> None:
        self._chunks: dict[ChunkKey, Chunk] = {}
        self._starts: defaultdict[ChunkKey, dict[ChunkKey, _Starts]] = defaultdict(dict)

    def add(self, chunk: Chunk) -> None:
        if self._chunks.get(chunk.key) is chunk:
            return
        self._chunks[chunk.key] = chunk
        indices = np.flatnonzero(chunk.strips["kind"] == StripKind.ROAD)
        starts = _in_world(chunk, chunk.points[chunk.strips["first"][indices]])
        squares = np.floor(starts[:, ::2] / CHUNK_SIZE).astype(int)
        for column, row in set(map(tuple, squares.tolist())):
            inside = (squares == (column, row)).all(axis=1)
            self._starts[column, row][chunk.key] = chunk, indices[inside], starts[inside]

    def legs_from(self, pos: Position, chooser: random.Random) -> list[Leg]:
        """The legs of a strip that starts at `pos`, or else to the nearest start and along its strip."""
        found = self._strip_from(pos, chooser)
        return _legs(pos, *found) if found else []

    def _strip_from(self, pos: Position, chooser: random.Random) -> tuple[Chunk, np.void] | None:
        options = []
        for chunk, indices, starts in self._starts.get(_square(pos), {}).values():
            distances = ((starts - pos) ** 2).sum(axis=1)
            near = np.flatnonzero(distances <= max(JOINED**2, distances.min()))
            options += [(max(JOINED**2, distances[at]), chunk, indices[at]) for at in near]
        if not options:
            return None
        least = min(distance for distance, _, _ in options)
        _, chunk, index = chooser.choice([option for option in options if option[0] == least])
        return chunk, chunk.strips[index]

    def legs_onwards(self, pos: Position, heading: float) -> list[Leg]:
        """The rest of the strip that a car at `pos` is on."""
        best: tuple[float, list[Leg]] = math.inf, []
        for chunk in self._chunks.values():
            for strip in chunk.strips[_passes_near(chunk, pos) & (chunk.strips["kind"] == StripKind.ROAD)]:
                legs = _legs(tuple(_in_world(chunk, chunk.points[strip["first"]])), chunk, strip)
                for index, leg in enumerate(legs):
                    miss = math.dist(pos, leg.start) + math.dist(pos, leg.end) - math.dist(leg.start, leg.end)
                    if miss < best[0] and math.cos(leg.heading - heading) > 0:
                        rest = leg._replace(start=pos, length=max(JOINED, math.dist(pos, leg.end)))
                        best = miss, [rest, *legs[index + 1 :]]
        return best[1]


def _passes_near(chunk: Chunk, pos: Position) -> NDArray[np.bool_]:
    """Which strips have `pos` in their box."""
    if not len(chunk.strips):
        return np.zeros(0, bool)
    offsets, first = _in_world(chunk, chunk.points) - pos, chunk.strips["first"]
    low, high = np.minimum.reduceat(offsets, first), np.maximum.reduceat(offsets, first)
    return np.maximum(low, -high).max(axis=1) < LANE_WIDTH


def _square(pos: Position) -> ChunkKey:
    return math.floor(pos[0] / CHUNK_SIZE), math.floor(pos[2] / CHUNK_SIZE)


def _in_world(chunk: Chunk, points: NDArray[np.float32]) -> NDArray[np.float64]:
    return points + np.array([chunk.corner[0], 0.0, chunk.corner[1]])


def _points(chunk: Chunk, strip: np.void) -> NDArray[np.float64]:
    return _in_world(chunk, chunk.points[strip["first"] :][: strip["count"]])


def _legs(start: Position, chunk: Chunk, strip: np.void) -> list[Leg]:
    speed = min(float(strip["speed"]), TURN_SPEED if strip["junction"] else math.inf)
    legs, lane = [], int(strip["key"])
    for x, y, z in _points(chunk, strip).tolist():
        if (length := math.hypot(x - start[0], z - start[2])) > JOINED / 2:
            legs.append(Leg(start, (x, y, z), length, math.atan2(x - start[0], z - start[2]), speed, lane))
            start = x, y, z
    return legs


class Tour:
    """A seeded random drive along the roads. It stands still while it knows of no road ahead."""

    def __init__(self, roads: Roads, pos: Position, seed: int) -> None:
        self.pos, self.heading = pos, 0.0
        self.legs: deque[Leg] = deque()
        self._roads, self._chooser, self._along = roads, random.Random(seed), 0.0

    def join_lane(self, heading: float) -> None:
        self.legs, self.heading = deque(self._roads.legs_onwards(self.pos, heading)), heading

    def advance(self, metres: float) -> bool:
        """Moves this far along the route, and returns whether there was a route to move along."""
        self._along += metres
        while self.legs and self._along >= self.legs[0].length:
            self._along -= self.legs[0].length
            self.pos = self.legs.popleft().end
        if len(self.legs) < PLANNED_LEGS:
            self.legs += self._roads.legs_from(self.legs[-1].end if self.legs else self.pos, self._chooser)
        if not self.legs:
            self._along = 0.0
            return False
        self.pos, self.heading = _point(self.legs[0], self._along), self.legs[0].heading
        return True

    def ahead(self, distances: list[float]) -> list[Position]:
        """The points at these distances ahead, which are in rising order, as far as the tour is planned."""
        points, passed, wanted = [], -self._along, deque(distances)
        for leg in self.legs:
            while wanted and wanted[0] < passed + leg.length:
                points.append(_point(leg, wanted.popleft() - passed))
            passed += leg.length
        return points


def _point(leg: Leg, along: float) -> Position:
    (x, y, z), (to_x, to_y, to_z), share = leg.start, leg.end, along / leg.length
    return x + (to_x - x) * share, y + (to_y - y) * share, z + (to_z - z) * share
