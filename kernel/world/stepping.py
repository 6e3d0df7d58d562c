"""Runs ticks, on one core or on those that the host has lent."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias, cast

from numba import typeof

from lanelife.kernel.agents.state import PART_SLOTS, Sim
from lanelife.kernel.engine.tick import advance, do_part

ShareOut: TypeAlias = Callable[[Callable[[int], None], int], None]
"""Calls a function once for each of so many parts, in any order and on any threads, and waits for them all.
"""

FEWEST_SHARED_SLOTS = 16_000  # with fewer, waking a thread takes as long as it saves


def one_by_one(work: Callable[[int], None], parts: int) -> None:
    for part in range(parts):
        work(part)


def compile_parts(sim: Sim) -> None:
    cast(Any, do_part).compile((typeof(sim), typeof(0)))


def run_ticks(sim: Sim, ticks: int, share_out: ShareOut) -> int:
    """Returns the tick that it reached. An interrupt leaves no tick half done."""
    if not ticks or share_out is one_by_one or sim.clock["slots"].item() < FEWEST_SHARED_SLOTS:
        return advance(sim, ticks, False)
    for _ in range(ticks):
        try:
            advance(sim, 1, True)
            for _ in ("note", "move"):
                share_out(partial(do_part, sim), -(-sim.clock["slots"].item() // PART_SLOTS))
        finally:
            tick = advance(sim, 1, False)
    return tick
