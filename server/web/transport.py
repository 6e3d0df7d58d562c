"""The web address as one of a gateway's transports.

A gateway hears of a connection only once it is a WebSocket. Until then its requests are served here, in turns
and within a time for each poll, so that no download delays a snapshot.
"""

import socket
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator
from http import HTTPStatus

import trio
from attrs import define

from lanelife.server.access.buckets import Buckets
from lanelife.server.access.operations import OWN_FAULT
from lanelife.server.access.origins import is_loopback, network_of
from lanelife.server.background import Start
from lanelife.server.hosting.config import Limits
from lanelife.server.hosting.web import Web
from lanelife.server.monitoring.logs import log_fault, warn
from lanelife.server.transports.base import Connection, Listener
from lanelife.server.transports.tcp import TcpTransport
from lanelife.server.web.connection import WebConnection
from lanelife.server.web.messages import Refusal, Request, Response
from lanelife.server.web.trust import Trust

SERVE_SECONDS, REQUESTS_PER_POLL = 0.003, 16
ANSWER_SECONDS = 120.0  # for a request's turn and its build
REQUEST_BYTES, BURST_SECONDS = 16_384, 2  # what a request counts as; of an address's bytes
CONNECTIONS_PER_SECOND, CONNECTION_BURST = 50, 500  # from one address
WARNINGS_PER_SECOND, WARNING_BURST = 0.1, 5

Answer = Callable[[Request, str], Awaitable[Response]]
"""Gives the response to a request from an address, or raises Refusal."""


@define(eq=False)
class _Visit:
    """A connection that still speaks HTTP. It awaits a request, has one, is being answered, or is sending."""

    connection: WebConnection
    deadline: float
    request: Request | None = None
    answering: trio.CancelScope | None = None
    pieces: Iterator[int] | None = None


