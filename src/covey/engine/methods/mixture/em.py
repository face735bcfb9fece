"""Expectation-maximisation from a given mixture (Dempster, Laird and Rubin, 1977)."""

import math
from dataclasses import dataclass, field

import numpy as np

from covey.engine.arrays import Array
from covey.engine.kernels.mixture.covariances import maximise
from covey.engine.methods.mixture.expectation import Expect
from covey.engine.methods.mixture.gaussians import Factoriser, Mixture, unstacked
from covey.engine.methods.mixture.splitting import split_heaviest
from covey.engine.progress import SILENT, Iteration, Progress
from covey.engine.sources.base import Driver, Source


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
    log_likelihood: float  # the rows' mean log density; if not measured, the last one known
    total_weight: float
    log_likelihoods: tuple[float, ...]  # before each iteration
    converged: bool

    @property
    def iterations(self) -> int:
        return len(self.log_likelihoods)

    @property
    def bic(self) -> float:
        return self.mixture.bic(self.log_likelihood, self.total_weight)


class _Estimate:
    """A mixture that is improved in place: making a `Mixture` costs as much as a small pass."""

    def __init__(self, start: Mixture, floor: CovarianceFloor) -> None:
        self.kind, self.floor, self.density = start.covariance_type, floor, start.density
        self.weights, self.stack = start.weights.copy(), start.stack.copy()
        self.factoriser = Factoriser(self.stack.shape, self.density.diagonal, floor.variances)
        self.before_repair: tuple[Array, Array, Array] | None = None

    def maximise(self, moments: Array, anchors: Array, may_refuse: bool = True) -> Array | None:
        """Become the likeliest mixture for moments that were taken about `anchors`.

        If a mean is so far from its anchor that its variances cancel, return better anchors.
        """
        weights, means, stack, floor = self.weights, np.empty(anchors.shape), self.stack, self.floor
        spherical = self.kind == "spherical"
        stack.fill(0)
        empty, moved_far = maximise(
            moments, anchors, spherical, floor.added, floor.variances, weights, means, stack
        )
        if moved_far and may_refuse:
            return means
        self.before_repair = (weights, means, stack) if empty else None
        if empty:
            self.weights, means, self.stack = split_heaviest(weights, means, stack, apart=True)
        self.density = self.factoriser(np.log(self.weights), means, self.stack)
        return None

    def undo_repair(self) -> None:
        """Two halves of a component that coincide leave the density as it was."""
        assert self.before_repair
        self.weights, means, self.stack = split_heaviest(*self.before_repair, apart=False)
        self.density = self.factoriser(np.log(self.weights), means, self.stack)
        self.before_repair = None

    def mixture(self) -> Mixture:
        covariances = unstacked(self.stack, self.kind)
        return Mixture(self.weights, self.density.means, covariances, self.kind)

    def iteration(self, likelihood: float, last: bool) -> MixtureIteration:
        return MixtureIteration(self.density.means, -likelihood, last, mixture=self.mixture())


def expectation_maximisation(
    source: Source,
    start: Mixture,
    floor: CovarianceFloor,
    max_iter: int = 100,
    tol: float = 1e-3,
    *,
    previous: float = -math.inf,
    measure: bool = True,
    progress: Progress = SILENT,
) -> Driver[EMRun]:
    """Iterate until the mean log density changes by less than `tol`.

    `previous` is where the run that made `start` stood. With `measure`, one more pass finds the
    log-likelihood of the result. `progress` hears of every mixture measured, the start first.
    """
    estimate, weight, converged = _Estimate(start, floor), source.total_weight, False
    likelihoods: list[float] = []
    while True:
        last = converged or len(likelihoods) == max_iter
        if last and not (measure or estimate.before_repair):
            break
        # E step: the log-likelihood, and the moments of the rows in each component.
        means = estimate.density.means
        likelihood, moments = yield Expect(estimate.density, weight, None if last else means)
        if estimate.before_repair and likelihood < previous:
            estimate.undo_repair()
            continue
        if progress.wants_iterations:
            progress.iteration(estimate.iteration(likelihood, last))
        change, previous = abs(likelihood - previous), likelihood
        if last:
            break
        # M step: the likeliest mixture for those moments.
        if (anchors := estimate.maximise(moments, means)) is not None:
            _, moments = yield Expect(estimate.density, weight, anchors)
            estimate.maximise(moments, anchors, may_refuse=False)
        likelihoods.append(likelihood)
        converged = change < tol and not estimate.before_repair
    return EMRun(estimate.mixture(), previous, weight, tuple(likelihoods), converged)
