"""Clients on plain sockets, since libzmq's thread would take more of the cores than the server's gateway."""

import socket
import struct
from collections.abc import Iterator

from lanelife.clients.library import Client, Link
from lanelife.clients.library.client import SILENCE_SECONDS
from lanelife.clients.protocol.records import CLOCK_UNIT, CLOCK_WRAP, REPORT_STRUCT, Has, Kind
from lanelife.kernel.errors import InputError
from lanelife.server.load.skimming import SNAPSHOT, Skimmer
from lanelife.server.transports import zmtp
from lanelife.server.transports.tcp import READ_BYTES

_CONNECTED, _REPORT, _HAS_ALL = Link.CONNECTED, int(Kind.REPORT), int(Has.CAMERA | Has.BODY | Has.CLOCK)
_pack_head = struct.Struct("<BBBBHI").pack  # a frame's flags and size, and a report up to its pose


class StreamClient(Client):
    """A client over one TCP connection on loopback. It never blocks, so it has no `wait`."""

    def _open(self, first: bytes) -> None:
        try:
            self._stream = socket.create_connection((self.invite.host, self.invite.port))
        except OSError as error:
            raise InputError(f"a client of the load cannot reach the server: {error.strerror}") from None
        self._stream.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._stream.sendall(first)
        self._stream.setblocking(False)
        self._unsent_bytes = b""

    def _disconnect(self, linger_ms: int = 0) -> None:
        self._stream.close()

    def _read(self) -> bytes:
        """All that has come. A connection that has ended reads as silent, and so is made afresh."""
        data = b""
        try:
            while len(part := self._stream.recv(READ_BYTES)) == READ_BYTES:
                data += part
        except OSError:
            return data
        return data + part

    def _write(self, data: bytes) -> None:
        data = self._unsent_bytes + data
        try:
            self._unsent_bytes = data[self._stream.send(data) :]
        except OSError:
            self._unsent_bytes = data


class ZmtpClient(StreamClient):
    """Speaks ZeroMQ's wire protocol as a DEALER does, with no encryption."""

    replica: Skimmer
    _unread: bytes

    @staticmethod
    def drive(clients: "list[ZmtpClient]", poses: list[bytes], now: float) -> list[int]:
        """Reads the snapshots that have come for some clients, and reports their cameras and bodies.

        That is all that `poll` does on most turns, at a higher cost. It returns the indices of those that
        need `poll` instead. System calls are kept apart from the rest, which then runs twice as fast.
        """
        arrived, clock = [each._read() for each in clients], round(now / CLOCK_UNIT) % CLOCK_WRAP
        reports, others = [], []
        for index, (client, data) in enumerate(zip(clients, arrived, strict=True)):
            if client._skim(data, now):
                head = _pack_head(0, REPORT_STRUCT.size, _REPORT, _HAS_ALL, clock, client.replica.sequence)
                reports.append((client, head + poses[index]))
            else:
                others.append(index)
        for client, report in reports:
            client._write(report)
        return others

    def _skim(self, data: bytes, now: float) -> bool:
        """Counts the snapshots that some bytes start with, and returns whether nothing else is to be done."""
        start, is_steady = 0, self.link is _CONNECTED and not self._unread
        while is_steady and start < len(data):
            found = zmtp.frame_at(data, start)
            if not found or found[1] > len(data) or data[start] & zmtp.COMMAND or data[found[0]] != SNAPSHOT:
                break
            self.replica.skim(data, *found)
            start, self._heard = found[1], now
        if start < len(data):
            self._unread += data[start:]
            return False
        self._next_report = now
        return is_steady and now - self._heard <= SILENCE_SECONDS

    def _connect(self) -> None:
        self._open(zmtp.greeting(b"NULL") + zmtp.frame(zmtp.COMMAND, zmtp.READY + zmtp.properties(b"DEALER")))
        self._unread, self._start = b"", zmtp.GREETING_BYTES
        self._greet()

    def _arrivals(self) -> Iterator[bytes]:
        data, start = self._unread + self._read(), self._start
        while (found := zmtp.frame_at(data, start)) and found[1] <= len(data):
            if not data[start] & zmtp.COMMAND:
                yield data[found[0] : found[1]]
            start = found[1]
        self._unread, self._start = data[start:], max(start - len(data), 0)

    def _send(self, data: bytes) -> None:
        self._write(zmtp.frame(0, data))