class WebTransport:
    """Serves HTTP on each connection, and hands those that become WebSockets to the gateway."""

    def __init__(self, server: socket.socket, web: Web, limits: Limits, answer: Answer, start: Start) -> None:
        self._tcp, self._trust = TcpTransport(server, WebConnection), Trust(web)
        self._limits, self._answer, self._start = limits, answer, start
        self._certificate = None
        if web.certificate:
            from lanelife.server.transports.tls import Certificate

            self._certificate = Certificate(web.certificate, web.key)
        self._visits: dict[Connection, _Visit] = {}  # whose turn is next comes first
        self._counts: Counter[str] = Counter()  # of those, by peer
        self._bytes = Buckets(web.bytes_per_second, web.bytes_per_second * BURST_SECONDS)
        self._connections = Buckets(CONNECTIONS_PER_SECOND, CONNECTION_BURST)
        self._warnings = Buckets(WARNINGS_PER_SECOND, WARNING_BURST)
        self._now, self._requests_left = 0.0, 0

    @property
    def congested(self) -> set[Connection]:
        return self._tcp.congested

    def close(self) -> None:
        self._tcp.close()

    @property
    def is_idle(self) -> bool:
        return self._tcp.is_idle

    def poll(self, listener: Listener, deadline: float) -> None:
        self._listener, self.received, self.skipped = listener, listener.received, listener.skipped
        self._now = trio.current_time()
        self._tcp.poll(self, deadline)  # type: ignore[arg-type]
        self._requests_left, deadline = REQUESTS_PER_POLL, trio.current_time() + SERVE_SECONDS
        turns = list(self._visits.values())
        for visit in turns:
            if visit.connection in self._visits and self._serve(visit):
                if visit.connection in self._visits:
                    self._visits[visit.connection] = self._visits.pop(visit.connection)
                    turns.append(visit)
                if trio.current_time() > deadline:
                    break

    def opened(self, connection: WebConnection) -> None:
        peer = network_of(connection.peer)
        is_exempt = is_loopback(connection.peer) or self._trust.is_proxy(connection.peer)
        if not is_exempt and not self._connections.take(peer, self._now):
            return self._tcp.retire(connection, parting=False)
        if self._certificate:
            connection.tls = self._certificate.encryption()
        self._visits[connection] = _Visit(connection, self._now + self._limits.handshake_seconds)
        self._counts[peer] += 1
        if len(self._visits) > self._limits.half_open:
            [(greediest, _)] = self._counts.most_common(1)
            self._cut(
                next(each for each in self._visits.values() if network_of(each.connection.peer) == greediest)
            )

    def closed(self, connection: Connection) -> None:
        if visit := self._visits.get(connection):
            self._forget(visit)
        else:
            self._listener.closed(connection)

    def _serve(self, visit: _Visit) -> bool:
        """Takes a visit one step on, and returns whether there was one to take."""
        connection = visit.connection
        if self._now > visit.deadline:
            self._cut(visit)
        elif connection in self.congested or visit.answering or not connection.is_open:
            return False
        elif visit.pieces:
            return self._send_piece(visit, visit.pieces)
        elif visit.request:
            return self._begin_answer(visit, visit.request)
        elif connection.has_news:
            self._read_request(visit)
        else:
            return False
        return True

    def _read_request(self, visit: _Visit) -> None:
        connection, request = visit.connection, None
        try:
            if (request := connection.next_request()) is None:
                return
            connection.address = self._trust.sender(request, connection.peer)
            if request.path == "/ws":
                connection.upgrade(request)
                self._forget(visit)
                self._listener.opened(connection)
            else:
                visit.request, visit.deadline = request, self._now + ANSWER_SECONDS
        except Refusal as refusal:
            # A browser tells a page nothing of why, so its author needs the log.
            if request and self._warnings.take(refusal.reason, self._now):
                origin = request.header("origin")[:100] or None
                warn("web request refused", address=connection.peer, origin=origin, reason=refusal.reason)
            is_head = request is not None and request.method == "HEAD"
            self._respond(visit, None, Response(refusal.response.status) if is_head else refusal.response)

    def _begin_answer(self, visit: _Visit, request: Request) -> bool:
        if not self._requests_left or not self._may_send(visit, REQUEST_BYTES):
            return False
        self._requests_left -= 1
        visit.request, visit.answering = None, trio.CancelScope()
        self._start(self._await_answer, visit, request, visit.answering)
        return True

    async def _await_answer(self, visit: _Visit, request: Request, scope: trio.CancelScope) -> None:
        with scope:
            try:
                response = await self._answer(request, visit.connection.address)
            except Refusal as refusal:
                response = refusal.response
            except Exception:
                log_fault("web request failed", address=visit.connection.address)
                response = Refusal(HTTPStatus.INTERNAL_SERVER_ERROR, OWN_FAULT).response
            visit.answering = None
            self._respond(visit, request, response)

    def _respond(self, visit: _Visit, request: Request | None, response: Response) -> None:
        visit.pieces = visit.connection.respond(request, response, self._trust.headers(request))
        visit.deadline = self._now + self._limits.silence_seconds

    def _send_piece(self, visit: _Visit, pieces: Iterator[int]) -> bool:
        visit.deadline = self._now + self._limits.silence_seconds
        if not self._may_send(visit, 0):
            return False
        if (size := next(pieces, None)) is not None:
            self._may_send(visit, size)
        elif visit.connection.go_on():
            visit.pieces = None
        else:
            self._forget(visit)
            visit.connection.close()
        return True

    def _may_send(self, visit: _Visit, size: int) -> bool:
        address = visit.connection.address
        return is_loopback(address) or self._bytes.take(network_of(address), self._now, size)

    def _cut(self, visit: _Visit) -> None:
        self._forget(visit)
        self._tcp.retire(visit.connection, parting=False)

    def _forget(self, visit: _Visit) -> None:
        del self._visits[visit.connection]
        self._counts[peer := network_of(visit.connection.peer)] -= 1
        if not self._counts[peer]:
            del self._counts[peer]
        if visit.answering:
            visit.answering.cancel()
