"""The compiled part of following the parked cars round the observers, a square of the map at a time."""

import numpy as np

from lanelife.kernel.agents.draws import mixed
from lanelife.kernel.agents.parking_records import KEY_BIAS, KEY_BITS, KEY_GRID, KEY_MASK
from lanelife.kernel.agents.state import Sim, jit
from lanelife.kernel.engine.parked import write_parked_pose
from lanelife.kernel.graph.records import NONE
from lanelife.kernel.jit import Row, Table, Tables
from lanelife.kernel.parking.bays import list_bays
from lanelife.kernel.parking.clearance import has_clearance
from lanelife.kernel.parking.occupants import has_car, place_of_car
from lanelife.kernel.views import PARKED_SLOT, POSE

# A square's code is its column and row, as in a bay's key.
SQUARE_BITS = 5
SQUARE, SQUARE_BIAS = KEY_GRID * (1 << SQUARE_BITS), KEY_BIAS >> SQUARE_BITS
NO_SQUARE = -1
# In updates: how often an observer who has moved on is followed, and one who has not is confirmed; how long
# a sweep of the squares takes.
FOLLOW_EVERY, CONFIRM_EVERY, SWEEP_TAKES = 4, 64, 32
RENEWED_AT_ONCE = 16  # squares that were read on an earlier map

_STATE = "update map logged swept squares free_square cars free_car gone come"
_SQUARE_ROW = [("code", "i8"), *((name, "i4") for name in ("next", "first_car", "wanted", "map"))]
_CAR_ROW = [("id", "i8"), ("place", "f8"), ("next", "i8")]


class WatchTables(Tables):
    """What a watch knows. Rows that are not in use are chained from the `free_` fields of `now`."""

    now = Table([(name, "i8") for name in _STATE.split()], single=True)
    disc = Table("i8")  # what to add to an observer's square, for all that are round it
    centres = Table("i8")  # by observer, the square that it was last followed to
    buckets = Table("i4")
    squares = Table(_SQUARE_ROW)
    cars = Table(_CAR_ROW)  # by slot
    gone = Table(PARKED_SLOT)
    come = Table(POSE)


@jit.inner
def _bucket(watch: WatchTables, code: int) -> int:
    return int(mixed(np.uint64(0), code) >> np.uint64(33)) & (len(watch.buckets) - 1)


@jit.inner
def _find(watch: WatchTables, code: int) -> int:
    index = watch.buckets[_bucket(watch, code)]
    while index != NONE and watch.squares[index].code != code:
        index = watch.squares[index].next
    return index


@jit.inner
def _has_room(sim: Sim, watch: WatchTables) -> bool:
    """Whether the tables could take one more square, however full it is."""
    now, most = watch.now, len(sim.bays)
    return (
        now.squares < len(watch.squares)
        and now.cars + most <= len(watch.cars)
        and now.come + most <= len(watch.come)
    )


@jit.inner
def _let_go(watch: WatchTables, slot: int) -> None:
    """Reports a chain of cars as gone."""
    while slot != NONE:
        car, gone = watch.cars[slot], watch.gone[watch.now.gone]
        gone.id, gone.slot, car.id, slot = car.id, slot, 0, car.next
        watch.now.gone += 1


@jit.inner
def _slot_for(sim: Sim, watch: WatchTables, square: Row, bay: Row) -> int:
    """Takes a bay's car out of its square's chain if it is known there, and else reports it as come."""
    now, (x, _, z) = watch.now, place_of_car(bay)
    place, before, slot = x + np.pi * z, NONE, square.first_car  # which tells it from itself elsewhere
    while slot != NONE and not (watch.cars[slot].id == bay.car and watch.cars[slot].place == place):
        before, slot = slot, watch.cars[slot].next
    if slot != NONE and before == NONE:
        square.first_car = watch.cars[slot].next
    elif slot != NONE:
        watch.cars[before].next = watch.cars[slot].next
    else:
        slot = now.cars if now.free_car == NONE else now.free_car
        now.cars, now.free_car = (
            (slot + 1, NONE) if now.free_car == NONE else (now.cars, watch.cars[slot].next)
        )
        watch.cars[slot].id, watch.cars[slot].place = bay.car, place
        write_parked_pose(sim, bay, watch.come[now.come])
        watch.come[now.come].slot = slot
        now.come += 1
    return slot


