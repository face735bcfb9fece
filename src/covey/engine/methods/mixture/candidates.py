"""Quick mixtures for the automatic answer, each started from another method's groups."""

import math
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from covey.engine.arrays import Array
from covey.engine.methods.candidates import (
    Candidate,
    MixtureGroups,
    SamplePoints,
    Search,
    numbered,
)
from covey.engine.methods.mixture.em import CovarianceFloor, EMRun, expectation_maximisation
from covey.engine.methods.mixture.gaussians import Mixture, comparisons
from covey.engine.methods.mixture.model import Components
from covey.engine.sources.memory import MemorySource
from covey.engine.sources.threads import until
from covey.engine.stats.moments import Moments

_DIMENSIONS = 12  # A full covariance in more takes too many rows.
# A run need only show where EM is heading.
_ITERATIONS = 30
_TOLERANCE = 3e-3
# The share of the variance within groups that is added to each covariance. A shape in up to three
# dimensions may be very thin, while in more, thinness is mostly chance.
_RIDGE = 1e-2
_FLAT_RIDGE = 1e-4
_SPARE_COMPONENTS = 8  # that are tried beyond twice the best number by BIC


def mixture_from(rows: Array, labels: Array) -> EMRun:
    """Run EM from these groups. They share one covariance if they lack the rows for one each."""
    n, width = rows.shape
    k = int(labels.max()) + 1
    moments = Moments.of(rows, labels, k)
    residuals = rows - moments.means[labels]
    within = residuals.T @ residuals / n
    # Groups of copies have no variance of their own.
    variance = within.trace() + rows.var(axis=0).sum() / 100
    ridge = (_FLAT_RIDGE if width <= 3 else _RIDGE) * variance / width
    within += ridge * np.eye(width)

    kind = "full" if n >= k * width * (width + 3) / 2 else "tied"
    covariances = np.tile(within, (k, 1, 1)) if kind == "full" else within
    start = Mixture(moments.counts[:, 0] / n, moments.means, covariances, kind)
    source = MemorySource(rows, k=comparisons(kind, k))
    floor = CovarianceFloor(np.zeros(width), ridge)
    return source.run(
        expectation_maximisation(source, start, floor, _ITERATIONS, _TOLERANCE, measure=False)
    )


def leading(points: SamplePoints, width: int) -> Array:
    return np.ascontiguousarray(points.rows[:, :width])


def candidate_of(
    mixture: Mixture,
    points: SamplePoints,
    refit: Callable[[SamplePoints], Array],
    groups: Array | None = None,
    bic: float = math.nan,
) -> Candidate:
    """Return a mixture's grouping. Each component is a group, unless `groups` joins some."""
    components = Components.of(mixture).label(leading(points, mixture.means.shape[1]))
    labels = numbered(components if groups is None else groups[components])
    renumbered = np.full(len(mixture.weights), -1)
    renumbered[components] = labels
    return Candidate(labels, refit, mixture=MixtureGroups(mixture, renumbered, bic))


def _refit(points: SamplePoints, start: Candidate, width: int) -> Array:
    rows = leading(points, width)
    run = mixture_from(rows, numbered(start.refit(points)))
    return Components.of(run.mixture).label(rows)


def _as_one_group(points: SamplePoints) -> Array:
    return np.zeros(len(points.rows), np.intp)


def mixture_candidates(search: Search) -> Iterator[Candidate]:
    """Yield mixtures from one component up, until many more than the best by BIC are no better."""
    points = search.points
    rows = search.flat_rows
    starts = [Candidate(_as_one_group(points), _as_one_group), *search.starts]
    if rows is None:
        rows = leading(points, _DIMENSIONS)
        # Many more groups than there are dimensions are not all apart in those.
        starts = [start for start in starts if start.k <= 2 * _DIMENSIONS]

    def candidate_from(start: Candidate) -> Candidate:
        run = mixture_from(rows, start.labels)
        refit = partial(_refit, start=start, width=rows.shape[1])
        return candidate_of(run.mixture, points, refit, bic=run.bic)

    def are_enough(found: list[Candidate]) -> bool:
        best = min((each.mixture for each in found if each.mixture), key=lambda fit: fit.bic)
        most = 2 * len(best.mixture.weights) + _SPARE_COMPONENTS
        return len(found) == len(starts) or starts[len(found)].k > most

    yield from until(candidate_from, starts, are_enough)
