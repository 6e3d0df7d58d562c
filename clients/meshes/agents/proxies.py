"""Chooses and builds a type's proxy: the simple shape that stands in for a model."""

from collections.abc import Callable
from functools import partial
from typing import Any

from lanelife.clients.meshes.agents import craft, props, vehicles
from lanelife.clients.meshes.agents.parts import Parts, about, painted
from lanelife.clients.meshes.primitives import Array, box, joined
from lanelife.clients.protocol.messages import TypeInfo

Builder = Callable[[float, float, float, bool], Parts]
BY_KIND: dict[str, Builder] = {
    "sedan": partial(vehicles.car, vehicles.SEDAN),
    "suv": partial(vehicles.car, vehicles.SUV),
    "compact": partial(vehicles.car, vehicles.COMPACT),
    "pickup": partial(vehicles.car, vehicles.PICKUP),
    "van": partial(vehicles.car, vehicles.VAN),
    "ambulance": vehicles.ambulance,
    "lorry": vehicles.lorry,
    "tractor": partial(vehicles.lorry, rigid=False),
    "trailer": vehicles.trailer,
    "bus": vehicles.coach,
    "tram": partial(vehicles.coach, railed=True, nose=0.9),
    "train": partial(vehicles.coach, railed=True, nose=1.6),
    "walker": vehicles.walker,
    "bicycle": vehicles.bicycle,
    "airliner": craft.airliner,
    "light-plane": craft.light_plane,
    "helicopter": craft.helicopter,
    "boat": craft.boat,
    "sailboat": craft.sailboat,
    "barge": craft.barge,
    "ferry": craft.ferry,
    "cone": props.cone,
    "barrier": props.barrier,
    "prop": props.barrier,
}
VAN_HEIGHT, BICYCLE_WIDTH, AIRLINER_LENGTH = 2.0, 1.0, 20.0  # m


def component(kind: TypeInfo, *path: str) -> Any:
    """A value inside a type's components, or None. Mods may put anything there."""
    value: Any = kind.components
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def shape_of(kind: TypeInfo, motion: str) -> str:
    """The name of the proxy for a type.

    It is the pack's own word, else the role, else a guess from the type's motion and size.
    """
    for word in (str(component(kind, "vehicle", "kind")), kind.role):
        if word in BY_KIND:
            return word
    if motion == "fly":
        return "airliner" if kind.length > AIRLINER_LENGTH else "light-plane"
    if motion in ("rail", "walk"):
        return "train" if motion == "rail" else "walker"
    return "bicycle" if kind.width < BICYCLE_WIDTH else "van" if kind.height > VAN_HEIGHT else "sedan"


def proxy(kind: TypeInfo, motion: str, *, fine: bool) -> Array:
    match component(kind, "renderable", "primitive", "size"):
        case [float() | int() as width, float() | int() as height, float() | int() as length]:
            return painted(box(about(0, width / 2), (0, height), about(0, length / 2)))
    return joined(BY_KIND[shape_of(kind, motion)](kind.length, kind.width, kind.height, fine))
