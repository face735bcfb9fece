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
from covey.engine.methods.model import Model
from covey.engine.scores.rand_index import rand_indices
from covey.engine.selection import constants
from covey.engine.selection.balancing import bounded_kmeans
from covey.engine.selection.bounds import Bounds
from covey.engine.selection.candidates import Candidates, candidates_of
from covey.engine.selection.families import Candidate, kmeans, spaced_counts
from covey.engine.selection.gaps import are_parted, group_valleys
from covey.engine.selection.levels import Supported, supported_levels
from covey.engine.selection.reference import Reference
from covey.engine.selection.sample import SamplePoints, draw_shared_sample
from covey.engine.selection.stability import UNJUDGED, Stability, resampled_stability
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


class Assessment:
    """What one sample of the rows shows. Each part is worked out when it is first asked for."""

    def __init__(
        self, source: Source, metric: str = "euclidean", seed: int = 0, bounds: Bounds | None = None
    ) -> None:
        with one_blas_thread():
            self.sample = draw_shared_sample(source, metric, seed)
            self.reference = Reference(self.sample)
        self.bounds = bounds or Bounds()

    def within(self, bounds: Bounds) -> "Assessment":
        """The same evidence, for a choice within other bounds."""
        self._unbounded  # noqa: B018 (It is worked out once for both.)
        other = copy.copy(self)
        vars(other).pop("levels", None)
        other.bounds = bounds
        return other

    @cached_property
    def _candidates(self) -> Candidates:
        return candidates_of(self.sample, self.bounds.most or self.bounds.counts[0])

    @cached_property
    def _unbounded(self) -> list[Supported]:
        with one_blas_thread():
            levels = supported_levels(self.sample, self._candidates, Bounds())
            return levels if levels and self._has_structure(levels[0]) else []

    @property
    def unbounded_k(self) -> int:
        """The best supported number of groups, whatever the bounds."""
        return self._unbounded[0].candidate.k if self._unbounded else 1

    @cached_property
    def levels(self) -> list[Supported]:
        """Those within the bounds, the best supported first. With none, the rows are one group."""
        bounds, levels, tried = self.bounds, self._unbounded, self._candidates
        usable = [each for each in levels if bounds.allow(np.bincount(each.candidate.labels))]
        if usable[:1] == levels[:1] and (usable or 1 in bounds.counts):
            return usable
        points = self.sample.points
        counts = bounds.worth_trying(spaced_counts(tried.most), len(points.distinct))
        with one_blas_thread():
            # Borders are moved to make groups large enough only if no method's own will do.
            for more in (kmeans(points, counts), bounded_kmeans(points, counts, bounds.share)):
                tried = replace(tried, found=[*tried.found, *more])
                if levels := supported_levels(self.sample, tried, bounds):
                    break
        if not levels and 1 not in bounds.counts:
            raise bounds.unmet()
        return levels

    @property
    def k(self) -> int:
        return self.levels[0].candidate.k if self.levels else 1

    def best_k(self, among: Collection[int], share: float = 0.0) -> int:
        """The best supported of these counts; the least, if the sample has too few rows for any."""
        with contextlib.suppress(InputError):
            return self.within(Bounds(sorted(among), share)).k
        return min(among)

    @property
    def runner_up(self) -> int | None:
        return self.levels[1].candidate.k if len(self.levels) > 1 else None

    @property
    def is_close(self) -> bool:
        """Whether the runner-up is about as well supported."""
        return len(self.levels) > 1 and self.levels[1].support >= constants.NEARLY_ALL

    def model(self, candidate: Candidate | None = None) -> Model:
        """Of that candidate or else of the best, which may be all the rows as one group."""
        candidate = candidate or (self.levels[0].candidate if self.levels else None)
        labels = candidate.labels if candidate else np.zeros(len(self.sample.points.rows), np.intp)
        with one_blas_thread():
            return summarise(self.sample, labels, candidate)

    def refit_of(self, level: Supported) -> Refit:
        """It labels only the rows that it is given.

        Fewer rows open chance gaps in a thin shape, and each family trips on other ones. So groups
        come back if any family that found them finds them again.
        """

        def refit(chosen: Array, seed: int) -> Array:
            points = SamplePoints.of(self.sample.points.rows[chosen])
            before = level.candidate.labels
            labels, best = np.full(len(before), UNJUDGED), -math.inf
            for candidate in (level.candidate, *level.seconders):
                again = candidate.refit(points)
                if (likeness := rand_indices([before[chosen], again])[0, 1]) > best:
                    labels[chosen], best = again, likeness
                if best >= 1 - constants.NEGLIGIBLE:
                    break
            return labels

        return refit

    def _has_structure(self, best: Supported) -> bool:
        """Groups in a grid leave the columns unrelated, so a gap counts whatever the reference."""
        clearness = np.fromiter(group_valleys(self.sample, best.candidate.labels), float)
        if 2 * np.sum(clearness >= constants.CERTAIN) > len(clearness):
            return True
        if self.reference.is_like_the_rows(best.candidate.k):
            return False
        # The test for an even spread is too weak to overrule a narrow gap.
        return best.by_gaps or not self.reference.is_even

    def judge(self, labels: Array, refit: Refit, with_stability: bool = False) -> Judgement:
        """Of the groups that these labels make of the sample's rows."""
        with one_blas_thread():
            clearness = np.fromiter(group_valleys(self.sample, labels), float)
            sizes = np.bincount(labels[labels >= 0])
            if np.count_nonzero(sizes) < 2:
                return Judgement(None if self._unbounded else "none", 0.0, None)
            parted, stability = are_parted(labels, clearness), None
            if parted or with_stability:
                rounds = int(constants.RESAMPLES)
                stability = resampled_stability(
                    labels, len(sizes), lambda rows, _, seed: refit(rows, seed), rounds, 0
                )
            verdict: Verdict = "slices" if self._unbounded else "none"
            if parted and stability and stability.jaccard[sizes > 0].min() >= constants.STABLE:
                verdict = "separate" if self._unbounded else verdict
        return Judgement(verdict, float(clearness.max()), stability)
