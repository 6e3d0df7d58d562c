"""Draws the bundled town. `python -m lanelife.configs.make_town` writes town.json beside this file."""

import json
import math
import random
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import shapely

Point = tuple[float, float]
Document = dict[str, Any]

STREETS_X = (-420, -300, -180, -60, 60, 180)  # north-south, on the west bank
STREETS_Z = (-220, -110, 110, 220, 330)  # east-west; the avenue is at z = 0
EAST_ROAD_X, TERMINAL_X, RUNWAY_X = 510, 680, 860
RAIL_Z, SUBURB_Z = -350, -480
TUNNEL_X, LEVEL_CROSSING_X = -300, 60
BRIDGE = (295, 395)
CARRIAGEWAY_Z, TRACK_Z, TREE_LINE, TRAM_LOOP = 8.0, 1.8, 15.0, 20.0
ROUNDABOUT, ROUNDABOUT_RADIUS = (-60.0, 220.0), 20.0
CENTRE = (-20.0, 0.0)
FACING_EAST = [0, 0.7071, 0, 0.7071]
# Rows of (x, z, half width). It widens into a basin for the ferry.
RIVER = (
    (250, -2600, 30), (420, -1500, 32), (310, -700, 30), (345, -350, 32), (325, -170, 34), (345, 0, 36),
    (335, 130, 66), (355, 270, 100), (345, 420, 70), (250, 760, 42), (420, 1500, 46), (300, 2600, 50),
)  # fmt: skip
PIERS = ((282.0, 165.0), (432.0, 300.0))
PARKS = ((-180, 0, -60, 110), (60, -220, 180, -110))
WOODS = (
    (-640, -230, 150), (-620, 230, 130), (-120, 470, 110), (-120, -610, 110), (600, 330, 80),
    (-390, -400, 80), (-220, -290, 50), (-40, -410, 55), (160, -330, 75), (20, -280, 35),
)  # fmt: skip
STREET_CLEARANCE, AVENUE_CLEARANCE = 9.5, 20.0  # from the centre line to the house fronts


def rounded(points: Iterable[Sequence[float]]) -> list[list[float]]:
    return [[int(v) if v == int(v) else v for v in (round(x, 1), round(z, 1))] for x, z in points]


def way(way_id: str, way_class: str, subclass: str, points: Sequence[Point], **fields: Any) -> Document:
    return {"id": way_id, "class": way_class, "subclass": subclass, "points": rounded(points), **fields}


def arc(centre: Point, radius: float, start: float, end: float, steps: int) -> list[Point]:
    """Angles are degrees anticlockwise from east, as on a map."""
    angles = (math.radians(start + (end - start) * step / steps) for step in range(steps + 1))
    return [(centre[0] + radius * math.cos(a), centre[1] - radius * math.sin(a)) for a in angles]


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
                yield way(f"{axis}{number}{part}", "road", subclass, points, width=7)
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


def stations() -> list[Document]:
    places: list[tuple[str, str, Point, int]] = [
        *(
            (name, "rail", (x, RAIL_Z), 20)
            for name, x in (("west", -780), ("central", -120), ("airfield", 640))
        ),
        *((f"pier{number}", "ferry", at, 20) for number, at in enumerate(PIERS)),
    ]
    for x in (-240, 0, 120):
        places += [
            (f"tram{x}{side}", "rail", (x, sign * TRACK_Z), 10) for side, sign in (("e", 1), ("w", -1))
        ]
    places += [(f"bus{x}", "bus", (x, z), 8) for x, z in ((-360, 11), (-120, -11), (120, 113), (-240, -113))]
    return [{"id": name, "kind": kind, "at": list(at), "dwell": dwell} for name, kind, at, dwell in places]


def river() -> shapely.Polygon:
    rows = [tuple(map(float, row)) for row in RIVER]
    for _ in range(3):  # corner cutting
        pairs = ((a, b, share) for a, b in pairwise(rows) for share in (0.25, 0.75))
        rows = [tuple(p + (q - p) * share for p, q in zip(a, b, strict=True)) for a, b, share in pairs]
    banks = [(x - half, z) for x, z, half in rows] + [(x + half, z) for x, z, half in reversed(rows)]
    return shapely.Polygon(banks).simplify(0.5)


def blocks() -> Iterator[shapely.Polygon]:
    """The land between the streets, less the pavements."""
    grid = [(*xs, *zs) for xs in pairwise(STREETS_X) for zs in pairwise(sorted((0, *STREETS_Z)))]
    for west, east, north, south in [*grid, (EAST_ROAD_X, TERMINAL_X, STREETS_Z[0] + 8, -110)]:
        top, bottom = (AVENUE_CLEARANCE if z == 0 else STREET_CLEARANCE for z in (north, south))
        yield shapely.box(west + STREET_CLEARANCE, north + top, east - STREET_CLEARANCE, south - bottom)


def is_park(block: shapely.Polygon) -> bool:
    return any(shapely.box(*park).contains(block) for park in PARKS)


def cuts(low: float, high: float, size: float, rng: random.Random) -> list[float]:
    count = max(1, round((high - low) / size))
    inner = (low + (high - low) * (step + rng.uniform(-0.2, 0.2)) / count for step in range(1, count))
    return [round(at) for at in (low, *inner, high)]


