"""Each row's nearest neighbours."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from covey.engine.arrays import Array
from covey.engine.kernels.neighbours.walk import Queries
from covey.engine.neighbours.approximate import approximate_lists, most_rows_met
from covey.engine.neighbours.exact import exact_lists, rows_met
from covey.engine.neighbours.index import Index, build_index
from covey.engine.notes import ApproximateNeighbours
from covey.engine.progress import SILENT, Progress
from covey.engine.sources.bad_values import require_all_usable
from covey.engine.sources.base import Block, Source
from covey.engine.sources.globe import arc_to_chord, chord_to_arc, to_places
from covey.engine.sources.memory import MemorySource
from covey.engine.sources.sphere import for_search
from covey.notes import Note

_EXACT_WORK = 2**40  # multiply-adds: some seconds on two cores
_NARROW_COST = 4  # A vector holds a quarter as many float64 values as 16-bit ones.


@dataclass(frozen=True)
class Neighbours:
    """Nearest first, and the lowest row first where several are equally near."""

    indices: Array  # (n, k) int32
    distances: Array  # (n, k) float64
    exact: bool = True
    metric: str = "euclidean"
    recall: float = 1.0  # the share of the true neighbours that were found, judged on a sample

    @property
    def notes(self) -> tuple[Note, ...]:
        return () if self.exact else (ApproximateNeighbours(),)


def _copy_rows(block: Block, rows: Array) -> None:
    rows[:] = block.rows


def gathered(source: Source) -> Array:
    """Return the rows of a source that is in memory, such as a view of another, as one array."""
    if isinstance(source, MemorySource):
        return source.rows
    return source.map_rows(_copy_rows, source.dtype, source.n_columns)


def searchable(rows: Array, metric: str) -> Array:
    """The rows, checked, as floats whose Euclidean distances rank as those of `metric` do."""
    source = MemorySource(rows)
    require_all_usable(source)
    return gathered(for_search(source, metric))


def from_searchable(rows: Array, metric: str) -> Array:
    """Return a copy of `searchable` rows in the columns that they came in."""
    return to_places(rows) if metric == "haversine" else rows.copy()


def from_euclidean(distances: Any, metric: str) -> Any:
    """Return the distances under `metric`, from the Euclidean ones between `searchable` rows."""
    if metric == "haversine":
        return chord_to_arc(distances)
    return distances**2 / 2 if metric == "cosine" else distances


def to_euclidean(distances: Any, metric: str) -> Any:
    if metric == "haversine":
        return arc_to_chord(distances)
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
    """The `k` nearest other rows, or all the others if there are no more.

    By default the search is exact unless that would take long, and an approximate one much less.
    """
    rows, k = searchable(rows, metric), min(k, len(rows) - 1)
    progress.stage("Finding neighbours")
    index = build_index(rows)
    indices, distances = np.empty((len(rows), k), np.int32), np.empty((len(rows), k))

    def keep(numbers: Array, lists: Queries) -> None:
        indices[numbers] = lists.found[:, ::-1]
        distances[numbers] = from_euclidean(index.distances(lists.squared[:, ::-1]), metric)

    if exact is None:
        exact = _exact_is_affordable(index, k)
    if exact or not k:
        exact_lists(index, index.by_number, k, lambda at, x: keep(index.order[at], x), progress)
        return Neighbours(indices, distances, True, metric)
    recall = approximate_lists(index, k, seed, keep, progress)
    return Neighbours(indices, distances, False, metric, recall)


def _exact_is_affordable(index: Index, k: int) -> bool:
    (n, columns), cost = index.rows.shape, _NARROW_COST if index.frame.axes is None else 1
    affordable = max(_EXACT_WORK / (n * columns * cost), 2 * most_rows_met(k))
    return n <= affordable or rows_met(index, k) <= affordable


def nearest_among(fitted: Array, rows: Array, k: int, metric: str = "euclidean") -> Neighbours:
    """For each of `rows`, the `k` nearest of `fitted`, or all of them if there are no more.

    To search the same rows many times, keep `build_index(fitted)` and call its `nearest`.
    """
    index = build_index(searchable(fitted, metric))
    indices, squared = index.nearest(searchable(rows, metric), min(k, len(fitted)))
    return Neighbours(indices, from_euclidean(index.distances(squared), metric), True, metric)
