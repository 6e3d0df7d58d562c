"""The names that a mod's script imports."""

from lanelife.kernel.documents.network import Point
from lanelife.kernel.documents.values import Number, Whole
from lanelife.kernel.views import Chat, Event, Horn, Player, RoadPlace, Route, State
from lanelife.mods.scripting.agents import Agents
from lanelife.mods.scripting.context import Context
from lanelife.mods.scripting.handlers import Custom, Mod, Presence, Refused

__all__ = [
    "Agents",
    "Chat",
    "Context",
    "Custom",
    "Event",
    "Horn",
    "Mod",
    "Number",
    "Player",
    "Point",
    "Presence",
    "Refused",
    "RoadPlace",
    "Route",
    "State",
    "Whole",
]
