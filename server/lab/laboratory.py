"""Runs trials, each once, and remembers their figures."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext

from lanelife.server.lab.executors import Executor
from lanelife.server.lab.journal import Journal
from lanelife.server.lab.trials import Bench, Change, Figures, Trial

Bar = Callable[[str, float], AbstractContextManager[Callable[[float], None]]]


def no_bar(text: str, total: float) -> AbstractContextManager[Callable[[float], None]]:
    return nullcontext(lambda amount: None)


class Laboratory:
    def __init__(
        self, bench: Bench, executor: Executor, bar: Bar = no_bar, journal: Journal | None = None
    ) -> None:
        self.bench, self._executor, self._bar, self._journal = bench, executor, bar, journal
        self.results: dict[Trial, Figures] = journal.read() if journal else {}

    def measure(self, what: str, changes: Iterable[Change], seeds: Sequence[int]) -> None:
        """Seed by seed, so that an interruption leaves whole pairs."""
        changes = list(changes)
        wanted = dict.fromkeys(Trial.of(change, seed) for seed in seeds for change in changes)
        trials = [trial for trial in wanted if trial not in self.results]
        with self._bar(f"{what}: {len(trials):,} runs", len(trials)) as advance:
            for trial, figures in self._executor.run(trials):
                self.results[trial] = figures
                if self._journal:
                    self._journal.add(trial, figures)
                advance(1)

    def pairs(self, baseline: Change, change: Change, seeds: Sequence[int]) -> list[tuple[Figures, Figures]]:
        """For each seed on which both have been run."""
        found = [[self.results.get(Trial.of(each, seed)) for each in (baseline, change)] for seed in seeds]
        return [(a, b) for a, b in found if a is not None and b is not None]
