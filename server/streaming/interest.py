"""Writes each client's snapshot: reviews what it knows, scans for what is new, and sends what fits."""

import math

import numpy as np
from numpy.typing import NDArray

from lanelife.clients.protocol.records import (
    ENTER,
    EXTRA,
    EXTRA_COUNT,
    HEADER,
    LEAVE,
    LOOK,
    MOST_EXTRAS,
    TRACK,
    Extra,
    Kind,
)
from lanelife.kernel.jit import Row, prefetch, prefetch_line, touch
from lanelife.server.link.frames import HYSTERESIS
from lanelife.server.streaming.grid import (
    PARKED_METRES,
    bucket_of,
    cell_code,
    cell_of,
    has_bit,
    parked_bucket,
    set_bit,
)
from lanelife.server.streaming.tables import BANDS, STANDS, VACANT, InterestTables, compiler

NEAR = 150.0  # metres within which nothing is thinned
SCAN_EVERY = 4  # snapshots; agents arrive at the rim or out of sight, where a moment's delay is not seen
REVIEW_EVERY = 8  # snapshots, for those that have left the range on the track that they had
RESCAN_METRES = 20.0
BAND_METRES = 4.0  # band n starts at n² times this
MAX_PUT_OFF = 40  # snapshots, after which a stale agent is taken away
FETCHED_LINES = 8  # at the start of a run, after which the processor sees the pattern
ENTRIES_PER_LINE = 5  # of the grid, in a cache line
SQUEEZE, RELAX = 0.95, 1.002

_SNAPSHOT, _BEACON, _FOOTING = int(Kind.SNAPSHOT), int(Extra.BEACON), int(Extra.FOOTING)
_LINE, _WORD, _LOW_WORD = int(Extra.LINE), np.uint64(32), np.uint64(2**32 - 1)
_EXTRA, _EXTRA_COUNT = EXTRA.itemsize, EXTRA_COUNT.itemsize
_HEADER, _LEAVE, _ENTER, _TRACK, _LOOK = (kind.itemsize for kind in (HEADER, LEAVE, ENTER, TRACK, LOOK))
MOST_BYTES_PER_HANDLE = _LEAVE + _ENTER + _TRACK + _EXTRA * MOST_EXTRAS


@compiler.entry
def write_snapshots(tables: InterestTables, rows: NDArray[np.intp]) -> int:
    """Fills `out` for as many of the clients' rows as there is room for, and returns how many those are."""
    at, now = 0, tables.round
    for index in range(len(rows)):
        viewpoint = tables.viewpoints[rows[index]]
        if at + _HEADER + _EXTRA_COUNT + now.max_visible * MOST_BYTES_PER_HANDLE > len(tables.out):
            return index
        coming = rows[min(index + 1, len(rows) - 1)]
        for line in range(FETCHED_LINES):
            prefetch_line(tables.known_slots, coming * now.max_visible, line)
        _build(tables, rows[index])
        start, at = at, _write(tables, viewpoint, at)
        viewpoint.end, viewpoint.credit = at, viewpoint.credit - (at - start)
    return len(rows)


@compiler.inner
def _build(tables: InterestTables, row: int) -> None:
    now, viewpoint = tables.round, tables.viewpoints[row]
    now.changes = now.free = now.leaves = now.enters = now.tracks = now.looks = now.extras = 0
    for band in range(BANDS):
        tables.band_bytes[band] = 0
    _set_radii(tables, row)
    # By place and not by client, so that two clients on one spot learn of an agent together.
    turn = now.number + math.floor(viewpoint.x / NEAR) + math.floor(viewpoint.z / NEAR)
    # Parked cars need a look only when the camera has moved or one of them has come.
    drift = (viewpoint.x - viewpoint.parked_x) ** 2 + (viewpoint.z - viewpoint.parked_z) ** 2
    parked_too = viewpoint.stirred or viewpoint.behind or drift > PARKED_METRES * PARKED_METRES
    moved = abs(viewpoint.x - viewpoint.scanned_x) + abs(viewpoint.z - viewpoint.scanned_z) > RESCAN_METRES
    scans = moved or viewpoint.behind or turn % (SCAN_EVERY * now.far_every) == 0
    far_too = turn % now.far_every == 0
    has_missed = viewpoint.round != now.number - 1 or (far_too and viewpoint.thinned)
    viewpoint.round, viewpoint.thinned = now.number, not far_too
    # Most of the time, a client that lacks nothing need only hear of what has just changed.
    is_current = not has_missed and viewpoint.sight == math.inf
    is_current &= not (moved or viewpoint.behind or turn % REVIEW_EVERY == 0)
    _review_known(tables, row, not is_current, far_too, parked_too or has_missed)
    if scans or viewpoint.behind or parked_too:
        _scan(tables, row, scans or viewpoint.behind, parked_too)
    _emit_within_budget(tables, row)


