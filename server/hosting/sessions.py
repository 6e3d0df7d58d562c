"""A session is a client's identity. It outlives a connection, and a restart, by the grace period."""

import heapq
import time
from collections import deque
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from attrs import Factory, define

from lanelife.clients.protocol import codec
from lanelife.clients.protocol.messages import Command, Query, Refused, Role, Roster, View
from lanelife.kernel.commands import RemoveObserver
from lanelife.server.access.buckets import Bucket
from lanelife.server.access.keyring import Token
from lanelife.server.hosting.transport import Peer
from lanelife.server.monitoring.logs import log

if TYPE_CHECKING:
    from lanelife.server.hosting.server import Server

COMMAND_BURST_SECONDS = 5
TELEPORT_BURST = 3
RESERVED_SEATS = 8  # past the limit on clients, so that an admin can always get in
_NOTE, _NEXT_PLAYER = "session:", "nextPlayer"


@define(eq=False)
class Session:
    key: str  # the hash of its secret
    seat: int
    name: str
    player: int | None  # its observer; None for a spectator
    commands: Bucket
    teleports: Bucket
    absent_since: float | None
    role: Role = "spectator"
    token: Token | None = None
    address: str = ""
    peer: Peer | None = None
    view: View = Factory(View)
    joining: bool = False  # its ring is not open yet
    ended: bool = False
    inbox: deque[Command | Query] = Factory(deque)
    busy: bool = False  # with a slow request, which the inbox waits for
    unanswered: set[int] = Factory(set)
    replies: dict[int, bytes] = Factory(dict)  # to the last commands that were applied
    lasting: set[int] = Factory(set)  # those of `replies` that a restart must not forget
    forgotten: int = -1  # the highest id that has dropped out of `replies`


class Sessions:
    def __init__(self, server: "Server") -> None:
        self._server, self._limits = server, server.config.limits
        self.by_key: dict[str, Session] = {}
        self.by_player: dict[int, Session] = {}
        self._free_seats = list(range(self._limits.clients + RESERVED_SEATS))
        self._next_player: int = server.stage.notes.get(_NEXT_PLAYER, 1)
        self._joined: list[tuple[int, str]] = []
        self._left: list[int] = []

    def __iter__(self) -> Iterator[Session]:
        return iter(list(self.by_key.values()))

    def __len__(self) -> int:
        return len(self.by_key)

    def restore(self) -> None:
        """The sessions of the save, as if their connections had just broken."""
        for name, note in list(self._server.stage.notes.items()):
            if name.startswith(_NOTE) and self._free_seats:
                session = self.create(name.removeprefix(_NOTE), note["name"], note["player"])
                session.replies, session.forgotten = dict(note["replies"]), note["forgotten"]
                session.lasting = set(session.replies)
                self._server.reports.adopt(session)
            elif name.startswith(_NOTE):
                self._server.stage.note(name, None)
                self._remove_observer(note["player"])

    def new_player(self) -> int:
        taken = set(self._server.world.observers()["observer"].tolist())  # an admin may add observers too
        while self._next_player in taken:
            self._next_player += 1
        self._next_player += 1
        self._server.stage.note(_NEXT_PLAYER, self._next_player)
        return self._next_player - 1

    def create(self, key: str, name: str, player: int | None) -> Session:
        now, rate = time.monotonic(), self._limits.commands_per_second
        commands = Bucket(rate, max(1, rate * COMMAND_BURST_SECONDS), now)
        teleports = Bucket(1 / self._limits.teleport_seconds, TELEPORT_BURST, now)
        session = Session(key, heapq.heappop(self._free_seats), name, player, commands, teleports, now)
        self.by_key[key] = session
        if player is not None:
            self.by_player[player] = session
            self._joined.append((player, name))
        return session

    def remember(self, session: Session) -> None:
        """Saves it, with its replies to commands on the world. Other replies may hold a token."""
        if not session.ended:
            replies = {number: session.replies[number] for number in session.lasting}
            note: dict[str, Any] = {
                "name": session.name,
                "player": session.player,
                "forgotten": session.forgotten,
            }
            self._server.stage.note(_NOTE + session.key, note | {"replies": replies})

    def detach(self, peer: Peer) -> None:
        if session := peer.session:
            peer.session = session.peer = None
            session.absent_since = time.monotonic()
            self._server.streams.close(session)

    def end(self, session: Session, reason: str, *, tell: bool = True) -> None:
        if peer := session.peer:
            if tell:
                self._server.transport.send(peer, codec.encode(Refused(reason, final=True)))
            self._server.transport.hang_up(peer)
        session.ended = True
        session.inbox.clear()
        del self.by_key[session.key]
        self._server.reports.release(session)
        heapq.heappush(self._free_seats, session.seat)
        self._server.stage.note(_NOTE + session.key, None)
        if session.player is not None:
            del self.by_player[session.player]
            self._left.append(session.player)
            if not session.joining:
                self._remove_observer(session.player)
            log("left", player=session.player, name=session.name, reason=reason)

    def roster(self) -> Roster:
        return Roster(tuple((player, session.name) for player, session in self.by_player.items()))

    def tidy(self, now: float) -> None:
        for session in self:
            if session.absent_since is not None and now - session.absent_since > self._limits.grace_seconds:
                self.end(session, "the grace period ran out")
        if self._joined or self._left:
            self._server.streams.broadcast(Roster(tuple(self._joined), tuple(self._left)))
            self._joined, self._left = [], []

    def _remove_observer(self, player: int | None) -> None:
        if player is not None:
            self._server.submit_quietly(RemoveObserver(player))
