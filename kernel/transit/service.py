"""Keeps a bus, tram or train on its line, and finds a line for one that has none."""

from lanelife.kernel.agents.legs import give_back, leg_at
from lanelife.kernel.agents.lines import find_line, needs_line, row_ahead
from lanelife.kernel.agents.people_records import FIRST_LINE_LINK
from lanelife.kernel.agents.slots import remove
from lanelife.kernel.agents.state import KEPT, NO_TRIP, OUT_OF_SERVICE, PARKED, PASSING, PULLING_IN, Sim, jit
from lanelife.kernel.graph.records import EXIT, NONE
from lanelife.kernel.guidance.planning import await_lane
from lanelife.kernel.jit import Row
from lanelife.kernel.population.census import count_in_rings, place_of
from lanelife.kernel.population.sight import is_seen
from lanelife.kernel.population.vacancies import is_ambient
from lanelife.kernel.traffic.runs import halt_at_station, standing_start


@jit.inner
def keep_to_line(sim: Sim, slot: int) -> None:
    """Follows a vehicle's progress along its line. One that needs a line and has none goes, once unseen."""
    agent = sim.agents[slot]
    if agent.goal > NONE or agent.trip != NO_TRIP or (agent.goal == NONE and agent.orders & KEPT):
        return
    index = leg_at(sim, agent, agent.odometer)
    leg, lane = sim.legs[index], sim.lanes[sim.legs[index].lane]
    if lane.after != NONE:
        return
    row = row_ahead(sim, agent, lane)
    if row == NONE or _is_finished(sim, agent, leg, sim.line_links[row]):
        onward = find_line(sim, agent, index)
        row = row if onward == NONE else onward
    if row != NONE:
        agent.goal = FIRST_LINE_LINK - row
        if not agent.flags & (PASSING | PULLING_IN | PARKED) and sim.clock.tick >= agent.dwell_until:
            _draw_up(sim, agent, index)
            _get_into_lane(sim, agent, index)
        return
    agent.goal = NONE
    if needs_line(sim, agent.type, lane) and is_ambient(agent):
        x, z = place_of(sim, agent)
        if not is_seen(sim, agent.agent_class, x, agent.y, z, agent.length):
            count_in_rings(sim, slot, -1)
            remove(sim, slot, OUT_OF_SERVICE)


@jit.inner
def _is_finished(sim: Sim, agent: Row, leg: Row, link: Row) -> bool:
    """Whether a vehicle is on its line's last link, with no stop to come."""
    if link.next != NONE or sim.lanes[leg.lane].flags & EXIT:
        return False
    if not link.stop_count:
        return True
    last = sim.line_stops[link.first_stop + link.stop_count - 1]
    return not agent.dwell_ticks and agent.odometer > leg.origin + last.s


@jit.inner
def _draw_up(sim: Sim, agent: Row, index: int) -> None:
    """Has a vehicle halt at a stop that it has claimed past, as it has after a change of lane."""
    leg, step = sim.legs[index], sim.steps[0]
    lane = sim.lanes[leg.lane]
    step.lane, step.origin, step.start = leg.lane, leg.origin, agent.odometer - leg.origin
    sim.run.dwell_ticks = 0
    for row in range(lane.first_stretch, lane.first_stretch + lane.stretch_count * (not agent.dwell_ticks)):
        stretch = sim.stretches[row]
        earliest = max(standing_start(sim, lane, stretch, agent.length) + agent.length, step.start + 1)
        step.end = stretch.end
        if earliest <= step.end <= agent.authority - leg.origin + 0.01:
            halt_at_station(sim, agent, step, earliest)
        if sim.run.dwell_ticks:
            give_back(sim, index, stretch, step.end)
            agent.dwell_ticks = sim.run.dwell_ticks
            return


@jit.inner
def _get_into_lane(sim: Sim, agent: Row, index: int) -> None:
    while index != NONE:
        lane = sim.lanes[sim.legs[index].lane]
        if lane.after == NONE and (lane.inner != NONE or lane.outer != NONE):
            row = row_ahead(sim, agent, lane)
            if row != NONE and sim.line_links[row].next != NONE:
                await_lane(sim, agent, index, sim.line_links[sim.line_links[row].next])
        index = sim.legs[index].later