@compiler.inner
def _scan(tables: InterestTables, row: int, moving_too: bool, parked_too: bool) -> None:
    """Notes the agents in range that a client does not know."""
    now, viewpoint = tables.round, tables.viewpoints[row]
    for layer in range(len(tables.layers) * moving_too):
        if layer != now.parked_layer:
            _scan_layer(tables, viewpoint, layer, True)
    slots = tables.known_slots[row * now.max_visible : row * now.max_visible + viewpoint.handles]
    for handle in range(len(slots) - 1, -1, -1):
        if slots[handle] >= 0:
            set_bit(tables.marks, slots[handle])
        else:
            tables.free_handles[now.free] = handle
            now.free += 1
    # A car that has just pulled out must not be missing until the grid is next sorted.
    for index in range(min(now.newcomers, len(tables.newcomers)) * viewpoint.behind):
        slot = tables.newcomers[index]
        if tables.spots[slot].layer < len(tables.layers):
            _consider(tables, viewpoint, tables.spots[slot].layer, slot)
    if moving_too:
        viewpoint.scanned_x, viewpoint.scanned_z, viewpoint.behind = viewpoint.x, viewpoint.z, False
    if parked_too:
        viewpoint.parked_x, viewpoint.parked_z, viewpoint.stirred = viewpoint.x, viewpoint.z, False
    for layer in range(len(tables.layers)):
        if parked_too if layer == now.parked_layer else moving_too:
            _scan_layer(tables, viewpoint, layer, False)
    for handle in range(len(slots)):
        tables.marks[max(slots[handle], 0) >> 3] = 0
    for index in range(now.changes):
        tables.marks[tables.changes[index].slot >> 3] = 0


@compiler.inner
def _set_radii(tables: InterestTables, row: int) -> None:
    viewpoint = tables.viewpoints[row]
    viewpoint.squeeze = min(1.0, viewpoint.squeeze * RELAX)
    for index in range(len(tables.layers)):
        layer = tables.layers[index]
        radius = layer.radius * viewpoint.range * viewpoint.squeeze
        if viewpoint.sight < math.inf:  # traffic beyond its own rings would show where others have theirs
            is_bodies = index == len(tables.layers) - 1
            radius = min(radius, viewpoint.sight / HYSTERESIS if is_bodies else layer.radius)
        shown = radius > 0 and not tables.hidden[row * len(tables.layers) + index]
        layer.enter = radius * radius if shown else -1.0
        layer.leave = layer.enter * HYSTERESIS * HYSTERESIS


@compiler.inner
def _distance_squared(viewpoint: Row, spot: Row) -> float:
    return (spot.x - viewpoint.x) ** 2 + (spot.z - viewpoint.z) ** 2


@compiler.inner
def _review_known(tables: InterestTables, row: int, in_full: bool, far_too: bool, parked_too: bool) -> None:
    viewpoint, first, count = tables.viewpoints[row], row * tables.round.max_visible, 0
    # First with no branches, so that their rows can be fetched together.
    if in_full or parked_too:
        for handle in range(viewpoint.handles):
            slot, stands = tables.known_slots[first + handle], tables.known[first + handle].put_off == STANDS
            tables.reviewed[count] = handle
            count += (slot >= 0) & (
                has_bit(tables.touched, max(slot, 0)) | (parked_too if stands else in_full)
            )
    else:
        for handle in range(viewpoint.handles):
            tables.reviewed[count] = handle
            count += has_bit(tables.touched, max(tables.known_slots[first + handle], 0))
    for index in range(count):
        touch(tables.spots, tables.known_slots[first + tables.reviewed[index]], 0)
        touch(tables.known, first + tables.reviewed[index], 0)
    for index in range(count):
        if tables.known_slots[first + tables.reviewed[index]] >= 0:
            _review(tables, viewpoint, first, tables.reviewed[index], far_too)


