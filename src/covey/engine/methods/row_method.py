"""What the methods share that need their rows in memory, and keep some of them as the model."""

import math
from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar, Self, TypeVar

import numpy as np

from covey.engine.methods.base import Fit, Method
from covey.engine.methods.model import Model
from covey.engine.methods.nearest_row import NearestRow
from covey.engine.methods.options import FitContext, FitOptions
from covey.engine.neighbours.graph import gathered
from covey.engine.progress import SILENT, Progress
from covey.engine.sources.bad_values import require_all_usable
from covey.engine.sources.base import ForEach, Source
from covey.engine.sources.memory import MemorySource
from covey.engine.sources.sampling import draw_share
from covey.engine.sources.sphere import for_search
from covey.engine.stats.ties import DIRECTION_ERROR, merge_equal_directions
from covey.errors import InputError
from covey.notes import Note

_AFFORDABLE_WORK = 10**11  # multiply-adds: a few seconds. A judgement.
_BYTES_PER_VALUE = 56  # of a fitted row: Ward linkage, which takes most, holds seven copies

RowFitType = TypeVar("RowFitType", bound=Fit[NearestRow])


def rows_for_all_pairs(n_columns: int) -> int:
    """Return a sample size at which every row can be compared with every other."""
    return math.isqrt(_AFFORDABLE_WORK // n_columns)


def count_in_sample(count: int, share: float, least: int) -> int:
    """Scale a count of rows to a sample, but not below `least`, where chance would decide."""
    return max(round(count * share), min(count, least))


def _read_through(source: Source) -> None:
    source.apply(ForEach(lambda _: None))


@dataclass(frozen=True, kw_only=True)
class RowMethod(Method[RowFitType]):
    """It needs its rows in memory, so of files and Dask inputs it fits a sample."""

    metric: str = "euclidean"
    seed: int = 0
    # For the command line: sample rows that are in memory too, take no rounding for structure,
    # and keep few rows in the model.
    compact: bool = False

    model_type: ClassVar[type[Model]] = NearestRow
    link_bytes: ClassVar[int] = 500  # of trees and lists for each row; measured on 3 to 300 columns
    # Whether a row of zeros is noise under "cosine". If not, it is an error.
    zeros_are_noise: ClassVar[bool] = False

    @classmethod
    def from_options(cls, options: FitOptions, source: Source, context: FitContext) -> Self:
        given = options.given
        if options.k:
            given["k"] = options.k
        return cls(**given, metric=options.distance, seed=options.seed, compact=True)

    def sample_size(self, n_columns: int) -> int:
        """Return about how many rows to fit, where not all need be."""
        return rows_for_all_pairs(n_columns)

    def rows_within(self, room: float, n_columns: int) -> float:
        """Return how many rows can be fitted in so many bytes."""
        return room / (self.link_bytes + _BYTES_PER_VALUE * n_columns)

    def affordable_rows(self, trial: MemorySource) -> int:
        """Return how many such rows can be fitted, if they are easier than `sample_size` allows."""
        return 0

    @abstractmethod
    def fit_rows(self, source: MemorySource, progress: Progress) -> RowFitType:
        """Fit rows that are finite and, under "cosine" or "haversine", unit vectors.

        They are in their own order. Those of a sample have weights that make up for the rest.
        """

    def for_sample(self, sample: MemorySource, source: Source) -> tuple[Self, tuple[Note, ...]]:
        """Return the method with parameters that mean the same on the sample, and notes on them."""
        return self, ()

    def fit(self, source: Source, progress: Progress = SILENT) -> RowFitType:
        training, sampled = self._training_rows(source)
        method, notes = self.for_sample(training, source) if sampled else (self, ())
        fit = method.fit_training(training, progress)
        fit = replace(fit, notes=(*fit.notes, *notes))
        if training.n_rows < source.n_rows or not source.in_memory:
            fit = replace(fit, labels=None)
        if not self.compact:
            return fit
        progress.stage("Condensing the model")
        return replace(fit, model=fit.model.condensed(training.rows))

    def fit_training(self, training: MemorySource, progress: Progress) -> RowFitType:
        """Fit rows that are still as the source gave them."""
        fit = self.fit_rows(self.prepared(training), progress)
        if not (self.compact and self.metric == "cosine") or fit.model.reach is None:
            return fit
        # A row must be within reach of the one that it was merged with.
        reach = np.maximum(fit.model.reach, 2 * DIRECTION_ERROR * math.sqrt(training.n_columns))
        return replace(fit, model=replace(fit.model, reach=reach))

    def prepared(self, source: MemorySource) -> MemorySource:
        """Return the rows as `fit_rows` takes them."""
        vectors = for_search(source, self.metric)
        if vectors is source:
            return source
        rows = gathered(vectors)
        return source.with_rows(merge_equal_directions(rows) if self.compact else rows)

    def searched(self, source: Source) -> Source:
        """Return a view of any source's rows as the neighbour search compares them."""
        return for_search(source, self.metric, zeros_allowed=self.zeros_are_noise)

    def _without_zeros(self, source: MemorySource) -> MemorySource:
        if not (self.zeros_are_noise and self.metric == "cosine"):
            return source
        kept = source.rows.any(axis=1)
        if kept.all() or not kept.any():  # If there is nothing to fit, `prepared` says so.
            return source
        return MemorySource(
            source.rows[kept], source.weights[kept] if len(source.weights) else None
        )

    def _training_rows(self, source: Source) -> tuple[MemorySource, bool]:
        """Return the rows to fit, and whether they are a sample."""
        if source.in_memory:  # Other sources check their rows as they read them.
            require_all_usable(source)
        if isinstance(source, MemorySource) and not self.compact:
            return self._without_zeros(source), False
        room = self.rows_within(source.room, source.n_columns)
        size = int(min(self.sample_size(source.n_columns), room))
        training = self._drawn(source, size)
        if size < source.n_rows and size + 1 <= room:
            affordable = int(min(self.affordable_rows(training), room))
            # A few more rows would not repay another pass.
            if affordable >= min(2 * size, source.n_rows):
                size = affordable
                training = self._drawn(source, size)
        return training, source.n_rows > max(size, training.n_rows)

    def _drawn(self, source: Source, size: int) -> MemorySource:
        if isinstance(source, MemorySource) and source.n_rows <= size:
            return self._without_zeros(source)
        rows, weights = draw_share(source, size, np.random.default_rng(self.seed), favour_far=False)
        sample = MemorySource(rows, None if (weights == 1).all() else weights)
        try:
            _read_through(self.searched(sample))
        except InputError:  # In the source, the row that the metric refuses has its own number.
            _read_through(self.searched(source))
            raise
        return self._without_zeros(sample)
