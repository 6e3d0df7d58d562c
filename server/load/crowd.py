"""Many clients in one thread. They take turns, so that their reports arrive as evenly as real ones do."""

import math
import time

from lanelife.clients.library.client import REPORT_SECONDS
from lanelife.clients.library.clock import monotonic
from lanelife.kernel.errors import InputError
from lanelife.server.hosting.spawn import ServerProcess
from lanelife.server.load.players import Player, Shared, Spectator
from lanelife.server.world_process.pacing import TickClock

AUDITORS = 4
GROUPS = 5  # within a report's period


class Crowd:
    """Player n starts at `spots[n]`. The spectators are dealt out among the players."""

    def __init__(self, server: ServerProcess, spots: list[list[float]], shared: Shared) -> None:
        self.shared, self._server, self._spots = shared, server, spots
        self.watched = server  # which new spectators join; it may be set to a relay
        self.players: list[Player] = []
        self.spectators: list[Spectator] = []
        self._clock = TickClock(round(GROUPS / REPORT_SECONDS), time.monotonic())
        self._replaced = 0

    def grow_to(self, players: int, spectators: int = 0) -> None:
        self.players += map(self._new_player, range(len(self.players), players))
        self.spectators += (
            Spectator(self.watched.guest_invite, self._followed(number).course.pose[0], self.shared)
            for number in range(len(self.spectators), spectators)
        )

    @property
    def waiting(self) -> int:
        """How many are not yet driving, or watching."""
        watching = sum(each.client.snapshots > 0 for each in self.spectators)
        return sum(not each.is_ready for each in self.players) + len(self.spectators) - watching

    def run(self, seconds: float, churn: float = 0.0) -> None:
        """`churn` players a second leave, and are replaced."""
        if self._server.process.poll() is not None:
            raise InputError(f"the server stopped (exit status {self._server.process.returncode})")
        began, clock, replaced = time.monotonic(), self._clock, self._replaced
        while (now := time.monotonic()) < began + seconds:
            Player.take_turns(self.players[clock.number % GROUPS :: GROUPS], monotonic())
            for number in range(clock.number % GROUPS, len(self.spectators), GROUPS):
                self.spectators[number].update(self._followed(number))
            if self._replaced - replaced < (now - began) * churn:
                self._replace_one()
            clock.advance(time.monotonic())
            time.sleep(max(0.0, clock.due - time.monotonic()))

    def close(self) -> None:
        for client in [each.client for each in self.players] + [each.client for each in self.spectators]:
            client.close()

    def _followed(self, spectator: int) -> Player:
        return self.players[spectator % len(self.players)]

    def _replace_one(self) -> None:
        number = self._replaced % len(self.players)
        self.players[number].client.close()
        self.players[number] = self._new_player(number)
        self._replaced += 1

    def _new_player(self, number: int) -> Player:
        audits, (x, y, z) = number % math.ceil(len(self._spots) / AUDITORS) == 0, self._spots[number]
        invite = self._server.invite if audits else self._server.guest_invite
        return Player(invite, number, (x, y, z), self.shared, audits)
