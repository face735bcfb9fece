"""The radius that means on a sample what DBSCAN's own radius means on all rows.

A sample has fewer rows within any radius. How much wider it must be depends on the shape of the
data and not on the number of columns, so it is measured.
"""

import math
from dataclasses import dataclass

import numpy as np

from covey.engine.arrays import Array
from covey.engine.neighbours.index import build_index
from covey.engine.sources.base import Block, Source, Step
from covey.engine.sources.memory import MemorySource

_PROBES = 4000  # They measure a share of 5% to within a tenth of itself.
_HALVINGS = 8  # of a range of 1 to 2, which leaves the radius within 0.3%


def _weights_of(rows: Array, weights: Array) -> Array:
    return weights if len(weights) else np.ones(len(rows))


class _CountWeightedRows(Step[int]):
    def visit(self, block: Block) -> int:
        return int(np.count_nonzero(block.weights))

    def merge(self, earlier: int, later: int) -> int:
        return earlier + later


def average_weight(source: Source) -> float:
    """Return the mean weight of the rows that have any."""
    count = source.apply(_CountWeightedRows()) if _may_have_weights(source) else 0
    return source.total_weight / (count or source.n_rows)


def _may_have_weights(source: Source) -> bool:
    """A pass over files is saved where the weights add up as ones would."""
    return source.in_memory or source.total_weight != source.n_rows


@dataclass
class _WeighNear(Step[Array]):
    probes: Array
    radius: float
    enough: float

    def visit(self, block: Block) -> Array:
        weights = _weights_of(block.rows, block.weights)
        if not weights.any():
            return np.zeros(len(self.probes))
        return build_index(block.rows).weight_near(self.probes, self.radius, weights, self.enough)

    def merge(self, earlier: Array, later: Array) -> Array:
        return earlier + later


def matching_radius(
    source: Source, sample: MemorySource, radius: float, needed: float, needed_in_sample: float
) -> float:
    """Return the least radius, from `radius` up, at which the sample has its share of core rows.

    One pass finds which of a few probe rows have the `needed` weight near them among all rows.
    """
    probes = np.ascontiguousarray(sample.rows[:: 1 + sample.n_rows // _PROBES])
    core_probes = np.count_nonzero(source.apply(_WeighNear(probes, radius, needed)) >= needed)
    index, weights = build_index(sample.rows), _weights_of(sample.rows, sample.weights)

    def is_wide_enough(tried: float) -> bool:
        near = index.weight_near(probes, tried, weights, needed_in_sample)
        return bool(np.count_nonzero(near >= needed_in_sample) >= core_probes)

    if needed_in_sample > sample.total_weight or is_wide_enough(radius):
        return radius
    low, high = radius, 2 * radius
    while math.isfinite(high) and not is_wide_enough(high):
        low, high = high, 2 * high
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        if is_wide_enough(middle):
            high = middle
        else:
            low = middle
    return high
