"""numba's compiler, without the work that kernels do not need. The arithmetic that comes out is the same.

numba treats every function as one that Python may call: it wraps it twice, optimises it and makes machine code of
it, and then does the last two again in each caller. Here only the kernel that Python calls goes all the way. Those
that it calls stop at LLVM's intermediate code, and are optimised once, as parts of it.

This leans on numba's internals, so pyproject.toml bounds its version. Other code compiles as it always does.
"""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from types import SimpleNamespace
from typing import Any

from numba.core import caching, codegen, compiler, types
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher
from numba.core.runtime import rtsys

# No fast-math, since NaN means lost.
_OPTIONS = {"nopython": True, "nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
# These serve `with`, closures, comprehensions, literal types, and branches on an argument's type.
_UNUSED_PASSES = {
    "with_lifting",
    "inline_closure_likes",
    "make_function_op_code_to_jit_function",
    "inline_inlinables",
    "find_literally",
    "literal_unroll",
    "LiteralPropagation",
    "rewrite_semantic_constants",
    "dead_branch_prune",
}


class _KernelLibrary(codegen.JITCodeLibrary):
    """The code of a kernel that Python calls, with all that it calls in turn."""

    def _optimize_functions(self, module: Any) -> None:
        """numba would set LLVM's passes up for each declaration too."""
        defined = [function for function in module.functions if not function.is_declaration]
        view = SimpleNamespace(functions=defined, triple=module.triple, _as_parameter_=module._as_parameter_)
        super()._optimize_functions(view)

    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            if function.linkage.name == "linkonce_odr":
                function.linkage = "internal"  # so LLVM may move a callee into its caller, and keep no copy
        super()._optimize_final_module()


class _CalleeLibrary(_KernelLibrary):
    """Is only ever linked into another."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _KernelPipeline(compiler.CompilerBase):
    library = _KernelLibrary
    # Not among the options, since numba compiles its own functions anew for each set of those.
    flags: tuple[str, ...] = ()

    def define_pipelines(self) -> list[Any]:
        state = self.state
        for name in self.flags:
            setattr(state.flags, name, True)
        state.library = self.library(state.targetctx.codegen(), state.func_id.func_qualname)
        state.library.enable_object_caching()
        pipeline = compiler.DefaultPassBuilder.define_nopython_pipeline(state)
        pipeline.passes = [entry for entry in pipeline.passes if entry[0].name() not in _UNUSED_PASSES]
        pipeline.finalize()
        return [pipeline]


class _CalleePipeline(_KernelPipeline):
    library = _CalleeLibrary
    flags: tuple[str, ...] = ("no_compile", "no_cpython_wrapper")


class _InlinedPipeline(_CalleePipeline):
    flags = (*_CalleePipeline.flags, "forceinline")


class _Callee(CPUDispatcher):
    """A kernel as other kernels see it."""

    def get_call_template(self, args: Any, kws: Any) -> Any:
        """numba would compile it once for each constant, and for the first value of each counter."""
        return super().get_call_template([types.unliteral(argument) for argument in args], kws)

    def add_overload(self, result: Any) -> None:
        result = result._replace(entry_point=result.fndesc)  # it has none, but callers look it up by one
        self.targetctx.insert_user_function(result.entry_point, result.fndesc, [result.library])
        self.overloads[result.signature.args] = result


class _KernelCache(caching.FunctionCache):
    def load_overload(self, signature: Any, context: Any) -> Any:
        """numba would first import all that it can compile, for a quarter of a second. Machine code needs none."""
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


class KernelDispatcher(CPUDispatcher):
    """Compiles `function` when it is first called with each kind of arguments."""

    def __init__(self, function: Callable[..., Any], *, is_inlined: bool = False) -> None:
        super().__init__(function, targetoptions=_OPTIONS, pipeline_class=_KernelPipeline)
        self._callee_pipeline = _InlinedPipeline if is_inlined else _CalleePipeline

    def enable_caching(self) -> None:
        self._cache = _KernelCache(self.py_func)

    def compile(self, signature: Any) -> Any:
        with global_compiler_lock, _collector_paused(), _remembering_calls():
            return super().compile(signature)

    @property
    def _numba_type_(self) -> Any:
        return types.Dispatcher(self._callee)

    @cached_property
    def _callee(self) -> _Callee:
        return _Callee(self.py_func, targetoptions=_OPTIONS, pipeline_class=self._callee_pipeline)


@contextmanager
def _collector_paused() -> Iterator[None]:
    """The compiler makes millions of objects, and keeps most of them."""
    was_enabled = gc.isenabled()
    try:
        gc.disable()
        yield
    finally:
        if was_enabled:
            gc.enable()


@contextmanager
def _remembering_calls() -> Iterator[None]:
    """numba tries all the meanings of `+` whenever it meets one. Its lock keeps others' code out of this block."""
    functions: Any = types.Function
    resolve = functions.get_call_type
    known: dict[Any, Any] = {}

    def remembered(function: Any, context: Any, args: Any, kws: Any) -> Any:
        key = (function, *args, *dict(kws).items())
        if key not in known:
            known[key] = resolve(function, context, args, kws)
        return known[key]

    try:
        functions.get_call_type = remembered
        yield
    finally:
        functions.get_call_type = resolve
