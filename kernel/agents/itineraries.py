"""Reads the itineraries of guided agents, for their choices of turn and lane."""

from lanelife.kernel.agents.guidance_records import CHASE, FIRST_GUIDE, ITINERARY_LINKS, LANES_ABREAST
from lanelife.kernel.agents.state import FAR, Sim, jit
from lanelife.kernel.graph.records import EXIT, NONE
from lanelife.kernel.jit import Row

LINKS_AHEAD = 24  # more than any claim covers
DETOUR_SECONDS = 35.0  # of standing, after which one that is refused tries another way


@jit.inner
def link_of(sim: Sim, agent: Row, place: int) -> Row:
    return sim.itineraries[(agent.goal - FIRST_GUIDE) * ITINERARY_LINKS + place]


@jit.inner
def delay_on(link: Row, connector: Row) -> int:
    """The seconds lost by entering a link of an itinerary, or of a line, by a connector."""
    return link.delays[min(abs(connector.after - connector.link), LANES_ABREAST - 1)]


@jit.inner
def cost_on_itinerary(sim: Sim, agent: Row, index: int) -> float:
    """What a lane costs a guided agent: least for the next turn of its itinerary, into the best lane."""
    guide, lane = sim.guides[agent.goal - FIRST_GUIDE], sim.lanes[index]
    for place in range(guide.cursor + (lane.before != NONE), min(guide.links, guide.cursor + LINKS_AHEAD)):
        link = link_of(sim, agent, place)
        if link.key != lane.link_key:
            continue
        if lane.before == NONE:
            return 1.0 + place - guide.cursor
        if link_of(sim, agent, place - 1).key == sim.lanes[lane.before].link_key:
            return 1.0 + place - guide.cursor + delay_on(link, lane)
    if guide.task == CHASE and lane.before != NONE and not sim.lanes[lane.after].flags & EXIT:
        # Beyond its target, its best guess is straight on.
        return DETOUR_SECONDS + (1.0 if lane.turn else 0.0)
    return DETOUR_SECONDS if agent.attempt else FAR


@jit.inner
def is_chasing(sim: Sim, agent: Row, slot: int) -> bool:
    if agent.goal < FIRST_GUIDE:
        return False
    guide = sim.guides[agent.goal - FIRST_GUIDE]
    return guide.task == CHASE and guide.target_slot == slot
