"""Keeps every ring at its target, within its cap and its fair share of the world's."""

import numpy as np

from lanelife.kernel.engine import draws
from lanelife.kernel.engine.draws import mixed
from lanelife.kernel.engine.state import FAR, FLY, Sim, jit
from lanelife.kernel.graph.records import NONE
from lanelife.kernel.jit import Row
from lanelife.kernel.population.census import count_in_rings, is_crowded, shed, take_census, where
from lanelife.kernel.population.ground import scan_ring, spawn_on_ground
from lanelife.kernel.population.sight import index_observers, ring_of
from lanelife.kernel.population.sky import spawn_in_sky

MISSES, FILLING_MISSES = 6, 60  # tries in a row that find no place, before a ring gives up for now


@jit.inner
def _lack(ring: Row) -> int:
    return max(min(int(np.ceil(ring.target)) - ring.within, ring.max - ring.held), 0)


@jit.inner
def keep_rings(sim: Sim) -> None:
    clock = sim.clock
    index_observers(sim)
    take_census(sim)
    share = clock.max_agents // max(len(sim.observers), 1)
    owed, too_many = 0, False
    for row in range(len(sim.observers)):
        for agent_class in range(len(sim.classes)):
            ring = ring_of(sim, row, agent_class)
            _set_target(sim, sim.observers[row], agent_class, ring)
            too_many |= ring.held > ring.max or is_crowded(ring)
        owed += _owed(sim, row, share)
    evictions = clock.alive + owed - clock.max_agents
    if len(sim.observers) and (too_many or evictions > 0):
        shed(sim, share, evictions)
    for row in range(len(sim.observers)):
        owed -= _owed(sim, row, share)
        _top_up(sim, row, share, max(owed, 0))
    for observer in sim.observers:
        observer.fresh = False
    clock.filling = False


@jit.inner
def _set_target(sim: Sim, observer: Row, agent_class: int, ring: Row) -> None:
    if sim.classes[agent_class].motion == FLY:
        ring.target = ring.max
    elif ring.max and ring.per_metre:
        ring.metres = scan_ring(sim, observer, agent_class, ring.far, FAR)[0]
        ring.target = ring.metres * ring.per_metre * sim.clock.density
    else:
        ring.target = 0.0


@jit.inner
def _owed(sim: Sim, row: int, share: int) -> int:
    """How many more an observer is to get now, out of its share of the world's cap."""
    lack, observer = 0, sim.observers[row]
    for agent_class in range(len(sim.classes)):
        lack += _lack(ring_of(sim, row, agent_class))
    return max(min(lack, share - observer.held, lack if observer.fresh else sim.clock.spawn_budget), 0)


@jit.inner
def _top_up(sim: Sim, row: int, share: int, reserved: int) -> None:
    clock, observer = sim.clock, sim.observers[row]
    budget = clock.max_agents if observer.fresh else clock.spawn_budget
    seed = mixed(mixed(clock.seed, observer.id), clock.tick << 8 | draws.SPOT)
    for turn in range(len(sim.classes)):
        # The scarce classes come last in a catalog, and are filled first.
        agent_class = (
            len(sim.classes)
            - 1
            - (turn + (0 if observer.fresh else clock.tick // clock.spawn_every)) % len(sim.classes)
        )
        ring, misses = ring_of(sim, row, agent_class), 0
        while budget and _lack(ring) and misses < (FILLING_MISSES if observer.fresh else MISSES):
            if clock.alive + (reserved if observer.held >= share else 0) >= clock.max_agents:
                return
            seed = mixed(seed, 1)
            flies = sim.classes[agent_class].motion == FLY
            slot = (
                spawn_in_sky(sim, row, agent_class, seed)
                if flies
                else spawn_on_ground(sim, row, agent_class, seed)
            )
            if slot == NONE:
                misses += 1
            else:
                x, z = where(sim, sim.agents[slot])
                count_in_rings(sim, agent_class, x, z, 1)
                budget, misses = budget - 1, 0
