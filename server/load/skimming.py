"""Counts what a load's clients are sent, in compiled code, and reads no more of it than that takes."""

import time

import numpy as np
from attrs import Factory, define
from numpy.typing import NDArray

from lanelife.clients.protocol import codec, records
from lanelife.clients.protocol.messages import DropChunks, Event, Roster
from lanelife.kernel.jit import Row, Table, Tables, load
from lanelife.server.load.compiling import compiler

SNAPSHOT = int(records.Kind.SNAPSHOT)
HANDLES = 1 << 16
MOST_TICKS = 1 << 16  # snapshots in one go
CHUNK_SLOTS, TELLING_BYTES = 1 << 18, 64  # a chunk's first bytes have its key
TYPE_BYTES = 13  # at the start of a map, which tell its type
_UNREAD = DropChunks(()), Roster(), Event("", 0)
_FOOTING, _LENT = int(records.Extra.FOOTING), int(records.Footing.LENT)
_HEADER, _EXTRA, _EXTRA_COUNT = (
    each.itemsize for each in (records.HEADER, records.EXTRA, records.EXTRA_COUNT)
)
_LEAVE, _ENTER, _TRACK, _LOOK = (each.itemsize for each in records.SECTIONS)

SEAT = np.dtype(
    [
        ("sequence", "i8"),  # of its last snapshot
        ("handles", "i4"),
        ("props", "i4"),  # of those, with parked cars, which do not count as visible
        # The rest is for exchanging.py.
        ("socket", "i8"),
        ("heard", "f8"),
        ("turns", "i8"),
        ("may_read", "?"),  # it is between two messages
        ("may_report", "?"),
        ("is_steady", "?"),  # it has nothing to do but those
    ],
    align=True,
)


class SkimTables(Tables):
    counts = Table([(name, "i8") for name in ("visible", "bytes", "map_bytes", "ticks")], single=True)
    ticks = Table("i8")
    seats = Table(SEAT)
    props = Table("u1")  # for each seat, a bit for each handle
    chunks = Table("i8")  # fingerprints of those that have been read
    unread = Table("i8")  # and of the types that matter to no client of a load
    # Scratch for one record. Each `_bytes` table is a view of the one before it.
    header = Table(records.HEADER, single=True)
    header_bytes = Table("u1")
    extra = Table(records.EXTRA, single=True)
    extra_bytes = Table("u1")


@define
class Tally:
    """What some clients have received."""

    visible: int = 0  # summed over the snapshots
    bytes: int = 0  # all but the map
    map_bytes: int = 0
    ticks: list[int] = Factory(list)  # of the snapshots
    arrivals: list[float] = Factory(list)  # when each had been read


