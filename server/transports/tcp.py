"""A listening socket and its connections, polled in batches. A subclass of TcpConnection does the framing.

Nothing here waits. With a thousand clients, waking a task for each message would cost more than the message.
"""

import errno
import selectors
import socket
import sys
from abc import abstractmethod
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import trio

from lanelife.server.transports.base import Connection, Listener

if TYPE_CHECKING:
    from lanelife.server.transports.fast_path import FastPath

READ_BYTES = 1 << 16
# Of unsent bytes. Large replies may take a connection past the first limit for a while.
BACKLOG_BYTES, BACKLOG_SECONDS, MAX_BACKLOG_BYTES = 1 << 20, 5.0, 64 << 20
ACCEPTS_PER_POLL, BATCH, FAST_BATCH = 64, 32, 512
PARTING_SECONDS = 0.25  # for a last message to leave before its connection is cut
# Windows has only `select`, which takes 512 sockets.
SOCKETS_PER_SELECTOR = 500 if sys.platform == "win32" else sys.maxsize


class FramingError(Exception):
    """The peer does not speak the transport's protocol, so its connection is closed."""


class TcpConnection(Connection):
    """A connection over a socket that never blocks, with a buffer for what is unsent."""

    def __init__(self, transport: "TcpTransport", stream: socket.socket, address: str) -> None:
        super().__init__(address)
        self.socket, self._transport = stream, transport
        self.line: Any = None  # its record on the fast path
        self._unsent = bytearray()
        self._kept_up = 0.0  # when its backlog was last within the limit

    @abstractmethod
    def parse(self, data: bytes, listener: Listener) -> bool:
        """Takes more bytes, and hands on up to `turn` messages. Returns whether more may be ready."""

    def write(self, data: bytes) -> None:
        if self._unsent:
            if len(self._unsent) <= BACKLOG_BYTES:
                self._kept_up = trio.current_time()
            elif (
                len(self._unsent) > MAX_BACKLOG_BYTES or trio.current_time() > self._kept_up + BACKLOG_SECONDS
            ):
                return self._transport.lose(self)
            self._unsent += data
        elif self.is_open and (sent := self._try_sending(data)) < len(data):
            self._unsent += memoryview(data)[sent:]
            self._kept_up = trio.current_time()
            self._transport.congested.add(self)
            self.note_backlog()

    def flush(self) -> bool:
        """Sends what it can of the backlog, and returns whether that was all."""
        del self._unsent[: self._try_sending(self._unsent)]
        self.note_backlog()
        return not self._unsent

    def note_backlog(self) -> None:
        if self.line is not None:
            self.line["may_write"] = not self._unsent

    def close(self) -> None:
        self._transport.retire(self)

    def _try_sending(self, data: bytes | bytearray) -> int:
        try:
            return self.socket.send(data)
        except BlockingIOError:
            return 0
        except OSError as error:
            # macOS and Windows can run out of buffers. A peer that has left is found when it is read.
            return 0 if error.errno == errno.ENOBUFS else len(data)


