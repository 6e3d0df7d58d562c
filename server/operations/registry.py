"""The tables of commands and queries.

A handler takes a Call and, if it has a payload, an attrs class that its annotation names. It returns a
result, or a kernel command whose outcome is the result, or raises InputError. An async handler runs beside
the loop, and that client's later requests wait for it.
"""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Any, TypeVar

from attrs import frozen

from lanelife.clients.protocol.messages import Role
from lanelife.kernel.documents.schema import structure
from lanelife.kernel.errors import InputError

if TYPE_CHECKING:
    from lanelife.server.hosting.server import Server
    from lanelife.server.hosting.sessions import Session

Handler = TypeVar("Handler", bound=Callable[..., Any])


class Forbidden(InputError):
    """The client's role does not allow it."""


@frozen
class Call:
    server: "Server"
    session: "Session"


@frozen
class Ticket:
    """Of a command that the handler has submitted itself."""

    number: int


@frozen
class Operation:
    role: Role  # the least that may ask
    perform: Callable[[Call, dict[str, Any]], Any]


@frozen
class _Nothing:
    pass


COMMANDS: dict[str, Operation] = {}
QUERIES: dict[str, Operation] = {}


def command(name: str, role: Role) -> Callable[[Handler], Handler]:
    return _registrar(COMMANDS, name, role)


def query(name: str, role: Role = "spectator") -> Callable[[Handler], Handler]:
    return _registrar(QUERIES, name, role)


def once_a_beat(handler: Callable[[Call], Any]) -> Callable[[Call], Any]:
    """For a query that every viewer repeats, and whose answer is the same for them all."""
    answers: dict[tuple[int, int], Any] = {}

    @wraps(handler)
    def shared(call: Call) -> Any:
        if (beat := (id(call.server), call.server.figures.beats)) not in answers:
            answers.clear()
            answers[beat] = handler(call)
        return answers[beat]

    return shared


def _registrar(table: dict[str, Operation], name: str, role: Role) -> Callable[[Handler], Handler]:
    def register(handler: Handler) -> Handler:
        _, *takes = inspect.signature(handler).parameters.values()

        def perform(call: Call, payload: dict[str, Any]) -> Any:
            arguments = structure(payload, takes[0].annotation if takes else _Nothing, name)
            return handler(call, arguments) if takes else handler(call)

        table[name] = Operation(role, perform)
        return handler

    return register
