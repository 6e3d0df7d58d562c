"""Numba's type inference, with each question about types answered only once.

Left alone, Numba tries some thirty templates for every `+`, on every pass over a function.
"""

from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any

from numba.core import typeinfer, types, typing

from lanelife.kernel.jit.fixed_fields import fixed_field


class _Remembering:
    """Stands for Numba's typing context."""

    def __init__(self, context: Any) -> None:
        self._context = context
        self.resolve_getattr, self.resolve_setattr = cache(self._getattr), cache(self._setattr)
        self.unify_pairs = cache(context.unify_pairs)
        self._resolve_call, self._resolve_setitem = cache(self._call), cache(context.resolve_setitem)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)

    def resolve_function_type(self, function: Any, arguments: Any, keywords: Any) -> Any:
        if keywords:
            return self._context.resolve_function_type(function, arguments, keywords)
        return self._resolve_call(function, *map(_unliteral, arguments))

    def resolve_setitem(self, *arguments: Any) -> Any:
        return self._resolve_setitem(*map(_unliteral, arguments))

    def _getattr(self, owner: Any, name: str) -> Any:
        return types.float64 if fixed_field(owner, name) else self._context.resolve_getattr(owner, name)

    def _setattr(self, owner: Any, name: str, value: Any) -> Any:
        if fixed_field(owner, name):
            return typing.signature(types.void, owner, types.float64)
        return self._context.resolve_setattr(owner, name, value)

    def _call(self, function: Any, *arguments: Any) -> Any:
        if is_min_or_max(function, arguments):  # which Numba would compile anew for each mix of types
            common = self._context.unify_types(*arguments)
            return typing.signature(common, *[common] * len(arguments))
        return self._context.resolve_function_type(function, arguments, {})


def _unliteral(kind: Any) -> Any:
    return kind.literal_type if type(kind) is types.IntegerLiteral else kind


def is_min_or_max(function: Any, arguments: Any) -> bool:
    return getattr(function, "typing_key", None) in (min, max) and all(
        isinstance(argument, types.Number) for argument in arguments
    )


class _PassingWarnings:
    """Lets warnings through as they are. Numba would catch them around every statement, to add its line."""

    def catch_warnings(self, **_: Any) -> AbstractContextManager[None]:
        return nullcontext()


_remembering = cache(_Remembering)


def infer_types(state: Any) -> None:
    """Finds the types of a function's variables, result and calls. That compiles its callees."""
    code = state.func_ir
    inferer = typeinfer.TypeInferer(_remembering(state.typingctx), code, _PassingWarnings())
    with state.typingctx.callstack.register(state.targetctx.target, inferer, code.func_id, state.args):
        for index, (name, kind) in enumerate(zip(code.arg_names, state.args, strict=True)):
            inferer.seed_argument(name, index, kind)
        inferer.build_constraint()
        inferer.propagate()
        state.typemap, state.return_type, state.calltypes = inferer.unify()
