"""Passes many arrays to compiled code behind one pointer.

Passing arrays one by one costs microseconds a call from Python, and a tuple of them is copied at every
call inside compiled code. A `Tables` costs one machine word in both places.
"""

import math
from collections.abc import Iterable
from typing import Any, ClassVar

import numba
import numpy as np
from numba.core import cgutils, types
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    NativeValue,
    infer_getattr,
    models,
    register_model,
    unbox,
)
from numpy.typing import DTypeLike


def Table(dtype: DTypeLike, *, single: bool = False) -> Any:
    """Declares a one-dimensional array. Compiled code sees a `single` one as its only record."""
    return _Column(np.dtype(dtype), single)


class _Column:
    def __init__(self, dtype: np.dtype[Any], single: bool) -> None:
        self.dtype, self.single = dtype, single
        self.place = 0  # among its bundle's tables


class Tables:
    """A bundle of arrays that compiled code takes as one argument.

    Subclasses declare each array as `name = Table(dtype)`. Assigning an array swaps it in.
    """

    _columns: ClassVar[dict[str, _Column]]
    _numba_type_: ClassVar[Any]
    _address: int
    _pointers: Any

    def __init_subclass__(cls) -> None:
        cls._columns = {name: value for name, value in vars(cls).items() if isinstance(value, _Column)}
        for place, column in enumerate(cls._columns.values()):
            column.place = place
        cls._numba_type_ = TablesType(f"{cls.__module__}.{cls.__name__}", cls._columns)

    def __init__(self, **arrays: Any) -> None:
        pointers = np.zeros((len(self._columns), 2), np.intp)
        vars(self).update(_pointers=pointers, _address=pointers.ctypes.data)
        for name, column in self._columns.items():
            setattr(self, name, arrays.pop(name, np.zeros(int(column.single), column.dtype)))
        if arrays:
            raise TypeError(f"{type(self).__name__} has no table {next(iter(arrays))}")

    def __setattr__(self, name: str, value: Any) -> None:
        column = self._columns[name]
        array = np.ascontiguousarray(value, column.dtype).reshape(-1)
        self._pointers[column.place] = array.ctypes.data, len(array)
        vars(self)[name] = array

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuilt, (type(self), self.arrays())

    def grow(self, names: Iterable[str], rows: int) -> None:
        """Lengthens some tables with rows of zeros."""
        for name in names:
            old = getattr(self, name)
            setattr(self, name, np.zeros(rows, old.dtype))
            getattr(self, name).view(np.uint8)[: old.nbytes] = old.view(np.uint8)

    def arrays(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._columns}


def _rebuilt(kind: type[Tables], arrays: dict[str, Any]) -> Tables:
    return kind(**arrays)


class Rows(types.Array):
    """An array whose indices do not count from the end, which saves a test at every access."""

    def __init__(self, item: Any) -> None:
        super().__init__(item, 1, "C", name=f"rows({item})")


register_model(Rows)(models.ArrayModel)

_PARTS = ("meminfo", "parent", "nitems", "itemsize", "data", "shape", "strides")  # of Numba's arrays


def array_value(context: Any, builder: Any, kind: Any, data: Any, shape: Any, strides: Any) -> Any:
    """An array as compiled code holds it. `shape` is fixed numbers, or the LLVM value of a length."""
    struct, is_fixed = context.get_value_type(kind), isinstance(shape, tuple)
    count, sizes = (math.prod(shape), shape) if is_fixed else (0, (0,))
    value = struct([None, None, count, strides[-1], None, list(sizes), list(strides)])
    if not is_fixed:
        value = builder.insert_value(value, shape, _PARTS.index("nitems"))
        value = builder.insert_value(value, shape, [_PARTS.index("shape"), 0])
    value = builder.insert_value(value, data, _PARTS.index("data"))
    value.parts = {"data": data, "nitems": cgutils.intp_t(count) if is_fixed else shape}
    return value


def part_of(builder: Any, array: Any, name: str) -> Any:
    """An array's `data` or `nitems`."""
    return array.parts[name] if hasattr(array, "parts") else builder.extract_value(array, _PARTS.index(name))


class TablesType(types.Type):
    """The type of a `Tables` in compiled code: a pointer to the address and the length of each table."""

    alignment = np.dtype(np.intp).itemsize

    def __init__(self, name: str, columns: dict[str, _Column]) -> None:
        self.columns, self.size = columns, 2 * len(columns) * self.alignment
        self._members: dict[str, Any] = {}
        super().__init__(name)

    def member(self, name: str) -> Any:
        if name not in self._members:
            item = numba.from_dtype(self.columns[name].dtype)
            self._members[name] = item if self.columns[name].single else Rows(item)
        return self._members[name]

    def load(self, context: Any, builder: Any, pointers: Any, name: str) -> Any:
        """The LLVM value of one table."""

        def word(index: int) -> Any:
            value = builder.load(builder.gep(pointers, [cgutils.intp_t(index)]))
            value.set_metadata("invariant.load", builder.module.add_metadata([]))
            return value

        member, column = self.member(name), self.columns[name]
        at = 2 * column.place
        if column.single:
            return builder.inttoptr(word(at), context.get_value_type(member))
        data = builder.inttoptr(word(at), context.get_data_type(member.dtype).as_pointer())
        return array_value(context, builder, member, data, word(at + 1), [column.dtype.itemsize])


@register_model(TablesType)
class _TablesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: TablesType) -> None:
        super().__init__(manager, kind, cgutils.intp_t.as_pointer())


@infer_getattr
class _TablesAttributes(AttributeTemplate):
    key = TablesType

    def generic_resolve(self, kind: TablesType, name: str) -> Any:
        return kind.member(name) if name in kind.columns else None


@unbox(TablesType)
def _unbox_tables(kind: TablesType, tables: Any, call: Any) -> NativeValue:
    address = call.pyapi.object_getattr_string(tables, "_address")
    pointer = call.builder.bitcast(call.pyapi.long_as_voidptr(address), cgutils.intp_t.as_pointer())
    call.pyapi.decref(address)
    return NativeValue(pointer)
