"""Finds what performs a request, if the client's role allows: a handler, a mod's command or the kernel's."""

from collections.abc import Callable
from functools import partial
from typing import Any

import msgpack
from attrs import evolve, frozen

from lanelife.kernel.commands import (
    Command,
    NetworkEdit,
    Outcome,
    SlowCommand,
    command_from_data,
    command_types,
)
from lanelife.kernel.errors import InputError, unknown
from lanelife.server.access.operations import Operation, Operations
from lanelife.server.background import in_background
from lanelife.server.link.messages import Request
from lanelife.server.world_process.editor import Editor
from lanelife.server.world_process.sessions import Session
from lanelife.server.world_process.sources import ReplaySource, Source, insist_on_saving

REPLAY_CONTROLS = ("server.pause", "server.speed", "server.step", "server.seek")
RUNNER_ONLY = ("mod.state", "mod.command", "mod.changed", "catalog.set")  # made by the mod runner alone


@frozen
class Ticket:
    """A command that its handler has submitted. The client's later requests wait for its outcome."""

    number: int
    then: Callable[[Outcome], None] = lambda outcome: None


class Router:
    """Looks a request's name up, checks the client's role, and calls what performs it."""

    def __init__(self, source: Source, editor: Editor, operations: Operations) -> None:
        self._source, self._editor = source, editor
        self.elsewhere: dict[bool, list[str]] = {True: [], False: []}  # the gateways' commands and queries
        names = (name for name in command_types() if name not in RUNNER_ONLY)
        kernel = {name: Operation("admin", partial(self._submit, name)) for name in names}
        self._tables = {True: kernel | operations.commands, False: operations.queries}

    def perform(self, session: Session, request: Request) -> Any:
        name, operation = request.name, self._find(request.name, request.is_command)
        if isinstance(self._source, ReplaySource) and name in REPLAY_CONTROLS:
            operation = evolve(operation, role="player")
        operation.check(name, session.role)
        return operation.perform(session, msgpack.unpackb(request.payload))

    def _find(self, name: str, is_command: bool) -> Operation:
        if name in (table := self._tables[is_command]):
            return table[name]
        roles = self._source.runner.commands if is_command and self._source.runner else {}
        if name in roles:
            return Operation(roles[name], partial(self._call_mod, name))
        known = sorted([*table, *roles, *self.elsewhere[is_command]])
        raise InputError(unknown("command" if is_command else "query", name, known))

    def _submit(self, name: str, session: Session, payload: dict[str, Any]) -> Any:
        insist_on_saving(self._source)
        read = partial(command_from_data, {"type": name, "payload": payload}, name)
        if issubclass(command_types()[name], NetworkEdit):
            return self._edit_network(read)
        command = read()
        return self._editor.edit(command) if isinstance(command, SlowCommand) else command

    async def _edit_network(self, read: Callable[[], Command]) -> Outcome:
        # Even reading a tile takes longer than a tick.
        return await self._editor.edit(await in_background(read))

    def _call_mod(self, name: str, session: Session, payload: dict[str, Any]) -> Ticket:
        insist_on_saving(self._source)
        runner = self._source.runner
        assert runner is not None and session.role != "relay"
        return Ticket(
            runner.call(name, payload, role=session.role, player=session.player, caller=session.origin)
        )
