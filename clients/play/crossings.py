"""Works out which level crossings are closed. The protocol does not say, so it goes by the trains."""

import math

import numpy as np

from lanelife.clients.meshes.agents.proxies import component
from lanelife.clients.meshes.primitives import Array, forward, places
from lanelife.clients.protocol.messages import Catalog

# Less than the distance at which a train claims its way, so that the last car is through first.
WARNING_SECONDS, TRAIN_BRAKE = 3.0, 1.2  # s, m/s²
CROSSING_RADIUS = 12.0  # m from a boom to the furthest track that it guards
BEND, GRADE = 0.25, 0.04  # m to the side, and up or down, for each metre ahead of a train
SAME_LEVEL = 3.5  # m


def closed(hinges: Array, agents: Array, catalog: Catalog) -> Array:
    """Whether a train is at each hinge, or is bearing down on it."""
    is_train = [
        catalog.classes[kind.agent_class].motion == "rail"
        and component(kind, "ambientRole", "track") != "light"  # trams have no booms
        for kind in catalog.types
    ]
    trains = agents[np.flatnonzero(np.array(is_train, bool)[agents["type"]])]
    half = np.array([kind.length / 2 for kind in catalog.types])[trains["type"]]
    speed, course = abs(trains["speed"]), forward(trains["heading"] + math.pi * (trains["speed"] < 0))
    offset = hinges[:, None] - places(trains)
    along = (offset * course).sum(axis=2)
    aside = abs(offset[..., 0] * course[:, 2] - offset[..., 2] * course[:, 0])
    warning, ahead = speed * WARNING_SECONDS + speed**2 / (2 * TRAIN_BRAKE), np.maximum(along - half, 0)
    return (
        (abs(along - warning / 2) < half + warning / 2 + CROSSING_RADIUS)
        & (aside < CROSSING_RADIUS + ahead * BEND)
        & (abs(offset[..., 1]) < SAME_LEVEL + ahead * GRADE)
    ).any(axis=1)
