"""`molen/transport-network@1` and its superset `lanelife/network@1`."""

from typing import Any, Literal

import numpy as np
from attrs import field, frozen
from numpy.typing import NDArray

WayClass = Literal["road", "rail", "path", "air", "water"]
DrivingSide = Literal["right", "left"]
Point = tuple[float, float]
Points = NDArray[np.float64]
"""One row per point: [x, z], or [x, y, z] where every point has a height."""


@frozen(eq=False)
class Way:
    way_class: WayClass  # "class" in a document
    points: Points
    id: str | None = None
    subclass: str | None = None
    name: str | None = None
    oneway: bool = False
    bridge: bool = False
    tunnel: bool = False
    lanes: int | None = None
    width: float | None = None
    speed: float | None = None
    layer: int = 0
    driving_side: DrivingSide | None = None
    # The rest is lanelife/network@1 only.
    lanes_forward: int | None = None
    lanes_backward: int | None = None
    # Per lane, left to right as the driver sees them, in OSM's words: "left", "through;right", "".
    turn_lanes_forward: tuple[str, ...] = ()
    turn_lanes_backward: tuple[str, ...] = ()
    roundabout: bool = False


@frozen
class Station:
    id: str
    at: Point
    kind: Literal["rail", "bus", "ferry"]
    dwell: float | None = None


@frozen
class Signal:
    at: Point
    kind: Literal["light", "stop", "yield"]


@frozen
class Aerodrome:
    id: str
    at: Point
    heading: float = 0.0
    length: float = 2500.0
    elevation: float = 0.0  # lanelife/network@1 only


@frozen
class Restriction:
    """Forbids, or allows only, driving from one way to another at a point or along the `via` ways."""

    kind: Literal["no", "only"]
    from_way: str  # "from" in a document
    to_way: str  # "to" in a document
    at: Point  # where `from_way` is left
    via: tuple[str, ...] = ()


@frozen(eq=False)
class Building:
    outline: Points
    height: float = 9.0
    base: float = 0.0


@frozen(eq=False)
class Area:
    """Scenery on the ground."""

    kind: Literal["water", "green"]
    outline: Points


@frozen(eq=False)
class Ground:
    """Heights on a regular grid: `heights[row, column]` lies at `corner + (column, row) * spacing`."""

    corner: Point
    spacing: float
    heights: NDArray[np.float32]


@frozen(eq=False)
class Network:
    ways: tuple[Way, ...]
    format: Literal["molen/transport-network@1", "lanelife/network@1"] = "lanelife/network@1"
    name: str | None = None
    origin: dict[str, Any] | None = field(default=None)
    driving_side: DrivingSide | None = None  # None leaves it to the scene, then to "right"
    sidewalks: bool = False
    stations: tuple[Station, ...] = ()
    signals: tuple[Signal, ...] = ()
    aerodromes: tuple[Aerodrome, ...] = ()
    # The rest is lanelife/network@1 only.
    # "shared-points" is for surveyed maps, which say exactly where ways join: ways that merely cross do not.
    joins: Literal["geometry", "shared-points"] = "geometry"
    # Whether four arms with a major road get lights that the document does not list.
    infer_lights: bool = True
    restrictions: tuple[Restriction, ...] = ()
    buildings: tuple[Building, ...] = ()
    areas: tuple[Area, ...] = ()
    ground: Ground | None = None
    projection: str | None = None
    attribution: str | None = None
