"""Weighted samples that stand in for all the rows, drawn in one pass."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from covey.engine.arrays import Array
from covey.engine.kernels.nearest.layout import lay_out
from covey.engine.kernels.nearest.search import new_bounds, new_workspace, relabel
from covey.engine.kernels.sampling import draw_rows
from covey.engine.sources.base import Block, Collect, Source
from covey.engine.sources.distinct_rows import merge_equal_rows
from covey.engine.sources.memory import MemorySource
from covey.engine.sources.sparse import SparseRows, dense_rows, stacked
from covey.engine.sources.sparse_centres import search_sparse, sparse_centres

# Judgements: rows that distances are measured from, and the fewest that a cluster is judged by.
_LANDMARKS, _LEAST_PER_CLUSTER = 16, 20
_NO_DISTANCES = np.empty(0, np.float32)


def _landmark_distances(rows: Any) -> Array:
    """Each row's distance to its second-nearest landmark. The nearest might be the row itself."""
    rows = rows.narrowed() if isinstance(rows, SparseRows) else rows
    landmarks = dense_rows(rows, (2 * np.arange(_LANDMARKS) + 1) * len(rows) // (2 * _LANDMARKS))
    if isinstance(rows, SparseRows):
        bounds = search_sparse(rows, sparse_centres(landmarks, rows))
    else:
        bounds, centres = new_bounds(len(rows), 1), lay_out(landmarks, rows.itemsize == 4)
        relabel(rows, centres, bounds, new_workspace(len(rows), rows.shape[1], 1), True)
    return bounds.lower.ravel()[: len(rows)]


@dataclass(frozen=True)
class Sampler:
    """Keeps each row with a chance that follows its weight. By default, all that have weight."""

    seed: int = 0
    rate: float = 0.0  # rows kept per unit of weight
    least_chance: float = 1.0  # or a few very heavy rows would leave no room for the rest

    @classmethod
    def of(cls, source: Source, size: float, seed: int) -> "Sampler":
        """For about `size` of the source's rows."""
        if source.n_rows <= size:
            return cls()
        return cls(seed, size / source.total_weight, size / source.n_rows / 4)

    def draw(self, block: Block, distances: Array = _NO_DISTANCES) -> tuple[Array, Array]:
        """The numbers of the rows that are kept, and weights that make up for the rest."""
        chosen, weights = np.empty(len(block.rows), np.uint32), np.empty(len(block.rows))
        chances = self.rate, self.least_chance
        count = draw_rows(
            block.weights, distances, *chances, self.seed, block.start, chosen, weights
        )
        return chosen[:count], weights[:count].copy()


@dataclass
class _Draw(Collect[tuple[Array, Array]]):
    sampler: Sampler
    favour_far: bool

    def visit(self, block: Block) -> list[tuple[Array, Array]]:
        distances = _landmark_distances(block.rows) if self.favour_far else _NO_DISTANCES
        chosen, weights = self.sampler.draw(block, distances)
        return [(block.rows.take(chosen, axis=0), weights)]


def draw_share(
    source: Source, size: float, generator: np.random.Generator, *, favour_far: bool
) -> tuple[Any, Array]:
    """About `size` rows in their own order, and weights that make up for the rest."""
    if (known := source.fair_sample) is not None and size < min(source.n_rows, 3 * len(known)):
        # Somewhat fewer rows are a small price for a pass over files.
        source = MemorySource(known, np.full(len(known), source.n_rows / len(known)))
    step = _Draw(Sampler(), False)
    if source.n_rows > size:
        step = _Draw(Sampler.of(source, size, int(generator.integers(2**62))), favour_far)
    rows, weights = map(stacked, zip(*source.apply(step), strict=True))
    return rows, weights


def draw_sample(
    source: Source, size: int, k: int, generator: np.random.Generator, *, favour_far: bool
) -> MemorySource:
    """About `size` weighted rows, to be compared with `k` points; all, if there are no more.

    Every block gives its share. With `favour_far`, half of that goes by squared distance, as in
    lightweight coresets (Bachem et al., 2018), so a tiny far-off group is not missed.
    """
    if source.n_rows <= size and source.only_block:
        return merge_equal_rows(source, source.only_block.rows, source.only_block.weights, k)
    return merge_equal_rows(source, *draw_share(source, size, generator, favour_far=favour_far), k)


def repeats(weights: Array, most: int) -> Array:
    """Row numbers, each in proportion to its weight: exactly so often, if they are few counts."""
    total = float(weights.sum())
    size = min(most, max(len(weights), round(total)))
    return weights.cumsum().searchsorted((np.arange(size) + 0.5) * (total / size))


def plain_sample(source: Source, size: int, generator: np.random.Generator) -> Array:
    """Up to about `size` float64 rows, in random order."""
    sample = draw_sample(source, size, 1, generator, favour_far=False)
    # Rows that were sampled once must not count twice; equal rows that were merged should.
    drawn = sample.total_weight / sample.weights.min() if source.n_rows > size else size
    chosen = repeats(sample.weights, max(sample.n_rows, min(size, round(drawn))))
    return sample.rows[generator.permutation(chosen)].astype(np.float64)


def stratified_sample(
    labels: Array, size: int, generator: np.random.Generator
) -> tuple[Array, Array]:
    """About `size` row numbers, and how many rows each stands for. Labels count from 0.

    Every cluster gives its share, and a small one enough rows to be judged by.
    """
    sizes = np.bincount(labels)
    least = max(2, min(_LEAST_PER_CLUSTER, size // (2 * int(np.count_nonzero(sizes)))))
    counts = np.minimum(sizes, np.maximum(least, np.rint(sizes * (size / len(labels))))).astype(int)
    narrow = labels.astype(np.min_scalar_type(len(sizes)))  # NumPy sorts these by counting.
    members = np.split(narrow.argsort(kind="stable"), sizes.cumsum()[:-1])
    drawn = [generator.choice(*pair, replace=False) for pair in zip(members, counts, strict=True)]
    chosen = np.sort(np.concatenate(drawn))
    return chosen, sizes[labels[chosen]] / counts[labels[chosen]]
