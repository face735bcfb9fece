"""Leaving out of a fit the columns that no sparse row uses. Hashed features are mostly such."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from covey.engine.arrays import Array
from covey.engine.progress import Iteration, Progress
from covey.engine.sources.bad_values import is_usable
from covey.engine.sources.base import Source
from covey.engine.sources.memory import MemorySource
from covey.engine.sources.sparse import SparseRows


@dataclass(frozen=True)
class Narrowing:
    source: MemorySource  # of the kept columns
    kept: Array
    width: int  # before

    def wide_centres(self, centres: Array) -> Array:
        wide = np.zeros((len(centres), self.width))
        wide[:, self.kept] = centres
        return wide

    def wide_iteration(self, iteration: Iteration) -> Iteration:
        return replace(iteration, centres=self.wide_centres(iteration.centres))

    def wide_source(self, sample: Source) -> MemorySource:
        assert isinstance(sample, MemorySource)
        values, columns, starts = sample.rows.entries
        wide = SparseRows(values, self.kept.astype(np.uint32)[columns], starts, self.width)
        return sample.with_rows(wide)


class WideningProgress(Progress):
    def __init__(self, progress: Progress, narrowing: Narrowing) -> None:
        self._progress, self._narrowing = progress, narrowing
        self.wants_iterations = progress.wants_iterations

    def stage(self, name: str) -> None:
        self._progress.stage(name)

    def iteration(self, iteration: Iteration) -> None:
        self._progress.iteration(self._narrowing.wide_iteration(iteration))


def narrowing_of(source: Source, starts: Sequence[Array]) -> Narrowing | None:
    """None unless it would save a good part of the columns. Those that `starts` use are kept."""
    if not (isinstance(source, MemorySource) and source.sparse):
        return None
    used = source.rows.used_columns()
    for start in starts:
        used |= start.any(axis=0)
    # An error must name the caller's column, so rows that could cause one are left as they are.
    if used.mean() > 0.75 or not is_usable(source.rows):
        return None
    return Narrowing(source.with_rows(source.rows.narrowed(used)), np.flatnonzero(used), len(used))
