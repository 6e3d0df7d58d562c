"""A client that joins as a browser does: over WebSocket, with maps as JSON text."""

import base64
from collections.abc import Iterator
from functools import lru_cache
from typing import Any
from urllib.parse import urlsplit

import attrs
import msgpack
import orjson
from wsproto.connection import ConnectionType
from wsproto.events import AcceptConnection, Request
from wsproto.frame_protocol import FrameProtocol, Opcode
from wsproto.handshake import H11Handshake

from lanelife.clients.library import Invite
from lanelife.clients.protocol.chunks import Chunk
from lanelife.clients.protocol.json_frames import JSON_SUBPROTOCOL
from lanelife.clients.protocol.records import Kind
from lanelife.kernel.errors import InputError
from lanelife.server.load.streams import StreamClient

_MAP = bytes([Kind.PACKED_MAP])
_TABLES = [column.name for column in attrs.fields(Chunk) if "dtype" in column.metadata]
_END_OF_HEAD = b"\r\n\r\n"
CACHED_TEXTS = 256  # chunks that neighbours are sent too


class WebSocketClient(StreamClient):
    """A client of a web address."""

    def __init__(self, web: str, token: str | None, **options: Any) -> None:
        url = urlsplit(web)
        super().__init__(Invite(url.hostname or "", url.port or 0, token=token), **options)

    def _connect(self) -> None:
        self._handshake = H11Handshake(ConnectionType.CLIENT)
        request = Request(self.invite.address, "/ws", subprotocols=[JSON_SUBPROTOCOL])
        self._open(self._handshake.send(request))
        self._frames = FrameProtocol(client=True, extensions=[])
        self._head: bytes | None = b""  # of the server's answer, until all of it has come
        self._parts: list[Any] = []

    def _arrivals(self) -> Iterator[bytes]:
        if not (data := self._read()):
            return
        if self._head is not None:
            return self._finish_handshake(self._head + data)
        self._frames.receive_bytes(data)
        for frame in self._frames.received_frames():
            if frame.opcode is Opcode.BINARY or frame.opcode is Opcode.TEXT:
                self._parts.append(frame.payload)
                if frame.message_finished:
                    parts, self._parts = self._parts, []
                    yield b"".join(parts) if frame.opcode is Opcode.BINARY else _packed("".join(parts))

    def _finish_handshake(self, head: bytes) -> None:
        self._head = None if _END_OF_HEAD in head else head
        if self._head is None:
            self._handshake.receive_data(head)
            if not isinstance(next(self._handshake.events()), AcceptConnection):
                raise InputError("the server refused a WebSocket")
            self._greet()

    def _send(self, data: bytes) -> None:
        self._write(bytes(self._frames.send_data(_text(data) if data[:1] == _MAP else data)))


def _text(message: bytes) -> str:
    return orjson.dumps(msgpack.unpackb(message[1:]), bytes.hex).decode()


@lru_cache(CACHED_TEXTS)
def _packed(text: str) -> bytes:
    """The message that the server's text stands for."""
    fields = orjson.loads(text)
    if fields["type"] == "chunk":
        fields |= {name: base64.b64decode(fields[name]) for name in _TABLES}
    elif fields["type"] == "event" and fields["name"] == "truth":
        fields["data"] = {name: base64.b64decode(column) for name, column in fields["data"].items()}
    return _MAP + msgpack.packb(fields)
