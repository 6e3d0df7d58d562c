"""Applies frames' tracks, and keeps the agents in a grid so that a client's scan is quick."""

import math

import numpy as np
from numpy.typing import NDArray

from lanelife.clients.protocol import tracks
from lanelife.clients.protocol.records import PLACE_UNIT, TICK_WRAP
from lanelife.kernel.jit import Row, prefetch
from lanelife.server.streaming.tables import EXTRA_STARTS, MOST_STIRS, VACANT, InterestTables, compiler

LEAD = 6  # agents that are fetched ahead
NO_CELL = -1
PARKED_METRES = 15.0  # that a camera moves before its parked cars are looked at again
HASH_BITS = 23
_HASH_X, _HASH_MASK = 73856093, (1 << HASH_BITS) - 1

_extrapolate = compiler.inner(tracks.extrapolate)


@compiler.entry
def apply_tracks(
    tables: InterestTables,
    removals: NDArray[np.int32],
    arrivals: NDArray[np.void],
    updated: NDArray[np.int32],
    updates: NDArray[np.void],
) -> None:
    for index in range(len(removals)):
        spot = tables.spots[removals[index]]
        _unchain(tables, removals[index])
        set_bit(tables.touched, removals[index])
        spot.generation, spot.layer, tables.cells[removals[index]] = spot.generation + 1, VACANT, NO_CELL
    for index in range(len(arrivals)):
        arrival = arrivals[index]
        spot, identity = tables.spots[arrival.slot], tables.identities[arrival.slot]
        _unchain(tables, arrival.slot)
        set_bit(tables.touched, arrival.slot)
        spot.generation, spot.layer = spot.generation + 1, arrival.layer
        tables.cells[arrival.slot] = NO_CELL
        if arrival.layer != tables.round.parked_layer:
            tables.round.moving_slots = max(tables.round.moving_slots, arrival.slot + 1)
            tables.newcomers[tables.round.newcomers % len(tables.newcomers)] = arrival.slot
            tables.round.newcomers += 1
        identity.id, identity.type, identity.owner = arrival.id, arrival.type, arrival.owner
        identity.color, identity.consist = arrival.color, arrival.consist
        tables.extra_values[arrival.slot].beacon = arrival.beacon
        tables.extra_values[arrival.slot].footing = arrival.footing
        tables.extra_values[arrival.slot].line = arrival.line
    for index in range(len(updated)):
        coming, slot = updated[min(index + LEAD, len(updated) - 1)], updated[index]
        prefetch(tables.spots, coming)
        prefetch(tables.published, coming)
        prefetch(tables.cells, coming)
        set_bit(tables.touched, slot)
        tables.published[slot], tables.spots[slot].look = updates[index], updates[index].look
        if updates[index].handle:
            tables.spots[slot].version += 1
            _place(tables, slot, updates[index].x * PLACE_UNIT, updates[index].z * PLACE_UNIT)
    _tell_of_stirs(tables)


@compiler.inner
def set_bit(bits: NDArray[np.uint8], slot: int) -> None:
    bits[slot >> 3] |= 1 << (slot & 7)


@compiler.inner
def has_bit(bits: NDArray[np.uint8], slot: int) -> bool:
    return bits[slot >> 3] >> (slot & 7) & 1 != 0


@compiler.inner
def _note_stir(tables: InterestTables, spot: Row) -> None:
    stir = tables.stirs[min(tables.round.stirs, MOST_STIRS - 1)]
    stir.x, stir.z = spot.x, spot.z
    tables.round.stirs += 1


@compiler.inner
def _tell_of_stirs(tables: InterestTables) -> None:
    count, tables.round.stirs = tables.round.stirs, 0
    for row in range(len(tables.viewpoints) if count else 0):
        viewpoint = tables.viewpoints[row]
        if viewpoint.active and not viewpoint.stirred:
            reach = tables.layers[tables.round.parked_layer].radius * viewpoint.range
            x, z, most, near = np.float32(viewpoint.x), np.float32(viewpoint.z), np.float32(reach * reach), 0
            for index in range(min(count, MOST_STIRS)):
                dx, dz = tables.stirs[index].x - x, tables.stirs[index].z - z
                near += dx * dx + dz * dz < most
            viewpoint.stirred = near > 0 or count > MOST_STIRS


