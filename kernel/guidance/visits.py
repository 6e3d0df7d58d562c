"""Takes an agent to a place, or through waypoints."""

from lanelife.kernel.agents.itineraries import link_of
from lanelife.kernel.agents.state import ARRIVED, FAR, NO_ROUTE, NO_WAY, WALK, Sim, jit
from lanelife.kernel.graph.records import EXIT, NONE
from lanelife.kernel.guidance.ends import BEFORE_JUNCTION, find_ends
from lanelife.kernel.guidance.planning import (
    add_found,
    begin_plan,
    choose_lanes,
    draw_up,
    find_planned,
    start_on,
    track,
)
from lanelife.kernel.guidance.search import PATH_BEHIND, ROAD_BEHIND, begin_search, run_search, settle_nearby
from lanelife.kernel.jit import Row

# A car's plan runs through waypoints until it is this long, and is renewed well before its end. A walker can
# turn on the spot, so it plans only to the next.
CARS_PLAN, CARS_RENEWAL, WALKERS_PLAN, WALKERS_RENEWAL = 500.0, 250.0, 6.0, 2.0
POINTS_AT_ONCE = 512
LINKS_LEFT = 12  # of an itinerary that was cut short, when it is renewed
WORK_IN_A_TICK = 5000  # lanes expanded, after which further plans wait for the next tick
LOOK_SECONDS = 0.5
DEAD_END_REACH = 30.0
ARRIVED_WITHIN = 0.5
NEAR_THE_EDGE, EDGE_ROOM = 50.0, 3.0  # metres from the map's edge: where an agent halts, and the least


@jit.inner
def _plan(sim: Sim, slot: int, guide: Row) -> bool:
    agent, search = sim.agents[slot], sim.search
    walks = agent.kind == WALK
    redirects = guide.is_new or walks
    index, came_from = begin_plan(sim, agent, guide, redirects)
    beyond, point, place = agent.odometer, guide.next_point, NONE
    for _ in range(POINTS_AT_ONCE):
        waypoint = sim.waypoints[guide.first_point + point % guide.point_count]
        wanted = waypoint.x, waypoint.y, waypoint.z, 0.0, 0.0
        search.ends = find_ends(sim, sim.ends, wanted, BEFORE_JUNCTION, False)
        place = find_planned(sim, agent, guide, beyond - (PATH_BEHIND if walks else ROAD_BEHIND))
        if place == NONE:
            begin_search(sim)
            start_on(sim, agent, guide, index, came_from, beyond)
            if not (search.ends and (run_search(sim, len(sim.lanes)) or settle_nearby(sim, wanted))):
                return False
            fits = add_found(sim, slot, guide, index)
            place, index, came_from = guide.links - 1, search.lane, NONE
            if not fits:
                point = NONE
                break
        link, point = link_of(sim, agent, place), point + 1
        beyond = max(beyond, link.start_at + guide.end_s)
        if point == guide.point_count and not guide.loops:
            break
        link.passed = 0 if walks else point
        if beyond - agent.odometer > (WALKERS_PLAN if walks else CARS_PLAN):
            break
    guide.links, guide.reaches, guide.is_new = place + 1, point, False
    choose_lanes(sim, agent, guide)
    track(sim, agent, guide, redirects, False)
    return True


@jit.inner
def _is_at_the_end(agent: Row, guide: Row) -> bool:
    left = guide.ends_at - agent.odometer
    return left < ARRIVED_WITHIN or (agent.hold == NO_WAY and agent.speed == 0 and left < DEAD_END_REACH)


@jit.inner
def _halt_at_edge(sim: Sim, agent: Row, guide: Row) -> None:
    """Draws an agent up at a place by the map's edge, or it would be gone before it could be told to stay."""
    leg = sim.legs[agent.last_leg]
    edge = leg.origin + sim.lanes[leg.lane].length
    if sim.lanes[leg.lane].flags & EXIT and guide.ends_at >= max(leg.origin, edge - NEAR_THE_EDGE):
        guide.ends_at = min(guide.ends_at, edge - EDGE_ROOM)
        draw_up(sim, agent, guide, guide.ends_at - agent.odometer + agent.gap, 0.0)


@jit.inner
def visit(sim: Sim, slot: int, guide: Row) -> int:
    """Looks at an agent that is on its way, and returns the event that ends its task, or NONE."""
    agent, clock = sim.agents[slot], sim.clock
    is_last = guide.reaches == guide.point_count and not guide.loops and not guide.is_new
    if is_last and _is_at_the_end(agent, guide):
        return ARRIVED
    renews = guide.is_new
    if not (is_last or renews) and guide.ends_at - agent.odometer < WALKERS_RENEWAL:
        guide.next_point, renews = max(guide.next_point, guide.reaches), True
    renews = renews or not track(sim, agent, guide, False, False)
    if not (is_last or renews) and guide.reaches == NONE:
        renews = guide.links - guide.cursor < LINKS_LEFT
    elif not (is_last or renews) and agent.kind != WALK:
        renews = link_of(sim, agent, guide.links - 1).start_at + guide.end_s - agent.odometer < CARS_RENEWAL
    if renews and sim.search.work > WORK_IN_A_TICK:
        guide.due_tick = clock.tick + 1
        return NONE
    if renews and not _plan(sim, slot, guide):
        return NO_ROUTE
    seconds = (guide.ends_at - agent.odometer) / max(agent.speed, 1.0) if guide.ends_at < FAR else FAR
    guide.due_tick = clock.tick + max(int(min(max(seconds, 0.1), LOOK_SECONDS) * clock.rate), 1)
    if guide.reaches == guide.point_count and not guide.loops and guide.ends_at < FAR:
        _halt_at_edge(sim, agent, guide)
    return NONE
