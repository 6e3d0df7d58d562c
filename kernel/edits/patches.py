"""Finds what an edit does to a graph, from a build of the ways in a window around it.

Lanes near the window's rim come out wrong, as their neighbours are missing. So a patch is the lanes that
differ from the graph's at the edit, and those that differ and are tied to them, and so on. Everything that a
patch names is then the same on both sides of the seam. If the ties reach the rim, the window is made larger.
"""

from collections.abc import Callable
from itertools import count

import numpy as np
from attrs import frozen

from lanelife.kernel.arrays import Array, among, group_any, hash_rows, starts
from lanelife.kernel.edits.cells import NO_CELLS, cells_at, union, widened
from lanelife.kernel.edits.changes import EditedNetwork
from lanelife.kernel.edits.excerpts import Excerpt
from lanelife.kernel.edits.lights import keep_signal_timing
from lanelife.kernel.edits.splicing import Patch, lanes_within
from lanelife.kernel.graph import records as r
from lanelife.kernel.graph.boundary_context import BoundaryContext
from lanelife.kernel.graph.build import LaneGraph, build_graph
from lanelife.kernel.graph.connectivity import components
from lanelife.kernel.graph.grouping import numbered
from lanelife.kernel.graph.ways.boundary import is_outermost
from lanelife.kernel.jit import decoded

FOCUS_CELLS = 2  # how far from itself a way, a light or a station changes lanes that it does not touch
MARGIN_CELLS = 2  # with less, every other edit needs a second build
_LEADING_ON = r.CLOSED | r.LARGE


@frozen(eq=False)
class _Window:
    settled: Array  # the area in which every lane will have all its neighbours whole
    interior: Array
    area: Array
    old: Excerpt  # the graph's lanes in it


def find_patch(
    graph: LaneGraph, network: EditedNetwork, touched: Array, credit: int
) -> tuple[Patch, int] | None:
    """Finds the patch for an edit that touched some cells, and how many lanes it built to do so.

    Gives None if that would be more than `credit`.
    """
    focus, wanted, spent = widened(touched, FOCUS_CELLS), touched, 0
    for attempt in count():
        window = _window(graph, widened(wanted, MARGIN_CELLS << attempt))
        old = window.old
        if spent + len(old.index) >= credit:
            break
        pinned = _leaves(old, window.settled)
        part, drawn = network.within(window.area)
        built = build_graph(
            part,
            graph.design_vehicles,
            drawn,
            BoundaryContext(
                network.outline, old.keys[pinned], old.lanes["flags"][pinned], old.lanes["barred"][pinned]
            ),
        )
        keep_signal_timing(built, old)
        new = Excerpt(built, np.arange(len(built.lanes)))
        spent += max(len(new.index), len(old.index))
        pairing = _Pairing(old, new)
        changed, unsure = _compare(pairing, window.interior, focus, pinned)
        if not unsure.any():
            was, now = pairing.split(changed)
            return Patch(Excerpt(built, np.flatnonzero(now)), old.index[was], old), spent
        doubtful = zip((old, new), pairing.split(changed | unsure), strict=True)
        wanted = union(wanted, *(side.cells[1][chosen[side.cells[0]]] for side, chosen in doubtful))
    return None


def enclosed_ends(graph: LaneGraph, before: EditedNetwork, after: EditedNetwork) -> Array:
    """The cells of the ends that were at the map's edge, and now have ways beyond them, however far off."""
    lanes = graph.lanes.take(np.flatnonzero(graph.lanes["flags"] & (r.ENTRY | r.EXIT)))
    first, last = lanes["first_point"], lanes["first_point"] + lanes["point_count"] - 1
    rows = np.r_[first[lanes["flags"] & r.ENTRY != 0], last[lanes["flags"] & r.EXIT != 0]]
    ends = decoded(graph.points.take(rows))
    places = np.column_stack([ends["x"], ends["z"]])
    return cells_at(*places[is_outermost(places, before.outline) & ~is_outermost(places, after.outline)].T)


