"""Each row's few cheapest clusters, which stand in for a table of all rows by all centres."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from covey.engine.arrays import Array
from covey.engine.kernels.auction import NONE, Shortlists
from covey.engine.methods.size_limits.model import lifted_centres, lifted_rows
from covey.engine.neighbours.centre_search import laid_out_for
from covey.engine.neighbours.index import Index, build_index
from covey.engine.neighbours.nearest_centre import distance_table, own_distances
from covey.engine.sources.base import read_only
from covey.engine.sources.memory import MemorySource
from covey.engine.sources.sparse import SparseRows
from covey.engine.sources.threads import in_pieces

_LENGTH = 12  # A judgement: shorter lists run out often, and longer ones slow every iteration.
_SEARCHED_VALUES = 2**22  # of the rows that are copied for one search
_MEASURED_VALUES = 2**17  # of the rows that are measured together, so that they stay in cache


def new_shortlists(n_rows: int, k: int) -> Shortlists:
    """Return lists that are complete if there are few clusters, and else still to be drawn up."""
    length = k if k <= 2 * _LENGTH else _LENGTH
    clusters = np.tile(np.arange(length, dtype=np.int32), (n_rows, 1))
    return Shortlists(clusters, np.empty((n_rows, length)), np.full(n_rows, np.inf))


def _nearest_in_index(index: Index, rows: Array) -> Array:
    return index.nearest(lifted_rows(rows), _LENGTH)[0]


def _cheapest_in_table(centres: Array, prices: Array, rows: SparseRows) -> Array:
    distances = distance_table(MemorySource(rows, k=len(centres)), centres)
    totals = np.square(distances, dtype=np.float64) + prices
    return totals.argpartition(np.arange(_LENGTH), axis=1)[:, :_LENGTH]


class Lister:
    """Fills shortlists for one set of centres. Costs are squared distances."""

    def __init__(self, source: MemorySource, centres: Array, lists: Shortlists) -> None:
        self.lists = lists
        self._source = source
        self._centres = centres
        self._laid_out = laid_out_for(source, centres)
        self._is_complete = lists.clusters.shape[1] == len(centres)

    def measure(self, chosen: Array, prices: Array, labels: Array) -> None:
        """Work out the costs on the chosen rows' lists.

        A row's bound becomes its highest total for another cluster. That is sure if the list is
        new, and otherwise a guess.
        """
        lists = self.lists

        def measure_piece(piece: slice) -> None:
            numbers = chosen[piece]
            rows = self._rows(numbers)
            clusters = lists.clusters[numbers].T.astype(np.uint32, order="C")
            distances = np.array([own_distances(rows, self._laid_out, each) for each in clusters])
            costs = np.square(distances / self._laid_out.scale)
            lists.costs[numbers] = costs.T
            if not self._is_complete:
                totals = costs + prices.take(clusters)
                totals[clusters == labels[numbers]] = -np.inf
                lists.bounds[numbers] = totals.max(axis=0)

        size = 1 + _MEASURED_VALUES // (self._source.row_length + _LENGTH)
        in_pieces(measure_piece, len(chosen), size)

    def renew(self, chosen: Array, prices: Array, labels: Array) -> None:
        """List the cheapest clusters of the chosen rows. A row's own cluster stays on its list."""
        if not self._is_complete:
            search, size = self._search(prices)
            for start in range(0, len(chosen), size):
                numbers = chosen[start : start + size]
                found = search(self._rows(numbers))
                own = labels[numbers]
                missing = (own != NONE) & (found != own[:, None]).all(axis=1)
                found[missing, -1] = own[missing]
                self.lists.clusters[numbers] = found
        self.measure(chosen, prices, labels)

    def close_tied_lists(self, negligible: float) -> None:
        """Keep a row to its list, if most of the listed centres lie on the row.

        Copies that fill more clusters than a list holds would need new lists again and again, to
        gain next to nothing. The labels must meet the limits already, so that they still can.
        """
        is_tied = np.count_nonzero(self.lists.costs < negligible, axis=1) > _LENGTH // 2
        self.lists.bounds[is_tied] = np.inf

    def highest_cost(self) -> float:
        """Return about the most that any row could cost in any cluster, listed or not."""
        return float(self.lists.costs.max() + np.square(np.ptp(self._centres, axis=0)).sum())

    def _rows(self, numbers: Array) -> Any:
        rows = self._source.rows.take(numbers, axis=0)
        return rows if self._source.sparse else read_only(rows)

    def _search(self, prices: Array) -> tuple[Callable[[Any], Array], int]:
        """Return a search for the cheapest clusters, and how many rows it should take at once."""
        source = self._source
        if source.sparse:
            search = partial(_cheapest_in_table, self._centres, prices)
            return search, 1 + _SEARCHED_VALUES // len(prices)
        index = build_index(lifted_centres(self._centres, prices).astype(source.dtype))
        return partial(_nearest_in_index, index), 1 + _SEARCHED_VALUES // (
            source.n_columns + _LENGTH
        )
