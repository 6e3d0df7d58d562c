"""Finds where the traffic of two lanes would touch, from their swept paths and not from topology."""

from contextlib import suppress
from functools import partial

import numpy as np

from lanelife.kernel.arrays import Array, group_argmin, joined_tables, ranges, release_memory
from lanelife.kernel.graph import records as r
from lanelife.kernel.graph.compiled import jit
from lanelife.kernel.graph.cores import shared, side_by_side
from lanelife.kernel.graph.design_vehicles import DesignVehicles
from lanelife.kernel.graph.geometry.nearby import Grid, grid_of, search
from lanelife.kernel.graph.grouping import grouped, numbered
from lanelife.kernel.graph.growable import copied
from lanelife.kernel.graph.lane_geometry import CAPSULE, HEADROOM, within
from lanelife.kernel.graph.limits import Budget
from lanelife.kernel.graph.records import (
    CONNECTOR,
    CROSSES,
    CROSSES_IF_LARGE,
    LIGHT_RAIL,
    NONE,
    ROAD,
    SHARES,
    WATER,
)
from lanelife.kernel.graph.rules.districts import find_districts
from lanelife.kernel.graph.rules.swept_paths import Sweeper
from lanelife.kernel.jit import Row, Table, Tables

IN_FILE = 12.0  # lanes this near each other along a route are kept apart by queueing
NEXT_IN_QUEUE = 6.5  # places further apart along a route touch only where it loops
SELF_APART = 30.0  # a lane that loops may cross itself
SAME_WAY_COS, FOLDED_COS, IN_LINE_COS = 0.8, -0.5, 0.5
ALWAYS, NEVER = -2.0, 2.0  # as cosines
EASY_GRADE, HALF_BODY = 0.125, 3.0  # HEADROOM allows for a body on such a grade
JOIN = 1.0  # pieces of one conflict that lie this close are one
USUAL_OVERLAPS, USUAL_CAPSULES = 32, 3  # at most, of a lane and of a point
RECENT = 256  # of two lanes' overlaps, the latest that a new one may be a piece of
USUAL_ROUTES = 4  # of a few metres from a lane, at most

OVERLAP = np.dtype(
    [
        *[(name, "i4") for name in ("a", "b", "earlier")],
        *[(name, "f4") for name in ("a0", "a1", "b0", "b1")],
        ("kind", "u1"),
        ("parallel", "?"),  # all along it
    ],
    align=True,
)


class _Search(Tables):
    lanes = Table(r.LANE)
    capsules = Table(CAPSULE)
    district = Table("i8")  # of each lane that is not a path
    first_kin = Table("i8")
    kin = Table("i4")
    # Per lane, about its relation to the lane that is being searched, if `about` names that lane.
    # Where their directions' cosine is over `apart_from`, another rule keeps their traffic apart.
    notes = Table([("about", "i4"), ("latest", "i4"), ("apart_from", "f4")])
    overlaps = Table(OVERLAP)


@jit.inner
def _note(found: _Search, lane: int, about: int, in_file: bool) -> None:
    """Notes at which angles another rule keeps two lanes' traffic apart.

    Queueing does along a route, but not where the route folds back on itself.
    """
    note, mine, theirs = found.notes[lane], found.lanes[about], found.lanes[lane]
    note.about, note.latest, note.apart_from = about, -1, NEVER
    if (mine.way_class == WATER) != (theirs.way_class == WATER) or mine.twin == lane:
        note.apart_from = ALWAYS
    elif in_file:
        note.apart_from = FOLDED_COS if (mine.flags | theirs.flags) & CONNECTOR else IN_LINE_COS
    elif mine.flags & CONNECTOR and (mine.before == theirs.before or mine.after == theirs.after):
        note.apart_from = FOLDED_COS


@jit.inner
def _loops(found: _Search, a: Row, b: Row) -> bool:
    """Whether two capsules of lanes that queue together are too far apart in the queue to be kept apart."""
    mine, theirs = found.lanes[a.lane], found.lanes[b.lane]
    if a.lane == b.lane or (mine.flags & CONNECTOR and mine.before == theirs.before):
        apart = max(a.s0 - b.s1, b.s0 - a.s1)
    elif mine.flags & CONNECTOR and mine.after == theirs.after:
        apart = max(a.s0 - b.s1 + theirs.length - mine.length, b.s0 - a.s1 + mine.length - theirs.length)
    else:
        apart = min(mine.length - a.s1 + b.s0, theirs.length - b.s1 + a.s0)
    return apart > NEXT_IN_QUEUE


@jit.inner
def _gap(start: float, change: float) -> float:
    """How near to zero a value comes as it changes by so much. It is negative if it passes zero."""
    return abs(start + change / 2) - abs(change / 2)


