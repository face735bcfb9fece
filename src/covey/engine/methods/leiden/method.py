"""Leiden from rows to labels: link each distinct row to its neighbours, and find communities."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
from scipy.sparse import diags_array

from covey.engine.arrays import Array
from covey.engine.kernels.leiden import Network
from covey.engine.methods.base import Fit, ModelType
from covey.engine.methods.candidates import Candidate, SamplePoints, Search, numbered
from covey.engine.methods.leiden.communities import leiden_labels, modularity, network_of
from covey.engine.methods.nearest_row import NearestRow
from covey.engine.methods.row_method import RowMethod, count_in_sample
from covey.engine.neighbours.affinity_graph import affinity_graph, neighbour_count
from covey.engine.neighbours.graph import nearest_neighbours
from covey.engine.progress import Progress
from covey.engine.sources.base import Source
from covey.engine.sources.distinct_rows import find_distinct_rows
from covey.engine.sources.memory import MemorySource
from covey.engine.sources.threads import until
from covey.notes import Note

# With fewer neighbours, modularity cuts more groups into pieces. Chosen by measurement on labelled
# tables, shapes and embeddings; PhenoGraph (Levine et al., 2015) also takes 30.
_USUAL_NEIGHBOURS, _ROWS_PER_NEIGHBOUR = 30, 5
_LEAST_IN_SAMPLE = 10  # neighbours; with fewer, the graph of a sample frays
_MOST_COPIES = 2**32  # so that sums of weights stay exact
# From one candidate's resolution to the next. Below `_LOW_RESOLUTION` groups multiply more slowly.
_LOW_RESOLUTION = 0.25
_LOW_STEP = 1.2**5
_STEP = 1.2**2


@dataclass(frozen=True, kw_only=True)
class LeidenFit(Fit[ModelType]):
    resolution: float
    modularity: float
    exact_graph: bool


@dataclass(frozen=True)
class LeidenMethod(RowMethod[LeidenFit[NearestRow]]):
    resolution: float = 1.0
    neighbours: int | None = None
    iterations: int = 2

    link_bytes = 2000  # with the graph

    @classmethod
    def candidates(cls, search: Search) -> Iterator[Candidate]:
        """Yield them from a resolution that parts almost nothing until groups are too many."""
        resolutions = []
        resolution = 1 / len(search.points.distinct) / 2
        while resolution < search.most:
            resolutions.append(resolution)
            resolution *= _STEP if resolution > _LOW_RESOLUTION else _LOW_STEP

        def candidate_at(resolution: float) -> Candidate:
            refit = partial(_communities, resolution=resolution)
            return Candidate(numbered(refit(search.points)), refit)

        yield from until(candidate_at, resolutions, lambda found: found[-1].k > search.most)

    def for_sample(self, sample: MemorySource, source: Source) -> tuple[Self, tuple[Note, ...]]:
        """With as many neighbours as in all rows, links would reach farther and join more."""
        share = sample.n_rows / source.n_rows
        count = count_in_sample(self.neighbours or _USUAL_NEIGHBOURS, share, _LEAST_IN_SAMPLE)
        return replace(self, neighbours=count), ()

    def resolution_for(self, graph: Any) -> float:
        return self.resolution

    def communities(self, graph: Any) -> tuple[Array, float]:
        """Return each node's community in a symmetric graph, and the resolution that was used."""
        resolution = self.resolution_for(graph)
        return leiden_labels(network_of(graph), resolution, self.seed, self.iterations), resolution

    def fit_rows(self, source: MemorySource, progress: Progress) -> LeidenFit[NearestRow]:
        distinct = find_distinct_rows(source)
        usual = min(_USUAL_NEIGHBOURS, max(2, len(distinct.rows) // _ROWS_PER_NEIGHBOUR))
        count = neighbour_count(len(distinct.rows), self.neighbours, usual)
        neighbours = nearest_neighbours(distinct.rows, count, seed=self.seed, progress=progress)
        graph = affinity_graph(neighbours.indices)
        if len(distinct.rows) <= _USUAL_NEIGHBOURS:
            # So few distinct rows may well be the groups, so each is also linked to its copies.
            graph = graph + diags_array(np.clip(np.rint(distinct.weights) - 1, 0, _MOST_COPIES))
        progress.stage("Finding communities")
        labels, resolution = self.communities(graph)
        return LeidenFit(
            NearestRow(distinct.rows, labels, self.metric),
            source.n_rows,
            labels=distinct.labels_of_all(labels),
            notes=neighbours.notes,
            resolution=resolution,
            modularity=modularity(graph, labels, resolution),
            exact_graph=neighbours.exact,
        )


def _network(points: SamplePoints) -> Network:
    return network_of(points.graph)


def _communities(points: SamplePoints, resolution: float) -> Array:
    return leiden_labels(points.once(_network), resolution)[points.of_row]
