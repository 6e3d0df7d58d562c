"""The network document, in Molen's format or our superset: its classes, its reader and its writer."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import numpy as np
import orjson
from attrs import Attribute, astuple, evolve, field, fields, frozen
from numpy.typing import NDArray

from lanelife.kernel.documents.arrays import Polyline
from lanelife.kernel.documents.files import collector_paused, read_document
from lanelife.kernel.documents.schema import key_of, salvage, unstructure
from lanelife.kernel.documents.values import Color, Coordinate, Keyword, Number, Whole, positive
from lanelife.kernel.errors import DocumentError, Problem, repeated, shown

__all__ = [
    "MAX_LANES",
    "MAX_RUNWAY",
    "PARKED_STREETS",
    "Aerodrome",
    "Area",
    "Barrier",
    "Building",
    "Door",
    "DrivingSide",
    "Ground",
    "Network",
    "Point",
    "Restriction",
    "Roof",
    "Signal",
    "Station",
    "TransitLine",
    "Way",
    "WayClass",
    "dump_network",
    "read_network",
    "structure_network",
]


MOLEN_NETWORK: Literal["molen/transport-network@1"] = "molen/transport-network@1"
MAX_LANES = 100
MAX_SPEED = 1000.0
MAX_LAYER = 100
MAX_WIDTH = 1000.0
MAX_DWELL = 86_400.0
MAX_HEADING = 1000.0
MAX_RUNWAY = 20_000.0
MAX_SIGNAL_REACH = 100.0
PARKED_STREETS = frozenset({"residential", "unclassified"})  # the subclasses on which parking is inferred
OURS = {"ours": True}  # marks a field that only lanelife/network@1 has

Speed = Annotated[float, positive(MAX_SPEED)]
LaneCount = Annotated[int, Whole(0, MAX_LANES)]
WayClass = Literal["road", "rail", "path", "air", "water"]
DrivingSide = Literal["right", "left"]
Roof = Literal["flat", "gabled", "hipped", "mansard", "pyramidal", "dome"]
KerbParking = Literal["no", "parallel", "diagonal", "perpendicular"]
Point = tuple[Coordinate, Coordinate]
Points = Annotated[NDArray[np.float64], Polyline(fewest=2)]
"""One row per point: [x, z], or [x, y, z] where every point has a height."""
Outline = Annotated[NDArray[np.float64], Polyline(fewest=3)]


@frozen(eq=False)
class Way:
    """A road, track, path or waterway, as a line with its lanes, width and speed."""

    way_class: WayClass = field(metadata={"key": "class"})
    points: Points
    id: str | None = None
    subclass: Keyword | None = None
    name: str | None = None
    oneway: bool = False
    bridge: bool = False
    tunnel: bool = False
    lanes: Annotated[int, Whole(1, MAX_LANES)] | None = None
    width: Annotated[float, positive(MAX_WIDTH)] | None = None
    speed: Speed | None = None
    layer: Annotated[int, Whole(-MAX_LAYER, MAX_LAYER)] = 0
    driving_side: DrivingSide | None = None
    lanes_forward: LaneCount | None = field(default=None, metadata=OURS)
    lanes_backward: LaneCount | None = field(default=None, metadata=OURS)
    # Per lane, left to right as the driver sees them, in OSM's words: "left", "through;right", "".
    turn_lanes_forward: tuple[Keyword, ...] = field(default=(), metadata=OURS)
    turn_lanes_backward: tuple[Keyword, ...] = field(default=(), metadata=OURS)
    roundabout: bool = field(default=False, metadata=OURS)
    speed_forward: Speed | None = field(default=None, metadata=OURS)
    speed_backward: Speed | None = field(default=None, metadata=OURS)
    # "yes" makes room for buses on a street that would be left to cars.
    buses: Literal["only", "yes", "no"] | None = field(default=None, metadata=OURS)
    # Per lane, left to right as the driver sees them: whether it is for buses alone.
    bus_lanes_forward: tuple[bool, ...] = field(default=(), metadata=OURS)
    bus_lanes_backward: tuple[bool, ...] = field(default=(), metadata=OURS)
    # The sides, looking along the points, that may get an inferred sidewalk. None leaves it to the subclass.
    sidewalk: Literal["both", "left", "right", "no"] | None = field(default=None, metadata=OURS)
    # How cars park along each side, looking along the points. None leaves it to the subclass.
    parking_left: KerbParking | None = field(default=None, metadata=OURS)
    parking_right: KerbParking | None = field(default=None, metadata=OURS)

    @property
    def car_directions(self) -> tuple[bool, bool]:
        """Whether cars may drive along its points, and whether against them."""
        forward, backward = (
            self.buses != "only" and not (lanes and all(lanes))
            for lanes in (self.bus_lanes_forward, self.bus_lanes_backward)
        )
        return forward, backward and not self.oneway


@frozen
class Station:
    """A place where trains, buses or ferries stop."""

    id: str
    at: Point
    kind: Literal["rail", "bus", "ferry"]
    dwell: Annotated[float, positive(MAX_DWELL)] | None = None


@frozen(eq=False)
class TransitLine:
    """One direction of a bus, tram or train line.

    With no `points`, it takes the quickest way by its stops.
    """

    id: str
    kind: Literal["bus", "tram", "train"]
    ref: str = ""  # the number that its vehicles show
    name: str | None = None
    stops: tuple[Point, ...] = ()  # with none, it serves every station on its way
    points: Points | None = None

    def problems(self) -> Iterator[Problem]:
        if self.points is None and self.stops is not None and len(self.stops) <= 1:
            yield Problem(("stops",), "expected at least 2 stops on a line that has no points")


@frozen
class Door:
    """A way into a building, on its outline."""

    at: Point
    kind: Literal["entrance", "shop"] = "entrance"


@frozen
class Signal:
    """A traffic light, stop sign or give-way sign."""

    at: Point
    kind: Literal["light", "stop", "yield"]
    towards: Point | None = field(default=None, metadata=OURS)  # it binds only traffic that heads there
    # How far before its junction it may stand.
    reach: Annotated[float, positive(MAX_SIGNAL_REACH)] | None = field(default=None, metadata=OURS)
    # The arms of its junction that a sign binds. "own" are those that it stands on.
    arms: Literal["own", "minor", "all"] = field(default="own", metadata=OURS)


@frozen
class Barrier:
    """A bollard, block or shut gate across a road. Walkers pass it, and vehicles turn round."""

    at: Point
    except_buses: bool = False


@frozen
class Aerodrome:
    """A runway, by its middle, heading and length."""

    id: str
    at: Point
    heading: Annotated[float, Number(-MAX_HEADING, MAX_HEADING)] = 0.0
    length: Annotated[float, positive(MAX_RUNWAY)] = 2500.0
    elevation: Coordinate = field(default=0.0, metadata=OURS)


@frozen
class Restriction:
    """Forbids, or allows only, driving from one way to another at a point or along the `via` ways."""

    kind: Literal["no", "only"]
    from_way: str = field(metadata={"key": "from"})
    to_way: str = field(metadata={"key": "to"})
    at: Point  # where `from_way` is left
    via: tuple[str, ...] = ()
    except_buses: bool = False


@frozen(eq=False)
class Building:
    """A building's outer outline, its height and its look. A viewer chooses what is None."""

    outline: Outline
    height: Coordinate = 9.0  # of its walls
    base: Coordinate = 0.0
    courtyards: tuple[Outline, ...] = ()
    color: Color | None = None
    roof: Roof | None = None
    roof_color: Color | None = None
    roof_height: Annotated[float, Number(0, MAX_WIDTH)] | None = None  # above its walls


