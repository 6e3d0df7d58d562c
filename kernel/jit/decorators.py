"""The decorators for compiled code. None uses fastmath, so results are the same on every processor."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any, TypeAlias, TypeVar, cast

import numba
from numba.core import errors, types
from numba.core.types.misc import unliteral

from lanelife.kernel.jit.cache import DiskCache, fingerprint
from lanelife.kernel.jit.pipelines import EntryPipeline, InnerPipeline

Function = TypeVar("Function", bound=Callable[..., Any])
Row: TypeAlias = Any
"""One record of a structured array. Compiled code reads its fields as attributes."""

_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False, "debug": False}


class Compiler:
    """Compiles one body of code. `sources` are the files and folders of all that it calls or inlines."""

    def __init__(self, *sources: str | Path) -> None:
        self._key = fingerprint([Path(__file__).parent, *map(Path, sources)])

    def entry(self, function: Function) -> Function:
        """Compiles a function that Python calls.

        It is cached on disk, releases the GIL, and cannot allocate.
        """
        dispatcher = numba.njit(function, pipeline_class=EntryPipeline, nogil=True, **_OPTIONS)
        dispatcher._cache = DiskCache(function, self._key)
        dispatcher.get_call_template = _refuse_compiled_caller
        return dispatcher

    @staticmethod
    def inner(function: Function) -> Function:
        """Compiles a function that only compiled code calls. It cannot allocate."""
        return cast(Function, _Inner(function, widens=True))

    @staticmethod
    def any_width(function: Function) -> Function:
        """Compiles an inner function that works in single precision when it is given that."""
        return cast(Function, _Inner(function, widens=False))


def load(entry: Callable[..., Any], *arguments: Any) -> None:
    """Loads or compiles an entry for arguments like these, and does not call it."""
    cast(Any, entry).compile(tuple(map(numba.typeof, arguments)))


class _Inner:
    """Stands for an inner function until Numba asks for its type, which a start from the cache never does."""

    def __init__(self, function: Callable[..., Any], *, widens: bool) -> None:
        self._function, self._widens = function, widens

    @cached_property
    def _dispatcher(self) -> Any:
        dispatcher = numba.njit(
            self._function, pipeline_class=InnerPipeline, no_cpython_wrapper=True, **_OPTIONS
        )
        if self._widens:
            resolve = dispatcher.get_call_template
            # Left alone, Numba compiles a function again for every literal and every width of number.
            dispatcher.get_call_template = lambda args, kwargs: resolve(tuple(map(_widened, args)), kwargs)
        return dispatcher

    @property
    def _numba_type_(self) -> Any:
        return self._dispatcher._numba_type_


def _refuse_compiled_caller(*_: Any) -> Any:
    raise errors.TypingError("compiled code cannot call an entry: give both an inner function to call")


def _widened(kind: Any) -> Any:
    kind = unliteral(kind)
    if isinstance(kind, types.Integer) and kind != types.uint64:
        return types.int64
    return types.float64 if isinstance(kind, types.Float) else kind
