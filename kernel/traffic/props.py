"""Makes an agent heed the props and the zones' limits on its lanes.

A prop never moves, so it marks nobody. Those who come to it look for it as they think, and then pass it as
they would any standing obstacle.
"""

from lanelife.kernel.agents.fixtures import fixtures_of, has_many_props
from lanelife.kernel.agents.state import (
    KEPT,
    NEAR_FIXTURE,
    OLD_LANE,
    PASSING,
    RECKLESS,
    ROUTE,
    UNSEEN,
    WALK,
    Sim,
    jit,
)
from lanelife.kernel.graph.records import NONE
from lanelife.kernel.jit import Row
from lanelife.kernel.traffic.motion import BEND_BRAKING, stopping_distance
from lanelife.kernel.traffic.obstacles import (
    ONE_OBSTACLE,
    block,
    has_obstacle,
    next_look,
    pull_out_room,
    standing_obstacle,
)

# In each round of its wait, a sparing car at first tries a detour seldom, and asks nobody to let it by.
ROUND_SECONDS, SPARING_SECONDS, TRY_SECONDS = 30, 24, 4
LOOK_AHEAD, WALKERS_LOOK_AHEAD = 60.0, 8.0  # besides its stopping distance


@jit.inner
def heed_fixtures(sim: Sim, agent: Row) -> None:
    """Brakes an agent for the props ahead of it, and slows it for the zones."""
    if agent.block_until > next_look(sim) + 1:  # only a prop blocks for that long
        agent.block_until = 0
    at, end, left, right = agent.block_at, agent.block_end, agent.block_left, agent.block_right
    speed, until, is_near = agent.block_speed, agent.block_until, False
    for first in (agent.first_leg, agent.first_shadow):
        index = first
        while index != NONE:
            leg = sim.legs[index]
            index, is_near = leg.later, is_near or sim.lane_heads[leg.lane].fixture_count > 0
            _heed_lane(sim, agent, leg)
    if sim.clock.tick < until < agent.block_until:  # a prop has taken the place of another obstacle
        block(sim, agent, at + pull_out_room(agent), end, left, right, speed, until)
    if not is_near:
        agent.reaction &= ~(NEAR_FIXTURE | UNSEEN)


@jit.inner
def _heed_lane(sim: Sim, agent: Row, leg: Row) -> None:
    tick, rate, until = sim.clock.tick, sim.clock.rate, sim.clock.tick + sim.clock.rate + 2
    ahead = WALKERS_LOOK_AHEAD if agent.kind == WALK else LOOK_AHEAD
    sight = ahead + stopping_distance(agent, agent.speed)
    first_row, end_row = fixtures_of(sim, leg.lane)
    for row in range(first_row, end_row):
        fixture = sim.fixtures[row]
        start, end = leg.origin + fixture.start, leg.origin + fixture.end
        if end <= agent.odometer or (leg.kind == OLD_LANE and leg.begin_at < start + 1):
            continue
        if fixture.limit > 0:
            if leg.kind == ROUTE and agent.steered_speed < 0 and not agent.orders & RECKLESS:
                _heed_limit(agent, start, end, fixture.limit)
        elif start < agent.odometer + sight or (
            agent.block_until == until and start < agent.block_end + ahead
        ):
            block(sim, agent, start, end, fixture.left, fixture.right, 0.0, until)
            agent.wake_tick = min(agent.wake_tick, tick + rate // 2 + 1)
        else:  # halfway, since it may gather speed
            agent.wake_at = min(agent.wake_at, (agent.odometer + start - sight) / 2 + ahead / 4)
    if end_row > first_row and agent.block_until == until:
        # A player who stands among the props is passed with them.
        first, last = agent.block_at - leg.origin, agent.block_end - leg.origin + ONE_OBSTACLE
        if has_obstacle(sim, leg.lane, first, last):
            start, end, left, right = standing_obstacle(sim, leg.lane, first, last)
            if start < end and leg.origin + end > agent.odometer:
                block(sim, agent, leg.origin + start, leg.origin + end, left, right, 0.0, until)


@jit.inner
def is_sparing(sim: Sim, agent: Row) -> bool:
    """Whether a car saves on detours: nobody sees it, there are many props, and it has not waited long."""
    if not (agent.reaction & UNSEEN and has_many_props(sim)) or agent.orders & KEPT:
        return False
    return (sim.clock.tick - agent.moved_tick) * sim.clock.dt % ROUND_SECONDS < SPARING_SECONDS


@jit.inner
def tries_detour(sim: Sim, agent: Row) -> bool:
    """Whether a car that is held up looks for a way round now."""
    if not is_sparing(sim, agent) or (agent.leader != NONE and sim.agents[agent.leader].flags & PASSING):
        return True
    return (
        agent.speed == 0
        and (sim.clock.tick + agent.id) % (TRY_SECONDS * sim.clock.rate) <= sim.clock.rate // 2
    )


@jit.inner
def _heed_limit(agent: Row, start: float, end: float, limit: float) -> None:
    speed = limit * min(agent.eagerness, 1.0)
    if agent.odometer >= start:
        agent.wish_squared = min(agent.wish_squared, speed * speed)
    elif speed * speed + 2 * BEND_BRAKING * start < agent.bend_budget:
        agent.bend_budget, agent.bend_squared = speed * speed + 2 * BEND_BRAKING * start, speed * speed
    agent.review_at = min(agent.review_at, end if agent.odometer >= start else start)
    agent.wake_at = min(agent.wake_at, agent.review_at)
