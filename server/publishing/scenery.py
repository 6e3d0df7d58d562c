"""Turns a network's buildings, doors, areas, runways, stations and street names into tables."""

import numpy as np
from numpy.typing import NDArray

from lanelife.clients.protocol import chunks
from lanelife.kernel.documents.network import Building, Network, Way
from lanelife.kernel.lanes import doors_of
from lanelife.server.link.frames import Scenery

NAME_SPACING = 160.0  # m: a street has one place for its name in each square of this side
LONGEST_NAME = 60
MAIN_ROADS = frozenset({"motorway", "trunk", "primary", "secondary", "tertiary"})
Points = NDArray[np.float64]


def scenery_of(network: Network) -> Scenery:
    outlines = [*map(_one_ring, network.buildings), *(_flat(each.outline) for each in network.areas)]
    kinds = [(each.base, each.height, chunks.ShapeKind.BUILDING) for each in network.buildings]
    kinds += [(0.0, 0.0, chunks.ShapeKind[each.kind.upper()]) for each in network.areas]
    shapes = np.array([(0, len(o), *k) for o, k in zip(outlines, kinds, strict=True)], chunks.SHAPE)
    shapes["first"] = np.cumsum(shapes["count"]) - shapes["count"]
    runways = [(a.at[0], a.elevation, a.at[1], a.heading, a.length) for a in network.aerodromes]
    stations = [(*each.at, chunks.StationKind[each.kind.upper()]) for each in network.stations]
    ground, (doors, building) = network.ground, doors_of(network)
    return Scenery(
        shapes,
        np.concatenate([np.zeros((0, 2)), *outlines]),
        np.array(runways, _precise(chunks.RUNWAY)),
        np.array(stations, _precise(chunks.STATION)),
        _looks(network.buildings, shapes["first"].tolist()),
        *_street_names(network),
        doors,
        building.searchsorted(np.arange(len(shapes) + 1)),
        *((ground.heights, ground.corner, ground.spacing) if ground else ()),
    )


def _precise(dtype: np.dtype[np.void]) -> np.dtype[np.void]:
    """A chunk's record, with room for an x and a z that are far from the origin."""
    return np.dtype([(name, "f8" if name in "xz" else dtype[name]) for name in dtype.names or ()])


def _flat(points: Points) -> Points:
    return points[:, :: points.shape[1] - 1]


def _turning(ring: Points) -> float:
    (x, z), (next_x, next_z) = (ring - ring[0]).T, (np.roll(ring, -1, axis=0) - ring[0]).T
    return float(np.sign(x @ next_z - z @ next_x))


def _one_ring(building: Building) -> Points:
    """A building's outline, which goes in to each courtyard, round it the other way, and back out."""
    ring = _flat(building.outline)
    turning = _turning(ring) if building.courtyards else 0.0
    for yard in map(_flat, building.courtyards):
        yard = yard[::-1] if _turning(yard) == turning else yard
        outer = int(np.hypot(*(ring - yard.mean(axis=0)).T).argmin())
        yard = np.roll(yard, -int(np.hypot(*(yard - ring[outer]).T).argmin()), axis=0)
        ring = np.concatenate([ring[: outer + 1], yard, yard[:1], ring[outer:]])
    return ring


def _looks(buildings: tuple[Building, ...], firsts: list[int]) -> NDArray[np.void]:
    rows = [
        (
            first,
            *(int(color[1:], 16) if color else chunks.NO_COLOR for color in (each.color, each.roof_color)),
            each.roof_height or 0.0,
            chunks.Roof[(each.roof or "any").upper()],
        )
        for each, first in zip(buildings, firsts, strict=False)
        if each.color or each.roof or each.roof_color or each.roof_height
    ]
    return np.array(rows, chunks.LOOK)


def _street_names(network: Network) -> tuple[NDArray[np.void], list[str]]:
    """The middle of each street's longest straight piece in each square, and the names that those index."""
    ways = [way for way in network.ways if way.name and _rank(way) is not None]
    if not ways:
        return np.zeros(0, _precise(chunks.STREET)), []
    numbers: dict[str | None, int] = {}
    name = np.array([numbers.setdefault(way.name, len(numbers)) for way in ways])
    points = np.concatenate([_flat(way.points) for way in ways])
    owner = np.repeat(np.arange(len(ways)), [len(way.points) for way in ways])
    segment = np.flatnonzero(owner[1:] == owner[:-1])
    step = points[segment + 1] - points[segment]
    length = np.hypot(*step.T)
    counts = np.ceil(length / NAME_SPACING).clip(max=100).astype(int)
    piece = np.repeat(np.arange(len(segment)), counts)
    share = (np.arange(len(piece)) - (np.cumsum(counts) - counts)[piece] + 0.5) / counts[piece]
    at, way = points[segment[piece]] + step[piece] * share[:, None], owner[segment[piece]]
    group = np.column_stack([name[way], at // NAME_SPACING])
    order = np.lexsort((-length[piece], *group.T))
    best = order[np.diff(group[order], axis=0, prepend=np.nan).any(axis=1)]
    streets = np.zeros(len(best), _precise(chunks.STREET))
    (streets["x"], streets["z"]), streets["heading"] = at[best].T, np.arctan2(*step[piece[best]].T)
    streets["name"], streets["rank"] = name[way[best]], np.array([*map(_rank, ways)])[way[best]]
    return streets, [" ".join(str(each).split())[:LONGEST_NAME] for each in numbers]


def _rank(way: Way) -> int | None:
    if way.tunnel or not (way.way_class == "road" or way.subclass == "pedestrian"):
        return None
    return 0 if way.subclass in MAIN_ROADS else 2 if way.subclass == "service" else 1