@frozen(eq=False)
class Area:
    """Scenery on the ground."""

    kind: Literal["water", "green", "square", "parking"]
    outline: Outline


@frozen(eq=False)
class Ground:
    """Heights on a regular grid: `heights[row, column]` lies at `corner + (column, row) * spacing`."""

    corner: Point
    spacing: Annotated[float, positive(MAX_RUNWAY)]
    heights: NDArray[np.float32]


@frozen(eq=False)
class Network:
    """A map: its ways, what controls and serves them, and its scenery."""

    ways: tuple[Way, ...]
    format: Literal["molen/transport-network@1", "lanelife/network@1"] = "lanelife/network@1"
    name: str | None = None
    origin: dict[str, Any] | None = None
    driving_side: DrivingSide | None = None  # None leaves it to the scene, then to "right"
    sidewalks: bool = False
    stations: tuple[Station, ...] = ()
    signals: tuple[Signal, ...] = ()
    aerodromes: tuple[Aerodrome, ...] = ()
    # "shared-points" is for surveyed maps, which say exactly where ways join: ways that merely cross do not.
    joins: Literal["geometry", "shared-points"] = field(default="geometry", metadata=OURS)
    # How ways with no heights get them: 6 m for each layer, or only the clearance that each overpass needs.
    levels: Literal["layers", "clearance"] = field(default="layers", metadata=OURS)
    # Whether four arms with a major road get lights that the document does not list.
    infer_lights: bool = field(default=True, metadata=OURS)
    # Whether parking lanes are paved, and inferred sidewalks go round them. Parked cars turn it on.
    parking_lanes: bool = field(default=False, metadata=OURS)
    restrictions: tuple[Restriction, ...] = field(default=(), metadata=OURS)
    barriers: tuple[Barrier, ...] = field(default=(), metadata=OURS)
    buildings: tuple[Building, ...] = field(default=(), metadata=OURS)
    areas: tuple[Area, ...] = field(default=(), metadata=OURS)
    doors: tuple[Door, ...] = field(default=(), metadata=OURS)
    lines: tuple[TransitLine, ...] = field(default=(), metadata=OURS)
    ground: Ground | None = field(default=None, metadata=OURS)
    projection: str | None = field(default=None, metadata=OURS)
    attribution: str | None = field(default=None, metadata=OURS)

    @property
    def is_molens(self) -> bool:
        """Whether it is in Molen's own format, and so keeps Molen's drivers and right of way."""
        return self.format == MOLEN_NETWORK

    @property
    def is_sealed(self) -> bool:
        """Whether its lists and shapes cannot be changed, as in one that was read from a file."""
        shapes = [way.points for way in self.ways] + [each.outline for each in self.buildings]
        shapes += [each.outline for each in self.areas]
        shapes += [yard for each in self.buildings for yard in each.courtyards]
        shapes += [each.points for each in self.lines if each.points is not None]
        return (
            self.ground is None
            and not any(isinstance(value, list) for value in astuple(self, recurse=False))
            and all(isinstance(shape, np.ndarray) and not shape.flags.writeable for shape in shapes)
        )

    def problems(self) -> Iterator[Problem]:
        ids = [way.id for way in self.ways or ()]
        yield from repeated(ids, "ways")
        yield from repeated([line.id for line in self.lines or ()], "lines")
        known = {None, *ids} if self.restrictions else ()
        for index, rule in enumerate(self.restrictions):
            named = [("from", rule.from_way), ("to", rule.to_way), *(("via", way) for way in rule.via)]
            for key, way in named:
                if way not in known:
                    yield Problem(("restrictions", index, key), f"no way has the id {shown(way)}")
        if self.format == MOLEN_NETWORK:
            yield from self._additions()

    def _additions(self) -> Iterator[Problem]:
        message = 'this key needs "format": "lanelife/network@1"'
        yield from (Problem((key,), message) for key in _added_keys(self))
        for section in ("ways", "signals", "aerodromes"):
            for index, item in enumerate(getattr(self, section) or ()):
                yield from (Problem((section, index, key), message) for key in _added_keys(item))


