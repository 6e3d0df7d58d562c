"""Writes a guided agent's itinerary, and follows its progress along it.

A plan keeps the claims that the agent can no longer give back, and searches on from there.
"""

from lanelife.kernel.agents.following import can_stop_by
from lanelife.kernel.agents.guidance_records import ITINERARY_LINKS, LANES_ABREAST
from lanelife.kernel.agents.itineraries import LINKS_AHEAD, delay_on, link_of
from lanelife.kernel.agents.legs import cut_back, drop_all_legs, give_back, leg_at
from lanelife.kernel.agents.places import shift_at, stretch_around
from lanelife.kernel.agents.state import FAR, PASSING, RECKLESS, WALK, Sim, jit
from lanelife.kernel.graph.records import NONE
from lanelife.kernel.guidance.ends import set_traveller
from lanelife.kernel.guidance.search import change_seconds, start_from, trace
from lanelife.kernel.jit import Row
from lanelife.kernel.population.placing import put_on_lane
from lanelife.kernel.traffic.lane_changes import begin_shift
from lanelife.kernel.traffic.obstacles import BORROWED, next_look
from lanelife.kernel.traffic.walkers import SIDESTEP, USUAL_SIDE, own_side

SAME_PASS = 150.0  # metres that the odometer may drift from an itinerary's
MOST_DELAY = 25.0
TURNING_SECONDS = 2.0
# A car in the wrong lane slows, to have this many seconds left, until it is too near the line to change.
CHANGE_SECONDS, SLOWEST_CHANGE, LAST_CHANGE = 3.5, 3.0, 12.0
HOP_SECONDS = 5  # that a reckless one waits at the line, to dash across from there


@jit.inner
def _stop_line(sim: Sim, agent: Row, leg: Row) -> int:
    """The last stretch of a leg's lane, if the agent could still stop on it, or else NONE."""
    lane = sim.lanes[leg.lane]
    if not lane.stretch_count or lane.after != NONE or agent.flags & PASSING:
        return NONE
    row = lane.first_stretch + lane.stretch_count - 1
    stretch = sim.stretches[row]
    fits = stretch.end - stretch.start >= agent.length
    return row if fits and can_stop_by(agent, leg.origin + stretch.end - agent.standoff) else NONE


@jit.inner
def _append(sim: Sim, agent: Row, guide: Row, index: int, start_at: float) -> None:
    link, lane = link_of(sim, agent, guide.links), sim.lanes[index]
    link.key, link.link, link.start_at, link.passed = lane.link_key, lane.link, start_at, 0
    for offset in range(LANES_ABREAST):
        link.delays[offset] = 0
    guide.links += 1


@jit.inner
def begin_plan(sim: Sim, agent: Row, guide: Row, redirects: bool) -> tuple[int, int]:
    """Starts an itinerary with the claims that stay: all, or if it `redirects`, those up to a stop line.

    Returns the lane to search on from, and the key of the link before that.
    """
    set_traveller(sim, agent.type)
    sim.search.minds_traffic = agent.orders & RECKLESS != 0
    guide.cursor, guide.links, guide.ends_at = 0, 0, FAR
    leg = sim.legs[leg_at(sim, agent, agent.odometer)]
    while True:
        lane = sim.lanes[leg.lane]
        if lane.after == NONE:
            _append(sim, agent, guide, leg.lane, leg.origin)
        if (
            leg.later == NONE
            or guide.links == LINKS_AHEAD
            or (redirects and _stop_line(sim, agent, leg) != NONE)
        ):
            break
        leg = sim.legs[leg.later]
    if lane.after == NONE:
        return leg.lane, leg.came_from
    _append(sim, agent, guide, lane.after, leg.origin + lane.length)
    return lane.after, leg.came_from


@jit.inner
def find_planned(sim: Sim, agent: Row, guide: Row, beyond: float) -> int:
    """The link of the itinerary, short of its last, that has one of the search's ends beyond a reading."""
    for place in range(guide.links - 1):
        link = link_of(sim, agent, place)
        for row in range(sim.search.ends):
            end = sim.ends[row]
            if end.link == link.link and link.start_at + end.s >= beyond:
                guide.end_s = end.s
                return place
    return NONE


