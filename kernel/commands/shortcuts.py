"""The common commands as methods, for anything that has a `submit`: a World, or a mod's context."""

import hashlib
from collections.abc import Collection, Mapping, Sequence
from typing import Any, Generic, TypeVar, cast

import numpy as np
from attrs import evolve

from lanelife.kernel.commands import core, games, streets
from lanelife.kernel.documents.network import Point, Way
from lanelife.kernel.documents.schema import structure, unstructure
from lanelife.kernel.errors import CommandError

Receipt = TypeVar("Receipt")
To = int | Collection[int] | None  # one player's id, some, or every client
ID_BYTES = 6


class Shortcuts(Generic[Receipt]):
    """A base class whose methods each build one command and submit it."""

    __slots__ = ()

    mod = ""  # whose items, events and rules these are

    def submit(self, command: core.Command) -> Receipt:
        raise NotImplementedError

    def set_observer(self, where: str | core.Position | None, forward: Point | None = None) -> Receipt:
        """Move observer 0 to an entity of the scene or to [x, y, z]. None takes it away."""
        if isinstance(where, str):
            return self.submit(core.SetObserver(entity=where))
        return self.submit(core.SetObserver(clear=where is None, pos=where, forward=forward))

    def set_policy(self, patch: dict[str, Any]) -> Receipt:
        return self.submit(core.SetPolicy(patch))

    def set_hour(self, hour: float, day_seconds: float | None = None) -> Receipt:
        """Set the clock, and perhaps how long a day takes from now on."""
        return self.set_policy({"timeOfDay": {"hour": hour, "daySeconds": day_seconds}})

    def set_weather(self, rain: float = 0.0, fog: float = 0.0) -> Receipt:
        """Set the rain and the fog, each from 0 to 1. They stay so, with no spells of other weather."""
        return self.set_policy(
            {"weather": {"enabled": True, "rain": rain, "fog": fog, "rainShare": 0, "fogShare": 0}}
        )

    def spawn(
        self,
        type: str,
        at: Sequence[float],
        heading: float | None = None,
        speed: float = 0.0,
        *,
        keep: bool = False,
    ) -> Receipt:
        """Put an agent on the nearest lane to [x, z] or [x, y, z]. The height does not count."""
        has_height = isinstance(at, list | tuple | np.ndarray) and len(at) == len("xyz")
        place: Any = at[::2] if has_height else at
        return self._create(core.SpawnAgent(type, place, heading, speed, keep))

    def set_body(
        self, player: int, type: str | None, pos: core.Position | None = None, heading: float = 0.0
    ) -> Receipt:
        """Put a player in a new body at [x, y, z]. With no type, take their body away."""
        return self.submit(core.SetBody(player, type, pos, heading))

    def remove(self, agent: int) -> Receipt:
        return self.submit(core.RemoveAgent(agent))

    def despawn_all(self, agent_class: str | None = None) -> Receipt:
        return self.submit(core.DespawnAll(agent_class))

    def add_road(self, points: Sequence[Sequence[float]], **options: Any) -> Receipt:
        """Add a road.

        The options are a way's keys in a network document, such as `lanes=4` or `id="bypass"`.
        """
        return self.add_polyline({"class": "road", "points": points} | options)

    def add_polyline(self, line: Mapping[str, Any]) -> Receipt:
        """Add a way, given as in a network document. One with no id gets one from its content."""
        way = structure(dict(line), Way, "way")
        if way.id is None:
            digest = hashlib.blake2b(ascii(unstructure(way)).encode(), digest_size=ID_BYTES)
            way = evolve(way, id=f"added-{digest.hexdigest()}")
        return self.submit(core.EditWays(add=(way,)))

    def remove_way(self, way: str) -> Receipt:
        return self.submit(core.EditWays(remove=(way,)))

    def show(
        self,
        key: str,
        text: str | None = None,
        at: Sequence[float] | None = None,
        agent: int | None = None,
        route: Any = None,
        to: To = None,
        *,
        color: str | None = None,
    ) -> Receipt:
        """Show a line of text, a marker at a place or over an agent, or a route, until it is hidden."""
        if text is None and at is None and agent is None and route is None:
            raise CommandError(
                "hud.show: expected one of text, at, agent and route; `hide` takes an item back"
            )
        return self._submit_new(games.ShowItem, key, text, at, agent, route, color, to, self.mod)

    def hide(self, key: str, to: To = None) -> Receipt:
        return self._submit_new(games.HideItem, key, to, self.mod)

    def send(self, name: str, data: dict[str, Any] | None = None, to: To = None) -> Receipt:
        """Send clients the event "<mod>.<name>". Outside a mod, `name` is the whole of that."""
        event = f"{self.mod}.{name}" if self.mod and isinstance(name, str) else name
        return self._submit_new(games.SendEvent, event, {} if data is None else data, to)

    def say(self, text: str, to: To = None) -> Receipt:
        """Add a line of the server's own to the chat."""
        return self._submit_new(games.Say, text, None, to)

    def set_rules(self, *, sight: float | None = None, teleports: bool = True) -> Receipt:
        """Hide players who are further apart than `sight` metres, or forbid teleports."""
        return self.submit(games.SetRules(sight, teleports, self.mod))

    def place(self, type: str, at: Sequence[float], heading: float = 0.0) -> Receipt:
        """Put a prop at [x, z] or [x, y, z]. It stays until `remove`."""
        return self._create(streets.PlaceProp(type, cast(Any, at), heading))

    def add_zone(self, name: str, at: Sequence[float], radius: float, speed: float | None = None) -> Receipt:
        """Add a disc that raises events as players cross its rim, and may have a speed limit in m/s."""
        return self._submit_new(streets.AddZone, name, at, radius, speed, self.mod)

    def remove_zone(self, name: str) -> Receipt:
        return self._submit_new(streets.RemoveZone, name, self.mod)

    def hold_lights(
        self, at: Sequence[float], seconds: float, green_from: Sequence[float] | None = None
    ) -> Receipt:
        """Turn a junction's lights all red, or green for the traffic from one place, by way of amber."""
        return self._submit_new(streets.HoldLights, at, seconds, green_from)

    def _create(self, command: core.SpawnAgent | streets.PlaceProp) -> Receipt:
        """Submits a command that makes an agent. A mod's context gives it an id first, and returns that."""
        return self.submit(command)

    def _submit_new(self, kind: type[games.GameCommand], *fields: Any) -> Receipt:
        """Submits a command whose fields are as the caller gave them. Checking gives them their types."""
        return self.submit(kind(*fields))
