"""One connection to the web address. It speaks HTTP, through h11, until it becomes a WebSocket."""

import socket
from collections.abc import Iterator
from http import HTTPStatus
from typing import TYPE_CHECKING

import h11
from wsproto.connection import ConnectionType
from wsproto.events import AcceptConnection
from wsproto.events import Request as Handshake
from wsproto.handshake import H11Handshake
from wsproto.utilities import RemoteProtocolError

from lanelife.clients.protocol.json_frames import JSON_SUBPROTOCOL, SUBPROTOCOL
from lanelife.server.transports.base import Listener
from lanelife.server.transports.tcp import FramingError, TcpConnection, TcpTransport
from lanelife.server.transports.websocket import WebSocket
from lanelife.server.web.messages import Refusal, Request, Response

if TYPE_CHECKING:
    from lanelife.server.transports.tls import Tls

MAX_HEAD_BYTES = 16_384
METHODS = ("GET", "HEAD", "OPTIONS")


class WebConnection(TcpConnection):
    """A connection that speaks HTTP, and then perhaps WebSocket.

    `peer` is the other end of the socket, and `address` the client's, which a proxy may have told.
    """

    def __init__(self, transport: TcpTransport, stream: socket.socket, address: str) -> None:
        super().__init__(transport, stream, address)
        self.peer = address
        self.tls: Tls | None = None
        self.websocket: WebSocket | None = None
        self.has_news = False  # bytes that `next_request` has not looked at
        self._http, self._unread = h11.Connection(h11.SERVER, MAX_HEAD_BYTES), 0

    def parse(self, data: bytes, listener: Listener) -> bool:
        if self.tls and data:
            data, answer = self.tls.decrypt(data)
            if answer:
                self.write(answer)
        if self.websocket:
            return self.websocket.parse(data, listener)
        if data:
            self._http.receive_data(data)
            self.has_news, self._unread = True, self._unread + len(data)
            if self._unread > MAX_HEAD_BYTES and self._http.their_state is not h11.IDLE:
                raise FramingError  # it sends on, and does not wait for its answers
            if self._unread > MAX_HEAD_BYTES * 8:
                raise FramingError
        return False

    def send(self, data: bytes) -> None:
        if self.websocket:
            self.websocket.send(data)

    def close(self) -> None:
        if self.websocket and self.is_open:
            self.websocket.close()
        super().close()

    def next_request(self) -> Request | None:
        """The next request, once all of it has come. It raises Refusal for what is not one of ours."""
        self.has_news = False
        try:
            if not isinstance(head := self._http.next_event(), h11.Request):
                return None
            has_body = not isinstance(self._http.next_event(), h11.EndOfMessage)
        except h11.RemoteProtocolError as error:
            raise Refusal(
                HTTPStatus(error.error_status_hint), "the request is malformed or too long"
            ) from None
        before, self._unread = self._unread, len(self._http.trailing_data[0])
        if before - self._unread > MAX_HEAD_BYTES:
            raise Refusal(HTTPStatus.REQUEST_HEADER_FIELDS_TOO_LARGE, "the request is too long")
        if (method := head.method.decode()) not in METHODS:
            raise Refusal(
                HTTPStatus.METHOD_NOT_ALLOWED, "only reading is served", {"allow": ", ".join(METHODS)}
            )
        if has_body:
            raise Refusal(HTTPStatus.BAD_REQUEST, "a request has no body")
        return Request(method, head.target.decode("latin-1").partition("?")[0], list(head.headers))

    def respond(self, request: Request | None, response: Response, headers: dict[str, str]) -> Iterator[int]:
        """Writes a response, a piece for each step, and yields the pieces' sizes.

        With no `request`, what was sent was not understood, and the connection ends.
        """
        body, headers = response.body, headers | response.headers
        accepts = request is not None and "gzip" in request.header("accept-encoding")
        if body:
            headers["content-length"] = str(len(body.data) if accepts else body.size)
            headers |= {"content-encoding": "gzip"} if accepts and body.is_compressed else {}
        headers |= {} if request else {"connection": "close"}
        status = response.status
        head = h11.Response(status_code=status, headers=list(headers.items()), reason=status.phrase)
        self._write_plain(self._http.send(head))
        if request is None:
            self._write_plain(body.data if body else b"")
            return
        for piece in body.pieces(expanded=not accepts) if body and request.method != "HEAD" else ():
            self._write_plain(self._http.send(h11.Data(piece)))
            yield len(piece)
        self._write_plain(self._http.send(h11.EndOfMessage()))

    def go_on(self) -> bool:
        """Makes ready for another request, and returns whether there can be one."""
        if self._http.our_state is not h11.DONE or self._http.their_state is not h11.DONE:
            return False
        self._http.start_next_cycle()
        self.has_news = bool(self._unread)
        return True

    def upgrade(self, request: Request) -> None:
        """Makes it a WebSocket, or raises Refusal."""
        handshake = H11Handshake(ConnectionType.SERVER)
        try:
            handshake.initiate_upgrade_connection(request.headers, request.path)
            asked = next(handshake.events(), None)
        except (RemoteProtocolError, h11.ProtocolError, ValueError):
            asked = None
        if not isinstance(asked, Handshake) or request.method != "GET" or self._unread:
            raise Refusal(HTTPStatus.BAD_REQUEST, "expected a WebSocket's handshake")
        chosen = next((each for each in asked.subprotocols if each in (SUBPROTOCOL, JSON_SUBPROTOCOL)), None)
        if asked.subprotocols and chosen is None:
            raise Refusal(
                HTTPStatus.BAD_REQUEST, f"the subprotocols are {SUBPROTOCOL} and {JSON_SUBPROTOCOL}"
            )
        self._write_plain(handshake.send(AcceptConnection(chosen)))
        self.websocket = WebSocket(
            self, self._write_plain if self.tls else self.write, chosen == JSON_SUBPROTOCOL
        )

    def _write_plain(self, data: bytes) -> None:
        if data:
            self.write(self.tls.encrypt(data) if self.tls else data)
