"""Runs ticks, on one core or on those that the host has lent."""

from functools import partial

from lanelife.kernel.agents.scratch_records import PART_SLOTS
from lanelife.kernel.agents.state import Sim
from lanelife.kernel.engine.tick import advance, do_part
from lanelife.kernel.graph.cores import ShareOut, one_by_one

FEWEST_SHARED_SLOTS = 48_000  # with fewer, waking a thread takes as long as it saves


def run_ticks(sim: Sim, ticks: int, share_out: ShareOut) -> int:
    """Returns the tick that it reached. An interrupt leaves no tick half done."""
    if not ticks or share_out is one_by_one or sim.clock["slots"].item() < FEWEST_SHARED_SLOTS:
        return advance(sim, ticks, False)
    for _ in range(ticks):
        try:
            advance(sim, 1, True)
            for _ in range(sim.run["paused_passes"].item()):
                share_out(partial(do_part, sim), -(-sim.clock["slots"].item() // PART_SLOTS))
        finally:
            tick = advance(sim, 1, False)
    return tick
