"""Reports what a bake made, and what it left out."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from lanelife.kernel.documents.network import Barrier, Network, Way
from lanelife.server.baking.features import Notes
from lanelife.server.baking.geometry.polylines import Indices, flatten, segment_starts, vertex_numbers
from lanelife.server.baking.tags.unused import UNUSED

_JUNCTION_ARMS = 3
_IDS_SHOWN = 3
_LABEL_WIDTH, _LINE_WIDTH = 13, 110


def summarise(network: Network, notes: Notes) -> dict[str, Any]:
    by_class: dict[str, list[Way]] = {}
    for way in network.ways:
        by_class.setdefault(way.way_class, []).append(way)
    graphs = {name: _Graph(ways) for name, ways in by_class.items()}
    return {
        "km": {name: round(float(graph.lengths.sum()) / 1000, 2) for name, graph in graphs.items()},
        "ways": len(network.ways),
        **(graphs.get("road") or _Graph([])).figures(network.barriers),
        **{part: len(getattr(network, part)) for part in _COUNTED},
        "driving_side": network.driving_side,
        "origin": network.origin,
        "attribution": network.attribution,
        "notes": {note: list(dict.fromkeys(ids)) for note, ids in sorted(notes.items())},
    }


_COUNTED = ("signals", "restrictions", "barriers", "stations", "lines", "aerodromes", "buildings", "doors")


def describe(summary: dict[str, Any]) -> str:
    lengths = ", ".join(f"{name} {km:,.1f} km" for name, km in sorted(summary["km"].items()))
    rows = {
        "ways": f"{summary['ways']:,}: {lengths}",
        "junctions": f"{summary['junctions']:,}",
        **{part: f"{summary[part]:,}" for part in _COUNTED if summary[part] or part == "signals"},
        "connected": f"{summary['connected_share']:.1%} of the roads; "
        f"a car can drive to and from {summary['round_trip_share']:.1%}",
        "driving side": summary["driving_side"],
        "attribution": summary["attribution"],
    }
    if "road" not in summary["km"]:
        del rows["connected"]
    lines = [f"{label:<{_LABEL_WIDTH}} {text}" for label, text in rows.items() if text]
    lines += [_note(note, ids) for note, ids in summary["notes"].items() if not note.startswith(UNUSED)]
    lines += _unused_tags(summary["notes"])
    # Ids and credits come from the file, and must not steer the terminal.
    return "\n".join("".join(char if char.isprintable() else "?" for char in line) for line in lines)


def _note(note: str, ids: list[str]) -> str:
    if not ids:
        return note
    return f"{note}: {len(ids):,} ({', '.join(ids[:_IDS_SHOWN])}{', ...' * (len(ids) > _IDS_SHOWN)})"


def _unused_tags(notes: Notes) -> list[str]:
    """Lists the traffic tags that were met and not used, the commonest first."""
    counts = {note.removeprefix(UNUSED): len(ids) for note, ids in notes.items() if note.startswith(UNUSED)}
    listed = ", ".join(f"{tag} ({counts[tag]:,})" for tag in sorted(counts, key=lambda tag: -counts[tag]))
    text = f"traffic tags not used: {listed}" if counts else ""
    return textwrap.wrap(text, _LINE_WIDTH, subsequent_indent="  ", break_on_hyphens=False)


class _Graph:
    def __init__(self, ways: list[Way]) -> None:
        points, owners = flatten([way.points[:, :: way.points.shape[1] - 1] for way in ways])
        starts, numbers = segment_starts(owners), vertex_numbers(points)
        self.lengths = np.hypot(*(points[starts + 1] - points[starts]).T)
        self._tails, self._heads = numbers[starts], numbers[starts + 1]
        self._ways, self._points, self._numbers, self._owners = ways, points, numbers, owners[starts]

    def figures(self, barriers: Sequence[Barrier]) -> dict[str, Any]:
        """How many junctions there are, and how much of the roads is joined, and how much for a car."""
        arms = np.bincount(np.concatenate([self._tails, self._heads]))
        driven = np.array([way.car_directions for way in self._ways], bool).reshape(-1, 2)[self._owners].T
        shut = np.isin(self._points[:, 0] + 1j * self._points[:, 1], [complex(*each.at) for each in barriers])
        # At a barrier, each segment gets an end of its own.
        ends = np.array([self._tails, self._heads])
        at_barrier = np.isin(ends, self._numbers[shut])
        cut = np.where(at_barrier, len(arms) + np.cumsum(at_barrier).reshape(ends.shape), ends)
        return {
            "junctions": int((arms >= _JUNCTION_ARMS).sum()),
            "connected_share": self._largest_share("weak", ends, np.ones_like(driven)),
            "round_trip_share": self._largest_share("strong", cut, driven),
        }

    def _largest_share(self, connection: str, ends: Indices, driven: Any) -> float:
        """The largest component's share of the segments that are driven, forwards or backwards."""
        lengths = self.lengths * driven.any(axis=0)
        if not lengths.any():
            return 0.0
        count, tails, heads = ends.max() + 1, ends[driven], ends[::-1][driven]
        graph = sparse.csr_matrix((np.ones(len(tails)), (tails, heads)), (count, count))
        start, end = connected_components(graph, connection=connection)[1][ends]
        return round(float(np.bincount(start, lengths * (start == end)).max() / lengths.sum()), 4)
