"""Lays out the route of a dash, as legs that are in no lane's queue, and finds where it can land."""

from lanelife.kernel.agents.itineraries import is_chasing
from lanelife.kernel.agents.legs import add_route_leg, make_leg, nose_on
from lanelife.kernel.agents.marks import marks_on
from lanelife.kernel.agents.places import project, route_point
from lanelife.kernel.agents.state import FAR, ROUTE, Sim, jit
from lanelife.kernel.agents.trips import cost_to_goal
from lanelife.kernel.graph.records import CONNECTOR, NONE
from lanelife.kernel.jit import Row
from lanelife.kernel.traffic.detours import return_distance
from lanelife.kernel.traffic.motion import HARDEST_BRAKING
from lanelife.kernel.traffic.obstacles import taken_box
from lanelife.kernel.traffic.turns import AS_QUICK, choose_next, may_enter

LONGEST_DASH, MOST_LANES = 118.0, 16
PASSABLE, REACTION_SECONDS = 10.5, 0.15  # m/s: a slower car halts for a dash, and can be passed
DRIVING = 2.0  # m/s
CUT_IN = 2.5  # metres past a car's nose, from where it steers back
ROOM_BEYOND, SPARE = 3.5, 1.0  # after the landing; and at each end of its stretch
WORTH_A_HOP = 10.0  # seconds that the right lane must save


@jit.inner
def halting_distance(agent: Row) -> float:
    """How far an agent goes on, once the ground under it is lent."""
    return agent.speed * (REACTION_SECONDS + agent.speed / (2 * HARDEST_BRAKING))


@jit.inner
def is_driving_on(sim: Sim, lane: int, is_own: bool) -> bool:
    """Whether a lane is marked only for a player who is about to cross it, or drives on ahead."""
    state = marks_on(sim, lane)
    if state.intruded_until <= sim.clock.tick or sim.lane_heads[lane].fixture_count:
        return False
    return state.taken_left < -LONGEST_DASH or (is_own and state.intruder_speed > DRIVING)


@jit.inner
def _cost_beyond(sim: Sim, agent: Row, lane: Row) -> float:
    least = FAR
    for row in range(lane.first_next, lane.first_next + lane.next_count):
        least = min(least, cost_to_goal(sim, agent, sim.following[row]))
    return least


@jit.inner
def is_on_one_lane(sim: Sim, agent: Row) -> bool:
    leg = sim.legs[agent.first_leg]
    lane = sim.lanes[leg.lane]
    return lane.after == NONE and agent.length <= agent.odometer - leg.origin <= lane.length


@jit.inner
def lane_to_leave_by(sim: Sim, agent: Row) -> int:
    """The lane beside an agent that leads its way, if its own does not. Else NONE."""
    own = sim.legs[agent.first_leg].lane
    lane = sim.lanes[own]
    if agent.goal < 0 or (lane.inner == NONE and lane.outer == NONE) or not is_on_one_lane(sim, agent):
        return NONE
    best, least, index = NONE, _cost_beyond(sim, agent, lane), lane.link
    while index != NONE:
        cost = _cost_beyond(sim, agent, sim.lanes[index]) + AS_QUICK * abs(index - own) + WORTH_A_HOP
        if cost < least and may_enter(sim, agent, lane, sim.lanes[index]):
            best, least = index, cost
        index = sim.lanes[index].inner
    return best


@jit.inner
def lay_beside(sim: Sim, slot: int, index: int, s: float, came_from: int) -> None:
    """Gives an agent one leg in place of its own, with its nose at `s`."""
    agent = sim.agents[slot]
    agent.first_leg = agent.last_leg = make_leg(sim, slot, index, agent.odometer - s, ROUTE)
    sim.legs[agent.first_leg].came_from = came_from


