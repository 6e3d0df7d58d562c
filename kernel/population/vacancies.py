"""Finds room in the rings for an agent that must start at a given place, such as a passenger or a bus."""

import numpy as np

from lanelife.kernel.agents import draws
from lanelife.kernel.agents.draws import draw
from lanelife.kernel.agents.lines import is_tram
from lanelife.kernel.agents.slots import remove
from lanelife.kernel.agents.state import KEPT, NO_TRIP, OVER_CAP, PINNED, Sim, jit
from lanelife.kernel.graph.records import NONE
from lanelife.kernel.jit import Row
from lanelife.kernel.population.census import count_in_rings, place_of
from lanelife.kernel.population.ring_index import list_rings
from lanelife.kernel.population.ring_lanes import place_in_ring
from lanelife.kernel.population.sight import is_seen, ring_of, squared_distance, squared_range

LANES_TRIED = 24


@jit.inner
def is_ambient(agent: Row) -> bool:
    """Whether no command, game or trip has a use for an agent."""
    is_ordered = agent.flags & PINNED or agent.orders & KEPT or agent.steered_speed >= 0
    return not is_ordered and agent.goal == NONE and agent.trip == NO_TRIP


@jit.inner
def ring_around(sim: Sim, agent_class: int, x: float, z: float) -> int:
    """An observer who wants a class at a place, and has room for more if any does; or NONE."""
    found = NONE
    for zone in sim.zones:
        if squared_distance(zone, x, z) < zone.radius * zone.radius:
            return NONE
    for near in range(list_rings(sim, agent_class, x, z)):
        row = sim.near_rings[near]
        ring = ring_of(sim, row, agent_class)
        if ring.max and ring.target > 0 and squared_range(sim.observers[row], x, z) <= ring.far * ring.far:
            if ring.held < ring.max:
                return row
            found = row
    return found


@jit.inner
def has_world_room(sim: Sim) -> bool:
    return sim.clock.spawn_budget > 0 and sim.clock.alive + sim.clock.owed < sim.clock.max_agents


@jit.inner
def make_room(sim: Sim, type_index: int, x: float, z: float, seed: np.uint64) -> bool:
    """Whether one more of a type may start at a place. A ring at its cap gives up one that nobody sees."""
    agent_class = sim.types[type_index].agent_class
    row = ring_around(sim, agent_class, x, z)
    if row == NONE or not has_world_room(sim):
        return False
    ring = ring_of(sim, row, agent_class)
    if is_tram(sim, type_index):
        return has_tram_room(sim, agent_class, x, z)
    if ring.held < ring.max:
        return True
    for attempt in range(LANES_TRIED if ring.held == ring.max else 0):
        _, piece = place_in_ring(sim, row, agent_class, draw(seed, draws.SPOT, attempt))
        index = NONE if piece == NONE else sim.lane_heads[sim.pieces[piece].lane].last
        if index != NONE and _remove_unseen(sim, sim.legs[index].agent, agent_class, row):
            return True
    return False


@jit.inner
def has_tram_room(sim: Sim, agent_class: int, x: float, z: float) -> bool:
    """Whether every ring that holds a place is under the trams' cap."""
    for near in range(list_rings(sim, agent_class, x, z)):
        row = sim.near_rings[near]
        ring = ring_of(sim, row, agent_class)
        if (
            ring.trams >= sim.people.max_trams
            and squared_range(sim.observers[row], x, z) <= ring.far * ring.far
        ):
            return False
    return True


@jit.inner
def _remove_unseen(sim: Sim, slot: int, agent_class: int, row: int) -> bool:
    agent, keep = sim.agents[slot], ring_of(sim, row, agent_class).keep
    if agent.agent_class != agent_class or agent.errand or agent.speed == 0 or not is_ambient(agent):
        return False
    x, z = place_of(sim, agent)
    is_held = squared_range(sim.observers[row], x, z) <= keep * keep and not is_tram(sim, agent.type)
    if not is_held or is_seen(sim, agent_class, x, agent.y, z, agent.length):
        return False
    count_in_rings(sim, slot, -1)
    remove(sim, slot, OVER_CAP)
    return True
