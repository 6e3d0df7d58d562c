"""A connection to a server that never blocks. Call `poll` once a frame."""

import itertools
import math
import secrets
from collections import deque
from collections.abc import Iterator
from enum import Enum
from pathlib import Path
from typing import Any, Self

import numpy as np
import zmq
from attrs import evolve
from numpy.typing import NDArray

from lanelife.clients.library.addresses import AddressSearch, is_numeric
from lanelife.clients.library.assets import Assets
from lanelife.clients.library.clock import monotonic
from lanelife.clients.library.identity import secret_for
from lanelife.clients.library.replica import Replica
from lanelife.clients.library.requests import Pending, RefusedError
from lanelife.clients.library.sockets import CLOSING_MS, connect_dealer, new_dealer
from lanelife.clients.protocol import codec, messages, records
from lanelife.clients.protocol.invites import Invite, find_invite
from lanelife.clients.protocol.messages import MAX_MESSAGE_BYTES, SESSION_BYTES, Event, Position, View
from lanelife.clients.protocol.wakeups import has_message

# Requests. More could overflow the socket's queue, or the server's memory of its replies.
MOST_IN_FLIGHT = 200
REPORT_SECONDS = 0.05
MAX_UNREAD_EVENTS = 1000
SILENCE_SECONDS = 3.0  # after this long with no message, connect afresh
_NEW_BODY = ("observer.body", "observer.take", "observer.release", "player.teleport")
_NOW = int(zmq.NOBLOCK)  # arithmetic on flag enums costs more than a send


class Link(Enum):
    """The state of a client's connection."""

    CONNECTING = "connecting"
    CONNECTED = "connected"
    RECONNECTING = "reconnecting"
    REFUSED = "refused"  # for good: see `Client.refusal`
    CLOSED = "closed"


