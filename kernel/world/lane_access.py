"""Works out which of a catalog's types may use which of a graph's lanes, and how many metres those are."""

from typing import NamedTuple

import numpy as np

from lanelife.kernel.arrays import Array, aligned_zeros, starts
from lanelife.kernel.catalog import AgentClass, AgentType, Catalog
from lanelife.kernel.edits.cells import CLASS_STRIDE
from lanelife.kernel.edits.splicing import SplicedGraph
from lanelife.kernel.graph import records as r
from lanelife.kernel.graph.build import LaneGraph
from lanelife.kernel.graph.cores import shared
from lanelife.kernel.graph.indexing import add_up_lengths

_KEPT = "usage"


class _Spawning(NamedTuple):
    """Where a class spawns: the subclasses are those of light rail, then those of everything else."""

    way_class: int
    on_light: tuple[bool, ...]
    on_others: tuple[bool, ...]


class Usage(NamedTuple):
    """Which types may use which lanes, and where each class can spawn."""

    catalog: Catalog
    uses: Array  # by type, then subclass
    classes: list[_Spawning]
    firsts: list[int]  # where each class's totals start, less its first piece
    metres: Array  # for each class, a running total over the pieces that it can spawn on


def _uses_table(catalog: Catalog, graph: LaneGraph) -> Array:
    classes = {each.name: each for each in catalog.classes}
    return np.array(
        [_uses(classes[t.agent_class], t, name) for t in catalog.types for name in graph.subclasses]
    )


def usage_of(catalog: Catalog, graph: LaneGraph) -> Usage:
    """The usage of a graph by a catalog.

    The graph keeps the latest, so that it can be worked out off the tick.
    """
    kept = graph.derived.get(_KEPT)
    if kept and kept.catalog is catalog:
        return kept
    usage = _unmeasured(catalog, graph)
    if kept and kept.classes == usage.classes:
        usage = usage._replace(metres=kept.metres)
    else:

        def measure(row: int) -> None:
            low, high = _pieces_of(graph, usage.classes[row])
            _add_up(
                graph, usage.classes[row], graph.pieces[low:high], usage.metres[usage.firsts[row] + low :]
            )

        shared(measure, range(len(usage.classes)))
    graph.derived[_KEPT] = usage
    return usage


def carry_usage(catalog: Catalog, before: LaneGraph, after: SplicedGraph) -> None:
    """Updates the usage after a splice.

    Only its bands are measured again; lengths are on a grid, so the sums are exact.
    """
    old, new = usage_of(catalog, before), _unmeasured(catalog, after)
    for own, old_first, new_first in zip(new.classes, old.firsts, new.firsts, strict=True):
        (start, end), (new_start, new_end) = _pieces_of(before, own), _pieces_of(after, own)
        was, now = (
            old.metres[old_first + start :],
            new.metres[new_first + new_start :][: new_end - new_start + 1],
        )
        low, high, pieces = after.bands.get(own.way_class, (end, end, after.pieces[:0]))
        head, tail = low - start, low - start + len(pieces)
        now[: head + 1] = was[: head + 1]
        _add_up(after, own, pieces, now[head:])
        np.add(was[high - start + 1 : end - start + 1], now[tail] - was[high - start], out=now[tail + 1 :])
    after.derived[_KEPT] = new


def _unmeasured(catalog: Catalog, graph: LaneGraph) -> Usage:
    classes = _spawning(catalog, graph)
    low, high = np.array([_pieces_of(graph, own) for own in classes]).T
    first = starts(high - low + 1)
    return Usage(
        catalog,
        _uses_table(catalog, graph),
        classes,
        (first[:-1] - low).tolist(),
        aligned_zeros(first[-1], float),
    )


def _pieces_of(graph: LaneGraph, own: _Spawning) -> Array:
    return graph.first_piece[
        np.searchsorted(graph.cells, np.array([0, 1]) * CLASS_STRIDE + own.way_class * CLASS_STRIDE)
    ]


def _spawning(catalog: Catalog, graph: LaneGraph) -> list[_Spawning]:
    def spawns_on(own: AgentClass, other_track: str) -> tuple[bool, ...]:
        types = [
            t for t in catalog.types if t.agent_class == own.name and t.weight > 0 and t.track != other_track
        ]
        return tuple(any(_uses(own, each, name) for each in types) for name in graph.subclasses)

    return [
        _Spawning(
            r.WAY_CLASSES.get(own.ways, len(r.WAY_CLASSES)), spawns_on(own, "heavy"), spawns_on(own, "light")
        )
        for own in catalog.classes
    ]


def _uses(own: AgentClass, kind: AgentType, subclass: str) -> bool:
    return subclass not in own.avoid and all(
        subclass in only for only in (own.subclasses, kind.subclasses) if only
    )


def _add_up(graph: LaneGraph, own: _Spawning, pieces: Array, totals: Array) -> None:
    """Runs `totals` on from its first row, by the length of each piece that a type of the class spawns on."""
    many = len(pieces) > len(graph.lanes)  # then it is quicker to ask once for each lane
    lanes = slice(None) if many else pieces["lane"]
    flags, subclass = graph.lanes["flags"][lanes], graph.lanes["subclass"][lanes]
    usable = np.where(
        flags & r.LIGHT_RAIL, np.array(own.on_light)[subclass], np.array(own.on_others)[subclass]
    )
    counted = np.zeros(len(graph.lanes), bool)
    counted[lanes] = usable & (flags & r.CONNECTOR == 0)
    add_up_lengths(pieces, graph.points, counted, totals)
