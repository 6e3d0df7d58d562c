"""Passes each client's commands and queries on to the world in order, and answers the gateway's own."""

import inspect
from collections.abc import Awaitable
from typing import Any

import msgpack

from lanelife.clients.protocol import codec
from lanelife.clients.protocol.messages import Command, Query, Reply
from lanelife.server.access.buckets import MAX_WAITING, TOO_MANY_WAITING, Buckets, too_many
from lanelife.server.access.operations import Operation, Operations, refusal_for
from lanelife.server.background import Start
from lanelife.server.gateway.clients import Client, Clients
from lanelife.server.gateway.feeds import FEED
from lanelife.server.gateway.streams import Streams
from lanelife.server.gateway.upstream import Upstream
from lanelife.server.link.messages import Answer, Join, Request
from lanelife.server.monitoring.logs import log

UNDER_WAY = 8  # times its weight: the most that the world is given at once, whose replies all cost bytes
REMEMBERED_REPLIES = 1024


class Requests:
    """Queues each client's requests, and lets a few at a time go on."""

    def __init__(
        self,
        clients: Clients,
        streams: Streams,
        upstream: Upstream,
        operations: Operations,
        start: Start,
        queries_per_second: float,
    ) -> None:
        self._clients, self._streams, self._upstream, self._operations = (
            clients,
            streams,
            upstream,
            operations,
        )
        self._start, self._rate = start, queries_per_second
        self._allowances = Buckets.for_requests(queries_per_second)
        self._turns: dict[Client, None] = {}  # those with requests waiting, in order
        self._replies: dict[tuple[str, int], bytes] = {}  # to the gateway's own commands, by session and id

    def receive(self, client: Client, join: Join, request: Command | Query, now: float) -> None:
        if request.id in client.unanswered:
            return
        # A relay that is refused its feed exits, and its spectators may have spent its allowance.
        is_free = client.role == "admin" or (client.role, request.name) == ("relay", FEED)
        if isinstance(request, Command) and client.role == "relay":
            self._refuse(client, request, "role", "a relay can change nothing")
        # The world limits commands, since only it knows which of them are being sent again.
        elif isinstance(request, Query) and not is_free and not self._allowances.take(join.key, now):
            self._refuse(client, request, "rate", too_many(self._rate))
        elif len(client.inbox) >= MAX_WAITING:
            self._refuse(client, request, "rate", TOO_MANY_WAITING)
        else:
            client.unanswered.add(request.id)
            client.inbox.append(request)
            self._turns[client] = None

    def answered(self, answer: Answer) -> None:
        if client := self._clients.by_number.get(answer.client):
            self._send(client, answer.id, answer.reply)

    def work(self) -> None:
        for client in list(self._turns):
            while client.inbox and self._begin_next(client):
                pass
            if not client.inbox:
                del self._turns[client]

    def _begin_next(self, client: Client) -> bool:
        """Begins a client's next request if it can. One of the gateway's own waits for all before it."""
        request, join, viewpoints = client.inbox[0], client.join, self._streams.viewpoints
        is_command, under_way = isinstance(request, Command), len(client.unanswered) - len(client.inbox)
        own = self._operations.table(is_command).get(request.name)
        if join is None or client.row is None or client.busy or viewpoints["credit"][client.row] <= 0:
            return False
        if under_way >= (1 if own else UNDER_WAY * client.weight):
            return False
        client.inbox.popleft()
        if own:
            self._perform(client, join, request, own)
        else:
            area = viewpoints["x"][client.row], viewpoints["z"][client.row], client.view.map_reach
            try:
                payload = msgpack.packb(request.payload)
            except ValueError:  # some versions of msgpack read more levels than they write
                self._refuse(client, request, "invalid", "the payload is nested too deeply")
            else:
                self._upstream.send(
                    Request(join.client, request.id, is_command, request.name, payload, client.role, area)
                )
        return True

    def _perform(self, client: Client, join: Join, request: Command | Query, operation: Operation) -> None:
        try:
            operation.check(request.name, client.role)
            if isinstance(request, Command) and (reply := self._replies.get((join.key, request.id))):
                self._send(client, request.id, reply)
            elif inspect.isawaitable(result := operation.perform(client, request.payload)):
                client.busy = True
                self._start(self._await, client, join, request, result)
            else:
                self._answer(client, join, request, result)
        except Exception as error:
            self._refuse(client, request, *refusal_for(error, request.name))

    async def _await(
        self, client: Client, join: Join, request: Command | Query, result: Awaitable[Any]
    ) -> None:
        try:
            self._answer(client, join, request, await result)
        except Exception as error:
            if client.join is join:
                self._refuse(client, request, *refusal_for(error, request.name))
        if client.join is join:
            client.busy = False

    def _answer(self, client: Client, join: Join, request: Command | Query, result: Any) -> None:
        reply = codec.encode(Reply(request.id, self._streams.tick, result))
        if isinstance(request, Command):
            log(
                "command",
                command=request.name,
                by=client.name,
                token_id=join.token_id,
                tick=self._streams.tick,
            )
            if result is not None:  # the others do no harm if they are repeated
                self._replies[join.key, request.id] = reply
            if len(self._replies) > REMEMBERED_REPLIES:
                del self._replies[next(iter(self._replies))]
        if client.join is join:
            self._send(client, request.id, reply)

    def _refuse(self, client: Client, request: Command | Query, kind: str, reason: str) -> None:
        self._clients.refusals[kind] += 1
        self._send(client, request.id, codec.encode(Reply(request.id, self._streams.tick, refusal=reason)))

    def _send(self, client: Client, number: int, reply: bytes) -> None:
        client.unanswered.discard(number)
        self._streams.send_bytes(client, reply)