@jit.inner
def _twin_place(sim: Sim, agent: Row, index: int, s: float) -> float:
    """Where a walker's nose would be on the other direction of its path, or NONE if it cannot turn here."""
    lane = sim.lanes[index]
    if agent.kind != WALK or lane.twin == NONE:
        return NONE
    twin = sim.lanes[lane.twin]
    nose = twin.length - s + agent.length
    return nose if stretch_around(sim, twin, nose - agent.length, nose) != NONE else NONE


@jit.inner
def start_on(sim: Sim, agent: Row, guide: Row, index: int, came_from: int, beyond: float) -> None:
    """Starts the search at a reading on the itinerary's last link. A walker who is there may turn round."""
    s = max(beyond - link_of(sim, agent, guide.links - 1).start_at, 0.0)
    start_from(sim, index, s, 0.0, came_from)
    nose = _twin_place(sim, agent, index, s)
    if guide.links == 1 and beyond == agent.odometer and nose != NONE:
        start_from(sim, sim.lanes[index].twin, nose, TURNING_SECONDS, NONE)


@jit.inner
def join_path(sim: Sim, slot: int, index: int, nose: float, aside: float) -> None:
    """Puts a walker that has no legs on a path, from where it steps over to its own side."""
    agent = sim.agents[slot]
    put_on_lane(sim, slot, index, nose, 0.0)
    begin_shift(agent, aside, own_side(sim.lanes[index], USUAL_SIDE), SIDESTEP)
    agent.ask_at = -FAR


@jit.inner
def add_found(sim: Sim, slot: int, guide: Row, start: int) -> bool:
    """Adds the route that the search has found from a lane. Returns whether all of it fits."""
    agent, count = sim.agents[slot], trace(sim)
    first, start_at = sim.trail[count - 1], link_of(sim, agent, guide.links - 1).start_at
    if first == sim.lanes[start].twin:
        nose, aside = (
            _twin_place(sim, agent, start, agent.odometer - start_at),
            shift_at(agent, agent.odometer),
        )
        drop_all_legs(sim, agent)
        join_path(sim, slot, first, nose, -aside)
        start_at, guide.links = agent.odometer - nose, 0
        _append(sim, agent, guide, first, start_at)
    for place in range(count - 2, -1, -1):
        index = sim.trail[place]
        start_at += sim.lanes[sim.trail[place + 1]].length
        if sim.lanes[index].after == NONE:
            if guide.links == ITINERARY_LINKS:
                guide.end_s = 0.0
                return False
            _append(sim, agent, guide, index, start_at)
    guide.end_s = sim.search.s
    return True


@jit.inner
def _delay_beyond(sim: Sim, lane: Row, onward: Row) -> float:
    least = MOST_DELAY
    for row in range(lane.first_next, lane.first_next + lane.next_count):
        option = sim.lanes[sim.following[row]]
        if option.link == onward.link and option.after != NONE:
            least = min(least, delay_on(onward, option))
    return least


@jit.inner
def choose_lanes(sim: Sim, agent: Row, guide: Row) -> None:
    """Works back along an itinerary to what each lane costs, so that a car gets into lane while it can."""
    for place in range(guide.links - 2, -1, -1):
        rate_lanes(sim, link_of(sim, agent, place), link_of(sim, agent, place + 1))


@jit.inner
def rate_lanes(sim: Sim, link: Row, onward: Row) -> None:
    """Sets the delays of one link from those of the next."""
    entered = link.link if sim.lanes[link.link].inner != NONE else NONE
    while entered != NONE and abs(entered - link.link) < LANES_ABREAST:
        least, changing, left = MOST_DELAY, change_seconds(sim, sim.lanes[entered], 0.0), link.link
        while left != NONE:
            least = min(least, abs(left - entered) * changing + _delay_beyond(sim, sim.lanes[left], onward))
            left = sim.lanes[left].inner
        link.delays[abs(entered - link.link)], entered = int(least), sim.lanes[entered].inner


@jit.inner
def _place_of(sim: Sim, agent: Row, guide: Row, leg: Row, first: int, end: int) -> int:
    """Which of some links of the itinerary a leg is on, or leads to."""
    found, least, key = NONE, FAR, sim.lanes[leg.lane].link_key
    for place in range(first, min(end, guide.links)):
        link = link_of(sim, agent, place)
        if link.start_at > leg.origin + SAME_PASS and found != NONE:
            break
        if link.key == key and abs(link.start_at - leg.origin) < least:
            found, least = place, abs(link.start_at - leg.origin)
    return found


