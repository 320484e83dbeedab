"""Compiles each helper function only as far as LLVM's intermediate code.

Numba optimises every function with all that it calls and turns it into machine code, so a rule at
the bottom of a deep call chain goes through LLVM again at each level. A helper is only ever called
from a kernel, so this does that work once, when the kernel is compiled.
"""

import gc
from typing import Any

from llvmlite import binding, ir
from numba.core import codegen, compiler


class _Library(codegen.JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        """Numba would also build a whole pipeline for each mere declaration."""
        module.data_layout = self._codegen._data_layout
        for function in module.functions:
            if not function.is_declaration:
                passes, builder = self._codegen._function_pass_manager()
                passes.run(function, builder)


class _HelperLibrary(_Library):
    def _optimize_final_module(self) -> None:
        """The kernel that links this module optimises it."""

    def _finalize_final_module(self) -> None:
        """Only the globals in which Numba stores each function's environment need an address."""
        self._finalize_dynamic_globals()
        stub = self._codegen._create_empty_module(self.name)
        for variable in self._final_module.global_variables:
            if "NumbaEnv" in variable.name:
                environment = ir.GlobalVariable(stub, ir.IntType(8).as_pointer(), variable.name)
                environment.linkage = "common"
                environment.initializer = environment.value_type(None)
        self._codegen._add_module(binding.parse_assembly(str(stub)))
        self._codegen._engine.finalize_object()
        self._finalized = True


class _Compiler(compiler.Compiler):
    library_type: Any

    def compile_extra(self, function: Any) -> Any:
        library = self.library_type(self.state.targetctx.codegen(), function.__qualname__)
        library.enable_object_caching()
        self.state.library = library
        collecting = gc.isenabled()
        gc.disable()  # the compiler makes millions of objects, and scanning them frees few
        try:
            return super().compile_extra(function)
        finally:
            if collecting:
                gc.enable()


class HelperCompiler(_Compiler):
    library_type = _HelperLibrary


class KernelCompiler(_Compiler):
    library_type = _Library
