"""Waits: who must let whom through a conflict first.

A wait is in two chains, its waiter's and its holder's. The holder ends it, so nobody keeps looking.
"""

from lanelife.kernel.agents.state import FAR, Sim, jit
from lanelife.kernel.agents.unsettled import unsettle
from lanelife.kernel.graph.records import NONE
from lanelife.kernel.jit import Row

WAIT_SHORT = 0.25  # of the conflict, where a stretch would end


@jit.inner
def add_wait(sim: Sim, waiter: int, at: float, holder: int, enters_at: float, clear_at: float) -> Row:
    """Keeps one agent short of `at` until another, whose nose enters at `enters_at`, has it at `clear_at`."""
    clock = sim.clock
    index = clock.free_wait
    if index == NONE:
        index = clock.waits_made
        clock.waits_made += 1
    else:
        clock.free_wait = sim.waits[index].next_of_waiter
    clock.waits_used += 1
    wait, mine, theirs = sim.waits[index], sim.agents[waiter], sim.agents[holder]
    wait.waiter, wait.at, wait.holder, wait.enters_at, wait.clear_at = waiter, at, holder, enters_at, clear_at
    wait.next_of_waiter, mine.first_wait = mine.first_wait, index
    wait.next_of_holder, theirs.first_waiter = theirs.first_waiter, index
    mine.give_way_at = min(mine.give_way_at, at - WAIT_SHORT)
    mine.wait_at = min(mine.give_way_at, mine.merge_at)
    unsettle(sim, waiter)
    theirs.wake_at, wait.free_tick = min(theirs.wake_at, clear_at), 0
    return wait


@jit.inner
def end_wait(sim: Sim, index: int) -> None:
    wait = sim.waits[index]
    mine, theirs = sim.agents[wait.waiter], sim.agents[wait.holder]
    other, mine.give_way_at = mine.first_wait, FAR
    if other == index:
        other = mine.first_wait = wait.next_of_waiter
    while other != NONE:
        kept = sim.waits[other]
        if kept.next_of_waiter == index:
            kept.next_of_waiter = wait.next_of_waiter
        mine.give_way_at, other = min(mine.give_way_at, kept.at - WAIT_SHORT), kept.next_of_waiter
    mine.wait_at = min(mine.give_way_at, mine.merge_at)
    unsettle(sim, wait.waiter)
    if theirs.first_waiter == index:
        theirs.first_waiter = wait.next_of_holder
    else:
        other = theirs.first_waiter
        while sim.waits[other].next_of_holder != index:
            other = sim.waits[other].next_of_holder
        sim.waits[other].next_of_holder = wait.next_of_holder
    wait.waiter, wait.next_of_waiter, sim.clock.free_wait = NONE, sim.clock.free_wait, index
    sim.clock.waits_used -= 1


@jit.inner
def release_waiters(sim: Sim, agent: Row) -> None:
    """Ends the waits at the conflicts that an agent is through, and has it wake at the end of the next."""
    index = agent.first_waiter
    while index != NONE:
        wait = sim.waits[index]
        current, index = index, wait.next_of_holder
        if agent.odometer >= wait.clear_at:
            waiter = sim.agents[wait.waiter]
            end_wait(sim, current)
            if waiter.first_wait == NONE:  # or the next to ask would take it for stalled, and go first too
                waiter.moved_tick = sim.clock.tick
        else:
            agent.wake_at = min(agent.wake_at, wait.clear_at)


@jit.inner
def drop_waits(sim: Sim, agent: Row, beyond: float) -> None:
    """Ends an agent's waits, and those for it, at the conflicts beyond a place that it gives up."""
    index = agent.first_wait
    while index != NONE:
        current, index = index, sim.waits[index].next_of_waiter
        if sim.waits[current].at > beyond:
            end_wait(sim, current)
    index = agent.first_waiter
    while index != NONE:
        current, index = index, sim.waits[index].next_of_holder
        if sim.waits[current].enters_at > beyond:
            end_wait(sim, current)


@jit.inner
def waits_for(sim: Sim, agent: Row, holder: int, at: float) -> bool:
    """Whether an agent waits for a holder at the conflict that starts at a place."""
    index = agent.first_wait
    while index != NONE and (sim.waits[index].holder != holder or abs(sim.waits[index].at - at) > WAIT_SHORT):
        index = sim.waits[index].next_of_waiter
    return index != NONE
