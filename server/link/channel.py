"""The loopback connection that carries the link. Neither side ever waits for the other.

It is a plain socket rather than ZeroMQ's, because each side must know at once when the other has gone.
"""

import errno
import secrets
import socket
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import trio

from lanelife.server.link import codec

LOOPBACK = "127.0.0.1"
SECRET_BYTES = 32
READ_BYTES = 1 << 18
SMALL_BYTES = 1 << 14  # pieces below this are joined, to save system calls
CONNECT_SECONDS = 0.25  # Windows takes two seconds to refuse
BEHIND_SECONDS = 60.0  # with something always unsent, before the other side is given up
SECRET_SECONDS, MAX_STRANGERS = 5.0, 16


class Channel:
    """One end of the link.

    `send` only queues. `flush` and `receive` do what they can at once, and a break clears `is_open`.
    """

    def __init__(self, stream: socket.socket) -> None:
        stream.setblocking(False)
        stream.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.socket, self.is_open = stream, True
        self.backlog = 0  # bytes
        self._unsent: deque[bytearray | memoryview] = deque()
        self._behind_since: float | None = None
        self._unread = bytearray()
        self._plain: bytes | None = None  # of the packet whose arrays are coming
        self._arrays, self._filled = memoryview(b""), 0

    def send(self, message: Any) -> None:
        self.send_encoded(codec.encode(message))

    def send_encoded(self, pieces: list[bytes | memoryview]) -> None:
        for piece in pieces if self.is_open else ():
            self.backlog += len(piece)
            if len(piece) >= SMALL_BYTES:
                self._unsent.append(memoryview(piece))
            elif self._unsent and isinstance(self._unsent[-1], bytearray):
                self._unsent[-1] += piece
            else:
                self._unsent.append(bytearray(piece))

    def flush(self) -> None:
        try:
            while self._unsent:
                piece = self._unsent[0]
                self.backlog -= (sent := self.socket.send(piece))
                if sent < len(piece):
                    self._unsent[0] = piece[sent:]
                    return
                self._unsent.popleft()
        except BlockingIOError:
            pass
        except OSError as error:  # `receive` finds a break, after what the other side last sent
            if error.errno != errno.ENOBUFS:  # as macOS and Windows say when they are short of memory
                self._unsent.clear()
                self.backlog = 0

    def flush_or_give_up(self, now: float) -> None:
        """Flushes, and closes a link whose reader is too slow for good, as a relay's may be."""
        self.flush()
        self._behind_since = (self._behind_since or now) if self.backlog else None
        if self._behind_since is not None and now - self._behind_since > BEHIND_SECONDS:
            self.close()

    async def drain(self) -> None:
        """Waits until all has been sent."""
        with suppress(trio.ClosedResourceError):
            while self.is_open and self.backlog:
                await trio.lowlevel.wait_writable(self.socket)
                self.flush()

    def receive(self) -> Iterator[Any]:
        while self.is_open:
            if self._plain is None:
                self._start_packet()
            if self._plain is not None and self._filled == len(self._arrays):
                plain, self._plain = self._plain, None
                yield codec.decode(plain, self._arrays)
            elif not self._read():
                return

    def receive_bytes(self) -> bytes:
        """Some of what has arrived, undecoded. Use either this or `receive` on a channel."""
        if self.is_open:
            self._read()
        data, self._unread = bytes(self._unread), bytearray()
        return data

    def close(self) -> None:
        if self.is_open:
            self.is_open, self.backlog = False, 0
            self._unsent.clear()
            trio.lowlevel.notify_closing(self.socket)
            self.socket.close()

    def _start_packet(self) -> None:
        unread, start = self._unread, codec.SIZES.size
        if len(unread) >= start:
            plain_size, arrays_size = codec.SIZES.unpack_from(unread)
            if len(unread) >= (end := start + plain_size):
                self._plain, self._arrays = bytes(unread[start:end]), np.empty(arrays_size, np.uint8).data
                self._filled = min(arrays_size, len(unread) - end)
                self._arrays[: self._filled] = unread[end : end + self._filled]
                del unread[: end + self._filled]

    def _read(self) -> bool:
        try:
            if self._plain is None:
                self._unread += (data := self.socket.recv(READ_BYTES))
                count = len(data)
            else:
                self._filled += (count := self.socket.recv_into(self._arrays[self._filled :]))
        except BlockingIOError:
            return False
        except OSError:
            count = 0
        if not count:
            self.close()
        return bool(count)


def connect(port: int, secret: bytes) -> Channel:
    stream = socket.create_connection((LOOPBACK, port), CONNECT_SECONDS)
    stream.sendall(secret)
    return Channel(stream)


class Acceptor:
    """Takes gateways' connections.

    Any user of the machine can reach its port, so each must send the secret first.
    """

    def __init__(self) -> None:
        self._server = socket.create_server((LOOPBACK, 0))
        self._server.setblocking(False)
        self.port: int = self._server.getsockname()[1]
        self.secret = secrets.token_bytes(SECRET_BYTES)

    async def serve(self, accept: Callable[[Channel], None]) -> None:
        async def check(stream: socket.socket) -> None:
            with trio.move_on_after(SECRET_SECONDS):
                await trio.lowlevel.wait_readable(stream)
            try:
                is_known = secrets.compare_digest(stream.recv(SECRET_BYTES), self.secret)
            except OSError:
                is_known = False
            unchecked.release()
            if is_known:
                accept(Channel(stream))
            else:
                stream.close()

        unchecked = trio.Semaphore(MAX_STRANGERS)
        with self._server:
            async with trio.open_nursery() as nursery:
                while True:
                    await trio.lowlevel.wait_readable(self._server)
                    try:
                        stream, _ = self._server.accept()
                    except OSError:
                        continue
                    stream.setblocking(False)
                    await unchecked.acquire()
                    nursery.start_soon(check, stream)
