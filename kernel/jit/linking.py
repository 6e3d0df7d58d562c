"""Compiles an entry and all that it calls as one program.

Left alone, Numba optimises every function and makes machine code of it, together with copies of all that it
calls, at every level of the call tree. The copies stay public, so LLVM cannot simplify their calls.
"""

from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, ClassVar

from llvmlite import binding, ir
from numba.core import callconv, cgutils, codegen, types
from numba.extending import models, register_model

# Instructions, with those of the callees that may be inlined. Left alone, LLVM inlines whatever has one
# caller, and optimises it again at every level of the call tree.
LARGEST_INLINED = 1000

_defined: set[str] = set()  # the functions of the shared module whose text a library has taken


@cache
def shared_module(generator: Any) -> Any:
    """The module that every function is lowered into, so that their texts can be joined in any selection."""
    return generator._create_empty_module("lanelife")


class _Library(codegen.JITCodeLibrary):
    function: Any
    text: str
    may_raise: bool
    size: int
    returned: Any  # its type
    symbol: str | None = None  # if other processes may know it
    needed: Mapping[str, str] = {}  # by name, what its text needs of another process's module

    @property
    def callees(self) -> list[Any]:
        return self._linking_libraries

    def define(self, function: Any, returned: Any) -> None:
        """Takes a function's text, and leaves only its declaration in the shared module."""
        if self.symbol:
            function.name = self.symbol
        self.returned = returned
        returns = (block.terminator for block in function.blocks if isinstance(block.terminator, ir.Ret))
        self.may_raise = any(each.return_value is not callconv.RETCODE_OK for each in returns)
        inlined = (each for each in self.callees if isinstance(each, Fragment))
        self.size = sum(len(block.instructions) for block in function.blocks)
        self.size += sum(each.size for each in inlined if each.size <= LARGEST_INLINED)
        if self.size > LARGEST_INLINED:
            function.attributes.add("noinline")
        function.linkage = "internal" if isinstance(self, Fragment) else ""
        self.function, self.text = function, str(function)
        function.linkage, function.blocks, function.scope = "", [], None
        _defined.add(function.name)

    def _optimize_functions(self, module: Any) -> None:
        """Skips optimising single functions, as they are optimised once with the whole program."""
        module.data_layout = self._codegen._data_layout


class Fragment(_Library):
    """An inner function: only its LLVM text, and the libraries that it calls."""

    def declare(self, context: Any, arguments: tuple[Any, ...]) -> None:
        """Lets this process call a fragment that another has made."""
        kind = context.call_conv.get_function_type(self.returned, arguments)
        self.function = ir.Function(shared_module(self._codegen), kind, self.symbol)
        _defined.add(self.function.name)

    def finalize(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        return 0

    @property
    def codegen(self) -> "Fragment":
        return self

    def set_env(self, name: str, environment: Any) -> None:
        """Does nothing, as only a function that Python calls needs an environment."""


class InnerType(types.Callable, types.Dummy):
    """The type of an inner function. `resolve` gives a call's signature, and adds a fragment for it."""

    def __init__(self, name: str, resolve: Callable[[Any, Any], Any]) -> None:
        self._resolve = resolve
        self.fragments: dict[tuple[Any, ...], Fragment] = {}  # by the types of their arguments
        super().__init__(name)

    @property
    def key(self) -> Any:
        return self._resolve

    def get_call_type(self, context: Any, arguments: Any, keywords: Any) -> Any:
        return self._resolve(arguments, keywords)

    def get_call_signatures(self) -> tuple[list[Any], bool]:
        return [], True

    def get_impl_key(self, signature: Any) -> Any:
        return self


register_model(InnerType)(models.OpaqueModel)


class Program(_Library):
    """An entry, with all that it calls."""

    options: ClassVar[dict[str, int]] = {}  # for LLVM's passes

    def finalize(self) -> None:
        module, libraries = self._final_module, _reached_from(self)
        public = {function.name for function in module.functions}  # the entry, and its wrapper for Python
        module.link_in(
            binding.parse_assembly(self._text_of([each for each in libraries if hasattr(each, "text")]))
        )
        for library in libraries:
            if not hasattr(library, "text"):  # one of Numba's own, such as the power of an integer
                module.link_in(library._get_module_for_linking(), preserve=True)
        self._linking_libraries.clear()
        for function in module.functions:
            if not function.is_declaration and function.name not in public:
                function.linkage = binding.Linkage.internal
        module.verify()
        super().finalize()

    def _text_of(self, libraries: list[Any]) -> str:
        shared = shared_module(self._codegen)
        rest = {name: line for library in libraries for name, line in library.needed.items()}
        rest |= {each.name: str(each) for each in shared.global_values if each.name not in _defined}
        lines = (
            f'target triple = "{shared.triple}"',
            f'target datalayout = "{shared.data_layout}"',
            # Two processes may both have made a fragment.
            *{library.symbol or library: library.text for library in libraries}.values(),
            *rest.values(),
            *map(str, shared.metadata),
        )
        return cgutils.normalize_ir_text("\n".join(lines))

    def _optimize_final_module(self) -> None:
        """Skips Numba's first round, which is for counted references."""
        passes, builder = self._codegen._module_pass_manager(**self.options)
        passes.run(self._final_module, builder)

    def serialize_using_object_code(self) -> Any:
        """Its machine code, and only the names of its functions.

        Numba adds all the LLVM code, for compiled callers. An entry has none, and that code is slow to load.
        """
        self._ensure_finalized()
        names = ir.Module()
        for function in self._final_module.functions:
            if not function.is_declaration and function.linkage != binding.Linkage.internal:
                stub = ir.Function(names, ir.FunctionType(ir.VoidType(), []), function.name)
                ir.IRBuilder(stub.append_basic_block()).ret_void()
        code = self._get_compiled_object(), binding.parse_assembly(str(names)).as_bitcode()
        return self.name, "object", code


class QuickProgram(Program):
    """An entry that is optimised less."""

    options: ClassVar[dict[str, int]] = {"opt": 1, "loop_vectorize": False}


def _reached_from(entry: Program) -> list[Any]:
    found: dict[Any, None] = {}

    def visit(library: Any) -> None:
        if library not in found:
            found[library] = None
            for callee in library.callees if isinstance(library, _Library) else ():
                visit(callee)

    visit(entry)
    return list(found)
