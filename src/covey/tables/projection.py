"""Principal components."""

from dataclasses import dataclass

import numpy as np

from covey.algorithms.axes import principal_axes
from covey.kernels.tiles import Array
from covey.sources.blas import one_blas_thread

_NOTHING = 1e-12  # a share of the variance that is only rounding


@dataclass(frozen=True)
class Projection:
    mean: Array  # (f,)
    axes: Array  # (f, d)
    share: float  # of the variance that is kept

    def __call__(self, rows: Array) -> Array:
        with one_blas_thread():
            return (rows - self.mean) @ self.axes


def principal_components(rows: Array, keep: float, whiten: bool) -> Projection:
    """`keep` is a number of components or, below 1, the share of the variance that they hold."""
    if not (0 < keep < 1 or (keep >= 1 and float(keep).is_integer())):
        raise ValueError(
            f"--pca takes a number of components, or a share of the variance below 1, not {keep:g}."
        )
    if keep > rows.shape[1]:
        raise ValueError(f"--pca {keep:g} asks for more than the {rows.shape[1]} there can be.")
    mean = rows.mean(axis=0, dtype=np.float64)
    squares, axes = principal_axes(rows - mean)
    if not squares[0] > 0:
        raise ValueError("All the rows are the same, so they have no principal components.")
    shares = np.cumsum(squares) / squares.sum()
    count = int(keep) if keep >= 1 else int(shares.searchsorted(keep)) + 1
    count = min(count, int((squares > _NOTHING * squares[0]).sum()))
    axes = axes[:, :count]
    axes = axes * np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(count)])
    if whiten:
        axes = axes / np.sqrt(squares[:count] / len(rows))
    return Projection(mean, np.ascontiguousarray(axes), min(1.0, float(shares[count - 1])))
