"""Spectral clustering from rows to labels: a graph, its embedding, and clusters in that."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array

from covey.engine.arrays import Array
from covey.engine.methods.base import Fit, ModelType, require_enough_rows
from covey.engine.methods.candidates import Candidate, SamplePoints, Search, numbered
from covey.engine.methods.nearest_row import NearestRow
from covey.engine.methods.row_method import RowMethod, count_in_sample, rows_for_all_pairs
from covey.engine.methods.spectral import assignment
from covey.engine.methods.spectral.embedding import TOLERANCE, graph_components, spectral_embedding
from covey.engine.neighbours.affinity_graph import affinity_graph, neighbour_count
from covey.engine.neighbours.graph import nearest_neighbours
from covey.engine.progress import Progress
from covey.engine.sources.base import Source
from covey.engine.sources.distinct_rows import DistinctRows, find_distinct_rows
from covey.engine.sources.memory import MemorySource
from covey.engine.sources.threads import side_by_side
from covey.engine.stats.numbering import consecutive_labels
from covey.errors import InputError
from covey.notes import Note

USUAL_NEIGHBOURS = 9  # scikit-learn's ten, which include the row itself
_MOST_SAMPLED = 50_000  # In few columns the eigenvectors of more take many seconds.
MOST_VECTORS = 1000  # A judgement: the work grows with the square of their number.
# For the automatic answer, whose runs need only be rough.
_MOST_CANDIDATE_GROUPS = 50
_CANDIDATE_TOLERANCE = 0.05


@dataclass(frozen=True, kw_only=True)
class SpectralFit(Fit[ModelType]):
    graph: Any  # SciPy CSR, among the rows that were trained on
    converged: bool  # whether the eigenvectors did


@dataclass(frozen=True)
class SpectralMethod(RowMethod[SpectralFit[NearestRow]]):
    k: int = 1
    neighbours: int | None = None
    vectors: int | None = None  # k of them by default
    assign_labels: str = "kmeans"
    restarts: int = 1
    tolerance: float = TOLERANCE

    link_bytes = 2000  # with the graph, and some 20 eigenvectors

    @classmethod
    def candidates(cls, search: Search) -> Iterator[Candidate]:
        # Fewer groups than the graph has components would be an arbitrary choice among them.
        least = graph_components(search.points.graph).max() + 1
        counts = [k for k in search.counts if least <= k <= _MOST_CANDIDATE_GROUPS]
        if counts:
            for k, labels in zip(counts, _rough_cuts(search.points, counts), strict=True):
                yield Candidate(numbered(labels), partial(_rough_cut, k=k))

    def sample_size(self, n_columns: int) -> int:
        return min(rows_for_all_pairs(n_columns), _MOST_SAMPLED)

    def for_sample(self, sample: MemorySource, source: Source) -> tuple[Self, tuple[Note, ...]]:
        """With as many neighbours as in all rows, links would reach farther and cross gaps."""
        share = sample.n_rows / source.n_rows
        count = self.neighbours and count_in_sample(self.neighbours, share, USUAL_NEIGHBOURS)
        return replace(self, neighbours=count), ()

    def fit_rows(self, source: MemorySource, progress: Progress) -> SpectralFit[NearestRow]:
        self.require_feasible(source.n_rows)
        distinct = find_distinct_rows(source)
        graph, notes = self.graph_of(distinct.rows, progress)
        labels, converged = self.cut(graph, distinct.rows, progress)
        return SpectralFit(
            NearestRow(distinct.rows, labels, self.metric),
            source.n_rows,
            converged=converged,
            labels=distinct.labels_of_all(labels),
            notes=notes,
            graph=_among_all_rows(graph, distinct),
        )

    def require_feasible(self, rows: int) -> None:
        require_enough_rows(rows, self.k)
        if (count := self.vectors or self.k) > MOST_VECTORS:
            raise InputError(
                f"Spectral clustering finds at most {MOST_VECTORS:,} eigenvectors, and {count:,} "
                "would be needed. For so many clusters use Leiden, Ward's linkage or k-means."
            )

    def graph_of(self, rows: Array, progress: Progress) -> tuple[Any, tuple[Note, ...]]:
        """As `spectral_embedding` takes it, and what there is to say of it."""
        usual = min(USUAL_NEIGHBOURS, math.isqrt(len(rows)))
        count = neighbour_count(len(rows), self.neighbours, usual)
        neighbours = nearest_neighbours(rows, count, seed=self.seed, progress=progress)
        return affinity_graph(neighbours.indices), neighbours.notes

    def cut(self, graph: Any, rows: Array | None, progress: Progress) -> tuple[Array, bool]:
        """Each node's label, and whether the eigenvectors converged."""
        k, components, converged = min(self.k, graph.shape[0]), graph_components(graph), True
        if components.max() + 1 >= k:
            labels = assignment.joined_components(components, k, rows, progress)
        else:
            progress.stage("Finding eigenvectors")
            embedding = spectral_embedding(graph, self.vectors or k, self.seed, self.tolerance)
            progress.stage("Clustering the embedding")
            labels = assignment.polished(graph, self._assign(embedding.vectors, k))
            converged = embedding.converged
        return consecutive_labels(labels).astype(np.int32), converged

    def _assign(self, vectors: Array, k: int) -> Array:
        if self.assign_labels == "kmeans":
            return assignment.kmeans_labels(vectors, k, self.restarts, self.seed)
        if self.assign_labels == "cluster_qr":
            return assignment.qr_labels(vectors)
        return assignment.discretized_labels(vectors)


def _rough_cuts(points: SamplePoints, counts: list[int]) -> list[Array]:
    embedding = spectral_embedding(points.graph, counts[-1], tolerance=_CANDIDATE_TOLERANCE)
    vectors = embedding.vectors
    return side_by_side(lambda k: assignment.qr_labels(vectors[:, :k])[points.of_row], counts)


def _rough_cut(points: SamplePoints, k: int) -> Array:
    return _rough_cuts(points, [k])[0]


def _among_all_rows(graph: Any, distinct: DistinctRows) -> Any:
    """Every copy has its row's edges, and they lead to first copies."""
    n, lines = len(distinct.owners), graph[distinct.owners]
    firsts = distinct.firsts.astype(np.int32)  # scikit-learn's solvers refuse wider indices.
    return csr_array((lines.data, firsts[lines.indices], lines.indptr), shape=(n, n))
