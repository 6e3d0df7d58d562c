"""A set of agents as arrays, with the verbs that steer them."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lanelife.kernel.commands import Command
from lanelife.kernel.documents.problems import unknown
from lanelife.kernel.views import AGENT_VIEW
from lanelife.kernel.world.checks import prepared_steering

if TYPE_CHECKING:
    from lanelife.kernel.selections.selection import Selection

FIELDS = dict.fromkeys(AGENT_VIEW.names or ())


class Agents:
    """Each field is an array with one value per agent, as `agents.speed`. `agents[mask]` picks some.

    An order holds until it is taken back, so a behaviour need not repeat it.
    """

    __slots__ = ("_picked", "_selection", "_submit")

    def __init__(
        self,
        selection: "Selection",
        submit: Callable[[Command], None],
        picked: NDArray[np.intp] | None = None,
    ) -> None:
        self._selection = selection
        self._submit = submit
        self._picked = picked

    def __len__(self) -> int:
        return len(self._selection.ids if self._picked is None else self._picked)

    def __getattr__(self, name: str) -> NDArray[Any]:
        if name not in FIELDS:
            raise AttributeError(unknown("field", name, FIELDS))
        column = self._mine(self._selection.column(name)).view()
        column.flags.writeable = False  # writing would steer nothing
        return column

    def _mine(self, column: NDArray[Any]) -> NDArray[Any]:
        return column if self._picked is None else column[self._picked]

    def __getitem__(self, which: Any) -> "Agents":
        if self._picked is None and _is_mask(which, self._selection.ids):
            return Agents(self._selection, self._submit, which.nonzero()[0])
        rows = np.arange(len(self._selection.ids)) if self._picked is None else self._picked
        return Agents(self._selection, self._submit, rows[which].reshape(-1))

    def distance_to(self, x: float, z: float) -> NDArray[np.float64]:
        return self._selection.distances(self._mine(self._selection.slots), x, z)

    def luck(self, purpose: str = "") -> NDArray[np.float64]:
        """A number in [0, 1) for each agent, which stays the same all its life, for this purpose."""
        return self._mine(self._selection.luck(purpose))

    def set_speed(self, speed: ArrayLike | None) -> None:
        """The speed that they want, in m/s: one for all, or one each. None or NaN gives it back to them."""
        self._steer(speed=np.nan if speed is None else speed)

    def stop_at_kerb(self) -> None:
        """Pull to the side and stop, so that others pass."""
        self._steer(kerb=True)

    def drive_on(self) -> None:
        self._steer(kerb=False)

    def go_to(self, x: float, z: float) -> None:
        self._steer(destination=(float(x), float(z)))

    def ask_way(self, asking: bool = True) -> None:
        """Traffic ahead of them pulls over."""
        self._steer(give_way=bool(asking))

    def release(self) -> None:
        """Take back the speed, the stop and the asking of way."""
        self._steer(speed=np.nan, kerb=False, give_way=False)

    def _steer(self, **orders: Any) -> None:
        ids = self._mine(self._selection.ids)
        if len(ids):
            self._submit(prepared_steering(ids, self._mine(self._selection.slots), **orders))


def _is_mask(which: Any, column: NDArray[Any]) -> bool:
    return type(which) is np.ndarray and which.dtype.kind == "b" and which.shape == column.shape
