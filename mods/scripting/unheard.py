"""Turns the events that mods have yet to hear into plain data and back, so that a save can hold them."""

from collections.abc import Iterable
from typing import Any

from attrs import asdict, filters

from lanelife.kernel import views
from lanelife.mods.scripting.handlers import Custom, Presence

Unheard = views.AnyEvent | Presence | Custom

_OF_PLAYERS = (views.Contact, views.Offence, views.ZoneEvent, views.Returned, views.Horn)
_CLASSES: dict[str, Any] = {
    each.__name__: each for each in (views.Event, views.Sent, *_OF_PLAYERS, Presence, Custom)
}
_PLACES = ("pos", "point", "normal")


def as_data(events: Iterable[Unheard]) -> list[Any]:
    kept = filters.exclude("caller")
    return [[type(each).__name__, asdict(each, recurse=False, filter=kept)] for each in events]


def from_data(data: list[Any]) -> list[Unheard]:
    return [
        _CLASSES[name](
            **{key: tuple(value) if key in _PLACES and value else value for key, value in fields.items()}
        )
        for name, fields in data
    ]