class TcpTransport:
    def __init__(self, server: socket.socket, connect: Callable[..., TcpConnection]) -> None:
        """`connect` makes a connection from this transport, a socket and an address."""
        server.setblocking(False)
        self.congested: set[Connection] = set()
        self._server, self._connect = server, connect
        self._selectors = [selectors.DefaultSelector()]
        self._selector_of: dict[TcpConnection, selectors.BaseSelector] = {}
        # In order, with the bytes that each goes on from, or None if it needs a read first.
        self._turns: dict[TcpConnection, bytes | None] = {}
        self._fast_path: FastPath | None = None
        self._put_off: list[int] = []  # rows of that
        self._lost: list[TcpConnection] = []
        self._parting: deque[tuple[float, TcpConnection]] = deque()

    @property
    def is_idle(self) -> bool:
        return not self._selector_of

    def poll(self, listener: Listener, deadline: float) -> None:
        self._accept(listener)
        self.flush()
        turns, rows = self._turns, []
        for selector in self._selectors:
            for key, _ in selector.select(0) if selector.get_map() else ():
                if type(owner := key.data) is int:
                    rows.append(owner)
                else:
                    turns.setdefault(owner, None)
        clock = trio.lowlevel.current_clock().current_time
        self._read_fast(rows, listener, lambda: clock() > deadline)
        waiting = list(turns)
        for first in range(0, len(waiting), BATCH):
            # The system's work and ours push each other out of the processor's caches, so they take turns.
            for connection, data in self._read(waiting[first : first + BATCH]):
                self._parse(connection, data, listener)
            if clock() > deadline:
                break
        while self._lost:
            listener.closed(self._lost.pop())
        while self._parting and self._parting[0][0] < clock():
            self._shut(self._parting.popleft()[1])

    def flush(self) -> None:
        self.congested -= {
            each for each in self.congested if isinstance(each, TcpConnection) and each.flush()
        }

    def close(self) -> None:
        self.flush()
        for connection in [*self._selector_of, *(each for _, each in self._parting)]:
            connection.leave_fast_path()
            self._shut(connection)
        for selector in self._selectors:
            selector.close()
        self._server.close()

    def hand_over(self, connection: TcpConnection, path: "FastPath", row: int) -> None:
        """Puts a connection on the fast path, which reads it once it is between two messages."""
        self._fast_path, path.connections[row] = path, connection
        path.lines[row] = 0
        connection.line = path.lines[row]
        connection.line["socket"] = connection.socket.fileno()
        connection.note_backlog()
        self._selector_of[connection].modify(connection.socket, selectors.EVENT_READ, row)

    def take_back(self, connection: TcpConnection) -> None:
        if connection.line is not None and self._fast_path:
            selector = self._selector_of[connection]
            del self._fast_path.connections[selector.get_key(connection.socket).data]
            selector.modify(connection.socket, selectors.EVENT_READ, connection)
            connection.line["may_read"] = connection.line["may_write"] = False
            connection.line = None

    def retire(self, connection: TcpConnection, *, parting: bool = True) -> None:
        """Stops reading a connection. Closing it with unread input would take back what it last sent."""
        if connection.is_open:
            connection.leave_fast_path()
            connection.is_open = False
            self._selector_of.pop(connection).unregister(connection.socket)
            self._turns.pop(connection, None)
            if parting:
                self._parting.append((trio.current_time() + PARTING_SECONDS, connection))
            else:
                self._shut(connection)

    def lose(self, connection: TcpConnection) -> None:
        """Closes a connection at once, and tells the listener at the end of the next poll."""
        if connection.is_open:
            self.retire(connection, parting=False)
            self._lost.append(connection)

    def _shut(self, connection: TcpConnection) -> None:
        self.congested.discard(connection)
        connection.socket.close()

    def _accept(self, listener: Listener) -> None:
        for _ in range(ACCEPTS_PER_POLL):
            try:
                stream, (address, *_) = self._server.accept()
            except OSError:  # none is waiting, or there is no descriptor for it yet
                return
            stream.setblocking(False)
            with suppress(OSError):  # it may have been reset already
                stream.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            connection = self._connect(self, stream, address)
            self._selector_of[connection] = selector = self._selector_with_room()
            selector.register(stream, selectors.EVENT_READ, connection)
            listener.opened(connection)

    def _selector_with_room(self) -> selectors.BaseSelector:
        if all(len(each.get_map()) >= SOCKETS_PER_SELECTOR for each in self._selectors):
            self._selectors.append(selectors.DefaultSelector())
        return min(self._selectors, key=lambda each: len(each.get_map()))

    def _read_fast(self, rows: list[int], listener: Listener, is_late: Callable[[], bool]) -> None:
        """Reads rows of the fast path. Those that there is no time for come first in the next poll."""
        if (path := self._fast_path) is None:
            return
        if self._put_off:
            rows = [row for row in dict.fromkeys(self._put_off + rows) if row in path.connections]
        while rows:
            (reported, left), rows = path.read(rows[:FAST_BATCH]), rows[FAST_BATCH:]
            for connection, data in left:
                self._turns.setdefault(connection, data or None)
            listener.reported(*reported)
            if is_late():
                break
        self._put_off = rows

    def _read(self, connections: list[TcpConnection]) -> list[tuple[TcpConnection, bytes]]:
        """Gives some connections a turn. Each is read only when its bytes are used up, so floods wait."""
        arrived, turns = [], self._turns
        for connection in connections:
            try:
                if (data := turns.pop(connection, b"")) is not None or (
                    data := connection.socket.recv(READ_BYTES)
                ):
                    arrived.append((connection, data))
                else:
                    self.lose(connection)
            except BlockingIOError:
                pass
            except OSError:
                self.lose(connection)
        return arrived

    def _parse(self, connection: TcpConnection, data: bytes, listener: Listener) -> None:
        try:
            if connection.is_open and connection.parse(data, listener) and connection.is_open:
                self._turns[connection] = b""
        except (OSError, FramingError):
            self.lose(connection)
