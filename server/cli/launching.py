"""Starts a server's children. This module is quick to import, so `serve` does that before all else."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from lanelife.server.supervisor.children import ENTRIES, RELAY_ENTRIES, WORLD, Child, started_children

UNTIL_STDIN_CLOSES = "--until-stdin-closes"


class Launch(NamedTuple):
    """A server's children, which wait for their settings, and the pipe from the program that owns it."""

    children: dict[str, Child]
    owner: int | None


@contextmanager
def launched(*, is_owned: bool, is_relay: bool = False) -> Iterator[Launch]:
    """Starts the children, but for a world's gateway, which would only take its core for now."""
    owner = _take_stdin() if is_owned else None
    with started_children(RELAY_ENTRIES if is_relay else {WORLD: ENTRIES[WORLD]}) as children:
        yield Launch(children, owner)


def _take_stdin() -> int:
    """Moves standard input to a descriptor that no child inherits, and returns it.

    On Windows, Python and NumPy hang as they start while another thread or process is reading theirs.
    """
    taken = os.dup(0)
    with Path(os.devnull).open("rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    return taken
