"""The sessions of a relay's spectators. They own nothing, so each ends with its connection."""

from collections import Counter
from typing import Any

from attrs import frozen

from lanelife.server.access.origins import is_loopback, network_of
from lanelife.server.hosting.config import RESERVED_SEATS, Limits
from lanelife.server.link.channel import Channel
from lanelife.server.link.messages import Admitted, Ended, Join


@frozen(eq=False)
class _Seat:
    channel: Channel  # its gateway's
    join: Join

    @property
    def name(self) -> str:
        return self.join.name or "Spectator"

    @property
    def network(self) -> str | None:
        """The network under which it counts against `clientsPerAddress`, if it does."""
        is_exempt = self.join.role == "admin" or is_loopback(self.join.address)
        return None if is_exempt else network_of(self.join.address)


class Audience:
    """Admits spectators, up to the limits."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._seats: dict[str, _Seat] = {}  # by session
        self._keys: dict[tuple[Channel, int], str] = {}
        self._networks: Counter[str | None] = Counter()

    def __len__(self) -> int:
        return len(self._seats)

    def join(self, channel: Channel, join: Join) -> None:
        self.end(join.key, "the session has moved to another connection")
        seat, limits = _Seat(channel, join), self._limits
        if len(self) >= (seats := limits.clients + RESERVED_SEATS * (join.role == "admin")):
            return channel.send(Ended(join.client, f"the relay is full (the limit is {seats})"))
        if seat.network and self._networks[seat.network] >= (most := limits.clients_per_address):
            return channel.send(
                Ended(join.client, f"too many clients from your address (the limit is {most})")
            )
        self._seats[join.key], self._keys[channel, join.client] = seat, join.key
        self._networks[seat.network] += 1
        channel.send(Admitted(join.client, seat.name, None, False, None))

    def end(self, key: str, reason: str) -> None:
        if seat := self._seats.get(key):
            seat.channel.send(Ended(seat.join.client, reason))
            self.detach(seat.channel, seat.join.client)

    def detach(self, channel: Channel, client: int) -> None:
        if key := self._keys.pop((channel, client), None):
            self._networks -= Counter([self._seats.pop(key).network])

    def detach_all(self, channel: Channel) -> None:
        for _, client in [each for each in self._keys if each[0] is channel]:
            self.detach(channel, client)

    def described(self) -> list[dict[str, Any]]:
        """The sessions, as a world process describes its own."""
        return [
            {
                "key": key,
                "player": None,
                "name": seat.name,
                "role": seat.join.role,
                "address": seat.join.address,
                "token": seat.join.token_id,
                "connected": True,
                "pos": None,
            }
            for key, seat in self._seats.items()
        ]
