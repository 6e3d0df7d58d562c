"""What an agent does after it is hit or startled: it slides, stops, falls, hurries, and carries on.

A reaction never takes an agent beyond its authority, its waits or its leader, and never out of its lane's
width. So it cannot make two agents touch.
"""

import numpy as np

from lanelife.kernel.agents.legs import FIRM_BRAKING, find_leader
from lanelife.kernel.agents.places import shift_at, stretch_around
from lanelife.kernel.agents.state import (
    ASKEW,
    AT_NOSE,
    AT_TAIL,
    DRIVE,
    FALLEN,
    MERGING,
    NEAR_FIXTURE,
    PARKED,
    PASSING,
    PINNED,
    PULLING_IN,
    RUNNING,
    SHAKEN,
    STRANDED,
    UNSEEN,
    WALK,
    Sim,
    jit,
)
from lanelife.kernel.graph.records import NONE
from lanelife.kernel.jit import Row
from lanelife.kernel.traffic.desired_speed import CRAWL
from lanelife.kernel.traffic.lane_changes import SHORTEST_MOVE, begin_shift
from lanelife.kernel.traffic.obstacles import next_look
from lanelife.kernel.traffic.parking import is_steady
from lanelife.kernel.traffic.props import heed_fixtures
from lanelife.kernel.traffic.walkers import USUAL_SIDE

SHAKEN_SECONDS, SECONDS_PER_SPEED = 6.0, 1.0  # that a car stands, and more for each m/s of the hit
WRECKING_SPEED, WRECKED_SECONDS = 12.0, 60.0  # a wreck is cleared unseen, or else drives on after this long
SLIDE_SPEED, SLIDE_SECONDS = 3.0, 0.2  # a sideways push of 1 m/s slides it for this many metres
MOST_SLIDE, SLIDE_IN_JUNCTION, CLEAR_OF_JUNCTION = 0.6, 0.12, 20.0
LEAST_ROOM = 0.5  # that a shoved car leaves to its leader
DOWN_SECONDS, FALLING_SECONDS, RISING_SECONDS = 4.0, 0.35, 0.9  # the first includes the others
RUNNING_SPEED, HURRY_SECONDS = 3.0, 4.0


@jit.inner
def react(sim: Sim, agent: Row) -> None:
    """Goes on with an agent's reactions. They override what it has just decided."""
    tick = sim.clock.tick
    if agent.reaction & NEAR_FIXTURE:
        heed_fixtures(sim, agent)
        if not agent.reaction & ~(NEAR_FIXTURE | UNSEEN):
            return
    if agent.slope != 0:
        _slide(sim, agent)
    if agent.reaction & (SHAKEN | FALLEN):
        if tick < agent.dwell_until:
            agent.wish_squared = CRAWL * CRAWL
            agent.review_tick = min(agent.review_tick, agent.dwell_until)
            agent.wake_tick = min(agent.wake_tick, next_look(sim), agent.review_tick)
            return
        agent.reaction &= ~(SHAKEN | FALLEN | AT_NOSE | AT_TAIL)
        agent.flags &= ~STRANDED
        agent.wake_tick = 0
    if agent.reaction & RUNNING:
        if tick < agent.kerb_until:
            agent.wish_squared = max(agent.wish_squared, RUNNING_SPEED * RUNNING_SPEED)
            agent.wake_tick = min(agent.wake_tick, agent.kerb_until)
        else:
            agent.reaction, agent.wake_tick = agent.reaction & ~RUNNING, 0
    if agent.reaction & ASKEW and agent.slope == 0:
        _straighten(agent)


@jit.inner
def _slide(sim: Sim, agent: Row) -> None:
    step = min(max(agent.slope, -SLIDE_SPEED * sim.clock.dt), SLIDE_SPEED * sim.clock.dt)
    front, back = shift_at(agent, agent.odometer), shift_at(agent, agent.odometer - agent.length)
    swings = agent.reaction if agent.kind == DRIVE else 0
    set_askew(agent, front + (0.0 if swings & AT_TAIL else step), back + (0.0 if swings & AT_NOSE else step))
    agent.slope -= step
    agent.wake_tick = min(agent.wake_tick, sim.clock.tick + 1)


@jit.inner
def set_askew(agent: Row, front: float, back: float) -> None:
    """Puts an agent's two ends at offsets from its lane, which it then steers back from."""
    agent.shift_from, agent.shift_to = back, front
    agent.shift_start, agent.shift_end = agent.odometer - agent.length, agent.odometer
    agent.reaction |= ASKEW


@jit.inner
def _straighten(agent: Row) -> None:
    if agent.kind == WALK:  # who steps back by itself
        if abs(agent.shift_to) <= USUAL_SIDE + 0.01:
            agent.reaction &= ~ASKEW
    elif agent.shift_to == 0 or agent.flags & (PASSING | PULLING_IN | PARKED):
        agent.reaction &= ~ASKEW
    elif is_steady(agent):
        begin_shift(agent, agent.shift_to, 0.0, max(SHORTEST_MOVE, agent.speed))
        agent.reaction &= ~ASKEW


