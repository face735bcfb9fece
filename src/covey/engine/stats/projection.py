"""Rows seen along a few directions, such as those in which they vary most."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from covey.engine.arrays import Array
from covey.engine.sources.blas import one_blas_thread

# The randomised search of Halko et al. (2011) is close to exact with these.
_SPARE_DIRECTIONS, _POWER_STEPS = 13, 6


@dataclass(frozen=True)
class Projection:
    origin: Array  # (d,)
    axes: Array  # (d, m)

    def __call__(self, rows: Any) -> Array:
        """Rows may be a SciPy sparse matrix, which centring would fill in."""
        with one_blas_thread():
            if isinstance(rows, np.ndarray):
                return (rows - self.origin) @ self.axes
            return rows @ self.axes - self.origin @ self.axes

    def back(self, projected: Array) -> Array:
        """The rows that would be projected to these, if the axes are orthonormal."""
        with one_blas_thread():
            return self.origin + projected @ self.axes.T


@dataclass(frozen=True)
class PrincipalComponents:
    origin: Array  # (d,) the mean
    axes: Array  # (d, m), each with its largest entry positive
    shares: Array  # (m,) of the variance, the largest first
    deviations: Array  # (m,)

    def leading(self, count: int) -> Projection:
        return Projection(self.origin, np.ascontiguousarray(self.axes[:, :count]))


def principal_components(rows: Any, leading: int | None = None) -> PrincipalComponents:
    """All of them. Or, much sooner, the `leading` ones and a few more; those of sparse rows too."""
    (n, columns), origin = rows.shape, np.ravel(rows.mean(axis=0, dtype=np.float64))
    if isinstance(rows, np.ndarray):
        rows, offset = rows - origin, np.zeros(columns)
        unit = max(rows.max(), -rows.min()) or 1.0  # Squares must not overflow.
        rows /= unit
        total = float(np.einsum("ij,ij->", rows, rows))
    else:
        rows, offset, unit = rows.astype(np.float64), origin, 1.0
        total = float(rows.multiply(rows).sum() - n * origin @ origin)
    if leading is None:
        squares, axes = _principal_axes(rows)
    else:
        size = leading + _SPARE_DIRECTIONS
        basis = np.eye(columns) if columns <= size else leading_space(rows, offset, size)
        # With fewer rows than that, there would be too few axes.
        scores = np.pad(Projection(offset, basis)(rows), ((0, max(0, leading - n)), (0, 0)))
        squares, turns = _principal_axes(scores)
        axes = basis @ turns
    axes = axes * np.sign(axes[abs(axes).argmax(axis=0), range(axes.shape[1])])
    squares = np.maximum(squares, 0)
    return PrincipalComponents(origin, axes, squares / (total or 1), unit * np.sqrt(squares / n))


def _principal_axes(centred: Array) -> tuple[Array, Array]:
    """The sum of squares along each axis, largest first, and the axes as columns."""
    with one_blas_thread():
        if len(centred) < centred.shape[1]:
            _, lengths, axes = np.linalg.svd(centred, full_matrices=False)
            return lengths**2, axes.T
        squares, axes = np.linalg.eigh(centred.T @ centred)
    return squares[::-1], axes[:, ::-1]


def leading_space(rows: Any, offset: Array, size: int, steps: int = _POWER_STEPS) -> Array:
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
