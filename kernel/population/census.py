"""Counts what each ring holds, and removes the agents that no ring wants.

The census visits some agents at every tick, so that no tick pays for all of them. A round takes a few
ticks in a small world and a second in a large one, and its counts stand until the next ends.
"""

from lanelife.kernel.agents.fixtures import has_many_props
from lanelife.kernel.agents.lines import is_tram
from lanelife.kernel.agents.places import flight_point, route_point
from lanelife.kernel.agents.prefetching import fetch_for_place, is_large_world
from lanelife.kernel.agents.sightings import forget_sighting, is_surely_beyond, note_sighting
from lanelife.kernel.agents.slots import remove
from lanelife.kernel.agents.state import (
    DEAD_END,
    FLY,
    FREE,
    KEPT,
    NEAR_FIXTURE,
    NO_TRIP,
    OUT_OF_RANGE,
    OVER_CAP,
    PINNED,
    SHAKEN,
    STRANDED,
    STUCK,
    UNSEEN,
    WRECKED,
    Sim,
    jit,
)
from lanelife.kernel.jit import Row
from lanelife.kernel.population.ring_index import list_rings
from lanelife.kernel.population.sight import is_seen, ring_of, squared_range

CROWDED_SHARE, CROWDED_EXTRA = 1.3, 4  # a ring this far over its target sheds agents
JAMMED_SECONDS = 20  # removing these would hide a jam, so a ring just over its cap sheds others
WELL_OVER = 1.2
LEAD = 4  # slots between two links of the chain that is fetched ahead
SHORTEST_ROUND, FEW_VISITS = 4, 60  # ticks, and the most that a small world visits in one


@jit.inner
def place_of(sim: Sim, agent: Row) -> tuple[float, float]:
    """An agent's x and z, which are cached until it moves."""
    if agent.kind == FLY:
        x, _, z = flight_point(agent)
        return x, z
    if agent.placed_at != agent.odometer:
        agent.x, agent.y, agent.z, _, _ = route_point(sim, agent, agent.odometer - agent.length / 2)
        agent.placed_at = agent.odometer
    return agent.x, agent.z


@jit.inner
def _count(sim: Sim, row: int, agent: Row, x: float, z: float, now: int, next_round: int) -> None:
    ring, distance = ring_of(sim, row, agent.agent_class), squared_range(sim.observers[row], x, z)
    if distance <= ring.keep * ring.keep and is_tram(sim, agent.type):
        ring.trams, ring.next_trams = ring.trams + now, ring.next_trams + next_round
    elif distance <= ring.keep * ring.keep:
        ring.held, ring.next_held = ring.held + now, ring.next_held + next_round
        sim.observers[row].held += now
        if distance <= ring.far * ring.far:
            ring.within, ring.next_within = ring.within + now, ring.next_within + next_round


@jit.inner
def count_in_rings(sim: Sim, slot: int, change: int) -> None:
    """Counts an agent that comes or goes against every ring that holds it."""
    agent = sim.agents[slot]
    x, z = place_of(sim, agent)
    for near in range(list_rings(sim, agent.agent_class, x, z)):
        _count(sim, sim.near_rings[near], agent, x, z, change, change * (slot < sim.clock.census_slot))


@jit.inner
def recount(sim: Sim, row: int) -> None:
    """Counts the rings of an observer who has joined or jumped, from where the census last saw everyone."""
    observer, reach = sim.observers[row], 0.0
    observer.held = 0
    for agent_class in range(len(sim.classes)):
        ring = ring_of(sim, row, agent_class)
        reach = max(reach, ring.keep * (sim.classes[agent_class].motion != FLY))
        ring.held = ring.within = ring.next_held = ring.next_within = ring.trams = ring.next_trams = 0
    reach += abs(observer.lead_x) + abs(observer.lead_z)
    for slot in range(sim.clock.slots):
        agent = sim.agents[slot]
        if not is_surely_beyond(sim, slot, observer.x, observer.z, reach) and FREE < agent.kind <= FLY:
            x, z = place_of(sim, agent) if agent.kind == FLY else (agent.x, agent.z)
            _count(sim, row, agent, x, z, 1, int(slot < sim.clock.census_slot))


