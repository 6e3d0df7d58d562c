"""Where the traffic of two lanes would touch, found from their swept shapes and not from topology."""

import numpy as np

from lanelife.kernel.graph import records as r
from lanelife.kernel.graph.arrays import Array, blocks, expand, stable_order, starts
from lanelife.kernel.graph.memory import release_memory
from lanelife.kernel.graph.nearby import binned, boxes_touch, bucket, cell_span, is_first_shared_cell, jit
from lanelife.kernel.graph.records import (
    CONNECTOR,
    CROSSES,
    CROSSES_IF_LARGE,
    LIGHT_RAIL,
    PATH,
    ROAD,
    SHARES,
    WATER,
)
from lanelife.kernel.graph.sweeps import CAPSULE, within
from lanelife.kernel.jit import Row, Table, Tables

HEADROOM = 3.2
IN_FILE = 12.0  # lanes this near each other along a route are kept apart by queueing
SELF_APART = 30.0  # a lane that loops may cross itself
SAME_WAY_COS, FOLDED_COS = 0.8, -0.5
JOIN = 1.0  # pieces of one conflict that lie this close are one

MEETING = np.dtype(
    [
        *[(name, "i4") for name in ("a", "b", "earlier")],
        *[(name, "f4") for name in ("a0", "a1", "b0", "b1")],
        ("kind", "u1"),
        ("parallel", "?"),  # all along it
    ],
    align=True,
)
_STRANGER, _SAME_WAY, _QUEUED, _ONE_TRACK = range(4)


class _Search(Tables):
    lanes = Table(r.LANE)
    capsules = Table(CAPSULE)
    first_item = Table("i8")
    items = Table("i4")
    # Per lane, about its relation to the lane that is being searched, if `about` names that lane.
    notes = Table([("about", "i4"), ("latest", "i4"), ("kin", "u1"), ("way_class", "u1")])
    meetings = Table(MEETING)


@jit.inner
def _note(search: _Search, lane: int, about: int) -> Row:
    note = search.notes[lane]
    if note.about != about:
        note.about, note.latest, note.kin = about, -1, _STRANGER
    return note


@jit.inner
def _record(search: _Search, count: int, a: Row, b: Row, note: Row) -> int:
    reach = a.radius + b.radius
    a0, a1 = within(a.x, a.z, a.dx, a.dz, a.span, b, reach)
    if a0 > a1:
        return count
    b0, b1 = within(b.x, b.z, b.dx, b.dz, b.span, a, reach)
    if b0 > b1:
        return count
    rise = a.y0 + (a.y1 - a.y0) * (a0 + a1) / 2 / a.span - b.y0 - (b.y1 - b.y0) * (b0 + b1) / 2 / b.span
    if abs(rise) > HEADROOM:
        return count
    cos = a.dx * b.dx + a.dz * b.dz
    a0, a1 = a.s0 + (a.s1 - a.s0) * a0 / a.span, a.s0 + (a.s1 - a.s0) * a1 / a.span
    b0, b1 = b.s0 + (b.s1 - b.s0) * b0 / b.span, b.s0 + (b.s1 - b.s0) * b1 / b.span
    mine, theirs = search.lanes[a.lane], search.lanes[b.lane]
    on_roads = (mine.way_class == ROAD, theirs.way_class == ROAD)
    kind = CROSSES_IF_LARGE if (a.large and on_roads[0]) or (b.large and on_roads[1]) else CROSSES
    if cos > SAME_WAY_COS and (mine.flags | theirs.flags) & LIGHT_RAIL and (on_roads[0] or on_roads[1]):
        kind = SHARES
    index = note.latest
    while index >= 0:
        old = search.meetings[index]
        if old.kind == kind and a0 <= old.a1 + JOIN and b0 <= old.b1 + JOIN and b1 >= old.b0 - JOIN:
            old.a0, old.a1, old.b0, old.b1 = (
                min(old.a0, a0),
                max(old.a1, a1),
                min(old.b0, b0),
                max(old.b1, b1),
            )
            old.parallel &= abs(cos) > SAME_WAY_COS
            return count
        index = old.earlier
    new = search.meetings[count]
    new.a, new.b, new.a0, new.a1, new.b0, new.b1 = a.lane, b.lane, a0, a1, b0, b1
    new.kind, new.parallel, new.earlier, note.latest = kind, abs(cos) > SAME_WAY_COS, note.latest, count
    return count + 1


@jit.inner
def _keep_apart_anyway(a: Row, b: Row, kin: int) -> bool:
    """Queueing keeps bodies apart along a route, but not where the route folds back on itself."""
    cos = a.dx * b.dx + a.dz * b.dz
    if a.lane == b.lane:
        return cos > FOLDED_COS and b.s0 - a.s1 < SELF_APART
    return kin == _ONE_TRACK or (kin == _QUEUED and cos > FOLDED_COS) or (kin == _SAME_WAY and cos > 0.5)


