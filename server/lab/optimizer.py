"""Ranks candidates against one shared baseline.

The best of many on some seeds owes part of its lead to those seeds. So the winners of the search are run
again on seeds that played no part in choosing them, and only those figures are reported for them.
"""

import math
from collections.abc import Sequence
from typing import Any

from attrs import frozen

from lanelife.server.lab.candidates import Candidate, busiest, find_candidates
from lanelife.server.lab.laboratory import Laboratory
from lanelife.server.lab.options import Search
from lanelife.server.lab.statistics import BETTER, METRICS, compare

FIRST_SEEDS, KEPT_SHARE, FINALISTS = 2, 0.25, 5


@frozen
class _Standing:
    seeds: range
    confirmed: bool = False


class Optimizer:
    def __init__(self, lab: Laboratory, search: Search) -> None:
        self._lab, self._search = lab, search
        found = find_candidates(lab.bench)
        self.candidates = busiest(lab.bench, found, search.max_candidates)
        self.left_out = len(found) - len(self.candidates)
        self._standings = dict.fromkeys(self.candidates, _Standing(range(0)))
        self._seeds_used, self._finished = search.seeds, False

    def run(self) -> None:
        search, field = self._search, self.candidates
        count = search.seeds if search.exhaustive else min(FIRST_SEEDS, search.seeds)
        while True:
            field = self._race(f"trying {len(field):,} candidates", field, _Standing(range(count)))
            if count == search.seeds:
                break
            field = field[: max(math.ceil(len(field) * KEPT_SHARE), 2 * FINALISTS)]
            count = min(2 * count, search.seeds)
        if field and (search.stack > 1 or not search.exhaustive):
            confirmed = _Standing(self._fresh_seeds(), confirmed=True)
            best, *_ = self._race("confirming on fresh seeds", field[:FINALISTS], confirmed)
            self._stack(best, [each for each in field[: 2 * FINALISTS] if each is not best])
        self._finished = True

    def _race(self, what: str, field: Sequence[Candidate], standing: _Standing) -> list[Candidate]:
        """Best first."""
        try:
            self._lab.measure(what, [(), *(each.change for each in field)], standing.seeds)
        finally:
            for each in field:
                pairs = self._lab.pairs((), each.change, standing.seeds)
                if len(pairs) == len(standing.seeds) or not standing.confirmed:
                    self._standings[each] = standing
        return sorted(field, key=lambda each: -self._gain(each, standing.seeds))

    def _fresh_seeds(self) -> range:
        first = self._seeds_used
        self._seeds_used += max(self._search.seeds, FIRST_SEEDS)
        return range(first, self._seeds_used)

    def _stack(self, best: Candidate, others: list[Candidate]) -> None:
        """Adds one more at a time, for as long as fresh seeds show that the addition helps."""
        search, lab, seeds = self._search, self._lab, range(self._search.seeds)
        for depth in range(2, search.stack + 1):
            if not others or self._compared(best, self._standings[best].seeds)["verdict"] != BETTER:
                return
            stacks = {other: best + other for other in others}
            lab.measure(f"stacking {depth}", [each.change for each in stacks.values()], seeds)
            added = max(others, key=lambda other: self._gain(stacks[other], seeds))
            stack, fresh = stacks[added], self._fresh_seeds()
            lab.measure("confirming the stack", [(), best.change, stack.change], fresh)
            if compare(lab.pairs(best.change, stack.change, fresh), search.objective)["verdict"] != BETTER:
                return
            others.remove(added)
            # The two are now shown on the same seeds, which puts them in the right order.
            self._standings[best] = self._standings[stack] = _Standing(fresh, confirmed=True)
            best = stack

    def _compared(self, candidate: Candidate, seeds: range) -> dict[str, Any]:
        return compare(self._lab.pairs((), candidate.change, seeds), self._search.objective)

    def _gain(self, candidate: Candidate, seeds: range) -> float:
        return self._compared(candidate, seeds)["difference"] * METRICS[self._search.objective].gain

    def result(self) -> dict[str, Any]:
        """Of what has been run so far."""
        search, study = self._search, self._lab.bench.study
        rows = [row for each in self._standings if (row := self._row(each))]
        gain = METRICS[search.objective].gain
        rows.sort(key=lambda row: (not row["confirmed"], -row["seeds"], -gain * row["difference"]))
        return {
            "format": "lanelife/leaderboard@1",
            "world": study.setup.name,
            "candidates": len(self.candidates),
            "left_out": self.left_out,
            "objective": search.objective,
            "seconds": study.seconds,
            "warm_up": 0.0 if study.cold_seeds else study.warm_up,
            "confirming_warm_up": study.warm_up,
            "runs": len(self._lab.results),
            "complete": self._finished,
            "summary": self._summary(rows),
            "leaderboard": [{"rank": rank} | row for rank, row in enumerate(rows, 1)],
        }

    def _row(self, candidate: Candidate) -> dict[str, Any] | None:
        standing = self._standings[candidate]
        if not (pairs := self._lab.pairs((), candidate.change, standing.seeds)):
            return None
        differences = {name: math.fsum(b[name] - a[name] for a, b in pairs) / len(pairs) for name in METRICS}
        return {
            "label": candidate.label,
            **compare(pairs, self._search.objective),
            "seeds": len(pairs),
            "confirmed": standing.confirmed,
            "at": list(candidate.at),
            "interventions": list(candidate.change),
            "differences": differences,
        }

    def _summary(self, rows: list[dict[str, Any]]) -> str:
        if not self._finished:
            return f"Interrupted, with figures for {len(rows):,} of {len(self.candidates):,} candidates."
        if not rows:
            return "There is nothing to try: no two roads cross."
        metric = METRICS[self._search.objective]
        if not rows[0]["confirmed"]:
            return f"First, but not confirmed on fresh seeds: {rows[0]['label']}."
        if not (best := best_of(rows)):
            return f"No candidate clearly improves {metric.title} on fresh seeds."
        return (
            f"Best: {best['label']}, which changes {metric.title} by {best['difference']:+.2f} {metric.unit}."
        )


def best_of(rows: list[dict[str, Any]]) -> dict[str, Any] | None:
    """The best that held up on fresh seeds; or, where none was put to that test, the first."""
    if rows and not rows[0]["confirmed"]:
        return rows[0]
    return next((row for row in rows if row["confirmed"] and row["verdict"] == BETTER), None)
