"""Reads the parked cars: those near the observers, one by its id, and what has changed among them."""

import math
from collections.abc import Collection
from functools import lru_cache

import numpy as np

from lanelife.kernel.agents.parking_records import (
    FIRST_BAY_KEY,
    KEY_BIAS,
    KEY_BITS,
    KEY_GRID,
    KEY_MASK,
    MOST_BAYS,
)
from lanelife.kernel.arrays import Array, distinct, joined_tables
from lanelife.kernel.engine.parked import unpark, write_parked
from lanelife.kernel.graph.records import NONE
from lanelife.kernel.views import POSE
from lanelife.kernel.world.bay_changes import changes_of
from lanelife.kernel.world.core import Core

# Cars are read a square at a time. A square's code is its column and row, as in a bay's key.
SQUARE_BITS = 5
SQUARE, SQUARE_BIAS = KEY_GRID * (1 << SQUARE_BITS), KEY_BIAS >> SQUARE_BITS
SWEEP_EVERY, RENEWED_AT_ONCE = 100, 64  # updates, and squares
NO_POSES, NO_MARKS = np.zeros(0, POSE), np.zeros((0, 3), np.int64)


def _squares_at(x: Array, z: Array) -> Array:
    column, row = (np.floor(each / SQUARE).astype(np.int64) + SQUARE_BIAS for each in (x, z))
    return column << KEY_BITS | row


def _squares_of(keys: Array) -> Array:
    return (keys >> KEY_BITS & KEY_MASK) >> SQUARE_BITS << KEY_BITS | (keys & KEY_MASK) >> SQUARE_BITS


@lru_cache(8)
def _disc(radius: float) -> Array:
    """What to add to a square's code, for all the squares within a radius of any part of it."""
    steps = np.arange(-math.ceil(radius / SQUARE), math.ceil(radius / SQUARE) + 1)
    gaps = np.maximum(np.abs(steps) - 1, 0) * SQUARE
    return ((steps[:, None] << KEY_BITS) + steps)[gaps[:, None] ** 2 + gaps**2 < radius * radius]


def _squares_round(squares: Array, radius: float) -> Array:
    return distinct((squares[:, None] + _disc(radius)).ravel())


