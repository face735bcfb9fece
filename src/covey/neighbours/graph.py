"""Each row's nearest neighbours."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from covey.errors import InputError
from covey.kernels.tiles import Array
from covey.neighbours.index import Index, build_index, in_pieces, new_queries
from covey.progress import SILENT, Progress
from covey.sources.bad_values import require_all_usable
from covey.sources.base import Block
from covey.sources.memory import MemorySource
from covey.sources.sphere import METRICS, under_metric


@dataclass(frozen=True)
class Neighbours:
    """Nearest first, and the lowest row first where several are equally near."""

    indices: Array  # (n, k) int32
    distances: Array  # (n, k) float64
    exact: bool = True
    metric: str = "euclidean"
    recall: float = 1.0  # the share of the true neighbours that were found, judged on a sample


def _copy_rows(block: Block, rows: Array) -> None:
    rows[:] = block.rows


def searchable(rows: Array, metric: str) -> Array:
    """The rows, checked, as floats whose Euclidean distances rank as those of `metric` do."""
    if metric not in METRICS:
        raise InputError(f"The metric must be one of {', '.join(METRICS)}, not {metric!r}.")
    source = MemorySource(rows)
    require_all_usable(source)
    if metric == "euclidean":
        return source.rows
    return under_metric(source, metric).map_rows(_copy_rows, source.dtype, source.n_columns)


def from_euclidean(distances: Any, metric: str) -> Any:
    """Between rows of length 1, the cosine distance is half the squared Euclidean one."""
    return distances**2 / 2 if metric == "cosine" else distances


def to_euclidean(distances: Any, metric: str) -> Any:
    return np.sqrt(2 * distances) if metric == "cosine" else distances


def nearest_neighbours(
    rows: Array,
    k: int,
    metric: str = "euclidean",
    *,
    exact: bool | None = None,
    seed: int = 0,
    progress: Progress = SILENT,
) -> Neighbours:
    """The `k` nearest other rows, or all the others if there are no more."""
    rows, k = searchable(rows, metric), min(k, len(rows) - 1)
    progress.stage("Finding neighbours")
    indices, distances = _exact_neighbours(build_index(rows), k, progress)
    return Neighbours(indices, from_euclidean(distances, metric), True, metric)


def _exact_neighbours(index: Index, k: int, progress: Progress) -> tuple[Array, Array]:
    n, targets = len(index.rows), index.by_number
    indices, distances = np.empty((n, k), np.int32), np.empty((n, k))

    def answer(piece: slice) -> None:
        queries, rows = new_queries(np.arange(piece.start, piece.stop), k), index.order[piece]
        index.answer(targets, queries)
        indices[rows] = queries.found[:, ::-1]
        distances[rows] = index.distances(queries.squared[:, ::-1])
        progress.rows(len(rows))

    progress.expect(n)
    in_pieces(answer, n if k else 0, index.piece_size(k))
    return indices, distances


def nearest_among(fitted: Array, rows: Array, k: int, metric: str = "euclidean") -> Neighbours:
    """For each of `rows`, the `k` nearest of `fitted`, or all of them if there are no more.

    To search the same rows many times, keep `build_index(fitted)` and call its `nearest`.
    """
    index = build_index(searchable(fitted, metric))
    indices, squared = index.nearest(searchable(rows, metric), min(k, len(fitted)))
    return Neighbours(indices, from_euclidean(index.distances(squared), metric), True, metric)
