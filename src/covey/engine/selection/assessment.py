"""One choice and one verdict, for automatic clustering and for every method that asks."""

import contextlib
import copy
import math
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from covey.engine.arrays import Array
from covey.engine.methods.candidates import Candidate, SamplePoints
from covey.engine.methods.far_groups import WithFarGroups
from covey.engine.methods.model import Model
from covey.engine.selection.balancing import kmeans_families
from covey.engine.selection.borders import borders_of
from covey.engine.selection.bounds import Bounds
from covey.engine.selection.consensus import Consensus, consensus_of
from covey.engine.selection.ensemble import most_groups, spaced_counts
from covey.engine.selection.levels import Supported, levels_among, ranking
from covey.engine.selection.null_models import NullModels
from covey.engine.selection.sample import draw_shared_sample
from covey.engine.selection.settings import SETTINGS
from covey.engine.selection.stability import UNJUDGED, Stability, overlaps, resampled_stability
from covey.engine.selection.summarising import summarise
from covey.engine.sources.base import Source
from covey.engine.sources.blas import one_blas_thread
from covey.errors import InputError

Verdict = Literal["separate", "slices", "none"]
# From the numbers of some of the sample's rows and a seed: labels for all, found on those alone.
Refit = Callable[[Array, int], Array]


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict | None  # None for one group, if the rows hold more
    valley: float  # the clearest between two of the groups, in standard errors
    stability: Stability | None  # if it was asked for, or the verdict hung on it


def _stability(labels: Array, refit: Refit) -> Stability:
    k = int(labels.max()) + 1
    return resampled_stability(
        labels, k, lambda rows, _, seed: refit(rows, seed), SETTINGS.resamples, seed=0
    )