def build_indexes(graph: LaneGraph, network: EditedNetwork) -> None:
    """Makes the indexes that a first edit would otherwise have to."""
    lanes_within(graph, NO_CELLS)
    network.within(NO_CELLS)
    graph.find(np.zeros(0, np.uint64))


def _window(graph: LaneGraph, wanted: Array) -> _Window:
    def with_whole_lanes(area: Array) -> Array:
        return union(area, Excerpt(graph, lanes_within(graph, area)).cells[1])

    settled = with_whole_lanes(wanted)
    interior = with_whole_lanes(widened(settled))
    area = widened(interior, 2)
    return _Window(settled, interior, area, Excerpt(graph, lanes_within(graph, area)))


def _leaves(lanes: Excerpt, area: Array) -> Array:
    owner, cells = lanes.cells
    return group_any(owner, ~among(cells, area), len(lanes.index))


def _enters(lanes: Excerpt, area: Array) -> Array:
    owner, cells = lanes.cells
    return group_any(owner, among(cells, area), len(lanes.index))


class _Pairing:
    """One number for each key in two excerpts, and for each other lane and junction that they name."""

    def __init__(self, old: Excerpt, new: Excerpt) -> None:
        self.sides = old, new
        parts = [old.keys, new.keys, old.references[1], new.references[1]]
        found, numbers = numbered(np.concatenate(parts).view(np.int64))
        self.old, self.new, *named = np.split(numbers, starts(np.array(list(map(len, parts))))[1:-1])
        self.size = len(found)
        self.ties = np.r_[self.old[old.references[0]], self.new[new.references[0]]], np.concatenate(named)
        self.is_junction = among(
            found.view(np.uint64), np.sort(np.r_[old.junction_fingerprints, new.junction_fingerprints])
        )

    def split(self, values: Array) -> tuple[Array, Array]:
        return values[self.old], values[self.new]

    def either(self, test: Callable[[Excerpt], Array]) -> Array:
        return group_any(np.r_[self.old, self.new], np.concatenate(list(map(test, self.sides))), self.size)

    def paired(self, value: Callable[[Excerpt], Array]) -> Array:
        """A value before and after, which is zero where there is no such lane."""
        both = np.zeros((2, self.size), np.uint64)
        both[0, self.old], both[1, self.new] = map(value, self.sides)
        return both


def _compare(lanes: _Pairing, interior: Array, focus: Array, pinned: Array) -> tuple[Array, Array]:
    """Which lanes the edit changes, and which ones the window cannot be sure about."""
    fingerprints, (a, b) = lanes.paired(lambda side: side.fingerprints), lanes.ties
    differs = fingerprints[0] != fingerprints[1]
    at_rim = differs & lanes.either(lambda side: _leaves(side, interior))
    seeds = differs & lanes.either(lambda side: _enters(side, focus))
    tied = differs[a] & (differs | lanes.is_junction)[b]
    changed = _spread(seeds, a[tied], b[tied], at_rim)
    # Whether a lane leads on depends on the next one, so a pinned lane may have been right only before.
    leads = lanes.paired(_leading_on)
    flipped = changed & fingerprints.all(axis=0) & (leads[0] != leads[1])
    doubted = group_any(a, flipped[b], lanes.size) | group_any(b, flipped[a], lanes.size)
    return changed, changed & at_rim | doubted & group_any(lanes.old, pinned, lanes.size)


def _leading_on(side: Excerpt) -> Array:
    """For each lane, a number that differs if other traffic can go on from it."""
    lanes = side.lanes
    return hash_rows(lanes["flags"] & _LEADING_ON, lanes["barred"]) * (lanes["way_class"] != r.PATH)


def _spread(seeds: Array, a: Array, b: Array, barriers: Array) -> Array:
    """The seeds and all that is tied to them, up to and including the barriers."""
    inner = ~barriers[a] & ~barriers[b]
    group = components(a[inner], b[inner], len(seeds))
    reached = group_any(group, seeds, len(seeds))[group]
    spreads = reached & ~barriers
    reached[b[spreads[a]]] = reached[a[spreads[b]]] = True
    return reached
