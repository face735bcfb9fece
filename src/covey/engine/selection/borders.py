"""Whether the rows thin out at the borders between groups of any shape."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from covey.engine.arrays import Array
from covey.engine.methods.candidates import SamplePoints
from covey.engine.selection.sample import Sample
from covey.engine.selection.settings import SETTINGS
from covey.engine.stats.valleys import valley_between


@dataclass(frozen=True)
class Borders:
    sizes: Array  # of the groups, in rows
    is_parted: Array  # whether each group has a gap at every border
    clearest: float  # valley, in standard errors; infinite if some group touches no other

    @property
    def part_most_rows(self) -> bool:
        return bool(self.sizes[self.is_parted].sum() >= SETTINGS.parted_share * self.sizes.sum())

    @property
    def part_most_groups(self) -> bool:
        return 2 * int(self.is_parted.sum()) > len(self.is_parted)


def _nearest_first(rows: Array, point: Array) -> Array:
    return rows[np.square(rows - point).sum(axis=1).argsort()]


def _gap(left: Array, right: Array, contact: Array) -> tuple[bool, float]:
    """Return whether there is a gap at the border, and the clearness of the clearest valley.

    No one line crosses the gap between curved groups, so ever nearer rows are tried too.
    """
    left = _nearest_first(left, contact)
    right = _nearest_first(right, contact)
    count = max(len(left), len(right))
    clearest = 0.0
    while True:
        valley = valley_between(left[:count], right[:count], at_border=True)
        clearest = max(clearest, valley.clearness)
        if valley.clearness >= SETTINGS.clear_valley and valley.density <= SETTINGS.valley_density:
            return True, clearest
        count //= 2
        if count <= SETTINGS.clear_valley**2:  # Fewer rows cannot show a clear valley.
            return False, clearest


def _touching_pairs(points: SamplePoints, labels: Array) -> Iterator[tuple[int, int, Array]]:
    """Yield every two groups that have neighbouring rows, and the point amid their border.

    The pairs with most neighbours come first, since they are the likeliest to lack a gap.
    """
    of_point = points.per_point(labels)
    edges = points.graph.tocoo()
    ones, others = of_point[edges.row], of_point[edges.col]
    crossing = (ones >= 0) & (ones < others)
    inner = edges.row[crossing]
    k = int(labels.max()) + 1
    pairs = ones[crossing] * k + others[crossing]
    distinct, links = np.unique(pairs, return_counts=True)
    for pair in distinct[np.argsort(-links, kind="stable")].tolist():
        border = points.distinct[inner[pairs == pair]]
        middle = np.square(border - border.mean(axis=0)).sum(axis=1).argmin()
        yield pair // k, pair % k, border[middle]


def _measurements(sample: Sample) -> SamplePoints | None:
    points = sample.measurements
    return points if points and len(points.distinct) > 1 else None


def has_gaps_everywhere(sample: Sample, labels: Array) -> bool:
    """Return whether every group is parted. This stops at the first border without a gap."""
    points = _measurements(sample)
    if not points or np.bincount(labels).min() < SETTINGS.smallest_group:
        return False
    for one, other, contact in _touching_pairs(points, labels):
        has_gap, _ = _gap(points.rows[labels == one], points.rows[labels == other], contact)
        if not has_gap:
            return False
    return True


def borders_of(sample: Sample, labels: Array) -> Borders:
    """Judge the borders in the sample's measurements. Negative labels are noise."""
    sizes = np.bincount(labels[labels >= 0])
    points = _measurements(sample)
    if not points or np.count_nonzero(sizes) < 2:
        return Borders(sizes, np.zeros(len(sizes), np.bool_), 0.0)

    # A smaller group cannot be told from stray rows.
    is_parted = sizes >= SETTINGS.smallest_group
    touches_none = is_parted.copy()
    clearest = 0.0
    for one, other, contact in _touching_pairs(points, labels):
        touches_none[[one, other]] = False
        if is_parted[one] or is_parted[other]:
            left, right = points.rows[labels == one], points.rows[labels == other]
            has_gap, clearness = _gap(left, right, contact)
            clearest = max(clearest, clearness)
            is_parted[[one, other]] &= has_gap
    return Borders(sizes, is_parted, math.inf if touches_none.any() else clearest)
