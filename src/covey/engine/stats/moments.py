"""The count, mean and sum of squares of each column in each group."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from covey.engine.arrays import Array
from covey.engine.kernels.moments import add_moments
from covey.engine.kernels.simd import DOUBLES
from covey.engine.kernels.tiles import padded
from covey.engine.sources.base import UNWEIGHTED, read_only
from covey.engine.sources.memory import working_dtype
from covey.engine.sources.threads import reduce_in_order

_BLOCK_VALUES = 2**19  # A judgement: summing so many takes far longer than merging the sums.


def _over(sums: Array, counts: Array) -> Array:
    return sums / np.where(counts, counts, 1)


@dataclass(frozen=True)
class Moments:
    """Of each column's finite values in each group, all (k, d), and 0 where there are none.

    A mean is kept in two parts, so that an offset in the data costs no precision.
    """

    counts: Array
    anchors: Array  # one of the values
    offsets: Array  # from there to the mean
    squares: Array  # about the mean

    @classmethod
    def of(cls, rows: Array, labels: Array, k: int, weights: Array = UNWEIGHTED) -> "Moments":
        """Rows with a negative label are in no group, and are left out."""
        (n, columns), dtype = rows.shape, working_dtype(rows.dtype)
        if len(labels) != n or labels.max(initial=-1) >= k or len(weights) not in (0, n):
            raise ValueError("There must be a label below k for each row.")
        size = max(_BLOCK_VALUES // (columns + 1), 64 * k, 1)

        @np.errstate(over="ignore", invalid="ignore")  # Squares that overflow are left so.
        def of_block(at: int) -> Moments:
            some, sums = slice(at, at + size), np.zeros((k, 4, padded(columns, DOUBLES)))
            block = read_only(np.ascontiguousarray(rows[some], dtype))
            add_moments(block, read_only(weights[some]), labels[some].astype(np.intp), sums)
            counts, anchors, gaps, squares = sums[:, :, :columns].swapaxes(0, 1).copy()
            offsets = _over(gaps, counts)
            return cls(counts, anchors, offsets, np.maximum(squares - gaps * offsets, 0))

        return reduce_in_order(of_block, range(0, max(n, 1), size), cls.__add__)

    @classmethod
    def of_sparse(cls, rows: Any, labels: Array, k: int) -> "Moments":
        """For a SciPy sparse matrix, and labels from 0."""
        from scipy.sparse import csc_array

        n, rows = len(labels), rows.astype(np.float64)
        members = csc_array((np.ones(n), labels, np.arange(n + 1)), (k, n))
        sums, squares = (members @ rows).toarray(), (members @ rows.power(2)).toarray()
        counts = np.broadcast_to(members.sum(axis=1)[:, None], sums.shape)
        means = _over(sums, counts)
        # These sums are about zero, so rounding alone gives a constant column some spread.
        centred = squares - sums * means
        varied = squares.sum(axis=0) > (1 + 1e-12) * sums.sum(axis=0) ** 2 / n
        means = np.where(varied, means, sums.sum(axis=0) / n) * (counts > 0)
        return cls(counts, means, np.zeros(sums.shape), np.fmax(centred, 0) * varied)

    @np.errstate(over="ignore", invalid="ignore")
    def __add__(self, later: "Moments") -> "Moments":
        """Chan, Golub and LeVeque (1979)."""
        counts = self.counts + later.counts
        anchors = np.where(self.counts, self.anchors, later.anchors)
        gap, share = later.means_from(anchors) - self.offsets, _over(later.counts, counts)
        squares = self.squares + later.squares + (gap * self.counts) * (gap * share)
        return Moments(counts, anchors, self.offsets + gap * share, squares)

    def first(self, k: int) -> "Moments":
        return Moments(self.counts[:k], self.anchors[:k], self.offsets[:k], self.squares[:k])

    def pooled(self) -> "Moments":
        """All groups as one."""
        anchors = np.take_along_axis(self.anchors, self.counts.argmax(axis=0)[None], axis=0)
        counts, means = self.counts.sum(axis=0, keepdims=True), self.means_from(anchors)
        offsets = _over((means * self.counts).sum(axis=0), counts)
        squares = self.squares + self.counts * (means - offsets) * (means - offsets)
        return Moments(counts, anchors, offsets, squares.sum(axis=0, keepdims=True))

    def means_from(self, origin: Array) -> Array:
        return self.anchors - origin + self.offsets

    @cached_property
    def means(self) -> Array:
        return self.anchors + self.offsets

    @property
    def known_means(self) -> Array:
        return np.where(self.counts > 0, self.means, np.nan)
