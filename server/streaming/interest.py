"""Once per snapshot and client: review what it knows, scan for what is new, and write what fits."""

import math

import numpy as np
from numpy.typing import NDArray

from lanelife.clients.protocol.records import ENTER, HEADER, LEAVE, LOOK, TRACK, Kind
from lanelife.kernel.jit import Row, prefetch
from lanelife.server.streaming.publish import bucket_of, cell_code, cell_of
from lanelife.server.streaming.tables import BANDS, Board, compiler

HYSTERESIS = 1.1  # an agent leaves this much further out than it enters
NEAR = 150.0  # metres within which nothing is thinned
SCAN_EVERY = 4  # snapshots; agents arrive at the rim or out of sight, where a moment's delay is not seen
RESCAN_METRES = 20.0
BAND_METRES = 4.0  # band n starts at n² times this
MAX_PUT_OFF = 40  # snapshots, after which a stale agent is taken away
SQUEEZE, RELAX = 0.95, 1.002

_SNAPSHOT = int(Kind.SNAPSHOT)
_HEADER, _LEAVE, _ENTER, _TRACK, _LOOK = (kind.itemsize for kind in (HEADER, LEAVE, ENTER, TRACK, LOOK))
MOST_BYTES_PER_HANDLE = _LEAVE + _ENTER + _TRACK


@compiler.entry
def write_snapshots(board: Board, seats: NDArray[np.intp]) -> int:
    """Fills `out` for as many of the seats as there is room for, and returns how many those are."""
    at, now = 0, board.round
    for index in range(len(seats)):
        watcher = board.watchers[seats[index]]
        if at + _HEADER + now.max_visible * MOST_BYTES_PER_HANDLE > len(board.out):
            return index
        _build(board, seats[index])
        start, at = at, _write(board, watcher, at)
        watcher.end, watcher.credit = at, watcher.credit - (at - start)
    return len(seats)


@compiler.inner
def _build(board: Board, seat: int) -> None:
    now, watcher = board.round, board.watchers[seat]
    now.stamp += 1
    now.changes = now.free = now.leaves = now.enters = now.tracks = now.looks = 0
    for band in range(BANDS):
        board.band_bytes[band] = 0
    _set_radii(board, seat)
    # By place and not by seat, so that two clients on one spot learn of an agent together.
    turn = now.number + math.floor(watcher.x / NEAR) + math.floor(watcher.z / NEAR)
    _review_known(board, seat, turn % now.far_every == 0)
    moved = abs(watcher.x - watcher.scanned_x) + abs(watcher.z - watcher.scanned_z) > RESCAN_METRES
    if moved or watcher.behind or turn % (SCAN_EVERY * now.far_every) == 0:
        watcher.scanned_x, watcher.scanned_z, watcher.behind = watcher.x, watcher.z, False
        for layer in range(len(board.layers)):
            _scan_layer(board, watcher, layer)
    _emit_within_budget(board, seat)


@compiler.inner
def _set_radii(board: Board, seat: int) -> None:
    watcher = board.watchers[seat]
    watcher.squeeze = min(1.0, watcher.squeeze * RELAX)
    for index in range(len(board.layers)):
        layer = board.layers[index]
        radius = layer.radius * watcher.range * watcher.squeeze
        shown = radius > 0 and not board.hidden[seat * len(board.layers) + index]
        layer.enter = radius * radius if shown else -1.0
        layer.leave = layer.enter * HYSTERESIS * HYSTERESIS


@compiler.inner
def _distance_squared(watcher: Row, spot: Row) -> float:
    return (spot.x - watcher.x) ** 2 + (spot.z - watcher.z) ** 2


@compiler.inner
def _review_known(board: Board, seat: int, far_too: bool) -> None:
    now, watcher = board.round, board.watchers[seat]
    for handle in range(watcher.handles - 1, -1, -1):
        known = board.known[seat * now.max_visible + handle]
        if known.slot >= 0:
            spot = board.spots[known.slot]
            distance = _distance_squared(watcher, spot)
            replaced = spot.generation != known.generation
            if replaced or distance > board.layers[spot.layer].leave or known.put_off > MAX_PUT_OFF:
                # A car that a player takes over leaves and enters in one snapshot, so that it never fades.
                watcher.behind |= replaced and spot.layer == len(board.layers) - 1
                _emit_leave(board, watcher, known, handle)
            else:
                board.marks[known.slot] = now.stamp
                changed = spot.version != known.version or spot.look != known.look
                if changed and (far_too or distance < NEAR * NEAR):
                    _note_change(board, known.slot, handle, distance)
        if known.slot < 0:
            board.free_handles[now.free] = handle
            now.free += 1


