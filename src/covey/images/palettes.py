"""Choosing the palette: clustering an image's colours, with their counts as weights."""

from collections.abc import Sequence

import numpy as np

from covey.engine.arrays import Array
from covey.engine.methods.kmeans.efforts import Effort
from covey.engine.methods.kmeans.lloyd import Stopping, lloyd
from covey.engine.methods.kmeans.method import KMeansMethod
from covey.engine.methods.kmeans.restarts import draw_starts
from covey.engine.methods.partition import Partition
from covey.engine.neighbours.nearest_centre import nearest_labels
from covey.engine.sources.memory import MemorySource
from covey.engine.sources.threads import side_by_side
from covey.errors import InputError
from covey.images.histogram import Histogram, count_colours
from covey.images.spaces import ColourSpace

MOST_COLOURS = 256  # the limit of a palette in PNG and GIF
CLEAR, OPAQUE = 0, 255

# The figures below are judgements that trade time against error on photographs.
_EFFORT = Effort(
    rows_per_centre=64,
    least_rows=4096,
    least_gain=5e-4,
    least_work=2**28,
    patience=4,
    finishes=True,
)
# Small palettes have optima that look quite different, and whose errors a sample cannot tell
# apart. So many starts are tried on a fine palette, and the closest rivals on nearly every colour.
_SMALL_PALETTE, _FINE_PALETTE, _STARTS, _RUNNERS_UP = 12, 512, 32, 3
_MOST_UNMERGED, _CELL_BITS = 2**14, np.uint8(0b11111100)
# A photograph's colours have no one natural scale, so a hierarchy would give only a few of them.
_BANDWIDTH = 16.0
_STRAY_SHARE = 0.005  # of the pixels: the lightest modes, up to this much in all

_Weighted = tuple[Array, Array]  # points and their weights


class PaletteMaker:
    """Palettes are (k, 4) uint8. Clear pixels get an entry of their own, and are not clustered."""

    def __init__(self, histogram: Histogram, space: ColourSpace, seed: int) -> None:
        self._all, self._space, self._seed = histogram.colours, space, seed
        self._colours, self._counts = histogram.colours, histogram.counts
        visible = self._all[:, 3] != CLEAR
        self._clear = np.zeros((0 if visible.all() else 1, 4), np.uint8)
        if len(self._clear):
            self._colours, self._counts = self._all.compress(visible, 0), self._counts[visible]
        self._points = space.points(self._colours)

    def by_kmeans(self, counts: Sequence[int]) -> list[Array]:
        """For each count, at most so many colours; the image's own, if it has no more."""
        summaries = self._summaries() if min(counts) <= _SMALL_PALETTE else None
        return side_by_side(lambda k: self._by_kmeans(k, summaries), counts)

    def by_mean_shift(self, bandwidth: float | None) -> Array:
        """A colour for each mode of the density, without those of stray pixels."""
        # It loads SciPy, which k-means does without.
        from covey.engine.methods.meanshift.method import MeanShiftMethod

        if not len(self._colours):
            return self._clear
        source = MemorySource(self._points, self._counts, MOST_COLOURS)
        modes = MeanShiftMethod(bandwidth or _BANDWIDTH, seed=self._seed).fit(source).model.centres
        weights = np.bincount(nearest_labels(source, modes), source.weights, len(modes))
        lightest_first = weights.argsort(kind="stable")
        kept = lightest_first[weights[lightest_first].cumsum() > _STRAY_SHARE * weights.sum()]
        return self._palette(modes[kept[len(self._clear) - MOST_COLOURS :]], source)

    def _by_kmeans(self, count: int, summaries: tuple[_Weighted, _Weighted] | None) -> Array:
        k = int(count) - len(self._clear)
        if len(self._all) <= count:
            return self._all
        if len(self._colours) <= k:
            return np.concatenate([self._clear, self._colours])
        if not k:
            raise InputError(
                "An image with transparency needs at least 2 colours: one is for that."
            )
        source = MemorySource(self._points, self._counts, k)
        if summaries is None or count > _SMALL_PALETTE:
            method = KMeansMethod(k, effort=_EFFORT, tol=1e-2, seed=self._seed, with_labels=False)
            return self._palette(method.fit(source).model.centres, source)
        cells, fine = (MemorySource(*summary, k) for summary in summaries)
        tried = _converged(fine, self._starts(fine, k, min(_STARTS, 2 * k * k)), least_gain=1e-4)
        best = _converged(cells, _runners_up(tried), least_gain=2e-6)[0]
        return self._palette(_converged(source, [best.centres], least_gain=1e-4)[0].centres, source)

    def _starts(self, source: MemorySource, k: int, count: int) -> list[Array]:
        generator = np.random.default_rng(self._seed)
        return draw_starts(source, k, "k-means++", count, _EFFORT, generator)

    def _summaries(self) -> tuple[_Weighted, _Weighted]:
        """The colours merged into the means of small cells, and those into a fine palette."""
        points, weights = self._points, self._counts
        if len(points) > _MOST_UNMERGED:
            cells = count_colours(self._colours & _CELL_BITS, weights)
            assert cells.numbers is not None
            numbers = cells.numbers.astype(np.intp)
            means = [np.bincount(numbers, along * weights) / cells.counts for along in points.T]
            points, weights = np.stack(means, axis=1, dtype=np.float32), cells.counts
        if len(points) <= 2 * _FINE_PALETTE:
            return (points, weights), (points, weights)
        source = MemorySource(points, weights, _FINE_PALETTE)
        fit = source.run(lloyd(source, self._starts(source, _FINE_PALETTE, 1)[0], Stopping(1)))
        used = fit.weights > 0
        return (points, weights), (fit.centres[used].astype(np.float32), fit.weights[used])

    def _palette(self, centres: Array, source: MemorySource) -> Array:
        if self._space.with_alpha:
            centres = _with_opaque_means(centres, source, self._colours[:, 3] == OPAQUE)
        return np.concatenate([self._clear, self._space.colours(centres)])


def _converged(source: MemorySource, starts: list[Array], least_gain: float) -> list[Partition]:
    """Lloyd's algorithm from each start, the best first."""
    runs = [lloyd(source, start, Stopping(100, least_gain=least_gain)) for start in starts]
    return sorted(source.run_together(runs), key=lambda run: run.loss)


def _runners_up(runs: list[Partition]) -> list[Array]:
    """The first run's centres, and those of a few that are nearly as good but not the same."""
    best, kept = runs[0], [runs[0].centres]
    apart = best.loss / best.weights.sum() / 4
    for run in runs[1:]:
        if len(kept) == _RUNNERS_UP or run.loss > 1.01 * best.loss:
            break
        squares = (np.square(run.centres[:, None] - other).sum(axis=2) for other in kept)
        if all(table.min(axis=1).max() > apart for table in squares):
            kept.append(run.centres)
    return kept


def _with_opaque_means(centres: Array, source: MemorySource, opaque: Array) -> Array:
    """A cluster of mostly opaque pixels becomes their mean: soft edges must not fade a shape."""
    if not opaque.any():
        return centres
    labels, k, centres = nearest_labels(source, centres), len(centres), centres.copy()
    weights = source.weights * opaque
    solid = np.bincount(labels, weights, k)
    chosen = 2 * solid > np.bincount(labels, source.weights, k)
    chosen[solid.argmax()] = True
    for channel, values in enumerate(source.rows.T):
        centres[chosen, channel] = np.bincount(labels, weights * values, k)[chosen] / solid[chosen]
    return centres
