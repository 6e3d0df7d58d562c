"""Fixed-point fields, which compiled code sees as doubles.

The field `x/1024` holds `x` as a whole number of 1024ths, in five bytes where a double takes eight.
"""

from functools import cache
from typing import Any, NamedTuple, cast

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types

from lanelife.kernel.arrays import Array

_BYTES = 5
_SPARE_BITS = 64 - 8 * _BYTES
_WORD, _FIXED, _DOUBLE = ir.IntType(64), ir.IntType(8 * _BYTES), ir.DoubleType()


def fixed_point(name: str, steps: float) -> tuple[str, str, int]:
    """Declares a field for multiples of 1 / `steps`. It is read as a word, so three bytes must follow it."""
    return f"{name}/{steps:.0f}", "u1", _BYTES


def decoded(rows: Array) -> Array:
    """A copy of some rows, with the fields that compiled code sees."""
    columns = {}
    for name, (_, offset) in cast(Any, rows.dtype.fields).items():
        seen, _, steps = name.partition("/")
        column = rows.getfield(np.int64, offset) << _SPARE_BITS >> _SPARE_BITS if steps else rows[name]
        columns[seen] = column / int(steps) if steps else column
    plain = np.empty(rows.shape, [(name, column.dtype) for name, column in columns.items()])
    for name, column in columns.items():
        plain[name] = column
    return plain


class FixedField(NamedTuple):
    """Where such a field is in its record, and how it is read and written."""

    offset: int
    steps: int

    def load(self, builder: Any, record: Any) -> Any:
        word = builder.load(cgutils.get_record_member(builder, record, self.offset, _WORD), align=1)
        return builder.fmul(builder.sitofp(builder.trunc(word, _FIXED), _DOUBLE), _DOUBLE(1 / self.steps))

    def store(self, builder: Any, record: Any, value: Any) -> None:
        whole = builder.trunc(builder.fptosi(builder.fmul(value, _DOUBLE(self.steps)), _WORD), _FIXED)
        builder.store(whole, cgutils.get_record_member(builder, record, self.offset, _FIXED), align=1)


@cache
def fixed_field(owner: Any, seen: str) -> FixedField | None:
    """The fixed-point field that compiled code sees by this name, if the type is a record that has one."""
    for name in owner.fields if type(owner) is types.Record else ():
        if name.startswith(f"{seen}/"):
            return FixedField(owner.offset(name), int(name.partition("/")[2]))
    return None
