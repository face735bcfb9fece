"""What the methods share that need their rows in memory, and keep some of them as the model."""

import math
from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from covey.methods.base import Fit, Method
from covey.methods.model import Model
from covey.methods.nearest_row import NearestRow
from covey.methods.options import FitOptions
from covey.neighbours.graph import searchable
from covey.progress import SILENT, Progress
from covey.sources.bad_values import require_all_usable
from covey.sources.base import Source
from covey.sources.memory import MemorySource
from covey.sources.sampling import draw_share
from covey.sources.sphere import under_metric

_AFFORDABLE_WORK = 10**11  # multiply-adds: a few seconds. A judgement.
_BYTES_PER_VALUE = 56  # of a fitted row: Ward linkage, which takes most, holds seven copies


def rows_for_all_pairs(n_columns: int) -> int:
    """A sample size at which every row can be compared with every other."""
    return math.isqrt(_AFFORDABLE_WORK // n_columns)


@dataclass(frozen=True, kw_only=True)
class RowMethod(Method):
    """It needs its rows in memory, so of files and Dask inputs it fits a sample."""

    metric: str = "euclidean"
    seed: int = 0
    # For the command line: sample rows that are in memory too, and keep few in the model.
    compact: bool = False

    model_type: ClassVar[type[Model]] = NearestRow
    link_bytes: ClassVar[int] = 500  # of trees and lists for each row; measured on 3 to 300 columns

    @classmethod
    def from_options(cls, options: FitOptions, source: Source) -> Self:
        given = options.given | ({"k": options.k} if options.k else {})
        return cls(**given, metric=options.distance, seed=options.seed, compact=True)

    def sample_size(self, n_columns: int) -> int:
        """About how many rows to fit, where not all need be."""
        return rows_for_all_pairs(n_columns)

    def rows_within(self, room: float, n_columns: int) -> float:
        """How many rows can be fitted in so many bytes."""
        return room / (self.link_bytes + _BYTES_PER_VALUE * n_columns)

    def _most_rows(self, source: Source) -> int:
        columns = source.n_columns
        return int(min(self.sample_size(columns), self.rows_within(source.room, columns)))

    @abstractmethod
    def fit_rows(self, source: MemorySource, progress: Progress) -> Fit[NearestRow]:
        """The rows are finite and, under "cosine", of length 1.

        They are in their own order. Those of a sample have weights that make up for the rest.
        """

    def for_sample(self, share: float) -> Self:
        """The method as it applies to this share of the rows, if its parameters count rows."""
        return self

    def fit(self, source: Source, progress: Progress = SILENT) -> Fit[NearestRow]:
        training = self._training_rows(source)
        sampled = source.n_rows > max(training.n_rows, self._most_rows(source))
        method = self.for_sample(training.n_rows / source.n_rows) if sampled else self
        fit = method.fit_rows(training, progress)
        if training.n_rows < source.n_rows or not source.in_memory:
            fit = replace(fit, labels=None)
        if not self.compact:
            return fit
        progress.stage("Condensing the model")
        return replace(fit, model=fit.model.condensed(training.rows))

    def _training_rows(self, source: Source) -> MemorySource:
        size, seen = self._most_rows(source), under_metric(source, self.metric)
        if source.in_memory:  # Other sources check their rows as they read them.
            require_all_usable(source)
        if isinstance(source, MemorySource) and not (self.compact and source.n_rows > size):
            return source if seen is source else source.with_rows(searchable(source.rows, "cosine"))
        rows, weights = draw_share(seen, size, np.random.default_rng(self.seed), favour_far=False)
        return MemorySource(rows, None if (weights == 1).all() else weights)
