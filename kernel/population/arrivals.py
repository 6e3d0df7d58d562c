"""Offers cars at the entries, lets in those that there is room for, and keeps the tally.

The nth car of an entry arrives at the same tick, with the same type, temper and destination, whatever
happens on the roads. That is what makes paired experiments sharp.
"""

import numpy as np

from lanelife.kernel.agents import draws
from lanelife.kernel.agents.draws import draw, mixed
from lanelife.kernel.agents.slots import new_agent, remove, set_driver_parameters
from lanelife.kernel.agents.state import (
    ARRIVED_TRIP,
    DRIVE,
    ENTERED,
    EXITED,
    FAR,
    HALTED_TRIP,
    MOVING_TRIP,
    NO_TRIP,
    PINNED,
    Sim,
    jit,
)
from lanelife.kernel.graph.lane_geometry import lane_point
from lanelife.kernel.graph.records import CAR, NONE, SHUT
from lanelife.kernel.jit import Row
from lanelife.kernel.population.census import place_of
from lanelife.kernel.population.placing import admit, has_room
from lanelife.kernel.population.sight import is_seen
from lanelife.kernel.traffic.turns import AS_QUICK

SPACING, INSET = 8.0, 0.1
OPEN_TO_ALL = 0.8  # of the cap
HALTED, MOVING_AGAIN = 1.0, 3.0  # m/s; apart, so that creeping up a queue is one stop


@jit.inner
def serve_demand(sim: Sim) -> None:
    """Runs the demand for one tick."""
    tally, clock = sim.tally, sim.clock
    age = clock.tick - tally.started_tick
    on_the_second = age % clock.rate == 0
    if on_the_second:
        _survey(sim)
    # When the roads are at their cap, each entry in turn has the first pick.
    for turn in range(len(sim.entries)):
        entry = sim.entries[(age + turn) % len(sim.entries)]
        seed = mixed(clock.seed, entry.key)
        offered = int(entry.rate * clock.dt + draw(seed, draws.SPOT, age))
        entry.waiting += offered
        tally.offered += offered
        has_turn = on_the_second or not entry.inside
        if entry.waiting and has_turn and _has_quota(sim, entry):
            _send(sim, entry, mixed(seed, entry.sent << 8 | draws.IDENTITY))
        tally.waiting_ticks += entry.waiting
    tally.waiting_ticks += tally.stranded
    tally.road_ticks += tally.on_road


@jit.inner
def _has_quota(sim: Sim, entry: Row) -> bool:
    """Whether an entry may let a car in.

    The last places go to entries that hold less than their share, so a jam cannot take them all.
    """
    limit = sim.tally.cap * (1.0 if entry.on_road < entry.share else OPEN_TO_ALL)
    return sim.tally.on_road < limit and sim.clock.alive < sim.clock.max_agents


@jit.inner
def _send(sim: Sim, entry: Row, seed: np.uint64) -> None:
    choice = sim.choices[entry.first_choice + int(draw(seed, draws.WISH, 0) * entry.choice_count)]
    if not choice.reachable:
        sim.tally.unreachable += 1
        sim.tally.stranded += 1
    elif not _enter(sim, entry, choice, seed):
        return
    entry.waiting -= 1
    entry.sent += 1


@jit.inner
def _cost(sim: Sim, choice: Row, lane: int) -> float:
    is_shut = sim.lanes[lane].flags & SHUT or sim.lanes[lane].barred & CAR
    return np.inf if is_shut else sim.costs[choice.goal * len(sim.lanes) + lane]


@jit.inner
def _enter(sim: Sim, entry: Row, choice: Row, seed: np.uint64) -> bool:
    """Puts a routed car on the road, in a lane that it need not leave.

    At a closed entry there is none, so cars wait.
    """
    type_index = sim.trip_types[int(draw(seed, draws.KIND, 0) * len(sim.trip_types))]
    kind, index = sim.types[type_index], entry.lane
    s, quickest = entry.s + kind.length + INSET, FAR
    while index != NONE:
        quickest, index = min(quickest, _cost(sim, choice, index)), sim.lanes[index].inner
    index = entry.lane
    while index != NONE:
        lane = sim.lanes[index]
        if _cost(sim, choice, index) < quickest + AS_QUICK and has_room(sim, type_index, index, s, SPACING):
            x, y, z, _, _ = lane_point(lane, sim.points, s - kind.length / 2)
            if entry.inside and is_seen(sim, kind.agent_class, x, y, z, kind.length):
                return False
            slot = new_agent(sim, type_index)
            agent = sim.agents[slot]
            agent.seed, agent.goal = seed, choice.goal
            set_driver_parameters(sim, agent)
            if admit(sim, slot, index, s, FAR):
                agent.flags |= PINNED | (0 if entry.inside else ENTERED)
                agent.trip, agent.trip_seconds = MOVING_TRIP, choice.seconds - s / lane.speed
                agent.trip_entry = entry.key
                entry.on_road += 1
                sim.tally.on_road += 1
                sim.tally.metres -= s
                return True
        index = lane.inner
    return False


@jit.inner
def _survey(sim: Sim) -> None:
    """Counts queues and stops, and takes away the cars that have arrived once nobody sees them."""
    tally = sim.tally
    for slot in range(sim.clock.slots):
        agent = sim.agents[slot]
        if agent.kind != DRIVE or agent.trip == NO_TRIP:
            continue
        if agent.trip == ARRIVED_TRIP:
            x, z = place_of(sim, agent)
            if not is_seen(sim, agent.agent_class, x, agent.y, z, agent.length):
                remove(sim, slot, EXITED)
        elif agent.speed < HALTED:
            tally.queued_seconds += 1
            tally.stops += agent.trip == MOVING_TRIP
            agent.trip = HALTED_TRIP
        elif agent.speed > MOVING_AGAIN:
            agent.trip = MOVING_TRIP
