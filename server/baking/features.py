"""The features that a source reads from a map. They are in degrees, as [longitude, latitude]."""

from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

from attrs import define, field

from lanelife.kernel.documents.network import Point
from lanelife.server.baking.geometry.bounds import Box, Floats
from lanelife.server.baking.geometry.projection import LocalFrame, frame_around
from lanelife.server.baking.tags.controls import Direction
from lanelife.server.baking.tags.doors import DoorKind, read_door
from lanelife.server.baking.tags.places import Appearance, ParsedScenery, read_place
from lanelife.server.baking.tags.restrictions import Rule
from lanelife.server.baking.tags.transit import Service
from lanelife.server.baking.tags.values import Tags
from lanelife.server.baking.tags.ways import Style, read_way

OSM_CREDIT = "© OpenStreetMap contributors, ODbL 1.0"
TOO_SHORT = "skipped ways with no length"

Notes = dict[str, list[str]]
"""What was skipped or repaired, and the ids that it happened to."""


class Line(NamedTuple):
    """A road, track, path, waterway or runway."""

    id: str  # shared by the pieces of one source way
    name: str | None
    style: Style
    points: Floats  # in the direction of travel


class Place(NamedTuple):
    """A light, a sign, a barrier, a stop or an airfield."""

    id: str
    kind: str  # as `read_place` names it
    at: Point
    direction: Direction = None
    is_node: bool = False  # it lies exactly on any way that it belongs to


class Turn(NamedTuple):
    """A turn restriction, before the ways that it names are looked up."""

    id: str
    rule: Rule
    from_way: str
    to_way: str
    via_ways: tuple[str, ...]
    via_point: Point | None


class Route(NamedTuple):
    """A route of public transport, before the ways that it names are looked up."""

    id: str
    service: Service
    ways: list[tuple[str, int]]  # each with its direction, as `direction_of` gives it
    stops: list[Point]


class Shape(NamedTuple):
    """A building, or an area such as water or a square."""

    appearance: Appearance
    rings: list[Floats]  # the outline, then any holes


@define
class Features:
    """All that has been read from a bake's sources, with notes on what was skipped or repaired."""

    lines: list[Line] = field(factory=list)
    places: list[Place] = field(factory=list)
    turns: list[Turn] = field(factory=list)
    routes: list[Route] = field(factory=list)
    doors: list[tuple[DoorKind, Point]] = field(factory=list)
    shapes: list[Shape] = field(factory=list)
    coast: list[Floats] = field(factory=list)  # with the sea on the right
    notes: Notes = field(factory=lambda: defaultdict(list))
    credits: list[str] = field(factory=list)
    extent: Box | None = None  # of a source that knows its own
    frame: Callable[[Box], LocalFrame] = frame_around  # a Molen terrain package has its own

    def styles_for(self, source_id: str, tags: Tags) -> tuple[Style, ...]:
        parsed = read_way(tags)
        self._note(source_id, parsed.notes)
        return parsed.styles

    def appearance_for(self, source_id: str, parsed: ParsedScenery) -> Appearance | None:
        self._note(source_id, parsed.notes)
        return parsed.appearance

    def _note(self, source_id: str, notes: tuple[str, ...]) -> None:
        for note in notes:
            self.notes[note].append(source_id)

    def add_line(self, source_id: str, name: str | None, styles: tuple[Style, ...], points: Floats) -> None:
        for style in styles:
            way_id = source_id if style is styles[0] else f"{source_id}:{style.way_class}"
            self.lines.append(Line(way_id, name, style, points[::-1] if style.backwards else points))

    def add_place(self, source_id: str, tags: Tags, at: Point, is_node: bool) -> None:
        parsed = read_place(tags)
        self._note(source_id, parsed.notes)
        self.places += [Place(source_id, kind, at, parsed.direction, is_node) for kind in parsed.kinds]

    def add_door(self, tags: Tags, at: Point) -> None:
        if kind := read_door(tags):
            self.doors.append((kind, at))

    def credit(self, text: str) -> None:
        if text and text not in self.credits:
            self.credits.append(text)
