"""What happens to every agent at every tick: the Intelligent Driver Model, then a ballistic step."""

from lanelife.kernel.engine.state import FLY, FREE, Sim, jit
from lanelife.kernel.jit import Row

HARDEST_BRAKING = 8.0
EASY_SHARE = 0.72  # of a driver's comfortable braking: how it slows for a line that it has seen coming
BEND_BRAKING = 1.2
STANDSTILL = 2e-4  # a wished speed squared that is below this means standing
CREEP_SPEED, CREEP_ACCEL = 0.08, 0.15  # below both, a queue stands still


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
def _acceleration(sim: Sim, agent: Row, tick: int, dt: float) -> float:
    speed, odometer = agent.speed, agent.odometer
    allowed = min(
        agent.wish_squared, max(agent.bend_budget - 2 * BEND_BRAKING * odometer, agent.bend_squared)
    )
    haste = (speed * speed + STANDSTILL) / allowed
    accel = max(agent.max_accel * (1 - haste * haste), -agent.brake)
    pressed = 0.0
    if agent.leader >= 0:
        leader = sim.agents[agent.leader]
        pressed = pressure(agent, leader.odometer + agent.leader_offset - odometer, leader.speed)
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
def accelerate(sim: Sim) -> None:
    """Reads the old state only, so the order of agents does not matter."""
    tick, dt = sim.clock.tick, sim.clock.dt
    for slot in range(sim.clock.slots):
        agent = sim.agents[slot]
        if FREE < agent.kind <= FLY:
            agent.accel = _acceleration(sim, agent, tick, dt)


@jit.inner
def move(sim: Sim) -> None:
    dt = sim.clock.dt
    for slot in range(sim.clock.slots):
        agent = sim.agents[slot]
        if FREE < agent.kind <= FLY:
            speed = agent.speed + agent.accel * dt
            if speed > 1e-9:
                agent.odometer += (agent.speed + speed) * 0.5 * dt
                agent.speed = speed
            elif agent.speed > 0:  # it comes to rest within the tick, and does not roll back
                agent.odometer -= agent.speed * agent.speed / (2 * min(agent.accel, -1e-9))
                agent.speed = 0.0
            else:
                agent.accel = 0.0