def _read(core: Core, squares: Array) -> tuple[Array, Array]:
    """The poses of the cars in some squares, and where each square's end."""
    corners = (np.stack([squares >> KEY_BITS, squares & KEY_MASK], axis=1) - SQUARE_BIAS) * SQUARE
    parts, ends, done, total = [NO_POSES], np.zeros(len(squares), np.int64), 0, 0
    while done < len(squares):
        out = np.zeros(MOST_BAYS + MOST_BAYS // 4, POSE)
        end = done + write_parked(core.sim, corners[done:], SQUARE, ends[done:], out)
        parts.append(out[: ends[end - 1]])
        ends[done:end] += total
        done, total = end, ends[end - 1]
    return joined_tables(*parts), ends


def parked_poses(core: Core, around: tuple[float, float, float] | None) -> Array:
    """The cars within a disc of x, z and radius, or else in the squares round the observers."""
    if not core.policy.has_parked_cars:
        return NO_POSES.copy()
    if around is None:
        centres = distinct(_squares_at(core.sim.observers["x"], core.sim.observers["z"]))
        return _read(core, _squares_round(centres, core.policy.city.parked.far))[0]
    x, z, radius = around
    poses = _read(core, _squares_round(_squares_at(np.array([x]), np.array([z])), radius + 1))[0]
    return poses[np.hypot(poses["x"] - x, poses["z"] - z) <= radius]


def _bay_of(core: Core, car: int) -> int:
    """The key of the bay that a car would stand in if it were parked, or 0."""
    if not core.policy.has_parked_cars or not 0 < car < FIRST_BAY_KEY + (1 << 2 * KEY_BITS):
        return 0
    changes = changes_of(core.sim)
    found = changes["key"][changes["car"] == car]
    return int(found[0]) if len(found) else int(car) * (car >= FIRST_BAY_KEY)


def parked_pose(core: Core, car: int) -> Array:
    """The pose of the parked car with an id, or no row."""
    poses = _read(core, _squares_of(np.array([key])))[0] if (key := _bay_of(core, car)) else NO_POSES
    return poses[poses["id"] == car] if key else poses


def take_from_bay(core: Core, car: int) -> int:
    """Gives a parked car a slot, which it returns. NONE if there is no such car, or no room."""
    return unpark(core.sim, key, car) if (key := _bay_of(core, car)) else NONE


def _marks(poses: Array) -> Array:
    """What tells a car from another, or from itself somewhere else."""
    return np.stack([poses["id"], *((poses[axis] * 100).astype(np.int64) for axis in "xz")], axis=1)


class ParkedWatch:
    """Follows the parked cars round a world's observers. A car costs it nothing while it stands."""

    def __init__(self) -> None:
        self._cars: dict[int, Array] = {}  # their marks, by square
        self._stale: list[int] = []  # squares that were read on an earlier map
        self._centres: set[int] = set()
        self._source: object = None
        self._map: object = None
        self._logged = self._updates = 0

    def update(self, core: Core) -> tuple[Array, Array]:
        """The ids of the cars that have gone since the last call, and the poses of those that have come."""
        sim, policy, gone = core.sim, core.policy, [NO_MARKS]
        source = (core, core.installs, policy.city.parked) if policy.has_parked_cars else None
        first, self._logged = self._logged, sim.parking["logged"].item()
        if source != self._source or self._logged - first > len(sim.bay_log):
            gone += self._cars.values()
            self._source, self._cars, self._stale, self._centres, first = source, {}, [], set(), self._logged
        if source is None:
            return np.concatenate(gone)[:, 0], NO_POSES
        if core.road_network is not self._map:
            self._map, self._stale = core.road_network, list({*self._stale, *self._cars})
        changed = set(self._stale[-RENEWED_AT_ONCE:])
        del self._stale[-RENEWED_AT_ONCE:]
        if first < self._logged:
            changed.update(
                _squares_of(sim.bay_log[np.arange(first, self._logged) % len(sim.bay_log)]).tolist()
            )
        centres, far = _squares_at(sim.observers["x"], sim.observers["z"]), policy.city.parked.far
        self._updates += 1
        if self._updates % SWEEP_EVERY == 0:
            held = np.fromiter(self._cars, np.int64, len(self._cars))
            gone += map(self._cars.pop, held[~np.isin(held, _squares_round(centres, far))].tolist())
        come = self._renew([each for each in changed if each in self._cars], core, gone)
        before, self._centres = self._centres, set(centres.tolist())
        if reached := self._centres - before:
            squares = _squares_round(np.array(list(reached)), far).tolist()
            come = joined_tables(come, self._hold([each for each in squares if each not in self._cars], core))
        return np.concatenate(gone)[:, 0], come

    def _renew(self, squares: Collection[int], core: Core, gone: list[Array]) -> Array:
        """Reads some squares again. Adds the cars that have left to `gone`, and returns the new ones."""
        if not squares:
            return NO_POSES
        before, poses = np.concatenate([self._cars[each] for each in squares]), self._hold(squares, core)
        known, now = set(map(tuple, before.tolist())), list(map(tuple, _marks(poses).tolist()))
        gone.append(np.array(sorted(known.difference(now)), np.int64).reshape(-1, NO_MARKS.shape[1]))
        return poses[np.array([each not in known for each in now], bool)]

    def _hold(self, squares: Collection[int], core: Core) -> Array:
        poses, ends = _read(core, np.fromiter(squares, np.int64, len(squares)))
        marks, start = _marks(poses), 0
        for square, end in zip(squares, ends.tolist(), strict=True):
            self._cars[square], start = marks[start:end].copy() if end > start else NO_MARKS, end
        return poses
