"""Sessions. A session is a client's identity, which outlives its connection, its gateway and a restart."""

import time
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any

from attrs import Factory, define, frozen

from lanelife.clients.protocol.messages import Role
from lanelife.kernel.commands import NamePlayer, RemoveObserver
from lanelife.server.access.names import appearance
from lanelife.server.access.origins import player_key
from lanelife.server.link.messages import Ended, Request
from lanelife.server.monitoring.logs import log
from lanelife.server.world_process.departures import Departures
from lanelife.server.world_process.poses import Poses
from lanelife.server.world_process.sources import Source, submit_quietly

_NOTE, _NEXT_PLAYER = "session:", "nextPlayer"


@frozen(eq=False)
class Route:
    """The way to a session's client: its gateway, and its number there."""

    send: Callable[[Any], None]
    sessions: "dict[int, Session]"  # that gateway's, by client
    client: int


@define(eq=False)
class Session:
    key: str  # the hash of its secret
    name: str
    player: int | None  # its observer; None for a spectator
    absent_since: float | None
    role: Role = "spectator"
    token_id: str | None = None
    address: str = ""
    player_key: str = ""  # the same whenever this person plays
    origin: str = ""  # whose limits it spends
    area: tuple[float, float, float] = (0.0, 0.0, 0.0)  # as of its last request
    route: Route | None = None
    joining: bool = False  # its ring is not open yet
    ended: bool = False
    inbox: deque[Request] = Factory(deque)
    busy: bool = False  # with a slow request, which the inbox waits for
    unanswered: set[int] = Factory(set)
    replies: dict[int, bytes] = Factory(dict)  # to the last commands that were applied
    lasting: set[int] = Factory(set)  # those of `replies` that a restart must not forget
    forgotten: int = -1  # the highest id that has dropped out of `replies`

    def tell(self, kind: Callable[..., Any], *fields: Any) -> None:
        """Sends its gateway a message about it, if it is connected."""
        if self.route is not None:
            self.route.send(kind(self.route.client, *fields))


class Sessions:
    def __init__(self, source: Source, poses: Poses, departures: Departures, grace_seconds: float) -> None:
        self.departures = departures
        self._source, self._poses, self._grace_seconds = source, poses, grace_seconds
        self.by_key: dict[str, Session] = {}
        self.by_player: dict[int, Session] = {}
        self.names: set[str] = set()  # the players', by appearance
        self._absent: dict[Session, None] = {}  # longest first
        self._next_player: int = source.notes.get(_NEXT_PLAYER, 1)

    def __iter__(self) -> Iterator[Session]:
        return iter(list(self.by_key.values()))

    def __len__(self) -> int:
        return len(self.by_key)

    @property
    def absent(self) -> list[Session]:
        """Those with no connection, longest first."""
        return list(self._absent)

    def restore(self, seats: int) -> None:
        """Brings back the sessions of the save that there is room for, as if their connections had broken."""
        for name, note in list(self._source.notes.items()):
            if name.startswith(_NOTE):
                session = self.create(name.removeprefix(_NOTE), note["name"], note["player"])
                session.replies, session.forgotten = dict(note["replies"]), note["forgotten"]
                session.lasting, session.token_id = set(session.replies), note.get("token")
                session.role = note.get("role", "spectator" if session.player is None else "player")
                if session.player is not None:
                    self._restore_player(session, session.player)
        for session in self.absent[seats:]:
            self.end(session, "the server now has fewer seats")

    def _restore_player(self, session: Session, player: int) -> None:
        self._poses.adopt(player)
        if known := self._source.world.game.names.get(player):
            session.player_key = known.key
        else:  # the save is of 0.1.0
            session.player_key = player_key("session", session.key.encode())
            submit_quietly(self._source, NamePlayer(player, session.name, session.player_key))

    def new_player(self) -> int:
        while len(self._source.world.observers(self._next_player)):  # an admin may add observers too
            self._next_player += 1
        self._next_player += 1
        self._source.note(_NEXT_PLAYER, self._next_player)
        return self._next_player - 1

    def create(self, key: str, name: str, player: int | None) -> Session:
        self.by_key[key] = session = Session(key, name, player, time.perf_counter())
        self._absent[session] = None
        if player is not None:
            self.by_player[player] = session
            self.names.add(appearance(name))
        return session

    def remember(self, session: Session) -> None:
        """Saves a session, with its replies to commands on the world."""
        if not session.ended:
            replies = {number: session.replies[number] for number in session.lasting}
            note = {"name": session.name, "player": session.player, "forgotten": session.forgotten}
            note |= {"role": session.role, "token": session.token_id}  # no address, as saves get shared
            self._source.note(_NOTE + session.key, note | {"replies": replies})

    def attach(self, session: Session, route: Route) -> None:
        session.tell(Ended, "the session has moved to another connection")
        self.detach(session)
        del self._absent[session]
        session.route, session.absent_since, route.sessions[route.client] = route, None, session

    def detach(self, session: Session) -> None:
        if route := session.route:
            del route.sessions[route.client]
            session.route, session.absent_since, self._absent[session] = None, time.perf_counter(), None

    def end(self, session: Session, reason: str) -> None:
        session.tell(Ended, reason)
        self.detach(session)
        session.ended = True
        session.inbox.clear()
        del self.by_key[session.key], self._absent[session]
        self._source.note(_NOTE + session.key, None)
        if session.player is not None:
            del self.by_player[session.player]
            self.names.discard(appearance(session.name))
            if pos := self._poses.anchor(session.player):
                self.departures.record(session.player_key, pos)
            self._poses.release(session.player)
            if not session.joining:
                submit_quietly(self._source, RemoveObserver(session.player))
            log("left", player=session.player, name=session.name, reason=reason)

    def expire(self, now: float) -> None:
        for session in self.absent:
            if now - (session.absent_since or now) <= self._grace_seconds:
                break
            self.end(session, "the grace period ran out")
