"""Wide rows seen along their leading directions only, which is where a few centres differ.

Clustering there comes close to clustering the rows themselves (Cohen et al., 2015), at a fraction
of the cost.
"""

from dataclasses import dataclass

import numpy as np

from covey.engine.arrays import Array
from covey.engine.kernels.tiles import padded
from covey.engine.sources.bad_values import is_usable
from covey.engine.sources.base import Block, Collect, Source
from covey.engine.sources.blas import one_blas_thread
from covey.engine.sources.memory import MemorySource
from covey.engine.sources.sampling import draw_share
from covey.engine.stats.projection import Projection, leading_space

# The means of k groups span under k directions, and a randomised search for those needs a few
# spare ones and a power step or two (Halko et al., 2011). The other figures are judgements.
_SPARE_DIRECTIONS, _POWER_STEPS = 4, 2
_MOST_DIRECTIONS, _SAMPLE_ROWS = 512, 1536
_FARTHEST = 100  # A row so many times farther out than the median would hide the other directions.
_VALUES_AT_ONCE = 2**16  # Centred rows stay in the processor's cache.
_FEWEST_VALUES = 2**17  # With fewer, the interpreter takes the time, and a sketch adds to that.


@dataclass(frozen=True)
class Sketch:
    rows: MemorySource  # (n, m)
    projection: Projection  # with orthonormal axes


@dataclass
class _Project(Collect[Array]):
    """Fills `narrow`, and collects the weights."""

    projection: Projection
    narrow: Array

    @np.errstate(all="ignore")
    def visit(self, block: Block) -> list[Array]:
        narrow = self.narrow[block.start : block.start + len(block.rows)]
        size = 64 + _VALUES_AT_ONCE // block.rows.shape[1]
        for at in range(0, len(narrow), size):
            narrow[at : at + size] = self.projection(block.rows[at : at + size])
        return [block.weights]


def _is_even(sample: Array) -> bool:
    lengths = np.einsum("ij,ij->i", sample, sample, dtype=np.float64)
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
    wanted = max(4 * size, min(_SAMPLE_ROWS, affordable))
    sample = draw_share(source, wanted, generator, favour_far=True)[0]
    origin = np.median(sample[:: 1 + len(sample) // 32], axis=0)
    if source.spherical:  # Centres of length 1 are judged by dot products, which a shift spoils.
        origin[:] = 0
    if not _is_even(sample := sample - origin):
        return None
    basis = leading_space(sample, np.zeros(source.n_columns), size, _POWER_STEPS)
    narrow = np.empty((source.n_rows, size), source.dtype)
    step = _Project(Projection(origin, basis.astype(source.dtype)), narrow)
    with one_blas_thread():  # Held throughout, or each piece would set and lift the limit.
        weights = np.concatenate(source.apply(step))
    if not is_usable(narrow):
        return None
    rows = MemorySource(narrow, weights if len(weights) else None, k)
    rows.spherical = source.spherical
    return Sketch(rows, Projection(origin, basis))
