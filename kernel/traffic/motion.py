"""Moves every agent at every tick: by the Intelligent Driver Model, then a ballistic step.

Agents are copied into a batch of columns, in single precision and relative to their own places. The loops
over it work out every case and then pick one, since a loop with no branches runs on several agents at once.
"""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy import float32 as f4

from lanelife.kernel.agents.following import crowding, idm_braking
from lanelife.kernel.agents.prefetching import DRIVER_LINE, fetch_block, is_large_world
from lanelife.kernel.agents.scratch_records import BATCH_SIZE, PART_SLOTS
from lanelife.kernel.agents.state import FLY, FREE, WALK, Sim, jit
from lanelife.kernel.jit import Row, prefetch_line

HARDEST_BRAKING = 8.0
EASY_SHARE = 0.72  # of a driver's comfortable braking: how it slows for a line that it has seen coming
BEND_BRAKING = 1.6
MOVING = 0.3
STANDSTILL = 2e-4  # a wished speed squared that is below this means standing
CREEP_SPEED, CREEP_ACCEL = 0.08, 0.15  # below both, a queue stands still
STALLED_SECONDS = 3  # nobody counts on one who has stood this long to move
FETCH_AHEAD = 96  # slots
BATCHES_AHEAD = 3  # for the blocked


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
def move_all(sim: Sim) -> int:
    """Moves all the agents that `pass_over` has not. It lists those who are due to think, and counts them."""
    parts, due = (sim.clock.slots + PART_SLOTS - 1) // PART_SLOTS, 0
    for passes in range(2):
        for part in range(parts):
            if sim.batches[part].passes == passes:
                pass_over(sim, part)
    for part in range(parts):
        batch = sim.batches[part]
        for row in range(batch.due):
            sim.due[due + row] = sim.due[part * PART_SLOTS + row]
        due, batch.passes = due + batch.due, 0
    return due


@jit.inner
def pass_over(sim: Sim, part: int) -> None:
    """Makes the next pass over a part of the slots. Threads may do that for different parts at once.

    The first pass notes how its agents move. The second, once every part has had that, moves them. So all
    react to the old state, and find their leaders in a table that is small enough to stay in the cache.
    """
    batch, start = sim.batches[part], part * PART_SLOTS
    end, due = min(start + PART_SLOTS, sim.clock.slots), start
    for first in range(start, end, BATCH_SIZE):
        count = min(end - first, BATCH_SIZE)
        if first // BATCH_SIZE < len(sim.prop_batches) and sim.prop_batches[first // BATCH_SIZE]:
            continue
        if batch.passes == 0:
            _note_motions(sim, first, first + count)
        else:
            _look_ahead(sim, batch, first, count)
            _follow(batch, sim.clock.idm_plus)
            _drive(batch, sim.clock.dt)
            due = _take_steps(sim, batch, first, count, due)
    batch.passes, batch.due = batch.passes + 1, due - start


@jit.inner
def _note_motions(sim: Sim, first: int, end: int) -> None:
    for slot in range(first, end):
        agent, motion = sim.agents[slot], sim.motions[slot]
        motion.odometer, motion.speed = agent.odometer, agent.speed


@jit.inner
def _look_ahead(sim: Sim, batch: Row, first: int, count: int) -> None:
    tick, last, fetches = sim.clock.tick, sim.clock.slots - 1, is_large_world(sim)
    own, blocked = first % PART_SLOTS // BATCH_SIZE, 0
    if own + BATCHES_AHEAD < len(batch.were_blocked):
        bits = np.int64(batch.were_blocked[own + BATCHES_AHEAD])
        while bits:
            fetch_block(sim, first + BATCHES_AHEAD * BATCH_SIZE + trailing_zeros(bits))
            bits &= bits - 1
    for row in range(count):
        if fetches:
            prefetch_line(sim.agents, first + row + 2 * FETCH_AHEAD, 0)
            prefetch_line(sim.motions, sim.agents[min(first + row + FETCH_AHEAD, last)].leader, 0)
        agent = sim.agents[first + row]
        odometer, leader = agent.odometer, sim.motions[max(agent.leader, 0)]
        batch.distance[row] = leader.odometer + agent.leader_offset - odometer
        batch.speed_ahead[row], batch.leader[row] = leader.speed, agent.leader
        batch.blocked[row] = 0
        if agent.block_until > tick:
            batch.blocked[row] = idm_braking(agent, agent.block_at - odometer, agent.block_speed)
            blocked |= 1 << row
        batch.bend_budget[row] = agent.bend_budget - 2 * BEND_BRAKING * odometer
        batch.authority[row], batch.wait[row] = agent.authority - odometer, agent.wait_at - odometer
        batch.speed[row], batch.standoff[row] = agent.speed, agent.standoff
        batch.wish_squared[row], batch.bend_squared[row] = agent.wish_squared, agent.bend_squared
        batch.max_accel[row], batch.brake[row] = agent.max_accel, agent.brake
        batch.gap[row], batch.headway[row], batch.closing[row] = agent.gap, agent.headway, agent.closing
    batch.were_blocked[own] = blocked


