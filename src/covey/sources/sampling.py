"""Weighted samples that stand in for all the rows, drawn in one pass."""

import functools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from covey.kernels.nearest.centres import lay_out
from covey.kernels.nearest.search import new_bounds, new_scratch, relabel
from covey.kernels.sampling import draw_rows, merge_equal, project
from covey.kernels.tiles import Array
from covey.sources.bad_values import bad_value_error
from covey.sources.base import Block, Collect, Source
from covey.sources.memory import MemorySource
from covey.sources.sparse import SparseRows, dense_rows, rows_equal, stacked
from covey.sources.sparse_centres import search_sparse, sparse_centres

_LANDMARKS = 16
_NO_DISTANCES = np.empty(0, np.float32)


def _remoteness(rows: Any) -> Array:
    """Each row's distance to its second-nearest landmark. The nearest might be the row itself."""
    rows = rows.narrowed() if isinstance(rows, SparseRows) else rows
    landmarks = dense_rows(rows, (2 * np.arange(_LANDMARKS) + 1) * len(rows) // (2 * _LANDMARKS))
    if isinstance(rows, SparseRows):
        bounds = search_sparse(rows, sparse_centres(landmarks, rows))
    else:
        bounds, centres = new_bounds(len(rows), 1), lay_out(landmarks, rows.itemsize == 4)
        relabel(rows, centres, bounds, new_scratch(*rows.shape, 1), True)
    return bounds.lower.ravel()[: len(rows)]


@dataclass
class _Draw(Collect[tuple[Array, Array]]):
    seed: int
    rate: float  # rows kept per unit of weight
    least_chance: float  # or a few very heavy rows would leave no room for the rest
    favour_far: bool

    def visit(self, block: Block) -> list[tuple[Array, Array]]:
        distances = _remoteness(block.rows) if self.favour_far else _NO_DISTANCES
        chosen, weights = np.empty(len(block.rows), np.uint32), np.empty(len(block.rows))
        count = draw_rows(
            block.weights,
            distances,
            self.rate,
            self.least_chance,
            self.seed,
            block.start,
            chosen,
            weights,
        )
        return [(block.rows.take(chosen[:count], axis=0), weights[:count].copy())]


@functools.lru_cache(16)
def _direction(columns: int) -> Array:
    return np.random.default_rng(0).uniform(1, 2, columns) / (2 * columns)


def positions_along_a_line(rows: Any) -> Array:
    """One number per row: the same for equal rows, and seldom for others."""
    if isinstance(rows, SparseRows):
        return rows.matrix() @ _direction(rows.shape[1])
    positions = np.empty(len(rows))
    project(rows, _direction(rows.shape[1]), positions)
    return positions


def _merge_equal_sparse(
    rows: SparseRows, weights: Array, positions: Array, order: Array
) -> tuple[Array, Array]:
    weights = weights if len(weights) else np.ones(len(rows))
    order = order[weights[order] > 0]
    close = np.flatnonzero(positions[order[1:]] == positions[order[:-1]])
    first = np.ones(len(order), np.bool_)
    first[close + 1] = ~rows_equal(rows, order[close], order[close + 1])
    return order[first], np.add.reduceat(weights[order], np.flatnonzero(first))


def distinct_rows(source: Source, rows: Any, weights: Array, k: int) -> MemorySource:
    """Equal rows merged, in an order that follows from their values.

    What is then drawn from them is the same whether rows were shuffled, repeated or weighted.
    """
    rows = rows.canonical() if isinstance(rows, SparseRows) else rows
    positions = positions_along_a_line(rows)
    order = positions.argsort()
    if not -math.inf < positions[order[0]] <= positions[order[-1]] < math.inf:
        raise bad_value_error(source)
    if isinstance(rows, SparseRows):
        kept, kept_weights = _merge_equal_sparse(rows, weights, positions, order)
        count = len(kept)
    else:
        kept, kept_weights = np.empty(len(rows), np.intp), np.empty(len(rows))
        count = merge_equal(rows, weights, order, kept, kept_weights)
    merged = MemorySource(rows.take(kept[:count], axis=0), kept_weights[:count], k)
    merged.spherical = source.spherical
    return merged


def draw_share(
    source: Source, size: float, generator: np.random.Generator, *, favour_far: bool
) -> tuple[Any, Array]:
    """About `size` rows in their own order, and weights that make up for the rest."""
    if (known := source.fair_sample) is not None and size < min(source.n_rows, 3 * len(known)):
        # Somewhat fewer rows are a small price for a pass over files.
        source = MemorySource(known, np.full(len(known), source.n_rows / len(known)))
    step = _Draw(0, 0.0, 1.0, False)
    if source.n_rows > size:
        seed = int(generator.integers(2**62))
        step = _Draw(seed, size / source.total_weight, size / source.n_rows / 4, favour_far)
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
        return distinct_rows(source, source.only_block.rows, source.only_block.weights, k)
    return distinct_rows(source, *draw_share(source, size, generator, favour_far=favour_far), k)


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
