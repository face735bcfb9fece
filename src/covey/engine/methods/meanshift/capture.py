"""Among many climbs, those that come well inside the basin of a known mode need go no further.

The modes, and how far their basins extend, are learnt from a few climbs that go all the way.
"""

import numpy as np
from scipy.spatial.distance import cdist

from covey.engine.arrays import Array
from covey.engine.methods.meanshift.climbing import EndPoints
from covey.engine.methods.meanshift.coreset import Coreset
from covey.engine.methods.meanshift.modes import NearestPoint, attracting_modes

# These were chosen by measurement, on blobs of 2 to 10 columns.
_FIRST_CLIMBS = 256
_LEAST_STRIDE = 8  # points for each of those; with fewer, all go all the way
_MARGIN = 0.6  # of the way from a mode to the nearest place that is known to lead elsewhere


def _capture_radii(modes: Array, first: EndPoints, trail: list[Array], bandwidth: float) -> Array:
    """At most a bandwidth, within which another mode would be dropped anyway."""
    ended_at, gaps = NearestPoint(modes).with_distances(first.positions)
    ended_at = np.where(gaps <= bandwidth, ended_at, -1)[first.reached]
    nearest = np.full(len(modes), np.inf)
    for positions in trail:
        going = ~np.isnan(positions[:, 0])
        distances = cdist(positions[going], modes)
        distances[ended_at[going, None] == np.arange(len(modes))] = np.inf
        np.minimum(nearest, distances.min(axis=0), out=nearest)
    return np.minimum(_MARGIN * nearest, bandwidth)


def climb_with_capture(coreset: Coreset, bandwidth: float, max_iter: int) -> EndPoints:
    """Where the coreset's points end."""
    points, density = coreset.points, coreset.density
    stride = len(points) // _FIRST_CLIMBS
    if stride < _LEAST_STRIDE:
        return density.climb(points, bandwidth, max_iter, exact=False)
    trail = [points[::stride]]
    first = density.climb(trail[0], bandwidth, max_iter, trail)
    modes = attracting_modes(first, stride * coreset.weights[::stride], bandwidth)
    if not len(modes):
        return density.climb(points, bandwidth, max_iter, exact=False)
    nearest_mode, radii = NearestPoint(modes), _capture_radii(modes, first, trail, bandwidth)

    def capturing_modes(positions: Array) -> Array:
        numbers, gaps = nearest_mode.with_distances(positions)
        return np.where(gaps < radii[numbers], numbers, -1)

    captured_by, mode_ends = capturing_modes(points), NearestPoint(first.positions)(modes)
    reached, free = mode_ends[captured_by], np.flatnonzero(captured_by < 0)
    if not len(free):
        return EndPoints(first.positions, first.densities, reached, first.steps)
    rest = density.climb(
        points[free], bandwidth, max_iter, exact=False, captured=lambda at: capturing_modes(at) >= 0
    )
    captured_by = capturing_modes(rest.positions)
    uncaptured = captured_by < 0
    ends = np.where(
        uncaptured, len(first.positions) + uncaptured.cumsum() - 1, mode_ends[captured_by]
    )
    reached[free] = ends[rest.reached]
    return EndPoints(
        np.concatenate([first.positions, rest.positions[uncaptured]]),
        np.concatenate([first.densities, rest.densities[uncaptured]]),
        reached,
        max(first.steps, rest.steps),
    )
