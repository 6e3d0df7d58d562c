"""Reads the parked cars: those near the observers, one by its id, and what has changed among them."""

import math
from functools import lru_cache

import numpy as np

from lanelife.kernel.agents.parking_records import (
    FIRST_BAY_KEY,
    KEY_BITS,
    KEY_MASK,
    MOST_BAYS,
)
from lanelife.kernel.arrays import Array, distinct, joined_tables
from lanelife.kernel.engine.parked import unpark, write_parked
from lanelife.kernel.engine.parked_watch import SQUARE, SQUARE_BIAS, SQUARE_BITS, WatchTables, follow_parked
from lanelife.kernel.graph.records import NONE
from lanelife.kernel.views import POSE
from lanelife.kernel.world.bay_changes import changes_of
from lanelife.kernel.world.core import Core

NO_POSES = np.zeros(0, POSE)
WATCH_BUCKETS, FEWEST_SQUARES = 1 << 16, 1024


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


class ParkedWatch:
    """Follows the parked cars round a world's observers. A car costs it nothing while it stands.

    It gives each car a slot of its own, below `slots`, for as long as the car is there.
    """

    def __init__(self) -> None:
        self._tables = WatchTables()
        self._now = self._tables.now[0]
        self._now["free_square"] = self._now["free_car"] = NONE
        self._source: object = None
        self._map: object = None

    @property
    def slots(self) -> int:
        return int(self._now["cars"])

    def forget(self) -> None:
        """Makes the next update report every car as gone, and those that are there as come."""
        self._source = object()

    def update(self, core: Core) -> tuple[Array, Array]:
        """Rows of PARKED_SLOT for the cars that have gone since the last call, and poses of those that have
        come.
        """
        sim, tables, now, policy = core.sim, self._tables, self._now, core.policy
        source = (core, core.installs, policy.city.parked) if policy.has_parked_cars else None
        is_new = source == self._source and (
            not source or sim.parking["logged"][0] - now["logged"] <= len(sim.bay_log)
        )
        if not is_new:
            self._start_anew(core)
        elif source is None:
            return tables.gone[:0].copy(), NO_POSES
        self._source = source
        if core.road_network is not self._map:
            self._map, now["map"] = core.road_network, now["map"] + 1
        if len(tables.centres) < len(sim.observers):
            tables.grow(["centres"], 2 * len(sim.observers))
        while source and not follow_parked(sim, tables, is_new):
            is_new = False
            self._grow()
        gone, come = joined_tables(tables.gone[: now["gone"]]), joined_tables(tables.come[: now["come"]])
        if len(tables.come) > 2 * MOST_BAYS:  # as after a crowd has joined
            tables.come = np.zeros(2 * MOST_BAYS, POSE)
        return gone, come

    def _start_anew(self, core: Core) -> None:
        tables, now = self._tables, self._now
        cars = tables.cars[: now["cars"]]
        taken, free = np.flatnonzero(cars["id"]), np.flatnonzero(cars["id"] == 0)
        tables.gone["id"][: len(taken)], tables.gone["slot"][: len(taken)] = cars["id"][taken], taken
        chain = np.append(free, NONE)
        cars["id"], cars["next"][free], now["free_car"] = 0, chain[1:], chain[0]
        now["gone"], now["come"], now["squares"], now["free_square"] = len(taken), 0, 0, NONE
        now["logged"], tables.centres[:] = core.sim.parking["logged"][0], 0
        tables.buckets, tables.disc = (
            np.full(WATCH_BUCKETS, NONE, np.int32),
            _disc(core.policy.city.parked.far),
        )

    def _grow(self) -> None:
        tables, now = self._tables, self._now
        for names, used, more in (
            (["squares"], now["squares"], FEWEST_SQUARES),
            (["cars", "gone"], now["cars"], MOST_BAYS),
            (["come"], now["come"], MOST_BAYS),
        ):
            if used + more > len(getattr(tables, names[0])):
                tables.grow(names, 2 * int(used + more))
