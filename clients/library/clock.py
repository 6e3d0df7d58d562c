"""A smooth estimate of the server's tick, from snapshots that arrive unevenly."""

SMOOTHING = 0.05  # the share of its error that each snapshot removes
SNAP_SECONDS = 0.3  # a larger error is removed at once
COAST_SECONDS = 0.6  # with no snapshot for this long, the world stands still


class Clock:
    def __init__(self) -> None:
        self._tick = self._time = self._ticks_per_second = 0.0

    def tick(self, now: float) -> float:
        return self._tick + min(now - self._time, COAST_SECONDS) * self._ticks_per_second

    def observe(self, tick: int, ticks_per_second: float, now: float) -> None:
        error = tick - self.tick(now)
        steady = ticks_per_second == self._ticks_per_second and abs(error) < SNAP_SECONDS * ticks_per_second
        self._tick = tick - error * (1 - SMOOTHING) if steady else tick
        self._time, self._ticks_per_second = now, ticks_per_second
