"""Creates and removes agents, each in a slot of the agents' table, and records the events."""

import numpy as np

from lanelife.kernel.agents import draws
from lanelife.kernel.agents.draws import draw, mixed
from lanelife.kernel.agents.legs import drop_all_legs
from lanelife.kernel.agents.sightings import forget_sighting
from lanelife.kernel.agents.state import (
    BODY,
    CARRIAGE,
    DRIVE,
    EXITED,
    FAR,
    FREE,
    LARGE,
    NEVER,
    RAIL,
    RECKLESS,
    REMOVED,
    SPAWNED,
    WALK,
    Sim,
    jit,
)
from lanelife.kernel.agents.trips import end_trip
from lanelife.kernel.agents.unsettled import start_settled
from lanelife.kernel.graph.records import NONE
from lanelife.kernel.jit import Row

COUPLING = 1.0
WALKERS_REACH = 1.2  # the length of lane that a walker takes up, which also smooths its corners
WALKERS_GAP, WALKERS_HEADWAY = 0.5, 0.3
SPREADS = (0.0, 0.12, 0.04, 0.18, 0.05)  # of desired speeds, by kind
TEMPER_SPREAD = 0.12  # of acceleration and headway
# A reckless driver's speed, acceleration and braking, as times the usual; and its headway and gap.
RECKLESS_SPEED, RECKLESS_ACCEL, RECKLESS_BRAKE, RECKLESS_HEADWAY, RECKLESS_GAP = 1.6, 3.0, 2.2, 0.35, 1.5


@jit.inner
def emit_event(sim: Sim, kind: int, slot: int, reason: int, other: int) -> None:
    event, agent = sim.events[sim.clock.events % len(sim.events)], sim.agents[slot]
    event.tick, event.kind, event.reason = sim.clock.tick, kind, reason
    event.agent, event.slot, event.type, event.other = agent.id, slot, agent.type, other
    sim.clock.events += 1


@jit.inner
def _take_slot(sim: Sim) -> int:
    """Takes the lowest free slot. That keeps a tick's loops short, and needs no free list in a keyframe."""
    clock = sim.clock
    slot = clock.first_free
    while sim.agents[slot].kind != FREE:
        slot += 1
    clock.first_free, clock.slots = slot + 1, max(clock.slots, slot + 1)
    forget_sighting(sim, slot)
    start_settled(sim, slot)
    sim.agents[slot] = sim.agents[len(sim.agents) - 1]  # the last row is kept blank
    return slot


@jit.inner
def free_slot(sim: Sim, slot: int) -> None:
    clock = sim.clock
    sim.agents[slot].kind = FREE
    clock.first_free = min(clock.first_free, slot)
    while clock.slots and sim.agents[clock.slots - 1].kind == FREE:
        clock.slots -= 1


@jit.inner
def has_slots(sim: Sim, type_index: int) -> bool:
    return sim.clock.slots + sim.types[type_index].cars < len(sim.agents)


@jit.inner
def full_length(sim: Sim, type_index: int) -> float:
    """The length of lane that an agent of a type takes up, with all of a train's cars or its trailer."""
    kind = sim.types[type_index]
    if sim.classes[kind.agent_class].motion == WALK:
        return max(kind.length, WALKERS_REACH)
    return kind.with_trailer if kind.trailer != NONE else kind.cars * (kind.length + COUPLING) - COUPLING


@jit.inner
def set_driver_parameters(sim: Sim, agent: Row) -> None:
    """Gives an agent its class's driver parameters, varied by its own temper."""
    driver = sim.classes[agent.agent_class]
    temper = 2 * draw(agent.seed, draws.TEMPER, 0) - 1
    agent.eagerness = 1 + SPREADS[driver.motion] * temper - (SPREADS[RAIL] if driver.motion == RAIL else 0.0)
    boldness = 1 + (TEMPER_SPREAD * temper if driver.motion == DRIVE else 0.0)
    agent.max_accel, agent.headway = driver.accel * boldness, driver.headway / boldness
    agent.brake, agent.gap = driver.brake, driver.gap
    if driver.motion == WALK:
        agent.gap, agent.headway = WALKERS_GAP, WALKERS_HEADWAY
    agent.closing = 0.5 / np.sqrt(driver.accel * boldness * driver.brake)
    if agent.orders & RECKLESS:
        agent.eagerness = RECKLESS_SPEED
        agent.max_accel, agent.brake = driver.accel * RECKLESS_ACCEL, driver.brake * RECKLESS_BRAKE
        agent.headway, agent.gap = min(agent.headway, RECKLESS_HEADWAY), min(agent.gap, RECKLESS_GAP)
        agent.closing = 0.5 / np.sqrt(agent.max_accel * agent.brake)


