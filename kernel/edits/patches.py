"""Finds what an edit does to a graph, from a build of the ways in a window around it.

Lanes near the window's rim come out wrong, as their neighbours are missing. So a patch is the lanes that
differ from the graph's at the edit, and those that differ and are tied to them, and so on. Everything that a
patch names is then the same on both sides of the seam. If the ties reach the rim, the window is made larger.
"""

from itertools import count

import numpy as np
from attrs import frozen

from lanelife.kernel.edits.cells import among, union, widened
from lanelife.kernel.edits.changes import Edited
from lanelife.kernel.edits.excerpts import Excerpt
from lanelife.kernel.edits.lights import keep_time
from lanelife.kernel.edits.splicing import Patch, lanes_within
from lanelife.kernel.graph import records as r
from lanelife.kernel.graph.arrays import Array, distinct, group_any
from lanelife.kernel.graph.beyond import Beyond
from lanelife.kernel.graph.build import LaneGraph, build_graph
from lanelife.kernel.graph.chains import components

FOCUS_CELLS = 2  # how far from itself a way, a light or a station changes lanes that it does not touch
_LEADING_ON = r.CLOSED | r.LARGE


@frozen(eq=False)
class _Window:
    settled: Array  # the area in which every lane will have all its neighbours whole
    interior: Array
    area: Array
    old: Excerpt  # the graph's lanes in it


def find_patch(graph: LaneGraph, network: Edited, touched: Array, credit: int) -> tuple[Patch, int] | None:
    """With the number of lanes that were built to find it. None if that would be more than `credit`."""
    focus = widened(touched, FOCUS_CELLS)
    wanted, spent = widened(touched), 0
    for attempt in count():
        window = _window(graph, widened(wanted, 2**attempt // 2))
        if spent + len(window.old.index) > credit:
            break
        pinned = np.flatnonzero(_leaves(window.old, window.settled))
        beyond = Beyond(network.outline, window.old.keys[pinned], window.old.lanes["flags"][pinned])
        part, drawn = network.within(window.area)
        built = build_graph(part, graph.gauges, drawn, beyond)
        keep_time(built, window.old)
        new = Excerpt(built, np.arange(len(built.lanes)))
        spent += max(len(new.index), len(window.old.index))
        changed, unsure = _compare(window, new, focus, np.sort(beyond.keys))
        if not len(unsure):
            lost = window.old.index[among(window.old.keys, changed)]
            return Patch(Excerpt(built, np.flatnonzero(among(new.keys, changed))), lost, window.old), spent
        wanted = union(wanted, *(_area(side, _all_of(changed, unsure)) for side in (window.old, new)))
    return None


def _all_of(*keys: Array) -> Array:
    return distinct(np.concatenate(keys))


def _window(graph: LaneGraph, wanted: Array) -> _Window:
    def with_whole_lanes(area: Array) -> Array:
        return union(area, Excerpt(graph, lanes_within(graph, area)).cells[1])

    settled = with_whole_lanes(wanted)
    interior = with_whole_lanes(widened(settled))
    area = widened(interior, 2)
    return _Window(settled, interior, area, Excerpt(graph, lanes_within(graph, area)))


def _area(lanes: Excerpt, keys: Array) -> Array:
    owner, cells = lanes.cells
    return cells[among(lanes.keys, keys)[owner]]


def _leaves(lanes: Excerpt, area: Array) -> Array:
    owner, cells = lanes.cells
    return group_any(owner, ~among(cells, area), len(lanes.index))


def _enters(lanes: Excerpt, area: Array) -> Array:
    owner, cells = lanes.cells
    return group_any(owner, among(cells, area), len(lanes.index))


def _compare(window: _Window, new: Excerpt, focus: Array, pinned: Array) -> tuple[Array, Array]:
    """The keys of the lanes that the edit changes, and of those about which the window cannot be sure."""
    sides = (window.old, new)
    unlike = [
        ~among(side.prints, np.sort(other.prints)) for side, other in zip(sides, sides[::-1], strict=True)
    ]

    def keys_where(masks: list[Array]) -> Array:
        return _all_of(*(side.keys[a & b] for side, a, b in zip(sides, unlike, masks, strict=True)))

    differing = _all_of(*(side.keys[mask] for side, mask in zip(sides, unlike, strict=True)))
    at_rim = keys_where([_leaves(side, window.interior) for side in sides])
    seeds = keys_where([_enters(side, focus) for side in sides])
    a, b = (np.concatenate(ends) for ends in zip(*(side.references for side in sides), strict=True))
    junctions = _all_of(*(side.junction_prints for side in sides))
    tied = among(a, differing)
    tied[tied] = among(b[tied], differing) | among(b[tied], junctions)
    changed = _spread(seeds, a[tied], b[tied], at_rim)
    # Whether a lane leads on depends on the next one, so a pinned lane may have been right only before.
    flipped = _flipped(window.old, new, changed)
    doubted = _all_of(a[among(b, flipped)], b[among(a, flipped)])
    return changed, _all_of(changed[among(changed, at_rim)], doubted[among(doubted, pinned)])


def _spread(seeds: Array, a: Array, b: Array, barriers: Array) -> Array:
    """The seeds and all that is tied to them, up to and including the barriers."""
    keys = _all_of(seeds, a, b)
    a, b, passable = np.searchsorted(keys, a), np.searchsorted(keys, b), ~among(keys, barriers)
    inner = passable[a] & passable[b]
    group = components(a[inner], b[inner], len(keys))
    reached = group_any(group, among(keys, seeds), len(keys))[group]
    spreads = reached & passable
    reached[b[spreads[a]]] = reached[a[spreads[b]]] = True
    return keys[reached]


def _flipped(old: Excerpt, new: Excerpt, changed: Array) -> Array:
    was = np.flatnonzero(among(old.keys, changed))
    now = new.graph.find(old.keys[was])
    was, now = was[now != r.NONE], now[now != r.NONE]
    flips = (old.lanes["flags"][was] ^ new.lanes["flags"][now]) & _LEADING_ON != 0
    return np.sort(old.keys[was[flips & (old.lanes["way_class"][was] != r.PATH)]])
