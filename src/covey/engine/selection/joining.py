"""Groups of any shape in few dimensions: a mixture's components, joined unless a valley parts."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from covey.engine.arrays import Array
from covey.engine.methods.candidates import Candidate, SamplePoints, Search, numbered
from covey.engine.methods.mixture.candidates import candidate_of, leading, mixture_from
from covey.engine.methods.mixture.gaussians import Mixture
from covey.engine.methods.mixture.model import Components
from covey.engine.selection.settings import SETTINGS
from covey.engine.stats.valleys import valley_between

_MIXTURES = 3  # that are joined


def _thresholds() -> Array:
    """Return the clearness that a valley needs in each try: a range about that of a clear one."""
    return SETTINGS.clear_valley * np.linspace(0.5, 1.4, 9)


def only_components(mixture: Mixture, kept: Array) -> Mixture:
    weights = mixture.weights[kept]
    kind = mixture.covariance_type
    covariances = mixture.covariances if kind == "tied" else mixture.covariances[kept]
    return Mixture(weights / weights.sum(), mixture.means[kept], covariances, kind)


@dataclass(frozen=True)
class _Border:
    one: int
    other: int
    clearness: float  # of the valley between these two components
    height: float  # the log density there


@dataclass(frozen=True)
class _ComponentGraph:
    """Components, and the valleys between those whose rows are neighbours."""

    mixture: Mixture
    labels: Array  # each row's component
    heights: Array  # the log density at each component's middle
    borders: list[_Border]  # the densest first

    @classmethod
    def of(cls, mixture: Mixture, rows: Array, points: SamplePoints) -> Self:
        labels = Components.of(mixture).label(rows)
        sizes = np.bincount(labels, minlength=len(mixture.weights))
        # A few rows cannot show a valley, nor the lack of one.
        kept = sizes >= min(rows.shape[1] + 2, sizes.max())
        if not kept.all():
            mixture = only_components(mixture, kept)
            labels = Components.of(mixture).label(rows)

        heights = mixture.density.constants
        of_point = points.per_point(labels)
        linked = np.zeros((len(heights), len(heights)), np.bool_)
        linked[of_point[:, None], of_point[points.neighbours.indices]] = True
        members = [rows[labels == component] for component in range(len(heights))]
        borders = []
        for one, other in np.argwhere(np.triu(linked | linked.T, 1)).tolist():
            valley = valley_between(members[one], members[other])
            height = min(heights[one], heights[other]) + math.log(min(valley.density, 1))
            borders.append(_Border(one, other, valley.clearness, height))
        borders.sort(key=lambda border: -border.height)
        return cls(mixture, labels, heights, borders)

    def groups(self, threshold: float) -> Array:
        """Return the group of each component, if valleys less clear than `threshold` are chance.

        Borders are crossed from the densest down, as in Chazal et al. (2013), so that thinly
        scattered rows join one group and do not bridge two.
        """
        group = np.arange(len(self.heights))
        peak = self.heights.copy()
        thin = SETTINGS.thin_bridge * math.sqrt(self.mixture.means.shape[1] / 2)
        for border in self.borders:
            first, second = group[border.one], group[border.other]
            lower = min(self.heights[border.one], self.heights[border.other])
            is_thin_bridge = min(peak[first], peak[second]) - lower > thin
            if first != second and border.clearness <= threshold and not is_thin_bridge:
                group[group == second] = first
                peak[first] = max(peak[first], peak[second])
        return numbered(group)


def _mixtures_to_join(
    rows: Array, mixtures: list[Candidate], communities: list[Candidate]
) -> list[Mixture]:
    """Return the best mixture by BIC, and some finer ones.

    Thin curves that wind closely show only to very many components that start along them. So
    mixtures that start from a neighbour graph's communities are taken instead, if they fit better.
    """
    fitted = [each.mixture for each in mixtures if each.mixture]
    best = int(np.argmin([each.bic for each in fitted]))
    fine = [each for each in communities if 2 * SETTINGS.smallest_group * each.k <= len(rows)]
    if fine:
        finest = fine[-1]
        trial = mixture_from(rows, finest.labels)
        if trial.bic < fitted[best].bic:
            starts = [each for each in communities if 2 * each.k >= finest.k]
            runs = [trial if each is finest else mixture_from(rows, each.labels) for each in starts]
            runs.sort(key=lambda run: run.bic)
            return [run.mixture for run in runs[:_MIXTURES]]
    return [each.mixture for each in fitted[best::2][:_MIXTURES]]


def _refit(points: SamplePoints, start: Mixture, k: int) -> Array:
    """Fit the components again from where they were, and join them afresh into about k groups."""
    rows = leading(points, start.means.shape[1])
    mixture = mixture_from(rows, numbered(Components.of(start).label(rows))).mixture
    graph = _ComponentGraph.of(mixture, rows, points)
    tries = map(graph.groups, _thresholds()[::-1])
    return min(tries, key=lambda groups: abs(groups.max() + 1 - k))[graph.labels]


def joined_candidates(
    search: Search, mixtures: list[Candidate], communities: list[Candidate]
) -> Iterator[Candidate]:
    """Yield a few good mixtures of flat rows, each joined at every threshold."""
    rows = search.flat_rows
    assert rows is not None
    for mixture in _mixtures_to_join(rows, mixtures, communities):
        graph = _ComponentGraph.of(mixture, rows, search.points)
        candidates: dict[bytes, Candidate] = {}  # Most thresholds give the same groups.
        for groups in map(graph.groups, _thresholds()):
            key = groups.tobytes()
            if key not in candidates:
                refit = partial(_refit, start=graph.mixture, k=int(groups.max()) + 1)
                candidates[key] = candidate_of(graph.mixture, search.points, refit, groups)
            yield candidates[key]