@jit.inner
def go_on_with_census(sim: Sim) -> bool:
    """Visits this tick's share of the agents, and returns whether that ended a round."""
    clock = sim.clock
    visits = (
        max(
            min(clock.slots // SHORTEST_ROUND, FEW_VISITS),
            clock.slots // max(clock.rate, clock.spawn_every),
        )
        + 1
    )
    end = min(clock.census_slot + visits, clock.slots)
    if not len(sim.observers) and sim.tally.on_road == clock.alive:  # all are trips, which no ring removes
        for slot in range(clock.census_slot, end):
            forget_sighting(sim, slot)
        clock.census_slot = max(clock.census_slot, end)
    for slot in range(clock.census_slot, end):
        clock.census_slot = slot + 1
        if is_large_world(sim) and slot + 4 * LEAD < clock.slots:
            fetch_for_place(sim, slot + 4 * LEAD, slot + 3 * LEAD, slot + 2 * LEAD, slot + LEAD)
        agent = sim.agents[slot]
        if FREE < agent.kind <= FLY and (
            len(sim.observers) or agent.flags & STRANDED or _stood(sim, agent) > clock.stuck_ticks
        ):
            _visit(sim, slot)
        else:
            forget_sighting(sim, slot)
    if clock.census_slot < clock.slots:
        return False
    clock.census_slot = 0
    for row in range(len(sim.observers)):
        sim.observers[row].held = 0
        for agent_class in range(len(sim.classes)):
            ring = ring_of(sim, row, agent_class)
            ring.held, ring.within, ring.next_held, ring.next_within = ring.next_held, ring.next_within, 0, 0
            ring.trams, ring.next_trams = ring.next_trams, 0
            sim.observers[row].held += ring.held
    return True


@jit.inner
def _stood(sim: Sim, agent: Row) -> int:
    return sim.clock.tick - agent.moved_tick


@jit.inner
def fair_share(sim: Sim) -> int:
    return sim.clock.max_agents // max(len(sim.observers), 1)


@jit.inner
def _visit(sim: Sim, slot: int) -> None:
    """Counts one agent, and removes it if it is unseen and out of range, spare or stuck.

    It is spare if every ring round it has too many, or is over its share while another is owed.
    """
    agent, clock = sim.agents[slot], sim.clock
    x, z = place_of(sim, agent)
    note_sighting(sim, slot, agent, x, z)
    if has_many_props(sim) and agent.reaction & NEAR_FIXTURE:
        unseen = not is_seen(sim, agent.agent_class, x, agent.y, z, agent.length)
        agent.reaction = agent.reaction & ~UNSEEN | (UNSEEN if unseen else 0)
    jammed = _stood(sim, agent) > JAMMED_SECONDS * clock.rate
    held, surplus, rich = False, True, clock.evictions > 0
    for near in range(list_rings(sim, agent.agent_class, x, z)):
        row = sim.near_rings[near]
        ring, distance = ring_of(sim, row, agent.agent_class), squared_range(sim.observers[row], x, z)
        if distance <= ring.keep * ring.keep and is_tram(sim, agent.type):
            ring.next_trams, held, rich = ring.next_trams + 1, True, False
            surplus &= ring.trams > sim.people.max_trams or ring.max == 0
        elif distance <= ring.keep * ring.keep:
            within, held = distance <= ring.far * ring.far, True
            ring.next_held, ring.next_within = ring.next_held + 1, ring.next_within + within
            crowded = within & (not jammed) & (ring.within > ring.target * CROWDED_SHARE + CROWDED_EXTRA)
            surplus &= crowded | (ring.held > ring.max * (WELL_OVER if jammed else 1.0))
            rich = rich and sim.observers[row].held > fair_share(sim)
    if not held and len(sim.observers):
        reason = OUT_OF_RANGE
    elif held and (surplus or rich) and not agent.flags & PINNED:
        reason = OVER_CAP
    elif agent.flags & STRANDED:
        reason = WRECKED if agent.reaction & SHAKEN else DEAD_END
    elif _stood(sim, agent) > clock.stuck_ticks and agent.steered_speed < 0:
        reason = STUCK
    else:
        return
    if (
        agent.trip == NO_TRIP
        and not agent.orders & KEPT
        and not is_seen(sim, agent.agent_class, x, agent.y, z, agent.length)
    ):
        count_in_rings(sim, slot, -1)
        remove(sim, slot, reason)
        clock.evictions -= 1
