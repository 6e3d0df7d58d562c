"""Loans: the parts of lanes that traffic leaves free for a passing car or an aircraft.

The borrower puts the ground that it will cover in `sim.sweep`, and renews its loan at every look.
Finding the lanes under that ground costs far more than a renewal, so it keeps them for a while.
"""

import numpy as np

from lanelife.kernel.agents.bands import aim_band, cell_of, find_bands
from lanelife.kernel.agents.legs import FIRM_BRAKING
from lanelife.kernel.agents.marks import marks_on, marks_to_write
from lanelife.kernel.agents.prefetching import fetch_pieces, fetch_spans
from lanelife.kernel.agents.state import FAR, OLD_LANE, PASSING, Sim, jit
from lanelife.kernel.agents.surveys import HALF_WIDTHS, ROUNDING
from lanelife.kernel.graph.index import LONGEST_SEGMENT
from lanelife.kernel.graph.lane_geometry import HEADROOM, within
from lanelife.kernel.graph.records import LARGE, NONE, ROAD
from lanelife.kernel.jit import Row
from lanelife.kernel.traffic.motion import stopping_distance
from lanelife.kernel.traffic.obstacles import (
    BORROWED,
    SWEEP,
    alert_blocked,
    block,
    half_width_of,
    next_look,
    pull_out_room,
)

BUS_CORNER_CUT = 1.5  # more than a car's
OTHERS_TURN = 10  # seconds after a car has passed, in which nobody asks for that ground again


