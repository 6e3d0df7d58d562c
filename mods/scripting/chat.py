"""Passes a player's line of chat through the mods' handlers in turn, any of which can refuse it."""

from collections import deque
from collections.abc import Iterable

from attrs import define

from lanelife.kernel.commands import Say
from lanelife.kernel.world import World
from lanelife.mods.scripting.backlog import Call
from lanelife.mods.scripting.deferred import Answer
from lanelife.mods.scripting.dispatch import Dispatcher


@define
class _Line:
    ticket: int
    command: Say
    calls: deque[Call]
    is_asking: bool = False  # a handler has been called, and its answer is yet to be read


class ChatFilter:
    """The lines that wait for the mods' `chat` handlers.

    A handler's answer is filed under the negative of its line's ticket, and the final one under the ticket.
    """

    def __init__(self, world: World, dispatcher: Dispatcher) -> None:
        self._world, self._dispatcher = world, dispatcher
        self.lines: list[_Line] = []

    def add(self, ticket: int, command: Say, calls: Iterable[Call]) -> None:
        self.lines.append(_Line(ticket, command, deque(call._replace(ticket=-ticket) for call in calls)))

    def work(self) -> None:
        self.lines = [line for line in self.lines if not self._settle(line)]

    def _settle(self, line: _Line) -> bool:
        """Runs a line's handlers. Returns False if it must wait, as while a mod builds a road."""
        answers = self._dispatcher.answers
        while line.is_asking or line.calls:
            if not line.is_asking:
                self._dispatcher.call(line.calls.popleft())
            answer = answers.pop(-line.ticket, None)
            line.is_asking = answer is None
            if answer is None:
                return False
            if answer.refusal is not None:
                answers[line.ticket] = answer
                return True
        self._world.submit(line.command)
        answers[line.ticket] = Answer()
        return True