@jit.entry
def _meet(search: _Search, boxes: Array, owner: Array, side: int, first_kin: Array, kin: Array) -> int:
    count, current = 0, -1
    for i in range(len(boxes)):
        lane = owner[i]
        way_class = search.notes[lane].way_class
        if way_class == PATH:  # paths come last, and walkers keep clear of each other by themselves
            break
        if lane != current:
            current = lane
            for k in range(first_kin[lane], first_kin[lane + 1]):
                _note(search, kin[k, 0], lane).kin = kin[k, 1]
        for row in cell_span(boxes[i, 1], boxes[i, 3]):
            for column in cell_span(boxes[i, 0], boxes[i, 2]):
                at = bucket(column, row, side)
                for item in range(search.first_item[at + 1] - 1, search.first_item[at] - 1, -1):
                    j = search.items[item]
                    if j <= i:
                        break
                    if not boxes_touch(boxes, i, boxes, j) or not is_first_shared_cell(
                        boxes, i, boxes, j, column, row
                    ):
                        continue
                    note, a, b = _note(search, owner[j], lane), search.capsules[i], search.capsules[j]
                    if (way_class == WATER) != (note.way_class == WATER) or _keep_apart_anyway(
                        a, b, note.kin
                    ):
                        continue
                    count = _record(search, count, a, b, note)
                    if count == len(search.meetings):
                        return count
    return count


def find_meetings(lanes: Array, following: Array, capsules: Array) -> Array:
    """Each pair of overlapping sweeps once, with the lower lane as `a`."""
    kin, boxes = _kin(lanes, following), np.empty((len(capsules), 4))
    release_memory()
    for some in blocks(len(capsules)):
        block = capsules[some]
        for column, axis in enumerate("xz"):
            start, end = block[axis], block[axis] + block[f"d{axis}"] * block["span"]
            boxes[some, column] = np.minimum(start, end) - block["radius"]
            boxes[some, column + 2] = np.maximum(start, end) + block["radius"]
    side, first_item, items = binned(boxes)
    search = _Search(lanes=lanes, capsules=capsules, first_item=first_item, items=items)
    owner, room = capsules["lane"].copy(), 12 * len(lanes) + 16
    while True:
        search.meetings, search.notes = np.zeros(room, MEETING), np.zeros(len(lanes), search.notes.dtype)
        search.notes["about"], search.notes["way_class"] = -1, lanes["way_class"]
        count = _meet(search, boxes, owner, side, *kin)
        if count < room:
            return search.meetings[:count]
        room *= 4


def _kin(lanes: Array, following: Array) -> tuple[Array, Array]:
    """For each lane, the others whose traffic it queues with, or takes turns with by another rule."""
    is_connector, length = lanes["flags"] & CONNECTOR != 0, lanes["length"]
    a = b = np.flatnonzero(lanes["way_class"] != PATH)
    between, found = -length[a], []
    while len(a):
        row, place = expand(lanes["next_count"][b])
        a, between, b = (
            a[row],
            (between + np.maximum(length[b], 1.0))[row],
            following[lanes["first_next"][b][row] + place],
        )
        a, b, between = (column[between < IN_FILE] for column in (a, b, between))
        found.append((a, b, np.where(is_connector[a] | is_connector[b], _QUEUED, _SAME_WAY)))
    connector = np.flatnonzero(is_connector)
    for end in ("before", "after"):
        order = connector[np.argsort(lanes[end][connector], kind="stable")]
        counts = np.bincount(lanes[end][order], minlength=len(lanes))
        row, place = expand(counts[lanes[end][order]])
        found.append(
            (order[row], order[starts(counts)[lanes[end][order[row]]] + place], np.full(len(row), _QUEUED))
        )
    track = np.flatnonzero((lanes["twin"] >= 0) & (lanes["way_class"] != PATH) & ~is_connector)
    found.append((track, lanes["twin"][track], np.full(len(track), _ONE_TRACK)))
    a, b, kind = (np.concatenate(column) for column in zip(*found, strict=True))
    a, b = np.minimum(a, b), np.maximum(a, b)
    order = stable_order(a)
    return starts(np.bincount(a, minlength=len(lanes))), np.stack([b[order], kind[order]], axis=1)


def conflict_table(lanes: Array, meetings: Array) -> tuple[Array, Array]:
    """Each lane's conflicts in order, and the lane of each. Paths are swept one way, and mirrored here."""
    mirrored = meetings.compress((lanes["way_class"] == PATH)[meetings["b"]])
    length = lanes["length"][mirrored["b"]]
    mirrored["b"], mirrored["b0"], mirrored["b1"] = (
        lanes["twin"][mirrored["b"]],
        length - mirrored["b1"],
        length - mirrored["b0"],
    )
    m = np.concatenate([meetings, mirrored])
    lane, start = np.r_[m["a"], m["b"]], np.r_[m["a0"], m["b0"]]
    order = np.argsort(lane.astype(np.int64) << 32 | np.maximum(start, 0).view(np.int32), kind="stable")
    table = np.zeros(len(lane), r.CONFLICT)
    table["start"], table["signal"] = start[order], r.NONE
    for name, mine, theirs in (
        ("end", "a1", "b1"),
        ("other", "b", "a"),
        ("other_start", "b0", "a0"),
        ("other_end", "b1", "a1"),
        ("kind", "kind", "kind"),
    ):
        table[name] = np.r_[m[mine], m[theirs]][order]
    return table, lane[order]
