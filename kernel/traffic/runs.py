"""Plans a run: the lanes from the end of an agent's authority to the next stretch that it fits on."""

from lanelife.kernel.agents import draws
from lanelife.kernel.agents.draws import draw
from lanelife.kernel.agents.guidance_records import FIRST_GUIDE
from lanelife.kernel.agents.lines import is_tram, row_ahead
from lanelife.kernel.agents.prefetching import fetch_lane_rows, is_large_world
from lanelife.kernel.agents.state import RAIL, WALK, Sim, jit
from lanelife.kernel.graph.records import (
    CONNECTOR,
    EXIT,
    MARKS,
    NONE,
    PATH,
    ROLLING_MERGE,
    ROUNDABOUT,
    SHARES,
    STRAIGHT,
    YIELDS,
)
from lanelife.kernel.jit import Row, prefetch, prefetch_line
from lanelife.kernel.traffic.turns import choose_next, is_named_by

OFF_THE_MAP = 1000.0  # authority beyond an exit, so that nobody brakes for it
STOP_BEFORE, STOP_AFTER = 20.0, 30.0  # how far from its station a vehicle may halt, to stand clear
OVERHANG_SLACK = 0.5
SAME_STOP, SAME_STOP_OF_LINE = 100.0, 30.0
ROOM_TO_PULL_IN = 50.0  # with less, a bus on a line halts in whichever lane it is in
TRAIN_DWELL, TRAM_DWELL, BUS_DWELL = (20.0, 40.0), (12.0, 22.0), (8.0, 16.0)
PAUSE_CHANCE, PAUSE = 0.05, (3.0, 18.0)


@jit.inner
def plan_run(sim: Sim, agent: Row, length: float) -> bool:
    """Plans the next run for a body of this length, in `sim.run` and `sim.steps`.

    Returns whether there is one.
    """
    leg, run, step = sim.legs[agent.last_leg], sim.run, sim.steps[0]
    step.lane, step.origin, step.came_from = leg.lane, leg.origin, leg.came_from
    step.start = agent.authority - leg.origin
    run.yields, run.rolling, run.circles, run.turn = False, False, False, STRAIGHT
    for count in range(1, len(sim.steps)):
        run.steps, lane = count, sim.lanes[step.lane]
        if end_run(sim, agent, step, length):
            return True
        onward = choose_next(sim, agent, step, count)
        if onward == NONE:
            return False
        origin, came_from = (
            step.origin + lane.length,
            step.came_from if lane.flags & CONNECTOR else lane.link_key,
        )
        if sim.lanes[onward].flags & MARKS and is_named_by(sim.lanes[onward], step.came_from):
            came_from = ~came_from
        step, lane = sim.steps[count], sim.lanes[onward]
        step.lane, step.origin, step.start, step.came_from = onward, origin, 0.0, came_from
        if is_large_world(sim):
            prefetch(sim.lanes, lane.after)
            prefetch_line(sim.lane_heads, onward, 0)
            fetch_lane_rows(sim, lane)
        run.yields |= bool(lane.flags & YIELDS)
        run.circles |= bool(lane.flags & ROUNDABOUT)
        run.rolling |= bool(lane.flags & ROLLING_MERGE)
        if count == 1:
            run.turn = lane.turn
    return False


@jit.inner
def end_run(sim: Sim, agent: Row, step: Row, length: float) -> bool:
    """Ends the run on this step's lane, if it can."""
    lane, run = sim.lanes[step.lane], sim.run
    run.dwell_ticks = 0
    for row in range(lane.first_stretch, lane.first_stretch + lane.stretch_count):
        stretch = sim.stretches[row]
        start = standing_start(sim, lane, stretch, length)
        if stretch.end > step.start + 0.01 and stretch.end - start >= length:
            step.end = stretch.end
            if agent.kind == WALK:
                _maybe_pause(sim, agent, step)
            elif lane.stop_count or agent.goal < NONE:
                halt_at_station(sim, agent, step, max(start + length, step.start + 1))
            run.authority, run.clear_at = step.origin + step.end, step.origin + start
            return True
    step.end = lane.length
    run.authority, run.clear_at = step.origin + lane.length + OFF_THE_MAP, step.origin + lane.length
    return bool(lane.flags & EXIT)


@jit.inner
def standing_start(sim: Sim, lane: Row, stretch: Row, length: float) -> float:
    """How far back the tail of a body may be, that stands on a stretch."""
    is_short = stretch.end - stretch.start < length
    if is_short and stretch.control and _only_walkers_cross(sim, lane, stretch, length):
        return stretch.end - length - OVERHANG_SLACK
    return stretch.start


@jit.inner
def _only_walkers_cross(sim: Sim, lane: Row, stretch: Row, length: float) -> bool:
    """Whether a body that is too long for a stretch would be in nobody's way but walkers'.

    It may wait so at a light, which it could otherwise pass only in one go from far back.
    """
    tail = stretch.end - length - OVERHANG_SLACK
    for row in range(lane.first_conflict, lane.first_conflict + lane.conflict_count):
        conflict = sim.conflicts[row]
        under_it = conflict.end > tail and conflict.start < stretch.end and conflict.kind != SHARES
        if under_it and sim.lanes[conflict.other].way_class != PATH:
            return False
    return tail >= 0


@jit.inner
def _ticks_between(sim: Sim, agent: Row, step: Row, seconds: tuple[float, float]) -> int:
    share = draw(agent.seed, draws.DWELL, int(step.origin + step.end))
    return int((seconds[0] + (seconds[1] - seconds[0]) * share) * sim.clock.rate)


@jit.inner
def _maybe_pause(sim: Sim, agent: Row, step: Row) -> None:
    if (
        step.start == 0
        and agent.goal < FIRST_GUIDE
        and draw(agent.seed, draws.PAUSE, int(step.origin)) < PAUSE_CHANCE
    ):
        sim.run.dwell_ticks = _ticks_between(sim, agent, step, PAUSE)


@jit.inner
def halt_at_station(sim: Sim, agent: Row, step: Row, earliest: float) -> None:
    """Ends a step at the next stop of a vehicle's line or, with none, of its lane, if one is on it."""
    lane = sim.lanes[step.lane]
    stops, first, count, same, latest = sim.stops, lane.first_stop, lane.stop_count, SAME_STOP, step.end
    own = row_ahead(sim, agent, lane) if lane.after == NONE else NONE
    if own != NONE:
        link, same = sim.line_links[own], SAME_STOP_OF_LINE
        stops, first, count = sim.line_stops, link.first_stop, link.stop_count
        if lane.outer != NONE:
            latest = max(step.start, agent.odometer - step.origin) + ROOM_TO_PULL_IN
    for row in range(first, first + count):
        stop = stops[row]
        wanted = stop.s + agent.length / 2
        halt = min(max(wanted, earliest), step.end)
        if (
            stop.kind == sim.types[agent.type].stops
            and -STOP_BEFORE - agent.length / 2 <= halt - wanted <= STOP_AFTER
            and step.origin + halt > agent.served_at + same
            and halt <= latest
            and (own == NONE or abs(halt - wanted) < agent.length / 2)
            and step.origin + halt - agent.odometer > agent.speed * agent.speed / (2 * agent.brake)
        ):
            step.end = halt
            usual = (
                BUS_DWELL if agent.kind != RAIL else TRAM_DWELL if is_tram(sim, agent.type) else TRAIN_DWELL
            )
            drawn = _ticks_between(sim, agent, step, usual)
            sim.run.dwell_ticks = max(int(stop.dwell * sim.clock.rate + 0.5), 1) if stop.dwell else drawn
            return
