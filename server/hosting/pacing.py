"""When the loop beats, and how many ticks each beat is worth."""

import math

MAX_CATCH_UP_SECONDS = 0.25
LEAST_HEAVY_SHARE, HEAVY_MARGIN = 0.45, 0.04  # of a beat's period
SMOOTHING = 0.05


class Metronome:
    """Beat n is due at start + n / rate, so there is no drift. A long stall is skipped, not raced through."""

    def __init__(self, rate: int, now: float) -> None:
        self.rate, self.number, self._start = rate, 0, now

    @property
    def due(self) -> float:
        return self._start + self.number / self.rate

    def advance(self, now: float) -> int:
        """Moves on to the next beat, and returns how many it skipped."""
        self.number += 1
        skipped = max(0, math.ceil((now - self.due - MAX_CATCH_UP_SECONDS) * self.rate))
        self.number += skipped
        return skipped


def beat_rate(tick_rate: int, snapshot_rate: int) -> int:
    """A slow world gets several beats to a tick, so that cameras and commands are served as usual."""
    return tick_rate * math.ceil(snapshot_rate / tick_rate)


class Rota:
    """Which shifts of clients are due a snapshot. They are evenly out of step, so that beats are alike."""

    def __init__(self, beat_rate: int, shifts: int) -> None:
        self._beat_rate, self._numbers, self._owed = beat_rate, [-1] * shifts, [0] * shifts

    def due(self, beat: int, snapshot_rate: int, *, short_of_time: bool = False) -> list[int]:
        """A beat that is short of time serves one shift, and any that it must. The next make up for it."""
        shifts = len(self._numbers)
        for shift in range(shifts):
            number = (beat * snapshot_rate * shifts + shift * self._beat_rate) // (self._beat_rate * shifts)
            self._owed[shift] += number != self._numbers[shift]
            self._numbers[shift] = number
        due = [shift for shift in range(shifts) if self._owed[shift]]
        if short_of_time:
            due = [shift for shift in due if self._owed[shift] > 1] or due[:1]
        for shift in due:
            self._owed[shift] -= 1
        return due


class Workload:
    """Tells a heavy beat from a usual one, by the share of its period that has gone when its tick is done."""

    def __init__(self) -> None:
        self._usual = 0.0

    def is_heavy(self, share: float) -> bool:
        self._usual += (min(share, 1.0) - self._usual) * SMOOTHING
        return share > max(LEAST_HEAVY_SHARE, self._usual + HEAVY_MARGIN)


class Pace:
    """Pause, speed and single steps."""

    def __init__(self, beats_per_tick: int) -> None:
        self.paused, self.speed = False, 1.0
        self.steps = 0  # ticks that were asked for outright
        self._beats_per_tick, self._owed = beats_per_tick, 0.0

    @property
    def rate(self) -> float:
        """Simulated seconds per real second."""
        return 0.0 if self.paused else self.speed

    def ticks_due(self) -> int:
        ticks, self._owed = divmod(self._owed + self.rate, self._beats_per_tick)
        return int(ticks)
