"""How a type drives in a player's hands."""

import math

from attrs import frozen

from lanelife.clients.meshes.agents.proxies import component
from lanelife.clients.protocol.messages import TypeInfo

GRAVITY = 9.81
USUAL_TOP_SPEED, OVER_TYPE = 45.0, 1.3  # m/s; times the type's `max`
CAR_VOLUME, CAR_ACCEL = 12.0, 6.5  # m³, m/s²
LEAST, MOST = 0.1, 200.0  # of any value in the component
KEYS = {
    "topSpeed": "top_speed",
    "accel": "accel",
    "brake": "brake",
    "grip": "grip",
    "turnRadius": "turn_radius",
}


@frozen
class Handling:
    """A type's limits in a player's hands: in m/s, m/s² (`grip` is sideways) and metres."""

    top_speed: float
    accel: float
    brake: float
    grip: float
    turn_radius: float


def handling_of(kind: TypeInfo, speed_limit: float) -> Handling:
    """A type's handling, from its `handling` component and otherwise from its size."""
    fastest = _number(component(kind, "ambientRole", "max"))
    bulk = max(kind.length * kind.width * kind.height / CAR_VOLUME, 1.0)
    values = {
        "top_speed": USUAL_TOP_SPEED if fastest is None else fastest * OVER_TYPE,
        "accel": CAR_ACCEL / math.sqrt(bulk),
        "brake": 11.0 / bulk**0.25,
        "grip": GRAVITY * min(max(kind.width / kind.height, 0.65), 1.3),  # a tall one would tip over
        "turn_radius": 1.15 * kind.length,
    }
    for key, name in KEYS.items():
        values[name] = _number(component(kind, "handling", key)) or values[name]
    return Handling(**values | {"top_speed": min(values["top_speed"], speed_limit)})


def _number(value: object) -> float | None:
    return min(max(value, LEAST), MOST) if isinstance(value, int | float) and value > 0 else None
