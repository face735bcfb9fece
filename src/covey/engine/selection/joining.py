"""Groups of any shape in few dimensions: a mixture's components, joined unless a valley parts."""

import functools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from covey.engine.arrays import Array
from covey.engine.methods.mixture.em import EMRun
from covey.engine.methods.mixture.gaussians import Mixture
from covey.engine.methods.mixture.model import Components
from covey.engine.selection import constants
from covey.engine.selection.families import Candidate, mixture_from, numbered
from covey.engine.selection.sample import SamplePoints
from covey.engine.stats.valleys import valley_between


def _standards() -> Array:
    """Of proof, in standard errors: a range about the one that is certain."""
    return constants.CERTAIN * np.linspace(0.5, 1.4, 9)


def only_components(mixture: Mixture, kept: Array) -> Mixture:
    weights, kind = mixture.weights[kept], mixture.covariance_type
    covariances = mixture.covariances if kind == "tied" else mixture.covariances[kept]
    return Mixture(weights / weights.sum(), mixture.means[kept], covariances, kind)


@dataclass(frozen=True)
class _ComponentGraph:
    """Components, and the valleys between those whose rows are neighbours."""

    mixture: Mixture
    labels: Array  # each row's component
    heights: Array  # the log density at each component's middle
    borders: list[tuple[int, int, float]]  # two components and their valley; the densest first

    @classmethod
    def of(cls, mixture: Mixture, spread: Array, points: SamplePoints) -> Self:
        labels = Components.of(mixture).label(spread)
        sizes = np.bincount(labels, minlength=len(mixture.weights))
        # A few rows cannot show a valley, nor the lack of one.
        if not (kept := sizes >= min(spread.shape[1] + 2, sizes.max())).all():
            mixture = only_components(mixture, kept)
            labels = Components.of(mixture).label(spread)
        heights, of_point = mixture.density.constants, points.per_point(labels)
        linked = np.zeros((len(heights), len(heights)), np.bool_)
        linked[of_point[:, None], of_point[points.neighbours.indices]] = True
        members, passes = [spread[labels == j] for j in range(len(heights))], []
        for one, other in np.argwhere(np.triu(linked | linked.T, 1)).tolist():
            clearness, depth = valley_between(members[one], members[other])
            height = min(heights[one], heights[other]) + math.log(min(depth, 1))
            passes.append((-height, one, other, clearness))
        return cls(mixture, labels, heights, [border[1:] for border in sorted(passes)])

    def groups(self, standard: float) -> Array:
        """The group of each component, if valleys less clear than `standard` are chance.

        Borders are crossed from the densest down, as in Chazal et al. (2013), so that thinly
        scattered rows join one group and do not bridge two.
        """
        group, peak = np.arange(len(self.heights)), self.heights.copy()
        thinner = constants.THINNER * math.sqrt(self.mixture.means.shape[1] / 2)
        for one, other, clearness in self.borders:
            first, second = group[one], group[other]
            lower = min(self.heights[one], self.heights[other])
            bridged = min(peak[first], peak[second]) - lower > thinner
            if first != second and clearness <= standard and not bridged:
                group[group == second], peak[first] = first, max(peak[first], peak[second])
        return numbered(group)


def mixture_series(spread: Array, starts: list[Candidate]) -> list[EMRun]:
    """From one component up, until well over twice as many as the best by BIC are no better."""
    runs = [mixture_from(spread, np.zeros(len(spread), np.intp))]
    for start in starts:
        if start.k > 2 * len(min(runs, key=lambda run: run.bic).mixture.weights) + 8:
            break
        runs.append(mixture_from(spread, start.labels))
    return runs


def _best_and_finer(runs: list[EMRun], spread: Array, communities: list[Candidate]) -> list[EMRun]:
    """Thin curves that wind closely show only to very many components that start along them."""
    best = int(np.argmin([run.bic for run in runs]))
    fine = [each for each in communities if 2 * constants.ROWS_PER_GROUP * each.k <= len(spread)]
    if fine and (probe := mixture_from(spread, fine[-1].labels)).bic < runs[best].bic:
        runs = [
            probe if each is fine[-1] else mixture_from(spread, each.labels)
            for each in communities
            if 2 * each.k >= fine[-1].k
        ]
        return sorted(runs, key=lambda run: run.bic)[:3]
    return runs[best::2][:3]


def joined(
    runs: list[EMRun], communities: list[Candidate], spread: Array, points: SamplePoints
) -> Iterator[Candidate]:
    """A few good mixtures, each joined at every standard of proof."""
    rows = points.rows[:, : spread.shape[1]]
    for run in _best_and_finer(runs, spread, communities):
        graph = _ComponentGraph.of(run.mixture, spread, points)
        components = Components.of(graph.mixture).label(np.ascontiguousarray(rows))
        for groups in map(graph.groups, _standards()):
            labels, clusters = numbered(groups[components]), np.full(len(groups), -1)
            clusters[components] = labels
            refit = functools.partial(_rejoined, start=graph.mixture, k=int(labels.max()) + 1)
            yield Candidate("joined mixture", labels, refit, mixture=(graph.mixture, clusters))


def _rejoined(points: SamplePoints, start: Mixture, k: int) -> Array:
    """The components fitted again from where they were, and joined afresh into about k groups."""
    rows = np.ascontiguousarray(points.rows[:, : start.means.shape[1]])
    mixture = mixture_from(rows, numbered(Components.of(start).label(rows))).mixture
    graph = _ComponentGraph.of(mixture, rows, points)
    tries = map(graph.groups, _standards()[::-1])
    return min(tries, key=lambda groups: abs(groups.max() + 1 - k))[graph.labels]
