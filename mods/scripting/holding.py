"""Keeps a script's slow commands off the tick. Their call takes effect later, and its mod waits for that."""

from collections.abc import Callable
from concurrent.futures import Future
from itertools import islice
from typing import Any

from attrs import define, field, frozen

from lanelife.kernel.commands import Command
from lanelife.kernel.world.world import SlowCommand
from lanelife.mods.scripting.handlers import Custom

Preparer = Callable[[Command], Future[Command]]


@frozen
class Answer:
    result: Any = None
    refusal: str | None = None


@define
class Effects:
    """All that one call asked for."""

    mod: str
    commands: list[Command]
    state: bytes | None = None
    emitted: list[Custom] = field(factory=list)
    answers: dict[int, Answer] = field(factory=dict)  # by ticket


class Holding:
    """One command is prepared at a time, since each builds on the result of the last."""

    def __init__(self, refuse: Callable[[str, Command, str], None]) -> None:
        self.prepare: Preparer | None = None
        self.held: dict[str, Effects] = {}  # by mod, in turn
        self._refuse = refuse
        self._under_way: Future[Command] | None = None

    def is_slow(self, effects: Effects) -> bool:
        return bool(self.prepare and _slow_places(effects))

    def drop_all(self) -> None:
        self.held, self._under_way = {}, None

    def start(self) -> None:
        """Call it after a step, when the world has applied all that is ready."""
        if self.prepare and self.held and not self._under_way:
            effects = next(iter(self.held.values()))
            self._under_way = self.prepare(effects.commands[_slow_places(effects)[0]])

    def ready(self) -> Effects | None:
        """A prepared command, and those up to the next slow one. The rest of a call comes with its last."""
        if not (self._under_way and self._under_way.done()):
            return None
        finished, self._under_way = self._under_way, None
        effects = self.held.pop(next(iter(self.held)))
        place, *later = _slow_places(effects)
        if later:
            batch = Effects(effects.mod, effects.commands[: later[0]])
            del effects.commands[: later[0]]
            self.held[effects.mod], effects = effects, batch
        if error := finished.exception():
            self._refuse(effects.mod, effects.commands.pop(place), str(error))
        else:
            effects.commands[place] = finished.result()
        return effects


def _slow_places(effects: Effects) -> list[int]:
    """The first two, at most."""
    places = (place for place, command in enumerate(effects.commands) if isinstance(command, SlowCommand))
    return list(islice(places, 2))
