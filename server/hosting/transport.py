"""The ROUTER socket, and the TCP connections under it. It is drained in batches, and never waited on."""

import math
import socket
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

import zmq
from attrs import define
from zmq.utils.monitor import parse_monitor_message

from lanelife.clients.protocol.messages import MAX_MESSAGE_BYTES
from lanelife.kernel.errors import InputError
from lanelife.server.hosting.config import Address, Limits
from lanelife.server.priority import start_patiently

if TYPE_CHECKING:
    from lanelife.server.hosting.sessions import Session

QUEUED_IN, QUEUED_OUT = 128, 1000  # messages for each connection
PARTING_SECONDS = 0.25  # for a last message to leave before its connection is cut
CLOSED_SECONDS = 1.0
BURST_SECONDS = 5  # of the message rate
BYTES_PER_MESSAGE = 4096  # a larger one counts as several
CLOCK_EVERY = 32  # messages
_NOW, _MORE = int(zmq.NOBLOCK), int(zmq.NOBLOCK | zmq.SNDMORE)
_RCVMORE = int(zmq.RCVMORE)


@define(eq=False)
class Peer:
    """One connection."""

    routing_id: bytes
    descriptor: int
    address: str
    allowance: float  # messages that it may still send
    weight: int = 1  # multiplies its message rate
    heard: float = 0.0
    open: bool = True
    session: "Session | None" = None


class Transport:
    def __init__(self, bind: Address, secret_key: bytes | None, limits: Limits) -> None:
        self.bytes_in = self.bytes_out = 0
        self.on_lost: Callable[[Peer], None] = lambda peer: None
        self._limits = limits
        self._peers: dict[bytes, Peer] = {}
        self._connections: dict[int, Peer | None] = {}  # by descriptor
        self._deadlines: dict[int, float] = {}  # of those that are not admitted, oldest first
        # Known for a moment longer, or their last messages would be taken for those of the next
        # connection, which usually gets the same descriptor.
        self._closed: deque[tuple[float, bytes]] = deque()
        self._refilled = time.monotonic()
        self._context = zmq.Context()
        start_patiently(self._context)
        self._socket = router = self._context.socket(zmq.ROUTER)
        router.linger, router.router_mandatory, router.maxmsgsize = 0, True, MAX_MESSAGE_BYTES
        router.rcvhwm, router.sndhwm, router.backlog = QUEUED_IN, QUEUED_OUT, limits.half_open
        router.ipv6 = ":" in bind.host
        if secret_key is not None:
            router.curve_server, router.curve_secretkey = True, secret_key
        router.monitor("inproc://connections", zmq.EVENT_ACCEPTED | zmq.EVENT_DISCONNECTED)
        self._monitor = self._context.socket(zmq.PAIR)
        self._monitor.rcvhwm = 0  # libzmq's I/O thread blocks on a full monitor
        self._monitor.connect("inproc://connections")
        try:
            router.bind(f"tcp://{bind}")
        except zmq.ZMQError as error:
            self.close()
            hint = (
                "; is another server running? Choose a port with --bind"
                if error.errno == zmq.EADDRINUSE
                else ""
            )
            raise InputError(f"cannot listen on {bind}: {zmq.strerror(error.errno or 0)}{hint}") from None

    @property
    def half_open(self) -> int:
        return len(self._deadlines)

    def receive(self, deadline: float) -> Iterator[tuple[Peer, bytes]]:
        """What has arrived, in turn from each connection. A message of several frames comes as no bytes."""
        self._follow_connections()
        router, peers = self._socket, self._peers
        while (now := time.monotonic()) < deadline:
            for _ in range(CLOCK_EVERY):
                try:
                    routing_id = router.recv(_NOW)
                except zmq.Again:
                    return
                if peer := peers.get(routing_id):
                    data = router.recv(_NOW)
                else:
                    peer, data = self._meet(routing_id)
                while router.get(_RCVMORE):
                    router.recv(_NOW)
                    data = b""
                self.bytes_in += len(data)
                peer.heard = now
                peer.allowance -= 1 + len(data) // BYTES_PER_MESSAGE
                yield peer, data

    def send(self, peer: Peer, data: bytes) -> None:
        """A connection whose queue is full is cut, since its stream would have a hole."""
        if peer.open:
            try:
                self._socket.send(peer.routing_id, _MORE)
                self._socket.send(data, _NOW)
                self.bytes_out += len(data)
            except zmq.ZMQError:
                self.hang_up(peer)

    def admit(self, peer: Peer, weight: int) -> None:
        peer.allowance, peer.weight = peer.allowance * weight / peer.weight, weight
        self._deadlines.pop(peer.descriptor, None)

    def hang_up(self, peer: Peer) -> None:
        if peer.open:
            self._deadlines[peer.descriptor] = time.monotonic() + PARTING_SECONDS
            self._lose(peer)

    def tidy(self, now: float) -> None:
        """Renews allowances, and cuts connections that are silent or were never admitted."""
        rate, elapsed, self._refilled = self._limits.messages_per_second, now - self._refilled, now
        while self._closed and now - self._closed[0][0] > CLOSED_SECONDS:
            self._peers.pop(self._closed.popleft()[1], None)
        for peer in list(self._peers.values()):
            peer.allowance = min(
                peer.allowance + rate * peer.weight * elapsed, rate * peer.weight * BURST_SECONDS
            )
            if now - peer.heard > self._limits.silence_seconds:
                self.hang_up(peer)
        self._follow_connections()
        for descriptor in [each for each, deadline in self._deadlines.items() if deadline < now]:
            self._cut(descriptor)

    def close(self) -> None:
        self._socket.monitor(None, 0)
        self._monitor.close(linger=0)
        self._socket.close(linger=math.ceil(PARTING_SECONDS * 1000))
        self._context.term()

    def _meet(self, routing_id: bytes) -> tuple[Peer, bytes]:
        frame = self._socket.recv(_NOW, copy=False)
        descriptor, address = int(frame.get(zmq.SRCFD)), str(frame.get("Peer-Address"))
        peer = Peer(routing_id, descriptor, address, self._limits.messages_per_second * BURST_SECONDS)
        self._follow_connections()
        # Messages outlive their connection.
        peer.open = descriptor in self._connections
        if peer.open:
            self._forget(self._connections[descriptor])
            self._connections[descriptor] = self._peers[routing_id] = peer
        return peer, frame.bytes

    def _follow_connections(self) -> None:
        while int(self._monitor.get(zmq.EVENTS)) & zmq.POLLIN:
            event = parse_monitor_message(self._monitor.recv_multipart())
            descriptor = event["value"]
            self._forget(self._connections.pop(descriptor, None))
            self._deadlines.pop(descriptor, None)
            if event["event"] == zmq.EVENT_ACCEPTED:
                self._connections[descriptor] = None
                self._deadlines[descriptor] = time.monotonic() + self._limits.handshake_seconds
        while len(self._deadlines) > self._limits.half_open:
            self._cut(next(iter(self._deadlines)))

    def _forget(self, peer: Peer | None) -> None:
        if peer is not None:
            self._closed.append((time.monotonic(), peer.routing_id))
            self._lose(peer)

    def _lose(self, peer: Peer) -> None:
        peer.open = False
        self.on_lost(peer)

    def _cut(self, descriptor: int) -> None:
        """ZeroMQ cannot drop one peer, but it notices when the connection is shut down under it."""
        del self._deadlines[descriptor]
        with suppress(OSError):
            connection = socket.socket(fileno=descriptor)
            try:
                connection.shutdown(socket.SHUT_RDWR)
            finally:
                connection.detach()
