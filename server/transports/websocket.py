"""Whole messages over a WebSocket whose handshake is done. wsproto reads and writes the frames.

It hands on a message's parts as they arrive, so one that is too large is never held. A report and a snapshot
cost 30 µs this way, and 170 µs through Hypercorn, which wakes a task for each.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

from wsproto.frame_protocol import CloseReason, Frame, FrameProtocol, Opcode, ParseFailed

from lanelife.clients.protocol import json_frames
from lanelife.clients.protocol.messages import MAX_MESSAGE_BYTES
from lanelife.clients.protocol.records import REPORT, Kind, ProtocolError
from lanelife.server.transports.base import Connection, Listener, too_large
from lanelife.server.transports.tcp import FramingError

_MAP = int(Kind.PACKED_MAP)
_FINAL_BINARY, _MASKED, _MASK_BYTES = 0x82, 0x80, 4
_REPORT_HEAD = bytes([_FINAL_BINARY, _MASKED | REPORT.itemsize])
_REPORT_AT = len(_REPORT_HEAD) + _MASK_BYTES
_REPORT_FRAME_BYTES, _MASKS_PER_REPORT = _REPORT_AT + REPORT.itemsize, REPORT.itemsize // _MASK_BYTES
_to_json = lru_cache(8)(json_frames.to_json)  # an event for everyone is translated once


class WebSocket:
    """The framing of one connection. With `is_json`, maps travel as text."""

    def __init__(self, connection: Connection, write: Callable[[Any], None], is_json: bool) -> None:
        self._connection, self._write, self._is_json = connection, write, is_json
        self._frames = FrameProtocol(client=False, extensions=[])
        self._parts, self._size = bytearray(), 0  # of a message that is still arriving

    def send(self, data: bytes) -> None:
        self._write(self._frames.send_data(_to_json(data) if self._is_json and data[0] == _MAP else data))

    def close(self) -> None:
        self._write(self._frames.close(CloseReason.NORMAL_CLOSURE))

    def parse(self, data: bytes, listener: Listener) -> bool:
        """Takes more bytes, and hands on up to a turn of messages. Returns whether more may be ready."""
        connection, left = self._connection, self._connection.turn
        # Nearly every read is one whole report, on which wsproto would spend an eighth of the gateway's time.
        if len(data) == _REPORT_FRAME_BYTES and data.startswith(_REPORT_HEAD) and self._is_between_frames():
            mask = int.from_bytes(data[len(_REPORT_HEAD) : _REPORT_AT] * _MASKS_PER_REPORT)
            listener.received(
                connection, (int.from_bytes(data[_REPORT_AT:]) ^ mask).to_bytes(REPORT.itemsize)
            )
            return False
        self._frames.receive_bytes(data)
        try:
            for frame in self._frames.received_frames():
                self._take(frame, listener)
                if not (left := left - 1) or not connection.is_open:
                    return True
        except ParseFailed:
            raise FramingError from None
        return False

    def _is_between_frames(self) -> bool:
        decoder = self._frames._frame_decoder
        return decoder.header is None and not decoder.buffer

    def _take(self, frame: Frame, listener: Listener) -> None:
        payload = frame.payload
        if isinstance(payload, tuple):  # the peer's close
            self.close()
            raise FramingError
        part, is_text = (payload.encode(), True) if isinstance(payload, str) else (payload, False)
        if frame.opcode is Opcode.PING:
            self._write(self._frames.pong(part))
        elif frame.opcode is not Opcode.PONG:
            self._size += len(part)
            if self._size > MAX_MESSAGE_BYTES:
                raise FramingError
            if self._size <= self._connection.message_bytes:
                self._parts += part
            if frame.message_finished:
                self._deliver(is_text, listener)

    def _deliver(self, is_text: bool, listener: Listener) -> None:
        connection, message, size = self._connection, bytes(self._parts), self._size
        self._parts, self._size = bytearray(), 0
        try:
            if len(message) < size:
                raise ProtocolError(too_large(size, connection.message_bytes))
            if is_text and not self._is_json:
                raise ProtocolError(f"text needs the subprotocol {json_frames.JSON_SUBPROTOCOL}")
            message = json_frames.from_json(message) if is_text else message
        except ProtocolError as error:
            listener.skipped(connection, size, str(error))
        else:
            listener.received(connection, message)
