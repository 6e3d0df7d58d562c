"""What `serve` and its two children tell each other, over their pipes."""

import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from attrs import field, frozen

from lanelife.server.hosting.config import Config

# To a child.


@frozen
class Relayed:
    """What a relay follows."""

    invite: str = field(repr=False)
    delay: float  # seconds


@frozen
class Settings:
    """A child's first message."""

    config: Config  # with the address that is really bound
    access_port: int  # which names the access folder
    replay: Path | None = None
    switched_off: tuple[str, ...] = ()  # mods' handlers
    is_restart: bool = False
    relayed: Relayed | None = None


@frozen
class Link:
    """Where the world process takes gateways.

    It comes from that process, and goes on to each gateway. None follows it when the process has ended.
    """

    port: int
    secret: bytes


@frozen
class Report:
    """Asks for Figures."""


@frozen
class Stop:
    """Tells a child to finish its work and end."""


# From a child.


@frozen
class Step:
    """The step that loading the world has reached."""

    text: str


@frozen
class Notice:
    text: str


@frozen
class Question:
    """A question for the operator, which the supervisor answers with true or false."""

    text: str


@frozen
class Serving:
    """The gateway can take clients."""

    invite: str


@frozen
class Figures:
    """A child's share of the server's status."""

    values: dict[str, Any]


@frozen
class Stopping:
    """An admin has told the world to stop."""


class Parent:
    """A child's end of its pipe.

    After `listen`, a thread answers the supervisor, so the loop never has to.
    """

    def __init__(self, pipe: Any) -> None:
        self._pipe, self._lock = pipe, threading.Lock()
        self.settings: Settings = pipe.recv()
        self.link: Link | None = None
        self.wants_stop = False

    def send(self, message: Any) -> None:
        with self._lock, suppress(OSError):
            self._pipe.send(message)

    def ask(self, question: str) -> bool:
        """Puts a question to the user. Call it before `listen`."""
        self.send(Question(question))
        return self._pipe.recv() is True

    def listen(self, figures: Callable[[], dict[str, Any]]) -> None:
        threading.Thread(target=self._answer, args=(figures,), name="parent", daemon=True).start()

    def _answer(self, figures: Callable[[], dict[str, Any]]) -> None:
        with suppress(EOFError, OSError):
            while True:
                match self._pipe.recv():
                    case Report():
                        self.send(Figures(figures()))
                    case Link() | None as link:
                        self.link = link
                    case Stop():
                        self.wants_stop = True
