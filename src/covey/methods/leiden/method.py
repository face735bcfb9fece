"""Leiden from rows to labels: link each distinct row to its neighbours, and find communities."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import diags_array

from covey.methods.base import Fit
from covey.methods.copies import find_copies
from covey.methods.leiden.communities import leiden_labels, modularity, network_of
from covey.methods.nearest_row import NearestRow, RowMethod, affordable_rows
from covey.methods.options import FitOptions
from covey.neighbours.affinity import affinity_graph, neighbour_count
from covey.neighbours.graph import nearest_neighbours
from covey.progress import Progress
from covey.sources.base import Source
from covey.sources.memory import MemorySource

# With fewer neighbours, modularity cuts more groups into pieces. Chosen by measurement on labelled
# tables, shapes and embeddings; PhenoGraph (Levine et al., 2015) also takes 30.
_USUAL_NEIGHBOURS, _ROWS_PER_NEIGHBOUR = 30, 5
_MOST_COPIES = 2**32  # so that sums of weights stay exact


@dataclass(frozen=True, kw_only=True)
class LeidenFit(Fit[NearestRow]):
    modularity: float
    exact_graph: bool


@dataclass(frozen=True)
class LeidenMethod(RowMethod):
    resolution: float = 1.0
    neighbours: int | None = None
    iterations: int = 2

    link_bytes = 2000  # with the graph

    @classmethod
    def from_options(cls, options: FitOptions, source: Source) -> Self:
        return cls(**options.given, metric=options.distance, seed=options.seed, compact=True)

    def sample_size(self, n_columns: int) -> int:
        return affordable_rows(n_columns)

    def fit_rows(self, source: MemorySource, progress: Progress) -> LeidenFit:
        copies = find_copies(source)
        usual = min(_USUAL_NEIGHBOURS, max(2, len(copies.rows) // _ROWS_PER_NEIGHBOUR))
        count = neighbour_count(len(copies.rows), self.neighbours, usual)
        neighbours = nearest_neighbours(copies.rows, count, seed=self.seed, progress=progress)
        graph = affinity_graph(neighbours.indices)
        if len(copies.rows) <= _USUAL_NEIGHBOURS:
            # So few distinct rows may well be the groups, so each is also linked to its copies.
            graph = graph + diags_array(np.clip(np.rint(copies.weights) - 1, 0, _MOST_COPIES))
        progress.stage("Finding communities")
        labels = leiden_labels(network_of(graph), self.resolution, self.seed, self.iterations)
        return LeidenFit(
            NearestRow(copies.rows, labels, self.metric),
            source.n_rows,
            self.iterations,
            labels=copies.labels_of_all(labels),
            notes=() if neighbours.exact else ("The neighbours of each row are approximate.",),
            modularity=modularity(graph, labels, self.resolution),
            exact_graph=neighbours.exact,
        )