@jit.inner
def _fastest_safe(agent: Row) -> float:
    """The speed from which an agent could still stop at its line, or its next wait."""
    room = min(agent.authority - agent.standoff, agent.wait_at) - agent.odometer
    return np.sqrt(2 * FIRM_BRAKING * max(room, 0.0))


@jit.inner
def spare_width(sim: Sim, agent: Row) -> float:
    """How far a car can be from the middle of its lane, and be in nobody's way."""
    leg = sim.legs[agent.first_leg]
    lane, s = sim.lanes[leg.lane], agent.odometer - leg.origin
    ahead = CLEAR_OF_JUNCTION + agent.speed * agent.speed / (2 * agent.brake)
    is_clear = stretch_around(sim, lane, s - agent.length, s + ahead) != NONE
    spare = max(lane.width - sim.types[agent.type].width, 0.0) / 2
    return min(spare, MOST_SLIDE if is_clear else SLIDE_IN_JUNCTION)


@jit.inner
def shove(sim: Sim, slot: int, closing: float, forward: float, right: float, along: float) -> None:
    """Stops a car that is hit `along` metres ahead of its middle, and pushed forward and to the right."""
    agent, clock = sim.agents[slot], sim.clock
    if forward > 0 and not agent.flags & (MERGING | PARKED):
        fastest = _fastest_safe(agent)
        find_leader(sim, slot)
        if agent.leader != NONE:
            leader = sim.agents[agent.leader]
            gap = leader.odometer + agent.leader_offset - agent.odometer - LEAST_ROOM
            fastest = min(
                fastest, np.sqrt(max(leader.speed * leader.speed / 2 + 2 * FIRM_BRAKING * gap, 0.0))
            )
        agent.speed = max(agent.speed, min(agent.speed + forward, fastest))
    is_in_lane = (is_steady(agent) or agent.reaction & ASKEW) and agent.first_shadow == NONE
    if is_in_lane and not agent.flags & (PASSING | PULLING_IN | PARKED):
        side, spare = np.sign(right), spare_width(sim, agent)
        out = max(
            side * shift_at(agent, agent.odometer), side * shift_at(agent, agent.odometer - agent.length)
        )
        agent.slope = side * max(min(abs(right) * SLIDE_SECONDS, spare - out), 0.0)
    agent.reaction &= ~(AT_NOSE | AT_TAIL)
    if abs(along) > agent.length / 4:
        agent.reaction |= AT_NOSE if along > 0 else AT_TAIL
    seconds = SHAKEN_SECONDS + SECONDS_PER_SPEED * min(closing, WRECKING_SPEED)
    if closing >= WRECKING_SPEED and not agent.flags & PINNED:
        agent.flags, seconds = agent.flags | STRANDED, WRECKED_SECONDS
    seconds += agent.speed / agent.brake
    agent.dwell_until = max(agent.dwell_until, clock.tick + int(seconds * clock.rate))
    agent.reaction, agent.wish_squared, agent.wake_tick = agent.reaction | SHAKEN, CRAWL * CRAWL, 0


@jit.inner
def knock_down(sim: Sim, agent: Row, from_behind: bool) -> None:
    agent.reaction = agent.reaction & ~RUNNING | FALLEN | (AT_TAIL if from_behind else AT_NOSE)
    agent.dwell_until, agent.dwell_ticks = sim.clock.tick + int(DOWN_SECONDS * sim.clock.rate), 0
    agent.speed, agent.accel, agent.wish_squared, agent.wake_tick = 0.0, 0.0, CRAWL * CRAWL, 0


@jit.inner
def lean_of(sim: Sim, agent: Row) -> float:
    """How far over a fallen walker is: 1 on its back, and -1 on its face."""
    left = (agent.dwell_until - sim.clock.tick) * sim.clock.dt
    falling, rising = max((DOWN_SECONDS - left) / FALLING_SECONDS, 0.0), max(left / RISING_SECONDS, 0.0)
    return min(falling * falling, rising, 1.0) * (-1.0 if agent.reaction & AT_TAIL else 1.0)


@jit.inner
def hurry(sim: Sim, agent: Row, at_once: bool) -> None:
    """Makes a walker run for a while, and end any pause."""
    if agent.reaction & FALLEN:
        return
    agent.reaction |= RUNNING
    agent.kerb_until = sim.clock.tick + int(HURRY_SECONDS * sim.clock.rate)
    agent.dwell_until = agent.dwell_ticks = agent.wake_tick = 0
    if at_once:
        agent.speed, agent.block_until = max(agent.speed, min(RUNNING_SPEED, _fastest_safe(agent))), 0


@jit.inner
def leap_aside(agent: Row, metres: float) -> None:
    """Has a walker move quickly to its right."""
    agent.slope, agent.reaction, agent.wake_tick = metres, agent.reaction | ASKEW, 0
    agent.pivot_at = agent.odometer  # so that it steps back at once, while that is known to be safe