@compiler.inner
def _scan_layer(board: Board, watcher: Row, index: int) -> None:
    layer = board.layers[index]
    if layer.enter < 0:
        return
    radius = math.sqrt(layer.enter)
    for column in range(cell_of(layer, watcher.x - radius), cell_of(layer, watcher.x + radius) + 1):
        for row in range(cell_of(layer, watcher.z - radius), cell_of(layer, watcher.z + radius) + 1):
            bucket = bucket_of(board, cell_code(index, column, row))
            for position in range(board.bucket_starts[bucket], board.bucket_starts[bucket + 1]):
                slot = board.sorted_slots[position]
                if board.marks[slot] != board.round.stamp:
                    spot = board.spots[slot]
                    distance = _distance_squared(watcher, spot)
                    if spot.layer == index and distance <= layer.enter:
                        board.marks[slot] = board.round.stamp
                        _note_change(board, slot, -1, distance)


@compiler.inner
def _cost(handle: int) -> int:
    return _TRACK if handle >= 0 else _ENTER + _TRACK


@compiler.inner
def _note_change(board: Board, slot: int, handle: int, distance_squared: float) -> None:
    change = board.changes[board.round.changes]
    board.round.changes += 1
    change.slot, change.handle = slot, handle
    prefetch(board.published, slot)
    change.band = min(BANDS - 1, int(math.sqrt(math.sqrt(distance_squared) / BAND_METRES)))
    board.band_bytes[change.band] += _cost(handle)


@compiler.inner
def _emit_within_budget(board: Board, seat: int) -> None:
    now, watcher = board.round, board.watchers[seat]
    room = now.max_visible - watcher.visible
    budget = watcher.credit - _HEADER - now.leaves * _LEAVE
    for band in range(BANDS):  # the nearest bands take their share first
        board.band_bytes[band] = max(0, min(board.band_bytes[band], budget))
        budget -= board.band_bytes[band]
    crowded = False
    for index in range(now.changes):
        change = board.changes[index]
        if board.band_bytes[change.band] < _cost(change.handle):
            watcher.behind = True
            if change.handle >= 0:
                board.known[seat * now.max_visible + change.handle].put_off += 1
        elif change.handle < 0 and now.enters == room:
            crowded = True
        else:
            board.band_bytes[change.band] -= _cost(change.handle)
            _emit_change(board, seat, change)
    if crowded:
        watcher.squeeze, watcher.behind = watcher.squeeze * SQUEEZE, True


@compiler.inner
def _emit_change(board: Board, seat: int, change: Row) -> None:
    now, spot = board.round, board.spots[change.slot]
    handle = change.handle if change.handle >= 0 else _emit_enter(board, seat, change.slot)
    known = board.known[seat * now.max_visible + handle]
    if change.handle < 0 or spot.version != known.version:
        board.tracks[now.tracks] = board.published[change.slot]
        board.tracks[now.tracks].handle, board.tracks[now.tracks].look = handle, spot.look
        now.tracks += 1
    else:
        board.looks[now.looks].handle, board.looks[now.looks].look = handle, spot.look
        now.looks += 1
    known.slot, known.generation = change.slot, spot.generation
    known.version, known.look, known.put_off = spot.version, spot.look, 0


@compiler.inner
def _emit_enter(board: Board, seat: int, slot: int) -> int:
    now, watcher = board.round, board.watchers[seat]
    if now.free:
        now.free -= 1
        handle = board.free_handles[now.free]
    else:
        handle = watcher.handles
        watcher.handles += 1
    board.enters[now.enters] = board.identities[slot]
    board.enters[now.enters].handle = handle
    now.enters += 1
    watcher.visible += 1
    return handle


@compiler.inner
def _emit_leave(board: Board, watcher: Row, known: Row, handle: int) -> None:
    board.leaves[board.round.leaves].handle = handle
    board.round.leaves += 1
    known.slot = -1
    watcher.visible -= 1


@compiler.inner
def _write(board: Board, watcher: Row, at: int) -> int:
    now, header = board.round, board.header
    header.kind, header.reset, header.pace, header.tick = _SNAPSHOT, watcher.sequence == 0, now.pace, now.tick
    header.leaves, header.enters, header.tracks, header.looks = now.leaves, now.enters, now.tracks, now.looks
    watcher.sequence += 1
    header.sequence = watcher.sequence
    at = _append(board, at, board.header_bytes, _HEADER)
    at = _append(board, at, board.leaves_bytes, now.leaves * _LEAVE)
    at = _append(board, at, board.enters_bytes, now.enters * _ENTER)
    at = _append(board, at, board.tracks_bytes, now.tracks * _TRACK)
    return _append(board, at, board.looks_bytes, now.looks * _LOOK)


@compiler.inner
def _append(board: Board, at: int, source: NDArray[np.uint8], count: int) -> int:
    for index in range(count):
        board.out[at + index] = source[index]
    return at + count
