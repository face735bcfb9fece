"""Agglomerative clustering: build the whole tree, then cut it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from covey.engine.arrays import Array
from covey.engine.methods.agglomerative.candidates import ward_candidates
from covey.engine.methods.agglomerative.linkage import cuts, linkage_matrix
from covey.engine.methods.base import Fit, ModelType, require_enough_rows
from covey.engine.methods.candidates import Candidate, Search
from covey.engine.methods.nearest_row import NearestRow
from covey.engine.methods.row_method import RowMethod, rows_for_all_pairs
from covey.engine.progress import Progress
from covey.engine.sources.distinct_rows import find_distinct_rows
from covey.engine.sources.memory import MemorySource

NEED_A_TABLE = ("average", "complete")
_TABLE_SAMPLE = 8000  # Their table takes 256 MB. A judgement.


@dataclass(frozen=True, kw_only=True)
class LinkageFit(Fit[ModelType]):
    matrix: Array  # SciPy's, with a row for each merge: (leaves - 1, 4) if the tree is whole
    leaves: int  # the rows that were trained on, but for those of weight 0


@dataclass(frozen=True)
class AgglomerativeMethod(RowMethod[LinkageFit[NearestRow]]):
    k: int = 1
    linkage: str = "ward"
    threshold: float | None = None  # if set, it takes the place of k: only lower merges are made

    @classmethod
    def candidates(cls, search: Search) -> Iterator[Candidate]:
        return ward_candidates(search)

    def sample_size(self, n_columns: int) -> int:
        return _TABLE_SAMPLE if self.linkage in NEED_A_TABLE else rows_for_all_pairs(n_columns)

    def rows_within(self, room: float, n_columns: int) -> float:
        if self.linkage not in NEED_A_TABLE:
            return super().rows_within(room, n_columns)
        # Half the room is for the table, in which n rows take 4 n^2 bytes.
        return min(math.sqrt(room / 8), super().rows_within(room / 2, n_columns))

    def fit_rows(self, source: MemorySource, progress: Progress) -> LinkageFit[NearestRow]:
        require_enough_rows(source.n_rows, self.k)
        distinct = find_distinct_rows(source)
        matrix = linkage_matrix(distinct, self.linkage, self.metric, progress)
        k = self.k
        if self.threshold is not None:
            k = 1 + int(np.count_nonzero(matrix[:, 2] >= self.threshold))
        labels = cuts(matrix, [k])[0][distinct.firsts]
        model = NearestRow(distinct.rows, labels, self.metric)
        return LinkageFit(
            model,
            source.n_rows,
            labels=distinct.labels_of_all(labels),
            matrix=matrix,
            leaves=len(matrix) + 1,
        )
