"""The decorators for compiled code. None uses fastmath, so results are the same on every processor."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias, TypeVar, cast

import numba
from numba.core import errors

from lanelife.kernel.jit.cache import DiskCache, fingerprint
from lanelife.kernel.jit.inner import Inner
from lanelife.kernel.jit.pipelines import OPTIONS, EntryPipeline, RareEntryPipeline

Function = TypeVar("Function", bound=Callable[..., Any])
Row: TypeAlias = Any
"""One record of a structured array. Compiled code reads its fields as attributes."""


class Compiler:
    """Compiles one body of code. `sources` are the files and folders of all that it calls or inlines."""

    def __init__(self, *sources: str | Path) -> None:
        self._key = fingerprint([Path(__file__).parent, *map(Path, sources)])

    def entry(self, function: Function) -> Function:
        """Compiles a function that Python calls.

        It is cached on disk, releases the GIL, and cannot allocate.
        """
        return self._entry(function, EntryPipeline)

    def rare_entry(self, function: Function) -> Function:
        """Compiles an entry that takes little of any tick, in two thirds of the time and with less care."""
        return self._entry(function, RareEntryPipeline)

    def _entry(self, function: Function, pipeline: type) -> Function:
        dispatcher = numba.njit(function, pipeline_class=pipeline, nogil=True, **OPTIONS)
        dispatcher._cache = DiskCache(function, self._key)
        dispatcher.get_call_template = _refuse_compiled_caller
        return dispatcher

    @staticmethod
    def inner(function: Function) -> Function:
        """Compiles a function that only compiled code calls. It cannot allocate."""
        return cast(Function, Inner(function, widens=True))

    @staticmethod
    def any_width(function: Function) -> Function:
        """Compiles an inner function that works in single precision when it is given that."""
        return cast(Function, Inner(function, widens=False))


def load(entry: Callable[..., Any], *arguments: Any) -> None:
    """Loads or compiles an entry for arguments like these, and does not call it."""
    cast(Any, entry).compile(tuple(map(numba.typeof, arguments)))


def _refuse_compiled_caller(*_: Any) -> Any:
    raise errors.TypingError("compiled code cannot call an entry: give both an inner function to call")
