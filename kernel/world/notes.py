"""Turns the compiled code's notes about players into events."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from lanelife.kernel.agents import state
from lanelife.kernel.agents.state import Sim
from lanelife.kernel.catalog import Catalog
from lanelife.kernel.views import Contact, GameEvent, Offence, Returned, ZoneEvent


def events_of(sim: Sim, first: int, catalog: Catalog, zones: list[tuple[str, str]]) -> Iterator[GameEvent]:
    """The events from the note with the number `first` on, or as many as are still kept."""
    end, size = sim.clock["notes"].item(), len(sim.notes)
    for row in sim.notes[np.arange(max(first, end - size), end) % size].tolist():
        kind, tick, player, agent, body, subject, x, y, z, speed, limit, dx, dz = row
        name: Any = state.NOTES[kind]
        if kind == state.CONTACT:
            touch = {"speed": speed, "point": (x, y, z), "normal": (dx + 0.0, 0.0, dz + 0.0)}
            yield Contact(
                name,
                tick,
                agent,
                catalog.types[subject].name,
                None,
                player,
                player=player,
                body=body,
                **touch,
            )
        elif kind == state.RETURNED:
            yield Returned(name, tick, player, agent)
        elif kind in (state.ZONE_ENTER, state.ZONE_LEAVE):
            yield ZoneEvent(name, tick, player, *zones[subject][::-1])
        else:
            yield Offence(name, tick, player, (x, y, z), speed, limit or None)
