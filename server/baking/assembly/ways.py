"""Makes a network's ways from a map's lines, and its turn restrictions from the ways that they name."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from attrs import fields

from lanelife.kernel.documents.network import PARKED_STREETS, Point, Restriction, Way
from lanelife.server.baking.features import TOO_SHORT, Line, Notes, Place, Turn
from lanelife.server.baking.geometry.bounds import Box
from lanelife.server.baking.geometry.polylines import clip, flatten, unflatten, without_repeats
from lanelife.server.baking.geometry.projection import METRES_PER_DEGREE, Projection
from lanelife.server.baking.tags.ways import Style

PIECE_MARK = "#"
_DEFAULTS = [(each.name, each.default) for each in fields(Way)[fields(Way).index(fields(Way).name) + 1 :]]
_LANE, _NARROW_LANE, _TRACK_WIDTH = 3.3, 3.0, 3.0
_GAP = 0.5 / METRES_PER_DEGREE  # on each side of a barrier across a path


def crop(lines: Sequence[Line], area: Box) -> list[Line]:
    pieces = clip([line.points for line in lines], area)
    return [lines[index]._replace(points=piece) for index, piece in pieces]


def cut_paths(lines: list[Line], places: Sequence[Place]) -> list[Line]:
    """Leaves a gap in each path where a barrier stops walkers."""
    shut = [complex(*place.at) for place in places if place.kind == "foot_barrier"]
    paths = [index for index, line in enumerate(lines) if line.style.way_class == "path"] if shut else []
    points, owners = flatten([lines[index].points for index in paths])
    at_barrier = np.isin(points[:, 0] + 1j * points[:, 1], shut)
    pieces: dict[int, list[Line]] = {}
    for owner in np.unique(owners[at_barrier]).tolist():
        line, marked = lines[paths[owner]], at_barrier[slice(*np.searchsorted(owners, (owner, owner + 1)))]
        for start, end in pairwise(sorted({0, len(marked) - 1, *np.flatnonzero(marked).tolist()})):
            piece = line.points[start : end + 1].copy()
            for tip, inner, is_shut in ((0, 1, marked[start]), (-1, -2, marked[end])):
                step = piece[inner] - piece[tip]
                piece[tip] += step * is_shut * _GAP / max(np.hypot(*step), 3 * _GAP)
            pieces.setdefault(paths[owner], []).append(line._replace(points=piece))
    return (
        [piece for index, line in enumerate(lines) for piece in pieces.get(index, (line,))]
        if pieces
        else lines
    )


def make_ways(lines: Sequence[Line], projection: Projection, notes: Notes) -> list[Way]:
    degrees, owners = flatten([line.points for line in lines])
    placed = unflatten(*without_repeats(projection.place(degrees), owners), len(lines))
    kept = [(line, points) for line, points in zip(lines, placed, strict=True) if len(points) > 1]
    for source_id in sorted({line.id for line in lines} - {line.id for line, _ in kept}):
        notes[TOO_SHORT].append(source_id)
    ids = unique_ids([line.id for line, _ in kept])
    rests = {style: _in_order(style) for style in {line.style for line, _ in kept}}
    return [
        Way(
            line.style.way_class,
            points,
            way_id,
            line.style.fields.get("subclass"),
            line.name,
            *rests[line.style],
        )
        for way_id, (line, points) in zip(ids, kept, strict=True)
    ]


def _in_order(style: Style) -> tuple[Any, ...]:
    """The arguments of a Way that come after its name. So many keywords would take twice as long."""
    return tuple(style.fields.get(name, default) for name, default in _DEFAULTS)


def half_width(way: Way) -> float:
    """About how far a road or a track will reach to each side, once it has its lanes."""
    if way.way_class != "road":
        return _TRACK_WIDTH / 2
    is_wide = not way.oneway or way.subclass in ("motorway", "trunk", "primary")
    lanes = way.lanes or (way.lanes_forward or 0) + (way.lanes_backward or 0) or 1 + is_wide
    return lanes * (_NARROW_LANE if way.subclass in PARKED_STREETS else _LANE) / 2


def unique_ids(ids: list[str]) -> Iterator[str]:
    """Makes ids unique, by numbering those that several share: 7#1, 7#2."""
    totals, numbers = Counter(ids), Counter[str]()
    for shared in ids:
        unique = shared
        while totals[shared] > 1 and unique in totals:
            numbers[shared] += 1
            unique = f"{shared}{PIECE_MARK}{numbers[shared]}"
        yield unique


def make_restrictions(
    turns: Sequence[Turn], ways: Sequence[Way], projection: Projection, notes: Notes
) -> list[Restriction]:
    named = {way_id for turn in turns for way_id in (turn.from_way, turn.to_way, *turn.via_ways)}
    pieces: dict[str, list[Way]] = defaultdict(list)
    for way in ways:
        if (source_id := str(way.id).partition(PIECE_MARK)[0]) in named and way.way_class == "road":
            pieces[source_id].append(way)
    found = []
    for turn in turns:
        if restriction := _resolve(turn, pieces, projection):
            found.append(restriction)
        else:
            notes["skipped restrictions whose roads are absent or do not meet"].append(turn.id)
    return found


def _resolve(turn: Turn, pieces: dict[str, list[Way]], projection: Projection) -> Restriction | None:
    starts, ends = pieces[turn.from_way], pieces[turn.to_way]
    if turn.via_ways:
        routes = (
            (start, at, *_follow(at, [way for name in turn.via_ways for way in pieces[name]]))
            for start in starts
            for at in _tips(start)[::-1]
        )
    else:
        x, z = projection.place(np.array([turn.via_point]))[0].tolist()
        routes = ((start, (x, z), (), (x, z)) for start in starts if _passes(start, (x, z)))
    for start, at, via, last in routes:
        end = next((way for way in ends if _passes(way, last)), None)
        if end is not None and len(via) == len(turn.via_ways):
            return Restriction(turn.rule.kind, str(start.id), str(end.id), at, via, turn.rule.except_buses)
    return None


def _follow(at: Point, ways: list[Way]) -> tuple[tuple[str, ...], Point]:
    """Chains the ways end to end from a point, in whatever order they were listed."""
    chain = []
    while way := next((way for way in ways if at in _tips(way)), None):
        first, last = _tips(way)
        at = last if at == first else first
        chain.append(str(way.id))
        ways.remove(way)
    return tuple(chain), at


def _tips(way: Way) -> list[Point]:
    return [(x, z) for x, z in way.points[[0, -1]].tolist()]


def _passes(way: Way, at: Point) -> bool:
    return bool((way.points == at).all(axis=1).any())
