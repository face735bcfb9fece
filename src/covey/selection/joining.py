"""Joining neighbouring components that have no valley between them."""

import bisect
import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from covey.kernels.tiles import Array
from covey.methods.mixture.expectation import likeliest_labels
from covey.methods.mixture.gaussians import Mixture
from covey.scores.rand_index import adjusted_rand_index
from covey.sources.memory import MemorySource
from covey.stats.valleys import LEAST_ROWS, valley_between

# The standards of proof that are tried, in standard errors. Chance valleys reach 3 or 4.
STANDARDS = np.arange(2, 6.5, 0.5)
# In two columns, components this much thinner than both sides, as a log ratio, are a valley too.
_THINNER = 1.5


def only_components(mixture: Mixture, kept: Array) -> Mixture:
    weights, kind = mixture.weights[kept], mixture.covariance_type
    covariances = mixture.covariances if kind == "tied" else mixture.covariances[kept]
    return Mixture(weights / weights.sum(), mixture.means[kept], covariances, kind)


def _neighbours(mixture: Mixture) -> list[tuple[int, int]]:
    """Each component with the few that are nearest, by their own spreads or by plain distance."""
    pairs, matrices = set(), mixture.matrices
    for one, mean in enumerate(mixture.means):
        gaps = mixture.means - mean
        scaled = np.linalg.solve(matrices + matrices[one], gaps[..., None])[..., 0]
        near = [*(gaps * scaled).sum(axis=1).argsort()[:6], *(gaps**2).sum(axis=1).argsort()[:3]]
        pairs |= {(min(one, other), max(one, other)) for other in near if other != one}
    return sorted(pairs)


@dataclass(frozen=True)
class ComponentGraph:
    """Components, and the valleys between them."""

    mixture: Mixture
    labels: Array  # each row's component
    heights: Array  # the log density at each component's middle
    borders: list[tuple[int, int, float]]  # two components and their valley

    @classmethod
    def of(cls, mixture: Mixture, rows: Array) -> Self:
        source = MemorySource(rows)
        labels = likeliest_labels(source, mixture.density)
        sizes = np.bincount(labels, minlength=len(mixture.weights))
        if sizes.min() < min(LEAST_ROWS, sizes.max()):
            mixture = only_components(mixture, sizes >= min(LEAST_ROWS, sizes.max()))
            labels = likeliest_labels(source, mixture.density)
        heights = mixture.density.constants
        members = [rows[labels == component] for component in range(len(heights))]
        passes = []
        for one, other in _neighbours(mixture):
            clearness, depth = valley_between(members[one], members[other])
            height = min(heights[one], heights[other]) + math.log(min(depth, 1))
            passes.append((-height, one, other, clearness))
        return cls(mixture, labels, heights, [border[1:] for border in sorted(passes)])

    def clearest_parting(self, bridges: bool) -> float:
        """The highest standard at which the components still fall into two or more groups."""
        standards = sorted({clearness for *_, clearness in self.borders if clearness > 0})
        parted = bisect.bisect(standards, False, key=lambda s: not self.groups(s, bridges).any())
        return standards[min(parted, len(standards) - 1)] if standards else 0.0

    def groups(self, standard: float, bridges: bool = False) -> Array:
        """The group of each component, if valleys less clear than `standard` are chance.

        Borders are crossed from the highest down, as in Chazal et al. (2013), so that thinly
        scattered rows join one group and do not bridge two, unless `bridges` are allowed.
        """
        group, peak = np.arange(len(self.heights)), self.heights.copy()
        thinner = math.inf if bridges else _THINNER * math.sqrt(self.mixture.means.shape[1] / 2)
        for one, other, clearness in self.borders:
            first, second = group[one], group[other]
            lower = min(self.heights[one], self.heights[other])
            if (
                first != second
                and clearness <= standard
                and min(peak[first], peak[second]) - lower <= thinner
            ):
                group[group == second], peak[first] = first, max(peak[first], peak[second])
        _, firsts, numbered = np.unique(group, return_index=True, return_inverse=True)
        return firsts.argsort().argsort()[numbered]


@dataclass(frozen=True)
class Joined:
    graph: ComponentGraph
    groups: Array
    support: float  # the share of all tries that gave much the same

    @property
    def n_groups(self) -> int:
        return int(self.groups.max()) + 1


def persistent_groupings(graphs: list[ComponentGraph]) -> list[Joined]:
    """The groupings of two or more, first that which most sizes and standards agree with."""
    tries: dict[tuple[int, bytes], list[Array]] = {}
    for number, graph in enumerate(graphs):
        for standard in STANDARDS:
            if (groups := graph.groups(standard)).any():
                tries.setdefault((number, groups.tobytes()), []).append(groups)
    found = [(graphs[number], same[0]) for (number, _), same in tries.items()]
    labellings = [groups[graph.labels] for graph, groups in found]
    # The first graph is the best-fitting, and has two votes.
    votes = np.array([len(same) * (1 + (number == 0)) for (number, _), same in tries.items()])
    votes = votes / ((len(graphs) + 1) * len(STANDARDS))
    joined = [
        Joined(
            *pair,
            float(votes @ [max(adjusted_rand_index(own, other), 0) ** 4 for other in labellings]),
        )
        for pair, own in zip(found, labellings, strict=True)
    ]
    return sorted(joined, key=lambda grouping: -grouping.support)
