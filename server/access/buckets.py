"""Rate limits that allow a burst."""

from collections.abc import Hashable

REQUEST_BURST_SECONDS = 5
MAX_WAITING = 1024  # requests of one client
TOO_MANY_WAITING = f"too many requests are waiting: the limit is {MAX_WAITING}"


def too_many(per_second: float) -> str:
    return f"too many requests: the limit is {per_second:g} a second"


class Bucket:
    """A token bucket, which starts full."""

    def __init__(self, per_second: float, burst: float, now: float) -> None:
        self._per_second, self._burst = per_second, burst
        self._level, self._time = burst, now

    def take(self, now: float, amount: float = 1) -> bool:
        """Takes an amount if a whole token is left. One that is larger leaves a debt."""
        self._refill(now)
        if self._level < 1:
            return False
        self._level -= amount
        return True

    def is_full(self, now: float) -> bool:
        self._refill(now)
        return self._level == self._burst

    def _refill(self, now: float) -> None:
        self._level = min(self._burst, self._level + (now - self._time) * self._per_second)
        self._time = now


class Buckets:
    """A bucket for each key. One that has filled up again is forgotten, as it is the same as a new one."""

    def __init__(self, per_second: float, burst: float) -> None:
        self._per_second, self._burst = per_second, burst
        self._buckets: dict[Hashable, Bucket] = {}
        self._tidy_at = 64  # buckets

    @classmethod
    def for_requests(cls, per_second: float) -> "Buckets":
        return cls(per_second, max(1, per_second * REQUEST_BURST_SECONDS))

    def take(self, key: Hashable, now: float, amount: float = 1) -> bool:
        if key not in self._buckets:
            if len(self._buckets) >= self._tidy_at:
                self._buckets = {k: each for k, each in self._buckets.items() if not each.is_full(now)}
                self._tidy_at = 2 * len(self._buckets) + 64
            self._buckets[key] = Bucket(self._per_second, self._burst, now)
        return self._buckets[key].take(now, amount)
