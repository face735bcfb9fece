"""The weighted points that stand for the rows' density, and that rows are looked up among.

Small inputs are their own coreset. In large ones, rows within a small fraction of the bandwidth
of their mean become one point. Where even that leaves too much work, as with many columns, or
the rows are not in memory, a uniform sample is taken first.
"""

import math
from dataclasses import dataclass

import numpy as np

from covey.engine.arrays import Array
from covey.engine.kernels.nearest.tree import Tree, build_tree, find_leaves
from covey.engine.kernels.tiles import choose_frame
from covey.engine.methods.meanshift.climbing import KernelDensity, WindowKernel
from covey.engine.sources.base import Source, read_only
from covey.engine.sources.memory import MemorySource
from covey.engine.sources.sampling import draw_sample

# These are judgements, which trade time against agreement with the exact modes.
_EXACT_ROWS = 4096  # Up to this many, nothing is merged.
# How far, in bandwidths, a row may be from its point. A smooth kernel feels it less.
_RESOLUTION = {"flat": 1 / 8, "rings": 1 / 8, "gaussian": 1 / 4}
_MOST_VALUES = 2**24  # in the rows that are merged: 128 MB
_LEAST_SAMPLE = 2048  # rows
_STEP_WORK = 2**32  # for one step from every point; about a fifth of a second


@dataclass(frozen=True)
class Rescaling:
    """Removes the rows' offset and units, so that sums neither cancel nor overflow."""

    origin: Array
    scale: float

    @classmethod
    def around(cls, rows: Array) -> "Rescaling":
        origin = np.empty(rows.shape[1])
        return cls(origin, choose_frame(read_only(rows), False, origin))

    def into(self, rows: Array) -> Array:
        positions = np.subtract(rows, self.origin, order="C")
        positions *= self.scale
        return positions

    def length(self, bandwidth: float) -> float:
        """Rows span about 2**30 here, so beyond these limits windows hold one row or all."""
        return min(max(bandwidth * self.scale, 1e-100), 1e100)

    def out_of(self, positions: Array) -> Array:
        return positions / self.scale + self.origin


@dataclass(frozen=True)
class Coreset:
    rescaling: Rescaling
    tree: Tree  # its leaves are the points
    reach: float  # no row is farther from its point; in rescaled units
    density: KernelDensity
    rows_used: int
    sampled: bool
    step_work: float  # for one step from one point

    @property
    def points(self) -> Array:
        """In the tree's order, so that neighbours are side by side."""
        return self.tree.means[self.tree.leaves]

    @property
    def weights(self) -> Array:
        return self.tree.weights[self.tree.leaves]

    def per_node(self, labels: Array) -> Array:
        """The points' labels, placed where `look_up` finds them."""
        placed = np.zeros(len(self.tree.after), np.intp)
        placed[self.tree.leaves] = labels
        return placed

    def look_up(self, positions: Array) -> Array:
        """The node of `tree` that holds each position; its complement if that is out of reach."""
        nodes = np.empty(len(positions), np.intp)
        find_leaves(self.tree, positions, self.reach, nodes)
        return nodes


def _weighted_rows(
    source: Source, most: int, generator: np.random.Generator
) -> tuple[Array, Array]:
    if not isinstance(source, MemorySource) or source.n_rows > most:
        source = draw_sample(source, most, 1, generator, favour_far=False)
    if not len(source.weights):
        return source.rows, np.ones(source.n_rows)
    return source.rows[source.weights > 0], source.weights[source.weights > 0]


def build_coreset(
    source: Source,
    most: int,
    kernel: WindowKernel,
    bandwidth: float | None,
    resolution: float,
    generator: np.random.Generator,
) -> Coreset:
    """From at most about `most` rows, merged to within `resolution` bandwidths."""
    rows, weights = _weighted_rows(source, most, generator)
    rescaling = Rescaling.around(rows)
    reach = resolution * rescaling.length(bandwidth) if bandwidth else 0.0
    tree = build_tree(rescaling.into(rows), weights, 1, reach)
    density = KernelDensity(tree.means[tree.leaves], tree.weights[tree.leaves], kernel)
    work = density.work_per_step(rescaling.length(bandwidth)) if bandwidth else math.inf
    return Coreset(rescaling, tree, reach, density, len(rows), source.n_rows > most, work)


def coreset_for(
    source: Source, kernel: WindowKernel, bandwidth: float, exact: bool, seed: int
) -> Coreset:
    """As fine a coreset as can be climbed in good time."""
    generator = np.random.default_rng(seed)
    if exact or source.n_rows <= _EXACT_ROWS:
        return build_coreset(source, source.n_rows, kernel, bandwidth, 0.0, generator)
    most = _MOST_VALUES // source.n_columns
    if not source.in_memory:
        most = min(most, source.spare_bytes // (64 * source.n_columns))
    most, resolution = max(most, _EXACT_ROWS), _RESOLUTION[kernel.name]
    coreset = build_coreset(source, most, kernel, bandwidth, resolution, generator)
    while (excess := coreset.step_work * len(coreset.density.rows) / _STEP_WORK) > 2:
        # Work grows at most as the square of the rows.
        most = int(min(most, source.n_rows) / math.sqrt(excess))
        if coreset.rows_used < 2 * _LEAST_SAMPLE:
            break
        most = max(most, _LEAST_SAMPLE)
        coreset = build_coreset(source, most, kernel, bandwidth, resolution, generator)
    return coreset
