"""Compiled loops: arrays in, arrays out. No I/O, threads, warnings or allocation."""

import numba

if numba.config.DISABLE_JIT:
    raise ImportError(
        "covey's kernels use vector instructions, so they run only when compiled. "
        "Unset NUMBA_DISABLE_JIT."
    )
