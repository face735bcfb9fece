"""Products of a sparse matrix with dense ones on every core. SciPy gives each product only one."""

from functools import cached_property
from typing import Any

import numpy as np

from covey.engine.arrays import Array
from covey.engine.sources.threads import in_runs, side_by_side

_LEAST_ROWS = 500  # that are worth a thread; a judgement


class ThreadedMatrix:
    """A SciPy sparse matrix in runs of rows. Each row is summed whole, so they change no bit."""

    __array_ufunc__ = None  # NumPy then leaves `array @ matrix` to this class.

    def __init__(self, matrix: Any) -> None:
        self._matrix = matrix.tocsr()
        self._runs = in_runs(self._matrix.__getitem__, matrix.shape[0], _LEAST_ROWS)
        self.shape: tuple[int, int] = matrix.shape
        self.dtype = matrix.dtype

    @cached_property
    def T(self) -> "ThreadedMatrix":
        return ThreadedMatrix(self._matrix.T)

    def __matmul__(self, dense: Array) -> Array:
        dense = np.ascontiguousarray(dense)
        return np.concatenate(side_by_side(lambda rows: rows @ dense, self._runs))

    def __rmatmul__(self, dense: Array) -> Array:
        return (self.T @ dense.T).T
