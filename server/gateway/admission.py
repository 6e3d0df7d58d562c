"""Admits a client: checks its hello and its token, then asks the world to open or resume its session."""

import itertools

from lanelife.clients.protocol.messages import SECRET_BYTES, SESSION_BYTES, Event, Hello, Role
from lanelife.kernel.documents.values import MAX_COORDINATE
from lanelife.kernel.errors import InputError
from lanelife.server.access.keyring import OWNER, Keyring, Token, digest
from lanelife.server.access.names import clean_name
from lanelife.server.access.origins import player_key
from lanelife.server.gateway.clients import Client, Clients
from lanelife.server.gateway.upstream import Upstream
from lanelife.server.link.messages import Join

HELLO_COST = 100  # messages, since each one starts the stream afresh
QUEUE_SECONDS = 1.0


class Admission:
    """Turns hellos into joins. `guest_role` is that of a client with no token, or None to refuse them."""

    def __init__(
        self, clients: Clients, upstream: Upstream, keyring: Keyring, guest_role: Role | None
    ) -> None:
        self._clients, self._upstream, self._keyring, self._guest_role = (
            clients,
            upstream,
            keyring,
            guest_role,
        )
        self._numbers = itertools.count(1)
        self._next_telling = 0.0

    def greet(self, client: Client, hello: Hello) -> None:
        """Checks a hello and passes it on. It raises InputError for one that is refused for good."""
        self._clients.accounts.allowances[client.account] -= HELLO_COST
        if len(hello.session) < SESSION_BYTES:
            raise InputError(f"a session is at least {SESSION_BYTES} random bytes")
        if hello.secret is not None and len(hello.secret) < SECRET_BYTES:
            raise InputError(f"a secret is at least {SECRET_BYTES} random bytes")
        if hello.pos is not None and max(map(abs, hello.pos)) > MAX_COORDINATE:
            raise InputError(f"a position is within {MAX_COORDINATE:,.0f} m of the origin")
        token, role = self._authenticate(hello.token)
        key, address, given_name = digest(hello.session), client.connection.address, token and token.name
        name = given_name or clean_name(hello.name)
        self._check_bans(token, name, address)
        if client.join is not None and client.join.key != key:
            raise InputError("a connection carries one session")
        if client.join is None and role != "admin" and self._clients.is_overfull:
            return self._clients.drop(client)  # it will try again
        is_reserved = not given_name and self._keyring.reserves(name)
        proof = hello.token.encode() if given_name and hello.token else hello.secret or key.encode()
        source = "invite" if given_name else "secret" if hello.secret else "session"
        wishes = hello.spectate or role == "relay", hello.pos, hello.heading, player_key(source, proof)
        join = Join(
            next(self._numbers), key, name, is_reserved, role, token.id if token else None, address, *wishes
        )
        self._clients.leave(client)
        self._clients.enter(client, join)
        client.view, client.start, client.is_tolerant = hello.view, hello.pos, hello.tolerant
        self._upstream.send(join)

    def check_access(self, secret: str | None, address: str) -> None:
        """Raises InputError unless the holder of this token, or a guest, could join from this address."""
        token, _ = self._authenticate(secret)
        self._check_bans(token, (token and token.name) or "", address)

    def repeat_joins(self) -> None:
        """Tells a world that has just started of those who were waiting for it."""
        for client in self._clients:
            self._upstream.send(client.join)

    def tell_the_queue(self, now: float, tick: int) -> None:
        """Tells those who wait their place, so that they do not take the silence for a dead link."""
        if now >= self._next_telling:
            self._next_telling = now + QUEUE_SECONDS
            for client in self._clients:
                if client.row is None and now - client.told > QUEUE_SECONDS / 2:
                    # It may have nothing to report yet.
                    self._clients.accounts.heard[client.account] = client.told = now
                    self._clients.send(client, Event("queued", tick, {"place": client.place}))

    def _check_bans(self, token: Token | None, name: str, address: str) -> None:
        if (token is None or token.id != OWNER) and (ban := self._keyring.ban_on(name, address)):
            raise InputError("you are banned from this server" + (f": {ban.reason}" if ban.reason else ""))

    def _authenticate(self, secret: str | None) -> tuple[Token | None, Role]:
        if secret is not None:
            if (token := self._keyring.find(secret)) is None:
                raise InputError("the invite's token is unknown or was revoked")
            return token, token.role
        if self._guest_role is None:
            raise InputError("this server needs an invite with a token")
        return None, self._guest_role
