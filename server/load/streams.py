"""Clients on plain sockets, since libzmq's thread would take more of the cores than the server's gateway."""

import socket
from collections.abc import Iterator

from lanelife.clients.library import Client, Link
from lanelife.kernel.errors import InputError
from lanelife.server.load.replicas import Skimmer
from lanelife.server.transports import zmtp
from lanelife.server.transports.tcp import READ_BYTES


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
    """Speaks ZeroMQ's wire protocol as a DEALER does, with no encryption.

    It lends its socket to an `Exchange`, by way of its seat, and is polled only when that leaves it
    something.
    """

    replica: Skimmer
    _unread: bytes

    def take_back(self, unread: bytes) -> None:
        """Call it before a poll."""
        self._unread += unread
        self._heard = max(self._heard, self.replica.seat["heard"])

    def lend(self, *, has_pose: bool) -> None:
        """Call it after a poll. `has_pose` says that its seat's course is all that it has to report."""
        seat, is_connected = self.replica.seat, self.link is Link.CONNECTED
        seat["socket"], seat["heard"] = self._stream.fileno(), self._heard
        seat["may_read"] = self.is_open and not self._unread and not self._start
        seat["may_report"] = may_report = is_connected and has_pose and not self._unsent_bytes
        seat["is_steady"] = may_report or not (is_connected or self._unsent_bytes)

    def finish_sending(self, unsent: bytes) -> None:
        self._write(unsent)
        self.replica.seat["may_report"] = self.replica.seat["is_steady"] = not self._unsent_bytes

    def _report(self) -> None:
        if not self.replica.seat["may_report"]:
            super()._report()

    def _disconnect(self, linger_ms: int = 0) -> None:
        self.replica.seat["may_read"] = self.replica.seat["may_report"] = False
        super()._disconnect()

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
