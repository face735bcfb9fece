"""Building the tree of modes, by a sweep of the bandwidth from fine to coarse."""

import numpy as np
from scipy.spatial import KDTree

from covey.engine.arrays import Array
from covey.engine.kernels.nearest.tree import build_tree
from covey.engine.methods.meanshift.climbing import KernelDensity, WindowKernel
from covey.engine.methods.meanshift.coreset import Coreset
from covey.engine.methods.meanshift.hierarchy import GROWTH, BandwidthLevel, Hierarchy
from covey.engine.methods.meanshift.modes import distinct_modes
from covey.engine.methods.meanshift.roughness import are_minor_cells, discrete_columns, smoothed
from covey.engine.sources.sampling import repeats
from covey.engine.stats.duplicates import usual_copies

# The constants here are judgements.
_FINEST_NEIGHBOUR = 3  # whose distance sets the first bandwidth
# A mode with fewer rows than this, or a smaller share of them, is outliers and not a cluster.
_LEAST_ROWS, _LEAST_SHARE = 5, 0.01
_FINEST_BLUR = 1 / 16  # of the way that smoothing moved the points; finer detail is left over


def _finest_bandwidth(points: Array, lone_points_count: bool) -> float:
    """Below the usual distance to a few neighbours, nearly every row is a mode.

    In many columns it is every row, for several steps. Those are passed over.
    """
    rank = min(len(points), 1 + (_FINEST_NEIGHBOUR if len(points) > 50 else 1))
    distances = KDTree(points).query(points[:: 1 + len(points) // 256], [min(2, rank), rank])[0]
    finest = float(np.median(distances[:, 1])) / 2 or 1.0
    while not lone_points_count and finest * GROWTH < distances[:, 0].min():
        finest *= GROWTH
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
            absorbed_by = survivors.copy()
            last_level, last_share = np.zeros(len(modes), np.intp), np.zeros(len(modes))
        else:
            absorbed_by[names] = survivors[joined]
        names, shares = survivors, np.bincount(joined, shares, len(modes))
        last_level[names], last_share[names] = len(levels), shares
        large, width = shares >= least, bandwidth / density.kernel.flat_equivalent
        large[large] = ~are_minor_cells(modes[large], shares[large], width, discrete)
        in_units = bandwidth / rescaling.scale
        levels.append(BandwidthLevel(in_units, names, rescaling.out_of(modes), shares, large))
        bandwidth *= GROWTH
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