@cache
def added_fields(cls: type) -> "list[Attribute[Any]]":
    """The fields of a class that Molen's format lacks."""
    return [added for added in fields(cls) if added.metadata == OURS]


def _added_keys(item: Way | Signal | Aerodrome | Network) -> list[str]:
    cls: type = type(item)
    return [key_of(added) for added in added_fields(cls) if getattr(item, added.name) != added.default]


Part = TypeVar("Part", Way, Signal, Aerodrome, Network)


def read_network(path: Path | str) -> Network:
    with collector_paused():
        return structure_network(read_document(Path(path), "network"), str(path))


def structure_network(data: Any, source: str = "") -> Network:
    """Reads a network document. Unlike a network inside a command, it must name its format."""
    with collector_paused():
        network, problems = salvage(data, Network, source)
    if "format" not in data:
        message = f'required, but missing; expected "{MOLEN_NETWORK}" or "{network.format}"'
        problems.insert(0, Problem(("format",), message))
    if problems:
        raise DocumentError(problems, source, network)
    return network


def dump_network(network: Network, *, molen: bool = False) -> bytes:
    """The document as JSON, one way to a line. With `molen`, only what Molen's format holds."""
    with collector_paused():
        network = molen_only(network) if molen else network
        entries = {"format": network.format} | unstructure(network)
        # The long lists go last, so that the top of the file says what it is.
        ordered = sorted(
            entries.items(), key=lambda entry: isinstance(entry[1], list) or entry[0] == "ground"
        )
        return b"{\n" + b",\n".join(_dump_entry(key, value) for key, value in ordered) + b"\n}\n"


def _dump_entry(key: str, value: Any) -> bytes:
    if isinstance(value, list) and value:
        return b'"%b": [\n%b\n]' % (key.encode(), b",\n".join(map(orjson.dumps, value)))
    return b'"%b": %b' % (key.encode(), orjson.dumps(value))


def molen_only(network: Network) -> Network:
    return evolve(
        _without_additions(network),
        format=MOLEN_NETWORK,
        ways=tuple(
            _without_additions(_with_one_speed(_with_total_lanes(_for_cars(way))))
            for way in network.ways
            if any(way.car_directions)
        ),
        # Molen would make the main road stop too.
        signals=tuple(_without_additions(each) for each in network.signals if each.arms != "minor"),
        aerodromes=tuple(map(_without_additions, network.aerodromes)),
    )


def _for_cars(way: Way) -> Way:
    """A road without the direction that only buses take, as Molen would open that to cars."""
    forward, backward = way.car_directions
    if way.oneway or forward == backward:
        return way
    lanes, speed = (
        (way.lanes_forward, way.speed_forward) if forward else (way.lanes_backward, way.speed_backward)
    )
    points = way.points if forward else way.points[::-1]
    return evolve(_without_additions(way), points=points, oneway=True, lanes=lanes, speed=speed or way.speed)


def _with_one_speed(way: Way) -> Way:
    directed = [speed for speed in (way.speed_forward, way.speed_backward) if speed]
    return evolve(way, speed=min(directed)) if directed else way


def _with_total_lanes(way: Way) -> Way:
    directed = (way.lanes_forward or 0) + (way.lanes_backward or 0)
    complete = way.oneway or None not in (way.lanes_forward, way.lanes_backward)
    return evolve(way, lanes=directed) if way.lanes is None and directed and complete else way


def _without_additions(part: Part) -> Part:
    cls: type = type(part)
    changed = {f.name: f.default for f in added_fields(cls) if getattr(part, f.name) != f.default}
    return evolve(part, **changed) if changed else part  # type: ignore[arg-type]
