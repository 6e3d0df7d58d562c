"""The steps from a Python function to LLVM: the few of Numba's thirty passes that the kernel's code needs.

So that code has no closures, comprehensions, generators, `try`, `with`, `del` or `print`.
"""

import gc
from typing import Any

from numba.core import compiler, interpreter, itanium_mangler, ssa, typed_passes, untyped_passes
from numba.core.rewrites import static_getitem, static_raise

from lanelife.kernel.documents.files import collector_paused
from lanelife.kernel.jit.inference import infer_types
from lanelife.kernel.jit.linking import Fragment, Program, QuickProgram
from lanelife.kernel.jit.lowering import Lowering
from lanelife.kernel.jit.sharing import shared_name

OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False, "debug": False}
# They find constants: an index of a tuple, and an exception.
_REWRITES = (static_getitem.RewriteConstGetitems, static_raise.RewriteConstRaises)


class _Interpreter(interpreter.Interpreter):
    def post_process(self, _: Any, code: Any) -> Any:
        """Makes only the repair that a call with `*arguments` needs."""
        return interpreter.peep_hole_list_to_tuple(code)


class _LoweringPass(typed_passes.NativeLowering):
    lowering_class = Lowering


class _Pipeline(compiler.CompilerBase):
    library_class: type

    def compile_extra(self, function: Any) -> Any:
        self.state.library = self.library_class(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        try:
            with collector_paused():  # or it would walk all that has been compiled again and again
                return super().compile_extra(function)
        finally:
            gc.collect(0)

    def _compile_core(self) -> Any:
        state = self.state
        with compiler.ConfigStack().enter(state.flags.copy()):
            state.func_ir = _Interpreter(state.func_id).interpret(state.bc)
            untyped_passes.FixupArgs().run_pass(state)
            _find_constants(state)
            ssa.reconstruct_ssa(state.func_ir)
            infer_types(state)
            _LoweringPass().run_pass(state)
            typed_passes.NoPythonBackend().run_pass(state)
        result = state.cr
        result.fndesc.typemap = result.fndesc.calltypes = None
        state.clear()
        return result


def _find_constants(state: Any) -> None:
    code = state.func_ir
    for rewrite in (each(state) for each in _REWRITES):
        for label, block in code.blocks.items():
            if rewrite.match(code, block, None, None):
                code.blocks[label] = rewrite.apply()


def _short_name(name: str, arguments: Any, *, uid: int | None = None, **_: Any) -> str:
    """A symbol's name. Numba's would spell out every field of each record, though `uid` tells it apart."""
    return itanium_mangler.mangle(name, arguments if uid is None else (), uid=uid)


class InnerPipeline(_Pipeline):
    """Numba's pipeline for an inner function, which stops before machine code."""

    library_class = Fragment

    def _compile_core(self) -> Any:
        state = self.state
        state.targetctx.mangler, state.library.symbol = (
            _short_name,
            shared_name(state.func_id.func, state.args),
        )
        return super()._compile_core()


class EntryPipeline(_Pipeline):
    """Numba's pipeline for an entry, which links in its inner functions and optimises them together."""

    library_class = Program


class RareEntryPipeline(_Pipeline):
    """The same, with fewer optimisations."""

    library_class = QuickProgram
