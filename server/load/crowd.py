"""Many clients in one thread. They take turns, so that their reports arrive as evenly as real ones do."""

import math
import time
from collections.abc import Sequence
from typing import cast

import psutil

from lanelife.clients.library.client import REPORT_SECONDS
from lanelife.clients.library.clock import monotonic
from lanelife.kernel.errors import InputError
from lanelife.server.hosting.spawn import ServerProcess
from lanelife.server.load.exchanging import Exchange
from lanelife.server.load.players import SPECTATOR_TURNS, Member, Player, Shared, Spectator
from lanelife.server.load.streams import ZmtpClient
from lanelife.server.monitoring.tick_core import TickCore
from lanelife.server.world_process.pacing import TickClock

AUDITORS = 4
GROUPS = 5  # within a report's period


class Crowd:
    """Player n starts at `spots[n]`."""

    def __init__(
        self, server: ServerProcess, spots: list[list[float]], shared: Shared, world_pid: int
    ) -> None:
        self.shared, self._server, self._spots = shared, server, spots
        self.watched = server  # which new spectators join; it may be set to a relay
        self.players: list[Player] = []
        self.spectators: list[Spectator] = []
        self._driving = Exchange(shared.players, shared.courses, 1, has_bodies=True)
        self._watching = Exchange(shared.spectators, shared.courses, SPECTATOR_TURNS, has_bodies=False)
        self._clock = TickClock(round(GROUPS / REPORT_SECONDS), time.monotonic())
        self._replaced = 0
        self._tick_core = TickCore(world_pid, lambda: [psutil.Process()])  # real players are elsewhere
        self._warm_up()

    def grow_to(self, players: int, spectators: int = 0) -> None:
        self.players += map(self._new_player, range(len(self.players), players))
        self.spectators += (
            Spectator(self.watched.guest_invite, number, len(self.players), self.shared)
            for number in range(len(self.spectators), spectators)
        )

    @property
    def waiting(self) -> int:
        """How many are not yet driving, or watching."""
        watching = sum(each.client.replica.sequence > 0 for each in self.spectators)
        return sum(not each.is_ready for each in self.players) + len(self.spectators) - watching

    def run(self, seconds: float, churn: float = 0.0) -> None:
        """`churn` players a second leave, and are replaced."""
        if self._server.process.poll() is not None:
            raise InputError(f"the server stopped (exit status {self._server.process.returncode})")
        began, clock, replaced = time.monotonic(), self._clock, self._replaced
        while (now := time.monotonic()) < began + seconds:
            self.shared.courses.advance(group := clock.number % GROUPS, GROUPS)
            self._take_turns(self._driving, self.players, group)
            self._take_turns(self._watching, self.spectators, group)
            if self._replaced - replaced < (now - began) * churn:
                self._replace_one()
            self._tick_core.look()
            clock.advance(time.monotonic())
            time.sleep(max(0.0, clock.due - time.monotonic()))

    def close(self) -> None:
        self._tick_core.release()
        for client in [each.client for each in self.players] + [each.client for each in self.spectators]:
            client.close()

    def _warm_up(self) -> None:
        """Compiles, or loads compiled code, before anything is timed."""
        self.shared.courses.warm_up()
        self.shared.players.warm_up()
        self._driving.warm_up()

    def _take_turns(self, exchange: Exchange, members: Sequence[Member], group: int) -> None:
        if numbers := range(group, len(members), GROUPS):
            left = exchange.read(numbers, now := monotonic())
            for number, unsent in exchange.report(numbers, len(self.players), now):
                cast(ZmtpClient, members[number].client).finish_sending(unsent)
            for number, unread in left:
                members[number].take_turn(unread, len(self.players), now)

    def _replace_one(self) -> None:
        number = self._replaced % len(self.players)
        self.players[number].client.close()
        self.players[number] = self._new_player(number)
        self._replaced += 1

    def _new_player(self, number: int) -> Player:
        audits, (x, y, z) = number % math.ceil(len(self._spots) / AUDITORS) == 0, self._spots[number]
        invite = self._server.invite if audits else self._server.guest_invite
        return Player(invite, number, (x, y, z), self.shared, audits)
