"""Passes many arrays to compiled code behind one pointer.

Passing arrays one by one costs microseconds a call from Python, and a tuple of them is copied at every
call inside compiled code. A `Tables` costs one machine word in both places.
"""

import operator
from collections.abc import Iterable
from typing import Any, ClassVar

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    NativeValue,
    infer_getattr,
    lower_builtin,
    lower_getattr_generic,
    models,
    register_model,
    unbox,
)
from numba.np.arrayobj import load_item, populate_array
from numpy.typing import DTypeLike


def Table(dtype: DTypeLike, *, single: bool = False) -> Any:
    """Declares a one-dimensional array. Compiled code sees a `single` one as its only record."""
    return _Column(np.dtype(dtype), single)


class _Column:
    def __init__(self, dtype: np.dtype[Any], single: bool) -> None:
        self.dtype, self.single = dtype, single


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
        cls._numba_type_ = _TablesType(f"{cls.__module__}.{cls.__name__}", cls._columns)

    def __init__(self, **arrays: Any) -> None:
        pointers = np.zeros((len(self._columns), 2), np.intp)
        vars(self).update(_pointers=pointers, _address=pointers.ctypes.data)
        for name, column in self._columns.items():
            setattr(self, name, arrays.pop(name, np.zeros(int(column.single), column.dtype)))
        if arrays:
            raise TypeError(f"{type(self).__name__} has no table {next(iter(arrays))}")

    def __setattr__(self, name: str, value: Any) -> None:
        array = np.ascontiguousarray(value, self._columns[name].dtype).reshape(-1)
        self._pointers[list(self._columns).index(name)] = array.ctypes.data, len(array)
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


class _Rows(types.Array):
    """An array whose indices do not count from the end, which saves a test at every access."""

    def __init__(self, item: Any) -> None:
        super().__init__(item, 1, "C", name=f"rows({item})")


register_model(_Rows)(models.ArrayModel)


@lower_builtin(operator.getitem, _Rows, types.Integer)
def _load_row(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    kind = signature.args[0]
    array = context.make_array(kind)(context, builder, arguments[0])
    index = context.cast(builder, arguments[1], signature.args[1], types.intp)
    pointer = cgutils.get_item_pointer(
        context, builder, kind, array, [index], boundscheck=context.enable_boundscheck
    )
    return load_item(context, builder, kind, pointer)


class _TablesType(types.Type):
    def __init__(self, name: str, columns: dict[str, _Column]) -> None:
        self.columns = columns
        self._members: dict[str, Any] = {}
        super().__init__(name)

    def member(self, name: str) -> Any:
        if name not in self._members:
            item = numba.from_dtype(self.columns[name].dtype)
            self._members[name] = item if self.columns[name].single else _Rows(item)
        return self._members[name]


@register_model(_TablesType)
class _TablesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _TablesType) -> None:
        super().__init__(manager, kind, cgutils.intp_t.as_pointer())


@infer_getattr
class _TablesAttributes(AttributeTemplate):
    key = _TablesType

    def generic_resolve(self, kind: _TablesType, name: str) -> Any:
        return kind.member(name) if name in kind.columns else None


@lower_getattr_generic(_TablesType)
def _load_table(context: Any, builder: Any, kind: _TablesType, pointers: Any, name: str) -> Any:
    def word(index: int) -> Any:
        value = builder.load(builder.gep(pointers, [cgutils.intp_t(index)]))
        value.set_metadata("invariant.load", builder.module.add_metadata([]))
        return value

    at, member = 2 * list(kind.columns).index(name), kind.member(name)
    if kind.columns[name].single:
        return builder.inttoptr(word(at), context.get_value_type(member))
    array = context.make_array(member)(context, builder)
    size = ir.Constant(cgutils.intp_t, kind.columns[name].dtype.itemsize)
    data = builder.inttoptr(word(at), array.data.type)
    populate_array(array, data=data, shape=[word(at + 1)], strides=[size], itemsize=size, meminfo=None)
    return array._getvalue()


@unbox(_TablesType)
def _unbox_tables(kind: _TablesType, tables: Any, call: Any) -> NativeValue:
    address = call.pyapi.object_getattr_string(tables, "_address")
    pointer = call.builder.bitcast(call.pyapi.long_as_voidptr(address), cgutils.intp_t.as_pointer())
    call.pyapi.decref(address)
    return NativeValue(pointer)
