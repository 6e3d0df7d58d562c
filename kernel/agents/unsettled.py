"""Flags the agents whose way ahead has changed in this tick, and who must not hold their acceleration.

The flags last only from the rings' part of a tick to its end, so no keyframe needs them.
"""

from numba.cpython.unsafe.numbers import trailing_zeros

from lanelife.kernel.agents.state import Sim, jit


@jit.inner
def unsettle(sim: Sim, slot: int) -> None:
    sim.unsettled[slot >> 6] |= 1 << (slot & 63)


@jit.inner
def start_settled(sim: Sim, slot: int) -> None:
    """Must be called for a new agent, as its slot may be beyond those that were cleared."""
    sim.unsettled[slot >> 6] &= ~(1 << (slot & 63))


@jit.inner
def forget_unsettled(sim: Sim) -> None:
    for word in range((sim.clock.slots + 63) >> 6):
        sim.unsettled[word] = 0


@jit.inner
def list_unsettled(sim: Sim) -> int:
    """Lists them in `sim.due`, and counts them."""
    count = 0
    for word in range((sim.clock.slots + 63) >> 6):
        bits = sim.unsettled[word]
        while bits:
            sim.due[count] = word << 6 | trailing_zeros(bits)
            count, bits = count + 1, bits & bits - 1
    return count
