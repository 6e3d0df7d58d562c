"""The server's end of ZeroMQ's wire protocol, ZMTP 3 (rfc.zeromq.org/spec/37), as a ROUTER would speak it.

libzmq is not used here, because it cannot be made safe for strangers: it holds every frame of a message until
the last one comes, with no limit, and it cannot drop one peer. Clients use any ZeroMQ library.
"""

import socket
from functools import partial
from typing import Any, Protocol

from lanelife.clients.protocol.messages import MAX_MESSAGE_BYTES
from lanelife.server.transports.base import Listener, too_large
from lanelife.server.transports.curve import Curve
from lanelife.server.transports.fast_path import FastPath
from lanelife.server.transports.tcp import FramingError, TcpConnection, TcpTransport
from lanelife.server.transports.zmtp import (
    COMMAND,
    GREETING_BYTES,
    MORE,
    READY,
    frame,
    frame_at,
    greeting,
    mechanism_of,
    properties,
)

MAX_PARTS = 8  # a message of several frames is refused, and one of more than this breaks the connection
HANDSHAKE_BYTES = 1024
_PING, _PONG, _PING_CONTEXT = b"\x04PING", b"\x04PONG", slice(7, 23)


class Mechanism(Protocol):
    """A ZMTP security mechanism, which does the handshake and wraps each frame."""

    name: bytes
    overhead: int  # bytes that it adds to a frame
    is_ready: bool

    def shake_hands(self, command: bytes) -> bytes:
        """Answers one command of the handshake."""

    def decode(self, flags: int, body: bytes) -> tuple[int, bytes]: ...

    def encode(self, flags: int, body: bytes) -> bytes: ...

    def share(self, line: Any) -> None:
        """Keeps its state in a line of the fast path from now on, or with None takes it back."""


class Null:
    """The mechanism with no security."""

    name, overhead, is_ready = b"NULL", 0, False
    encode = staticmethod(frame)

    def shake_hands(self, command: bytes) -> bytes:
        if not command.startswith(READY):
            raise FramingError
        self.is_ready = True
        return READY + properties(b"ROUTER")

    def decode(self, flags: int, body: bytes) -> tuple[int, bytes]:
        return flags, body

    def share(self, line: Any) -> None:
        pass


class ZeromqConnection(TcpConnection):
    def __init__(
        self, secret_key: bytes | None, transport: TcpTransport, stream: socket.socket, address: str
    ) -> None:
        super().__init__(transport, stream, address)
        self._mechanism: Mechanism = Null() if secret_key is None else Curve(secret_key)
        self._greeted = False
        self._unread = bytearray()
        self._skipping = 0  # bytes left of a frame that is too large
        self._parts = 0  # frames so far, of a message that has several
        self.write(greeting(self._mechanism.name))

    def send(self, data: bytes) -> None:
        if self._mechanism.is_ready:
            self.write(self._mechanism.encode(0, data))

    def use_fast_path(self, path: FastPath, row: int) -> None:
        if self.is_open:
            self._transport.hand_over(self, path, row)
            self._mechanism.share(self.line)

    def leave_fast_path(self) -> None:
        self._mechanism.share(None)
        self._transport.take_back(self)

    def parse(self, data: bytes, listener: Listener) -> bool:
        self._unread += data
        if not self._greeted and not self._read_greeting():
            return False
        has_more = all(self.is_open and self._read_frame(listener) for _ in range(self.turn))
        if self.line is not None:
            self.line["may_read"] = not (has_more or self._unread or self._skipping or self._parts)
        return has_more

    def _read_greeting(self) -> bool:
        if self._unread[0] != 0xFF:
            raise FramingError
        if len(self._unread) >= GREETING_BYTES:
            if mechanism_of(bytes(self._unread[:GREETING_BYTES])) != self._mechanism.name:
                raise FramingError
            del self._unread[:GREETING_BYTES]
            self._greeted = True
        return self._greeted

    def _read_frame(self, listener: Listener) -> bool:
        """Handles the next frame, and returns whether there was one."""
        unread, mechanism = self._unread, self._mechanism
        skipped = min(self._skipping, len(unread))
        del unread[:skipped]
        self._skipping -= skipped
        if (found := frame_at(unread, 0)) is None:
            return False
        flags, (start, end) = unread[0], found
        content = end - start - mechanism.overhead
        if content > (MAX_MESSAGE_BYTES if mechanism.is_ready else HANDSHAKE_BYTES):
            raise FramingError
        if mechanism.is_ready and content > self.message_bytes:
            self._skipping = end
            if self._is_last_part(flags):
                self._parts = 0
                listener.skipped(self, content, too_large(content, self.message_bytes))
            return True
        if len(unread) < end:
            return False
        body = bytes(unread[start:end])
        del unread[:end]
        if mechanism.is_ready:
            self._take(flags, body, listener)
        else:
            self.write(frame(COMMAND, mechanism.shake_hands(body)))
        return True

    def _take(self, flags: int, body: bytes, listener: Listener) -> None:
        flags, body = self._mechanism.decode(flags, body)
        if not flags & (MORE | COMMAND) and not self._parts:
            listener.received(self, body)
        elif flags & COMMAND:
            if body.startswith(_PING):
                self.write(self._mechanism.encode(COMMAND, _PONG + body[_PING_CONTEXT]))
        elif self._is_last_part(flags):
            self._parts = 0
            listener.skipped(self, len(body), "a message is one frame")

    def _is_last_part(self, flags: int) -> bool:
        self._parts += 1
        if self._parts > MAX_PARTS:
            raise FramingError
        return not flags & MORE


def zeromq_transport(server: socket.socket, secret_key: bytes | None) -> TcpTransport:
    """A ZeroMQ transport on a listening socket. With a secret key, every connection is encrypted."""
    return TcpTransport(server, partial(ZeromqConnection, secret_key))
