"""Wide rows seen along their leading directions only, which is where a few centres differ.

Clustering there comes close to clustering the rows themselves (Cohen et al., 2015), at a fraction
of the cost.
"""

from dataclasses import dataclass

import numpy as np

from covey.kernels.tiles import Array, padded
from covey.sources.bad_values import is_usable
from covey.sources.base import Block, Collect, Source
from covey.sources.blas import one_blas_thread
from covey.sources.memory import MemorySource
from covey.sources.sampling import draw_share
from covey.stats.projection import leading_space

_SPARE_DIRECTIONS, _MOST_DIRECTIONS = 4, 512
_POOL_ROWS, _POWER_STEPS = 1536, 2
# A row that is farther out than this many times the median would hide the other directions.
_FARTHEST = 100
_VALUES_AT_ONCE = 2**16
_FEWEST_VALUES = 2**17  # With fewer, the interpreter takes the time, and a sketch adds to that.


@dataclass(frozen=True)
class Sketch:
    rows: MemorySource  # (n, m)
    origin: Array  # (d,)
    basis: Array  # (d, m), orthonormal

    def widened(self, centres: Array) -> Array:
        with one_blas_thread():
            return self.origin + centres @ self.basis.T


@dataclass
class _Project(Collect[Array]):
    """Fills `narrow`, and collects the weights."""

    origin: Array
    basis: Array
    narrow: Array

    @np.errstate(all="ignore")
    def visit(self, block: Block) -> list[Array]:
        narrow = self.narrow[block.start : block.start + len(block.rows)]
        size = 64 + _VALUES_AT_ONCE // len(self.origin)
        for at in range(0, len(narrow), size):
            centred = block.rows[at : at + size] - self.origin
            np.matmul(centred, self.basis, out=narrow[at : at + size])
        return [block.weights]


def _is_even(pool: Array) -> bool:
    lengths = np.einsum("ij,ij->i", pool, pool, dtype=np.float64)
    return bool(0 < lengths.max() <= _FARTHEST**2 * np.median(lengths) < np.inf)


@np.errstate(all="ignore")
def sketch_of(source: Source, k: int, generator: np.random.Generator) -> Sketch | None:
    """Of rows in memory. None where it would save little, or would miss too much."""
    size, itemsize = padded(k + _SPARE_DIRECTIONS, 16), source.dtype.itemsize
    most = min(source.n_columns // 2, source.n_rows // 8, _MOST_DIRECTIONS)
    if source.sparse or size > min(most, source.spare_bytes // (source.n_rows * itemsize)):
        return None
    if source.n_rows * source.n_columns < _FEWEST_VALUES:
        return None
    affordable = source.spare_bytes // (3 * source.n_columns * itemsize)
    wanted = max(4 * size, min(_POOL_ROWS, affordable))
    pool = draw_share(source, wanted, generator, favour_far=True)[0]
    origin = np.median(pool[:: 1 + len(pool) // 32], axis=0)
    if source.spherical:  # Centres of length 1 are judged by dot products, which a shift spoils.
        origin[:] = 0
    if not _is_even(pool := pool - origin):
        return None
    basis = leading_space(pool, np.zeros(source.n_columns), size, _POWER_STEPS)
    narrow = np.empty((source.n_rows, size), source.dtype)
    with one_blas_thread():
        weights = np.concatenate(source.apply(_Project(origin, basis.astype(source.dtype), narrow)))
    if not is_usable(narrow):
        return None
    rows = MemorySource(narrow, weights if len(weights) else None, k)
    rows.spherical = source.spherical
    return Sketch(rows, origin, basis)
