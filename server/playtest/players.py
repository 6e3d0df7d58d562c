"""A made-up player: what they can do, and what they have been shown and sent."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lanelife.clients.library import Event, RefusedError
from lanelife.clients.protocol.messages import Position
from lanelife.kernel.commands import MoveObservers
from lanelife.kernel.errors import InputError, unknown
from lanelife.kernel.views import OBSERVER_POSE, Player
from lanelife.server.playtest.local_server import ARRIVED, LocalServer, Seat


def position(place: Sequence[float], height: float = 0.0) -> Position:
    """A place, [x, z] or [x, y, z], with this height if it has none."""
    if len(place) not in (2, 3):
        raise InputError(f"expected a place, [x, z] or [x, y, z], got {place!r}")
    return float(place[0]), float(place[1]) if place[2:] else height, float(place[-1])


class PlaytestPlayer:
    """A made-up player in a playtest.

    Each method returns once the server and the mods have dealt with it, and all has been sent. `settle` sees
    to that, and is given the ticks to run first.
    """

    def __init__(self, server: LocalServer, seat: Seat, settle: Callable[[int], None]) -> None:
        self._server, self._seat, self._settle = server, seat, settle
        self.id, self.key, self.name = seat.session.player, seat.session.player_key, seat.session.name

    @property
    def pos(self) -> Position:
        return self._player.pos

    @property
    def body(self) -> int | None:
        return self._player.body

    @property
    def shown(self) -> dict[str, dict[str, Any]]:
        """The items on their screen, by "<mod>.<key>"."""
        return self._seat.replica.game.shown

    @property
    def chat(self) -> list[str]:
        """The lines of chat that they have read, as "name: text"."""
        lines = self.received("chat")
        return [each["text"] if each["name"] is None else f"{each['name']}: {each['text']}" for each in lines]

    @property
    def events(self) -> list[Event]:
        """Every event that they have been sent. Clear it to start afresh."""
        return self._seat.events

    def received(self, name: str) -> list[dict[str, Any]]:
        """The data of each event of this name."""
        return [event.data for event in self.events if event.name == name]

    def agents(self) -> NDArray[np.void]:
        """The agents that they are sent, as a client's rows."""
        return self._seat.replica.agents_at(self._seat.replica.tick)

    def command(self, name: str, payload: dict[str, Any] | None = None) -> Any:
        """Returns a command's result, or raises RefusedError."""
        return self._request(name, payload, is_command=True)

    def query(self, name: str, payload: dict[str, Any] | None = None) -> Any:
        return self._request(name, payload, is_command=False)

    def press(self, key: str) -> Any:
        """Calls the commands that mods have given this key, and returns the last one's result."""
        keys = self._seat.replica.game.keys
        if not (names := [each["command"] for each in keys if each["key"] == key.upper()]):
            raise InputError(unknown("key", key, [each["key"] for each in keys]))
        return [self.command(name) for name in names][-1]

    def say(self, text: str) -> None:
        self.command("chat.say", {"text": text})

    def horn(self) -> None:
        self.command("player.horn")

    def get_in(self, type: str = "base.sedan") -> int:
        """Gives them a new body where they are, and returns its id."""
        player = self._player
        return self.command("observer.body", {"type": type, "pos": player.pos, "heading": player.heading})

    def get_out(self) -> None:
        self.command("observer.body")

    def place(self, at: Sequence[float], heading: float | None = None) -> None:
        """Puts them somewhere at once, in the same body, whatever the rules say."""
        player, poses = self._player, self._server.players.poses
        pose = (*position(at, player.pos[1]), player.heading if heading is None else heading)
        self._server.world.submit(MoveObservers(np.array([(player.id, *pose, *pose, 0)], OBSERVER_POSE)))
        self._server.players.step(0)
        self._seat.course = None
        poses.release(player.id)
        poses.adopt(player.id)
        self._settle(0)

    def head_for(self, place: Sequence[float] | None, speed: float = 10.0) -> None:
        """Has them move in a straight line as the world steps, and stop there. None stops them now."""
        if not speed > 0:
            raise InputError(f"speed: expected metres a second above zero, got {speed!r}")
        self._seat.course = position(self.pos if place is None else place, self.pos[1]), speed

    def drive_to(self, *places: Sequence[float], speed: float = 10.0) -> None:
        """Steps the world while they go from place to place. Raises RefusedError if they do not arrive."""
        for place in places:
            self.head_for(place, speed)
            goal = position(place, self.pos[1])
            self._settle(math.ceil(math.dist(goal, self.pos) / speed * self._server.world.tick_rate) + 1)
            if self.is_present and math.dist(goal, self.pos) > ARRIVED:
                self.head_for(None)
                causes = "they are too fast for their body, another player is in the way, or a mod moved them"
                raise RefusedError(f"{self.name} did not reach {place}: {causes}")

    def leave(self) -> None:
        self._check_present()
        self._server.leave(self._seat)
        self._settle(0)

    @property
    def is_present(self) -> bool:
        return not self._seat.session.ended

    @property
    def _player(self) -> Player:
        self._check_present()
        if (player := self._server.world.player(self.id or 0)) is None:
            raise InputError(f"{self.name} has no place in the world, as a spectator has none")
        return player

    def _check_present(self) -> None:
        if not self.is_present:
            raise InputError(f"{self.name} has left")

    def _request(self, name: str, payload: dict[str, Any] | None, *, is_command: bool) -> Any:
        self._check_present()
        reply = self._server.request(self._seat, name, payload or {}, is_command=is_command)
        self._settle(0)
        if reply.refusal is not None:
            raise RefusedError(reply.refusal)
        return reply.result
