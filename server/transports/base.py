"""What a gateway needs of a transport."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Protocol

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from lanelife.server.transports.fast_path import FastPath


class Connection(ABC):
    """One client's connection. Its listener sets the limits, and may change them at any time."""

    def __init__(self, address: str) -> None:
        self.address = address
        self.is_open = True
        self.message_bytes = 0  # a larger message is skipped as it arrives, and never held
        self.turn = 1  # the most messages that one poll takes from it

    @abstractmethod
    def send(self, data: bytes) -> None:
        """Queues a message.

        A connection that falls too far behind is closed, as its stream would have a hole.
        """

    @abstractmethod
    def close(self) -> None:
        """Lets the last messages leave, and takes no more in."""

    def use_fast_path(self, path: "FastPath", row: int) -> None:  # noqa: B027
        """Lets a row of the fast path serve it, if that knows its framing."""

    def leave_fast_path(self) -> None:  # noqa: B027
        """Gives up that row, if it has one."""


class Listener(Protocol):
    """Told what happens on a transport. A connection ends with `closed`, unless the listener closed it."""

    def opened(self, connection: Connection) -> None: ...

    def received(self, connection: Connection, data: bytes) -> None: ...

    def reported(self, rows: NDArray[np.intp], counts: NDArray[np.intp], newest: NDArray[np.uint8]) -> None:
        """Each of these rows of the fast path has sent so many reports. `newest` has the last of each."""

    def skipped(self, connection: Connection, size: int, reason: str) -> None:
        """A message of `size` bytes was not taken in."""

    def closed(self, connection: Connection) -> None: ...


class Transport(Protocol):
    """A source of connections, which a gateway polls."""

    def poll(self, listener: Listener, deadline: float) -> None:
        """Takes in what has arrived, from each connection in turn, until a deadline on trio's clock."""

    @property
    def congested(self) -> "set[Connection]":
        """The connections that are taking messages more slowly than they were given them."""
        ...

    @property
    def is_idle(self) -> bool:
        """Whether it has no connection."""
        ...

    def close(self) -> None: ...


def too_large(size: int, limit: int) -> str:
    return f"the message has {size:,} bytes, and the limit is {limit:,}"
