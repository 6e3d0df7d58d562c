"""Chooses an agent's way at a fork: towards its goal if it has one, and else by a seeded draw."""

from lanelife.kernel.agents import draws
from lanelife.kernel.agents.draws import draw
from lanelife.kernel.agents.fixtures import is_walled
from lanelife.kernel.agents.road_classes import density_share
from lanelife.kernel.agents.state import DRIVE, FAR, KEPT, LARGE, Sim, jit
from lanelife.kernel.agents.trips import cost_to_goal
from lanelife.kernel.graph import records
from lanelife.kernel.graph.records import CLOSED, EXIT, MARKS, NONE, SHUT
from lanelife.kernel.jit import Row

LAST_RESORT = 1e-6  # a way that is not for its type, or a walker turning back
QUEUE_AVERSION, QUEUE_SPEED = 1.0, 2.0  # a driver with nowhere to go keeps out of queues
CARS_SEEN, DRAWS = 4, 4
CHOOSY_ATTEMPTS = 80  # refused more often than this, it takes any way that it fits on
AS_QUICK = 1.5  # seconds that are not worth changing lane for
SHORT_LINK = 30.0  # metres, in which nobody can count on changing lane
GIVE_UP_SECONDS = 300  # standing this long, it takes even a way that never leads to its goal


