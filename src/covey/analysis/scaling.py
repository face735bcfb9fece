"""Standardising columns, so that units do not decide the groups."""

from dataclasses import dataclass

import numpy as np

from covey.kernels.columns import add_moments, shift_and_scale
from covey.kernels.simd import DOUBLES
from covey.kernels.tiles import Array, padded
from covey.sources.bad_values import require_usable
from covey.sources.base import Block, Source, Step, read_only
from covey.sources.memory import as_plain


@dataclass(frozen=True)
class _Moments:
    count: int
    mean: Array
    squares: Array  # about the mean


class _Measure(Step[_Moments]):
    def visit(self, block: Block) -> _Moments:
        count, columns = block.rows.shape
        moments = np.zeros((2, padded(columns, DOUBLES)))
        add_moments(block.rows, moments)
        sums, squares = moments[:, :columns]
        if not np.isfinite(squares).all():
            require_usable(block)
        mean = block.rows[0] + sums / count
        return _Moments(count, mean, np.maximum(squares - sums * (sums / count), 0))

    def merge(self, earlier: _Moments, later: _Moments) -> _Moments:
        """Chan, Golub and LeVeque (1979)."""
        count, gap = earlier.count + later.count, later.mean - earlier.mean
        between = gap * gap * (earlier.count * later.count / count)
        mean = earlier.mean + gap * (later.count / count)
        return _Moments(count, mean, earlier.squares + later.squares + between)


@dataclass(frozen=True)
class Scaling:
    mean: Array
    sd: Array

    def __call__(self, rows: Array) -> Array:
        scaled = np.empty(rows.shape, self.mean.dtype)
        shift_and_scale(
            read_only(as_plain(rows, scaled.dtype, threads=1)), self.mean, 1 / self.sd, scaled
        )
        return scaled

    def undo(self, centres: Array) -> Array:
        return centres * self.sd + self.mean


def standardising(source: Source) -> Scaling:
    moments = source.apply(_Measure())
    sd = np.sqrt(moments.squares / moments.count).astype(source.dtype)
    return Scaling(moments.mean.astype(source.dtype), np.where(sd > 0, sd, 1))
