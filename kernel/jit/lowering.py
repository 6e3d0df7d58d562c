"""Numba's lowering to LLVM, with short cuts for what the kernel does most.

Left alone, Numba keeps variables and arrays on the stack, counts references, and tests every call for an
error. That is several times as many instructions, for Python to make and for LLVM to remove. Whatever has no
short cut here is left to Numba.
"""

import operator
from types import SimpleNamespace
from typing import Any

from numba.core import analysis, callconv, cgutils, errors, ir, lowering, types, typing
from numba.core.types.containers import UniTuple
from numba.np.arrayobj import load_item, store_item

from lanelife.kernel.jit.fixed_fields import fixed_field
from lanelife.kernel.jit.inference import is_min_or_max
from lanelife.kernel.jit.linking import Fragment, InnerType, shared_module
from lanelife.kernel.jit.tables import Rows, TablesType, array_value, part_of

_SCALARS = (types.Integer, types.Float, types.Boolean)
_operators: dict[Any, Any] = {}  # how to lower each, by its types


class Lowering(lowering.Lower):
    """Lowers a function in SSA form: each variable is one LLVM value, and each phi is one of LLVM's."""

    def init(self) -> None:
        self.module, self.genlower = shared_module(self.context.codegen()), None
        self._values: dict[str, Any] = {}

    def lower(self) -> None:
        self.lower_normal_function(self.fndesc)
        self.library.define(self.function, self.fndesc.restype)

    def lower_function_body(self) -> Any:
        builder, entry = self.builder, self.builder.block
        order = analysis.compute_cfg_from_blocks(self.func_ir.blocks).topo_order()
        self.blkmap = {label: self.function.append_basic_block() for label in order}
        self.pre_lower()
        for kind, argument in zip(self.fndesc.argtypes, self.fnargs, strict=True):
            if type(kind) is TablesType:  # so that LLVM may read a table's address ahead of a loop
                argument.attributes.dereferenceable, argument.attributes.align = kind.size, kind.alignment
        ends, phis = {}, []
        for label in order:
            builder.position_at_end(self.blkmap[label])
            for statement in self.func_ir.blocks[label].body:
                self.loc = statement.loc
                if type(statement) is ir.Assign and getattr(statement.value, "op", None) == "phi":
                    phis.append(statement)
                self._lower_statement(statement)
            ends[label] = builder.block
        for phi in phis:
            kind = self.typeof(phi.target.name)
            for label, variable in zip(phi.value.incoming_blocks, phi.value.incoming_values, strict=True):
                builder.position_before(ends[label].terminator)
                is_set = variable is not ir.UNDEFINED
                value = self._cast_var(variable, kind) if is_set else self.context.get_constant_null(kind)
                self._values[phi.target.name].add_incoming(value, ends[label])
        return entry

    def loadvar(self, name: str) -> Any:
        return self._values[name]

    def _lower_statement(self, statement: Any) -> None:
        try:
            if type(statement) is ir.Assign:
                kind = self.typeof(name := statement.target.name)
                is_inner = type(kind) is InnerType  # whose type says all
                value = self.context.get_dummy_value() if is_inner else self.lower_assign(kind, statement)
                self._values[name] = value
            elif type(statement) is not ir.SetAttr or not self._set_field(statement):
                self.lower_inst(statement)
        except errors.NumbaError as error:
            raise error.add_context(f"lowering {statement} at {self.loc}") from None

    def lower_expr(self, kind: Any, expression: Any) -> Any:
        step = expression.op
        if step == "phi":
            return self.builder.phi(self.context.get_value_type(kind))
        if step in ("getattr", "static_getitem", "getiter", "iternext", "pair_first", "pair_second"):
            owner, value = self.typeof(expression.value.name), self.loadvar(expression.value.name)
            if step == "getattr" and type(owner) is TablesType:
                return owner.load(self.context, self.builder, value, expression.attr)
            if step == "getattr" and type(owner) is types.Record:
                return self._get_field(owner, value, expression.attr)
            if step == "static_getitem" and isinstance(owner, types.Array):
                signature = self.fndesc.calltypes[expression]
                return self.lower_getitem(kind, expression, expression.value, expression.index_var, signature)
            if step != "getattr" and hasattr(value, "counting"):
                return self._count(step, value.counting)
        return super().lower_expr(kind, expression)

    def _range(self, kind: Any, bounds: list[Any]) -> Any:
        """A `range` with no step, which cannot raise."""
        start, stop = [self.context.get_constant(kind.dtype, 0), *bounds][-2:]
        value = self.builder.insert_value(self.context.get_value_type(kind)([0, 0, 1]), start, 0)
        value = self.builder.insert_value(value, stop, 1)
        value.counting = start, stop
        return value

    def _count(self, step: str, counting: tuple[Any, Any]) -> Any:
        """Each step of a `for` over such a range. Only the next step sees an iterator or a pair."""
        builder, (first, second) = self.builder, counting
        if step == "getiter":
            return SimpleNamespace(counting=(cgutils.alloca_once_value(builder, first), second))
        if step == "iternext":
            number = builder.load(first)
            builder.store(builder.add(number, number.type(1), flags=["nsw"]), first)
            return SimpleNamespace(counting=(number, builder.icmp_signed("<", number, second)))
        return first if step == "pair_first" else second

    def _field(self, record: Any, value: Any, name: str, item: Any) -> Any:
        return cgutils.get_record_member(
            self.builder, value, record.offset(name), self.context.get_data_type(item)
        )

    def _get_field(self, record: Any, value: Any, name: str) -> Any:
        if fixed := fixed_field(record, name):
            return fixed.load(self.builder, value)
        field = record.typeof(name)
        if isinstance(field, types.NestedArray):
            data = self._field(record, value, name, field.dtype)
            return array_value(self.context, self.builder, field, data, field.shape, field.strides)
        pointer = self._field(record, value, name, field)
        return self.context.unpack_value(self.builder, field, pointer, None if record.aligned else 1)

    def _set_field(self, statement: Any) -> bool:
        record, field = self.fndesc.calltypes[statement].args
        if type(record) is not types.Record or isinstance(field, types.Array):
            return False
        row, value = self.loadvar(statement.target.name), self._cast_var(statement.value, field)
        if fixed := fixed_field(record, statement.attr):
            fixed.store(self.builder, row, value)
        else:
            pointer = self._field(record, row, statement.attr, field)
            self.context.pack_value(self.builder, field, value, pointer, None if record.aligned else 1)
        return True

    def _item(self, array: Any, index: Any, signature: Any) -> Any:
        """The address of `array[index]`, if that is one item of a contiguous array of one dimension."""
        kind, index_kind = signature.args[:2]
        is_flat = isinstance(kind, types.Array) and (kind.ndim, kind.layout) == (1, "C")
        if not is_flat or not isinstance(index_kind, types.Integer):
            return None
        builder, value = self.builder, self.loadvar(array.name)
        at = self.context.cast(builder, self._cast_var(index, index_kind), index_kind, types.intp)
        if index_kind in types.signed_domain and type(kind) is not Rows:
            from_end = builder.add(at, part_of(builder, value, "nitems"))
            at = builder.select(builder.icmp_signed("<", at, at.type(0)), from_end, at)
        if self.context.enable_boundscheck:
            cgutils.do_boundscheck(self.context, builder, at, part_of(builder, value, "nitems"), 0)
        return builder.gep(part_of(builder, value, "data"), [at])

    def lower_getitem(self, kind: Any, expression: Any, array: Any, index: Any, signature: Any) -> Any:
        if (pointer := self._item(array, index, signature)) is None:
            return super().lower_getitem(kind, expression, array, index, signature)
        return load_item(self.context, self.builder, signature.args[0], pointer)

    def lower_setitem(self, array: Any, index: Any, value: Any, signature: Any) -> None:
        if (pointer := self._item(array, index, signature)) is None:
            super().lower_setitem(array, index, value, signature)
        else:
            kind, _, given = signature.args
            item = self.context.cast(self.builder, self._cast_var(value, given), given, kind.dtype)
            store_item(self.context, self.builder, kind, item, pointer)

    def lower_binop(self, kind: Any, expression: Any, function: Any) -> Any:
        signature = self.fndesc.calltypes[expression]
        if function is operator.contains and isinstance(signature.args[0], UniTuple):
            return self.context.cast(
                self.builder, self._is_among(expression, *signature.args), types.boolean, kind
            )
        if not all(isinstance(each, _SCALARS) for each in signature.args):
            return super().lower_binop(kind, expression, function)
        operands = [*map(self._cast_var, (expression.lhs, expression.rhs), signature.args)]
        if function is operator.pow:  # Numba would compile a loop, even for a square
            is_square = getattr(self.typeof(expression.rhs.name), "literal_value", None) == 2
            if not (is_square and isinstance(signature.args[0], types.Float)):
                return super().lower_binop(kind, expression, function)
            return self.context.cast(
                self.builder, self.builder.fmul(operands[0], operands[0]), signature.args[0], kind
            )
        result = self._operate(function, signature, operands)
        return self.context.cast(self.builder, result, signature.return_type, kind)

    def _is_among(self, expression: Any, options: Any, wanted: Any) -> Any:
        """`in` a tuple of numbers, for which Numba would compile a loop."""
        builder, common = self.builder, self.context.typing_context.unify_types(options.dtype, wanted)
        value, found = self._cast_var(expression.rhs, common), cgutils.false_bit
        for option in cgutils.unpack_tuple(builder, self._cast_var(expression.lhs, options)):
            operands = value, self.context.cast(builder, option, options.dtype, common)
            is_same = self._operate(operator.eq, typing.signature(types.boolean, common, common), operands)
            found = builder.or_(found, is_same)
        return found

    def _operate(self, function: Any, signature: Any, operands: Any) -> Any:
        if (key := (function, *signature.args)) not in _operators:
            _operators[key] = self.context.get_function(function, signature)
        return _operators[key](self.builder, operands)

    def lower_call(self, kind: Any, call: Any) -> Any:
        function, signature = self.typeof(call.func.name), self.fndesc.calltypes[call]
        if type(function) is InnerType:
            callee = function.fragments[signature.args]
            result = self._call_inner(callee, signature, self._arguments(function, signature, call))
        elif call.vararg or (result := self._call_builtin(function, signature, call)) is None:
            return super().lower_call(kind, call)
        return self.context.cast(self.builder, result, signature.return_type, kind)

    def _arguments(self, function: Any, signature: Any, call: Any) -> list[Any]:
        return self.fold_call_args(function, signature, call.args, call.vararg, call.kws)

    def _call_builtin(self, function: Any, signature: Any, call: Any) -> Any:
        builtin, kinds = getattr(function, "typing_key", None), signature.args
        if builtin in (int, bool) and isinstance(kinds[0], _SCALARS):
            return self._cast_var(call.args[0], signature.return_type)
        if builtin is len and isinstance(kinds[0], types.Array) and kinds[0].ndim == 1:
            return part_of(self.builder, self.loadvar(call.args[0].name), "nitems")
        if builtin is range and len(kinds) < 3 and kinds[0].signed:
            return self._range(signature.return_type, self._arguments(function, signature, call))
        if is_min_or_max(function, kinds):  # as in Python, the first is kept on a tie or a NaN
            best, *others = self._arguments(function, signature, call)
            beats = (
                operator.lt if builtin is min else operator.gt,
                typing.signature(types.boolean, *kinds[:2]),
            )
            for other in others:
                best = self.builder.select(self._operate(*beats, (other, best)), other, best)
            return best
        return None

    def _call_inner(self, callee: Fragment, signature: Any, arguments: list[Any]) -> Any:
        """Calls by Numba's convention: a place for the result and one for an exception go in, a status comes
        out.
        """
        builder = self.builder
        self.library.add_linking_library(callee)
        with builder.goto_entry_block():
            result = builder.alloca(callee.function.args[0].type.pointee)
        packed = self.context.get_arg_packer(signature.args).as_arguments(builder, arguments)
        status = builder.call(callee.function, [result, self.function.args[1], *packed])
        if callee.may_raise:
            with cgutils.if_unlikely(builder, builder.icmp_signed("!=", status, callconv.RETCODE_OK)):
                builder.ret(status)
        if signature.return_type is types.none:
            return self.context.get_dummy_value()
        return self.context.get_returned_value(builder, signature.return_type, builder.load(result))
