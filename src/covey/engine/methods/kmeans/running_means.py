"""One chunk's move of the centres, to the running means of the rows that they have won."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from covey.engine.arrays import Array
from covey.engine.kernels.kmeans.sparse_tally import update_mean
from covey.engine.kernels.nearest.sparse import SparseCentres, transpose
from covey.engine.methods.kmeans.backends.sparse import by_clusters
from covey.engine.methods.kmeans.lloyd import Stopping, lloyd
from covey.engine.methods.kmeans.members import members_of
from covey.engine.neighbours.nearest_centre import own_distances
from covey.engine.sources.bad_values import bad_value_error, require_all_usable
from covey.engine.sources.base import Block, Source
from covey.engine.sources.memory import MemorySource
from covey.engine.sources.sparse_centres import search_sparse


@dataclass(frozen=True)
class ChunkUpdate:
    centres: Array
    weights: Array  # (k,) the prior weight included
    labels: Array | None  # the chunk's, by the moved centres
    sse: float  # the chunk's
    rise: float  # in the SSE of all rows so far


def update_dense(source: Source, centres: Array, prior: Array, with_labels: bool) -> ChunkUpdate:
    """Add each row to the mean of its nearest centre, which has `prior` weight (k,) already."""
    step = source.run(lloyd(source, centres, Stopping(1), prior=prior, with_labels=with_labels))
    moves = step.centres - centres
    displaced = float((np.einsum("ij,ij->i", moves, moves) * prior).sum())
    sse = max(0.0, step.loss - displaced)
    return ChunkUpdate(step.centres, step.weights, step.labels, sse, step.loss)


def update_sparse(source: MemorySource, centres: SparseCentres, prior: Array) -> ChunkUpdate:
    """The same, in place. A run of `lloyd` sweeps the wide centres often, at twice the cost."""
    require_all_usable(source)
    (k, columns), rows = centres.exact.shape, source.rows.entries
    labels, won, shifts = np.empty(source.n_rows, np.int32), np.empty(k), np.empty(k)

    def measure(exactly: bool, block: Block, distances: Array) -> None:
        found = search_sparse(block.rows, centres)
        labels[block.start : block.start + len(distances)] = found.labels
        distances[:] = found.upper[: len(distances)]
        if exactly or not distances.max() < np.inf:
            distances[:] = own_distances(block.rows, centres, found.labels)

    @np.errstate(over="ignore")
    def relabel(*, exactly: bool) -> float:
        squares = (source.map_rows(partial(measure, exactly), np.float64) / centres.scale) ** 2
        sse = float((squares * source.weights if len(source.weights) else squares).sum())
        if not sse < np.inf:
            raise bad_value_error(source)
        return sse

    def update(first: int, stop: int) -> None:
        sums = np.zeros((2, columns))
        for at in range(first, stop):
            own, centre = members[borders[at] : borders[at + 1]], centres.exact[at : at + 1]
            won[at], shifts[at] = update_mean(rows, source.weights, own, prior[at], centre, sums)

    # Moving only lowers the SSE, so an overflow shows before anything has changed.
    relabel(exactly=False)
    members, borders = members_of(labels, k)
    by_clusters(update, k, len(labels) * source.row_length + centres.exact.size // 4)
    transpose(centres, np.flatnonzero(won))
    sse = relabel(exactly=True)
    return ChunkUpdate(centres.exact, prior + won, labels, sse, sse + float((prior * shifts).sum()))
