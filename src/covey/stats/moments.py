"""The count, mean and sum of squares of each column in each group."""

import functools
from dataclasses import dataclass

import numpy as np

from covey.kernels.columns import add_moments
from covey.kernels.tiles import Array
from covey.sources.base import read_only


@dataclass(frozen=True)
class Moments:
    """Of each feature's known values in each group, all (k, f)."""

    counts: Array
    means: Array  # 0 where nothing is known
    squares: Array  # about the mean

    @classmethod
    def of(cls, features: Array, labels: Array, k: int) -> "Moments":
        """Rows with a negative label are in no group, and are left out."""
        if len(labels) != len(features) or labels.max(initial=-1) >= k:
            raise ValueError("There must be a label below k for each row.")
        means = np.zeros((k, features.shape[1]))
        first, second = np.zeros((2, 3, *means.shape))
        if labels.min(initial=0) < 0:
            features, labels = features[labels >= 0], labels[labels >= 0]
        if features.size:
            rows = read_only(np.ascontiguousarray(features, np.float64))
            labels = labels.astype(np.intp)
            add_moments(rows, labels, means, first)
            means = first[1] / np.maximum(first[0], 1)
            add_moments(rows, labels, means, second)
        return cls(first[0], means, second[2])

    def __add__(self, later: "Moments") -> "Moments":
        """Chan, Golub and LeVeque (1979)."""
        counts, gap = self.counts + later.counts, later.means - self.means
        share = later.counts / np.maximum(counts, 1)
        squares = self.squares + later.squares + gap * gap * self.counts * share
        return Moments(counts, self.means + gap * share, squares)

    def first(self, k: int) -> "Moments":
        return Moments(self.counts[:k], self.means[:k], self.squares[:k])

    def pooled(self) -> "Moments":
        """All groups as one."""
        parts = (self.counts[:, None], self.means[:, None], self.squares[:, None])
        return functools.reduce(Moments.__add__, map(Moments, *parts))

    @property
    def known_means(self) -> Array:
        return np.where(self.counts > 0, self.means, np.nan)
