"""Where players left, so that leaving and joining again is no way round a ban on teleports."""

import math
from collections.abc import Callable

from lanelife.clients.protocol.messages import Position

MOST_REMEMBERED = 10_000


class Departures:
    """The last places of the players who left most recently, by their lasting keys."""

    def __init__(self, speed_limit: float, clock: Callable[[], float]) -> None:
        self._speed_limit, self._clock = speed_limit, clock
        self._last: dict[str, tuple[Position, float]] = {}

    def record(self, key: str, pos: Position) -> None:
        self._last.pop(key, None)
        self._last[key] = pos, self._clock()
        if len(self._last) > MOST_REMEMBERED:
            del self._last[next(iter(self._last))]

    def arrival(self, key: str, wanted: Position) -> Position:
        """The wanted place if that player could have travelled there by now, or else where they left."""
        pos, left = self._last.get(key, (wanted, 0.0))
        return (
            wanted if math.dist(pos[::2], wanted[::2]) <= self._speed_limit * (self._clock() - left) else pos
        )
