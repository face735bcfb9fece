"""Parts read by this process's threads, once per pass."""

import copy
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from covey.engine.arrays import Array
from covey.engine.progress import SILENT, Progress
from covey.engine.sources.base import Block, ForEach, Result, RowFunction, RowStore, Step
from covey.engine.sources.budget import Budget
from covey.engine.sources.memory import ArrayStore
from covey.engine.sources.parts import Part, SharedPassSource, checked, map_block, visit_all
from covey.engine.sources.pool import give_up_if_stopped
from covey.engine.sources.scratch import ScratchFile
from covey.engine.sources.threads import reduce_in_order


class StreamSource(SharedPassSource):
    keeps_caches = False

    def __init__(
        self,
        parts: Sequence[Part],
        n_columns: int,
        k: int,
        budget: Budget,
        progress: Progress = SILENT,
    ) -> None:
        super().__init__()
        self.n_rows, self.n_columns = sum(part.n_rows for part in parts), n_columns
        self.dtype, self.spare_bytes = parts[0].dtype, budget.spare // 2
        self.total_weight = sum(p.weights.sum() if len(p.weights) else p.n_rows for p in parts)
        self._parts, self._k, self._readers, self._progress = parts, k, budget.readers, progress
        self.room, self._checked = budget.room_beside(0), False

    def apply(self, step: Step[Result]) -> Result:
        checking = self.checks_values and not self._checked

        def blocks(part: Part) -> Iterator[Block]:
            for block in checked(part.blocks(self._k)) if checking else part.blocks(self._k):
                give_up_if_stopped()
                yield block
                self._progress.rows(len(block.rows))

        result = reduce_in_order(
            lambda part: visit_all(step, blocks(part)), self._parts, step.merge, self._readers
        )
        self._checked = True
        return result

    def sized_for(self, k: int) -> "StreamSource":
        sized = copy.copy(self)
        sized._k = k
        return sized

    def row_store(self, dtype: Any, *width: int) -> RowStore:
        """In memory if it is small, else a temporary file that is given back as a memory map."""
        if self.n_rows * math.prod(width) * np.dtype(dtype).itemsize <= self.spare_bytes:
            return ArrayStore(np.empty((self.n_rows, *width), dtype))
        return ScratchFile(dtype, *width)

    def map_rows(self, function: RowFunction, dtype: Any, *width: int) -> Array:
        store = self.row_store(dtype, *width)
        self.apply(ForEach(lambda b: store.write(b.start, map_block(function, dtype, width, b))))
        return store.as_array(self.n_rows)

    def load(self) -> Array:
        """All the rows."""
        store = ArrayStore(np.empty((self.n_rows, self.n_columns), self.dtype))
        self.apply(ForEach(lambda block: store.write(block.start, block.rows)))
        return store.values
