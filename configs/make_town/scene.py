"""Puts the town's parts together as a scene document."""

import json

from lanelife.configs.make_town.land import scenery, shops
from lanelife.configs.make_town.plan import (
    CARRIAGEWAY_Z,
    EAST_ROAD_X,
    FACING_EAST,
    RUNWAY_X,
    STREETS_X,
    Document,
)
from lanelife.configs.make_town.transit import lines, platforms, stations
from lanelife.configs.make_town.ways import ways


def scene() -> Document:
    network: Document = {
        "format": "lanelife/network@1",
        "sidewalks": True,
        "inferLights": False,
        "ways": [*ways(), *platforms()],
        "signals": [
            {"at": [x, z], "kind": "light"}
            for x in (*STREETS_X, EAST_ROAD_X)
            for z in (-CARRIAGEWAY_Z, CARRIAGEWAY_Z)
        ],
        "stations": stations(),
        "aerodromes": [{"id": "airfield", "at": [RUNWAY_X, -50], "heading": 0, "length": 1500}],
        "lines": lines(),
        **scenery(),
    }
    network["doors"] = shops(network["buildings"])
    ambient = {
        "classes": ["car", "pedestrian", "train", "aircraft", "boat"],
        "policy": {
            "city": True,
            "car": {"perLaneKm": 13, "max": 260},
            "pedestrian": {"perLaneKm": 26, "max": 140, "far": 180, "keep": 230},
            "train": {"perLaneKm": 1.0, "max": 2},
        },
        "network": network,
    }
    posts = {"square": (60, 0), "west-end": (-260, -110), "quay": (400, 100)}
    entities = [
        {
            "id": name,
            "components": {"transform": {"pos": [x, 0, z], "rot": FACING_EAST}, "ambientObserver": {}},
        }
        for name, (x, z) in posts.items()
    ]
    return {
        "format": "molen/scene@3",
        "name": "Town",
        "seed": "town",
        "entities": entities,
        "ambient": ambient,
    }


def text() -> str:
    """The scene as compact JSON, with a line for each way and building so that a change shows in a diff."""
    return json.dumps(scene(), separators=(",", ":")).replace("},{", "},\n{") + "\n"
