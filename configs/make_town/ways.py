"""Lays out the town's roads, tracks and paths."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

from lanelife.configs.make_town.plan import (
    BRIDGE,
    CARRIAGEWAY_Z,
    EAST_ROAD_X,
    LEVEL_CROSSING_X,
    PARKS,
    PIERS,
    RAIL_Z,
    ROUNDABOUT,
    ROUNDABOUT_RADIUS,
    STREETS_X,
    STREETS_Z,
    SUBURB_Z,
    TERMINAL_X,
    TRACK_Z,
    TRAM_LOOP,
    TREE_LINE,
    TUNNEL_X,
    Document,
    Point,
    arc,
    rounded,
)

STREET_NAMES = {
    "ns": ("Wood Lane", "Tunnel Road", "Mill Street", "Station Street", "Market Street", "River Street"),
    "ew": ("Railway Street", "Orchard Street", "Park Street", "Ferry Road", "South Street"),
}


def way(way_id: str, way_class: str, subclass: str, points: Sequence[Point], **fields: Any) -> Document:
    return {"id": way_id, "class": way_class, "subclass": subclass, "points": rounded(points), **fields}


def over_river(
    way_id: str, way_class: str, subclass: str, line: list[Point], **fields: Any
) -> list[Document]:
    """A way that runs east or west, cut in three so that its middle is a bridge."""
    index = next(i for i, (a, b) in enumerate(pairwise(line)) if (a[0] < BRIDGE[0]) != (b[0] < BRIDGE[0]))
    x, z = line[index]
    near, far = ((end, z) for end in sorted(BRIDGE, key=lambda end: abs(end - x)))
    return [
        way(f"{way_id}-in", way_class, subclass, [*line[: index + 1], near], **fields),
        way(f"{way_id}-bridge", way_class, subclass, [near, far], bridge=True, layer=1, **fields),
        way(f"{way_id}-out", way_class, subclass, [far, *line[index + 1 :]], **fields),
    ]


def avenue() -> Iterator[Document]:
    west, east = STREETS_X[0], EAST_ROAD_X
    lanes = {"name": "Grand Avenue", "oneway": True, "lanes": 2, "width": 6.6, "speed": 14}
    for name, (start, end), z in (
        ("east", (west, east), CARRIAGEWAY_Z),
        ("west", (east, west), -CARRIAGEWAY_Z),
    ):
        yield from over_river(f"avenue-{name}", "road", "primary", [(start, z), (end, z)], **lanes)
    # The tram runs in the median, and turns in a loop beyond each end of the avenue.
    for name, start, end, sign in (("east", west - 20, east + 20, 1), ("west", east + 20, west - 20, -1)):
        loop = [
            (10, TRACK_Z),
            (22, 4),
            (33, 10),
            *arc((54, 0), TRAM_LOOP, -120, 120, 16),
            (33, -10),
            (22, -4),
        ]
        line = [(end + sign * x, sign * z) for x, z in [*loop, (10, -TRACK_Z), (0, -TRACK_Z)]]
        yield from over_river(f"tram-{name}", "rail", "tram", [(start, sign * TRACK_Z), *line], oneway=True)


def streets() -> Iterator[Document]:
    ring_x, ring_z = ROUNDABOUT
    for axis, places, (low, high) in (
        ("ns", STREETS_X, (STREETS_Z[0], STREETS_Z[-1])),
        ("ew", STREETS_Z, (STREETS_X[0], STREETS_X[-1])),
    ):
        ring_at, ring_along = (ring_x, ring_z) if axis == "ns" else (ring_z, ring_x)
        for number, at in enumerate(places, 1):
            spans: list[Point] = [(low, high)]
            if at == ring_at:
                spans = [(low, ring_along - ROUNDABOUT_RADIUS), (ring_along + ROUNDABOUT_RADIUS, high)]
            subclass = "tertiary" if at == ring_at else "residential"
            for part, span in zip("ab", spans, strict=False):
                points: list[Point] = [(at, along) if axis == "ns" else (along, at) for along in span]
                yield way(
                    f"{axis}{number}{part}",
                    "road",
                    subclass,
                    points,
                    width=7,
                    name=STREET_NAMES[axis][number - 1],
                )
    for quarter in range(4):
        points = arc(ROUNDABOUT, ROUNDABOUT_RADIUS, 90 * quarter, 90 * quarter + 90, 6)
        yield way(
            f"ring{quarter}", "road", "tertiary", points, oneway=True, lanes=1, width=5, roundabout=True
        )


def suburb() -> Iterator[Document]:
    """A loop north of the railway: out through the tunnel, and back over the level crossing."""
    south, north = (TUNNEL_X, RAIL_Z + 30), (TUNNEL_X, RAIL_Z - 30)
    yield way("underpass-south", "road", "tertiary", [(TUNNEL_X, STREETS_Z[0]), south], width=7)
    yield way("underpass", "road", "tertiary", [south, north], width=7, tunnel=True, layer=-1)
    west = arc((TUNNEL_X + 30, SUBURB_Z), 30, 180, 90, 6)
    east = arc((LEVEL_CROSSING_X - 30, SUBURB_Z), 30, 90, 0, 6)
    yield way(
        "north-loop", "road", "tertiary", [north, *west, *east, (LEVEL_CROSSING_X, STREETS_Z[0])], width=7
    )


def east_bank() -> Iterator[Document]:
    north, south = STREETS_Z[0], STREETS_Z[2]
    yield way(
        "east-road", "road", "tertiary", [(EAST_ROAD_X, north + 30), (EAST_ROAD_X, south - 30)], width=7
    )
    corners = (
        *arc((EAST_ROAD_X + 30, north + 30), 30, 180, 90, 6),
        *arc((TERMINAL_X - 30, north + 30), 30, 90, 0, 6),
        *arc((TERMINAL_X - 30, south - 30), 30, 0, -90, 6),
        *arc((EAST_ROAD_X + 30, south - 30), 30, -90, -180, 6),
    )
    yield way("airfield-road", "road", "tertiary", corners, width=7)
    yield way("east-cross", "road", "residential", [(EAST_ROAD_X, -110), (TERMINAL_X, -110)], width=7)


def footways() -> Iterator[Document]:
    for x in (street + side * 7.5 for street in STREETS_X[3:5] for side in (-1, 1)):
        yield way(f"crossing{x:g}", "path", "crossing", [(x, -TREE_LINE), (x, TREE_LINE)])
    for number, (west, north, east, south) in enumerate(PARKS):
        middle = ((west + east) / 2, (north + south) / 2 + 4)
        yield way(f"park{number}", "path", "footway", arc(middle, 27, 0, 360, 20))


def ways() -> list[Document]:
    railway = over_river("railway", "rail", "rail", [(-900, RAIL_Z), (690, RAIL_Z)])
    ferry = way("ferry", "water", "ferry", [PIERS[0], (325, 195), (385, 270), PIERS[1]], width=24)
    return [*avenue(), *streets(), *suburb(), *east_bank(), *footways(), *railway, ferry]