class Assessment:
    """What one sample of the rows shows. Each part is worked out when it is first asked for."""

    def __init__(
        self,
        source: Source,
        metric: str = "euclidean",
        seed: int = 0,
        bounds: Bounds | None = None,
        with_far_groups: bool = False,
    ) -> None:
        with one_blas_thread():
            self.sample = draw_shared_sample(source, metric, seed, with_far_groups)
        self.null_models = NullModels(self.sample)
        self.bounds = bounds or Bounds()
        # Choosing the default and judging it take the same models and refits.
        self._models: dict[Candidate, Model] = {}
        self._resamples: dict[bytes, SamplePoints] = {}
        self._refits: dict[tuple[Candidate, bytes], Array] = {}

    def within(self, bounds: Bounds) -> "Assessment":
        """Return the same evidence, for a choice within other bounds."""
        self._unbounded_levels  # noqa: B018 (It is worked out once for both.)
        other = copy.copy(self)
        vars(other).pop("levels", None)
        other.bounds = bounds
        return other

    @cached_property
    def _most_groups(self) -> int:
        return most_groups(self.sample.points, self.bounds.most or self.bounds.counts[0])

    @cached_property
    def _consensus(self) -> Consensus:
        return consensus_of(self.sample, self._most_groups)

    @cached_property
    def _unbounded_levels(self) -> list[Supported]:
        if self._most_groups < 2:
            return []
        with one_blas_thread():
            ranked = ranking(self.sample, self._consensus, Bounds())
            return levels_among(self.sample, self._if_structured(ranked), self._unstable_share)

    @cached_property
    def levels(self) -> list[Supported]:
        """Return those within the bounds, the default first. With none, the rows are one group."""
        bounds = self.bounds
        unbounded = self._unbounded_levels
        allowed = [each for each in unbounded if bounds.allow(np.bincount(each.candidate.labels))]
        if allowed and allowed[0] is unbounded[0]:
            return allowed
        if not unbounded and 1 in bounds.counts:
            return []
        with one_blas_thread():
            ranked = self._ranking_within_bounds()
            levels = levels_among(self.sample, ranked, self._unstable_share)
        if not levels and 1 not in bounds.counts:
            raise bounds.unmet()
        return levels

    def _ranking_within_bounds(self) -> list[Supported]:
        if self._most_groups < 2:
            return []
        points = self.sample.points
        counts = self.bounds.worth_trying(spaced_counts(self._most_groups), len(points.distinct))
        consensus = self._consensus
        for family in kmeans_families(points, counts, self.bounds.share):
            consensus = consensus.with_families([family])
            if ranked := ranking(self.sample, consensus, self.bounds):
                return ranked
        return []

    def _far_count(self, level: Supported | None) -> int:
        """Return how many of the far groups the bounds leave room for."""
        far = self.sample.far_groups
        if not far:
            return 0
        room = self.bounds.counts[-1] - (level.k if level else 1)
        return min(len(far.radii), room)

    def n_groups(self, level: Supported | None) -> int:
        """Return how many groups a level has, with the far ones. None is the rest as one group."""
        return (level.k if level else 1) + self._far_count(level)

    @property
    def default(self) -> Supported | None:
        return self.levels[0] if self.levels else None

    @property
    def k(self) -> int:
        return self.n_groups(self.default)

    @property
    def unbounded_k(self) -> int:
        """Return the default's number of groups, whatever the bounds."""
        return self.within(Bounds()).k

    def best_k(self, among: Collection[int], share: float = 0.0) -> int:
        """Return the best of these counts, or the least if the sample has too few rows for any."""
        with contextlib.suppress(InputError):
            return self.within(Bounds(sorted(among), share)).k
        return min(among)

    @property
    def runner_up(self) -> int | None:
        return self.n_groups(self.levels[1]) if len(self.levels) > 1 else None

    def _summary(self, candidate: Candidate) -> Model:
        if candidate not in self._models:
            with one_blas_thread():
                model = summarise(self.sample, candidate.labels, candidate.mixture)
            self._models[candidate] = model
        return self._models[candidate]

    def model(self, level: Supported | None = None) -> Model:
        """Return the model of that level or else of the default, which may be one group."""
        level = level or self.default
        if level:
            model = self._summary(level.candidate)
        else:
            model = summarise(self.sample, np.zeros(len(self.sample.points.rows), np.intp))
        far = self.sample.far_groups
        count = self._far_count(level)
        if far and count:
            return WithFarGroups(model, far.means[:count], far.radii[:count])
        return model

    def refit_of(self, level: Supported) -> Refit:
        """Return a refit that labels only the rows that it is given.

        Each method trips on other chance details of a resample. So groups come back if any of the
        methods that found them finds them again.
        """
        before = level.candidate.labels
        candidates = [level.candidate, *level.also_found_as]

        def refit(chosen: Array, seed: int) -> Array:
            labels = np.full(len(before), UNJUDGED)
            present = np.unique(before[chosen])
            best = -math.inf
            for candidate in candidates:
                again = self._refitted(candidate, chosen)
                scores = overlaps(before[chosen], again)[present]
                if scores.mean() > best:
                    labels[chosen] = again
                    best = scores.mean()
                if scores.min() >= SETTINGS.stable_overlap:
                    break
            return labels

        return refit

    def _refitted(self, candidate: Candidate, chosen: Array) -> Array:
        key = chosen.tobytes()
        if key not in self._resamples:
            self._resamples[key] = SamplePoints.of(self.sample.points.rows[chosen])
        if (candidate, key) not in self._refits:
            self._refits[candidate, key] = candidate.refit(self._resamples[key])
        return self._refits[candidate, key]

    def _unstable_share(self, level: Supported) -> float:
        """Return the share of the rows that are in groups which do not survive resampling."""
        labels = self._summary(level.candidate).predict(self.sample.source)
        jaccard = _stability(labels, self.refit_of(level)).jaccard
        return float(np.mean(jaccard[labels] < SETTINGS.stable_overlap))

    def _if_structured(self, ranked: list[Supported]) -> list[Supported]:
        """Return the candidates, the best first, or none if the rows have no structure."""
        return ranked if ranked and self._has_structure(ranked[0]) else []

    def _has_structure(self, best: Supported) -> bool:
        # Groups in a grid leave the columns unrelated, so gaps count whatever the null models say.
        if borders_of(self.sample, best.candidate.labels).part_most_groups:
            return True
        if self.null_models.explain_the_rows(best.k):
            return False
        # The test for an even spread is too weak to overrule a narrow valley.
        return best.follows_shapes or not self.null_models.rows_are_even

    def far_clusters(self, model: Model) -> Array:
        """Return the model's clusters that hold a far group."""
        far = self.sample.far_groups
        return model.label(far.means) if far else np.empty(0, np.intp)

    def judge(
        self,
        labels: Array,
        refit: Refit,
        with_stability: bool = False,
        far_clusters: Collection[int] = (),
    ) -> Judgement:
        """Judge the groups that these labels make of the sample's rows.

        A far group has no rows in the sample. In a cluster of its own it is parted and stable.
        """
        with one_blas_thread():
            present = np.unique(labels[labels >= 0])
            alone = np.setdiff1d(list(far_clusters), present).astype(np.intp)
            if len(present) < 2:
                if len(alone):
                    return Judgement("separate", math.inf, None)
                return Judgement(None if self._unbounded_levels else "none", 0.0, None)

            borders = borders_of(self.sample, labels)
            stability = None
            if borders.part_most_rows or with_stability:
                stability = _stability(labels, refit)
                jaccard = np.zeros(max(*present, *alone) + 1)
                jaccard[present] = stability.jaccard[present]
                jaccard[alone] = 1
                stability = replace(stability, jaccard=jaccard)

        is_stable = stability and stability.jaccard[present].min() >= SETTINGS.stable_overlap
        verdict: Verdict = "slices"
        if not (self._unbounded_levels or len(alone)):
            verdict = "none"
        elif borders.part_most_rows and is_stable:
            verdict = "separate"
        return Judgement(verdict, borders.clearest, stability)
