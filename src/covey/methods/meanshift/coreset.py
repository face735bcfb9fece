"""The weighted points that stand for the rows' density, and that rows are looked up among.

Small inputs are their own summary. In large ones, rows within a small fraction of the bandwidth
of their mean become one point. Where even that leaves too much work, as with many columns, or
the rows are not in memory, a uniform sample is taken first.
"""

import math
from dataclasses import dataclass

import numpy as np

from covey.kernels.nearest.tree import Tree, build_tree, find_leaves
from covey.kernels.tiles import Array, choose_frame
from covey.methods.meanshift.climbing import Density, Kernel
from covey.sources.base import Source, read_only
from covey.sources.memory import MemorySource
from covey.sources.sampling import draw_sample

# Up to this many rows nothing is merged. A Gaussian window has no edge to save work at.
_EXACT_ROWS = {"flat": 16384, "rings": 16384, "gaussian": 4096}
# How far, in bandwidths, a row may be from its point. A smooth kernel feels it less.
_RESOLUTION = {"flat": 1 / 8, "rings": 1 / 8, "gaussian": 1 / 4}
_MOST_VALUES = 2**24  # in the rows that are merged
_STEP_WORK = 2**32  # for one step from every point; about a fifth of a second


@dataclass(frozen=True)
class Frame:
    """Removes the rows' offset and units, so that sums neither cancel nor overflow."""

    origin: Array
    scale: float

    @classmethod
    def around(cls, rows: Array) -> "Frame":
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
class Summary:
    frame: Frame
    cells: Tree  # its leaves are the points
    reach: float  # no row is farther from its point; in the frame
    density: Density
    rows_used: int
    sampled: bool
    step_work: float  # for one step from one point

    @property
    def points(self) -> Array:
        """In the tree's order, so that neighbours are side by side."""
        return self.cells.means[self.cells.leaves]

    @property
    def weights(self) -> Array:
        return self.cells.weights[self.cells.leaves]

    def per_node(self, labels: Array) -> Array:
        """The points' labels, placed where `look_up` finds them."""
        placed = np.zeros(len(self.cells.after), np.intp)
        placed[self.cells.leaves] = labels
        return placed

    def look_up(self, positions: Array) -> Array:
        """The node of `cells` that holds each position; its complement if that is out of reach."""
        nodes = np.empty(len(positions), np.intp)
        find_leaves(self.cells, positions, self.reach, nodes)
        return nodes


def _weighted_rows(
    source: Source, most: int, generator: np.random.Generator
) -> tuple[Array, Array]:
    if not isinstance(source, MemorySource) or source.n_rows > most:
        source = draw_sample(source, most, 1, generator, favour_far=False)
    if not len(source.weights):
        return source.rows, np.ones(source.n_rows)
    return source.rows[source.weights > 0], source.weights[source.weights > 0]


def summarise_rows(
    source: Source,
    most: int,
    kernel: Kernel,
    bandwidth: float | None,
    resolution: float,
    generator: np.random.Generator,
) -> Summary:
    """From at most about `most` rows, merged to within `resolution` bandwidths."""
    rows, weights = _weighted_rows(source, most, generator)
    frame = Frame.around(rows)
    reach = resolution * frame.length(bandwidth) if bandwidth else 0.0
    cells = build_tree(frame.into(rows), weights, 1, reach)
    density = Density(cells.means[cells.leaves], cells.weights[cells.leaves], kernel)
    work = density.work_per_step(frame.length(bandwidth)) if bandwidth else math.inf
    return Summary(frame, cells, reach, density, len(rows), source.n_rows > most, work)


def summarise(
    source: Source, kernel: Kernel, bandwidth: float, exact: bool, generator: np.random.Generator
) -> Summary:
    if exact or source.n_rows <= _EXACT_ROWS[kernel.name]:
        return summarise_rows(source, source.n_rows, kernel, bandwidth, 0.0, generator)
    most = _MOST_VALUES // source.n_columns
    if not source.in_memory:
        most = min(most, source.spare_bytes // (64 * source.n_columns))
    most, resolution = max(most, _EXACT_ROWS[kernel.name]), _RESOLUTION[kernel.name]
    summary = summarise_rows(source, most, kernel, bandwidth, resolution, generator)
    while (excess := summary.step_work * len(summary.density.rows) / _STEP_WORK) > 2:
        # Work grows at most as the square of the rows.
        most = int(min(most, source.n_rows) / math.sqrt(excess))
        if summary.rows_used < 2 * 2048:
            break
        summary = summarise_rows(source, max(most, 2048), kernel, bandwidth, resolution, generator)
    return summary
