"""Sorts the items that a game shows into lines, markers and routes, and finds where each is in the world."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from attrs import frozen

from lanelife.clients.meshes.primitives import UP, Array, places
from lanelife.clients.play.chase import eased
from lanelife.clients.protocol.messages import Position

Items = Mapping[str, Mapping[str, Any]]
Ground = Callable[[Array], Array]  # the land's height under each point

COLOR = 0xFFD23C  # of a marker or a route that names none
UNSEEN_HEIGHT = 1.6  # m, of an agent that is too far away to be sent
UNSEEN_SECONDS = 0.3  # in which such an agent's marker catches up with a new place
DRAPE_SPACING, MOST_DRAPED = 8.0, 20_000  # m between the heights of a route that has none; points


@frozen(eq=False)
class Pin:
    """A marker, with the place that it points at."""

    pos: Array
    label: str
    color: int
    is_on_ground: bool


def color_of(item: Mapping[str, Any], default: int = COLOR) -> int:
    return int(item["color"][1:], 16) if "color" in item else default


def lines_of(items: Items) -> list[Mapping[str, Any]]:
    """The items whose text goes on the screen. A marker's text is its label instead."""
    return [item for item in items.values() if item.get("text") and "at" not in item and "agent" not in item]


def route_of(item: Mapping[str, Any], ground: Ground) -> Array:
    """A route's points. One that has no heights is laid on the ground."""
    points = np.array(item["route"], float)
    if points.shape[1] == len("xyz"):
        return points
    along = np.r_[0, np.cumsum(np.hypot(*np.diff(points, axis=0).T))]
    steps = np.union1d(along, np.arange(0, along[-1], max(DRAPE_SPACING, along[-1] / MOST_DRAPED)))
    return _on_ground(np.column_stack([np.interp(steps, along, axis) for axis in points.T]), ground)


class Pins:
    """Finds each frame's markers. One over an agent that is not in the stream follows the server's word."""

    def __init__(self) -> None:
        self._tops: dict[int, Array] = {}  # by agent

    def find(
        self,
        items: Items,
        agents: Array,
        heights: Array,
        marked: Mapping[int, Position],
        ground: Ground,
        seconds: float,
    ) -> list[Pin]:
        """Places the items' markers.

        `heights` are by type, and `marked` is where the server last saw agents.
        """
        last, self._tops, pins = self._tops, {}, []
        for item in items.values():
            if at := item.get("at"):
                pos = (
                    np.array(at, float)
                    if len(at) == len("xyz")
                    else _on_ground(np.array([at], float), ground)[0]
                )
            elif not (agent := item.get("agent")):
                continue
            elif len(rows := np.flatnonzero((agents["id"] == agent) & np.isinf(agents["left"]))):
                pos = self._tops[agent] = places(row := agents[rows[0]]) + UP * heights[row["type"]]
            elif agent in marked:
                was = last.get(agent, goal := marked[agent] + UP * UNSEEN_HEIGHT)
                pos = self._tops[agent] = was + (goal - was) * eased(seconds, UNSEEN_SECONDS)
            else:
                continue
            pins.append(Pin(pos, item.get("text", ""), color_of(item), bool(at)))
        return pins


def _on_ground(flat: Array, ground: Ground) -> Array:
    points = np.insert(flat, 1, 0, axis=1)
    points[:, 1] = ground(points)
    return points
