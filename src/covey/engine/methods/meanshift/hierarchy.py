"""How modes merge as the bandwidth grows (Leung, Zhang and Xu, 2000), and what lasts longest."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from covey.containers import refuse_container
from covey.engine.arrays import Array
from covey.engine.methods.meanshift.modes import NearestPoint
from covey.engine.neighbours.forests import roots_of
from covey.engine.neighbours.nearest_centre import nearest_labels
from covey.engine.scores.rand_index import rand_indices
from covey.engine.sources.memory import MemorySource
from covey.errors import InputError

# The constants here are judgements, not from the paper.
GROWTH = 2 ** (1 / 8)  # of the bandwidth, from one level to the next
_STRICTNESS = 6  # A level that moves a tenth of the rows counts as half the same.
MATCHING = 0.9  # the adjusted Rand index from which two groupings are much the same
_PERSISTENCE_POWER = 1 / 4  # its weight beside likeness, where no level matches
_EQUALLY_LASTING = 0.95  # of the best persistence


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
        refuse_container(X)
        rows = np.asarray(X)
        if rows.ndim != 2 or rows.shape[1] != self.points.shape[1] or not len(rows):
            raise InputError(f"Expected rows of {self.points.shape[1]} columns, not {rows.shape}.")
        source = MemorySource(rows, k=len(self.points))
        return self.point_labels[nearest_labels(source, self.points)]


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
        lasting = (self._agreement**_STRICTNESS).sum(axis=1) * math.log2(GROWTH)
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

    def rand_index(self, labels: Array) -> float:
        """The adjusted Rand index between `best_cut` and these labels of `points`."""
        own = self.best_cut().point_labels
        return float(rand_indices([labels[self.rows], own[self.rows]])[0, 1])

    def match_score(self, labels: Array) -> float:
        """Of the `chosen` level, by the rule for levels that do not match these labels."""
        return float(self.rand_index(labels) * self.persistence[self.chosen] ** _PERSISTENCE_POWER)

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
        return roots_of(owner)

    def _grouping(self, level: BandwidthLevel, owner: Array) -> HierarchyCut:
        shares = np.bincount(owner, self.levels[0].shares, len(owner))
        names = np.unique(owner)
        names = names[np.argsort(-shares[names], kind="stable")]
        label, place = np.zeros((2, len(owner)), np.int32)
        label[names], place[level.names] = np.arange(len(names)), np.arange(len(level.names))
        modes, labels = level.modes[place[names]], label[owner[self.point_modes]]
        return HierarchyCut(level.bandwidth, modes, shares[names], self.points, labels)
