"""A hint to the processor to fetch memory early. It reads nothing, so any index is safe."""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

CACHE_LINE = 64
_FOR_READING, _KEEP_CLOSE, _DATA = map(cgutils.int32_t, (0, 3, 1))


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Every cache line of `array[index]`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        rows = context.make_array(array)(context, builder, arguments[0])
        row = builder.bitcast(builder.gep(rows.data, [arguments[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        size = context.get_abi_sizeof(context.get_data_type(array.dtype))
        for offset in (*range(0, size, CACHE_LINE), size - 1):
            builder.call(hint, [builder.gep(row, [cgutils.intp_t(offset)]), _FOR_READING, _KEEP_CLOSE, _DATA])

    return types.void(array, types.intp), generate
