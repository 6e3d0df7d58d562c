"""Chooses the streets' names that a view from above has room for, and lays each along its street."""

import math
from typing import NamedTuple

import numpy as np

from lanelife.clients.meshes.scenery.map_index import MapIndex
from lanelife.clients.play.camera import Frustum

FROM_ABOVE = -0.94  # the most that the view's direction may rise
METRES_A_POINT = (math.inf, 2.2, 0.5)  # up to which a street of each rank is named
LETTER, WIDE_LETTERS_FROM = 7.0, 0x2E80  # points; and the first letter that is twice as wide
CELL, REPEAT = 12.0, 320.0  # points: of the grid that names keep apart on, and between two of one name
MOST_TRIED, MOST_NAMES = 300, 60


class Name(NamedTuple):
    """A street's name, as it is placed on the screen."""

    text: str
    x: float  # of its middle, in points
    y: float
    angle: float  # clockwise, and never upside down


def street_names(map_index: MapIndex, frustum: Frustum, size: tuple[float, float]) -> list[Name]:
    """The names on a screen of this many points, main roads first. A view from the side has none."""
    if frustum.ahead[1] > FROM_ABOVE:
        return []
    names: list[Name] = []
    taken: set[tuple[int, int]] = set()
    for name in _candidates(map_index, frustum, size):
        if any(
            each.text == name.text and math.hypot(each.x - name.x, each.y - name.y) < REPEAT for each in names
        ):
            continue
        steps = math.ceil(
            sum(1 + (ord(letter) >= WIDE_LETTERS_FROM) for letter in name.text) * LETTER / CELL / 2
        )
        cos, sin = math.cos(name.angle), math.sin(name.angle)
        cells = [
            (math.floor(name.x / CELL + cos * step), math.floor(name.y / CELL + sin * step))
            for step in range(-steps, steps + 1)
        ]
        if taken.isdisjoint(cells) and len(names) < MOST_NAMES:
            taken.update(
                (x + right, y + down) for x, y in cells for right in (-1, 0, 1) for down in (-1, 0, 1)
            )
            names.append(name)
    return names


def _candidates(map_index: MapIndex, frustum: Frustum, size: tuple[float, float]) -> list[Name]:
    """The names in view, in an order that stays the same as the camera moves."""
    chunks = [each.chunk for each in map_index.where(frustum.sees_boxes(map_index.boxes))]
    chunks = sorted((each for each in chunks if len(each.streets)), key=lambda each: each.key)
    if not chunks:
        return []
    streets = np.concatenate([each.streets for each in chunks])
    owner = np.repeat(np.arange(len(chunks)), [len(each.streets) for each in chunks])
    flat = np.c_[streets["x"], streets["z"]] + np.array([each.corner for each in chunks])[owner]
    points, heading = np.insert(flat, 1, 0, axis=1), streets["heading"].astype(float)
    points[:, 1] = map_index.ground(points)
    (spots, depth), (ahead, _) = (
        frustum.to_screen(points + np.c_[np.sin(heading), heading * 0, np.cos(heading)] * step)
        for step in (0, 1)
    )
    reach = np.take(METRES_A_POINT, streets["rank"], mode="clip")
    shown = np.flatnonzero(
        (depth > 0) & (abs(spots - 0.5) < 0.5).all(axis=1) & (depth * frustum.point < reach)
    )
    across, down = ((ahead - spots) * size).T
    angles = (np.arctan2(down, across) + np.pi / 2) % np.pi - np.pi / 2
    shown = shown[np.argsort(streets["rank"][shown], kind="stable")][:MOST_TRIED]
    rows = zip(owner[shown], streets["name"][shown], np.c_[spots * size, angles][shown].tolist(), strict=True)
    return [Name(chunks[chunk].street_names[name], *place) for chunk, name, place in rows]
