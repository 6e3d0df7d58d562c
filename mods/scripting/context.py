"""What a handler is given: the world to read, and a way to ask for changes."""

import hashlib
from collections.abc import Collection, Hashable
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
from attrs import evolve

from lanelife.kernel.commands import (
    Command,
    MarkAgents,
    PlaceProp,
    Position,
    SetBody,
    SetTile,
    SetTiles,
    Shortcuts,
    SpawnAgent,
)
from lanelife.kernel.documents.network import Network
from lanelife.kernel.documents.values import read_plain
from lanelife.kernel.errors import InputError, unknown
from lanelife.kernel.selections import IdSelection, Selector, checked_ids, checked_type
from lanelife.kernel.views import Player
from lanelife.kernel.world import World
from lanelife.mods.scripting.agents import Agents
from lanelife.mods.scripting.births import Births
from lanelife.mods.scripting.handlers import Custom, Refused
from lanelife.mods.scripting.state import PendingStates

MAX_COMMANDS = 10_000  # from one call
UNREAD = object()
READABLE = (
    *("tick", "tick_rate", "catalog", "policy", "network", "stats", "observers", "poses"),
    *("hour", "weather"),
    *("players", "player", "bodies", "shown", "rules", "route", "road_places", "props", "zones"),
    *("agent", "agents", "agents_near", "blocks", "inspect", "lane_at", "lane_sample", "lane_traffic"),
)


def _is_sealed_tile(command: Command) -> bool:
    """Whether a command holds only tiles that cannot be changed.

    Such a tile needs no private copy, so its check, which would make a tick late, can wait until it is built.
    """
    if isinstance(command, SetTile):
        return isinstance(command.network, Network) and command.network.is_sealed
    if isinstance(command, SetTiles) and isinstance(command.tiles, tuple):
        return all(_is_sealed_tile(each) or each.network is None for each in command.tiles)
    return False


class WorldReader:
    """A World without the methods that change it, as those would bypass the record of a call."""

    def __init__(self, world: World) -> None:
        self._world = world

    def __getattr__(self, name: str) -> Any:
        if name in READABLE:
            return getattr(self._world, name)
        on_context = hasattr(Context, name)
        raise AttributeError(f"use ctx.{name}" if on_context else unknown("query", name, READABLE))


class Context(Shortcuts[Any]):
    """The `ctx` of one call of a handler. What it asks for happens before the next tick, unless it raises."""

    def __init__(
        self,
        world: World,
        selector: Selector,
        births: Births,
        mod: str,
        states: PendingStates,
        call: int,
        player: int | None,
        caller: Hashable,
    ) -> None:
        self._world = world
        self._selector = selector
        self._births = births
        self._states = states
        self._state: Any = UNREAD
        self._call = call
        self._caller = caller
        self._is_over = False
        self.mod = mod
        self.player = player  # who called a command; None for an admin with no ring, and in other handlers
        self.tick: int = world.tick
        self.commands: list[Command] = []
        self.emitted: list[Custom] = []
        self._spawned: dict[int, SpawnAgent] = {}

    @property
    def time(self) -> float:
        return self.tick / self._world.tick_rate

    @cached_property
    def world(self) -> Any:
        return WorldReader(self._world)

    @property
    def state(self) -> dict[str, Any]:
        """This mod's memory: plain data, which is hashed and saved with the world."""
        self._check_current()
        if self._state is UNREAD:
            self._state = self._states[self.mod].copy()
        return self._state

    @state.setter
    def state(self, state: dict[str, Any]) -> None:
        self._check_current()
        self._state = state

    @cached_property
    def random(self) -> np.random.Generator:
        """A generator that is seeded by the world, the mod, the tick and the call."""
        setup = self._world.setup
        words = ascii((setup.seed, setup.seed_salt, self.mod, self.tick, self._call))
        return np.random.default_rng(int.from_bytes(hashlib.sha256(words.encode()).digest()))

    def players(self) -> list[Player]:
        """The players who are here, in the order of their ids. Spectators don't count."""
        return self._world.players()

    @property
    def caller(self) -> Player:
        """The player who called this command. Reading it refuses the call of an admin who is no player."""
        if found := self._world.player(self.player or 0):
            return found
        raise Refused("this needs a player's command or chat: join as a player")

    def agents(
        self,
        *,
        role: str | None = None,
        agent_class: str | None = None,
        type: str | None = None,
        ids: Collection[int] | None = None,
    ) -> Agents:
        """The agents that match. With `ids`, those of them that exist or have just been spawned, in order."""
        if ids is None:
            return Agents(self._selector.select((role, agent_class, type)), self.submit)
        unborn = self._births.unborn | self._spawned
        agents = Agents(IdSelection(self._world, checked_ids(ids), unborn), self.submit)
        if role is agent_class is type is None:
            return agents
        catalog = self._world.catalog
        wanted = compress(catalog.types, catalog.wanted(role, agent_class, type))
        return agents[np.isin(agents.type, [each.name for each in wanted])]

    def _create(self, command: SpawnAgent | PlaceProp) -> int:
        """Returns the id of what `spawn` or `place` asks for. With no room, a `remove` event follows."""
        catalog = self._world.catalog
        agent = self._births.new_id(catalog.types[checked_type(catalog, command)].cars)
        self.submit(evolve(command, agent=agent))
        if isinstance(checked := self.commands[-1], SpawnAgent):
            self._spawned[agent] = checked
        return agent

    def set_body(
        self, player: int, type: str | None, pos: Position | None = None, heading: float = 0.0
    ) -> None:
        """Puts a player in a new body at [x, y, z]. With no type, it takes their body away."""
        if type is not None:
            checked_type(self._world.catalog, SetBody(player, type))
        super().set_body(player, type, pos, heading)

    def submit(self, command: Command) -> None:
        """Asks for any kernel command. A wrong one raises here, at the script's own line."""
        self._check_current()
        if len(self.commands) >= MAX_COMMANDS:
            raise InputError(f"one call may give at most {MAX_COMMANDS:,} commands")
        if isinstance(command, SpawnAgent | PlaceProp | MarkAgents):
            command = evolve(command, mod=self.mod)
        self.commands.append(command if _is_sealed_tile(command) else self._world.validate(command))

    def emit(self, event: str, data: Any = None) -> None:
        """Sends the event "<this mod>.<event>" to its handlers, in any mod."""
        self._check_current()
        if len(self.emitted) >= MAX_COMMANDS:
            raise InputError(f"one call may emit at most {MAX_COMMANDS:,} events")
        self.emitted.append(Custom(f"{self.mod}.{event}", self.tick, read_plain(data), self._caller))

    def close(self) -> None:
        """Ends the call. A script that keeps this, or its Agents, would otherwise give orders to nobody."""
        self._is_over = True

    def _check_current(self) -> None:
        if self._is_over:
            raise InputError("this ctx, or these agents, are from an earlier call; keep ids instead")

    def state_text(self) -> bytes | None:
        """The mod's state as this call left it, in JSON, or None if the call never looked at it."""
        return None if self._state is UNREAD else self._states[self.mod].checked(self._state)
