"""Lays out the town's stops, platforms and lines."""

from collections.abc import Iterator, Sequence

from lanelife.configs.make_town.plan import (
    CARRIAGEWAY_Z,
    PIERS,
    RAIL_Z,
    STREETS_Z,
    TERMINAL_X,
    TRACK_Z,
    TREE_LINE,
    Document,
    Point,
    rounded,
)
from lanelife.configs.make_town.ways import way

RAIL_PLATFORM_Z = RAIL_Z + 4
RAIL_STOPS = {"west": (-780, RAIL_Z), "central": (-120, RAIL_Z), "airfield": (640, RAIL_Z)}
TRAM_STOPS = {
    -240: (-262, -187.5),
    0: (-52.5, 52.5),
    120: (67.5, 142),
}  # with the ends of their platforms, between the tracks
RING_STOPS: list[Point] = [(-360, 11), (-63, 60), (120, 113), (120, -11), (-120, -11), (-240, -113)]
AIRFIELD_STOPS: list[Point] = [(10, 11), (240, 11), (TERMINAL_X - 3, -40), (450, -11), (120, -11), (0, -113)]


def stations() -> list[Document]:
    places: list[tuple[str, str, Point, int]] = [
        *((name, "rail", at, 20) for name, at in RAIL_STOPS.items()),
        *((f"pier{number}", "ferry", at, 20) for number, at in enumerate(PIERS)),
        *(
            (f"tram{x}{side}", "rail", (x, sign * TRACK_Z), 10)
            for x in TRAM_STOPS
            for side, sign in (("e", 1), ("w", -1))
        ),
        *(
            (f"bus{number}", "bus", at, 8)
            for number, at in enumerate(dict.fromkeys(RING_STOPS + AIRFIELD_STOPS))
        ),
    ]
    return [{"id": name, "kind": kind, "at": list(at), "dwell": dwell} for name, kind, at, dwell in places]


def platforms() -> Iterator[Document]:
    yield way("crossing-187.5", "path", "crossing", [(-187.5, -TREE_LINE), (-187.5, TREE_LINE)])
    for x, ends in TRAM_STOPS.items():
        yield way(f"platform{x}", "path", "footway", [(end, 0) for end in ends])
    to_town = [(-160, RAIL_PLATFORM_Z), (-84, RAIL_PLATFORM_Z), (-84, STREETS_Z[0] - 4)]
    yield way("platform-central", "path", "footway", to_town)


def line(line_id: str, kind: str, ref: str, name: str, stops: Sequence[Point], *points: Point) -> Document:
    course = {"points": rounded(points)} if points else {}
    return {"id": line_id, "kind": kind, "ref": ref, "name": name, "stops": rounded(stops), **course}


def lines() -> list[Document]:
    east, west = CARRIAGEWAY_Z, -CARRIAGEWAY_Z
    ring = [(-400, east), (-60, east), (-60, 110), (180, 110), (180, west), (-180, west), (-180, -110)]
    ring += [(-420, -110), (-420, east), (-400, east)]
    trams: list[Point] = [(x, sign * TRACK_Z) for sign in (1, -1) for x in sorted(TRAM_STOPS)[::sign]]
    trains = list(RAIL_STOPS.values())
    return [
        line("tram", "tram", "1", "Grand Avenue", [*trams, trams[0]]),
        line("ring", "bus", "4", "Town ring", RING_STOPS, *ring),
        line("airfield", "bus", "7", "Airfield", [*AIRFIELD_STOPS, AIRFIELD_STOPS[0]]),
        line("train-east", "train", "R", "To the airfield", trains, trains[0], trains[-1]),
        line("train-west", "train", "R", "To the west", trains, trains[-1], trains[0]),
    ]
