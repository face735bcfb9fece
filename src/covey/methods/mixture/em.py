"""Expectation-maximisation from a given mixture (Dempster, Laird and Rubin, 1977)."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from covey.kernels.mixture.covariances import maximise
from covey.kernels.tiles import Array
from covey.methods.mixture.expectation import Ascend, Expect
from covey.methods.mixture.gaussians import (
    CALL_WORK,
    Mixture,
    MixtureDensity,
    density_of,
    is_diagonal,
    unstacked,
)
from covey.methods.mixture.splitting import split_heaviest
from covey.progress import Iteration
from covey.sources.base import Driver, Source


@dataclass(frozen=True)
class CovarianceFloor:
    """What keeps a component from closing in on a point or a plane."""

    variances: Array  # (d,) every covariance is at least this diagonal, in every direction
    added: float = 0.0  # to every variance


@dataclass(frozen=True)
class MixtureIteration(Iteration):
    """The loss is minus the rows' mean log density."""

    mixture: Mixture = field(kw_only=True)


@dataclass(frozen=True)
class EMRun:
    mixture: Mixture
    log_likelihood: float  # the rows' mean log density; if not measured, the last below
    total_weight: float
    log_likelihoods: tuple[float, ...]  # the log-likelihood before each iteration
    converged: bool

    @property
    def iterations(self) -> int:
        return len(self.log_likelihoods)

    @property
    def bic(self) -> float:
        return self.mixture.bic(self.log_likelihood, self.total_weight)


@dataclass
class _Estimate:
    """A mixture between passes, without the checks and copies that a `Mixture` makes."""

    weights: Array
    means: Array
    stack: Array
    covariance_type: str

    def density(self, floor: CovarianceFloor) -> MixtureDensity:
        diagonal = is_diagonal(self.covariance_type)
        return density_of(self.weights, self.means, self.stack, diagonal, floor.variances)

    def split(self, apart: bool) -> "_Estimate":
        parts = split_heaviest(self.weights, self.means, self.stack, apart)
        return _Estimate(*parts, self.covariance_type)

    def mixture(self) -> Mixture:
        covariances = unstacked(self.stack, self.covariance_type)
        return Mixture(self.weights, self.means, covariances, self.covariance_type)


def _iterate(
    source: Source, density: MixtureDensity, covariance_type: str, floor: CovarianceFloor
) -> Driver[tuple[float, _Estimate, int]]:
    """The log-likelihood of `density`, the next estimate, and how many components fell empty."""
    (k, columns), anchors = density.means.shape, density.means
    shape = len(density.whiteners), 1 if density.diagonal else columns, columns
    for _ in range(2):
        likelihood, moments = yield Expect(density, source.total_weight, anchors)
        found = _Estimate(np.empty(k), np.empty((k, columns)), np.zeros(shape), covariance_type)
        empty, moved_far = maximise(
            moments,
            anchors,
            covariance_type == "spherical",
            floor.added,
            floor.variances,
            found.weights,
            found.means,
            found.stack,
        )
        if not moved_far:
            break
        anchors = found.means  # The variances cancelled badly: take them again, about these.
    return likelihood, found, empty


def expectation_maximisation(
    source: Source,
    start: Mixture,
    floor: CovarianceFloor,
    max_iter: int = 100,
    tol: float = 1e-3,
    *,
    previous: float = -math.inf,
    measure: bool = True,
    on_iteration: Callable[[MixtureIteration], None] | None = None,
) -> Driver[EMRun]:
    """Iterate until the mean log density changes by less than `tol`.

    `previous` is where the run that made `start` stood. With `measure`, one more pass finds the
    log-likelihood of the result. `on_iteration` hears of every mixture measured, the start first.
    """
    kind, density = start.covariance_type, start.density
    estimate = _Estimate(start.weights, start.means, start.stack, kind)
    log_likelihoods: list[float] = []
    converged, unsplit = False, None
    work = start.means.size * len(start.stack[0]) * (source.n_rows + source.n_columns)
    at_once = (
        0 if on_iteration or not source.only_block else CALL_WORK // (work + 64 * source.n_rows)
    )
    while True:
        last = converged or len(log_likelihoods) == max_iter
        if last and not (measure or unsplit):
            return EMRun(
                estimate.mixture(), previous, source.total_weight, tuple(log_likelihoods), converged
            )
        if at_once and not (last or unsplit):
            passes, spherical = min(at_once, max_iter - len(log_likelihoods)), kind == "spherical"
            made, state, gave_up = yield Ascend(
                density,
                source.total_weight,
                spherical,
                floor.added,
                floor.variances,
                tol,
                previous,
                passes,
            )
            log_likelihoods += made
            before, previous = [previous, previous, *made][-2:]
            if not gave_up:
                estimate = _Estimate(state.weights, state.means, state.covariances, kind)
                converged, density = abs(previous - before) < tol, estimate.density(floor)
                continue
            at_once, density = 0, MixtureDensity(state.constants, state.anchors, state.whiteners)
        if last:
            likelihood, _ = yield Expect(density, source.total_weight)
        else:
            likelihood, following, empty = yield from _iterate(source, density, kind, floor)
        if unsplit and likelihood < previous:
            # Two equal halves of a component leave the density as it was.
            estimate, unsplit = unsplit.split(apart=False), None
            density = estimate.density(floor)
            continue
        if on_iteration:
            on_iteration(
                MixtureIteration(estimate.means, -likelihood, last, mixture=estimate.mixture())
            )
        if last:
            return EMRun(
                estimate.mixture(),
                likelihood,
                source.total_weight,
                tuple(log_likelihoods),
                converged,
            )
        log_likelihoods.append(likelihood)
        converged, previous = abs(likelihood - previous) < tol and not empty, likelihood
        estimate, unsplit = (following.split(apart=True), following) if empty else (following, None)
        density = estimate.density(floor)
