"""The loop's own measurements."""

import time
from collections import Counter
from typing import Any

import numpy as np

PHASES = ("receive", "requests", "simulate", "save", "publish", "snapshots", "map", "chores")
HISTORY = 1 << 17  # beats
MS = 1000.0


class Figures:
    def __init__(self) -> None:
        self.started = self.last_beat = time.monotonic()
        self.beats = self.late_beats = self.skipped_beats = self.snapshots = 0
        self.lateness = 0.0  # seconds past the time that the next beat was due, in total
        self.phase_seconds = dict.fromkeys(PHASES, 0.0)
        self.refusals: Counter[str] = Counter()
        self._durations, self._late = np.zeros(HISTORY, np.float32), np.zeros(HISTORY, bool)
        self._began = self._lap = 0.0

    def begin_beat(self) -> None:
        self._began = self._lap = time.perf_counter()

    def lap(self, phase: str) -> None:
        now = time.perf_counter()
        self.phase_seconds[phase] += now - self._lap
        self._lap = now

    def sleep_until(self, moment: float, phase: str) -> None:
        """Ends a phase. The sleep is no part of the beat's duration."""
        self.lap(phase)
        if (seconds := moment - time.monotonic()) > 0:
            time.sleep(seconds)
            woken = time.perf_counter()
            self._began, self._lap = self._began + woken - self._lap, woken

    def end_beat(self, lateness: float) -> float:
        """Returns how long the beat took."""
        duration = time.perf_counter() - self._began
        self._durations[self.beats % HISTORY], self._late[self.beats % HISTORY] = duration, lateness > 0
        self.beats += 1
        self.late_beats += lateness > 0
        self.lateness += max(0.0, lateness)
        self.last_beat = time.monotonic()
        return duration

    def recent(self, beats: int) -> dict[str, Any]:
        last = np.arange(self.beats - max(1, min(beats, self.beats, HISTORY)), self.beats) % HISTORY
        durations = np.sort(self._durations[last]).astype(float) * MS
        return {
            "tick_ms": round(durations.mean(), 3),
            "tick_ms_p99": round(durations[len(durations) * 99 // 100], 3),
            "tick_ms_max": round(durations[-1], 3),
            "late_tick_share": float(self._late[last].mean()),
        }
