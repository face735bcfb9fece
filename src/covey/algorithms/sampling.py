"""Weighted samples that stand in for all the rows."""

import functools
import math
from dataclasses import dataclass

import numpy as np

from covey.algorithms.assignment import search
from covey.algorithms.bad_values import bad_value_error
from covey.algorithms.seeding import greedy_plus_plus
from covey.kernels.centres import Centres, lay_out
from covey.kernels.sampling import draw_rows, merge_equal, project
from covey.kernels.tiles import Array
from covey.sources.base import Block, Collect, Source, read_only
from covey.sources.memory import MemorySource

# Enough to tell rows that are merely on the edge of a group from rows that are far from all.
_LANDMARKS = 16
_PILOT_ROWS = 2048
_NO_DISTANCES = np.empty(0, np.float32)


@dataclass
class _Draw(Collect[tuple[Array, Array]]):
    seed: int
    base_rate: float
    distance_rate: float = 0.0
    landmarks: Centres | None = None

    def visit(self, block: Block) -> list[tuple[Array, Array]]:
        n = len(block.rows)
        distances = search(block.rows, self.landmarks).upper if self.landmarks else _NO_DISTANCES
        chosen, weights = np.empty(n, np.uint32), np.empty(n)
        count = draw_rows(
            block.weights,
            distances,
            self.base_rate,
            self.distance_rate,
            self.seed,
            block.start,
            chosen,
            weights,
        )
        return [(block.rows.take(chosen[:count], axis=0), weights[:count].copy())]


def _draw(source: Source, step: _Draw, k: int) -> MemorySource:
    parts = source.apply(step)
    rows, weights = (np.concatenate(column) for column in zip(*parts, strict=True))
    del parts
    return _distinct(source, read_only(rows), read_only(weights), k)


@functools.lru_cache(16)
def _direction(columns: int) -> Array:
    return np.random.default_rng(0).uniform(1, 2, columns) / (2 * columns)


def _distinct(source: Source, rows: Array, weights: Array, k: int) -> MemorySource:
    """Equal rows merged, in an order that follows from their values.

    What is then drawn from them is the same whether rows were shuffled, repeated or weighted.
    """
    positions = np.empty(len(rows))
    project(rows, _direction(rows.shape[1]), positions)
    order = positions.argsort()
    if not -math.inf < positions[order[0]] <= positions[order[-1]] < math.inf:
        raise bad_value_error(source)
    kept, kept_weights = np.empty(len(rows), np.intp), np.empty(len(rows))
    count = merge_equal(rows, weights, order, kept, kept_weights)
    return MemorySource(rows.take(kept[:count], axis=0), kept_weights[:count], k)


def uniform_sample(source: Source, size: int, k: int, generator: np.random.Generator) -> MemorySource:
    """About `size` rows, each as likely as its weight; all of them if there are no more."""
    if source.n_rows > size:
        return _draw(source, _Draw(int(generator.integers(2**62)), size / source.total_weight), k)
    if source.only_block:
        return _distinct(source, source.only_block.rows, source.only_block.weights, k)
    return _draw(source, _Draw(0, math.inf), k)


def importance_sample(source: Source, size: int, k: int, generator: np.random.Generator) -> MemorySource:
    """About `size` rows, among them the few far rows that a uniform sample would miss.

    Half the chance is even, and half follows the squared distance to some landmarks, as in
    lightweight coresets (Bachem et al., 2018). It takes two passes.
    """
    if source.n_rows <= size:
        return uniform_sample(source, size, k, generator)
    count = min(k, _LANDMARKS)
    pilot = uniform_sample(source, min(size, _PILOT_ROWS), count, generator)
    landmarks = lay_out(greedy_plus_plus(pilot, count)(generator), source.single)
    distances = search(pilot.rows, landmarks).upper[: pilot.n_rows]
    error = float((pilot.weights * np.square(distances, dtype=np.float64)).sum())
    seed, half = int(generator.integers(2**62)), size / 2
    return _draw(source, _Draw(seed, half / source.total_weight, half / error, landmarks), k)
