"""Reads reports and sends snapshots in compiled code, for the ZeroMQ connections that are doing nothing else.

Python would cost as much again as the system does. Whatever is unusual goes back to the connection as the
bytes that were read or not sent, so a peer cannot tell which way it was served.
"""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lanelife.clients.protocol import records
from lanelife.kernel.jit import Compiler, Row, Table, Tables
from lanelife.server.transports import zmtp
from lanelife.server.transports.foreign import address_of, box, open_box, receive, send
from lanelife.server.transports.zmtp import LONG, LONG_HEAD, LONGEST_SHORT, SHORT_HEAD

compiler = Compiler(Path(__file__).parent, str(records.__file__))

MOST_REPORTS = 16  # in one read, which is no more than any connection's turn
KEY_BYTES = 32
_REPORT, _REPORT_BYTES = int(records.Kind.REPORT), records.REPORT.itemsize
# libsodium pads a plain text at its start, so that it lies at the same offset as in its MESSAGE.
_NAME, _OVERHEAD, _NONCE_BYTES = tuple(zmtp.MESSAGE), zmtp.MESSAGE_OVERHEAD, zmtp.NONCE_BYTES
_NONCE_AT, _PURPOSE_BYTES = len(_NAME), len(zmtp.FROM_CLIENT)
_READ_BYTES = MOST_REPORTS * (SHORT_HEAD + _REPORT_BYTES)
_BYTE = np.uint64(8)

LINE = np.dtype(
    [
        ("socket", "i8"),
        ("nonces", "u8", 2),  # the last that was sent, and the last that was received
        ("key", "u1", KEY_BYTES),
        ("is_sealed", "?"),
        ("may_read", "?"),  # its connection is between two messages
        ("may_write", "?"),  # and has nothing unsent
    ],
    align=True,
)
LEFT = np.dtype([("row", "i8"), ("start", "i8"), ("end", "i8")])  # bytes that are left to a connection


class _Tables(Tables):
    lines = Table(LINE)
    left = Table(LEFT)
    inbox = Table("u1")
    # The rows that have reported in one read, how often, and the newest report of each.
    rows = Table(np.intp)
    counts = Table(np.intp)
    reports = Table("u1")
    # Scratch for one message.
    frame = Table("u1")
    plain = Table("u1")
    client_nonce = Table("u1")
    server_nonce = Table("u1")


class FastPath:
    """A line for each row of a gateway's streams.

    A connection puts itself on one, and keeps it up to date.
    """

    def __init__(self, rows: int, message_bytes: int) -> None:
        self._tables = _Tables(
            lines=np.zeros(rows, LINE),
            left=np.zeros(rows, LEFT),
            inbox=np.zeros(rows * _READ_BYTES, np.uint8),
            rows=np.zeros(rows, np.intp),
            counts=np.zeros(rows, np.intp),
            reports=np.zeros(rows * _REPORT_BYTES, np.uint8),
            frame=np.zeros(LONG_HEAD + _OVERHEAD + message_bytes, np.uint8),
            plain=np.zeros(_OVERHEAD + max(message_bytes, _REPORT_BYTES), np.uint8),
            client_nonce=bytearray(zmtp.FROM_CLIENT + bytes(_NONCE_BYTES)),
            server_nonce=bytearray(zmtp.FROM_SERVER + bytes(_NONCE_BYTES)),
        )
        self.lines: NDArray[np.void] = self._tables.lines
        self.connections: dict[int, Any] = {}  # by row; each has `write`

    def warm_up(self) -> None:
        """Compiles, or loads compiled code, before any client waits for it."""
        none = np.zeros(0, np.intp)
        self.read([])
        _send_all(self._tables, none, np.zeros(0, np.uint8), none, none)

    def read(self, rows: list[int]) -> tuple[tuple[Any, Any, Any], list[tuple[Any, bytes]]]:
        """Reads some rows' sockets.

        It returns what `Listener.reported` takes, and each connection that must go on from some bytes.
        """
        tables = self._tables
        count, left = _read_all(tables, np.array(rows, np.intp))
        reported = tables.rows[:count], tables.counts[:count], tables.reports[: count * _REPORT_BYTES]
        return reported, [
            (self.connections[row], tables.inbox[start:end].tobytes())
            for row, start, end in tables.left[:left].tolist()
        ]

    def send(
        self,
        rows: NDArray[np.intp],
        data: NDArray[np.uint8],
        starts: NDArray[np.intp],
        ends: NDArray[np.intp],
    ) -> list[int]:
        """Sends each row the message between two offsets, and returns the indices of those that it cannot."""
        if not self.connections:
            return list(range(len(rows)))
        tables, first, unsent = self._tables, 0, []
        while first < len(rows):
            done, left, start, end = _send_all(tables, rows[first:], data, starts[first:], ends[first:])
            unsent += (first + tables.left["row"][:left]).tolist()
            first += done
            if start < end:
                self.connections[rows[first - 1]].write(tables.frame[start:end].tobytes())
        return unsent


