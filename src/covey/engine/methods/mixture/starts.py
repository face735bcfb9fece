"""Starting mixtures: centres from a sample, each given the spread of the rows nearest to it."""

import functools
from dataclasses import dataclass, replace

import numpy as np

from covey.engine.arrays import Array
from covey.engine.methods.kmeans.efforts import EFFORTS
from covey.engine.methods.kmeans.lloyd import Stopping, lloyd
from covey.engine.methods.kmeans.method import KMeansMethod
from covey.engine.methods.kmeans.seeding import SEEDINGS, Seeder
from covey.engine.methods.mixture.column_stats import ColumnStats, sample_columns
from covey.engine.methods.mixture.em import CovarianceFloor, expectation_maximisation
from covey.engine.methods.mixture.gaussians import Mixture, comparisons, is_diagonal, unstacked
from covey.engine.sources.base import Driver, Source, read_only
from covey.engine.sources.distinct_rows import merge_equal_rows
from covey.engine.sources.memory import MemorySource
from covey.engine.sources.sampling import draw_sample

# Each way to start, with the k-means seeding that draws its centres.
SEEDINGS_BY_NAME = {
    "kmeans": "k-means++",
    "k-means++": "k-means++",
    "random_from_data": "random",
    "random": "random-partition",
}
_MANY = 6  # components, from which plain runs often all miss the best optimum; a judgement
_EFFORT = EFFORTS["fast"]
_SETTLING = Stopping(max_iter=50, least_gain=1e-3)  # A judgement: EM moves on from there.


@dataclass(frozen=True)
class StartingRows:
    rows: MemorySource  # for EM, with any missing values
    pools: tuple[MemorySource, ...]  # for k-means, without them


@dataclass(frozen=True)
class StartingCentres:
    points: Array  # (k, d)
    standardised: bool = False  # whether "nearest" is in standard deviations of each column


def sample_rows(
    source: Source, stats: ColumnStats, size: int, k: int, kind: str, generator: np.random.Generator
) -> StartingRows:
    if stats.complete:
        rows = draw_sample(source, size, comparisons(kind, k), generator, favour_far=True)
        return StartingRows(rows, (MemorySource(rows.rows, rows.weights, k),))
    drawn = sample_columns(source, size, int(generator.integers(2**62)), stats.observed)
    values, weights = np.concatenate(drawn.rows), read_only(np.concatenate(drawn.weights))
    # Filled rows can form false clusters, and complete rows can miss true ones: try both.
    missing = np.isnan(values)
    filled = read_only(np.where(missing, stats.means.astype(values.dtype), values))
    pools = [merge_equal_rows(source, filled, weights, k)]
    if (whole := ~missing.any(axis=1)).sum() >= 4 * k:
        pools += [merge_equal_rows(source, read_only(values[whole]), read_only(weights[whole]), k)]
    return StartingRows(MemorySource(values, weights, comparisons(kind, k)), tuple(pools))


def draw_centres(
    sample: StartingRows,
    stats: ColumnStats,
    k: int,
    seeding: str,
    count: int,
    generator: np.random.Generator,
) -> list[StartingCentres]:
    """For "kmeans", every other run is on standardised columns: a mixture does not mind units.

    With many components, the first is a search for the best optimum. The rest are plain runs,
    for their variety.
    """

    @functools.cache
    def prepared(which: int, standardised: bool) -> tuple[MemorySource, Seeder]:
        pool = sample.pools[which]
        if standardised:
            pool = pool.with_rows((pool.rows - stats.means) / stats.deviations)
        return pool, SEEDINGS[SEEDINGS_BY_NAME[seeding]](pool, k)

    found = []
    for number in range(count):
        which, standardised = (number + number // 2) % len(sample.pools), number % 2 == 1
        if seeding != "kmeans":
            found.append(StartingCentres(prepared(which, False)[1](generator)))
        elif number == 0 and _MANY <= k <= sample.pools[0].n_rows:
            seed = int(generator.integers(2**31))
            method = KMeansMethod(k, effort=_EFFORT, seed=seed, with_labels=False)
            found.append(StartingCentres(method.fit(sample.pools[0]).model.centres))
        else:
            pool, seeder = prepared(which, standardised)
            points = pool.run(lloyd(pool, seeder(generator), _SETTLING)).centres
            points = points * stats.deviations + stats.means if standardised else points
            found.append(StartingCentres(points, standardised))
    return _without_repeats(found, stats)


def _without_repeats(found: list[StartingCentres], stats: ColumnStats) -> list[StartingCentres]:
    distinct: dict[bytes, StartingCentres] = {}
    for centres in found:
        rounded = ((centres.points - stats.means) / stats.scales).round(6)
        rounded += 0.0  # No negative zero.
        distinct.setdefault(rounded[np.lexsort(rounded.T)].tobytes(), centres)
    return list(distinct.values())


def _uncorrelated(means: Array, variances: Array, kind: str) -> Mixture:
    k = len(means)
    if kind == "spherical":
        variances = variances.mean(keepdims=True)
    spread = variances[None] if is_diagonal(kind) else np.diag(variances)
    return Mixture(np.full(k, 1 / k), means, unstacked(spread[None].repeat(k, 0), kind), kind)


def overlapping_at(centres: StartingCentres, stats: ColumnStats, kind: str) -> Mixture:
    """Components as wide as all the rows."""
    return _uncorrelated(centres.points, stats.deviations**2, kind)


def mixture_around(
    source: Source, centres: StartingCentres, stats: ColumnStats, kind: str, floor: CovarianceFloor
) -> Driver[Mixture]:
    """The weights, means and spreads of the rows that are nearest to each centre."""
    unit = (
        stats.deviations if centres.standardised else np.full_like(stats.scales, stats.scales.max())
    )
    # So narrow that each row belongs wholly to its nearest centre.
    narrow = _uncorrelated(centres.points, (1e-6 * unit) ** 2, kind)
    fit = yield from expectation_maximisation(source, narrow, floor, 1, measure=False)
    if stats.complete:
        return fit.mixture
    # That pass took every missing value to be at the centre, so the spreads are too small.
    within = fit.mixture.weights @ fit.mixture.matrices.diagonal(axis1=1, axis2=2)
    variances = (1 - stats.observed) * np.minimum(within / stats.observed, stats.deviations**2)
    unobserved = _uncorrelated(centres.points, variances, kind)
    return replace(fit.mixture, covariances=fit.mixture.covariances + unobserved.covariances)
