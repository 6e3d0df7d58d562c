"""What happened in a world, for hosts and mods."""

from typing import Literal

from attrs import frozen


@frozen
class Event:
    kind: Literal["spawn", "remove", "contact"]
    tick: int
    agent: int
    type: str
    reason: str | None = None  # of a removal
    observer: int | None = None  # whose body was touched
