"""The orders that a game gives agents. Each names some by id, and skips those that have gone."""

from collections.abc import Iterator, KeysView, ValuesView
from typing import Annotated, Any

import numpy as np
from attrs import frozen
from numpy.typing import NDArray

from lanelife.kernel.commands.games import GameCommand, Id, Route
from lanelife.kernel.documents.arrays import read_each
from lanelife.kernel.documents.values import Whole
from lanelife.kernel.errors import Problem, expected


def read_ids(value: Any) -> NDArray[np.int64]:
    if isinstance(value, np.ndarray) and value.dtype == np.int64 and value.ndim == 1:
        return value.copy()
    if not isinstance(value, list | tuple | set | frozenset | np.ndarray | KeysView | ValuesView):
        raise expected("a list of agents' ids", value)
    ids = np.array(read_each(Whole(1), list(value)), np.int64)
    return np.sort(ids) if isinstance(value, set | frozenset) else ids


@frozen(eq=False)
class Order(GameCommand):
    """The base of the commands in this module."""

    agents: Annotated[NDArray[np.int64], read_ids]


@frozen(eq=False)
class MarkAgents(Order):
    """Set whether agents are kept, have a beacon or ignore the rules. What is left out stays."""

    name = "agent.mark"
    keep: bool | None = None  # no ring or cap removes it, and no player acts on it
    beacon: bool | None = None
    ignore_rules: bool | None = None
    mod: str = ""  # that keeps them, until that mod goes


@frozen(eq=False)
class SendAgents(Order):
    """Send agents to a place, or through several. Each ends in the event `arrived` or `no_route`."""

    name = "agent.go"
    points: Annotated[NDArray[np.float64], Route(1)]
    loop: bool = False

    def problems(self) -> Iterator[Problem]:
        if self.loop and self.points is not None and len(self.points) == 1:
            yield Problem(("points",), "expected at least 2 points for a loop")


@frozen(eq=False)
class Chase(Order):
    """Send agents after an agent or a player's body, until it has gone."""

    name = "agent.chase"
    target: Id


@frozen(eq=False)
class Flee(Order):
    """Send agents away from an agent or a player's body, until it has gone."""

    name = "agent.flee"
    target: Id


@frozen(eq=False)
class Board(Order):
    """Have walkers go to a vehicle, and get in once it stands."""

    name = "agent.board"
    target: Id


@frozen(eq=False)
class Alight(Order):
    """Have riders get out once their vehicle stands. One that has yet to get in turns back."""

    name = "agent.alight"


@frozen(eq=False)
class Roam(Order):
    """Take back the order to go somewhere, to chase, to flee or to board."""

    name = "agent.roam"
