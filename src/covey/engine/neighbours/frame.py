"""The forms in which the neighbour search holds rows."""

import math
from dataclasses import dataclass

import numpy as np

from covey.engine.arrays import Array
from covey.engine.kernels.neighbours.distances import NARROW, STEPS, IndexedRows
from covey.engine.kernels.simd import LANES
from covey.engine.kernels.tiles import padded
from covey.engine.sources.base import read_only
from covey.engine.sources.blas import one_blas_thread
from covey.engine.sources.threads import in_pieces
from covey.engine.stats.projection import leading_space

# Judgements, which serve well on blobs, tables and embeddings of 2 to 384 columns.
_NARROW_LEAF, _WIDE_LEAF = 32, 64
_AXIS_SAMPLE, _AXIS_STEPS, _BLUR_PROBES = 1024, 2, 64
_VALUES_AT_ONCE = 2**16  # so that a piece stays in cache
# The largest value is scaled to about 2 to this power, which leaves room on both sides for
# squares in float64 and float32.
_NARROW_EXPONENT, _WIDE_EXPONENT = 200, 30
_LEAST_LENGTH = 1e-9  # of a scaled wide row, so that products of steps do not underflow float32
# 16 bits cannot rank the rows that are nearer to a row than this share of its length. Each of those
# is then measured on its own, which is some ten times slower than float64 tiles.
_BLUR, _MOST_BLURRED = 3e-3, 0.2  # The second is a share of the rows, and a judgement.
_OVERREAD = LANES  # Kernels take a tile of rows at a time.


@dataclass(frozen=True)
class Frame:
    """How rows become `IndexedRows`. Narrow ones are only scaled, exactly, by a power of two.

    Wide rows are treated as narrow if rounding them to 16 bits would blur their neighbours.
    """

    scale: float
    origin: Array | None = None  # (d,)
    axes: Array | None = None  # (d, NARROW) orthonormal

    @classmethod
    def of(cls, rows: Array) -> "Frame":
        largest = max(float(rows.max()), -float(rows.min()))
        unrounded = cls(_scale_for(largest, _NARROW_EXPONENT))
        if rows.shape[1] <= NARROW:
            return unrounded
        sample = rows[:: -(-len(rows) // _AXIS_SAMPLE)].astype(np.float64)
        origin = np.median(sample[::8], axis=0)  # No stray value can drag it away from the rest.
        if _blurred_share((sample - origin) * unrounded.scale) > _MOST_BLURRED:
            return unrounded
        axes = leading_space(sample - origin, np.zeros(len(origin)), NARROW, _AXIS_STEPS)
        return cls(_scale_for(largest, _WIDE_EXPONENT), origin, axes)

    @property
    def leaf_size(self) -> int:
        return _NARROW_LEAF if self.axes is None else _WIDE_LEAF

    def boxed(self, rows: Array) -> Array:
        """The coordinates that the tree is built on. No distance grows in them."""
        boxed = np.zeros((len(rows) + _OVERREAD, rows.shape[1] if self.axes is None else NARROW))
        if self.axes is None:
            with np.errstate(over="ignore"):
                np.multiply(rows, self.scale, out=boxed[: len(rows)], dtype=np.float64)
            return boxed

        @np.errstate(all="ignore")
        def project(piece: slice) -> None:
            boxed[piece] = self._centred(rows[piece]) @ self.axes

        with one_blas_thread():
            in_pieces(project, len(rows), 1 + _VALUES_AT_ONCE // rows.shape[1])
        return boxed

    def _centred(self, rows: Array) -> Array:
        centred = rows - self.origin
        centred *= self.scale
        return centred

    def points(self, rows: Array, boxed: Array, order: Array) -> IndexedRows:
        """`boxed` is in `order` already, and `rows` are not."""
        count, width = (0, 0) if self.axes is None else (len(rows), rows.shape[1])
        halves = np.zeros((count + _OVERREAD, padded(width, 2)), np.int16)
        steps, norms = np.zeros((2, count + _OVERREAD), np.float32)

        @np.errstate(all="ignore")  # New rows may overflow the frame. Then nothing is ruled out.
        def round_rows(piece: slice) -> None:
            values = self._centred(rows[order[piece]])
            lengths = np.sqrt(np.einsum("ij,ij->i", values, values))
            steps[piece] = (lengths + _LEAST_LENGTH) / STEPS
            spacing = steps[piece].astype(np.float64)
            values *= (1 / spacing)[:, None]
            halves[piece, :width] = np.rint(values, out=values)
            norms[piece] = np.einsum("ij,ij->i", values, values) * spacing**2

        in_pieces(round_rows, count, 1 + _VALUES_AT_ONCE // rows.shape[1])
        singles, doubles = (
            read_only(rows if count and rows.dtype == kind else np.empty((0, 0), kind))
            for kind in (np.float32, np.float64)
        )
        pairs = halves.view(np.int32)
        return IndexedRows(boxed, order, singles, doubles, pairs, steps, norms, self.scale)


def _blurred_share(centred: Array) -> float:
    """The share of rows that have another within their blur, as in tight groups far apart."""
    norms = np.einsum("ij,ij->i", centred, centred)
    probes = slice(None, None, 1 + len(centred) // _BLUR_PROBES)
    with one_blas_thread():
        squared = norms[probes, None] + norms - 2 * centred[probes] @ centred.T
    # Copies have equal norms. They do not count, since a search reads only a few of them.
    blurred = (squared < _BLUR**2 * norms[probes, None]) & (norms != norms[probes, None])
    return float(blurred.any(axis=1).mean())


def _scale_for(largest: float, exponent: int) -> float:
    return math.ldexp(1.0, min(exponent - math.frexp(largest)[1], 1000))
