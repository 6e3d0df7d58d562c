"""Finds the players who joined and left in a step."""

from collections.abc import Iterator, Mapping
from typing import Any

from lanelife.kernel.commands import AddObserver, NamePlayer, Outcome, RemoveObserver
from lanelife.kernel.world import World
from lanelife.mods.scripting.handlers import Presence


def presences(world: World, outcomes: list[Outcome], names_before: Mapping[int, Any]) -> Iterator[Presence]:
    """The joins and leaves among a step's outcomes.

    `names_before` is `world.game.names` as it was, since the world forgets one who leaves.
    """
    applied = [each for each in outcomes if each.refusal is None]
    named = {each.command.observer: each.command for each in applied if isinstance(each.command, NamePlayer)}

    def who(player: int) -> tuple[str, str]:
        if player in named:
            return named[player].key, named[player].player_name
        identity = names_before.get(player) or world.game.identity(player)
        return identity.key, identity.name

    for outcome in applied:
        command = outcome.command
        if isinstance(command, AddObserver) and command.observer > 0:
            yield Presence("join", outcome.tick, command.observer, command.pos, *who(command.observer))
        elif isinstance(command, RemoveObserver) and command.observer > 0:
            yield Presence("leave", outcome.tick, command.observer, None, *who(command.observer))
