"""What happens to every agent at every tick: the Intelligent Driver Model, then a ballistic step."""

import numpy as np

from lanelife.kernel.engine.fetching import is_large
from lanelife.kernel.engine.state import FLY, FREE, WALK, Sim, jit
from lanelife.kernel.jit import Row, prefetch_line

HARDEST_BRAKING = 8.0
EASY_SHARE = 0.72  # of a driver's comfortable braking: how it slows for a line that it has seen coming
BEND_BRAKING = 1.2
MOVING = 0.3
STANDSTILL = 2e-4  # a wished speed squared that is below this means standing
CREEP_SPEED, CREEP_ACCEL = 0.08, 0.15  # below both, a queue stands still
FETCH_AHEAD, FETCH_LEADER_AHEAD = 32, 16  # slots


@jit.inner
def pressure(agent: Row, gap: float, speed_ahead: float) -> float:
    """The braking that something `gap` metres ahead asks of an agent."""
    speed = agent.speed
    wanted = agent.gap + max(0.0, speed * (agent.headway + (speed - speed_ahead) * agent.closing))
    crowding = wanted / max(gap, 0.01)
    return agent.max_accel * crowding * crowding


@jit.inner
def stopping_distance(agent: Row, speed: float) -> float:
    return speed * speed / (2 * EASY_SHARE * agent.brake)


@jit.inner
def least_seconds(agent: Row, distance: float) -> float:
    """How soon an agent could have come this much further."""
    distance = max(distance, 0.0)
    arrives = np.sqrt(agent.speed * agent.speed + 2 * agent.max_accel * distance)
    if agent.kind == WALK:
        return distance / max(min(arrives, np.sqrt(agent.wish_squared)), agent.speed, CREEP_SPEED)
    return (arrives - agent.speed) / agent.max_accel


@jit.inner
def _acceleration(sim: Sim, agent: Row, slot: int, tick: int, dt: float) -> float:
    speed, odometer = agent.speed, agent.odometer
    allowed = min(
        agent.wish_squared, max(agent.bend_budget - 2 * BEND_BRAKING * odometer, agent.bend_squared)
    )
    haste = (speed * speed + STANDSTILL) / allowed
    accel = max(agent.max_accel * (1 - haste * haste), -agent.brake)
    pressed = 0.0
    if agent.leader >= 0:
        leader = sim.agents[agent.leader]
        # Everyone reacts to the old state, so the step of a leader that has moved already is taken back.
        undone = dt if agent.leader < slot else 0.0
        speed_ahead = leader.speed - leader.accel * undone
        tail = leader.odometer - (leader.speed + speed_ahead) * 0.5 * undone + agent.leader_offset
        pressed = pressure(agent, tail - odometer, speed_ahead)
    if agent.block_until > tick:
        pressed = max(pressed, pressure(agent, agent.block_at - odometer, agent.block_speed))
    accel -= pressed
    if speed < CREEP_SPEED and accel < CREEP_ACCEL * min(agent.max_accel, 1.0):
        return -speed / dt
    left, faster = (
        min(agent.authority - agent.standoff, agent.wait_at) - odometer,
        max(speed + accel * dt, 0.0),
    )
    if faster * faster > 2 * EASY_SHARE * agent.brake * (left - (speed + faster) / 2 * dt):
        accel = min(
            accel, -speed * speed / (2 * max(left, 0.001)), -speed / dt if speed < CREEP_SPEED else 0.0
        )
    return max(accel, -HARDEST_BRAKING)


@jit.inner
def move_all(sim: Sim) -> int:
    """One pass over the agents. It lists those who are then due to think, and returns how many they are."""
    tick, dt, rate, due = sim.clock.tick, sim.clock.dt, float(sim.clock.rate), 0
    last, fetches = sim.clock.slots - 1, is_large(sim)
    for slot in range(last + 1):
        if fetches:
            prefetch_line(sim.agents, slot + FETCH_AHEAD, 0)
            prefetch_line(sim.agents, slot + FETCH_AHEAD, 1)
            prefetch_line(sim.agents, sim.agents[min(slot + FETCH_LEADER_AHEAD, last)].leader, 0)
        agent = sim.agents[slot]
        if FREE < agent.kind <= FLY:
            before, accel = agent.speed, _acceleration(sim, agent, slot, tick, dt)
            speed = before + accel * dt
            if speed > 1e-9:
                agent.odometer += (before + speed) * 0.5 * dt
            else:  # it comes to rest within the tick, and does not roll back
                agent.odometer -= before * before / (2 * min(accel, -1e-9))
                speed, accel = 0.0, 0.0 - before * rate
            agent.speed, agent.accel = speed, accel
            agent.moved_tick = tick if speed > MOVING else agent.moved_tick
        sim.due[due] = slot
        due += ((tick + 1 >= agent.wake_tick) | (agent.odometer >= agent.wake_at)) & (agent.kind != FREE)
    return due
