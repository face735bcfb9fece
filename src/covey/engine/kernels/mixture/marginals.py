"""The pass of `sweep` for rows with missing values (Ghahramani and Jordan, 1994).

Given the observed cells, the missing ones are normal, with the inverse of the precision's block
for the missing columns as their covariance. So only a matrix as large as that block is factorised.
The observed cells' density is that of the row completed with the conditional mean, over the
conditional density there.
"""

import math
from typing import NamedTuple

import numpy as np

from covey.engine.arrays import Array
from covey.engine.kernels.compiler import kernel, routine
from covey.engine.kernels.kmeans.tally import weight_of
from covey.engine.kernels.mixture.covariances import dot, invert_factor
from covey.engine.kernels.mixture.sweep import NEGLIGIBLE
from covey.engine.kernels.simd import DOUBLES, fma, load, store
from covey.engine.kernels.tiles import padded

_LOG_ROOT_TWO_PI = 0.5 * math.log(2 * math.pi)


class MarginalSpace(NamedTuple):
    """Working space for one row, with up to m missing values."""

    missing: Array  # (d,) starts with the numbers of the missing columns
    gaps: Array  # (k, d padded) the completed row's offset from each mean
    work: Array  # (m, m)
    factors: Array  # (k, m, m padded) F, with F'F the conditional covariance
    log_peaks: Array  # (k,) the conditional density at its mean
    scores: Array  # (k,)


def new_marginal_space(k: int, columns: int, most: int) -> MarginalSpace:
    return MarginalSpace(
        np.zeros(columns, np.uint64),
        np.zeros((k, padded(columns, DOUBLES))),
        np.empty((most, most)),
        np.zeros((k, most, padded(most, DOUBLES))),
        np.empty(k),
        np.empty(k),
    )


@routine
def _factorise_missing(precisions: Array, space: MarginalSpace, count: int) -> None:
    for own in range(len(precisions)):
        log_peak = -_LOG_ROOT_TWO_PI * count
        for i in range(count):
            if precisions.shape[1] == 1:
                log_peak += 0.5 * math.log(precisions[own, 0, space.missing[i]])
                continue
            for j in range(i + 1):
                space.work[i, j] = precisions[own, space.missing[i], space.missing[j]]
        if precisions.shape[1] > 1:
            log_peak -= invert_factor(space.work, count, space.factors, own)
        space.log_peaks[own] = log_peak


@routine
def _complete(
    whiteners: Array,
    precisions: Array,
    columns: int,
    space: MarginalSpace,
    count: int,
    component: int,
) -> float:
    """Impute a gap's missing values, which are 0. Returns its squared Mahalanobis length."""
    own, gaps, squares = component if len(whiteners) > 1 else 0, space.gaps, 0.0
    if whiteners.shape[1] == 1:
        for j in range(columns):
            white = whiteners[own, 0, j] * gaps[component, j]
            squares += white * white
        return squares
    for i in range(count):
        space.work[0, i] = dot(precisions, (own, space.missing[i]), gaps, (component,), columns)
    for i in range(count):
        pull = 0.0
        for j in range(i + 1):
            pull += space.factors[own, i, j] * space.work[0, j]
        for j in range(i + 1):
            gaps[component, space.missing[j]] -= space.factors[own, i, j] * pull
    for i in range(columns):
        white = dot(whiteners, (own, i), gaps, (component,), i + 1)
        squares += white * white
    return squares


@routine
def _add_row(
    precisions: Array,
    space: MarginalSpace,
    count: int,
    share: float,
    moments: Array,
    component: int,
) -> None:
    """The completed row's moments, plus the conditional covariance of its missing values."""
    own, diagonal = component if len(precisions) > 1 else 0, precisions.shape[1] == 1
    moments[component, -1, 0] += share
    for column in range(0, space.gaps.shape[1], DOUBLES):
        gap = load(space.gaps, (component, column))
        weighted, at = gap * share, (component, 0, column)
        store(moments, at, load(moments, at) + weighted)
        if diagonal:
            at = (component, 1, column)
            store(moments, at, fma(weighted, gap, load(moments, at)))
        for i in range(column, 0 if diagonal else len(space.missing)):
            at = (component, 1 + i, column)
            store(moments, at, fma(weighted, space.gaps[component, i], load(moments, at)))
    for i in range(count):
        lacking = np.int64(space.missing[i])
        if diagonal:
            moments[component, 1, lacking] += share / precisions[own, 0, lacking]
        for j in range(0 if diagonal else i + 1):
            covariance = 0.0
            for inner in range(i, count):
                covariance += space.factors[own, inner, i] * space.factors[own, inner, j]
            moments[component, 1 + lacking, space.missing[j]] += share * covariance


@kernel
def sweep_incomplete(
    rows: Array,
    weights: Array,
    per_weight: float,
    constants: Array,
    means: Array,
    whiteners: Array,
    precisions: Array,
    anchors: Array,
    space: MarginalSpace,
    moments: Array,
    log_densities: Array,
    probabilities: Array,
) -> float:
    """As `sweep`, for float64 rows. Neighbours that lack the same columns share factors."""
    (k, columns), scores = means.shape, space.scores
    likelihood, last_count = 0.0, -1
    for row in range(len(rows)):
        count, same = 0, True
        for j in range(columns):
            if math.isnan(rows[row, j]):
                same &= space.missing[count] == np.uint64(j)
                space.missing[count] = j
                count += 1
        if not same or count != last_count:
            _factorise_missing(precisions, space, count)
        last_count, top, odds = count, -np.inf, 0.0
        for component in range(k):
            for j in range(columns):
                gap = rows[row, j] - means[component, j]
                space.gaps[component, j] = 0.0 if math.isnan(gap) else gap
            squares = _complete(whiteners, precisions, columns, space, count, component)
            log_peak = space.log_peaks[component if len(whiteners) > 1 else 0]
            scores[component] = constants[component] - log_peak - 0.5 * squares
            top = scores[component] if scores[component] > top else top
        for component in range(k):
            scores[component] = math.exp(scores[component] - top)
            odds += scores[component]
        weight = weight_of(weights, row) * per_weight
        log_densities[row] = top + math.log(odds)
        likelihood += weight * log_densities[row]
        for component in range(k):
            probabilities[row, component] = scores[component] / odds
        for component in range(len(moments)):
            if scores[component] > NEGLIGIBLE:
                for j in range(columns):
                    space.gaps[component, j] += means[component, j] - anchors[component, j]
                share = weight * scores[component] / odds
                _add_row(precisions, space, count, share, moments, component)
    return likelihood
