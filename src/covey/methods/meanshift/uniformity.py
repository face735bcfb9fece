"""Whether rows are spread evenly over a convex region, so that any bumps are chance."""

import numpy as np
from scipy.spatial import ConvexHull, KDTree

from covey.kernels.tiles import Array
from covey.stats.projection import principal_components

_MOST_AXES = 3  # In more, nearly every row is a corner of the hull.
_LEAST_ROWS = 60  # Fewer often look even when they are two groups.
_ROWS_PER_CELL, _MOST_HALVINGS = 2, 7
_PROBES = 2**14
_UNEVEN = 2.7  # standard errors, which about one even sample in sixty exceeds
_GATHERED = 2.5  # standard errors, beyond the root of k that fitting k clusters brings by itself


def _within_hull(rows: Array) -> tuple[Array, Array]:
    """The rows but for their hull's corners, and `_PROBES` random points in the hull."""
    generator, axes = np.random.default_rng(0), rows.shape[1]
    if axes == 1:
        ordered = np.sort(rows, axis=0)
        return ordered[1:-1], generator.uniform(ordered[0], ordered[-1], (_PROBES, 1))
    hull = ConvexHull(rows)
    # Each face is the base of a cone whose tip is the rows' mean, at the origin.
    cones = rows[hull.simplices]
    volumes = np.abs(np.linalg.det(cones))
    chosen = generator.choice(len(cones), _PROBES, p=volumes / volumes.sum())
    blends = generator.dirichlet(np.ones(axes + 1), _PROBES)[:, 1:]
    return np.delete(rows, hull.vertices, axis=0), np.einsum("ij,ijk->ik", blends, cones[chosen])


def _fill_cells_evenly(rows: Array, probes: Array) -> bool:
    """Halve the probes again and again into cells, and give the rows' counts Pearson's test."""
    n, axes = rows.shape
    if n < 2 * _ROWS_PER_CELL:  # They lie on a curve or a shell.
        return False
    cells = np.zeros(n, np.intp)
    for halving in range(min(_MOST_HALVINGS, int(np.log2(n / _ROWS_PER_CELL)))):
        axis, probes = halving % axes, probes.reshape(2**halving, -1, axes)
        middle = probes.shape[1] // 2
        order = probes[:, :, axis].argpartition(middle)
        probes = np.take_along_axis(probes, order[:, :, None], axis=1)
        cells = 2 * cells + (rows[:, axis] >= probes[cells, middle, axis])
        counts = np.bincount(cells, minlength=2 * len(probes))
        freedom = len(counts) - 1
        # The probes' own randomness adds to that of the rows.
        chi_squared = len(counts) * counts.var() / counts.mean() / (1 + n / _PROBES)
        spread = 2 / (9 * freedom)  # Wilson and Hilferty (1931)
        if np.cbrt(chi_squared / freedom) - 1 + spread > _UNEVEN * np.sqrt(spread):
            return False
    return True


def _gather_at(centres: Array, rows: Array, probes: Array) -> bool:
    """Whether rows lie nearer to the centres than probes do, by the rank-sum test."""
    own, others = (KDTree(centres).query(points)[0] for points in (rows, probes))
    nearer = 0.5 - np.sort(others).searchsorted(own).mean() / len(others)
    standard_error = np.sqrt((1 / len(own) + 1 / len(others)) / 12)
    return bool(nearer / standard_error > _GATHERED + np.sqrt(len(centres)))


def _passes_for_uniform(rows: Array, labels: Array) -> bool:
    """For centred rows of full rank, in up to `_MOST_AXES` columns.

    Given the hull of uniform rows, those inside it are uniform in it. Cells alone miss clear
    groups of a few dozen rows, so the clusters that were found are tested too.
    """
    spreads = np.linalg.norm(rows, axis=0)
    inner, probes = (points * spreads for points in _within_hull(rows / spreads))
    centres = np.array([rows[labels == label].mean(axis=0) for label in np.unique(labels)])
    return _fill_cells_evenly(inner, probes) and not _gather_at(centres, inner, probes)


def evenly_spread(rows: Array, labels: Array, negligible: float) -> bool:
    """Whether the clusters in `labels` are chance.

    Principal axes with a standard deviation below `negligible` may be ignored.
    """
    if len(rows) < _LEAST_ROWS:
        return False
    found = principal_components(rows)
    least = max(1, int(np.sum(found.deviations > negligible)))
    most = min(_MOST_AXES, int(np.sum(found.shares > 1e-12 * found.shares[0])))
    return any(
        _passes_for_uniform(found.leading(count)(rows) / found.deviations[0], labels)
        for count in range(least, most + 1)
    )
