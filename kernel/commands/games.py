"""The commands of a game: who the players are, what they are shown and sent, their chat, and its rules."""

import re
from collections.abc import Iterator
from typing import Annotated, Any

import msgpack
import numpy as np
from attrs import field, frozen
from numpy.typing import NDArray

from lanelife.kernel.commands.core import Command
from lanelife.kernel.documents.arrays import FLAT, RAISED, Polyline, read_coordinate, read_each
from lanelife.kernel.documents.values import (
    MAX_COORDINATE,
    Color,
    Matching,
    Number,
    Whole,
    read_plain,
    read_text,
)
from lanelife.kernel.errors import Problem, expected
from lanelife.kernel.views import LEAST_SIGHT, MOST_SIGHT

MAX_CHAT, MAX_LABEL, MAX_SHOWN_TEXT = 200, 100, 1000  # characters
MAX_SHOWN_LINES = 20
MAX_ROUTE_POINTS = 10_000
MAX_SENT_BYTES = 16_384
MAX_RECIPIENTS = 10_000

# Control characters, and those that reorder the text around them.
_CONTROLS = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_read_id = Whole(1)


@frozen
class Text:
    """Reads text that players will see. Control characters become spaces, as do a single line's ends."""

    most: int
    lines: int = 1

    def __call__(self, value: Any) -> str:
        text = _CONTROLS.sub(" ", read_text(value).replace("\r\n", "\n"))
        text = " ".join(text.split()) if self.lines == 1 else text.strip("\n")
        if len(text) > self.most:
            raise expected(f"at most {self.most:,} characters", value)
        if text.count("\n") >= self.lines:
            raise expected(f"at most {self.lines} lines", value)
        return text


@frozen
class Route(Polyline):
    """Reads points, or a route that has `points`."""

    def __call__(self, rows: Any) -> NDArray[np.float64]:
        rows = getattr(rows, "points", rows)
        if isinstance(rows, list | tuple | np.ndarray) and len(rows) > MAX_ROUTE_POINTS:
            raise expected(f"at most {MAX_ROUTE_POINTS:,} points", len(rows))
        is_table = isinstance(rows, np.ndarray) and rows.dtype.kind in "fi" and rows.ndim == 2
        fits = is_table and len(rows) >= self.fewest and rows.shape[1] in (FLAT, RAISED)
        if fits and np.abs(rows).max() <= MAX_COORDINATE:
            return rows.astype(np.float64)
        return super().__call__(rows)


def _read_place(value: Any) -> tuple[float, ...]:
    if np.ndim(value) == 0 if isinstance(value, np.ndarray) else not isinstance(value, list | tuple):
        raise expected("[x, z] or [x, y, z]", value)
    if len(value) not in (FLAT, RAISED):
        raise expected("[x, z] or [x, y, z]", value)
    return tuple(read_each(read_coordinate, value))


def _read_recipients(value: Any) -> tuple[int, ...]:
    if isinstance(value, int | np.integer):
        return (_read_id(value),)
    if not isinstance(value, list | tuple | set | frozenset | np.ndarray) or len(value) > MAX_RECIPIENTS:
        raise expected(f"a player's id, or a list of up to {MAX_RECIPIENTS:,}", value)
    return tuple(sorted(set(read_each(_read_id, list(value)))))


def _read_label(value: Any) -> str:
    if not (isinstance(value, str) and 0 < len(value) <= MAX_LABEL and value.isprintable()):
        raise expected(f"text of 1 to {MAX_LABEL} printable characters", value)
    return value


def _read_sent(value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise expected("a map, such as a dict", value)
    if (size := len(msgpack.packb(data := read_plain(value)))) > MAX_SENT_BYTES:
        raise expected(f"at most {MAX_SENT_BYTES:,} bytes", size)
    return data


Id = Annotated[int, _read_id]
Place = Annotated[tuple[float, ...], _read_place]
Label = Annotated[str, _read_label]
Recipients = Annotated[tuple[int, ...], _read_recipients]
ChatText = Annotated[str, Text(MAX_CHAT)]
Sight = Annotated[float, Number(LEAST_SIGHT, MOST_SIGHT)]
EventName = Annotated[str, Matching(r"(?a)\w{1,64}\.[\w.-]{1,64}", "a name of letters, digits, _ and -")]


@frozen
class GameCommand(Command):
    """The base of the commands whose fields are checked as they are given."""


@frozen
class NamePlayer(GameCommand):
    """Give an observer a player's name and lasting key, which it keeps until it is removed."""

    name = "player.name"
    observer: Id
    player_name: Annotated[str, Text(MAX_LABEL)] = field(metadata={"key": "name"})
    key: Label


@frozen(eq=False)
class ShowItem(GameCommand):
    """Show players a line of text, a marker or a route, in place of what this key showed them before."""

    name = "hud.show"
    key: Label
    text: Annotated[str, Text(MAX_SHOWN_TEXT, MAX_SHOWN_LINES)] | None = None  # a marker's label, or a line
    at: Place | None = None
    agent: Id | None = None
    route: Annotated[NDArray[np.float64], Route(2)] | None = None
    color: Color | None = None
    to: Recipients | None = None  # every client by default. Players who are not here are skipped
    mod: str = ""  # whose it is: clients see the key "<mod>.<key>", and it goes when that mod does

    def problems(self) -> Iterator[Problem]:
        if self.at is not None and self.agent is not None:
            yield Problem((), "expected one of at and agent, as an item has one marker")


@frozen
class HideItem(GameCommand):
    """Take back what a key shows."""

    name = "hud.hide"
    key: Label
    to: Recipients | None = None
    mod: str = ""


@frozen
class SendEvent(GameCommand):
    """Send clients an event of a game's own. Nothing remembers it."""

    name = "hud.send"
    event: EventName
    data: Annotated[dict[str, Any], _read_sent] = field(factory=dict)
    to: Recipients | None = None


@frozen
class Say(GameCommand):
    """Add a line to the chat."""

    name = "chat.say"
    text: ChatText
    player: Id | None = None  # none for the server's own
    to: Recipients | None = None

    def problems(self) -> Iterator[Problem]:
        if self.text == "":
            yield Problem(("text",), "expected something to say")


@frozen
class SoundHorn(GameCommand):
    """Sound the horn of an observer's body."""

    name = "player.horn"
    observer: Id


@frozen
class SetRules(GameCommand):
    """Replace one mod's rules for players, or with no mod the admins'. The strictest of all apply."""

    name = "game.rules"
    sight: Sight | None = None  # metres beyond which a player cannot see another
    teleports: bool = True
    mod: str = ""
