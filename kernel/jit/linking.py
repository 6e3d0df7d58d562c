"""Compiles an entry and all that it calls as one program.

Left alone, Numba optimises every function and makes machine code of it, together with copies of all that it
calls, at every level of the call tree. The copies stay public, so LLVM cannot simplify their calls.
"""

from typing import Any

from llvmlite import binding, ir
from numba.core import codegen, compiler


class _Library(codegen.JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        """Skips optimising single functions, as they are optimised once with the whole program."""
        module.data_layout = self._codegen._data_layout


class _Fragment(_Library):
    """An inner function: only its LLVM text, and the libraries that it calls."""

    def finalize(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        return 0

    @property
    def codegen(self) -> "_Fragment":
        return self

    def set_env(self, name: str, environment: Any) -> None:
        """Does nothing, as only a function that Python calls needs an environment."""


class _Program(_Library):
    def finalize(self) -> None:
        module = self._final_module
        public = {symbol.name for symbol in (*module.functions, *module.global_variables)}
        public -= {function.name for function in module.functions if function.is_declaration}
        # Callers come before their callees, since the linker drops whatever nothing has called so far.
        for library in _callers_first(self._linking_libraries):
            module.link_in(library._get_module_for_linking(), preserve=True)
        self._linking_libraries.clear()
        for function in module.functions:
            if not function.is_declaration and function.name not in public:
                function.linkage = binding.Linkage.internal
        super().finalize()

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


def _callers_first(libraries: list[Any]) -> list[Any]:
    done: dict[Any, None] = {}

    def visit(library: Any) -> None:
        if library not in done:
            for callee in library._linking_libraries if isinstance(library, _Fragment) else ():
                visit(callee)
            done[library] = None

    for library in libraries:
        visit(library)
    return list(reversed(done))


class _Pipeline(compiler.Compiler):
    library_class: type

    def compile_extra(self, function: Any) -> Any:
        self.state.library = self.library_class(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)


class InnerPipeline(_Pipeline):
    """Numba's pipeline for an inner function, which stops before machine code."""

    library_class = _Fragment


class EntryPipeline(_Pipeline):
    """Numba's pipeline for an entry, which links in its inner functions and optimises them together."""

    library_class = _Program