@jit.inner
def _stop_at_line(sim: Sim, agent: Row, index: int) -> None:
    leg = sim.legs[index]
    stretch = sim.stretches[_stop_line(sim, agent, leg)]
    if agent.kind != WALK:
        give_back(sim, index, stretch, stretch.end)
    elif leg.later != NONE:  # walkers keep no order, so those behind keep their claims
        cut_back(sim, agent, index, leg.origin + stretch.end, leg.origin + stretch.start)
        agent.dwell_ticks, agent.wake_tick = 0, 0


@jit.inner
def await_lane(sim: Sim, agent: Row, index: int, onward: Row) -> None:
    """Holds a car back where its lane does not lead on along the route, so that it has room to change."""
    leg = sim.legs[index]
    lane, row = sim.lanes[leg.lane], _stop_line(sim, agent, leg)
    for place in range(lane.first_next, lane.first_next + lane.next_count):
        option = sim.lanes[sim.following[place]]
        if option.link_key == onward.key and delay_on(onward, option) < MOST_DELAY:
            return
    if row == NONE:
        return
    line = leg.origin + sim.stretches[row].end
    if agent.orders & RECKLESS and sim.clock.tick - agent.moved_tick > HOP_SECONDS * sim.clock.rate:
        let_claim(agent)
    elif agent.orders & RECKLESS and agent.authority > line - 0.01:
        if agent.authority > line + 0.01:
            _stop_at_line(sim, agent, index)
        agent.ask_at = line + 1
    elif agent.odometer < line - LAST_CHANGE and agent.authority > line - 0.01:
        if agent.authority > line + 0.01:
            _stop_at_line(sim, agent, index)
        speed = max((line - LAST_CHANGE - agent.odometer) / CHANGE_SECONDS, SLOWEST_CHANGE)
        agent.ask_at, agent.wish_squared = line - LAST_CHANGE, min(agent.wish_squared, speed * speed)


@jit.inner
def track(sim: Sim, agent: Row, guide: Row, redirects: bool, waits: bool) -> bool:
    """Finds an agent and its claims on its itinerary, and returns whether all are on it.

    If it `redirects`, it gives back those that are not. If it `waits`, it claims nothing beyond the end.
    """
    index, guide.ends_at = leg_at(sim, agent, agent.odometer), FAR
    place = _place_of(sim, agent, guide, sim.legs[index], guide.cursor, guide.cursor + LINKS_AHEAD)
    if place == NONE:
        return False
    for passed in range(guide.cursor, place + 1):
        guide.next_point = max(guide.next_point, link_of(sim, agent, passed).passed)
    guide.cursor, stop = place, NONE
    while index != NONE:
        leg = sim.legs[index]
        place = _place_of(sim, agent, guide, leg, place, place + 2)
        if place == NONE:
            if redirects and stop != NONE:
                _stop_at_line(sim, agent, stop)
            return redirects and stop != NONE
        row = _stop_line(sim, agent, leg) if redirects or waits else NONE
        stop = index if row != NONE else stop
        if place == guide.links - 1 and sim.lanes[leg.lane].after == NONE:
            guide.ends_at = leg.origin + guide.end_s
            if waits and row != NONE and agent.authority > leg.origin + sim.stretches[row].end - 0.01:
                if leg.later != NONE:
                    _stop_at_line(sim, agent, index)
                agent.ask_at = agent.authority + 1
            break
        if place < guide.links - 1 and (
            sim.lanes[leg.lane].inner != NONE or sim.lanes[leg.lane].outer != NONE
        ):
            await_lane(sim, agent, index, link_of(sim, agent, place + 1))
        index = leg.later
    return True


@jit.inner
def let_claim(agent: Row) -> None:
    """Lets an agent that `track` made wait claim again."""
    if agent.ask_at > agent.authority:
        agent.ask_at, agent.wake_tick = -FAR, 0


@jit.inner
def draw_up(sim: Sim, agent: Row, guide: Row, ahead: float, speed: float) -> None:
    """Has an agent follow a place `ahead` of its nose as it would a car, which it never tries to pass.

    With none ahead, it halts.
    """
    until = next_look(sim) + 1
    line = agent.odometer + max(ahead + speed / 4, agent.gap + agent.speed / 4 if ahead else agent.speed / 2)
    if agent.block_until < until or line < agent.block_at:
        agent.block_at, agent.block_end, agent.block_until = line, line, until
        agent.block_speed = max(speed, BORROWED)
    guide.due_tick = until - 1
