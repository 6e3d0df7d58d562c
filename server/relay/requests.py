"""Answers the requests that a relay's gateway cannot."""

from collections.abc import Callable
from typing import Any

import msgpack

from lanelife.clients.library import Client, Pending, monotonic
from lanelife.clients.protocol import codec
from lanelife.clients.protocol.messages import Reply
from lanelife.kernel.errors import InputError, shown
from lanelife.server.access.buckets import Bucket, Buckets
from lanelife.server.access.operations import Operation
from lanelife.server.link.channel import Channel
from lanelife.server.link.messages import Answer, Request
from lanelife.server.relay.origin import SHARED_QUERIES

PASSED_PER_SECOND = 20.0  # for all spectators together: with the shared ones, within an origin's default
SHARE_PER_SECOND = 5.0  # for one spectator
MOST_PASSED = 64  # at a time
PASSED_QUERIES = ("agent", "inspect", "lane_traffic", "route", "shown", "lab.job", "lab.route")


class Requests:
    """Answers the shared queries from memory, and passes others on to the origin, unless there is a delay."""

    def __init__(self, origin: Client, stop: Callable[[], None], *, is_delayed: bool) -> None:
        self._origin, self._is_delayed = origin, is_delayed
        self._stop = Operation("admin", lambda *_: stop())
        self.shared: dict[str, Any] = {}  # the latest answers, by query
        self._allowance = Bucket(PASSED_PER_SECOND, 2 * PASSED_PER_SECOND, monotonic())
        self._shares = Buckets(SHARE_PER_SECOND, 2 * SHARE_PER_SECOND)
        self._passed: dict[Pending, tuple[Channel, Request]] = {}

    def receive(self, channel: Channel, request: Request, tick: int) -> None:
        try:
            if request.is_command:
                _answer(channel, request, tick, self._command(request))
            elif request.name in SHARED_QUERIES:
                _answer(channel, request, tick, self.shared[request.name])
            else:
                self._passed[self._pass_on(channel, request)] = channel, request
        except InputError as error:
            _answer(channel, request, tick, refusal=str(error))

    def finish(self) -> None:
        """Hands on the origin's replies."""
        for pending in [each for each in self._passed if each.done]:
            _answer(*self._passed.pop(pending), pending.tick, pending.result, pending.refusal)

    def _command(self, request: Request) -> Any:
        if request.name != "server.stop":
            raise InputError(
                f"this is a relay, which changes nothing: send {shown(request.name)} to the server"
            )
        self._stop.check(request.name, request.role)
        return self._stop.perform(None, {})

    def _pass_on(self, channel: Channel, request: Request) -> Pending:
        if request.name not in PASSED_QUERIES:
            raise InputError(f"this is a relay, which does not answer {shown(request.name)}")
        if self._is_delayed:
            raise InputError(f"this relay shows the past, and {request.name} would tell the present")
        if request.role == "spectator" and not self._shares.take((channel, request.client), monotonic()):
            raise InputError(f"too many queries: a relay passes on {SHARE_PER_SECOND:g} a second for each")
        if len(self._passed) >= MOST_PASSED or not self._allowance.take(monotonic()):
            raise InputError(f"the relay is busy: it passes on {PASSED_PER_SECOND:g} queries a second")
        payload = msgpack.unpackb(request.payload)
        if request.name == "lane_traffic" and request.role != "relay":
            payload["area"] = request.area
        return self._origin.query(request.name, payload)


def _answer(
    channel: Channel, request: Request, tick: int, result: Any = None, refusal: str | None = None
) -> None:
    channel.send(Answer(request.client, request.id, codec.encode(Reply(request.id, tick, result, refusal))))
