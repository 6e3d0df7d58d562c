"""Makes a network's transit lines from a map's routes.

A route lists ways, with or without their directions, and not always in order. Each unbroken run of them is a
line.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import shapely
from attrs import evolve

from lanelife.kernel.documents.network import TransitLine, Way
from lanelife.server.baking.assembly.ways import PIECE_MARK, unique_ids
from lanelife.server.baking.features import Notes, Route
from lanelife.server.baking.geometry.bounds import Floats
from lanelife.server.baking.geometry.projection import Projection

_SHORTEST = 60.0  # metres of a line
_STOP_REACH = {"bus": 25.0, "tram": 25.0, "train": 80.0}
_TOLERANCE = 0.3  # metres by which a line's points may stray from its ways


class _Edge(NamedTuple):
    """A way or a part of one, in the direction that it is driven."""

    way: Way
    points: Floats

    @property
    def start(self) -> bytes:
        return self.points[0].tobytes()

    @property
    def end(self) -> bytes:
        return self.points[-1].tobytes()


def make_lines(
    routes: Sequence[Route], ways: list[Way], reversed_ids: set[str], projection: Projection, notes: Notes
) -> tuple[tuple[TransitLine, ...], list[Way]]:
    """The lines, and the ways with room for buses on those that a bus line takes."""
    pieces: dict[tuple[str, bool], list[Way]] = defaultdict(list)
    for way in ways if routes else ():
        if way.way_class in ("road", "rail"):
            source_id = str(way.id).partition(PIECE_MARK)[0].removesuffix(":rail")
            pieces[source_id, way.way_class == "road"].append(way)
    lines, for_buses = list[TransitLine](), set[str | None]()
    for route in routes:
        service, before = route.service, len(lines)
        members = [
            (way, -direction if way_id in reversed_ids else direction)
            for way_id, direction in route.ways
            for way in pieces.get((way_id, service.kind == "bus"), ())
        ]
        stops = projection.place(np.array(route.stops).reshape(-1, 2))
        for run in _runs(list(_edges(members, service.is_one_way))):
            course = shapely.linestrings(np.concatenate([run[0].points[:1], *(e.points[1:] for e in run)]))
            if course.length >= _SHORTEST:
                near = stops[shapely.dwithin(course, shapely.points(stops), _STOP_REACH[service.kind])]
                points = shapely.get_coordinates(shapely.simplify(course, _TOLERANCE))
                points.setflags(write=False)
                own = tuple(dict.fromkeys((x, z) for x, z in near.tolist()))
                lines.append(TransitLine(route.id, service.kind, service.ref, service.name, own, points))
                for_buses |= {edge.way.id for edge in run if service.kind == "bus" and edge.way.buses is None}
        if len(lines) == before:
            notes["skipped routes whose ways are absent"].append(route.id)
    ids = unique_ids([line.id for line in lines])
    return (
        tuple(evolve(line, id=next(ids)) for line in lines),
        [evolve(way, buses="yes") if way.id in for_buses else way for way in ways],
    )


def _edges(members: list[tuple[Way, int]], is_one_way: bool) -> Iterator[_Edge]:
    """A route's ways, each in the directions that it may be driven.

    A ring is cut where the others meet it.
    """
    tips = [(way.points[0].tobytes(), way.points[-1].tobytes()) for way, _ in members]
    all_tips, reached = {tip for pair in tips for tip in pair}, b""

    def touches(index: int, tip: bytes) -> bool:
        return 0 <= index < len(members) and tip in map(np.ndarray.tobytes, members[index][0].points)

    for index, (way, direction) in enumerate(members):
        first, last = tips[index]
        if first == last:
            inner = [row for row, point in enumerate(way.points[:-1]) if row and point.tobytes() in all_tips]
            cuts, reached = [0, *inner, len(way.points) - 1], b""
            yield from (_Edge(way, way.points[start : end + 1]) for start, end in pairwise(cuts))
            continue
        if way.oneway and not direction:
            direction = 1
        elif is_one_way and not direction:
            is_led = touches(index + 1, first) or touches(index - 1, last)
            is_against = reached == last if reached in (first, last) else is_led
            direction = -1 if is_against else 1
        yield from (_Edge(way, way.points[::sign]) for sign in ((direction,) if direction else (1, -1)))
        reached = first if direction < 0 else last


def _turns_back(edge: _Edge, onward: _Edge) -> bool:
    return onward.way is edge.way and np.array_equal(onward.points, edge.points[::-1])


def _runs(edges: list[_Edge]) -> Iterator[list[_Edge]]:
    """Joins edges end to end. Where several go on, it takes the next in the list that is on another way."""
    leaving: dict[bytes, list[int]] = defaultdict(list)
    arriving: dict[bytes, list[Way]] = defaultdict(list)
    for index, edge in enumerate(edges):
        leaving[edge.start].append(index)
        arriving[edge.end].append(edge.way)

    def is_led_to(index: int) -> bool:
        return any(way is not edges[index].way for way in arriving[edges[index].start])

    for first in sorted(range(len(edges)), key=is_led_to):
        run, index = [], first
        while index in leaving[edges[index].start]:
            leaving[edges[index].start].remove(index)
            run.append(edge := edges[index])
            onward = [
                (edges[each].way is edge.way, (each - index) % len(edges), each)
                for each in leaving[edge.end]
                if not _turns_back(edge, edges[each])
            ]
            index = min(onward)[-1] if onward else index
        if run:
            yield run
