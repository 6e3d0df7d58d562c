"""Measures the time of a loop's phases, and joins two processes' figures."""

import time
from collections import Counter
from typing import Any

MS = 1000.0


class Phases:
    """Where a loop's time goes."""

    def __init__(self, *names: str) -> None:
        self.seconds = dict.fromkeys(names, 0.0)
        self._lap = 0.0

    def begin(self) -> float:
        self._lap = time.perf_counter()
        return self._lap

    def end(self, phase: str) -> float:
        """Counts the time since the last call towards that phase."""
        now = time.perf_counter()
        self.seconds[phase] += now - self._lap
        self._lap = now
        return now


def combined(first: dict[str, Any], second: dict[str, Any]) -> dict[str, Any]:
    """Two processes' figures as one server's. Where both have a map of counts, the counts add up."""
    both = {key: Counter(first[key]) for key in first.keys() & second.keys()}
    for key, counts in both.items():
        counts.update(second[key])
    return first | second | {key: dict(counts) for key, counts in both.items()}
