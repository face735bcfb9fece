"""Plain, unweighted rows, for statistics that count rows."""

import numpy as np

from covey.algorithms.sampling import draw_sample
from covey.kernels.tiles import Array
from covey.sources.base import Source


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
