"""Works out an agent's desired speed, and the next bend or lower limit that it must slow for."""

from lanelife.kernel.agents.legs import leg_at
from lanelife.kernel.agents.state import DRIVE, FAR, WALK, Sim, jit
from lanelife.kernel.graph.records import CONNECTOR, NONE
from lanelife.kernel.jit import Row
from lanelife.kernel.traffic.motion import BEND_BRAKING
from lanelife.kernel.traffic.retries import IDLE_SECONDS

OPEN_ROAD = 1.5  # on a way this many times faster than its cruise, a type goes up to its top speed
CRAWL = 0.01
# Only a reckless or hasty driver is more eager. On a straight, slow street it goes by a higher limit.
LAWFUL, RECKLESS_STREET = 1.5, 15.0
LATE_BRAKING, LEAST_PIECE = 4.2, 5.0  # of a reckless driver, for a bend; and metres between its looks


@jit.inner
def desired_speed(sim: Sim, agent: Row, lane: Row, allowed: float) -> float:
    kind = sim.types[agent.type]
    if agent.steered_speed >= 0:
        in_bend = agent.kind != WALK and (
            allowed < lane.speed - 0.5 or bool(lane.flags & CONNECTOR and lane.turn)
        )
        return max(min(agent.steered_speed, allowed if in_bend else FAR), CRAWL)
    if agent.eagerness > LAWFUL and allowed > lane.speed - 0.5 and not lane.turn:
        allowed = max(allowed, RECKLESS_STREET)
    if kind.cruise and agent.kind == WALK:
        allowed = kind.cruise
    elif kind.cruise and not (kind.max_speed < FAR and allowed > OPEN_ROAD * kind.cruise):
        allowed = min(allowed, kind.cruise)
    wish = min(allowed * agent.eagerness, kind.max_speed)
    return wish * sim.clock.weather_factor if agent.kind == DRIVE and agent.eagerness <= LAWFUL else wish


@jit.inner
def _brake_late(agent: Row, bend_at: float) -> float:
    """What harder braking adds to a bend's budget, until a place where the agent works it out again."""
    until = agent.odometer + max((bend_at - agent.odometer) / 4, LEAST_PIECE)
    agent.review_at = min(agent.review_at, until)
    return 2 * max(min(LATE_BRAKING, agent.brake) - BEND_BRAKING, 0.0) * max(bend_at - until, 0.0)


@jit.inner
def set_desired_speed(sim: Sim, agent: Row) -> None:
    index = leg_at(sim, agent, agent.odometer)
    start, wish = -FAR, 0.0
    agent.bend_budget, agent.bend_squared = FAR, 0.0
    while index != NONE:
        leg = sim.legs[index]
        lane, index = sim.lanes[leg.lane], leg.later
        for row in range(lane.first_limit, lane.first_limit + lane.limit_count):
            end = leg.origin + sim.speed_limits[row].end
            if end <= agent.odometer and (index != NONE or row < lane.first_limit + lane.limit_count - 1):
                continue
            speed = desired_speed(sim, agent, lane, sim.speed_limits[row].speed)
            if start == -FAR:
                wish, agent.wish_squared = speed, speed * speed
            else:
                if speed != wish:
                    agent.review_at = min(agent.review_at, start)
                top = max(wish, agent.speed)
                in_reach_at = start - top * top / (2 * BEND_BRAKING)
                if in_reach_at > agent.odometer + IDLE_SECONDS * top:
                    return
                budget = speed * speed + 2 * BEND_BRAKING * start
                if speed < wish and agent.eagerness > LAWFUL:
                    budget += _brake_late(agent, start)
                if speed < wish and budget < agent.bend_budget:
                    agent.bend_budget, agent.bend_squared = budget, speed * speed
            start = end
