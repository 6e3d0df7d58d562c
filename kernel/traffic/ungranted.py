"""Orders the conflicts on a route that nobody granted: after an edit, or in a keyframe from other rules."""

from lanelife.kernel.agents.state import Sim, jit
from lanelife.kernel.agents.waits import WAIT_SHORT, add_wait, end_wait, waits_for
from lanelife.kernel.graph.records import NONE
from lanelife.kernel.traffic.gaps import find_meetings
from lanelife.kernel.traffic.locks import would_lock


@jit.inner
def _try_wait(sim: Sim, waiter: int, at: float, holder: int, enters_at: float, clear_at: float) -> bool:
    """Adds a wait, unless the waiter is in the conflict already or would never get on."""
    agent = sim.agents[waiter]
    if agent.odometer >= at + WAIT_SHORT or sim.clock.waits_used == len(sim.waits):
        return False
    add_wait(sim, waiter, at, holder, enters_at, clear_at)
    if clear_at <= sim.agents[holder].authority and not would_lock(sim, waiter):
        return True
    end_wait(sim, agent.first_wait)
    return False


@jit.inner
def order_conflicts(sim: Sim, slot: int) -> None:
    """Lets an agent go last at each conflict that has no order yet, or first where it cannot go last."""
    agent, index = sim.agents[slot], sim.agents[slot].first_leg
    while index != NONE:
        leg, sim.run.meetings = sim.legs[index], 0
        index, tail = leg.later, agent.odometer - agent.length
        find_meetings(sim, slot, leg.lane, leg.origin, tail - leg.origin, agent.authority - leg.origin)
        for row in range(sim.run.meetings):
            met = sim.meetings[row]
            is_ordered = waits_for(sim, agent, met.other, met.enters_at) or waits_for(
                sim, sim.agents[met.other], slot, met.other_enters_at
            )
            if is_ordered or agent.odometer >= met.clear_at or met.enters_at >= agent.authority:
                continue
            if not _try_wait(sim, slot, met.enters_at, met.other, met.other_enters_at, met.other_clear_at):
                _try_wait(sim, met.other, met.other_enters_at, slot, met.enters_at, met.clear_at)
