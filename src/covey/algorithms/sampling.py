"""Weighted samples that stand in for all the rows, drawn in one pass."""

import functools
import math
from dataclasses import dataclass

import numpy as np

from covey.algorithms.assignment import search
from covey.kernels.centres import lay_out
from covey.kernels.sampling import draw_rows, merge_equal, project
from covey.kernels.tiles import Array
from covey.sources.bad_values import bad_value_error
from covey.sources.base import Block, Collect, Source, read_only
from covey.sources.memory import MemorySource

_LANDMARKS = 16
_NO_DISTANCES = np.empty(0, np.float32)


def _remoteness(rows: Array) -> Array:
    """Each row's distance to its second-nearest landmark. The nearest might be the row itself."""
    landmarks = rows[(2 * np.arange(_LANDMARKS) + 1) * len(rows) // (2 * _LANDMARKS)]
    return search(rows, lay_out(landmarks, rows.itemsize == 4)).lower.ravel()[: len(rows)]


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


def positions_along_a_line(rows: Array) -> Array:
    """One number per row: the same for equal rows, and seldom for others."""
    positions = np.empty(len(rows))
    project(rows, _direction(rows.shape[1]), positions)
    return positions


def distinct_rows(source: Source, rows: Array, weights: Array, k: int) -> MemorySource:
    """Equal rows merged, in an order that follows from their values.

    What is then drawn from them is the same whether rows were shuffled, repeated or weighted.
    """
    positions = positions_along_a_line(rows)
    order = positions.argsort()
    if not -math.inf < positions[order[0]] <= positions[order[-1]] < math.inf:
        raise bad_value_error(source)
    kept, kept_weights = np.empty(len(rows), np.intp), np.empty(len(rows))
    count = merge_equal(rows, weights, order, kept, kept_weights)
    merged = MemorySource(rows.take(kept[:count], axis=0), kept_weights[:count], k)
    merged.spherical = source.spherical
    return merged


def draw_sample(
    source: Source, size: int, k: int, generator: np.random.Generator, *, favour_far: bool
) -> MemorySource:
    """About `size` weighted rows, to be compared with `k` points; all, if there are no more.

    Every block gives its share. With `favour_far`, half of that goes by squared distance, as in
    lightweight coresets (Bachem et al., 2018), so a tiny far-off group is not missed.
    """
    if source.n_rows > size:
        step = _Draw(
            int(generator.integers(2**62)),
            size / source.total_weight,
            size / source.n_rows / 4,
            favour_far,
        )
    elif source.only_block:
        return distinct_rows(source, source.only_block.rows, source.only_block.weights, k)
    else:
        step = _Draw(0, 0.0, 1.0, False)
    rows, weights = (np.concatenate(parts) for parts in zip(*source.apply(step), strict=True))
    return distinct_rows(source, read_only(rows), read_only(weights), k)
