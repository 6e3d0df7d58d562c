"""The commands and queries about who is here, and who may come."""

from collections.abc import Callable
from typing import Any

import trio
from attrs import asdict, evolve, frozen

from lanelife.clients.protocol.invites import Invite
from lanelife.clients.protocol.messages import Role
from lanelife.kernel.errors import InputError, shown
from lanelife.server.access.keyring import OWNER, Ban, Keyring
from lanelife.server.access.names import clean_name
from lanelife.server.access.operations import command, query
from lanelife.server.access.origins import is_loopback
from lanelife.server.gateway.clients import Client, Clients
from lanelife.server.gateway.reports import ReportBatch
from lanelife.server.gateway.streams import Streams
from lanelife.server.gateway.upstream import Upstream
from lanelife.server.link.messages import End
from lanelife.server.monitoring.logs import log

Session = dict[str, Any]
"""A session as the world describes it."""

ID_DIGITS = 8


@frozen
class Removal:
    """The payload of a kick or a ban."""

    who: str | int  # a player's number, a client's id or a name
    reason: str = ""


@frozen
class Pardon:
    """The payload of `server.unban`."""

    who: str  # a name or an address


@frozen
class Invitation:
    role: Role = "player"
    name: str | None = None


@frozen
class Revocation:
    id: str


@frozen
class Access:
    """The keyring, and the invites that lead to this server."""

    keyring: Keyring
    invite: Invite  # at the advertised address, with no token
    write_admin_invite: Callable[[], None]
    web: str | None = None  # the address of the page


class Moderation:
    """The operations that list, kick, ban and invite clients."""

    def __init__(
        self, clients: Clients, streams: Streams, reports: ReportBatch, upstream: Upstream, access: Access
    ) -> None:
        self._clients, self._streams, self._reports, self._upstream = clients, streams, reports, upstream
        self._access, self._keyring = access, access.keyring

    @query("players", "admin")
    async def players(self, client: Client) -> list[Session]:
        others, viewpoints = await self._others(client), self._streams.viewpoints
        rows = {each.join.key: each.row for each in self._clients if each.join}

        def listed(session: Session) -> Session:
            row, key = rows.get(session["key"]), session.pop("key")
            if row is None:
                return {"id": key[:ID_DIGITS]} | session | {"pos": session["pos"] or (0, 0, 0), "visible": 0}
            pos = viewpoints["x"][row], self._reports.heights[row], viewpoints["z"][row]
            return {"id": key[:ID_DIGITS]} | session | {"pos": pos, "visible": viewpoints["visible"][row]}

        return list(map(listed, others))

    @query("access", "admin")
    def access(self, client: Client) -> dict[str, Any]:
        return {
            "tokens": list(map(asdict, self._keyring.tokens)),
            "bans": list(map(asdict, self._keyring.bans)),
        }

    @command("server.kick", "admin")
    async def kick(self, client: Client, removal: Removal) -> dict[str, Any]:
        session = _find(await self._others(client), removal.who)
        self._end({session["key"]}, _because("you were kicked", removal.reason))
        return _logged("kick", client, session, removal.reason)

    @command("server.ban", "admin")
    async def ban(self, client: Client, removal: Removal) -> dict[str, Any]:
        others, keyring = await self._others(client), self._keyring
        session, holders = _find(others, removal.who), set[str]()
        # Everyone behind a local proxy shares the loopback address.
        address = session["address"] if session["address"] and not is_loopback(session["address"]) else None
        await trio.to_thread.run_sync(keyring.ban, Ban(session["name"], address, removal.reason))
        if any(each.id == session["token"] and each.name is not None for each in keyring.tokens):
            await trio.to_thread.run_sync(keyring.revoke, session["token"])
            holders = self._holders(client, others, session["token"])
        self._end({session["key"], *holders}, _because("you are banned from this server", removal.reason))
        return _logged("ban", client, session, removal.reason) | {"address": address}

    @command("server.unban", "admin")
    async def unban(self, client: Client, pardon: Pardon) -> None:
        await trio.to_thread.run_sync(self._keyring.unban, pardon.who.strip())

    @command("server.invite", "admin")
    async def invite(self, client: Client, wanted: Invitation) -> dict[str, Any]:
        if not (name := clean_name(wanted.name or "")) and (wanted.name or "").strip():
            raise InputError("that name has nothing in it that can be seen")
        token, secret = await trio.to_thread.run_sync(self._keyring.issue, wanted.role, name or None)
        link = self._access.web and f"{self._access.web}#token={secret}"  # no request carries a fragment
        return asdict(token) | {"invite": str(evolve(self._access.invite, token=secret)), "link": link}

    @command("server.revoke", "admin")
    async def revoke(self, client: Client, revocation: Revocation) -> dict[str, Any]:
        token_id, others = revocation.id.strip().lower(), await self._others(client)
        await trio.to_thread.run_sync(self._keyring.revoke, token_id)
        self._end(holders := self._holders(client, others, token_id), "your token was revoked")
        if client.join and client.join.token_id == token_id:  # it still gets its reply, and nothing more
            client.role = "spectator"
        if token_id == OWNER:
            await trio.to_thread.run_sync(self._access.write_admin_invite)
        return {"id": token_id, "removed": len(holders)}

    async def _others(self, client: Client) -> list[Session]:
        own = client.join and client.join.key
        return [each for each in await self._upstream.ask("sessions") if each["key"] != own]

    def _holders(self, admin: Client, others: list[Session], token_id: str) -> set[str]:
        """The keys of a token's other sessions, with those that the world has yet to hear of."""
        joins = [each.join for each in self._clients if each.join and each is not admin]
        here = {each.key for each in joins if each.token_id == token_id}
        return here | {each["key"] for each in others if each["token"] == token_id}

    def _end(self, keys: set[str], reason: str) -> None:
        """Ends sessions. Their clients go at once, since the world may be slow to answer, or die first."""
        for key in keys:
            self._upstream.send(End(key, reason))
        for client in self._clients:
            if client.join and client.join.key in keys:
                self._clients.dismiss(client, reason)


def _find(sessions: list[Session], who: str | int) -> Session:
    text = str(who).strip().casefold()
    found = [
        each for each in sessions if text and text in (str(each["player"] or ""), each["key"][:ID_DIGITS])
    ]
    found = found or [each for each in sessions if each["name"].casefold() == text]
    if len(found) > 1:
        raise InputError(
            f"{len(found)} clients are called {shown(who)}: use an id from `lanelife ctl players`"
        )
    if not found:
        raise InputError(f"there is no client {shown(who)}")
    return found[0]


def _because(what: str, reason: str) -> str:
    return f"{what}: {reason}" if reason else what


def _logged(event: str, admin: Client, session: Session, reason: str) -> dict[str, Any]:
    """Logs a kick or a ban, and returns its result."""
    removed = {"player": session["player"], "name": session["name"]}
    log(event, **removed, address=session["address"], by=admin.name, reason=reason or None)
    return removed