def lots(
    block: shapely.Polygon, frontage: float, depth: int, rng: random.Random
) -> Iterator[shapely.Polygon]:
    """Plots around a block's edge, which leave a yard in its middle."""
    west, north, east, south = map(round, block.bounds)
    for z in (north, south - depth):
        yield from (shapely.box(a, z, b, z + depth) for a, b in pairwise(cuts(west, east, frontage, rng)))
    for x in (west, east - depth):
        spans = pairwise(cuts(north + depth, south - depth, frontage, rng))
        yield from (shapely.box(x, a, x + depth, b) for a, b in spans)


def houses(rng: random.Random) -> Iterator[tuple[shapely.Polygon, float]]:
    """Storeys fall away from the centre, down to detached houses."""
    for block in (block for block in blocks() if not is_park(block)):
        distance = block.centroid.distance(shapely.Point(CENTRE))
        if distance < 290:
            for lot in lots(block, 25, 16, rng):
                tower = distance < 200 and lot.centroid.y < -AVENUE_CLEARANCE * 2 and rng.random() < 0.2
                yield (
                    lot,
                    1 + 3.2 * (rng.randint(9, 16) if tower else rng.randint(3, 5 if distance > 150 else 6)),
                )
        else:
            for lot in lots(block, 24, 18, rng):
                yield lot.buffer(-4, join_style="mitre"), rng.choice((4.2, 7.4, 7.4))
    for x in range(TUNNEL_X + 40, LEVEL_CROSSING_X - 40, 28):
        for z in (SUBURB_Z - 54, SUBURB_Z - 16):
            yield shapely.box(x, z, x + rng.randint(12, 17), z + 10), rng.choice((4.2, 7.4))
    yield shapely.box(-150, RAIL_Z + 10, -90, RAIL_Z + 24), 10.6  # the station
    yield shapely.box(TERMINAL_X + 16, -90, TERMINAL_X + 52, 30), 10.6  # the terminal
    yield shapely.box(TERMINAL_X + 60, -124, TERMINAL_X + 69, -115), 29.8  # the control tower


def greens(built: list[shapely.Polygon], rng: random.Random) -> Iterator[shapely.Polygon]:
    for block in blocks():
        yard = block if is_park(block) else block.buffer(-22, join_style="mitre")
        if not any(yard.intersects(house) for house in built):
            yield yard
    for west, east in pairwise(STREETS_X[1:]):
        beds = ((x, z) for x in range(west + 20, east - 10, 20) for z in (-TREE_LINE, TREE_LINE))
        yield from (shapely.box(x - 1, z - 1, x + 1, z + 1) for x, z in beds)
    for x, z, radius in WOODS:
        rim = arc((0, 0), radius, 0, 330, 11)
        yield shapely.Polygon(
            [(x + a * rng.uniform(0.8, 1.1), z + b * rng.uniform(0.8, 1.1)) for a, b in rim]
        )
    banks = river().buffer(45).difference(river().buffer(6)).intersection(shapely.box(0, -900, 700, 900))
    yield from shapely.get_parts(banks.simplify(3))


def outline(polygon: shapely.Polygon) -> list[list[float]]:
    return rounded(polygon.exterior.coords[:-1])


def scene() -> Document:
    rng = random.Random("town")
    clear = shapely.Point(ROUNDABOUT).buffer(ROUNDABOUT_RADIUS + 11)
    built = [(lot, height) for lot, height in houses(rng) if not lot.intersects(clear)]
    green = [*greens([lot for lot, _ in built], rng), shapely.Point(ROUNDABOUT).buffer(14, quad_segs=4)]
    network = {
        "format": "lanelife/network@1",
        "sidewalks": True,
        "inferLights": False,
        "ways": ways(),
        "signals": [
            {"at": [x, z], "kind": "light"}
            for x in (*STREETS_X, EAST_ROAD_X)
            for z in (-CARRIAGEWAY_Z, CARRIAGEWAY_Z)
        ],
        "stations": stations(),
        "aerodromes": [{"id": "airfield", "at": [RUNWAY_X, -50], "heading": 0, "length": 1500}],
        "buildings": [{"outline": outline(lot), "height": round(height, 1)} for lot, height in built],
        "areas": [{"kind": "water", "outline": outline(river())}]
        + [{"kind": "green", "outline": outline(area)} for area in green],
    }
    ambient = {
        "classes": ["car", "pedestrian", "train", "aircraft", "boat"],
        "policy": {
            "car": {"perLaneKm": 13, "max": 260},
            "pedestrian": {"perLaneKm": 26, "max": 140, "far": 180, "keep": 230},
            "train": {"perLaneKm": 1.0, "max": 4},
        },
        "network": network,
    }
    posts = {"square": (60, 0), "west-end": (-260, -110), "quay": (400, 100)}
    entities = [
        {
            "id": name,
            "components": {"transform": {"pos": [x, 0, z], "rot": FACING_EAST}, "ambientObserver": {}},
        }
        for name, (x, z) in posts.items()
    ]
    return {
        "format": "molen/scene@3",
        "name": "Town",
        "seed": "town",
        "entities": entities,
        "ambient": ambient,
    }


def text() -> str:
    """Compact, with a line for each way and building so that a change shows in a diff."""
    return json.dumps(scene(), separators=(",", ":")).replace("},{", "},\n{") + "\n"


if __name__ == "__main__":
    Path(__file__).with_name("town.json").write_text(text(), encoding="utf-8")