@jit.inner
def seed_of(sim: Sim, agent: int) -> np.uint64:
    return mixed(sim.clock.seed, agent << 8 | draws.IDENTITY)


@jit.inner
def color_of(sim: Sim, type_index: int, seed: np.uint64) -> int:
    kind = sim.types[type_index]
    return sim.colors[kind.first_color + int(draw(seed, draws.COLOR, 0) * kind.color_count)]


@jit.inner
def new_agent(sim: Sim, type_index: int) -> int:
    """Fills a slot with a new agent. It does not count until `register_agent`; `free_slot` undoes this."""
    slot = _take_slot(sim)
    agent, kind, clock = sim.agents[slot], sim.types[type_index], sim.clock
    agent.id, agent.seed = clock.next_id, seed_of(sim, clock.next_id)
    agent.type, agent.agent_class = type_index, kind.agent_class
    agent.kind, agent.flags = sim.classes[kind.agent_class].motion, LARGE if kind.large else 0
    agent.length = full_length(sim, type_index)
    agent.color = color_of(sim, type_index, agent.seed)
    agent.leader = agent.first_leg = agent.last_leg = agent.first_shadow = agent.next_carriage = NONE
    agent.wish = agent.wish_link = agent.goal = agent.steered_speed = NONE
    agent.first_wait = agent.first_waiter = NONE
    agent.line_at = agent.wait_at = agent.give_way_at = agent.merge_at = agent.bend_budget = FAR
    agent.served_at = agent.ask_at = agent.shift_start = agent.shift_end = -FAR
    agent.waiting_tick, agent.moved_tick, agent.spawned_tick = NEVER, clock.tick, clock.tick
    set_driver_parameters(sim, agent)
    return slot


@jit.inner
def count_alive(sim: Sim, agent: Row, change: int) -> None:
    """Counts an agent that joins or leaves the traffic."""
    sim.clock.alive += change
    sim.type_counts[agent.type] += change


@jit.inner
def register_agent(sim: Sim, slot: int) -> None:
    """Makes a new agent count: it gets its carriages, uses up its ids, and raises a spawn event."""
    agent, clock = sim.agents[slot], sim.clock
    cars, ahead = sim.types[agent.type].cars if agent.kind in (DRIVE, RAIL) else 1, agent
    for place in range(1, cars):
        ahead.next_carriage = _take_slot(sim)
        ahead = sim.agents[ahead.next_carriage]
        ahead.kind, ahead.id, ahead.lead, ahead.next_carriage = CARRIAGE, agent.id + place, slot, NONE
        ahead.type, ahead.agent_class, ahead.wake_tick, ahead.wake_at = (
            agent.type,
            agent.agent_class,
            NEVER,
            FAR,
        )
        ahead.first_leg = ahead.last_leg = ahead.first_shadow = ahead.leader = ahead.goal = NONE
        ahead.first_wait = ahead.first_waiter = NONE
        if agent.kind == DRIVE:
            ahead.type = sim.types[agent.type].trailer
            ahead.color = color_of(sim, ahead.type, seed_of(sim, ahead.id))
    clock.next_id += cars
    if agent.kind < BODY:
        count_alive(sim, agent, 1)
        clock.spawned += 1
        emit_event(sim, SPAWNED, slot, 0, 0)


@jit.inner
def remove(sim: Sim, slot: int, reason: int) -> None:
    """Removes an agent with its carriages, legs and trip, and raises a removal event."""
    agent = sim.agents[slot]
    if agent.kind > BODY:
        sim.clock.handovers += 1
        emit_event(sim, REMOVED, slot, reason, 0)
    elif agent.kind != BODY:
        count_alive(sim, agent, -1)
        sim.removed[reason] += 1
        emit_event(sim, REMOVED, slot, reason, 0)
        end_trip(sim, agent, reason == EXITED)
    drop_all_legs(sim, agent)
    while slot != NONE:
        free_slot(sim, slot)
        slot = sim.agents[slot].next_carriage
