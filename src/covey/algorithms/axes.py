"""The directions in which rows vary most."""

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
