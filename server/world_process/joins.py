"""Opens or resumes the session of a client that a gateway has let in, and opens a player's ring."""

from collections import deque
from functools import partial

from lanelife.clients.protocol.messages import Position
from lanelife.kernel.commands import AddObserver, NamePlayer, Outcome
from lanelife.kernel.documents.network import Point
from lanelife.kernel.errors import InputError
from lanelife.server.access.names import unique_name
from lanelife.server.access.origins import is_loopback, network_of, origin_of
from lanelife.server.hosting.config import RESERVED_SEATS, Limits
from lanelife.server.link.messages import Admitted, Join, Queued
from lanelife.server.monitoring.logs import log
from lanelife.server.world_process.moves import wrapped
from lanelife.server.world_process.poses import Poses
from lanelife.server.world_process.sessions import Route, Session, Sessions
from lanelife.server.world_process.sight import Sight
from lanelife.server.world_process.sources import ReplaySource, Source


class Joins:
    """Gives sessions their seats, and queues new players until their rings can open."""

    def __init__(
        self, source: Source, sessions: Sessions, poses: Poses, sight: Sight, limits: Limits
    ) -> None:
        self._sight = sight
        self._source, self._sessions, self._poses, self._limits = source, sessions, poses, limits
        self._queue: deque[tuple[Session, AddObserver]] = deque()

    def join(self, join: Join, route: Route, start: tuple[Position, float]) -> None:
        """Opens or resumes a session, or raises InputError. `start` is for a player who names no place."""
        resumed = self._sessions.by_key.get(join.key)
        if resumed is not None and resumed.player is not None and join.role in ("spectator", "relay"):
            self._sessions.end(resumed, "the session is now a spectator's")
            resumed = None
        if join.role != "admin" and (resumed is None or resumed.address != join.address):
            self._make_room_at(join.address, resumed)
        session = resumed or self._create(join, start)
        session.role, session.token_id, session.address = join.role, join.token_id, join.address
        session.origin = origin_of(join.key, join.token_id, join.address)
        self._sessions.attach(session, route)
        if not session.joining:
            self._admit(session, resumed=resumed is not None)

    def open_rings(self, most: int) -> int:
        """Opens the next few rings, and returns how many are left.

        Filling one takes time, so a crowd comes in over several ticks.
        """
        streamer = self._source.streamer
        self._queue = deque(each for each in self._queue if not each[0].ended)
        while self._queue and most:
            if streamer and not streamer.covers(self._source.world, self._queue[0][1].pos[::2]):
                break
            session, command = self._queue.popleft()
            most -= 1
            try:
                self._source.submit(command, partial(self._ring_opened, session))
                self._source.submit(NamePlayer(command.observer, session.name, session.player_key))
            except InputError as error:
                self._sessions.end(session, str(error))
        return len(self._queue)

    def arrivals(self) -> list[Point]:
        """Where the players who are waiting for a ring will appear."""
        return [command.pos[::2] for _, command in self._queue]

    def tell_the_queue(self) -> None:
        for place, (session, _) in enumerate(self._queue, start=1):
            session.tell(Queued, place)

    def _create(self, join: Join, start: tuple[Position, float]) -> Session:
        seats = self._limits.clients + (RESERVED_SEATS if join.role == "admin" else 0)
        self._make_room(len(self._sessions), self._sessions.absent, seats, "the server is full")
        if join.spectate or join.role == "spectator" or isinstance(self._source, ReplaySource):
            return self._sessions.create(join.key, join.name or "Spectator", None)
        for earlier in self._sessions.absent:
            if earlier.player_key == join.player_key:  # its viewer has crashed, and would hold its name
                self._sessions.end(earlier, "the player has joined again")
        player, rules = self._sessions.new_player(), self._sight.rules
        name = unique_name(
            join.name or f"Player {player}", self._sessions.names, is_reserved=join.name_is_reserved
        )
        session = self._sessions.create(join.key, name, player)
        # Or else joining again and again would be a way to search the map.
        may_choose = rules.sight is None or rules.teleports or join.role == "admin"
        pos, heading = (join.pos, wrapped(join.heading)) if join.pos and may_choose else start
        if not rules.teleports and join.role != "admin":
            pos = self._sessions.departures.arrival(join.player_key, pos)
        session.joining, session.player_key = True, join.player_key
        self._queue.append((session, AddObserver(player, pos, float(heading))))
        return session

    def _make_room_at(self, address: str, moving: Session | None) -> None:
        if not is_loopback(address):
            network = network_of(address)
            others = {
                each
                for each in self._sessions
                if each.role != "admin" and each is not moving and network_of(each.address) == network
            }
            absent = [each for each in self._sessions.absent if each in others]
            self._make_room(
                len(others), absent, self._limits.clients_per_address, "too many clients from your address"
            )

    def _make_room(self, count: int, absent: list[Session], limit: int, refusal: str) -> None:
        """Ends the sessions that have been away longest, as a newcomer comes before them."""
        if (excess := count + 1 - limit) > len(absent):
            raise InputError(f"{refusal} (the limit is {limit})")
        for session in absent[: max(excess, 0)]:
            self._sessions.end(session, "a newcomer needed the seat")

    def _ring_opened(self, session: Session, outcome: Outcome) -> None:
        if outcome.refusal is not None:
            self._sessions.end(session, outcome.refusal)
            return
        session.joining = False
        self._sessions.remember(session)
        if recorder := self._source.recorder:  # so that a crash does not give this player's number to another
            recorder.when_saved(lambda failure: None)
        log("joined", player=session.player, name=session.name, role=session.role, address=session.address)
        self._admit(session, resumed=False)

    def _admit(self, session: Session, *, resumed: bool) -> None:
        pos = None if session.player is None else self._poses.adopt(session.player)
        session.tell(Admitted, session.name, session.player, resumed, pos)
