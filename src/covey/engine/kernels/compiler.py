"""The one place where Numba's options are set."""

from collections.abc import Callable
from typing import Any, TypeVar

import numba
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher
from numba.extending import register_jitable

from covey.engine.kernels import cache

Function = TypeVar("Function", bound=Callable[..., Any])

# There is no fastmath, because the error bounds rely on infinities and on the order of sums.
_OPTIONS = {
    "nogil": True,
    "error_model": "numpy",
    # Kernels never allocate, and reference counting would cost time in every call. Despite its
    # name, Numba documents this option, under `register_jitable`.
    "_nrt": False,
    # These two only save compiling: no C code calls a kernel, and none has array expressions.
    "no_cfunc_wrapper": True,
    "no_rewrites": True,
}


class _Kernel(CPUDispatcher):
    """What `numba.njit` returns, but with covey's cache in the place of Numba's."""

    @global_compiler_lock
    def compile(self, signature: tuple[Any, ...]) -> Any:
        if signature in self.overloads:
            return self.overloads[signature].entry_point
        code = cache.load(self.py_func, signature, self.targetctx)
        if code is None:
            cache.announce_compiling()
            entry_point = super().compile(signature)
            cache.save(self.py_func, signature, self.overloads[signature])
            return entry_point
        self.add_overload(code)
        # Other kernels can then call it.
        self.targetctx.insert_user_function(code.entry_point, code.fndesc, [code.library])
        return code.entry_point


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, and keep the machine code on disk."""
    return _Kernel(function, targetoptions={"nopython": True, "forceinline": False, **_OPTIONS})


def routine(function: Function) -> Function:
    """Compile a function that only kernels call."""
    # If `forceinline` were left unset, it would be inherited from the first caller.
    return numba.njit(no_cpython_wrapper=True, forceinline=False, **_OPTIONS)(function)


def inlined(function: Function) -> Function:
    """Compile a small function into each kernel that calls it."""
    # Unlike `njit`, this does not compile it again for every constant that it is given.
    return register_jitable(forceinline=True, **_OPTIONS)(function)
