"""Keeps every ring at its target, within its cap and its fair share of the world's."""

import numpy as np

from lanelife.kernel.agents import draws
from lanelife.kernel.agents.draws import mixed
from lanelife.kernel.agents.lines import take_line
from lanelife.kernel.agents.state import FLY, Sim, jit
from lanelife.kernel.graph.records import NONE
from lanelife.kernel.jit import Row
from lanelife.kernel.population.census import (
    SHORTEST_ROUND,
    count_in_rings,
    fair_share,
    go_on_with_census,
    recount,
)
from lanelife.kernel.population.ground import spawn_on_ground
from lanelife.kernel.population.ring_index import index_observers
from lanelife.kernel.population.ring_lanes import measure_ring
from lanelife.kernel.population.sight import let_lead_lapse, ring_of
from lanelife.kernel.population.sky import spawn_in_sky

MISSES, FILLING_MISSES = 6, 60  # tries in a row that find no place, before a ring gives up for now
TURNS_A_SURVEY = 5  # of the lane in a ring


@jit.inner
def keep_rings(sim: Sim, ticking: bool) -> bool:
    """Runs the census and the spawner for one tick, and returns whether it must be followed by
    `end_arrivals`.

    Observers take their turns to spawn at different ticks. One who has just joined is filled at once.
    """
    clock = sim.clock
    if clock.observers_moved:
        index_observers(sim)
    # After a jump the census hurries, to clear the place that was left.
    slices = int(ticking)
    for observer in sim.observers:
        slices = SHORTEST_ROUND + 1 if observer.uncounted and not observer.fresh else slices
    for _ in range(slices):
        if go_on_with_census(sim):
            _settle_shares(sim)
    has_arrivals = False
    for row in range(len(sim.observers)):
        observer = sim.observers[row]
        has_arrivals |= observer.fresh | observer.uncounted
        turn, wait = divmod(clock.tick + row, clock.spawn_every)
        if wait == 0:
            let_lead_lapse(sim, observer)
        if observer.uncounted:
            recount(sim, row)
        if observer.uncounted or (ticking and wait == 0):
            _set_targets(sim, row, observer.uncounted or turn % TURNS_A_SURVEY == 0)
            _top_up(sim, row, 0 if observer.fresh else turn)
    return has_arrivals


@jit.inner
def end_arrivals(sim: Sim) -> None:
    """From here on, those who have just joined or jumped see what happens."""
    for observer in sim.observers:
        observer.fresh = observer.uncounted = False


@jit.inner
def _set_targets(sim: Sim, row: int, survey: bool) -> None:
    for agent_class in range(len(sim.classes)):
        ring = ring_of(sim, row, agent_class)
        if sim.classes[agent_class].motion == FLY:
            ring.target = ring.max if sim.clock.density > 0 else 0
            continue
        if survey and ring.max:
            ring.metres = measure_ring(sim, row, agent_class).metres
        ring.target = ring.metres * ring.per_metre * sim.clock.density


@jit.inner
def lack_of(ring: Row) -> int:
    return max(min(int(np.ceil(ring.target)) - ring.within, ring.max - ring.held), 0)


@jit.inner
def _settle_shares(sim: Sim) -> None:
    """Works out how much room to make and keep for observers who are under their share of the world's cap."""
    clock = sim.clock
    clock.owed = 0
    for row in range(len(sim.observers)):
        lack = 0
        for agent_class in range(len(sim.classes)):
            lack += lack_of(ring_of(sim, row, agent_class))
        clock.owed += max(min(lack, fair_share(sim) - sim.observers[row].held), 0)
    clock.evictions = clock.alive + clock.owed - clock.max_agents


@jit.inner
def _top_up(sim: Sim, row: int, turn: int) -> None:
    clock, observer = sim.clock, sim.observers[row]
    budget = clock.max_agents if observer.fresh else clock.spawn_budget
    seed = mixed(mixed(clock.seed, observer.id), clock.tick << 8 | draws.SPOT)
    for place in range(len(sim.classes)):
        # The scarce classes come last in a catalog, and are filled first.
        agent_class = len(sim.classes) - 1 - (place + turn) % len(sim.classes)
        ring, misses = ring_of(sim, row, agent_class), 0
        flies = sim.classes[agent_class].motion == FLY
        while budget and lack_of(ring) and misses < (FILLING_MISSES if observer.fresh else MISSES):
            if clock.alive + (clock.owed if observer.held >= fair_share(sim) else 0) >= clock.max_agents:
                return
            seed = mixed(seed, 1)
            slot = (
                spawn_in_sky(sim, row, agent_class, seed)
                if flies
                else spawn_on_ground(sim, row, agent_class, seed)
            )
            if slot == NONE:
                misses += 1
            else:
                count_in_rings(sim, slot, 1)
                if not flies:
                    take_line(sim, sim.agents[slot])
                budget, misses = budget - 1, 0
