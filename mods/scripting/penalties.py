"""Counts strikes against handlers that fail or are slow, and throttles the log's lines about them."""

import time
from collections import Counter
from collections.abc import Callable, Hashable

from lanelife.mods.scripting.backlog import Call

STRIKES = 5
FORGIVEN_PER_CALL = 0.02  # so a rare fault never adds up, and one in ten calls does
BAR_SECONDS = 300
MAX_TRACKED_CALLERS = 10_000
LOG_BURST = 5  # lines on one subject
LOG_SECONDS = 60  # between further ones


class Penalties:
    """Counts strikes, and says which calls may no longer run.

    A call that someone caused counts against that caller alone, who is barred from the handler for a while.
    Any other counts against the handler, which is switched off until a reload.
    """

    def __init__(self) -> None:
        self.off: dict[str, None] = {}  # handlers' names, in order
        self._strikes: dict[tuple[str, Hashable], float] = {}
        self._barred_until: dict[tuple[str, Hashable], float] = {}

    def refusal(self, call: Call) -> str | None:
        """Why this call may not run, if it may not."""
        if call.name in self.off:
            return f"{call.name} is switched off"
        if self._barred_until and (wait := self._barred_until.get(_key(call), 0) - time.monotonic()) > 0:
            return f"your calls of {call.name} were too slow; try again in {wait:.0f} s"
        return None

    def has_strikes(self, call: Call) -> bool:
        return _key(call) in self._strikes

    def forgive(self, call: Call) -> None:
        self._strikes[_key(call)] = max(0.0, self._strikes[_key(call)] - FORGIVEN_PER_CALL)

    def strike(self, call: Call, count: int) -> bool:
        """Adds strikes, and returns whether that switched the handler off or barred the caller."""
        key = _key(call)
        self._strikes[key] = self._strikes.pop(key, 0) + count
        if len(self._strikes) > MAX_TRACKED_CALLERS:
            oldest = next(iter(self._strikes))
            del self._strikes[oldest]
            self._barred_until.pop(oldest, None)
        if self._strikes[key] < STRIKES:
            return False
        if call.caller is None:
            self.off[call.name] = None
        else:
            self._barred_until[key] = time.monotonic() + BAR_SECONDS
        return True


def _key(call: Call) -> tuple[str, Hashable]:
    return call.name, call.caller


class ThrottledLog:
    """Passes on the first few lines on each subject, and then one a minute with a count of the rest."""

    def __init__(self, report: Callable[[str], None]) -> None:
        self._report = report
        self._written: Counter[Hashable] = Counter()
        self._skipped: Counter[Hashable] = Counter()
        self._last: dict[Hashable, float] = {}

    def write(self, subject: Hashable, line: str) -> None:
        now = time.monotonic()
        if self._written[subject] >= LOG_BURST and now - self._last[subject] < LOG_SECONDS:
            self._skipped[subject] += 1
            return
        self._written[subject] += 1
        self._last[subject] = now
        if skipped := self._skipped.pop(subject, 0):
            line += f" (and {skipped:,} more since the last such line)"
        elif self._written[subject] == LOG_BURST:
            line += " (from now on, one such line a minute)"
        self._report(line)
