"""Works out how congested each lane and junction is, for the thermal map."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from lanelife.clients.meshes.primitives import Array, faces
from lanelife.clients.meshes.scenery.chunk_geometry import ChunkGeometry
from lanelife.clients.protocol.chunks import STRIP, StripKind

# Blue through purple to yellow. Brightness rises at each step, so it reads with any colour blindness.
SCALE = (0x2448B4, 0x7A3CB8, 0xCC4C84, 0xF88C40, 0xF8F040)
CRITICAL, HALO_RADIUS = 0.55, 48.0
TABLE_WIDTH = 1024
FREE_SHARE = 0.8  # of the limit: at this speed a lane is flowing
CAR_ROOM, LONG_QUEUE = 7.5, 45.0  # m
LONE_CAR = 0.25  # the heat of one car that waits on an empty lane
JOINT = 0.25  # m within which a lane's end meets a connector

Traffic = Mapping[str, Any] | Array
"""The columns key, cars, speed and queue, with a row for each busy lane."""


def lookup(keys: Array, values: Array, wanted: Array) -> Array:
    """The value for each wanted key, or zero."""
    if not len(keys):
        return np.zeros(len(wanted), values.dtype)
    order = np.argsort(keys)
    found = order[np.minimum(np.searchsorted(keys, wanted, sorter=order), len(keys) - 1)]
    return np.where(keys[found] == wanted, values[found], values.dtype.type(0))


class Heat:
    """The congestion of the loaded map, with a row for each strip in the order of its chunks."""

    def __init__(self, geometries: Sequence[ChunkGeometry]) -> None:
        raw = np.dtype(f"V{STRIP.itemsize}")
        self.strips = np.concatenate(
            [np.zeros(0, raw), *(geometry.chunk.strips.view(raw) for geometry in geometries)]
        ).view(STRIP)
        starts, ends = (
            np.concatenate([np.zeros((0, 3)), *(_tips(geometry, last) for geometry in geometries)])
            for last in (False, True)
        )
        self._lengths = np.linalg.norm(ends - starts, axis=1)
        self._linking = np.flatnonzero(
            (self.strips["junction"] != 0) & (self.strips["kind"] == StripKind.ROAD)
        )
        lanes = np.flatnonzero((self.strips["junction"] == 0) & (self.strips["kind"] == StripKind.ROAD))
        self._feeder = lookup(_joint(ends[lanes]), lanes + 1, _joint(starts[self._linking])) - 1
        self._junction = np.unique(self.strips["junction"][self._linking], return_inverse=True)[1]
        inside = (starts + ends)[self._linking] / 2
        sums = np.stack([np.bincount(self._junction, column) for column in inside.T], axis=-1)
        self._middles = sums / np.bincount(self._junction)[:, None]
        self.measurements = 0
        self.measure(None)

    def measure(self, traffic: Traffic | None) -> None:
        self.measurements += 1
        keys = np.array([] if traffic is None else traffic["key"], np.uint64)
        row = lookup(keys, np.arange(1, len(keys) + 1), self.strips["key"])
        self.cars, self.speed, self.queue = (
            np.append(0.0, [] if traffic is None else traffic[name])[row]
            for name in ("cars", "speed", "queue")
        )
        slow = np.clip(1 - self.speed / np.maximum(self.strips["speed"] * FREE_SHARE, 1), 0, 1)
        load = np.clip((self.cars - 1) * CAR_ROOM / np.clip(self._lengths, LONG_QUEUE / 2, LONG_QUEUE), 0, 1)
        self.heat = slow * (LONE_CAR + (1 - LONE_CAR) * load) * (self.cars > 0)
        worst = self._worst = np.zeros(len(self._middles))
        np.maximum.at(worst, self._junction, np.where(self._feeder < 0, 0, self.heat[self._feeder]))
        self.heat[self._linking] = worst[self._junction]

    def halos(self) -> tuple[Array, Array]:
        """A square over each critical junction, and the place that their vertices are relative to."""
        critical = self._worst > CRITICAL
        middles, square = self._middles[critical], np.array([[-1, -1], [-1, 1], [1, 1], [1, -1]])
        origin = middles[0] if len(middles) else np.zeros(3)
        corners = (middles - origin)[:, None] + np.insert(square, 1, 0, axis=1) * HALO_RADIUS
        return faces(corners, 0, square, self._worst[critical, None, None]), origin

    def members(self, lane: int, junction: int) -> Array:
        """The rows of a lane, or of a junction and the lanes that lead into it."""
        if not junction:
            return np.flatnonzero(self.strips["key"] == lane)
        inside = self.strips["junction"][self._linking] == junction
        return np.union1d(self._linking[inside], self._feeder[inside & (self._feeder >= 0)])

    def table(self, selected: Array) -> Array:
        pixels = np.zeros((len(self.strips) // TABLE_WIDTH + 1, TABLE_WIDTH, 4), np.uint8)
        rows = pixels.reshape(-1, 4)[: len(self.strips)]
        rows[:, 0] = self.heat * 255
        rows[:, 1] = ((self.cars > 0) | (self.heat > 0)) * 255
        rows[selected, 2] = 255
        return pixels


def _tips(geometry: ChunkGeometry, last: bool) -> Array:
    strips = geometry.chunk.strips
    return geometry.chunk.points[strips["first"] + last * (strips["count"] - 1)] + geometry.corner


def _joint(points: Array) -> Array:
    # The odd offset keeps round coordinates, which maps are full of, away from the cells' borders.
    cells = np.floor(points[:, ::2] / JOINT + 0.3719).astype(np.int64)
    return (cells[:, 0] << 32) + cells[:, 1]