@compiler.entry
def _read_all(tables: _Tables, rows: NDArray[np.intp]) -> tuple[int, int]:
    """Returns how many rows have reported, and how many are left to their connections."""
    reported = left = free = 0
    for index in range(len(rows)):
        line, count = tables.lines[rows[index]], 0
        start = end = free
        if line.may_read:
            end = receive(line.socket, tables.inbox, start, start + _READ_BYTES)
        size = SHORT_HEAD + _REPORT_BYTES + _OVERHEAD * line.is_sealed
        while start + size <= end and _take_report(tables, line, start, size, reported * _REPORT_BYTES):
            start, count = start + size, count + 1
        tables.rows[reported], tables.counts[reported] = rows[index], count
        reported += count > 0
        if start < end or not count:
            rest = tables.left[left]
            rest.row, rest.start, rest.end, line.may_read = rows[index], start, end, False
            left, free = left + 1, end
    return reported, left


@compiler.inner
def _take_report(tables: _Tables, line: Row, start: int, size: int, to: int) -> bool:
    """Copies out the frame at an offset, if it is a report."""
    source, at = tables.inbox, start + SHORT_HEAD
    if source[start] != 0 or source[start + 1] != size - SHORT_HEAD:
        return False
    nonce = line.nonces[1]
    if line.is_sealed:
        nonce = _open(tables, line, at)
        source, at = tables.plain, _OVERHEAD
        if nonce <= line.nonces[1] or source[at - 1] != 0:
            return False
    if source[at] != _REPORT:
        return False
    line.nonces[1] = nonce
    _copy(source, at, tables.reports, to, _REPORT_BYTES)
    return True


@compiler.inner
def _open(tables: _Tables, line: Row, at: int) -> Any:
    """Opens a MESSAGE of a report's size into `plain`. Returns its nonce, or 0 if it is not genuine."""
    inbox, nonce, is_named = tables.inbox, np.uint64(0), True
    for index in range(_NONCE_AT):
        is_named &= inbox[at + index] == _NAME[index]
    for index in range(_NONCE_BYTES):
        tables.client_nonce[_PURPOSE_BYTES + index] = inbox[at + _NONCE_AT + index]
        nonce = nonce << _BYTE | np.uint64(inbox[at + _NONCE_AT + index])
    plain, boxed, size = address_of(tables.plain, 0), address_of(inbox, at), _OVERHEAD + _REPORT_BYTES
    failure = open_box(plain, boxed, size, address_of(tables.client_nonce, 0), address_of(line.key, 0))
    return nonce if is_named and not failure else np.uint64(0)


@compiler.entry
def _send_all(
    tables: _Tables,
    rows: NDArray[np.intp],
    data: NDArray[np.uint8],
    starts: NDArray[np.intp],
    ends: NDArray[np.intp],
) -> tuple[int, int, int, int]:
    """Sends until a socket takes less than it is given.

    Returns how many rows it has been through, how many of them it has left, and what of `frame` is unsent.
    """
    left, frame = 0, tables.frame
    for index in range(len(rows)):
        line, size = tables.lines[rows[index]], ends[index] - starts[index]
        if not line.may_write or LONG_HEAD + _OVERHEAD + size > len(frame):
            tables.left[left].row = index
            left += 1
            continue
        if line.is_sealed:
            _seal(tables, line, data, starts[index], size)
            size += _OVERHEAD
        else:
            _copy(data, starts[index], frame, LONG_HEAD, size)
        start = LONG_HEAD - SHORT_HEAD if size <= LONGEST_SHORT else 0
        _write_number(frame, LONG_HEAD, size)
        frame[start] = 0 if start else LONG
        start += send(line.socket, frame, start, LONG_HEAD + size)
        if start < LONG_HEAD + size:
            return index + 1, left, start, LONG_HEAD + size
    return len(rows), left, 0, 0


@compiler.inner
def _seal(tables: _Tables, line: Row, data: NDArray[np.uint8], start: int, size: int) -> None:
    """Puts a MESSAGE in `frame`, after the room for its head."""
    plain, frame, nonce = tables.plain, tables.frame, tables.server_nonce
    line.nonces[0] += np.uint64(1)
    for index in range(_OVERHEAD):
        plain[index] = 0
    _copy(data, start, plain, _OVERHEAD, size)
    _write_number(nonce, len(nonce), np.int64(line.nonces[0]))
    boxed, key = address_of(frame, LONG_HEAD), address_of(line.key, 0)
    box(boxed, address_of(plain, 0), _OVERHEAD + size, address_of(nonce, 0), key)
    for index in range(_NONCE_AT):
        frame[LONG_HEAD + index] = _NAME[index]
    _copy(nonce, _PURPOSE_BYTES, frame, LONG_HEAD + _NONCE_AT, _NONCE_BYTES)


@compiler.inner
def _write_number(data: NDArray[np.uint8], end: int, number: Any) -> None:
    """Writes eight big-endian bytes before an offset."""
    for index in range(8):
        data[end - 1 - index] = number >> 8 * index & 0xFF


@compiler.inner
def _copy(source: NDArray[np.uint8], start: int, target: NDArray[np.uint8], to: int, count: int) -> None:
    for index in range(count):
        target[np.uint64(to + index)] = source[np.uint64(start + index)]  # unsigned, so that it is vectorised
