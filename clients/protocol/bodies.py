"""A server's rules for a player's body, less a margin, for clients that want never to be corrected."""

import math

from lanelife.clients.protocol.messages import Catalog, Welcome

TAKE_REACH = 130.0  # m within which to ask for an agent or a body; a server allows 150, and looks later
# A server allows the greater of this speed, and this many times a type's `max`.
_SPRINT, _OVER_TYPE = 10.0, 2.0
_USUAL_LIMIT = 70.0  # m/s, for a server of 0.1.0, which does not say
_MARGIN = 0.8


def top_speed(welcome: Welcome, catalog: Catalog, type_index: int) -> float:
    """The speed that a body of this type should keep under, on the server that sent this welcome."""
    kind = catalog.types[type_index]
    role = kind.components.get("ambientRole")
    fastest = role.get("max") if isinstance(role, dict) else None
    if not isinstance(fastest, int | float):
        fastest = 0.0 if catalog.classes[kind.agent_class].motion == "walk" else math.inf
    return _MARGIN * min(welcome.body_speed or _USUAL_LIMIT, max(_SPRINT, _OVER_TYPE * fastest))
