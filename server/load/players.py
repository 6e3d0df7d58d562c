"""Players and spectators that are cheap enough for a thousand to share a core with the server."""

from typing import Any

import numpy as np
import zmq

from lanelife.clients.bots.bot import car_types
from lanelife.clients.library import Client, Invite, Link, Pending
from lanelife.clients.library.client import REPORT_SECONDS
from lanelife.clients.protocol.messages import Position
from lanelife.kernel.errors import InputError
from lanelife.server.load.courses import Courses
from lanelife.server.load.replicas import Audit, Auditor, Skimmer
from lanelife.server.load.skimming import CHUNK_SLOTS, Seats
from lanelife.server.load.streams import ZmtpClient
from lanelife.server.load.websockets import WebSocketClient

SPECTATOR_TURNS = 8  # for each report


class Shared:
    """What all the clients of a load have in common."""

    def __init__(self, context: zmq.SyncContext, players: int, web: str | None) -> None:
        self.web = web  # the address to join by WebSocket, in place of ZeroMQ
        self._context, chunks = context, np.zeros(CHUNK_SLOTS, np.int64)
        self.courses, self.audit = Courses(players), Audit()
        self.players, self.spectators = Seats(chunks), Seats(chunks)

    def client(self, invite: Invite, *, by_libzmq: bool = False, **options: Any) -> Client:
        if self.web:
            return WebSocketClient(self.web, invite.token, **options)
        if by_libzmq or invite.key:
            return Client(invite, context=self._context, **options)
        return ZmtpClient(invite, **options)


class Member:
    """One of a crowd."""

    client: Client
    has_pose = True  # all that it will report is its course

    def take_turn(self, unread: bytes, players: int, now: float) -> None:
        """Does what an `Exchange` has left to it, starting from some bytes that that has read."""
        client = self.client
        if isinstance(client, ZmtpClient):
            client.take_back(unread)
        self._prepare(players, now)
        client.poll()
        if not client.is_open:
            raise InputError(f"the server refused a {type(self).__name__.lower()}: {client.refusal}")
        if isinstance(client, ZmtpClient):
            client.lend(has_pose=self.has_pose)

    def _prepare(self, players: int, now: float) -> None:
        raise NotImplementedError


class Player(Member):
    """Gets a body, and drives it on a random course."""

    def __init__(self, invite: Invite, number: int, start: Position, shared: Shared, audits: bool) -> None:
        seat = shared.players, number, shared.courses
        replica = Auditor(*seat, shared.audit) if audits else Skimmer(*seat)
        self.client = shared.client(
            invite, by_libzmq=audits, name=f"Load {number}", pos=start, replica=replica
        )
        self.has_pose, self._audits = False, audits
        self._courses, self._number = shared.courses, number
        self._courses.start(number, start)
        self._body: Pending | None = None
        self._welcome: object = None

    @property
    def is_ready(self) -> bool:
        """Whether it drives and, if it audits, has begun to."""
        replica = self.client.replica
        return self.has_pose and (not isinstance(replica, Auditor) or replica.has_truth)

    def _prepare(self, players: int, now: float) -> None:
        client = self.client
        if not self.has_pose and client.link is Link.CONNECTED:
            self._get_in()
        if self.has_pose:
            pos, heading, speed = self._courses.pose(self._number)
            client.move(pos, heading)
            client.move_body(pos, heading, speed, now)
        if self._audits and client.replica.welcome is not self._welcome:  # an audit ends with its connection
            self._welcome = client.replica.welcome
            client.command("server.audit")

    def _get_in(self) -> None:
        if self._body is None and (types := car_types(self.client.replica.catalog)):
            self._body = self.client.command("observer.body", {"type": types[self._number % len(types)]})
        elif self._body is not None and self._body.done:
            if self._body.refusal is not None:
                raise InputError(f"the server refused a player's body: {self._body.refusal}")
            self.has_pose = True
            self._courses.set_off(self._number)


class Spectator(Member):
    """Follows a player, with the default view. The spectators are dealt out among the players."""

    def __init__(self, invite: Invite, number: int, players: int, shared: Shared) -> None:
        self._courses, self._number = shared.courses, number
        replica, start = Skimmer(shared.spectators, number, shared.courses), self._place(players)
        self.client = shared.client(invite, spectate=True, pos=start, replica=replica)
        self.client.report_seconds = SPECTATOR_TURNS * REPORT_SECONDS

    def _prepare(self, players: int, now: float) -> None:
        self.client.move(self._place(players))

    def _place(self, players: int) -> Position:
        return self._courses.pose(self._number % players)[0]
