"""Moves every agent at every tick, by the acceleration that it holds."""

import numpy as np
from numpy import float32 as f4

from lanelife.kernel.agents.prefetching import is_large_world
from lanelife.kernel.agents.scratch_records import BATCH_SIZE
from lanelife.kernel.agents.state import FLY, FREE, WALK, Sim, jit
from lanelife.kernel.jit import Row, prefetch_line

HARDEST_BRAKING = 8.0
EASY_SHARE = 0.72  # of a driver's comfortable braking: how it slows for a line that it has seen coming
BEND_BRAKING = 1.6
MOVING = 0.3
AT_REST = 1e-6  # a speed that is only a rounding error
CREEP_SPEED = 0.08
STALLED_SECONDS = 3  # nobody counts on one who has stood this long to move
FETCH_AHEAD = 96  # slots


@jit.inner
def is_stalled(sim: Sim, agent: Row) -> bool:
    return sim.clock.tick - agent.moved_tick > STALLED_SECONDS * sim.clock.rate


@jit.inner
def stopping_distance(agent: Row, speed: float) -> float:
    return speed * speed / (2 * EASY_SHARE * agent.brake)


@jit.inner
def least_seconds(agent: Row, distance: float) -> float:
    """The fewest seconds in which an agent could come this much further."""
    distance = max(distance, 0.0)
    arrives = np.sqrt(agent.speed * agent.speed + 2 * agent.max_accel * distance)
    if agent.kind == WALK:
        return distance / max(min(arrives, np.sqrt(agent.wish_squared)), agent.speed, CREEP_SPEED)
    return (arrives - agent.speed) / agent.max_accel


@jit.inner
def holds_only_props(sim: Sim, first: int) -> bool:
    """Whether the batch of slots from `first` can be passed over."""
    return first // BATCH_SIZE < len(sim.prop_batches) and sim.prop_batches[first // BATCH_SIZE]


@jit.inner
def move_slots(sim: Sim, start: int, end: int) -> int:
    """Moves some agents by a ballistic step, and counts those who are then due to think.

    They are listed in `sim.due`, from `start` on.
    """
    tick, dt, fetches, due = sim.clock.tick, f4(sim.clock.dt), is_large_world(sim), start
    for first in range(start, end, BATCH_SIZE):
        if holds_only_props(sim, first):
            continue
        for slot in range(first, min(first + BATCH_SIZE, end)):
            if fetches:
                prefetch_line(sim.agents, slot + FETCH_AHEAD, 0)
            agent = sim.agents[slot]
            if FREE < agent.kind <= FLY:
                _take_step(agent, dt, tick)
            sim.due[due] = slot
            due += ((tick + 1 >= agent.wake_tick) | (agent.odometer >= agent.wake_at)) & (agent.kind != FREE)
    return due - start


@jit.any_width
def _take_step(agent: Row, dt: f4, tick: int) -> None:
    speed = agent.speed
    after = speed + agent.accel * dt
    if (after < f4(AT_REST)) & (speed - after > f4(0)):  # it comes to rest, and does not roll back
        agent.odometer += speed * speed / (f4(-2) * agent.accel)
        agent.speed, agent.accel = 0, (f4(0) - speed) / dt
    else:
        agent.odometer += (speed + after) * (dt / f4(2))
        agent.speed = after
        agent.moved_tick += (tick - agent.moved_tick) * (after > f4(MOVING))
