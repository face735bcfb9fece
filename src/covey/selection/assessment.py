"""One choice and one verdict, for automatic clustering and for every method that asks."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from covey.kernels.tiles import Array
from covey.methods.model import Model
from covey.selection import constants
from covey.selection.families import Candidate
from covey.selection.gaps import are_parted, group_valleys
from covey.selection.levels import Supported, candidate_refit, supported_levels
from covey.selection.reference import Reference
from covey.selection.sample import draw_shared_sample
from covey.selection.stability import Stability, resampled_stability
from covey.selection.summarising import summarise
from covey.sources.base import Source
from covey.sources.blas import one_blas_thread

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
        self, source: Source, metric: str = "euclidean", seed: int = 0, k_max: int | None = None
    ) -> None:
        with one_blas_thread():
            self.sample = draw_shared_sample(source, metric, seed)
            self.reference = Reference(self.sample)
        self._k_max = k_max

    @cached_property
    def levels(self) -> list[Supported]:
        """The best supported first; none if the rows are like data with no groups."""
        with one_blas_thread():
            levels = supported_levels(self.sample, self._k_max)
            if levels and not self._has_structure(levels[0]):
                return []
        return levels

    @property
    def k(self) -> int:
        return self.levels[0].candidate.k if self.levels else 1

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

    def refit_of(self, candidate: Candidate) -> Refit:
        return candidate_refit(self.sample, candidate)

    def _has_structure(self, best: Supported) -> bool:
        """Groups in a grid leave the columns unrelated, so a gap counts whatever the reference."""
        clearness = group_valleys(self.sample, best.candidate.labels)
        if 2 * np.sum(clearness >= constants.CERTAIN) > len(clearness):
            return True
        # The test for an even spread is too weak to overrule a narrow gap.
        return not self.reference.is_like_the_rows and (best.by_gaps or not self.reference.is_even)

    def judge(self, labels: Array, refit: Refit, with_stability: bool = False) -> Judgement:
        """Of the groups that these labels make of the sample's rows."""
        with one_blas_thread():
            clearness, sizes = group_valleys(self.sample, labels), np.bincount(labels[labels >= 0])
            if np.count_nonzero(sizes) < 2:
                return Judgement(None if self.levels else "none", 0.0, None)
            parted, stability = are_parted(labels, clearness), None
            if parted or with_stability:
                rounds = int(constants.RESAMPLES)
                stability = resampled_stability(
                    labels, len(sizes), lambda rows, _, seed: refit(rows, seed), rounds, 0
                )
            verdict: Verdict = "slices" if self.levels else "none"
            if parted and stability and stability.jaccard[sizes > 0].min() >= constants.STABLE:
                verdict = "separate" if self.levels else verdict
        return Judgement(verdict, float(clearness.max()), stability)
