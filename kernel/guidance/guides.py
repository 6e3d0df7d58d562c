"""Runs the guides that are due. Each looks at its agent a few times a second."""

from lanelife.kernel.agents.guidance_records import (
    ABOARD,
    BOARD,
    CHASE,
    FIRST_GUIDE,
    FLEE,
    GETTING_OUT,
    ITINERARY_LINKS,
    NO_TASK,
    ON_LANES,
    TO_PATH,
    TO_VEHICLE,
    VISIT,
)
from lanelife.kernel.agents.prefetching import DRIVER_LINE, fetch_poses, is_large_world
from lanelife.kernel.agents.slots import emit_event
from lanelife.kernel.agents.state import FREE, NEVER, NO_ROUTE, Sim, jit
from lanelife.kernel.graph.records import NONE
from lanelife.kernel.guidance.chases import chase, find_agent, flee, owner_of
from lanelife.kernel.guidance.planning import let_claim
from lanelife.kernel.guidance.rides import approach, go_to_door, return_to_path, ride
from lanelife.kernel.guidance.visits import visit
from lanelife.kernel.jit import Row, prefetch_line
from lanelife.kernel.traffic.obstacles import next_look

MOST_FETCHED = 128  # agents at a tick: more would push the first out of the cache


@jit.inner
def guide_all(sim: Sim) -> None:
    sim.search.work = 0
    if is_large_world(sim):
        _fetch_due(sim)
    for row in range(len(sim.guides)):
        guide = sim.guides[row]
        if guide.due_tick > sim.clock.tick:
            continue
        agent = sim.agents[guide.slot]
        if agent.kind == FREE or agent.id != guide.agent or agent.goal != FIRST_GUIDE + row:
            guide.due_tick = NEVER
            continue
        guide.due_tick = next_look(sim)
        event = NO_ROUTE if _has_lost_target(sim, guide) else _look(sim, guide.slot, guide)
        if event != NONE:
            guide.task = NO_TASK
            emit_event(sim, event, guide.slot, 0, 0)
        if guide.task == NO_TASK and guide.stage == ON_LANES:
            agent.goal, agent.wish_link, guide.due_tick = NONE, NONE, NEVER
            let_claim(agent)


@jit.inner
def _fetch_due(sim: Sim) -> None:
    """Prefetches the agents, targets and itineraries of the guides that are due. It borrows `sim.due`."""
    count = 0
    for row in range(len(sim.guides)):
        guide = sim.guides[row]
        if guide.due_tick <= sim.clock.tick:
            sim.due[count], sim.due[count + 1] = guide.slot, guide.target_slot
            count += 1 + (guide.task in (CHASE, FLEE, BOARD) and guide.target_slot != NONE)
            prefetch_line(sim.agents, guide.slot, DRIVER_LINE)
            for line in range(3):
                prefetch_line(sim.itineraries, row * ITINERARY_LINKS + guide.cursor, line)
            if count >= MOST_FETCHED:
                break
    fetch_poses(sim, sim.due, 0, count)


@jit.inner
def _has_lost_target(sim: Sim, guide: Row) -> bool:
    if guide.task not in (CHASE, FLEE, BOARD):
        return False
    guide.target_slot = find_agent(sim, guide.target, guide.target_slot, guide.target_owner)
    if guide.target_slot != NONE:
        target = sim.agents[guide.target_slot]
        guide.target, guide.target_owner = target.id, owner_of(target)
    return guide.target_slot == NONE


@jit.inner
def _look(sim: Sim, slot: int, guide: Row) -> int:
    """Does what a guide is to do, and returns the event that ends its task, or NONE."""
    if guide.stage in (ABOARD, GETTING_OUT):
        ride(sim, slot, guide)
    elif guide.stage == TO_VEHICLE and guide.task == BOARD:
        go_to_door(sim, slot, guide)
    elif guide.stage != ON_LANES:
        guide.stage = TO_PATH
        return_to_path(sim, slot, guide)
    elif guide.task == VISIT:
        return visit(sim, slot, guide)
    elif guide.task == BOARD:
        return approach(sim, slot, guide)
    elif guide.task == CHASE:
        chase(sim, slot, guide)
    elif guide.task == FLEE:
        flee(sim, slot, guide)
    return NONE
