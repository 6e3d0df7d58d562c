"""Tells a user which of their ways' fields the builder cannot take as they are."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from lanelife.kernel.documents.network import Network, Way
from lanelife.kernel.errors import Problem, shown
from lanelife.kernel.graph.ways.profiles import (
    NARROWEST_LANE,
    PROFILE,
    WIDEST_WAY,
    profile_of,
    shaping_fields,
    turn_words,
)

MAX_LANES = int(WIDEST_WAY / NARROWEST_LANE)
TURNS = {"", "none", "left", "right", "through", "reverse", "merge_to_left", "merge_to_right"}

Adjustment = tuple[str, str]  # a key of the way, and what became of it


def adjustments(network: Network, ways: Sequence[Way], section: str = "ways") -> list[Problem]:
    """One notice for each key that was changed or not used, at the first of `ways` that it happened to.

    A baked map's tags are rough and not its user's own, so of those only too many lanes are worth a word.
    """
    baked = network.projection is not None
    known: dict[object, list[Adjustment]] = {}
    found: dict[str, list[tuple[int, str]]] = defaultdict(list)
    for index, way in enumerate(ways):
        if baked and (way.lanes or 0) <= MAX_LANES:
            continue
        fields = shaping_fields(way), way.turn_lanes_forward, way.turn_lanes_backward
        if fields not in known:
            known[fields] = list(_adjustments(way, network))
        for key, message in known[fields]:
            found[key].append((index, message))
    return [
        Problem((section, index, key), message + (f" (and {len(more):,} more ways)" if more else ""))
        for key, ((index, message), *more) in found.items()
    ]


def _adjustments(way: Way, network: Network) -> Iterator[Adjustment]:
    if way.way_class == "air":
        yield "class", "left out, as aircraft follow no ways"
        return
    built = np.array(profile_of(way, network, 0), PROFILE)
    forward, backward, width, speed = (
        built[name].item() for name in ("forward", "backward", "width", "speed")
    )
    for key, given, lanes in (
        ("lanes", way.lanes, forward + backward),
        ("lanesForward", way.lanes_forward, forward),
        ("lanesBackward", way.lanes_backward, backward),
    ):
        if given not in (None, lanes):
            yield key, f"it gets {lanes}, not {given}, as {_why_lanes(way, forward + backward, width)}"
    if way.width not in (None, width):
        yield "width", f"it gets {width:g} m, not {way.width:g}, as {_why_width(way, network, width)}"
    if way.speed_forward is None and way.speed not in (None, speed):
        yield "speed", f"it gets {speed:g} m/s, not {way.speed:g}, which is the least on a surveyed road"
    for key, listed, lanes in (
        ("busLanesForward", way.bus_lanes_forward, forward),
        ("busLanesBackward", way.bus_lanes_backward, backward),
    ):
        if listed and way.way_class != "road":
            yield key, "not used, as only a road has bus lanes"
        elif listed and len(listed) != lanes and not (lanes and all(listed)):
            yield key, f"not used, as it lists {len(listed)} lanes and the way has {lanes} in that direction"
    if way.oneway and backward:
        yield "oneway", "not used, as people walk both ways on a path"
    for key, arrows, lanes in (
        ("turnLanesForward", way.turn_lanes_forward, forward),
        ("turnLanesBackward", way.turn_lanes_backward, backward),
    ):
        if arrows and len(arrows) != lanes:
            yield key, f"not used, as it lists {len(arrows)} lanes and the way has {lanes} in that direction"
        elif unknown := [word for lane in arrows for word in turn_words(lane) if word not in TURNS]:
            yield key, f'{shown(unknown[0])} is no turn, and counts as "through"'


def _why_lanes(way: Way, lanes: int, width: float) -> str:
    if way.way_class != "road":
        return "only a road has more than one lane each way, or fewer"
    asked = way.lanes or (way.lanes_forward or 0) + (way.lanes_backward or 0)
    if asked > lanes:
        return f"a lane needs {NARROWEST_LANE:g} m, and the way is {width:g} m wide ({WIDEST_WAY:g} at most)"
    if way.oneway:
        return "all the lanes of a one-way road run forward"
    return f"a two-way road has a lane each way, and this one has {lanes} in all"


def _why_width(way: Way, network: Network, width: float) -> str:
    if way.way_class == "rail":
        return "all tracks are alike"
    if way.way_class == "road" and network.joins == "shared-points":
        return "a surveyed road is as wide as its lanes"
    return "no way is wider" if width == WIDEST_WAY else f"each direction needs {NARROWEST_LANE:g} m"
