"""Commands and queries that wait for their reply."""

from typing import Any

from attrs import define


class RefusedError(Exception):
    """The server refused a command, a query or the client itself. The message is its reason."""


@define(eq=False)
class Pending:
    """Filled in by a later `poll`."""

    name: str
    message: bytes
    done: bool = False
    tick: int = 0
    result: Any = None
    refusal: str | None = None

    def unwrap(self) -> Any:
        if self.refusal is not None:
            raise RefusedError(self.refusal)
        return self.result