@compiler.inner
def parked_bucket(tables: InterestTables, code: int) -> int:
    return code & (len(tables.parked_buckets) - 1)


@compiler.inner
def _unchain(tables: InterestTables, slot: int) -> None:
    """Takes a slot out of its cell's chain, if it has a parked car."""
    if tables.spots[slot].layer != tables.round.parked_layer or tables.cells[slot] == NO_CELL:
        return
    bucket = parked_bucket(tables, tables.cells[slot])
    before, at = -1, tables.parked_buckets[bucket] - 1
    while at != slot:
        before, at = at, tables.next_parked[at] - 1
    if before < 0:
        tables.parked_buckets[bucket] = tables.next_parked[slot]
    else:
        tables.next_parked[before] = tables.next_parked[slot]


@compiler.entry
def follow_tracks(tables: InterestTables, first: int, end: int, least_layer: int) -> None:
    """Moves some slots' agents along their tracks to the present, if their layer is not below that."""
    for slot in range(first, end):
        track = tables.published[slot]
        if least_layer <= tables.spots[slot].layer < VACANT and (track.speed != 0 or track.accel != 0):
            seconds = ((tables.round.tick - track.tick) & (TICK_WRAP - 1)) / tables.round.tick_rate
            x, _, z, _, _, _ = _extrapolate(track, seconds)
            _place(tables, slot, x, z)


@compiler.entry
def sort_into_grid(tables: InterestTables) -> None:
    starts, tables.round.newcomers = tables.bucket_starts, 0
    for bucket in range(len(starts)):
        starts[bucket] = 0
    for slot in range(tables.round.moving_slots):
        starts[bucket_of(tables, tables.cells[slot])] += 1
    for bucket in range(1, len(starts)):
        starts[bucket] += starts[bucket - 1]
    for slot in range(tables.round.moving_slots):
        bucket = bucket_of(tables, tables.cells[slot])
        starts[bucket] -= 1
        entry = tables.sorted_slots[starts[bucket]]
        entry.slot, entry.x, entry.z = slot, tables.spots[slot].x, tables.spots[slot].z


@compiler.inner
def _place(tables: InterestTables, slot: int, x: float, z: float) -> None:
    spot = tables.spots[slot]
    _unchain(tables, slot)
    spot.x, spot.z = x, z
    layer = tables.layers[spot.layer]
    tables.cells[slot] = cell_code(spot.layer, cell_of(layer, spot.x), cell_of(layer, spot.z))
    if spot.layer == tables.round.parked_layer:
        bucket = parked_bucket(tables, tables.cells[slot])
        tables.next_parked[slot], tables.parked_buckets[bucket] = tables.parked_buckets[bucket], slot + 1
        _note_stir(tables, spot)


@compiler.entry
def place_again(tables: InterestTables) -> None:
    """Files every agent anew, after the cells have changed size."""
    for bucket in range(len(tables.parked_buckets)):
        tables.parked_buckets[bucket] = 0
    for slot in range(tables.round.slots):
        tables.cells[slot] = NO_CELL
        if tables.spots[slot].layer < len(tables.layers):
            _place(tables, slot, tables.spots[slot].x, tables.spots[slot].z)


@compiler.inner
def cell_of(layer: Row, coordinate: float) -> int:
    return math.floor(coordinate * layer.per_cell)


@compiler.inner
def cell_code(layer: int, column: int, row: int) -> int:
    return layer << HASH_BITS | (column * _HASH_X + row) & _HASH_MASK  # a column's cells are neighbours


@compiler.inner
def bucket_of(tables: InterestTables, code: int) -> int:
    """The grid's bucket for a cell. The last one is for vacant slots."""
    if code == NO_CELL:
        return len(tables.bucket_starts) - EXTRA_STARTS
    layer = tables.layers[code >> HASH_BITS]
    return layer.first_bucket + (code & layer.bucket_mask)
