"""A rate limit that allows a burst."""


class Bucket:
    def __init__(self, per_second: float, burst: float, now: float) -> None:
        self._per_second, self._burst = per_second, burst
        self._level, self._time = burst, now

    def take(self, now: float) -> bool:
        self._level = min(self._burst, self._level + (now - self._time) * self._per_second)
        self._time = now
        if self._level < 1:
            return False
        self._level -= 1
        return True
