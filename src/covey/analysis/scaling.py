"""Standardising columns, so that units do not decide the groups."""

from dataclasses import dataclass

import numpy as np

from covey.kernels.tiles import Array
from covey.sources.bad_values import require_usable
from covey.sources.base import Block, Source, Step


@dataclass(frozen=True)
class _Moments:
    count: int
    mean: Array
    squares: Array  # about the mean


class _Measure(Step[_Moments]):
    def visit(self, block: Block) -> _Moments:
        # Offsets from a row are exactly zero in a constant column, whatever the constant.
        first = block.rows[0].astype(np.float64)
        with np.errstate(over="ignore", invalid="ignore"):
            offsets = block.rows - first
            sums, squares = np.einsum("ij->j", offsets), np.einsum("ij,ij->j", offsets, offsets)
        if not np.isfinite(squares).all():
            require_usable(block)
        count = len(offsets)
        return _Moments(count, first + sums / count, np.maximum(squares - sums * (sums / count), 0))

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
        scaled = rows - self.mean
        scaled *= 1 / self.sd
        return scaled

    def undo(self, centres: Array) -> Array:
        return centres * self.sd + self.mean


def standardising(source: Source) -> Scaling:
    moments = source.apply(_Measure())
    sd = np.sqrt(moments.squares / moments.count).astype(source.dtype)
    return Scaling(moments.mean.astype(source.dtype), np.where(sd > 0, sd, 1))
