"""What mods leave in a world's history. Scripts act only through commands, so a replay runs no script."""

import json
from typing import Any

from attrs import define, field, frozen

from lanelife.kernel.commands import Command


@frozen
class SetModState(Command):
    """Set and drop top-level keys of one mod's state."""

    name = "mod.state"
    mod: str
    values: dict[str, Any] = field(factory=dict)
    drop: tuple[str, ...] = ()


@frozen
class ModCommand(Command):
    """A call of a mod's own command. It changes nothing itself: the commands that its handler gives do."""

    name = "mod.command"
    command: str
    args: dict[str, Any] = field(factory=dict)
    player: int | None = None


@frozen
class ModsChanged(Command):
    """Marks where the mods changed. Each is "name version digest"."""

    name = "mod.changed"
    mods: tuple[str, ...]


@define
class ModStates:
    """Every mod's state, as plain data by the mod's name. That of a mod which has left is kept."""

    by_mod: dict[str, dict[str, Any]] = field(factory=dict)

    def apply(self, command: SetModState | ModCommand | ModsChanged) -> None:
        if isinstance(command, SetModState):
            state = self.by_mod.pop(command.mod, {}) | command.values
            if kept := {key: value for key, value in state.items() if key not in command.drop}:
                self.by_mod[command.mod] = kept

    def dump(self) -> str:
        """The same text for the same states, for keyframes and the state hash."""
        return json.dumps(self.by_mod, sort_keys=True)

    @classmethod
    def load(cls, text: str) -> "ModStates":
        return cls(json.loads(text))
