"""How modes merge as the bandwidth grows (Leung, Zhang and Xu, 2000), and what lasts longest."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from covey.errors import InputError
from covey.kernels.nearest.tree import build_tree
from covey.kernels.tiles import Array
from covey.methods.meanshift.climbing import KernelDensity, WindowKernel
from covey.methods.meanshift.coreset import Coreset
from covey.methods.meanshift.modes import NearestPoint, distinct_modes
from covey.methods.meanshift.roughness import are_minor_cells, discrete_columns, smoothed
from covey.neighbours.nearest_centre import nearest_labels
from covey.scores.rand_index import rand_indices
from covey.sources.memory import MemorySource
from covey.sources.sampling import repeats
from covey.stats.duplicates import usual_copies

# The constants here are judgements, not from the paper.
_GROWTH = 2 ** (1 / 8)  # of the bandwidth, from one level to the next
_FINEST_NEIGHBOUR = 3  # whose distance sets the first bandwidth
# A mode with fewer rows than this, or a smaller share of them, is outliers and not a cluster.
_LEAST_ROWS, _LEAST_SHARE = 5, 0.01
_STRICTNESS = 6  # A level that moves a tenth of the rows counts as half the same.
MATCHING = 0.9  # the adjusted Rand index from which two groupings are much the same
_PERSISTENCE_POWER = 1 / 4  # its weight beside likeness, where no level matches
_EQUALLY_LASTING = 0.95  # of the best persistence
_FINEST_BLUR = 1 / 16  # of the way that smoothing moved the points; finer detail is left over


@dataclass(frozen=True)
class BandwidthLevel:
    """The modes at one bandwidth. Each is named after the finest mode that it descends from."""

    bandwidth: float
    names: Array
    modes: Array
    shares: Array  # of all the weight
    are_clusters: Array  # and neither outliers nor minor cells of a grid


@dataclass(frozen=True)
class HierarchyCut:
    """One grouping out of a hierarchy. Clusters are numbered from the largest."""

    bandwidth: float
    modes: Array
    shares: Array
    points: Array  # the rows that the hierarchy was built on, or a sample of them
    point_labels: Array

    def predict(self, X: Any) -> Array:
        """The cluster of each row of an array: that of the nearest row in the hierarchy."""
        rows = np.asarray(X)
        if rows.ndim != 2 or rows.shape[1] != self.points.shape[1] or not len(rows):
            raise InputError(f"Expected rows of {self.points.shape[1]} columns, not {rows.shape}.")
        return self.point_labels[
            nearest_labels(MemorySource(rows, k=len(self.points)), self.points)
        ]


@dataclass(frozen=True)
class Hierarchy:
    """The tree of modes. Where modes meet, the heaviest absorbs the others."""

    levels: tuple[BandwidthLevel, ...]  # from fine to coarse; the last has one mode
    absorbed_by: Array  # for each of the finest modes; the root's is itself
    last_level: Array  # the last that it is in
    last_share: Array  # its share there
    least_share: float  # that counts as a cluster
    points: Array
    rows: Array  # the points as a plain sample: each one's number, as often as it occurred
    point_modes: Array  # the finest mode that each point climbs to
    radius: float  # the bandwidth whose window, at the middle, spans nine tenths of the rows
    steps: int  # of the longest climb
    blur: float = 0.0  # how far the points were moved, on average, if they were smoothed
    chosen: int | None = None  # the level that a fit took
    rival: int | None = None  # another number of clusters that is also well supported

    @property
    def bandwidths(self) -> Array:
        return np.array([level.bandwidth for level in self.levels])

    @cached_property
    def n_clusters(self) -> Array:
        """At each of `bandwidths`, outliers not counted."""
        return np.array([np.sum(level.are_clusters) for level in self.levels])

    @cached_property
    def _agreement(self) -> Array:
        """For two levels, about the share of the rows that their clusters have in common."""
        shares = np.zeros((len(self.levels), len(self.absorbed_by)))
        for row, level in zip(shares, self.levels, strict=True):
            row[level.names] = level.shares * level.are_clusters
        shares = shares[:, shares.any(axis=0)]

        def with_others(row: Array) -> Array:
            # One huge cluster must not lend its steadiness to clumps of outliers that come and go.
            common, minor = np.minimum(row, shares), np.arange(len(row)) != row.argmax()
            either = np.maximum(row, shares)[:, minor].sum(axis=1)
            steady = common[:, minor].sum(axis=1) / np.maximum(either, 1e-300)
            return common.sum(axis=1) * steady ** (row.max() / _STRICTNESS)

        return (
            np.array([with_others(row) for row in shares]) if shares.size else np.eye(len(shares))
        )

    @cached_property
    def persistence(self) -> Array:
        """At each of `bandwidths`, the doublings over which its grouping stays much the same.

        One cluster would last for ever, so it is given none.
        """
        lasting = (self._agreement**_STRICTNESS).sum(axis=1) * math.log2(_GROWTH)
        return lasting * (self.n_clusters > 1)

    def closest_level(self, labels: Array) -> int:
        """Whose grouping is most like these labels of `points`.

        Of equals it is the middle one of the most persistent. Where none matches the labels,
        a grouping that lasts is worth more than one that is a little closer.
        """
        split = np.flatnonzero(self.n_clusters > 1)
        if not (len(split) and np.ptp(labels)):
            # Not the last level, whose window is as wide as the farthest outlier makes it.
            whole = max(self._level_at(self.radius), split.max(initial=-1)) + 1
            return min(whole, len(self.levels) - 1)
        cuts = [self.cut(self.levels[at].bandwidth).point_labels[self.rows] for at in split]
        likeness = rand_indices([labels[self.rows], *cuts])[0, 1:]
        lasting = self.persistence[split]
        matched = likeness.max() >= MATCHING
        scores = likeness.round(2) if matched else likeness * lasting**_PERSISTENCE_POWER
        best = scores == scores.max()
        equals = split[best & (lasting >= _EQUALLY_LASTING * lasting[best].max())]
        return int(equals[len(equals) // 2])

    def likeness(self, labels: Array) -> float:
        """The adjusted Rand index between `best_cut` and these labels of `points`."""
        own = self.best_cut().point_labels
        return float(rand_indices([labels[self.rows], own[self.rows]])[0, 1])

    def merit(self, labels: Array) -> float:
        """Of the `chosen` level, by the rule for levels that do not match these labels."""
        return float(self.likeness(labels) * self.persistence[self.chosen] ** _PERSISTENCE_POWER)

    def best_cut(self) -> HierarchyCut:
        """At the `chosen` level or, if none was, where the grouping persists best."""
        lasting = self.persistence
        usual = int(lasting.argmax()) if lasting.any() else self.closest_level(np.zeros(1))
        return self.cut(self.levels[usual if self.chosen is None else self.chosen].bandwidth)

    def outliers(self, bandwidth: float) -> Array:
        """Which of `points` are, at that bandwidth, in a mode too small to be a cluster.

        If every mode is, as in one cloud of very wide rows, there is nothing to lie outside of.
        """
        level = self.levels[self._level_at(bandwidth)]
        small = np.zeros(len(self.absorbed_by), np.bool_)
        small[level.names] = (level.shares < self.least_share) & (
            level.shares.max() >= self.least_share
        )
        return small[self._owners(level.names)[self.point_modes]]

    def cut(self, bandwidth: float | None = None, *, n_clusters: int | None = None) -> HierarchyCut:
        """The grouping at a bandwidth, or the one with so many clusters.

        At a bandwidth, a mode that is no cluster goes with the nearest that is. For a number of
        clusters it goes with the one that absorbs it further up the tree, so those cuts are nested.
        """
        if (bandwidth is None) == (n_clusters is None):
            raise InputError("Give either a bandwidth or n_clusters.")
        if bandwidth is not None:
            if not bandwidth > 0:
                raise InputError(f"The bandwidth must be above 0, not {bandwidth}.")
            level = self.levels[self._level_at(bandwidth)]
            return self._grouping(level, self._nearest_clusters(level))
        if n_clusters not in range(1, len(self.absorbed_by) + 1):
            raise InputError(f"n_clusters must be from 1 to {len(self.absorbed_by)}.")
        counts = self.last_share >= self.least_share
        kept = np.lexsort((self.last_share, self.last_level, counts))[::-1][:n_clusters]
        return self._grouping(self.levels[int(self.last_level[kept].min())], self._owners(kept))

    def _nearest_clusters(self, level: BandwidthLevel) -> Array:
        """For each of the finest modes, its cluster at this level. With none, all are one."""
        kept = level.names[level.are_clusters]
        if not len(kept):
            return self._owners(kept)
        joins = np.empty(len(self.absorbed_by), np.intp)
        joins[level.names] = kept[NearestPoint(level.modes[level.are_clusters])(level.modes)]
        joins[kept] = kept
        return joins[self._owners(level.names)]

    def _level_at(self, bandwidth: float) -> int:
        return max(0, int(self.bandwidths.searchsorted(bandwidth, "right")) - 1)

    def _owners(self, kept: Array) -> Array:
        """For each of the finest modes, the first of `kept` on its way up the tree."""
        owner = self.absorbed_by.copy()
        owner[kept] = kept
        while not np.array_equal(owner, owner[owner]):
            owner = owner[owner]
        return owner

    def _grouping(self, level: BandwidthLevel, owner: Array) -> HierarchyCut:
        shares = np.bincount(owner, self.levels[0].shares, len(owner))
        names = np.unique(owner)
        names = names[np.argsort(-shares[names], kind="stable")]
        label, place = np.zeros((2, len(owner)), np.int32)
        label[names], place[level.names] = np.arange(len(names)), np.arange(len(level.names))
        modes, labels = level.modes[place[names]], label[owner[self.point_modes]]
        return HierarchyCut(level.bandwidth, modes, shares[names], self.points, labels)


def _finest_bandwidth(points: Array, lone_points_count: bool) -> float:
    """Below the usual distance to a few neighbours, nearly every row is a mode.

    In many columns it is every row, for several steps. Those are passed over.
    """
    rank = min(len(points), 1 + (_FINEST_NEIGHBOUR if len(points) > 50 else 1))
    distances = KDTree(points).query(points[:: 1 + len(points) // 256], [min(2, rank), rank])[0]
    finest = float(np.median(distances[:, 1])) / 2 or 1.0
    while not lone_points_count and finest * _GROWTH < distances[:, 0].min():
        finest *= _GROWTH
    return finest


def _density_of(points: Array, weights: Array, kernel: WindowKernel) -> KernelDensity:
    """Of points that may repeat."""
    tree = build_tree(points.copy(), weights.copy(), 1, 0.0)
    return KernelDensity(tree.means[tree.leaves], tree.weights[tree.leaves], kernel)


def _count_rows(coreset: Coreset) -> tuple[int, float]:
    """How many observations the points stand for, and the least share of them in a cluster."""
    points, weights = coreset.points, coreset.weights
    rows = max(float(weights.sum()), len(weights))
    counted = max(coreset.rows_used, round(rows) * (not coreset.sampled))
    if (copies := usual_copies(points, weights * (counted / weights.sum()))) > 1:
        rows = counted = round(counted / copies)
    return counted, max(_LEAST_SHARE, min(_LEAST_ROWS, rows / 8) / rows)


def build_hierarchy(coreset: Coreset, max_iter: int, rough: bool = False) -> Hierarchy:
    """Sweep from fine to coarse, each time climbing on from the last modes.

    A `rough` density is smoothed first, and its minor cells do not count as clusters.
    """
    rescaling, points, weights = coreset.rescaling, coreset.points, coreset.weights
    modes, density, discrete = points, coreset.density, np.zeros(points.shape[1], np.bool_)
    if rough:
        modes, discrete = smoothed(points, weights), discrete_columns(points)
        density = _density_of(modes, weights, density.kernel)
    blur = float(np.linalg.norm(modes - points, axis=1).mean())
    counted, least = _count_rows(coreset)
    levels, shares, names = list[BandwidthLevel](), weights / weights.sum(), np.arange(len(modes))
    absorbed_by, last_level, last_share = names.copy(), np.zeros_like(names), shares.copy()
    finest = _finest_bandwidth(modes, lone_points_count=shares.max() >= least)
    bandwidth = max(finest, _FINEST_BLUR * blur) * density.kernel.flat_equivalent
    steps = 0
    while not levels or len(modes) > 1:
        end_points = density.climb(modes, bandwidth, max_iter)
        modes, nearest = distinct_modes(end_points, bandwidth)
        joined, steps = nearest[end_points.reached], max(steps, end_points.steps)
        survivors = np.empty(len(modes), np.intp)
        lightest_first = shares.argsort(kind="stable")
        survivors[joined[lightest_first]] = names[lightest_first]
        if not levels:  # The points are not in the tree themselves: their modes are its leaves.
            point_modes, survivors = joined, np.arange(len(modes))
            absorbed_by, last_level, last_share = (
                survivors.copy(),
                survivors * 0,
                np.zeros(len(survivors)),
            )
        else:
            absorbed_by[names] = survivors[joined]
        names, shares = survivors, np.bincount(joined, shares, len(modes))
        last_level[names], last_share[names] = len(levels), shares
        large, width = shares >= least, bandwidth / density.kernel.flat_equivalent
        large[large] = ~are_minor_cells(modes[large], shares[large], width, discrete)
        in_units = bandwidth / rescaling.scale
        levels.append(BandwidthLevel(in_units, names, rescaling.out_of(modes), shares, large))
        bandwidth *= _GROWTH
    middle = np.quantile(points, 0.5, axis=0, weights=weights, method="inverted_cdf")
    radius = np.quantile(
        np.linalg.norm(points - middle, axis=1), 0.9, weights=weights, method="inverted_cdf"
    )
    return Hierarchy(
        tuple(levels),
        absorbed_by,
        last_level,
        last_share,
        least,
        rescaling.out_of(points),
        repeats(weights, min(counted, 2**12)),
        point_modes,
        float(radius) * coreset.density.kernel.flat_equivalent / rescaling.scale,
        steps,
        blur / rescaling.scale,
    )
