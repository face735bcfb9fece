"""Numba's compiler, less the work that kernels do not need.

Numba makes machine code of every function, and again in each of its callers. Here a function is
kept as LLVM's IR, and machine code is made only when Python calls a kernel.
"""

import functools
from collections.abc import Callable
from typing import Any

from numba import types
from numba.core import codegen, compiler, registry, typed_passes, untyped_passes

# These look for closures and for expressions of whole arrays, and kernels have neither.
_NEEDLESS_PASSES = (untyped_passes.InlineClosureLikes, typed_passes.NopythonRewrites)


class _Library(codegen.JITCodeLibrary):
    """One round of module passes. Numba's other serves to remove reference counting."""

    def _optimize_final_module(self) -> None:
        passes, builder = self._codegen._module_pass_manager()
        passes.run(self._final_module, builder)


class _RoutineLibrary(_Library):
    """Only IR. It is still optimised on its own: without that, some kernels are a tenth slower."""

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _BodyLibrary(_RoutineLibrary):
    """A kernel's body is optimised where it is linked: with its wrapper, or into a caller."""

    def _optimize_final_module(self) -> None:
        pass


class _Lowering(compiler.Compiler):
    def define_pipelines(self) -> Any:
        state = self.state
        kind = _RoutineLibrary if state.flags.no_cpython_wrapper else _BodyLibrary
        state.flags.no_compile = state.flags.no_cpython_wrapper = True
        state.library = kind(state.targetctx.codegen(), state.func_id.func_qualname)
        (pipeline,) = super().define_pipelines()
        pipeline.passes = [step for step in pipeline.passes if step[0] not in _NEEDLESS_PASSES]
        return [pipeline]


class Routine(registry.CPUDispatcher):
    """A function for kernels to call. Having no machine code, it is known by its descriptor."""

    def __init__(self, function: Callable[..., Any], local_types: Any, options: Any) -> None:
        super().__init__(function, local_types, options, _Lowering)

    def get_call_template(self, args: Any, kws: Any) -> Any:
        if self.targetoptions.get("forceinline"):  # LLVM will see the constants by itself.
            args = tuple(map(types.unliteral, args))
        return super().get_call_template(args, kws)

    def add_overload(self, lowered: Any) -> None:
        self.overloads[lowered.signature.args] = lowered
        self.targetctx.insert_user_function(lowered.fndesc, lowered.fndesc, [lowered.library])

    def get_overload(self, args: Any) -> Any:
        return self.overloads[args].fndesc


class _Linking(compiler.Compiler):
    """Makes machine code of a kernel's body, behind a wrapper that Python can call."""

    def __init__(self, body: Routine, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._body = body

    def compile_extra(self, function: Callable[..., Any]) -> Any:
        self._body.compile(self.state.args)
        lowered = self._body.overloads[self.state.args]
        descriptor, environment = lowered.fndesc, lowered.environment
        context = self.state.targetctx.subtarget(environment=environment, fndesc=descriptor)
        library = _Library(context.codegen(), function.__qualname__)
        library.enable_object_caching()
        library.add_linking_library(lowered.library)
        with context.push_code_library(library):
            context.create_cpython_wrapper(
                library, descriptor, environment, lowered.call_helper, self.state.flags.release_gil
            )
        entry = context.get_executable(library, descriptor, environment)
        return lowered._replace(
            library=library, entry_point=entry, type_annotation=None, metadata={}
        )


class Kernel(registry.CPUDispatcher):
    """A function for Python to call. To other kernels it is a routine."""

    def __init__(self, function: Callable[..., Any], local_types: Any, options: Any) -> None:
        self._body = Routine(function, local_types, options)
        super().__init__(function, local_types, options, functools.partial(_Linking, self._body))

    @property
    def _numba_type_(self) -> Any:
        return self._body._numba_type_