@jit.inner
def _follow(batch: Row, idm_plus: bool) -> None:
    """Works out the acceleration that each of a batch would choose with no line to stop at.

    The plain model holds back both for its speed and for its leader, and IDM+ only for the greater.
    """
    spared = f4(idm_plus)
    for row in range(BATCH_SIZE):
        speed, max_accel, leader = batch.speed[row], batch.max_accel[row], batch.leader[row]
        gap, speed_ahead = batch.distance[row], batch.speed_ahead[row]
        crowded = crowding(speed, gap, speed_ahead, batch.gap[row], batch.headway[row], batch.closing[row])
        pressed = max(max_accel * crowded if leader >= 0 else f4(0), batch.blocked[row])
        allowed = min(batch.wish_squared[row], max(batch.bend_budget[row], batch.bend_squared[row]))
        haste = (speed * speed + f4(STANDSTILL)) / allowed
        eased = min(max_accel * haste * haste, max_accel + batch.brake[row])
        batch.accel[row] = max_accel - eased - pressed + spared * min(eased, pressed)


@jit.inner
def _drive(batch: Row, seconds: float) -> None:
    """Brakes each of a batch for its line where it must, and works out its step and its new speed."""
    dt, half, rate = f4(seconds), f4(seconds / 2), f4(1 / seconds)
    for row in range(BATCH_SIZE):
        speed, free = batch.speed[row], batch.accel[row]
        left = min(batch.authority[row] - batch.standoff[row], batch.wait[row])
        faster = max(speed + free * dt, f4(0))
        overshoots = faster * faster > f4(2 * EASY_SHARE) * batch.brake[row] * (
            left - (speed + faster) * half
        )
        to_the_line = min(free, speed * speed / (f4(-2) * max(left, f4(0.001))))
        dawdles = free < f4(CREEP_ACCEL) * min(batch.max_accel[row], f4(1))
        halts = (speed < f4(CREEP_SPEED)) & (overshoots | dawdles)
        accel = max(to_the_line if overshoots else free, f4(-HARDEST_BRAKING))
        after = speed + accel * dt
        # One that comes to rest within the tick does not roll back.
        rolls, stopping = (after > f4(0)) & (not halts), f4(0) - speed * rate
        last_step = speed * speed / (f4(-2) * min(min(accel, stopping), f4(-1e-9)))
        batch.step[row] = (speed + after) * half if rolls else last_step
        batch.speed[row], batch.accel[row] = after if rolls else f4(0), accel if rolls else stopping


@jit.inner
def _take_steps(sim: Sim, batch: Row, first: int, count: int, due: int) -> int:
    tick, fetches = sim.clock.tick, is_large_world(sim)
    for row in range(count):
        if fetches:  # here, so that memory is kept busy all the time
            prefetch_line(sim.agents, first + row + FETCH_AHEAD, DRIVER_LINE)
        agent = sim.agents[first + row]
        if FREE < agent.kind <= FLY:
            speed = batch.speed[row]
            agent.odometer += batch.step[row]
            agent.speed, agent.accel = speed, batch.accel[row]
            agent.moved_tick += (tick - agent.moved_tick) * (speed > f4(MOVING))
        sim.due[due] = first + row
        due += ((tick + 1 >= agent.wake_tick) | (agent.odometer >= agent.wake_at)) & (agent.kind != FREE)
    return due