@jit.inner
def _read(sim: Sim, watch: WatchTables, square: Row) -> None:
    west, north = (
        ((square.code >> KEY_BITS) - SQUARE_BIAS) * SQUARE,
        ((square.code & KEY_MASK) - SQUARE_BIAS) * SQUARE,
    )
    first = NONE
    for row in range(list_bays(sim, (west, north, west + SQUARE, north + SQUARE))):
        if has_car(sim, sim.bays[row]) and has_clearance(sim, sim.bays[row]):
            slot = _slot_for(sim, watch, square, sim.bays[row])
            watch.cars[slot].next, first = first, slot
    _let_go(watch, square.first_car)
    square.first_car, square.map = first, watch.now.map


@jit.inner
def _want(sim: Sim, watch: WatchTables, code: int) -> None:
    now, index = watch.now, _find(watch, code)
    if index == NONE:
        index, bucket = now.squares if now.free_square == NONE else now.free_square, _bucket(watch, code)
        square = watch.squares[index]
        now.squares, now.free_square = (
            (index + 1, NONE) if now.free_square == NONE else (now.squares, square.next)
        )
        square.code, square.first_car, square.next, watch.buckets[bucket] = (
            code,
            NONE,
            watch.buckets[bucket],
            index,
        )
        _read(sim, watch, square)
    watch.squares[index].wanted = now.update


@jit.inner
def _drop(watch: WatchTables, index: int) -> None:
    square = watch.squares[index]
    bucket = _bucket(watch, square.code)
    before = watch.buckets[bucket]
    if before == index:
        watch.buckets[bucket] = square.next
    else:
        while watch.squares[before].next != index:
            before = watch.squares[before].next
        watch.squares[before].next = square.next
    _let_go(watch, square.first_car)
    square.code, square.next, watch.now.free_square = NO_SQUARE, watch.now.free_square, index


@jit.inner
def _follow_observers(sim: Sim, watch: WatchTables) -> bool:
    update = watch.now.update
    for row in range(len(sim.observers)):
        observer, last = sim.observers[row], watch.centres[row]
        column, line = (
            int(np.floor(observer.x / SQUARE)) + SQUARE_BIAS,
            int(np.floor(observer.z / SQUARE)) + SQUARE_BIAS,
        )
        moved = max(abs(column - (last >> KEY_BITS)), abs(line - (last & KEY_MASK)))
        if moved > ((update + row) % FOLLOW_EVERY != 0) or (update + row) % CONFIRM_EVERY == 0:
            for step in watch.disc:
                if not _has_room(sim, watch):
                    return False
                _want(sim, watch, (column << KEY_BITS | line) + step)
            watch.centres[row] = column << KEY_BITS | line
    return True


@jit.inner
def _sweep(sim: Sim, watch: WatchTables) -> None:
    """Drops some of the squares that no observer has wanted lately, and reads some stale ones again."""
    now, renewed = watch.now, 0
    for _ in range(min(now.squares // SWEEP_TAKES + 1, now.squares)):
        now.swept = (now.swept + 1) % now.squares
        square = watch.squares[now.swept]
        if square.code != NO_SQUARE and now.update - square.wanted > CONFIRM_EVERY + FOLLOW_EVERY:
            _drop(watch, now.swept)
        elif (
            square.code != NO_SQUARE
            and square.map != now.map
            and renewed < RENEWED_AT_ONCE
            and _has_room(sim, watch)
        ):
            _read(sim, watch, square)
            renewed += 1


@jit.entry
def follow_parked(sim: Sim, watch: WatchTables, is_new: bool) -> bool:
    """Adds to `watch.gone` and `watch.come`. Returns False if the tables must grow before it can go on.

    A slot is used again only in a later update than the one that reports it gone.
    """
    now = watch.now
    if is_new:
        for row in range(now.gone):
            slot = watch.gone[row].slot
            watch.cars[slot].next, now.free_car = now.free_car, slot
        now.update, now.gone, now.come = now.update + 1, 0, 0
    while now.logged < sim.parking.logged:
        key = sim.bay_log[now.logged % len(sim.bay_log)]
        index = _find(
            watch, (key >> KEY_BITS & KEY_MASK) >> SQUARE_BITS << KEY_BITS | (key & KEY_MASK) >> SQUARE_BITS
        )
        if not _has_room(sim, watch):
            return False
        if index != NONE:
            _read(sim, watch, watch.squares[index])
        now.logged += 1
    if not _follow_observers(sim, watch):
        return False
    _sweep(sim, watch)
    return True