class Client:
    """Joins a server, and rejoins it by itself. With no invite it finds this user's local server.

    Keep a `secret` and give it each time, and a game knows the player again.
    """

    def __init__(
        self,
        invite: str | Invite | None = None,
        *,
        name: str = "",
        secret: bytes | str | None = None,
        spectate: bool = False,
        pos: Position | None = None,
        heading: float = 0.0,
        view: View | None = None,
        replica: Replica | None = None,
        context: zmq.SyncContext | None = None,
    ) -> None:
        self.invite, self._context = find_invite(invite), context
        self._secret = None if secret is None else secret_for(secret, self.invite)
        self._is_plain = False  # its last hello had only the keys of 0.1.0
        self.replica = Replica() if replica is None else replica
        self.link, self.is_open = Link.CONNECTING, True
        self.refusal: str | None = None
        self.view, self.report_seconds = view or View(), REPORT_SECONDS
        self.bytes_received = self.snapshots = self.missed_events = 0
        self._name, self._spectate, self._session = name, spectate, secrets.token_bytes(SESSION_BYTES)
        self._camera: tuple[float, ...] | None = None
        if pos is not None:
            self.move(pos, heading)
        self._body: tuple[float, ...] | None = None
        self._body_time: float | None = None  # of a pose that has not been reported yet
        self._ids = itertools.count(1)
        self._pending: dict[int, Pending] = {}
        self._unsent: deque[int] = deque()  # the last of those
        self._watched: dict[str, tuple[float, Pending, Any]] = {}
        self._next_report, self._queued = 0.0, -math.inf
        self._events: deque[Event] = deque()  # since the last poll
        self._assets = Assets(self.query, self._asset_failed)
        self._search: AddressSearch | None = None
        self._heard = monotonic()
        self._connect()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def poll(self) -> list[Event]:
        """Takes in what has arrived, reports the pose when that is due, and returns new events."""
        self._exchange()
        events = list(self._events)
        self._events.clear()
        return events

    def agents(self) -> NDArray[np.void]:
        """Rows of AGENT to draw now."""
        return self.replica.agents(monotonic())

    def asset(self, name: str) -> Path | None:
        """The file of a model or sound that a type's components name. Polling fetches it: ask again later."""
        return self._assets.find(name)

    def move(self, pos: Position, heading: float = 0.0) -> None:
        """Sets the camera, which the ring and the stream follow."""
        x, y, z = pos
        self._camera = float(x), float(y), float(z), float(heading)

    def move_body(self, pos: Position, heading: float, speed: float, now: float | None = None) -> None:
        """Sets the pose of the body that "observer.body" or "observer.take" gave.

        `now` is the reading of `monotonic` at which it had that pose, if that was not just now.
        """
        self._body, self._body_time = (*pos, heading, speed), monotonic() if now is None else now

    def forget_body(self) -> None:
        """Stops reporting a body that the server has taken away, or its pose may be given to the next."""
        self._body = None

    def set_view(self, view: View) -> None:
        self.view = view
        self._send_if_connected(codec.encode(view))

    def command(self, name: str, payload: dict[str, Any] | None = None) -> Pending:
        """Sends a command, which is applied once even if the connection breaks on the way."""
        if name in _NEW_BODY:
            self.forget_body()
        return self._request(messages.Command(self._session, next(self._ids), name, payload or {}))

    def query(self, name: str, payload: dict[str, Any] | None = None) -> Pending:
        """Sends a query, which is sent again if the connection breaks on the way."""
        return self._request(messages.Query(self._session, next(self._ids), name, payload or {}))

    def watch(self, name: str, payload: dict[str, Any] | None = None, every: float = 0.5) -> Any:
        """The latest result of a query, or None before the first. Call it each frame: it asks when due."""
        now = monotonic()
        asked, pending, result = self._watched.get(name) or (now, self.query(name, payload), None)
        if pending.done:
            result = pending.result
            if now - asked >= every:
                asked, pending = now, self.query(name, payload)
        self._watched[name] = asked, pending, result
        return result

    def wait(self, pending: Pending | None = None, timeout: float = 10.0) -> Any:
        """Blocks for a result, or with no argument for the first snapshot.

        The timeout counts time without a connection, so a slow command on a live server may take longer,
        as may a place in its queue. The latest events are kept for the next `poll`.
        """
        deadline = monotonic() + timeout
        while True:
            self._exchange()
            while len(self._events) > MAX_UNREAD_EVENTS:
                self._events.popleft()
                self.missed_events += 1
            if pending is not None and pending.done:
                return pending.unwrap()
            if not self.is_open:
                raise RefusedError(self.refusal)
            if pending is None and self.link is Link.CONNECTED and self.replica.sequence:
                return self.replica.welcome
            if self.link is Link.CONNECTED:
                deadline = monotonic() + timeout
            elif monotonic() > max(deadline, self._queued + SILENCE_SECONDS):
                cause = "is the server up, and the invite whole?"
                if self._search and self._search.unknown_host:
                    cause = "no host has that name"
                raise TimeoutError(f"no answer from {self.invite.address} in {timeout:g} s: {cause}")
            self.socket.poll(math.ceil(REPORT_SECONDS * 1000))

    def close(self) -> None:
        if self.is_open:
            self._send_if_connected(codec.encode(messages.Goodbye(self._session)))
            self._end(Link.CLOSED, "the client is closed")

    def _exchange(self) -> None:
        now = monotonic()
        if self._search:
            if self._search.found:
                self._dial(self._search.found)
            return
        for data in self._arrivals():
            self.bytes_received += len(data)
            self._heard = now
            self._handle(self.replica.feed(data, now))
        if self.is_open and now - self._heard > SILENCE_SECONDS:
            self._lose_link()
            self._disconnect()
            self._heard = now
            self._connect()
        if now >= self._next_report and self.link is Link.CONNECTED:
            self._next_report = max(self._next_report + self.report_seconds, now)
            self._report()
            self._assets.poll()

    def _connect(self) -> None:
        self._search = None if is_numeric(self.invite.host) else AddressSearch(self.invite)
        self.socket = new_dealer(self.invite, self._context)
        if self._search is None:
            self._dial(self.invite.host)

    def _disconnect(self, linger_ms: int = 0) -> None:
        self.socket.close(linger=linger_ms)

    def _arrivals(self) -> Iterator[bytes]:
        while self.is_open and has_message(self.socket):
            yield self.socket.recv()

    def _dial(self, numeric_host: str) -> None:
        connect_dealer(self.socket, evolve(self.invite, host=numeric_host))
        self._search, self._heard = None, monotonic()
        self._greet()

    def _greet(self, *, plain: bool = False) -> None:
        self._is_plain = plain
        x, y, z, heading = self._camera or (0.0, 0.0, 0.0, 0.0)
        hello = messages.Hello(
            messages.VERSION,
            self._session,
            self.invite.token,
            self._name,
            self._spectate,
            (x, y, z) if self._camera else None,
            heading,
            self.view,
        )
        self._send(codec.encode(hello if plain else evolve(hello, secret=self._secret, tolerant=True)))

    def _handle(self, message: Any) -> None:
        match message:
            case records.Header():
                self.snapshots += 1
            case messages.Welcome():
                self._resume(message.resumed)
            case messages.Reply() if message.id in self._pending:
                pending = self._pending.pop(message.id)
                pending.tick, pending.result, pending.refusal = message.tick, message.result, message.refusal
                pending.done = True
                self._send_requests()
            case Event(name="marked"):  # several a second, which the replica keeps
                pass
            case Event():
                self._events.append(message)
                if message.name == "body.corrected":
                    self.forget_body()  # the pose that the server would not take
                elif message.name == "queued":
                    self._queued = self._heard
            case messages.Refused(final=True):
                self._end(Link.REFUSED, message.reason)
            case messages.Refused() if self._is_from_0_1_0(message):
                self._greet(plain=True)
            case messages.Refused():
                self._events.append(Event("refused", self.replica.tick, {"reason": message.reason}))
            case messages.Rejoin() if self.link is Link.CONNECTED:
                self._lose_link()
                self._greet()

    def _is_from_0_1_0(self, refused: messages.Refused) -> bool:
        return self.link is not Link.CONNECTED and not self._is_plain and "unknown keys" in refused.reason

    def _asset_failed(self, name: str, reason: str) -> None:
        self._events.append(Event("asset.failed", self.replica.tick, {"name": name, "reason": reason}))

    def _resume(self, resumed: bool) -> None:
        if self.link is Link.RECONNECTING and not resumed:
            self.forget_body()
        self.link = Link.CONNECTED
        self._send(codec.encode(self.view))
        for number, pending in list(self._pending.items()):
            if pending.is_command and pending.sent and not resumed:
                self._pending.pop(number).refuse(
                    "the session was lost: the command may or may not have been applied"
                )
        self._unsent = deque(self._pending)
        self._send_requests()

    def _lose_link(self) -> None:
        if self.link is Link.CONNECTED:
            self.link = Link.RECONNECTING

    def _end(self, link: Link, reason: str) -> None:
        self.link, self.is_open, self.refusal = link, False, reason
        self._disconnect(CLOSING_MS)
        if self._search:
            self._search.stop()
            self._search = None
        for pending in self._pending.values():
            pending.refuse(reason)
        self._pending.clear()
        self._unsent.clear()

    def _request(self, request: messages.Command | messages.Query) -> Pending:
        pending = Pending(request.name, codec.encode(request), isinstance(request, messages.Command))
        try:
            # The server could not tell which request it had failed to read.
            codec.decode(pending.message, codec.FROM_CLIENT)
        except records.ProtocolError as error:
            pending.refuse(str(error))
        if not self.is_open:
            pending.refuse(self.refusal)
        if not pending.done:
            self._pending[request.id] = pending
            self._unsent.append(request.id)
            self._send_requests()
        return pending

    def _send_requests(self) -> None:
        while self._unsent and len(self._pending) - len(self._unsent) < MOST_IN_FLIGHT:
            self._send_request(self._unsent.popleft())

    def _send_request(self, number: int) -> None:
        pending, welcome = self._pending[number], self.replica.welcome
        size, limit = len(pending.message), welcome.message_bytes if welcome else MAX_MESSAGE_BYTES
        if size > limit:
            self._pending.pop(number).refuse(f"the message has {size:,} bytes, and the limit is {limit:,}")
        else:
            pending.sent = self._send_if_connected(pending.message)

    def _report(self) -> None:
        posed, self._body_time = None if self._is_plain else self._body_time, None
        self._send(records.pack_report(self.replica.sequence, self._camera, self._body, posed))

    def _send_if_connected(self, data: bytes) -> bool:
        if self.link is Link.CONNECTED:
            self._send(data)
        return self.link is Link.CONNECTED

    def _send(self, data: bytes) -> None:
        # A full queue means a dead link. What matters is sent again after the next welcome.
        try:  # noqa: SIM105 (`suppress` costs as much as the send)
            self.socket.send(data, _NOW)
        except zmq.Again:
            pass
