"""Ways to have the processor fetch memory early. Any index is safe, and no result changes.

A prefetch is a hint, and is dropped when some sixteen are in flight. So it suits a loop that asks for a few
lines and then works. A pass that only fetches uses `touch`, which waits its turn.
"""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from lanelife.kernel.arrays import CACHE_LINE

# The first level of cache drops hints much sooner than the second.
_FOR_READING, _DATA, _SECOND_LEVEL = map(cgutils.int32_t, range(3))
_LINE = cgutils.intp_t(CACHE_LINE)


def _address(builder: Any, rows: Any, index: Any, offset: Any) -> Any:
    return builder.gep(builder.bitcast(builder.gep(rows.data, [index]), cgutils.voidptr_t), [offset])


def _hint(builder: Any, address: Any) -> None:
    signature = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
    hint = cgutils.get_or_insert_function(builder.module, signature, "llvm.prefetch.p0")
    builder.call(hint, [address, _FOR_READING, _SECOND_LEVEL, _DATA])


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Prefetches every cache line of `array[index]`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        rows = context.make_array(array)(context, builder, arguments[0])
        size = context.get_abi_sizeof(context.get_data_type(array.dtype))
        for offset in (*range(0, size, CACHE_LINE), *([size - 1] if size % CACHE_LINE else [])):
            _hint(builder, _address(builder, rows, arguments[1], cgutils.intp_t(offset)))

    return types.void(array, types.intp), generate


@intrinsic
def prefetch_line(_: Any, array: Any, index: Any, line: Any) -> Any:
    """Prefetches one cache line, counted from the start of `array[index]`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        rows = context.make_array(array)(context, builder, arguments[0])
        _hint(builder, _address(builder, rows, arguments[1], builder.mul(arguments[2], _LINE)))

    return types.void(array, types.intp, types.intp), generate


@intrinsic
def touch(_: Any, array: Any, index: Any, line: Any) -> Any:
    """Reads one byte of a cache line within `array[index]`, if there is such a row."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        rows = context.make_array(array)(context, builder, arguments[0])
        address = _address(builder, rows, arguments[1], builder.mul(arguments[2], _LINE))
        # A choice of address and not a branch, which would wait for the index to arrive.
        is_row = builder.icmp_unsigned("<", arguments[1], rows.nitems)
        spare = context.insert_const_string(builder.module, "")
        builder.load_atomic(builder.select(is_row, address, spare), "monotonic", 1)

    return types.void(array, types.intp, types.intp), generate
