"""Shortest paths by Dijkstra's method.

SciPy's holds the GIL, so a search on another thread would still hold up the tick.
"""

import numpy as np

from lanelife.kernel.agents import heaps
from lanelife.kernel.agents.heaps import drop_top, rise
from lanelife.kernel.arrays import Array, as_indices
from lanelife.kernel.graph.grouping import grouped
from lanelife.kernel.jit import Compiler

jit = Compiler(__file__, heaps.__file__)


class Steps:
    """A weighted directed graph: steps from a to b among `size` items, each with a cost."""

    def __init__(self, a: Array, b: Array, cost: Array, size: int) -> None:
        self._first, order = grouped(a, size)
        self._onward, self._cost = as_indices(b)[order], cost.astype(np.float64)[order]

    def least_from(self, sources: list[int]) -> Array:
        """The cost of every item from the nearest source, or infinity."""
        least, room = np.full(len(self._first) - 1, np.inf), len(self._onward) + len(sources)
        keys, items = np.empty(room), np.empty(room, np.int64)
        least[sources], keys[: len(sources)], items[: len(sources)] = 0, 0, sources
        _search(self._first, self._onward, self._cost, least, keys, items, len(sources))
        return least


@jit.entry
def _search(
    first: Array, onward: Array, cost: Array, least: Array, keys: Array, items: Array, size: int
) -> None:
    """Runs Dijkstra's method from the items that are in the heap of `keys` and `items`."""
    while size:
        key, item = keys[0], items[0]
        size -= 1
        drop_top(keys, items, size)
        if key > least[item]:
            continue
        for step in range(first[item], first[item + 1]):
            other, total = onward[step], key + cost[step]
            if total < least[other]:
                least[other] = total
                rise(keys, items, size, total, other)
                size += 1