@jit.inner
def lay_start(sim: Sim, slot: int) -> float:
    """Gives an agent new legs as far as its nose, and returns how far to the right of them it is."""
    agent = sim.agents[slot]
    leg, beside = sim.legs[agent.first_leg], lane_to_leave_by(sim, agent)
    if beside != NONE:
        x, _, z, _, _ = route_point(sim, agent, agent.odometer)
        guess = nose_on(sim, leg) * sim.lanes[beside].length / sim.lanes[leg.lane].length
        s, aside = project(sim, sim.lanes[beside], x, z, guess)
        lay_beside(sim, slot, beside, s, leg.came_from)
        return aside
    lay_beside(sim, slot, leg.lane, nose_on(sim, leg), leg.came_from)
    while leg.later != NONE and sim.legs[leg.later].origin <= agent.odometer:
        leg = sim.legs[leg.later]
        add_route_leg(sim, slot, leg.lane, leg.origin).came_from = leg.came_from
    return 0.0


@jit.inner
def landing_on(sim: Sim, agent: Row, leg: Row, least: float) -> float:
    """The first reading from `least` on at which an agent is wholly on a stretch of a leg's lane, or FAR."""
    lane = sim.lanes[leg.lane]
    for row in range(lane.first_stretch, lane.first_stretch + lane.stretch_count):
        stretch = sim.stretches[row]
        landing = max(least, leg.origin + stretch.start + agent.length + SPARE)
        if landing <= leg.origin + stretch.end - SPARE:
            return landing
    return FAR


@jit.inner
def _next_in_the_way(sim: Sim, agent: Row, leg: Row, beyond: float, until: float) -> tuple[float, ...]:
    """The start, end, left and right of a car or an obstacle on a leg's lane, between two readings.

    With none, it is empty. One that cannot be passed has no end.
    """
    index, until = sim.lane_heads[leg.lane].last, min(until, leg.origin + sim.lanes[leg.lane].length)
    while index != NONE:
        theirs = sim.legs[index]
        other, nose, index = sim.agents[theirs.agent], leg.origin + nose_on(sim, theirs), theirs.ahead
        halts_at = nose + halting_distance(other)
        is_there = (
            nose > leg.origin
            and halts_at > beyond
            and nose > agent.odometer - agent.length
            and nose - other.length < until
        )
        if is_there and theirs.agent != leg.agent and other.speed <= PASSABLE:
            half = sim.types[other.type].width / 2
            return nose - other.length, FAR if is_chasing(sim, agent, theirs.agent) else halts_at, -half, half
    start, end, left, right = taken_box(sim, leg.lane, beyond - leg.origin, until - leg.origin)
    if leg.origin + start >= until or leg.origin + end <= beyond or is_driving_on(sim, leg.lane, True):
        return FAR, -FAR, FAR, -FAR
    return leg.origin + start, FAR if left < -LONGEST_DASH else leg.origin + end, left, right


@jit.inner
def find_landing(sim: Sim, slot: int, beyond: float, least: float) -> tuple[float, ...]:
    """Extends the route to the first free place from `least` on, past all that stands after `beyond`.

    Returns that place, or FAR; and the start, end, left and right of what there is to pass.
    """
    agent, index = sim.agents[slot], sim.agents[slot].first_leg
    first, last, left, right = FAR, -FAR, FAR, -FAR
    for _ in range(MOST_LANES):
        leg, passed = sim.legs[index], beyond
        while True:
            landing = landing_on(sim, agent, leg, least)
            start, end, own_left, own_right = _next_in_the_way(sim, agent, leg, passed, landing + ROOM_BEYOND)
            if start > end or end == FAR:
                break
            first, last, left, right = (
                min(first, start),
                max(last, end),
                min(left, own_left),
                max(right, own_right),
            )
            passed, least = end + 0.01, max(least, last + CUT_IN + return_distance(agent) + agent.length)
        lane = sim.lanes[leg.lane]
        if end == FAR or min(landing, leg.origin + lane.length) > agent.odometer + LONGEST_DASH:
            break
        if landing < FAR:
            return landing, first, last, left, right
        if leg.later == NONE:
            step = sim.steps[0]
            step.lane, step.origin, step.came_from = leg.lane, leg.origin, leg.came_from
            onward = choose_next(sim, agent, step, 0)
            if onward == NONE:
                break
            came_from = leg.came_from if lane.flags & CONNECTOR else lane.link_key
            add_route_leg(sim, slot, onward, leg.origin + lane.length).came_from = came_from
        index = leg.later
    return FAR, first, last, left, right
