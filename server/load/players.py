"""Players and spectators that are cheap enough for a thousand to share a core with the server."""

from typing import Any

import zmq
from attrs import Factory, define

from lanelife.clients.bots.bot import car_types
from lanelife.clients.library import Client, Invite, Link, Pending
from lanelife.clients.protocol.messages import Position
from lanelife.kernel.errors import InputError
from lanelife.server.load.courses import Course
from lanelife.server.load.skimming import Audit, Auditor, SharedMap, Skimmer, Tally
from lanelife.server.load.streams import ZmtpClient
from lanelife.server.load.websockets import WebSocketClient

SPECTATOR_REPORT_SECONDS = 0.4  # every eighth snapshot


@define
class Shared:
    """What all the clients of a load have in common."""

    context: zmq.SyncContext
    web: str | None = None  # the address to join by WebSocket, in place of ZeroMQ
    map: SharedMap = Factory(SharedMap)
    tally: Tally = Factory(Tally)  # the players'
    spectators_tally: Tally = Factory(Tally)
    audit: Audit = Factory(Audit)

    def client(self, invite: Invite, *, by_libzmq: bool = False, **options: Any) -> Client:
        if self.web:
            return WebSocketClient(self.web, invite.token, **options)
        if by_libzmq or invite.key:
            return Client(invite, context=self.context, **options)
        return ZmtpClient(invite, **options)


class Player:
    """Gets a body, and drives it on a random course."""

    __slots__ = ("_body", "_number", "_plain", "_welcome", "audits", "client", "course", "driving")

    def __init__(self, invite: Invite, number: int, start: Position, shared: Shared, audits: bool) -> None:
        counts = shared.map, shared.tally
        replica = Auditor(*counts, shared.audit) if audits else Skimmer(*counts)
        self.client = client = shared.client(
            invite, by_libzmq=audits, name=f"Load {number}", pos=start, replica=replica
        )
        self._plain = client if isinstance(client, ZmtpClient) else None
        self.driving, self.audits = False, audits
        self.course, self._number = Course(shared.map.roads, start, number), number
        self._body: Pending | None = None
        self._welcome: object = None

    @staticmethod
    def take_turns(players: "list[Player]", now: float) -> None:
        """Gives some players their turn, which comes once in a report's period."""
        plain, clients, poses = [], [], []
        for player in players:
            if player.driving and player._plain:
                plain.append(player)
                clients.append(player._plain)
                poses.append(player.course.advance())
            else:
                if player.driving:
                    player.course.advance()
                player._poll(now)
        for index in ZmtpClient.drive(clients, poses, now):
            plain[index]._poll(now)

    def _poll(self, now: float) -> None:
        client = self.client
        if self.driving:
            pos, heading, speed = self.course.pose
            client.move(pos, heading)
            client.move_body(pos, heading, speed, now)
        elif client.link is Link.CONNECTED:
            self._get_in()
        if self.audits and client.replica.welcome is not self._welcome:  # an audit ends with its connection
            self._welcome = client.replica.welcome
            client.command("server.audit")
        client.poll()
        if not client.is_open:
            raise InputError(f"the server refused a player: {client.refusal}")

    @property
    def is_ready(self) -> bool:
        """Whether it drives and, if it audits, has begun to."""
        replica = self.client.replica
        return self.driving and (not isinstance(replica, Auditor) or replica.has_truth)

    def _get_in(self) -> None:
        if self._body is None and (types := car_types(self.client.replica.catalog)):
            self._body = self.client.command("observer.body", {"type": types[self._number % len(types)]})
        elif self._body is not None and self._body.done:
            if self._body.refusal is not None:
                raise InputError(f"the server refused a player's body: {self._body.refusal}")
            self.driving = True


class Spectator:
    """Follows a player, with the default view."""

    def __init__(self, invite: Invite, start: Position, shared: Shared) -> None:
        replica = Skimmer(shared.map, shared.spectators_tally)
        self.client = shared.client(invite, spectate=True, pos=start, replica=replica)
        self.client.report_seconds = SPECTATOR_REPORT_SECONDS

    def update(self, followed: Player) -> None:
        self.client.move(followed.course.pose[0])
        self.client.poll()
        if not self.client.is_open:
            raise InputError(f"the server refused a spectator: {self.client.refusal}")