@jit.inner
def _kind(found: _Search, a: Row, b: Row, cos: float) -> int:
    mine, theirs = found.lanes[a.lane], found.lanes[b.lane]
    a_drives, b_drives = mine.way_class == ROAD, theirs.way_class == ROAD
    # A tram on single track may turn back, and would then face the cars that had queued with it.
    queues = (a_drives or b_drives) and mine.twin == NONE and theirs.twin == NONE
    if (mine.flags | theirs.flags) & LIGHT_RAIL and cos > SAME_WAY_COS and queues:
        return SHARES
    return CROSSES_IF_LARGE if (a.large & a_drives) | (b.large & b_drives) else CROSSES


@jit.inner
def _tilt(capsule: Row, share: float) -> float:
    """How much more headroom a steep piece of lane needs, where a share of it overlaps another."""
    return max(abs(capsule.y1 - capsule.y0) / capsule.span - EASY_GRADE, 0.0) * (
        share * capsule.span / 2 + HALF_BODY
    )


@jit.inner
def _covers(start: float, end: float, capsule: Row) -> bool:
    """Whether a part of a lane holds the whole of a capsule, as `_record` would round it."""
    whole = np.float64(capsule.span) * (1 / np.float64(capsule.span))
    return (start <= capsule.s0) & (np.float32(capsule.s0 + (capsule.s1 - capsule.s0) * whole) <= end)


@jit.inner
def _record(found: _Search, count: int, a: Row, b: Row) -> int:
    cos, note = a.dx * b.dx + a.dz * b.dz, found.notes[b.lane]
    kind, index = _kind(found, a, b, cos), note.latest
    if index >= 0:  # in a junction, many pairs can add nothing to the overlap that their neighbours made
        old = found.overlaps[index]
        is_same = (old.kind == kind) & (not old.parallel or abs(cos) > SAME_WAY_COS)
        if is_same & _covers(old.a0, old.a1, a) & _covers(old.b0, old.b1, b):
            return count
    reach = a.radius + b.radius
    a0, a1 = within(a.x, a.z, a.dx, a.dz, a.span, b, reach)
    b0, b1 = within(b.x, b.z, b.dx, b.dz, b.span, a, reach)
    if a0 > a1 or b0 > b1:
        return count
    per_a, per_b = 1 / np.float64(a.span), 1 / np.float64(b.span)
    a0, a1, b0, b1 = a0 * per_a, a1 * per_a, b0 * per_b, b1 * per_b
    spare = abs(a.y0 + (a.y1 - a.y0) * (a0 + a1) / 2 - b.y0 - (b.y1 - b.y0) * (b0 + b1) / 2) - HEADROOM
    if spare > 0 and spare > _tilt(a, a1 - a0) + _tilt(b, b1 - b0):
        return count
    a0, a1 = a.s0 + (a.s1 - a.s0) * a0, a.s0 + (a.s1 - a.s0) * a1
    b0, b1 = b.s0 + (b.s1 - b.s0) * b0, b.s0 + (b.s1 - b.s0) * b1
    for _ in range(RECENT):
        if index < 0:
            break
        old = found.overlaps[index]
        if (old.kind == kind) & (a0 <= old.a1 + JOIN) & (b0 <= old.b1 + JOIN) & (b1 >= old.b0 - JOIN):
            old.a0, old.a1, old.b0, old.b1 = (
                min(old.a0, a0),
                max(old.a1, a1),
                min(old.b0, b0),
                max(old.b1, b1),
            )
            old.parallel &= abs(cos) > SAME_WAY_COS
            return count
        index = old.earlier
    new = found.overlaps[count]
    new.a, new.b, new.a0, new.a1, new.b0, new.b1 = a.lane, b.lane, a0, a1, b0, b1
    new.kind, new.parallel, new.earlier, note.latest = kind, abs(cos) > SAME_WAY_COS, note.latest, count
    return count + 1


@jit.inner
def _candidates(found: _Search, grid: Grid, index: int) -> int:
    """Narrows the grid's finds to the later capsules that may touch this one, and counts them."""
    count, a = 0, found.capsules[index]
    x, z, dx, dz, span, radius, end, lane = a.x, a.z, a.dx, a.dz, a.span, a.radius, a.s1, a.lane
    for place in range(search(grid, grid.boxes[index], index)):
        other = grid.found[place]
        b = found.capsules[other]
        queued = (lane == b.lane) & (dx * b.dx + dz * b.dz > FOLDED_COS) & (b.s0 - end < SELF_APART)
        # The oncoming lane and the sidewalk mostly lie wholly to one side.
        off_x, off_z, sin = b.x - x, b.z - z, b.dz * dx - b.dx * dz
        aside = _gap(off_z * dx - off_x * dz, sin * b.span) > radius + b.radius
        aside |= _gap(off_z * b.dx - off_x * b.dz, sin * span) > radius + b.radius
        grid.found[count] = other
        count += not (queued | aside)
    return count