@jit.inner
def find_spans(sim: Sim, count: int) -> bool:
    """Lists in `sim.spans` the part of each lane that the first `count` of `sim.sweep` touch.

    Returns whether there was room for them all.
    """
    west, east, north, south = _bounds(sim, count, 1.0, 0.0)
    dx, dz, sim.run.spans = sim.sweep[count // 2].dx, sim.sweep[count // 2].dz, 0
    back, front, left, right = _bounds(sim, count, dx, dz)
    classes, (size, stride) = len(HALF_WIDTHS), _size_and_stride(sim, count)
    margin = max(HALF_WIDTHS) + SWEEP + BUS_CORNER_CUT + LONGEST_SEGMENT / 2
    rows_end, at_once = cell_of(south + margin) + 1, len(sim.bands) // classes
    for row in range(cell_of(north - margin), rows_end, at_once):
        bands = min(rows_end - row, at_once) * classes
        for band in range(bands):
            more = _widest(band % classes) + LONGEST_SEGMENT / 2
            aim_band(sim.bands[band], band % classes, row + band // classes, west - more, east + more)
        find_bands(sim, bands)
        fetch_pieces(sim, bands)
        for band in range(bands):
            reach = _widest(band % classes)
            for index in range(sim.bands[band].first, sim.bands[band].end):
                piece = sim.pieces[index]
                a, b = sim.points[piece.point], sim.points[piece.point + 1]
                along_a, along_b = a.x * dx + a.z * dz, b.x * dx + b.z * dz
                aside_a, aside_b = a.z * dx - a.x * dz, b.z * dx - b.x * dz
                beyond = (max(along_a, along_b) < back - reach) | (min(along_a, along_b) > front + reach)
                beside = (max(aside_a, aside_b) < left - reach) | (min(aside_a, aside_b) > right + reach)
                if not ((beside | beyond) or _add_piece(sim, piece, count, reach + size, stride)):
                    return False
    return True


@jit.inner
def _widest(way_class: int) -> float:
    """The most that traffic reaches to either side of any lane of a class."""
    return HALF_WIDTHS[way_class] + (SWEEP + BUS_CORNER_CUT) * (way_class == ROAD) + ROUNDING


@jit.inner
def _bounds(sim: Sim, count: int, dx: float, dz: float) -> tuple[float, float, float, float]:
    """The least and most of the sweep along a direction, and then to its right."""
    back, front, left, right = FAR, -FAR, FAR, -FAR
    for index in range(count):
        shape = sim.sweep[index]
        for x, z in ((shape.x, shape.z), (shape.x + shape.dx * shape.span, shape.z + shape.dz * shape.span)):
            along, aside = x * dx + z * dz, z * dx - x * dz
            back, front = min(back, along - shape.radius), max(front, along + shape.radius)
            left, right = min(left, aside - shape.radius), max(right, aside + shape.radius)
    return back, front, left, right


@jit.inner
def _centre(shape: Row) -> tuple[float, float]:
    return shape.x + shape.dx * shape.span / 2, shape.z + shape.dz * shape.span / 2


@jit.inner
def _size_and_stride(sim: Sim, count: int) -> tuple[float, float]:
    """The most that a shape of the sweep reaches from its centre, and that one centre is from the next."""
    size, squared, (x, z) = 0.0, 0.0, _centre(sim.sweep[0])
    for index in range(count):
        shape, last_x, last_z = sim.sweep[index], x, z
        x, z = _centre(shape)
        size = max(size, shape.radius + shape.span / 2)
        squared = max(squared, (x - last_x) * (x - last_x) + (z - last_z) * (z - last_z))
    return size + ROUNDING, np.sqrt(squared) + ROUNDING


@jit.inner
def _skip_distant(sim: Sim, piece: Row, index: int, end: int, step: int, reach: float, stride: float) -> int:
    """Goes along the sweep, either way, to the first shape whose centre may be within reach of a piece."""
    a, b = sim.points[piece.point], sim.points[piece.point + 1]
    length = b.s - a.s
    dx, dz = (b.x - a.x) / length, (b.z - a.z) / length
    while (end - index) * step > 0:
        x, z = _centre(sim.sweep[index])
        along, across = (x - a.x) * dx + (z - a.z) * dz, (z - a.z) * dx - (x - a.x) * dz
        spare = max(abs(across), -along, along - length) - reach
        if not spare > 0:
            break
        index += step * (int(spare / stride) + 1)
    return index


@jit.inner
def _add_piece(sim: Sim, piece: Row, count: int, furthest: float, stride: float) -> bool:
    first = _skip_distant(sim, piece, 0, count, 1, furthest, stride)
    if first >= count:
        return True
    last = _skip_distant(sim, piece, count - 1, first, -1, furthest, stride)
    a, b, lane = sim.points[piece.point], sim.points[piece.point + 1], sim.lanes[piece.lane]
    buses_turn = lane.way_class == ROAD and lane.flags & LARGE and lane.turn
    reach, length = half_width_of(lane) + (BUS_CORNER_CUT if buses_turn else 0.0), b.s - a.s
    dx, dz, start, end = (b.x - a.x) / length, (b.z - a.z) / length, FAR, -FAR
    last = max(last, first)
    while first <= last and not (start <= a.s and end >= a.s + length):
        # After the first touch it works back from the other end, since those two cover nearly all the rest.
        shape = sim.sweep[first if start > end else last]
        first, last = first + (start > end), last - (start <= end)
        x, z = _centre(shape)
        x, z = x - a.x, z - a.z
        along = x * dx + z * dz
        more_along = reach + shape.radius + abs(shape.dx * dx + shape.dz * dz) * shape.span / 2
        more_across = reach + shape.radius + abs(shape.dz * dx - shape.dx * dz) * shape.span / 2
        # What it could touch is off the piece, or has been found already.
        low, high = max(along - more_along, 0.0), min(along + more_along, length)
        if (abs(z * dx - x * dz) > more_across) | (low > high) | ((a.s + low >= start) & (a.s + high <= end)):
            continue
        low, high = within(a.x, a.z, dx, dz, length, shape, reach + shape.radius)
        if low <= high and abs(a.y + (b.y - a.y) * low / length - shape.y0) < HEADROOM:
            start, end = min(start, a.s + low), max(end, a.s + high)
    return start > end or add_span(sim, piece.lane, start, end)


@jit.inner
def add_span(sim: Sim, lane: int, start: float, end: float) -> bool:
    for row in range(sim.run.spans):
        span = sim.spans[row]
        if span.lane == lane:
            span.start, span.end = min(span.start, start), max(span.end, end)
            return True
    if sim.run.spans == len(sim.spans):
        return False
    span = sim.spans[sim.run.spans]
    span.lane, span.start, span.end, span.origin = lane, start, end, FAR
    sim.run.spans += 1
    return True


@jit.inner
def keep_spans(sim: Sim, slot: int, seconds: float) -> None:
    """Keeps `sim.spans` as an agent's for a while."""
    clock, agent = sim.clock, sim.agents[slot]
    loan, until = sim.loans[agent.id % len(sim.loans)], clock.tick + int(seconds * clock.rate)
    loan.agent, loan.slot, loan.until, loan.first, loan.count = (
        agent.id,
        slot,
        until,
        clock.spans_kept,
        sim.run.spans,
    )
    for row in range(sim.run.spans):
        sim.kept_spans[(clock.spans_kept + row) & len(sim.kept_spans) - 1] = sim.spans[row]
    clock.spans_kept, clock.loans_until = clock.spans_kept + sim.run.spans, max(clock.loans_until, until)


@jit.inner
def recall_spans(sim: Sim, agent: Row) -> bool:
    """Fills `sim.spans` with those that were kept for an agent, and returns whether they still were."""
    loan, clock = sim.loans[agent.id % len(sim.loans)], sim.clock
    if (
        loan.agent != agent.id
        or loan.until <= clock.tick
        or loan.first < clock.spans_kept - len(sim.kept_spans)
    ):
        return False
    for row in range(loan.count):
        sim.spans[row] = sim.kept_spans[(loan.first + row) & len(sim.kept_spans) - 1]
    sim.run.spans = loan.count
    return True


@jit.inner
def heads_for(agent: Row, leg: Row, span: Row) -> bool:
    """Whether an agent is on a span, or may drive onto it."""
    start = leg.origin + span.start
    if leg.kind == OLD_LANE and leg.release_at + agent.length < start:
        return False
    return agent.odometer - agent.length < leg.origin + span.end and agent.authority > start


@jit.inner
def is_clear(sim: Sim, seconds: float) -> bool:
    """Whether all who head for the spans could stop short with ease, some seconds from now."""
    fetch_spans(sim)
    for row in range(sim.run.spans):
        span = sim.spans[row]
        index = sim.lane_heads[span.lane].last if span.origin == FAR else NONE
        while index != NONE:
            leg = sim.legs[index]
            other, index = sim.agents[leg.agent], leg.ahead
            halts_at = other.odometer + other.speed * seconds + stopping_distance(other, other.speed)
            if heads_for(other, leg, span) and halts_at > leg.origin + span.start:
                return False
    return True


@jit.inner
def _first_entry(sim: Sim, agent: Row) -> float:
    """The odometer reading at which an agent comes onto any of the spans."""
    entry = FAR
    for first in (agent.first_leg, agent.first_shadow):
        index = first
        while index != NONE:
            leg = sim.legs[index]
            index = leg.later
            for row in range(sim.run.spans):
                if sim.spans[row].lane == leg.lane and heads_for(agent, leg, sim.spans[row]):
                    entry = min(entry, leg.origin + sim.spans[row].start)
    return entry


@jit.inner
def borrow(sim: Sim, slot: int, in_use: bool) -> None:
    """Holds traffic short of the spans until the next look.

    Until they are `in_use`, those who are on them or too near to stop drive on, so that they empty.
    """
    until = next_look(sim) + 1
    sim.agents[slot].wake_tick = min(sim.agents[slot].wake_tick, until - 1)
    fetch_spans(sim)
    for row in range(sim.run.spans):
        span = sim.spans[row]
        _lend(sim, span, until, in_use)
        index = sim.lane_heads[span.lane].last if span.origin == FAR else NONE
        while index != NONE:
            leg = sim.legs[index]
            other, index = sim.agents[leg.agent], leg.ahead
            if leg.agent == slot or other.flags & PASSING or not heads_for(other, leg, span):
                continue
            entry = leg.origin + span.start if in_use else _first_entry(sim, other)
            can_stop = other.speed**2 < 2 * min(FIRM_BRAKING, 2 * other.brake) * (entry - other.odometer)
            if can_stop or (in_use and other.odometer < leg.origin + span.end):
                block(sim, other, entry, entry, -FAR, FAR, BORROWED, until)
                alert_blocked(sim, leg.agent)


@jit.inner
def _lend(sim: Sim, span: Row, until: int, in_use: bool) -> None:
    state = marks_to_write(sim, span.lane)
    if state.lent_until < until:
        state.lent_until, state.lent_start, state.lent_end = until, span.start, span.end
    state.lent_start, state.lent_end = min(state.lent_start, span.start), max(state.lent_end, span.end)
    if in_use:
        state.others_turn_until = until + OTHERS_TURN * sim.clock.rate


@jit.inner
def is_lent(sim: Sim, lane: int, start: float, end: float) -> bool:
    state = marks_on(sim, lane)
    return state.lent_until > sim.clock.tick and state.lent_start < end and state.lent_end > start


@jit.inner
def seconds_unused(sim: Sim, lane: int, start: float, end: float) -> float:
    """How long ago a passing car last had part of a lane, up to OTHERS_TURN. It is negative while one has."""
    state = marks_on(sim, lane)
    if state.others_turn_until <= sim.clock.tick or state.lent_start >= end or state.lent_end <= start:
        return OTHERS_TURN
    return OTHERS_TURN - (state.others_turn_until - sim.clock.tick) / sim.clock.rate


@jit.inner
def is_kept_out(sim: Sim, agent: Row, step: Row) -> bool:
    """Whether a loan would stop an agent on a step of its run. One that is on lent ground must get off it."""
    clear_at = sim.run.clear_at + agent.length + agent.gap + pull_out_room(agent)
    if not is_lent(sim, step.lane, step.start, min(step.end, clear_at - step.origin)):
        return False
    index = agent.first_leg
    while index != NONE:
        leg = sim.legs[index]
        index, nose = leg.later, agent.odometer - leg.origin
        if is_lent(sim, leg.lane, nose - agent.length, nose):
            return False
    return not agent.flags & PASSING
