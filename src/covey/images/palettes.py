"""Choosing the palette: clustering an image's colours, with their counts as weights."""

from collections.abc import Callable

import numpy as np

from covey.algorithms.assignment import nearest_labels
from covey.algorithms.efforts import Effort
from covey.algorithms.kmeans import Settings, fit_kmeans
from covey.images.histogram import Histogram
from covey.images.spaces import Space
from covey.kernels.tiles import Array
from covey.sources.memory import MemorySource

MOST_COLOURS = 256
CLEAR, OPAQUE = 0, 255
# A photograph's colours have no one natural scale, so a hierarchy would give only a few of them.
_BANDWIDTH = 16.0
_STRAY_SHARE = 0.005  # of the pixels: the lightest modes, up to this much in all

_EFFORT = Effort(
    rows_per_centre=64,
    least_rows=4096,
    least_gain=5e-4,
    least_work=2**28,
    patience=4,
    finishes=True,
)


def by_kmeans(histogram: Histogram, space: Space, k: int, seed: int) -> Array:
    """At most k colours, as (k, 4) uint8; the image's own, if it has no more."""
    if len(histogram.colours) <= k:
        return histogram.colours

    def find_centres(source: MemorySource, room: int) -> Array:
        settings = Settings(room, effort=_EFFORT, tol=1e-2, seed=seed, with_labels=False)
        return fit_kmeans(source, settings).partition.centres

    return _palette(histogram, space, k, find_centres, exact_if_few=True)


def by_mean_shift(histogram: Histogram, space: Space, bandwidth: float | None, seed: int) -> Array:
    """A colour for each mode of the density, as (k, 4) uint8, without those of stray pixels."""
    # It loads SciPy, which k-means does without.
    from covey.algorithms.meanshift.fit import MeanShiftSettings, fit_mean_shift

    def find_centres(source: MemorySource, room: int) -> Array:
        settings = MeanShiftSettings(bandwidth or _BANDWIDTH, seed=seed)
        modes = fit_mean_shift(source, settings).modes
        weights = np.bincount(nearest_labels(source, modes), source.weights, len(modes))
        lightest_first = weights.argsort(kind="stable")
        kept = weights[lightest_first].cumsum() > _STRAY_SHARE * source.total_weight
        return modes[lightest_first[kept][-room:]]

    return _palette(histogram, space, MOST_COLOURS, find_centres, exact_if_few=False)


def _palette(
    histogram: Histogram,
    space: Space,
    most: int,
    find_centres: Callable[[MemorySource, int], Array],
    exact_if_few: bool,
) -> Array:
    """Clear pixels get an entry of their own, so that a background never turns into a haze."""
    colours, counts = histogram.colours, histogram.counts
    visible = colours[:, 3] != CLEAR
    reserved = np.zeros((0 if visible.all() else 1, 4), np.uint8)
    if len(reserved):
        colours, counts = colours[visible], counts[visible]
    if not len(colours):
        return reserved
    if most == len(reserved):
        raise ValueError("An image with transparency needs at least 2 colours: one is for that.")
    room = most - len(reserved)
    if not (exact_if_few and len(colours) <= room):
        source = MemorySource(space.points(colours), counts, room)
        centres = find_centres(source, room)
        if space.with_alpha:
            centres = _solidified(centres, source, colours[:, 3] == OPAQUE)
        colours = space.colours(centres)
    return np.concatenate([reserved, colours])


def _solidified(centres: Array, source: MemorySource, opaque: Array) -> Array:
    """A cluster of mostly opaque pixels becomes their mean: soft edges must not thin a solid."""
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
