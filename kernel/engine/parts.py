"""The work of a tick that threads may share: one or two passes over each part of the slots."""

from lanelife.kernel.agents.scratch_records import PART_SLOTS
from lanelife.kernel.agents.state import Sim, jit
from lanelife.kernel.traffic.acceleration import accelerate_slots, is_choosing_tick
from lanelife.kernel.traffic.motion import move_slots


@jit.inner
def count_passes(sim: Sim) -> int:
    return 1 + is_choosing_tick(sim)


@jit.inner
def move_all(sim: Sim) -> int:
    """Moves all the agents that `pass_over` has not. It lists those who are due to think, and counts them."""
    parts, due = (sim.clock.slots + PART_SLOTS - 1) // PART_SLOTS, 0
    for passes in range(count_passes(sim)):
        for turn in range(parts):
            part = parts - 1 - turn if passes else turn  # back over the rows that are still in the cache
            if sim.batches[part].passes == passes:
                pass_over(sim, part)
    for part in range(parts):
        batch = sim.batches[part]
        for row in range(batch.due):
            sim.due[due + row] = sim.due[part * PART_SLOTS + row]
        due, batch.passes = due + batch.due, 0
    return due


@jit.inner
def pass_over(sim: Sim, part: int) -> None:
    """Makes the next pass over a part of the slots. Threads may do that for different parts at once.

    The last moves the agents. Where they choose accelerations, every part has a pass for that first, so that
    all react to the old state.
    """
    batch, start = sim.batches[part], part * PART_SLOTS
    end = min(start + PART_SLOTS, sim.clock.slots)
    batch.passes += 1
    if batch.passes < count_passes(sim):
        accelerate_slots(sim, batch, start, end)
    else:
        batch.due = move_slots(sim, start, end)
