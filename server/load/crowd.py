"""Many players in one thread. They take turns, so that their reports arrive as evenly as real ones do."""

import math
import time

from lanelife.clients.library.client import REPORT_SECONDS
from lanelife.kernel.errors import InputError
from lanelife.server.hosting.spawn import ServerProcess
from lanelife.server.load.players import Player, Shared
from lanelife.server.world_process.pacing import TickClock

AUDITORS = 4
GROUPS = 5  # within a report's period


class Crowd:
    """Player n starts at `spots[n]`."""

    def __init__(self, server: ServerProcess, spots: list[list[float]], shared: Shared) -> None:
        self.shared, self._server, self._spots = shared, server, spots
        self.players: list[Player] = []
        self._clock = TickClock(round(GROUPS / REPORT_SECONDS), time.monotonic())
        self._replaced = 0

    def grow_to(self, count: int) -> None:
        self.players += map(self._new_player, range(len(self.players), count))

    def run(self, seconds: float, churn: float = 0.0) -> None:
        """`churn` players a second leave, and are replaced."""
        if self._server.process.poll() is not None:
            raise InputError(f"the server stopped (exit status {self._server.process.returncode})")
        began, clock, replaced = time.monotonic(), self._clock, self._replaced
        while (now := time.monotonic()) < began + seconds:
            for player in self.players[clock.number % GROUPS :: GROUPS]:
                player.update(REPORT_SECONDS)
            if self._replaced - replaced < (now - began) * churn:
                self._replace_one()
            clock.advance(time.monotonic())
            time.sleep(max(0.0, clock.due - time.monotonic()))

    def close(self) -> None:
        for player in self.players:
            player.client.close()

    def _replace_one(self) -> None:
        number = self._replaced % len(self.players)
        self.players[number].client.close()
        self.players[number] = self._new_player(number)
        self._replaced += 1

    def _new_player(self, number: int) -> Player:
        audits, (x, y, z) = number % math.ceil(len(self._spots) / AUDITORS) == 0, self._spots[number]
        invite = self._server.invite if audits else self._server.guest_invite
        return Player(invite, number, (x, y, z), self.shared, audits)