@compiler.inner
def _review(tables: InterestTables, viewpoint: Row, first: int, handle: int, far_too: bool) -> None:
    """`first` is the client's first row among those that it knows."""
    slot, known = tables.known_slots[first + handle], tables.known[first + handle]
    spot = tables.spots[slot]
    distance, replaced = _distance_squared(viewpoint, spot), spot.generation != known.generation
    if replaced or distance > tables.layers[spot.layer].leave or MAX_PUT_OFF < known.put_off < STANDS:
        # One that a player takes over, or whose extras change, leaves and enters in one snapshot.
        # So does one that pulls out, which also changes its slot.
        reach = NEAR * NEAR if known.put_off == STANDS else -1.0
        reach = reach if spot.layer == VACANT else tables.layers[spot.layer].leave
        viewpoint.behind |= replaced and distance <= reach
        _emit_leave(tables, viewpoint, first, handle)
    elif (spot.version != known.version or spot.look != known.look) and (far_too or distance < NEAR * NEAR):
        _note_change(tables, slot, handle, distance)


@compiler.inner
def _scan_layer(tables: InterestTables, viewpoint: Row, index: int, only_fetches: bool) -> None:
    """Goes through the columns of cells that reach within a layer's radius."""
    layer = tables.layers[index]
    if layer.enter < 0:
        return
    radius = math.sqrt(layer.enter)
    for column in range(cell_of(layer, viewpoint.x - radius), cell_of(layer, viewpoint.x + radius) + 1):
        gap = max(abs(viewpoint.x * layer.per_cell - column - 0.5) - 0.5, 0.0) / layer.per_cell
        half_chord = math.sqrt(max(layer.enter - gap * gap, 0.0))
        line, end = cell_of(layer, viewpoint.z - half_chord), cell_of(layer, viewpoint.z + half_chord) + 1
        while line < end:
            code, cells = cell_code(index, column, line), 1
            if index == tables.round.parked_layer:
                _walk_chain(tables, viewpoint, parked_bucket(tables, code))
            else:  # a column's buckets follow each other, until they wrap round
                cells = min(end - line, layer.bucket_mask + 1 - (code & layer.bucket_mask))
                bucket = bucket_of(tables, code)
                first, last = tables.bucket_starts[bucket], tables.bucket_starts[bucket + cells]
                if only_fetches:
                    for ahead in range(min((last - first) // ENTRIES_PER_LINE + 1, FETCHED_LINES)):
                        prefetch_line(tables.sorted_slots, first, ahead)
                else:
                    _scan_run(tables, viewpoint, index, first, last)
            line += cells


@compiler.inner
def _walk_chain(tables: InterestTables, viewpoint: Row, bucket: int) -> None:
    slot = tables.parked_buckets[bucket] - 1
    while slot >= 0:
        _consider(tables, viewpoint, tables.round.parked_layer, slot)
        slot = tables.next_parked[slot] - 1


@compiler.inner
def _scan_run(tables: InterestTables, viewpoint: Row, layer: int, first: int, end: int) -> None:
    x, z, most = viewpoint.x, viewpoint.z, tables.layers[layer].enter
    for position in range(first, end):
        entry = tables.sorted_slots[position]
        is_near = (entry.x - x) * (entry.x - x) + (entry.z - z) * (entry.z - z) <= most
        if is_near > has_bit(tables.marks, entry.slot):  # one branch, which is seldom taken
            _consider(tables, viewpoint, layer, entry.slot)


@compiler.inner
def _consider(tables: InterestTables, viewpoint: Row, layer: int, slot: int) -> None:
    if not has_bit(tables.marks, slot):
        spot = tables.spots[slot]
        distance = _distance_squared(viewpoint, spot)
        if spot.layer == layer and distance <= tables.layers[layer].enter:
            set_bit(tables.marks, slot)
            _note_change(tables, slot, -1, distance)


@compiler.inner
def _cost(handle: int) -> int:
    return _TRACK if handle >= 0 else _ENTER + _TRACK


@compiler.inner
def _note_change(tables: InterestTables, slot: int, handle: int, distance_squared: float) -> None:
    change = tables.changes[tables.round.changes]
    tables.round.changes += 1
    change.slot, change.handle = slot, handle
    prefetch(tables.published, slot)
    if handle < 0:
        prefetch(tables.identities, slot)
        prefetch(tables.extra_values, slot)
    change.band = min(BANDS - 1, int(math.sqrt(math.sqrt(distance_squared) / BAND_METRES)))
    tables.band_bytes[change.band] += _cost(handle)


@compiler.inner
def _emit_within_budget(tables: InterestTables, row: int) -> None:
    now, viewpoint = tables.round, tables.viewpoints[row]
    room = now.max_visible - viewpoint.visible
    budget = viewpoint.credit - _HEADER - now.leaves * _LEAVE
    for band in range(BANDS):  # the nearest bands take their share first
        tables.band_bytes[band] = max(0, min(tables.band_bytes[band], budget))
        budget -= tables.band_bytes[band]
    crowded = False
    for index in range(now.changes):
        change = tables.changes[index]
        if tables.band_bytes[change.band] < _cost(change.handle):
            viewpoint.behind = True
            if change.handle >= 0 and tables.spots[change.slot].layer != now.parked_layer:
                tables.known[row * now.max_visible + change.handle].put_off += 1
        elif change.handle < 0 and now.enters == room:
            crowded = True
        else:
            tables.band_bytes[change.band] -= _cost(change.handle)
            _emit_change(tables, row, change)
    if crowded:
        viewpoint.squeeze, viewpoint.behind = viewpoint.squeeze * SQUEEZE, True


@compiler.inner
def _emit_change(tables: InterestTables, row: int, change: Row) -> None:
    now, spot = tables.round, tables.spots[change.slot]
    handle = change.handle if change.handle >= 0 else _emit_enter(tables, row, change.slot)
    known = tables.known[row * now.max_visible + handle]
    if change.handle < 0 or spot.version != known.version:
        tables.tracks[now.tracks] = tables.published[change.slot]
        tables.tracks[now.tracks].handle, tables.tracks[now.tracks].look = handle, spot.look
        now.tracks += 1
    else:
        tables.looks[now.looks].handle, tables.looks[now.looks].look = handle, spot.look
        now.looks += 1
    tables.known_slots[row * now.max_visible + handle], known.generation = change.slot, spot.generation
    known.version, known.look, known.put_off = (
        spot.version,
        spot.look,
        STANDS * (spot.layer == now.parked_layer),
    )


@compiler.inner
def _emit_enter(tables: InterestTables, row: int, slot: int) -> int:
    now, viewpoint = tables.round, tables.viewpoints[row]
    if now.free:
        now.free -= 1
        handle = tables.free_handles[now.free]
    else:
        handle = viewpoint.handles
        viewpoint.handles += 1
    tables.enters[now.enters] = tables.identities[slot]
    tables.enters[now.enters].handle = handle
    now.enters += 1
    viewpoint.visible += 1
    if viewpoint.tolerant:
        _emit_extra(tables, handle, _BEACON, tables.extra_values[slot].beacon)
        _emit_extra(tables, handle, _FOOTING, tables.extra_values[slot].footing)
        _emit_extra(tables, handle, _LINE, tables.extra_values[slot].line & _LOW_WORD)
        _emit_extra(tables, handle, _LINE, tables.extra_values[slot].line >> _WORD)
    return handle


@compiler.inner
def _emit_extra(tables: InterestTables, handle: int, kind: int, value: int) -> None:
    if value:
        extra = tables.extras[tables.round.extras]
        extra.handle, extra.kind, extra.value = handle, kind, value
        tables.round.extras += 1


@compiler.inner
def _emit_leave(tables: InterestTables, viewpoint: Row, first: int, handle: int) -> None:
    tables.leaves[tables.round.leaves].handle = handle
    tables.round.leaves += 1
    tables.known_slots[first + handle] = -1
    viewpoint.visible -= 1


@compiler.inner
def _write(tables: InterestTables, viewpoint: Row, at: int) -> int:
    now, header = tables.round, tables.header
    header.kind, header.reset, header.pace, header.tick = (
        _SNAPSHOT,
        viewpoint.sequence == 0,
        now.pace,
        now.tick,
    )
    header.leaves, header.enters, header.tracks, header.looks = now.leaves, now.enters, now.tracks, now.looks
    viewpoint.sequence += 1
    header.sequence = viewpoint.sequence
    at = _append(tables, at, tables.header_bytes, _HEADER)
    at = _append(tables, at, tables.leaves_bytes, now.leaves * _LEAVE)
    at = _append(tables, at, tables.enters_bytes, now.enters * _ENTER)
    at = _append(tables, at, tables.tracks_bytes, now.tracks * _TRACK)
    at = _append(tables, at, tables.looks_bytes, now.looks * _LOOK)
    if not now.extras:
        return at
    for index in range(_EXTRA_COUNT):
        tables.out[at + index] = now.extras >> 8 * index & 0xFF
    return _append(tables, at + _EXTRA_COUNT, tables.extras_bytes, now.extras * _EXTRA)


@compiler.inner
def _append(tables: InterestTables, at: int, source: NDArray[np.uint8], count: int) -> int:
    out = tables.out[at : at + count]
    for index in range(count):
        out[np.uint64(index)] = source[index]
    return at + count
