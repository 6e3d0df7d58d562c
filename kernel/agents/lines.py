"""Reads the lines that buses, trams and trains follow, for their choices of turn, lane and stop."""

from lanelife.kernel.agents import draws
from lanelife.kernel.agents.draws import draw
from lanelife.kernel.agents.itineraries import LINKS_AHEAD, delay_on
from lanelife.kernel.agents.people_records import BUS_LINES, FIRST_LINE_LINK, TRAM_LINES
from lanelife.kernel.agents.state import FAR, Sim, jit
from lanelife.kernel.arrays import Array
from lanelife.kernel.graph.records import EXIT, LIGHT_RAIL, NONE, ROAD
from lanelife.kernel.jit import Row

DIVERSION_SECONDS = 75.0  # of standing, after which one that is refused leaves its line
NUMBERED_APPEAL, OWN_APPEAL = 1e3, 1e9  # times that of a line with no number


@jit.inner
def first_from(ordered: Array, value: int) -> int:
    """The first row of a sorted table that is not below a value."""
    low, high = 0, len(ordered)
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if ordered[middle] < value else (low, middle)
    return low


@jit.inner
def lines_on(sim: Sim, link: int) -> tuple[int, int]:
    """The range of `sim.line_index` that has the lines on a link."""
    return first_from(sim.line_index, link << 32), first_from(sim.line_index, link + 1 << 32)


@jit.inner
def indexed_row(sim: Sim, place: int) -> int:
    return sim.line_index[place] & 0xFFFFFFFF


@jit.inner
def row_ahead(sim: Sim, agent: Row, lane: Row) -> int:
    """The next row of a vehicle's line that is on a lane's link, or NONE."""
    row = FIRST_LINE_LINK - agent.goal if agent.goal < NONE else NONE
    for _ in range(LINKS_AHEAD):
        if row == NONE or sim.line_links[row].key == lane.link_key:
            return row
        row = sim.line_links[row].next
    return NONE


@jit.inner
def line_of(sim: Sim, agent: Row) -> int:
    """The line of the network that an agent serves, or NONE."""
    return sim.line_links[FIRST_LINE_LINK - agent.goal].line if agent.goal < NONE else NONE


@jit.inner
def cost_on_line(sim: Sim, agent: Row, index: int) -> float:
    """What a lane costs a vehicle on a line: least for the line's next turn, into the best lane."""
    lane, link = sim.lanes[index], sim.line_links[FIRST_LINE_LINK - agent.goal]
    key = lane.link_key if lane.before == NONE else sim.lanes[lane.before].link_key
    for _ in range(LINKS_AHEAD):
        if link.key == key and lane.before == NONE:
            return 1.0
        if link.next == NONE:
            return FAR
        is_there, link = link.key == key, sim.line_links[link.next]
        if is_there and link.key == lane.link_key:
            return 1.0 + delay_on(link, lane)
        if is_there:
            break
    return DIVERSION_SECONDS if agent.attempt else FAR


@jit.inner
def is_tram(sim: Sim, type_index: int) -> bool:
    """Whether a type counts against the trams' own cap, and not against its class's."""
    return sim.people.has_lines and sim.types[type_index].light


@jit.inner
def needs_line(sim: Sim, type_index: int, lane: Row) -> bool:
    """Whether a type runs only on lines, because the network has some for its kind."""
    kind = BUS_LINES if lane.way_class == ROAD else TRAM_LINES if lane.flags & LIGHT_RAIL else 0
    return bool(sim.people.mapped & kind) and sim.types[type_index].stops != 0


@jit.inner
def may_start_on(sim: Sim, type_index: int, lane: Row) -> bool:
    if not needs_line(sim, type_index, lane):
        return True
    first, end = lines_on(sim, lane.link)
    is_served = False
    for place in range(first, end):
        is_served |= _is_worth_joining(sim.line_links[indexed_row(sim, place)], lane)
    return is_served


@jit.inner
def _is_worth_joining(link: Row, lane: Row) -> bool:
    return link.next != NONE or link.stop_count > 0 or bool(lane.flags & EXIT)


@jit.inner
def find_line(sim: Sim, agent: Row, index: int) -> int:
    """Picks one of the lines that go on along a vehicle's claims, and returns its row for a leg."""
    lane = sim.lanes[sim.legs[index].lane]
    first, end = lines_on(sim, lane.link)
    total, chosen = 0.0, NONE
    for place in range(first, end):
        row = indexed_row(sim, place)
        link = sim.line_links[row]
        goes_on = link.next != NONE or (agent.goal == NONE and _is_worth_joining(link, lane))
        if goes_on and _fits_claims(sim, row, sim.legs[index].later):
            appeal = (
                1.0
                if link.line == NONE
                else OWN_APPEAL
                if link.line == line_of(sim, agent)
                else NUMBERED_APPEAL
            )
            total += appeal
            chosen = row if draw(agent.seed, draws.WISH, row) * total < appeal else chosen
    return chosen


@jit.inner
def _fits_claims(sim: Sim, row: int, index: int) -> bool:
    while index != NONE and sim.line_links[row].next != NONE:
        lane, index = sim.lanes[sim.legs[index].lane], sim.legs[index].later
        if sim.line_links[sim.line_links[row].next].key != lane.link_key:
            return False
        row = sim.line_links[row].next if lane.after == NONE else row
    return True


@jit.inner
def take_line(sim: Sim, agent: Row) -> None:
    """Puts a new vehicle on a line, if it serves stops and one passes there."""
    if sim.people.has_lines and sim.types[agent.type].stops and agent.goal == NONE:
        row = find_line(sim, agent, agent.first_leg)
        if row != NONE:  # it may have meant to halt at another line's stop
            agent.goal, agent.dwell_ticks = FIRST_LINE_LINK - row, 0
