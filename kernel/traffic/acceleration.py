"""Gives agents their accelerations, by the Intelligent Driver Model.

All choose one at the same ticks, at most a tenth of a second apart, and hold it in between. One that is
unsettled chooses at once. Taking turns by slot would even out the ticks, but make an agent drive differently
in each slot.

Agents are copied into a batch of columns, in single precision and relative to their own places. The loops
over it work out every case and then pick one, since a loop with no branches runs on several agents at once.
"""

import numpy as np
from numpy import float32 as f4

from lanelife.kernel.agents.following import crowding, idm_braking
from lanelife.kernel.agents.prefetching import DRIVER_LINE, fetch_block, is_large_world
from lanelife.kernel.agents.scratch_records import BATCH_SIZE
from lanelife.kernel.agents.state import FLY, FREE, Sim, jit
from lanelife.kernel.agents.unsettled import list_unsettled
from lanelife.kernel.jit import Row, prefetch_line
from lanelife.kernel.traffic.motion import (
    BEND_BRAKING,
    CREEP_SPEED,
    EASY_SHARE,
    HARDEST_BRAKING,
    holds_only_props,
)

CHOICES_A_SECOND = 10  # at least, where the tick rate allows
STANDSTILL = 2e-4  # a wished speed squared that is below this means standing
CREEP_ACCEL = 0.15  # below this and CREEP_SPEED, a queue stands still
NO_LEADER = 1e9  # metres
FETCH_AHEAD = 32  # agents between two links of the chain


@jit.inner
def _held_ticks(sim: Sim) -> int:
    return max(sim.clock.rate // CHOICES_A_SECOND, 1)


@jit.inner
def is_choosing_tick(sim: Sim) -> bool:
    """Whether all choose in the coming tick. It is the one that looks at players, which a server spares."""
    return (sim.clock.tick + 1) % _held_ticks(sim) == 0


@jit.inner
def accelerate_slots(sim: Sim, batch: Row, start: int, end: int) -> None:
    """Has a range of slots choose. It lists them in `sim.due`, from `start` on."""
    listed = start
    for first in range(start, end, BATCH_SIZE):
        count = 0 if holds_only_props(sim, first) else min(end - first, BATCH_SIZE)
        for row in range(count):
            sim.due[listed + row] = first + row
        listed += count
    _accelerate(sim, batch, start, listed)


@jit.inner
def accelerate_unsettled(sim: Sim) -> None:
    """Has the unsettled choose, unless all are about to."""
    if not is_choosing_tick(sim):
        _accelerate(sim, sim.batches[0], 0, list_unsettled(sim))


@jit.inner
def _accelerate(sim: Sim, batch: Row, start: int, end: int) -> None:
    """Works through a range of `sim.due`. It changes only accelerations, and reads none."""
    seconds, fetches = _held_ticks(sim) * sim.clock.dt, is_large_world(sim)
    for index in range(start, min(start + 2 * FETCH_AHEAD, end) if fetches else 0):
        _fetch_driver(sim, sim.due[index])
    for first in range(start, end, BATCH_SIZE):
        count = min(end - first, BATCH_SIZE)
        for row in range(count):
            if fetches:
                _fetch_driver(sim, sim.due[min(first + row + 2 * FETCH_AHEAD, end - 1)])
                _fetch_ahead(sim, sim.due[min(first + row + FETCH_AHEAD, end - 1)])
            _look_ahead(sim, batch, row, sim.agents[sim.due[first + row]])
        _follow(batch, sim.clock.idm_plus, seconds)
        _heed_line(batch, seconds, sim.clock.dt)
        for row in range(count):
            agent = sim.agents[sim.due[first + row]]
            if FREE < agent.kind <= FLY:
                agent.accel = batch.accel[row]


@jit.inner
def _fetch_driver(sim: Sim, slot: int) -> None:
    prefetch_line(sim.agents, slot, 0)
    prefetch_line(sim.agents, slot, DRIVER_LINE)


@jit.inner
def _fetch_ahead(sim: Sim, slot: int) -> None:
    prefetch_line(sim.agents, max(sim.agents[slot].leader, 0), 0)
    if sim.agents[slot].block_until > sim.clock.tick:
        fetch_block(sim, slot)


@jit.inner
def _look_ahead(sim: Sim, batch: Row, row: int, agent: Row) -> None:
    """Fills a row of a batch. Its stores take most of the time, so what can be is combined first."""
    odometer, leader = agent.odometer, sim.agents[agent.leader] if agent.leader >= 0 else agent
    distance = f4(leader.odometer + agent.leader_offset - odometer)
    batch.distance[row], batch.speed_ahead[row] = (
        distance if agent.leader >= 0 else f4(NO_LEADER),
        leader.speed,
    )
    if agent.block_until > sim.clock.tick:
        batch.blocked[row] = idm_braking(agent, agent.block_at - odometer, agent.block_speed)
    in_bend = max(f4(agent.bend_budget - 2 * BEND_BRAKING * odometer), agent.bend_squared)
    batch.allowed_squared[row] = min(agent.wish_squared, in_bend)
    batch.to_line[row] = min(agent.authority - agent.standoff, agent.wait_at) - odometer
    batch.speed[row], batch.max_accel[row], batch.brake[row] = agent.speed, agent.max_accel, agent.brake
    batch.gap[row], batch.headway[row], batch.closing[row] = agent.gap, agent.headway, agent.closing


@jit.inner
def _follow(batch: Row, idm_plus: bool, seconds: float) -> None:
    """Works out the acceleration that each of a batch would choose with no line to stop at.

    The plain model holds back both for its speed and for its leader, and IDM+ only for the greater.
    """
    spared, rate = f4(idm_plus), f4(1 / seconds)
    for row in range(BATCH_SIZE):
        speed, max_accel, allowed = batch.speed[row], batch.max_accel[row], batch.allowed_squared[row]
        gap, speed_ahead = batch.distance[row], batch.speed_ahead[row]
        crowded = crowding(speed, gap, speed_ahead, batch.gap[row], batch.headway[row], batch.closing[row])
        pressed, batch.blocked[row] = max(max_accel * crowded, batch.blocked[row]), 0
        haste = (speed * speed + f4(STANDSTILL)) / allowed
        free = max(max_accel - max_accel * haste * haste, -batch.brake[row])
        # It stops at its wished speed, or a slow one would swing about that.
        matching = (np.sqrt(allowed) - speed) * rate
        free = min(max(free, min(matching, f4(0))), max(matching, f4(0)))
        batch.accel[row] = free - pressed + spared * min(max_accel - free, pressed)


@jit.inner
def _heed_line(batch: Row, seconds: float, tick_seconds: float) -> None:
    """Brakes each of a batch for its line, if it could not wait with that for some `seconds`."""
    held, half, rate = f4(seconds), f4(seconds / 2), f4(1 / tick_seconds)
    for row in range(BATCH_SIZE):
        speed, free, left = batch.speed[row], batch.accel[row], batch.to_line[row]
        faster = max(speed + free * held, f4(0))
        room = left - (speed + faster) * half
        overshoots = faster * faster > f4(2 * EASY_SHARE) * batch.brake[row] * room
        to_the_line = min(free, speed * speed / (f4(-2) * max(left, f4(0.001))))
        accel = max(to_the_line if overshoots else free, f4(-HARDEST_BRAKING))
        dawdles = free < f4(CREEP_ACCEL) * min(batch.max_accel[row], f4(1))
        halts = (speed < f4(CREEP_SPEED)) & (overshoots | dawdles)
        halting = min(accel, -speed * rate) if speed > f4(0) else f4(0)
        batch.accel[row] = halting if halts else accel