@jit.entry
def _find(found: _Search, grid: Grid, district: int) -> int:
    count, lane = 0, -1
    for index in range(len(found.capsules)):
        a = found.capsules[index]
        if a.lane >= len(found.district):  # paths come last, and walkers keep clear by themselves
            break
        if found.district[a.lane] != district:
            continue
        if a.lane != lane:
            lane = a.lane
            for kin in range(found.first_kin[lane], found.first_kin[lane + 1]):
                if found.kin[kin] != lane:
                    _note(found, found.kin[kin], lane, True)
        for place in range(_candidates(found, grid, index)):
            b = found.capsules[grid.found[place]]
            if found.notes[b.lane].about != lane:
                _note(found, b.lane, lane, False)
            apart_from = found.notes[b.lane].apart_from
            if a.dx * b.dx + a.dz * b.dz <= apart_from or (apart_from != ALWAYS and _loops(found, a, b)):
                count = _record(found, count, a, b)
            if count == len(found.overlaps):
                return count
    return count


def find_overlaps(
    lanes: Array, points: Array, following: Array, design_vehicles: DesignVehicles, budget: Budget
) -> Array:
    """Lists each overlap of two swept paths once, with the lower lane as `a`."""
    districts, (first_kin, kin) = side_by_side(
        partial(find_districts, lanes, points, design_vehicles),
        partial(_in_file, lanes[: r.count_driven(lanes)], following),
    )
    totals: list[int] = []

    idle: list[tuple[Sweeper, _Search]] = []  # memory to use again, as fresh pages are dear

    def workspace() -> tuple[Sweeper, _Search]:
        with suppress(IndexError):
            return idle.pop()
        room = USUAL_CAPSULES * len(points) // districts.size + 1
        found = _Search(lanes=lanes, district=districts.own, first_kin=first_kin, kin=kin)
        _make_room(found, USUAL_OVERLAPS * len(first_kin) // districts.size + 1)
        return Sweeper(lanes, points, design_vehicles, districts.near, room), found

    def search_district(district: int) -> Array:
        sweeper, found = workspace()
        found.capsules, boxes = sweeper.swept(district)
        grid = grid_of(boxes)
        while (count := _find(found, grid, district)) == len(found.overlaps):
            budget.check_overlaps(sum(totals) + count)
            _make_room(found, 4 * count)
        totals.append(count)
        budget.check_overlaps(sum(totals))
        overlaps = copied(found.overlaps[:count])
        idle.append((sweeper, found))
        return overlaps

    parts = shared(search_district, range(districts.size))
    if len(parts) == 1:
        return parts[0]
    idle.clear()
    release_memory(len(points))
    overlaps = joined_tables(*parts)
    del parts
    return overlaps.take(grouped(overlaps["a"])[1])


def _make_room(found: _Search, overlaps: int) -> None:
    """Also forgets the notes. Those from another district may stay, as they are about other lanes."""
    found.overlaps = np.empty(overlaps, OVERLAP)
    found.notes = np.full(3 * len(found.lanes), NONE, np.int32).view(found.notes.dtype)


def _in_file(lanes: Array, following: Array) -> tuple[Array, Array]:
    """For each lane, the later ones in the table that are just ahead of it or behind it on some route."""
    length, first, counts = (lanes[name].copy() for name in ("length", "first_next", "next_count"))
    a = b = np.arange(len(lanes))
    between, found = np.zeros(len(a)), [(a[:0], b[:0])]
    while len(a):
        row = np.repeat(np.arange(len(a)), counts[b])
        a, b = a[row], following[ranges(first[b], counts[b])].astype(np.int64)
        found.append((np.minimum(a, b), np.maximum(a, b)))
        between = between[row] + np.maximum(length[b], 1.0)
        onward = np.flatnonzero(between < IN_FILE)
        if len(onward) > USUAL_ROUTES * len(lanes):  # in a tangle of short lanes they multiply at every step
            onward = onward[group_argmin(numbered(a[onward] * len(lanes) + b[onward])[1], between[onward])]
        a, b, between = a[onward], b[onward], between[onward]
    a, b = (np.concatenate(column) for column in zip(*found, strict=True))
    first, order = grouped(a, len(lanes))
    return first, b.astype(np.int32)[order]