class Seats:
    """The state of some clients, by number, and their tally. `chunks` may be shared with other seats."""

    def __init__(self, chunks: NDArray[np.int64]) -> None:
        self.tables = tables = SkimTables(ticks=np.zeros(MOST_TICKS, np.int64), chunks=chunks)
        tables.header_bytes, tables.extra_bytes = tables.header.view(np.uint8), tables.extra.view(np.uint8)
        tables.unread = [_fingerprint_of(_array(codec.encode(each)[:TYPE_BYTES])) for each in _UNREAD]
        self._counts, self._tally = tables.counts[0], Tally()

    def warm_up(self) -> None:
        load(_skim_one, self.tables, 0, _array(b""))

    def open(self, number: int) -> None:
        if number >= len(self.tables.seats):
            self.tables.grow(["seats"], 2 * number + 1)
            self.tables.grow(["props"], len(self.tables.seats) * HANDLES // 8)
        self.tables.seats[number] = 0

    def skim(self, number: int, data: bytes) -> bool:
        """Counts a message, unless it needs reading. Returns whether it has."""
        is_counted = _skim_one(self.tables, number, _array(data))
        self.note_arrivals()
        return is_counted

    def count(self, data: bytes, *, is_chunk: bool) -> None:
        """Counts a message that has been read. No client reads that chunk again."""
        self._counts["map_bytes" if is_chunk else "bytes"] += len(data)
        if is_chunk:
            fingerprint = _fingerprint_of(_array(data))
            self.tables.chunks[fingerprint % CHUNK_SLOTS] = fingerprint

    def note_arrivals(self) -> None:
        """Takes now as the time at which the snapshots since the last call were read."""
        if count := int(self._counts["ticks"]):
            self._counts["ticks"] = 0
            self._tally.ticks += self.tables.ticks[:count].tolist()
            self._tally.arrivals += [time.perf_counter()] * count

    def take_tally(self) -> Tally:
        """Returns the counts, and starts afresh."""
        tally, self._tally = self._tally, Tally()
        tally.visible, tally.bytes, tally.map_bytes, _ = self._counts.item()
        self.tables.counts[0] = 0
        return tally


def _array(data: bytes) -> NDArray[np.uint8]:
    return np.frombuffer(bytearray(data), np.uint8)  # writable, or it would be compiled for twice


@compiler.entry
def _skim_one(tables: SkimTables, number: int, data: NDArray[np.uint8]) -> bool:
    return skim(tables, number, data, 0, len(data))


@compiler.entry
def _fingerprint_of(data: NDArray[np.uint8]) -> int:
    return _fingerprint(data, 0, len(data))


@compiler.inner
def skim(tables: SkimTables, number: int, data: NDArray[np.uint8], start: int, end: int) -> bool:
    """Counts the message between two offsets, unless it needs reading. Returns whether it has."""
    counts = tables.counts
    if data[start] == SNAPSHOT:
        if counts.ticks == len(tables.ticks):
            return False
        _skim_snapshot(tables, number, data, start, end)
        counts.bytes += end - start
        return True
    kind = _fingerprint(data, start, min(start + TYPE_BYTES, end))
    for index in range(len(tables.unread)):
        if kind == tables.unread[index]:
            counts.bytes += end - start
            return True
    fingerprint = _fingerprint(data, start, end)
    is_known = tables.chunks[fingerprint % CHUNK_SLOTS] == fingerprint
    counts.map_bytes += (end - start) * is_known
    return is_known


@compiler.inner
def _fingerprint(data: NDArray[np.uint8], start: int, end: int) -> int:
    """A hash of a message's size and its first bytes, after Fowler, Noll and Vo."""
    mixed = end - start
    for at in range(start, min(start + TELLING_BYTES, end)):
        mixed = (mixed ^ data[at]) * 0x100000001B3
    return mixed


@compiler.inner
def _skim_snapshot(tables: SkimTables, number: int, data: NDArray[np.uint8], start: int, end: int) -> None:
    header, extra, seat, counts = tables.header, tables.extra, tables.seats[number], tables.counts
    _load(tables.header_bytes, data, start)
    at, first_prop = start + _HEADER, number * HANDLES
    if header.reset:
        for byte in range(first_prop // 8, (first_prop + HANDLES) // 8):
            tables.props[byte] = 0
        seat.handles = seat.props = 0
    for _ in range(header.leaves):
        _mark_prop(tables, seat, first_prop + data[at] + 256 * data[at + 1], False)
        at += _LEAVE
    at += header.enters * _ENTER + header.tracks * _TRACK + header.looks * _LOOK + _EXTRA_COUNT
    while at + _EXTRA <= end:
        _load(tables.extra_bytes, data, at)
        if extra.kind == _FOOTING and extra.value != _LENT:
            _mark_prop(tables, seat, first_prop + extra.handle, True)
        at += _EXTRA
    seat.sequence, seat.handles = header.sequence, seat.handles + header.enters - header.leaves
    counts.visible += seat.handles - seat.props
    tables.ticks[counts.ticks] = header.tick
    counts.ticks += 1


@compiler.inner
def _mark_prop(tables: SkimTables, seat: Row, bit: int, is_prop: bool) -> None:
    change = is_prop - (tables.props[bit >> 3] >> (bit & 7) & 1)
    seat.props += change
    tables.props[bit >> 3] += change << (bit & 7)


@compiler.inner
def _load(record: NDArray[np.uint8], data: NDArray[np.uint8], start: int) -> None:
    for index in range(len(record)):
        record[index] = data[start + index]
