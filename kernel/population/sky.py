"""Spawns aircraft: on a runway's approach or departure, or on a straight corridor over a ring."""

import numpy as np

from lanelife.kernel.agents import draws
from lanelife.kernel.agents.draws import draw
from lanelife.kernel.agents.slots import has_slots, new_agent, register_agent
from lanelife.kernel.agents.state import ENTERED, FAR, LANDING, Sim, jit
from lanelife.kernel.graph.records import NONE
from lanelife.kernel.jit import Row
from lanelife.kernel.population.ground import is_wanted_at, pick_type
from lanelife.kernel.population.sight import is_seen, ring_of, squared_distance
from lanelife.kernel.traffic.motion import EASY_SHARE
from lanelife.kernel.traffic.runways import CLIMB_SLOPE

FLIGHT_LEVEL, LEVELS = 450.0, 3
USUAL_SPEED, APPROACH_SPEED, DEPARTURE_SPEED = 110.0, 70.0, 80.0
GLIDE_SLOPE = 0.0524  # 3 degrees
RUNWAY_REACH, LONGEST_FINAL = 6000.0, 4000.0
RUNWAY_SECONDS = 45  # between two movements on one runway
TOUCHDOWN, ROLL = 0.12, 0.6  # shares of the runway
RUNWAY_PER_METRE = 35.0  # of an aircraft's length: airliners keep off small fields


@jit.inner
def launch(
    sim: Sim, type_index: int, x: float, y: float, z: float, dx: float, dz: float, speed: float
) -> int:
    if not has_slots(sim, type_index):
        return NONE
    slot = new_agent(sim, type_index)
    agent = sim.agents[slot]
    agent.x, agent.y, agent.z, agent.dx, agent.dz = x, y, z, dx, dz
    agent.speed, agent.wish_squared, agent.authority = speed, speed * speed, FAR
    register_agent(sim, slot)
    return slot


@jit.inner
def cruise_of(kind: Row) -> float:
    return min(kind.cruise if kind.cruise else USUAL_SPEED, kind.max_speed)


@jit.inner
def spawn_in_sky(sim: Sim, row: int, agent_class: int, seed: np.uint64) -> int:
    type_index = pick_type(sim, agent_class, NONE, draw(seed, draws.KIND, 0))
    observer, ring = sim.observers[row], ring_of(sim, row, agent_class)
    if type_index == NONE:
        return NONE
    has_runway = False
    for runway in sim.runways:
        if squared_distance(observer, runway.x, runway.z) < min(RUNWAY_REACH, ring.far) ** 2:
            has_runway = True
            if sim.types[type_index].length * RUNWAY_PER_METRE <= runway.length:
                slot = _use_runway(sim, row, type_index, runway, draw(seed, draws.FLIGHT, 0))
                if slot != NONE:
                    return slot
    # Near an aerodrome, half the sky is kept for its traffic.
    if has_runway and 2 * (ring.held + 1) > ring.max:
        return NONE
    dx, dz = draw(seed, draws.FLIGHT, 1) - 0.5, draw(seed, draws.FLIGHT, 2) - 0.5
    size = np.sqrt(dx * dx + dz * dz)
    if not 0.05 < size < 0.5:
        return NONE
    dx, dz = dx / size, dz / size
    back = ring.far * (0.9 * draw(seed, draws.FLIGHT, 3) if observer.fresh else 0.9)
    aside = ring.far * 0.5 * (draw(seed, draws.FLIGHT, 4) - 0.5)
    x, z = observer.x - dx * back - dz * aside, observer.z - dz * back + dx * aside
    if not is_wanted_at(sim, row, agent_class, x, z) or is_seen(
        sim, agent_class, x, observer.y, z, sim.types[type_index].length
    ):
        return NONE
    height = FLIGHT_LEVEL * (1 + int(LEVELS * draw(seed, draws.FLIGHT, 5)))
    return launch(sim, type_index, x, observer.y + height, z, dx, dz, cruise_of(sim.types[type_index]))


@jit.inner
def _use_runway(sim: Sim, row: int, type_index: int, runway: Row, share: float) -> int:
    kind, clock = sim.types[type_index], sim.clock
    landing = draw(clock.seed, draws.FLIGHT, runway.free_tick) < 0.5
    speed = min(APPROACH_SPEED if landing else DEPARTURE_SPEED, cruise_of(kind) * 0.7)
    # A landing is timed to touch down once the runway is free, and is not booked further ahead than that.
    final = (
        min(LONGEST_FINAL, 0.7 * ring_of(sim, row, kind.agent_class).far) * (0.4 + 0.6 * share)
        if landing
        else 0.0
    )
    uses_tick = clock.tick + int(final / speed * clock.rate)
    if (
        runway.free_tick > (clock.tick + clock.rate * RUNWAY_SECONDS // 3 if landing else clock.tick)
        or uses_tick < runway.free_tick
    ):
        return NONE
    along = (TOUCHDOWN - 0.5) * runway.length - final if landing else kind.length - runway.length / 2
    x, z = runway.x + runway.dx * along, runway.z + runway.dz * along
    if not is_wanted_at(sim, row, kind.agent_class, x, z) or (
        landing and is_seen(sim, kind.agent_class, x, runway.y, z, kind.length)
    ):
        return NONE
    slot = launch(sim, type_index, x, runway.y, z, runway.dx, runway.dz, speed)
    if slot == NONE:
        return NONE
    agent, roll = sim.agents[slot], ROLL * runway.length
    for other in sim.runways:  # those that could cross this one are used in turn with it
        if squared_distance(other, runway.x, runway.z) <= (other.length + runway.length) ** 2 / 4:
            other.free_tick = max(
                other.free_tick, uses_tick + int(max(RUNWAY_SECONDS, 2 * roll / speed) * clock.rate)
            )
    if landing:
        agent.flags |= LANDING
        agent.slope, agent.pivot_at, agent.authority = -GLIDE_SLOPE, final, final + roll
        agent.brake = speed * speed / (2 * roll * EASY_SHARE)
    else:
        agent.flags, agent.authority = agent.flags | ENTERED, 0.0  # until the runway is clear
        agent.speed, agent.slope, agent.pivot_at, agent.max_accel = (
            0.0,
            CLIMB_SLOPE,
            roll,
            speed * speed / (1.5 * roll),
        )
    return slot
