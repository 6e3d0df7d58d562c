"""From a hello to an open stream."""

from collections import deque
from functools import partial
from typing import TYPE_CHECKING

from lanelife.clients.protocol import codec
from lanelife.clients.protocol.messages import SESSION_BYTES, Event, Hello, Position, Role
from lanelife.kernel.commands import AddObserver, Outcome
from lanelife.kernel.documents.values import MAX_COORDINATE
from lanelife.kernel.errors import InputError
from lanelife.server.access.keyring import OWNER, Token, digest
from lanelife.server.hosting.config import is_loopback
from lanelife.server.hosting.reports import wrapped
from lanelife.server.hosting.sessions import RESERVED_SEATS, Session
from lanelife.server.hosting.stage import ReplayStage
from lanelife.server.hosting.transport import Peer
from lanelife.server.monitoring.logs import log

if TYPE_CHECKING:
    from lanelife.server.hosting.server import Server

MAX_NAME = 32
HELLO_COST = 100  # messages, since each one starts the stream afresh
ADMIN_WEIGHT = 50
QUEUE_SECONDS = 1.0


class JoinError(InputError):
    """A hello that is refused for good."""


def clean_name(name: str) -> str:
    name = " ".join(name.split())
    if len(name) > MAX_NAME or not name.isprintable():
        raise JoinError(f"a name is at most {MAX_NAME} printable characters")
    return name


class Gate:
    def __init__(self, server: "Server") -> None:
        self._server, self._sessions, self._limits = server, server.sessions, server.config.limits
        self._queue: deque[tuple[Session, AddObserver]] = deque()
        self._next_telling = 0.0

    def greet(self, peer: Peer, hello: Hello) -> None:
        peer.allowance -= HELLO_COST
        if len(hello.session) < SESSION_BYTES:
            raise JoinError(f"a session is at least {SESSION_BYTES} random bytes")
        if hello.pos is not None and max(map(abs, hello.pos)) > MAX_COORDINATE:
            raise JoinError(f"a position is within {MAX_COORDINATE:,.0f} m of the origin")
        token, role = self._authenticate(hello.token)
        key, name = digest(hello.session), (token and token.name) or clean_name(hello.name)
        if (token is None or token.id != OWNER) and (ban := self._server.keyring.ban_on(name, peer.address)):
            raise JoinError("you are banned from this server" + (f": {ban.reason}" if ban.reason else ""))
        if peer.session is not None and peer.session.key != key:
            raise JoinError("a connection carries one session")
        resumed = self._sessions.by_key.get(key)
        if resumed is not None and resumed.player is not None and role == "spectator":
            self._sessions.end(resumed, "the session is now a spectator's")
            resumed = None
        if role != "admin" and (resumed is None or resumed.address != peer.address):
            self._make_room_at(peer.address)
        session = resumed or self._create(key, name, role, hello)
        self._attach(session, peer, token, role)
        session.view = hello.view
        if not session.joining:
            self._server.streams.open(session, resumed=resumed is not None)

    def open_rings(self, most: int) -> None:
        """Filling a ring takes time, so a crowd comes in over several ticks."""
        streamer = self._server.stage.streamer
        while self._queue and most:
            if streamer and not streamer.covers(self._server.world, self._queue[0][1].pos[::2]):
                break
            session, command = self._queue.popleft()
            if not session.ended:
                most -= 1
                try:
                    self._server.stage.submit(command, partial(self._ring_opened, session))
                except InputError as error:
                    self._sessions.end(session, str(error))

    def arrivals(self) -> list[tuple[float, float]]:
        """Where the players who are waiting for a ring will appear."""
        return [command.pos[::2] for _, command in self._queue]

    def tell_the_queue(self, now: float) -> None:
        """So that those who wait do not take the silence for a dead link."""
        if now >= self._next_telling:
            self._next_telling = now + QUEUE_SECONDS
            for place, (session, _) in enumerate(self._queue, start=1):
                if session.peer is not None:
                    event = Event("queued", self._server.world.tick, {"place": place})
                    session.peer.heard = now  # it has nothing to report yet
                    self._server.transport.send(session.peer, codec.encode(event))

    def _authenticate(self, secret: str | None) -> tuple[Token | None, Role]:
        if secret is not None:
            if (token := self._server.keyring.find(secret)) is None:
                raise JoinError("the invite's token is unknown or was revoked")
            return token, token.role
        if (role := self._server.config.guest_role) == "none":
            raise JoinError("this server needs an invite with a token")
        return None, role

    def _create(self, key: str, name: str, role: Role, hello: Hello) -> Session:
        seats = self._limits.clients + (RESERVED_SEATS if role == "admin" else 0)
        self._make_room(list(self._sessions), seats, "the server is full")
        watches = hello.spectate or role == "spectator" or isinstance(self._server.stage, ReplayStage)
        player = None if watches else self._sessions.new_player()
        session = self._sessions.create(key, name or (f"Player {player}" if player else "Spectator"), player)
        start: Position = hello.pos or self._server.streams.welcome.start
        heading = wrapped(hello.heading) if hello.pos else self._server.streams.welcome.heading
        self._server.reports.place(session, start, heading)
        if player is not None:
            session.joining = True
            self._queue.append((session, AddObserver(player, start, float(heading))))
        return session

    def _make_room_at(self, address: str) -> None:
        if not is_loopback(address):
            neighbours = [each for each in self._sessions if each.address == address and each.role != "admin"]
            self._make_room(
                neighbours, self._limits.clients_per_address, "too many clients from your address"
            )

    def _make_room(self, sessions: list[Session], limit: int, refusal: str) -> None:
        """A newcomer comes before one who has been away longest."""
        if (excess := len(sessions) + 1 - limit) > 0:
            absent = sorted(
                (each for each in sessions if each.peer is None), key=lambda s: s.absent_since or 0
            )
            if len(absent) < excess:
                raise JoinError(f"{refusal} (the limit is {limit})")
            for session in absent[:excess]:
                self._sessions.end(session, "a newcomer needed the seat")

    def _attach(self, session: Session, peer: Peer, token: Token | None, role: Role) -> None:
        if session.peer not in (None, peer):
            self._server.transport.hang_up(session.peer)
        session.peer, session.absent_since, peer.session = peer, None, session
        session.token, session.role, session.address = token, role, peer.address
        self._server.transport.admit(peer, ADMIN_WEIGHT if role == "admin" else 1)

    def _ring_opened(self, session: Session, outcome: Outcome) -> None:
        if outcome.refusal is not None:
            self._sessions.end(session, outcome.refusal)
            return
        session.joining = False
        self._sessions.remember(session)
        log("joined", player=session.player, name=session.name, role=session.role, address=session.address)
        if session.peer is not None:
            self._server.streams.open(session, resumed=False)
