"""The directions in which rows vary most."""

from typing import Any

import numpy as np

from covey.kernels.tiles import Array
from covey.sources.blas import one_blas_thread


def principal_axes(centred: Array) -> tuple[Array, Array]:
    """The sum of squares along each axis, largest first, and the axes as columns."""
    with one_blas_thread():
        if len(centred) < centred.shape[1]:
            _, lengths, axes = np.linalg.svd(centred, full_matrices=False)
            return lengths**2, axes.T
        squares, axes = np.linalg.eigh(centred.T @ centred)
    return squares[::-1], axes[:, ::-1]


def leading_space(rows: Any, offset: Array, size: int, steps: int) -> Array:
    """An orthonormal (d, size) that spans most of `rows - offset` (Halko et al., 2011).

    Dense rows should be centred already, since they are taken as float32. Sparse ones cannot be.
    """
    if isinstance(rows, np.ndarray):
        reach = max(rows.max(), -rows.min()) or 1
        rows = np.divide(rows, reach, out=np.empty(rows.shape, np.float32))
    basis = np.random.default_rng(0).standard_normal((rows.shape[1], size))
    with one_blas_thread():
        for _ in range(steps):
            scores = rows @ basis.astype(rows.dtype) - offset @ basis
            basis = np.linalg.qr((scores.T.astype(rows.dtype) @ rows).T.astype(np.float64))[0]
    return basis
