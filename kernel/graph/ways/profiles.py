"""Works out a way's profile: its lanes, width and speed, with the defaults for its subclass filled in."""

from collections.abc import Sequence
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from lanelife.kernel.documents.network import PARKED_STREETS, Network, Way
from lanelife.kernel.graph.records import (
    FAR_TURN,
    NEAR_TURN,
    NO_PARKING,
    NONE,
    PARALLEL,
    PARKING_STYLES,
    PATH,
    RAIL,
    ROAD,
    STRAIGHT,
    WAY_CLASSES,
)


class _Road(NamedTuple):
    speed: float
    width: float
    rank: int
    spawn_weight: float = 1.0


_ROADS = {
    "motorway": _Road(27, 16, 7, 0.45),
    "trunk": _Road(22, 12, 6, 0.7),
    "primary": _Road(17, 12, 5),
    "secondary": _Road(15, 8, 4),
    "tertiary": _Road(13, 6, 3),
    "residential": _Road(11, 6, 2),
    "living_street": _Road(5, 6, 1, 0.3),
    "service": _Road(5.5, 6, 0, 0.2),
}
MOTORWAY_RANK, PRIMARY_RANK, MAJOR_RANK, STREET_RANK = 7, 5, 3, 2
MAJOR_WIDTH = 10.0
LINK_SPEED = 0.7
SLOWEST_ROAD = 3.5  # what drivers make of a signed walking pace
USUAL_LANE, NARROWEST_LANE, WIDEST_WAY = 3.3, 2.5, 80.0
LIGHT_RAILS = frozenset({"tram", "light_rail", "subway", "monorail"})
SIDEWALK, CROSSING = "sidewalk", "crossing"

PROFILE = np.dtype(
    [
        ("way_class", "u1"),
        ("subclass", "u2"),
        ("forward", "i2"),
        ("backward", "i2"),
        ("lane_width", "f8"),
        ("width", "f8"),
        ("speed", "f8"),
        ("spawn_weight", "f8"),
        ("level", "i2"),
        ("rank", "i2"),
        ("bridge", "?"),
        ("tunnel", "?"),
        ("has_heights", "?"),
        ("major", "?"),
        ("link", "?"),
        ("large", "?"),
        ("roundabout", "?"),
        ("left_hand", "?"),
        ("light_rail", "?"),
        ("steps", "?"),
        ("no_buses", "?"),
        # These and the speed are for one direction. Where the other differs, it has a row of its own.
        ("bus_lanes", "u4"),  # a bit for each lane, from the kerb inwards
        ("bus_lane_count", "i2"),
        ("sidewalk", "?"),  # may be inferred on the right
        ("parking", "u1"),  # its style on the right
        ("reverse", "i4"),  # the row for the other direction
    ]
)


shaping_fields = attrgetter(
    *("way_class", "subclass", "oneway", "lanes", "lanes_forward", "lanes_backward", "width", "speed"),
    *("layer", "bridge", "tunnel", "roundabout", "driving_side", "speed_forward", "speed_backward"),
    *("buses", "bus_lanes_forward", "bus_lanes_backward", "sidewalk", "parking_left", "parking_right"),
)


def is_directed(way: Way) -> bool:
    """Whether a way has any field that may give its two directions different profiles."""
    has_bus_lanes = way.buses == "only" or way.bus_lanes_forward or way.bus_lanes_backward
    has_parking = way.parking_left or way.parking_right or (way.oneway and way.subclass in PARKED_STREETS)
    return bool(
        has_bus_lanes
        or has_parking
        or way.speed_forward
        or way.speed_backward
        or way.sidewalk in ("left", "right")
    )


def road_defaults(subclass: str | None) -> _Road:
    return _ROADS.get((subclass or "").removesuffix("_link"), _ROADS["residential"])


