"""A gateway's clients, and the limits on their connections."""

import math
from collections import Counter, deque
from collections.abc import Callable, Iterator
from typing import Any

from attrs import Factory, define

from lanelife.clients.protocol import codec
from lanelife.clients.protocol.messages import (
    MAX_MESSAGE_BYTES,
    Command,
    Position,
    Query,
    Refused,
    Rejoin,
    Role,
    View,
)
from lanelife.server.gateway.accounts import Accounts
from lanelife.server.hosting.config import Limits
from lanelife.server.link.messages import Join
from lanelife.server.monitoring.logs import log
from lanelife.server.transports.base import Connection
from lanelife.server.transports.fast_path import MOST_REPORTS

ADMIN_WEIGHT = 50
REJOIN_SECONDS = 1.0
TURN_SECONDS = 0.05  # of the message rate, that one poll takes


@define(eq=False)
class Client:
    """One connection. It has a `join` from its hello on, and a `row` while its stream is open."""

    connection: Connection
    account: int = 0
    told: float = -math.inf  # when it said hello, or was last told to or told its place
    weight: int = 1  # multiplies its message rate
    join: Join | None = None
    role: Role = "spectator"
    name: str = ""
    player: int | None = None
    row: int | None = None
    view: View = Factory(View)
    is_tolerant: bool = False  # of keys and records that 0.1.0 did not have
    place: int = 1  # in the queue of those who are joining
    start: Position | None = None  # of its stream
    inbox: deque[Command | Query] = Factory(deque)
    unanswered: set[int] = Factory(set)  # those in the inbox, and those under way
    busy: bool = False  # with a slow request of the gateway's own, which the inbox waits for


class Clients:
    """Every connection, and the client on it.

    `on_leave` is told of each client that has joined, when it loses its place for any reason.
    """

    def __init__(self, limits: Limits, refusals: Counter[str]) -> None:
        self._limits, self.refusals = limits, refusals
        self.on_leave: Callable[[Client], None] = lambda client: None
        self.by_connection: dict[Connection, Client] = {}
        self.by_number: dict[int, Client] = {}
        self.accounts, self._by_account = Accounts(), dict[int, Client]()
        self.bytes_in = self.bytes_out = 0
        self._deadlines: dict[Client, float] = {}  # of those that have not joined, oldest first
        self._tidied: float | None = None

    def __iter__(self) -> Iterator[Client]:
        """Those that have joined."""
        return iter(list(self.by_number.values()))

    @property
    def half_open(self) -> int:
        return len(self._deadlines)

    def add(self, connection: Connection, now: float) -> None:
        client = Client(connection, self.accounts.open(self._limits.messages_per_second, now))
        self.by_connection[connection] = self._by_account[client.account] = client
        self._weigh(client, "spectator")
        self.await_hello(client, now)

    @property
    def is_overfull(self) -> bool:
        """Whether more hellos are waiting for the world than it could ever take."""
        return len(self.by_number) >= self._limits.clients + self._limits.half_open

    def enter(self, client: Client, join: Join) -> None:
        self._deadlines.pop(client, None)
        self.by_number[join.client] = client
        client.join, client.role, client.name = join, join.role, join.name
        client.told = self.accounts.heard[client.account]
        self._weigh(client, join.role)

    def await_hello(self, client: Client, now: float) -> None:
        """Makes it half-open. Past the limit on those, the oldest is cut."""
        self.leave(client)
        client.told = -math.inf
        self._deadlines[client] = now + self._limits.handshake_seconds
        while len(self._deadlines) > self._limits.half_open:
            self.drop(next(iter(self._deadlines)))

    def leave(self, client: Client) -> None:
        """Takes it out of its session, and keeps the connection."""
        if client.join is not None:
            self.on_leave(client)
            del self.by_number[client.join.client]
            client.join, client.player, client.busy = None, None, False
            client.inbox.clear()
            client.unanswered.clear()

    def drop(self, client: Client) -> None:
        self.leave(client)
        self._deadlines.pop(client, None)
        if self.by_connection.pop(client.connection, None):
            self.accounts.close(self._by_account.pop(client.account).account)
        client.connection.close()

    def send(self, client: Client, message: Any) -> None:
        self.bytes_out += len(data := codec.encode(message))
        client.connection.send(data)

    def ask_to_rejoin(self, client: Client, now: float) -> None:
        """Asks for a hello, once for all the messages that are on their way: each hello costs the client."""
        if now - client.told >= REJOIN_SECONDS:
            client.told = now
            self.send(client, Rejoin())

    def refuse(self, client: Client, kind: str, reason: str, *, final: bool = False) -> None:
        self.refusals[kind] += 1
        if final:
            log("refused", address=client.connection.address, reason=reason)
            self.dismiss(client, reason)
        else:
            self.send(client, Refused(reason))

    def dismiss(self, client: Client, reason: str) -> None:
        """Tells it not to come back, and closes its connection."""
        self.send(client, Refused(reason, final=True))
        self.drop(client)

    def tidy(self, now: float) -> None:
        """Renews allowances, and cuts the connections that are silent or were never admitted."""
        self.accounts.renew(now - (self._tidied or now))
        self._tidied = now
        silent = map(
            self._by_account.__getitem__, self.accounts.silent_since(now - self._limits.silence_seconds)
        )
        for client in [*silent, *(each for each, deadline in self._deadlines.items() if deadline < now)]:
            self.drop(client)

    def _weigh(self, client: Client, role: Role) -> None:
        limits, weight = self._limits, ADMIN_WEIGHT if role == "admin" else 1
        self.accounts.set_rate(client.account, limits.messages_per_second * weight)
        client.weight = weight
        client.connection.message_bytes = MAX_MESSAGE_BYTES if role == "admin" else limits.message_bytes
        client.connection.turn = max(MOST_REPORTS, int(limits.messages_per_second * weight * TURN_SECONDS))
