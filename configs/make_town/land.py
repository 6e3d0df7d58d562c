"""Lays out the town's river, houses and green areas."""

import math
import random
from collections.abc import Iterator
from itertools import pairwise

import shapely

from lanelife.configs.make_town.plan import (
    AVENUE_CLEARANCE,
    CENTRE,
    EAST_ROAD_X,
    LEVEL_CROSSING_X,
    PARKS,
    RAIL_Z,
    RIVER,
    ROUNDABOUT,
    ROUNDABOUT_RADIUS,
    STREET_CLEARANCE,
    STREETS_X,
    STREETS_Z,
    SUBURB_Z,
    TERMINAL_X,
    TREE_LINE,
    TUNNEL_X,
    WOODS,
    Document,
    arc,
    rounded,
)

SHOPPING_REACH = 200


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
    """The building plots around a block's edge, which leave a yard in its middle."""
    west, north, east, south = map(round, block.bounds)
    for z in (north, south - depth):
        yield from (shapely.box(a, z, b, z + depth) for a, b in pairwise(cuts(west, east, frontage, rng)))
    for x in (west, east - depth):
        spans = pairwise(cuts(north + depth, south - depth, frontage, rng))
        yield from (shapely.box(x, a, x + depth, b) for a, b in spans)


def houses(rng: random.Random) -> Iterator[tuple[shapely.Polygon, float]]:
    """Each building's outline and height. They get lower away from the centre, down to detached houses."""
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


def shops(buildings: list[Document]) -> list[Document]:
    """A shop in each house that fronts the middle of the avenue. Other doors are left to be inferred."""
    fronts = ([x for x, z in each["outline"] if abs(z) == AVENUE_CLEARANCE] for each in buildings)
    return [
        {
            "at": [(min(xs) + max(xs)) / 2, math.copysign(AVENUE_CLEARANCE, each["outline"][0][1])],
            "kind": "shop",
        }
        for each, xs in zip(buildings, fronts, strict=True)
        if xs and abs(xs[0] - CENTRE[0]) < SHOPPING_REACH
    ]


def scenery() -> Document:
    """The network's `buildings` and `areas`."""
    rng = random.Random("town")
    clear = shapely.Point(ROUNDABOUT).buffer(ROUNDABOUT_RADIUS + 11)
    built = [(lot, height) for lot, height in houses(rng) if not lot.intersects(clear)]
    green = [*greens([lot for lot, _ in built], rng), shapely.Point(ROUNDABOUT).buffer(14, quad_segs=4)]
    return {
        "buildings": [{"outline": outline(lot), "height": round(height, 1)} for lot, height in built],
        "areas": [{"kind": "water", "outline": outline(river())}]
        + [{"kind": "green", "outline": outline(area)} for area in green],
    }