def profile_of(
    way: Way, network: Network, subclass_index: int, backwards: bool = False
) -> tuple[object, ...]:
    """A way's row of PROFILE, for traffic along its points or against them."""
    way_class, subclass = WAY_CLASSES[way.way_class], way.subclass or ""
    surveyed, link = network.joins == "shared-points", subclass.endswith("_link")
    road = road_defaults(subclass)
    light_rail = way_class == RAIL and subclass in LIGHT_RAILS
    forward, backward = 1, int(not way.oneway or way_class == PATH)
    if way_class == ROAD:
        forward, backward, width = _cross_section(way, road, surveyed, link)
        speed, lane_width = road.speed * (LINK_SPEED if link else 1), width / (forward + backward)
    elif way_class == RAIL:
        speed, width, lane_width = 12.0 if light_rail else 20.0, 3.0, 3.0
    elif way_class == PATH:
        speed, width = 1.4, min(way.width or 2.4, WIDEST_WAY)
        lane_width = width
    else:
        speed, width = 8.0 if subclass == "ferry" else 7.0, min(way.width or 60.0, WIDEST_WAY)
        lane_width = width / (forward + backward)
    major = way_class == ROAD and (road.rank >= MAJOR_RANK or width >= MAJOR_WIDTH)
    # Room for a bus sets every stop line back, so a real town's side streets are left to cars.
    large = way_class != ROAD or major or (not surveyed and road.rank >= STREET_RANK)
    large |= way.buses in ("only", "yes") or any(way.bus_lanes_forward + way.bus_lanes_backward)
    speed = (way.speed_backward if backwards else way.speed_forward) or way.speed or speed
    speed = max(speed, SLOWEST_ROAD if surveyed and way_class == ROAD else 0.0)
    left_hand = (way.driving_side or network.driving_side) == "left"
    bus_lanes = _bus_lanes(way, backward if backwards else forward, backwards, left_hand) * (
        way_class == ROAD
    )
    sidewalk = way.sidewalk or ("both" if 0 < road.rank <= PRIMARY_RANK and not link else "no")
    return (
        *(way_class, subclass_index, forward, backward, lane_width, width, speed),
        road.spawn_weight if way_class == ROAD else 1.0,
        way.layer or int(way.bridge) - int(way.tunnel),
        *(road.rank, way.bridge, way.tunnel, way.points.shape[1] == 3, major, link, large, way.roundabout),
        *(left_hand, light_rail, subclass == "steps", way_class == ROAD and way.buses == "no"),
        *(bus_lanes, bus_lanes.bit_count()),
        way_class == ROAD and sidewalk in ("both", "left" if backwards else "right"),
        _parking(way, backwards, left_hand),
        NONE,
    )


def _parking(way: Way, backwards: bool, left_hand: bool) -> int:
    """How cars park on the right.

    Unless a way says, they line a side street, or the kerb side of a one-way.
    """
    if way.way_class != "road" or way.bridge or way.tunnel or way.roundabout:
        return NO_PARKING
    if given := way.parking_left if backwards else way.parking_right:
        return PARKING_STYLES.index(given)
    is_for_buses = way.buses == "only" or any(way.bus_lanes_forward + way.bus_lanes_backward)
    is_kerb_side = not way.oneway or backwards == left_hand
    return PARALLEL if way.subclass in PARKED_STREETS and is_kerb_side and not is_for_buses else NO_PARKING


def _bus_lanes(way: Way, lanes: int, backwards: bool, left_hand: bool) -> int:
    listed = way.bus_lanes_backward if backwards else way.bus_lanes_forward
    if way.buses == "only" or (listed and all(listed)):
        return (1 << lanes) - 1
    from_kerb = listed if left_hand else listed[::-1]
    return sum(is_bus << place for place, is_bus in enumerate(from_kerb)) if len(listed) == lanes else 0


def _cross_section(way: Way, road: _Road, surveyed: bool, link: bool) -> tuple[int, int, float]:
    fewest = 1 if way.oneway else 2
    lanes = way.lanes or (way.lanes_forward or 0) + (way.lanes_backward or 0)
    if surveyed:
        # A map draws each carriageway on its own, and its widths count parking too.
        lanes = max(lanes or (2 if road.rank >= PRIMARY_RANK and not link else 1), fewest)
        width = lanes * (USUAL_LANE if road.rank >= MAJOR_RANK else 3.0)
    else:
        width = way.width or max(road.width, lanes * NARROWEST_LANE)
        lanes = lanes or round(width / USUAL_LANE)
    width = min(max(width, fewest * NARROWEST_LANE), WIDEST_WAY)
    lanes = max(min(lanes, int(width / NARROWEST_LANE)), fewest)
    if way.oneway:
        # A roundabout is made wide for long vehicles, so its width alone does not give it a second lane.
        return 1 if way.roundabout and not (way.lanes or way.lanes_forward) else lanes, 0, width
    forward = way.lanes_forward or lanes - (way.lanes_backward or lanes // 2)
    forward = min(max(forward, 1), lanes - 1)
    return forward, lanes - forward, width


def painted_turns(arrows: Sequence[str], left_hand: bool) -> list[int]:
    """Converts lane arrows, listed left to right, to a bit per turn for each lane from the kerb inwards."""
    sides = {"left": NEAR_TURN if left_hand else FAR_TURN, "right": FAR_TURN if left_hand else NEAR_TURN}
    masks = []
    for lane in arrows if left_hand else reversed(arrows):
        masks.append(sum({1 << sides.get(word, STRAIGHT) for word in turn_words(lane)}))
    return masks


def turn_words(lane: str) -> list[str]:
    return [word.strip().removeprefix("slight_").removeprefix("sharp_") for word in lane.split(";")]