@jit.inner
def uses(sim: Sim, type_index: int, lane: Row) -> bool:
    return sim.uses[type_index * (len(sim.uses) // len(sim.types)) + lane.subclass]


@jit.inner
def may_enter(sim: Sim, agent: Row, own: Row, lane: Row) -> bool:
    return _fits(sim, agent, own, lane) and not lane.flags & SHUT


@jit.inner
def _fits(sim: Sim, agent: Row, own: Row, lane: Row) -> bool:
    """Whether an agent may go from its own lane to another. A car that is in a bus lane may go on."""
    if lane.barred and lane.barred & ~own.barred & sim.types[agent.type].mode:
        return False
    return not lane.flags & CLOSED and bool(lane.flags & records.LARGE or not agent.flags & LARGE)


@jit.inner
def is_named_by(connector: Row, came_from: int) -> bool:
    """Whether a connector's `not_from` names those who have come this way."""
    named = connector.not_from
    return named != NONE and (came_from == named or (named >= 0 and came_from == ~named))


@jit.inner
def _appeal(sim: Sim, agent: Row, lane: Row, index: int, came_from: int, visited: int) -> float:
    option = sim.lanes[index]
    if not _fits(sim, agent, lane, option) or (is_named_by(option, came_from) and not option.flags & MARKS):
        return 0.0
    onto = index if option.after == NONE else option.after
    for step in range(1, visited):
        if sim.steps[step].lane == onto:
            return 0.0
    is_barred = option.flags & SHUT or is_walled(sim, index) or is_walled(sim, onto)
    if is_barred or (agent.orders & KEPT and sim.lanes[onto].flags & EXIT):
        return LAST_RESORT * LAST_RESORT
    suits = uses(sim, agent.type, option) or agent.attempt > CHOOSY_ATTEMPTS
    weight = option.weight * density_share(sim, agent.agent_class, option)
    return weight * (1.0 if index != lane.twin and suits else LAST_RESORT)


@jit.inner
def _freedom(sim: Sim, connector: int) -> float:
    """How much of a turn's appeal is left, by how many of the last cars on the lane beyond it queue."""
    index, queue = sim.lane_heads[sim.lanes[connector].after].last, 0
    for _ in range(CARS_SEEN):
        if index != NONE:
            leg = sim.legs[index]
            queue, index = queue + (sim.agents[leg.agent].speed < QUEUE_SPEED), leg.ahead
    return 1 / (1 + QUEUE_AVERSION * queue * queue)


@jit.inner
def _leads_on(sim: Sim, agent: Row, connector: Row) -> bool:
    """Whether a driver would take a turn, given where its lane leads if it could not change lane beyond it.

    Or all who keep to the kerb would be funnelled into whatever side street its turning lane is for.
    """
    if connector.after == NONE or sim.lanes[connector.after].length > SHORT_LINK:
        return True
    index, own, most = connector.link, 0.0, 0.0
    while index != NONE:
        lane = sim.lanes[index]
        for row in range(lane.first_next, lane.first_next + lane.next_count):
            appeal = _appeal(sim, agent, lane, sim.following[row], NONE, 0)
            own, most = max(own, appeal * (index == connector.after)), max(most, appeal)
        index = lane.inner
    return draw(agent.seed, draws.WISH, connector.link_key) * most <= own


@jit.inner
def _towards_goal(sim: Sim, agent: Row, step: Row, visited: int) -> int:
    """The next lane on the quickest way to the goal.

    One that is refused tries others too, if they lose no more than it has stood for.
    """
    lane = sim.lanes[step.lane]
    cheapest, best, other = FAR, NONE, NONE
    tried = int(draw(agent.seed, draws.TURN, int(step.origin) << 16 ^ agent.attempt) * lane.next_count)
    for place in range(lane.next_count):
        index = sim.following[lane.first_next + place]
        if (
            not sim.lanes[index].flags & SHUT
            and _appeal(sim, agent, lane, index, step.came_from, visited) > 0
        ):
            other = index if place == tried and agent.attempt else other
            if cost_to_goal(sim, agent, index) < cheapest:
                cheapest, best = cost_to_goal(sim, agent, index), index
    if best == NONE or other == NONE:
        return best
    stood = (sim.clock.tick - agent.moved_tick) * sim.clock.dt
    return other if cost_to_goal(sim, agent, other) - cheapest <= stood or stood > GIVE_UP_SECONDS else best


@jit.inner
def choose_next(sim: Sim, agent: Row, step: Row, visited: int) -> int:
    """Chooses the lane after a step of the run that is being planned. A run never doubles back on itself."""
    lane = sim.lanes[step.lane]
    first, end = lane.first_next, lane.first_next + lane.next_count
    if lane.after != NONE:
        return lane.after
    total, best = 0.0, NONE if agent.goal == NONE else _towards_goal(sim, agent, step, visited)
    if best != NONE:
        return best
    for row in range(first, end):
        index = sim.following[row]
        appeal = _appeal(sim, agent, lane, index, step.came_from, visited)
        total += appeal
        wished = agent.wish_link == lane.link_key and sim.lanes[index].link_key == agent.wish
        is_open = appeal > 0 and agent.attempt == 0 and not sim.lanes[index].flags & SHUT
        if wished and is_open and _leads_on(sim, agent, sim.lanes[index]):
            return index
    counter = int(step.origin) << 16 ^ agent.attempt
    # Drawing again costs less than looking at every lane.
    for again in range(DRAWS):
        left = total * draw(agent.seed, draws.TURN, counter ^ again << 52)
        for row in range(first, end):
            appeal = _appeal(sim, agent, lane, sim.following[row], step.came_from, visited)
            if appeal > 0:
                best, left = sim.following[row], left - appeal
                if left < 0:
                    break
        if agent.kind != DRIVE or best == NONE or lane.next_count == 1:
            break
        if draw(agent.seed, draws.QUEUE, counter ^ again << 52) < _freedom(sim, best):
            break
    return best


@jit.inner
def choose_exit_link(sim: Sim, agent: Row, leg: Row) -> None:
    """On a road of several lanes, picks the link to leave by, early enough to change lane for it."""
    lane = sim.lanes[leg.lane]
    agent.wish_link, agent.wish = lane.link_key, NONE
    index, total = lane.link, 0.0
    while index != NONE:
        beside = sim.lanes[index]
        for row in range(beside.first_next, beside.first_next + beside.next_count):
            option = sim.following[row]
            appeal = _appeal(sim, agent, beside, option, leg.came_from, 0)
            appeal *= _freedom(sim, option) if agent.goal == NONE else 1.0
            total += appeal
            if (
                draw(
                    agent.seed,
                    draws.WISH,
                    int(leg.origin) << 16 ^ (index - lane.link) << 8 ^ (row - beside.first_next),
                )
                * total
                < appeal
            ):
                agent.wish = sim.lanes[option].link_key
        index = beside.inner


@jit.inner
def lanes_from_wish(sim: Sim, agent: Row, index: int) -> int:
    """How many lane changes it is from a lane to one that leads to the agent's chosen link."""
    if agent.goal != NONE and cost_to_goal(sim, agent, index) < FAR:
        return _lanes_from_quickest(sim, agent, index)
    fewest, other = 0 if agent.wish == NONE else 99, sim.lanes[index].link
    while other != NONE:
        beside = sim.lanes[other]
        for row in range(beside.first_next, beside.first_next + beside.next_count):
            option = sim.lanes[sim.following[row]]
            if option.link_key == agent.wish and _leads_on(sim, agent, option):
                fewest = min(fewest, abs(other - index))
        other = beside.inner
    return fewest


@jit.inner
def _lanes_from_quickest(sim: Sim, agent: Row, index: int) -> int:
    """How many lane changes it is to the quickest way.

    The table looks past the next junction, so a car gets into lane while there is room to.
    """
    fewest, cheapest, other = 0, FAR, sim.lanes[index].link
    while other != NONE:
        beside, changes = sim.lanes[other], abs(other - index)
        for row in range(beside.first_next, beside.first_next + beside.next_count):
            cost = cost_to_goal(sim, agent, sim.following[row]) + AS_QUICK * changes
            if cost < cheapest and may_enter(sim, agent, sim.lanes[index], sim.lanes[sim.following[row]]):
                fewest, cheapest = changes, cost
        other = beside.inner
    return fewest
