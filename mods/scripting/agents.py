"""What a behaviour is given: some agents as arrays, with the methods that steer them."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lanelife.kernel.commands import Alight, Board, Chase, Command, Flee, MarkAgents, Order, Roam, SendAgents
from lanelife.kernel.documents.network import Point
from lanelife.kernel.errors import CommandError, unknown
from lanelife.kernel.selections import MAX_SPEED, IdSelection, Steering, checked_destination, checked_speeds
from lanelife.kernel.views import AGENT_VIEW

if TYPE_CHECKING:
    from lanelife.kernel.selections import Selection

FIELDS, MASK = AGENT_VIEW.names or (), np.dtype(bool)
CROWD = 64  # more than this go to a place by one shared table of routes, and not each by a search


class Agents:
    """Some agents, each of whose fields is an array, as `agents.speed`. `agents[mask]` picks a few.

    An order holds until it is taken back, so a behaviour need not repeat it.
    """

    __slots__ = ("_rows", "_selection", "_submit")

    def __init__(
        self,
        selection: "Selection | IdSelection",
        submit: Callable[[Command], None],
        rows: NDArray[np.intp] | None = None,
    ) -> None:
        self._selection = selection
        self._submit = submit
        self._rows = selection.rows if rows is None else rows

    def __len__(self) -> int:
        return len(self._rows)

    def __getattr__(self, name: str) -> NDArray[Any]:
        """Refuses an unknown field. The real ones are properties, which are quicker."""
        raise AttributeError(unknown("field", name, FIELDS))

    def _mine(self, column: NDArray[Any]) -> NDArray[Any]:
        return column if self._rows is self._selection.rows else column[self._rows]

    def __getitem__(self, which: Any) -> "Agents":
        rows = self._rows
        is_mask = type(which) is np.ndarray and which.dtype is MASK and which.shape == rows.shape
        picked = which.nonzero()[0] if is_mask and rows is self._selection.rows else rows[which].flatten()
        return Agents(self._selection, self._submit, picked)

    def distance_to(self, x: float, z: float) -> NDArray[np.float64]:
        """Each one's distance from a place, in metres."""
        return self._selection.distances(self._rows, x, z)

    def luck(self, purpose: str = "") -> NDArray[np.float64]:
        """A number in [0, 1) for each agent, which stays the same all its life, for this purpose."""
        return self._mine(self._selection.luck(purpose))

    def set_speed(self, speed: ArrayLike | None) -> None:
        """Sets the speed that they want, in m/s: one for all, or one each. None or NaN undoes it."""
        if speed is None:
            self._steer(math.nan)
        elif isinstance(speed, (int, float)) and 0 <= speed <= MAX_SPEED:
            self._steer(float(speed))
        elif count := len(self._rows):
            self._steer(checked_speeds(speed, count))

    def stop_at_kerb(self) -> None:
        """Makes them pull to the side and stop, so that others pass."""
        self._steer(kerb=True)

    def drive_on(self) -> None:
        """Ends a stop at the kerb."""
        self._steer(kerb=False)

    def go_to(self, x: float, z: float) -> None:
        """Sends them to a place. Each ends in the event `arrived` or `no_route`, and then roams."""
        place = checked_destination((x, z))
        if len(self._rows) > CROWD:
            self._steer(destination=place)
        else:
            self._order(SendAgents, [place])

    def follow_route(self, points: Any, loop: bool = False) -> None:
        """Sends them through some places, or the points of a route. With `loop`, they go round for ever."""
        self._order(SendAgents, points, loop)

    def chase(self, id: int) -> None:
        """Sends them after an agent or a player's body. Once that has gone, each has a `no_route`."""
        self._aim(Chase, id)

    def flee(self, id: int) -> None:
        """Sends them away from an agent or a player's body."""
        self._aim(Flee, id)

    def board(self, id: int) -> None:
        """Has walkers go to a vehicle and get in once it stands. Each ends in `boarded` or `no_route`."""
        self._aim(Board, id)

    def alight(self) -> None:
        """Has riders get out once their vehicle stands, and walk to a path."""
        self._order(Alight)

    def roam(self) -> None:
        """Takes back the order to go somewhere, to chase, to flee or to board."""
        self._order(Roam)

    def keep(self, on: bool = True) -> None:
        """Keeps them in the world: no ring or cap removes them, and no player can take them."""
        self._order(MarkAgents, bool(on))

    def beacon(self, on: bool = True) -> None:
        """Gives them flashing lights and a siren."""
        self._order(MarkAgents, None, bool(on))

    def ignore_rules(self, on: bool = True) -> None:
        """Has drivers run red lights, exceed limits and overtake. They still touch no other agent."""
        self._order(MarkAgents, None, None, bool(on))

    def ask_way(self, asking: bool = True) -> None:
        """Makes the traffic ahead of them pull over."""
        self._steer(give_way=bool(asking))

    def release(self) -> None:
        """Takes back the speed, the stop and the asking of way."""
        self._steer(math.nan, kerb=False, give_way=False)

    def _aim(self, kind: type[Chase | Flee | Board], target: Any) -> None:
        if target is None:
            raise CommandError(f"{kind.name}: expected an agent's id, got None, as for a player with no body")
        self._order(kind, target)

    def _order(self, kind: type[Order], *fields: Any) -> None:
        if len(self._rows):
            self._submit(kind(self._selection.ids[self._rows], *fields))

    def _steer(
        self,
        speed: NDArray[np.float64] | float | None = None,
        kerb: bool | None = None,
        destination: Point | None = None,
        give_way: bool | None = None,
    ) -> None:
        if len(self._rows):
            ids, slots = self._selection.ids, self._selection.slots
            order = Steering(ids, slots, self._rows, speed, kerb, destination, give_way)
            # One that is yet to spawn has no slot, and is looked up when the order is applied.
            self._submit(order.plain() if isinstance(self._selection, IdSelection) else order)


def _field(name: str) -> property:
    def read(agents: Agents) -> NDArray[Any]:
        column = agents._mine(agents._selection.column(name))
        column.setflags(write=False)  # writing would steer nothing
        return column

    return property(read)


for _name in FIELDS:
    setattr(Agents, _name, _field(_name))
