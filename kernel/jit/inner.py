"""Inner functions, which only compiled code calls. Each is compiled to a fragment for each set of types."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import Any

import numba
from numba.core import errors, registry, types, typing
from numba.core.types.misc import unliteral

from lanelife.kernel.jit import sharing
from lanelife.kernel.jit.linking import Fragment, InnerType
from lanelife.kernel.jit.pipelines import OPTIONS, InnerPipeline

_NUMBERS = {int: types.int64, float: types.float64, bool: types.boolean}


class Inner:
    """Stands for an inner function. It costs little until Numba asks for its type."""

    def __init__(self, function: Callable[..., Any], *, widens: bool) -> None:
        self.function, self._widens = function, widens

    @cached_property
    def _numba_type_(self) -> InnerType:
        return InnerType(f"{self.function.__module__}.{self.function.__qualname__}", self._resolve)

    @cached_property
    def _dispatcher(self) -> Any:
        return numba.njit(self.function, pipeline_class=InnerPipeline, no_cpython_wrapper=True, **OPTIONS)

    def _resolve(self, arguments: Any, keywords: Any) -> Any:
        # Left alone, Numba compiles a function again for every literal and every width of number.
        given = tuple(map(_widened, arguments)) if self._widens else arguments
        parameters, kinds = self._dispatcher.fold_argument_types(given, keywords)
        fragments, kinds = self._numba_type_.fragments, tuple(kinds)
        if kinds not in fragments:
            fragments[kinds] = self._compiled(kinds)
        return typing.signature(fragments[kinds].returned, *kinds).replace(pysig=parameters)

    def _compiled(self, kinds: tuple[Any, ...]) -> Fragment:
        context, name = registry.cpu_target.target_context, sharing.shared_name(self.function, kinds)
        if name and (fragment := sharing.taken(name, context.codegen())):
            fragment.declare(context, kinds)
            return fragment
        self._dispatcher.compile(kinds)
        fragment = self._dispatcher.overloads[kinds].library
        if name:
            sharing.offer(name, fragment)
        return fragment

    def compile_as_annotated(self) -> None:
        """Compiles it if its annotations tell all its types, which those of rows and arrays do not."""
        annotations = (each.annotation for each in inspect.signature(self.function).parameters.values())
        kinds = [_NUMBERS.get(each) or getattr(each, "_numba_type_", None) for each in annotations]
        if self._widens and None not in kinds:
            with suppress(errors.NumbaError):  # its callers may pass other types, and will report any mistake
                self._resolve(kinds, {})


def compile_callees(entry: Any) -> None:
    """Compiles the inner functions that an entry reaches, from the last to the first.

    So this process and one that compiles the entry, while `sharing_work`, each do half.
    """
    seen: set[Inner] = set()

    def visit(function: Any) -> None:
        for name in reversed(function.__code__.co_names):
            if isinstance(callee := function.__globals__.get(name), Inner) and callee not in seen:
                seen.add(callee)
                visit(callee.function)
                callee.compile_as_annotated()

    visit(entry.py_func)


def _widened(kind: Any) -> Any:
    kind = unliteral(kind)
    if isinstance(kind, types.Integer) and kind != types.uint64:
        return types.int64
    return types.float64 if isinstance(kind, types.Float) else kind
