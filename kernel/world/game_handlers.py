"""The handlers of a game's commands. One that raises CommandError has changed nothing."""

from functools import singledispatch

from lanelife.kernel import commands as c
from lanelife.kernel.engine.dodging import sound_horn
from lanelife.kernel.errors import CommandError
from lanelife.kernel.graph.records import NONE
from lanelife.kernel.views import Chat, Horn, Rules, Sent
from lanelife.kernel.world.core import Core
from lanelife.kernel.world.game import Identity
from lanelife.kernel.world.hud import EVERYONE


@singledispatch
def play(command: c.GameCommand, core: Core) -> None:
    """Applies a checked command."""
    raise CommandError(f"a world has no use for the command {command.name}")


def _tick(core: Core) -> int:
    return core.sim.clock["tick"].item()


def _audiences(core: Core, to: tuple[int, ...] | None) -> list[int]:
    return [EVERYONE] if to is None else [each for each in to if each in core.observers.requests]


@play.register
def _name(command: c.NamePlayer, core: Core) -> None:
    core.observers.row(command.observer)
    core.game.name(command.observer, Identity(command.player_name, command.key))


@play.register
def _show(command: c.ShowItem, core: Core) -> None:
    core.game.hud.show(command, _audiences(core, command.to))


@play.register
def _hide(command: c.HideItem, core: Core) -> None:
    core.game.hud.hide(command, _audiences(core, command.to))


@play.register
def _send(command: c.SendEvent, core: Core) -> None:
    core.game.events.append(Sent("send", _tick(core), command.event, command.data, command.to))


@play.register
def _say(command: c.Say, core: Core) -> None:
    name = None
    if command.player is not None:
        core.observers.row(command.player)
        name = core.game.identity(command.player).name
    core.game.events.append(Chat("chat", _tick(core), command.player, name, command.text, command.to))


@play.register
def _horn(command: c.SoundHorn, core: Core) -> None:
    slot = core.sim.observers["body"][core.observers.row(command.observer)]
    if slot == NONE:
        raise CommandError("a horn needs a body: get into a car first")
    sound_horn(core.sim, int(slot))
    pos = core.sim.agents[slot][["x", "y", "z"]].item()
    core.game.events.append(Horn("horn", _tick(core), command.observer, pos))


@play.register
def _set_rules(command: c.SetRules, core: Core) -> None:
    core.game.set_rules(command.mod, Rules(command.sight, command.teleports))
