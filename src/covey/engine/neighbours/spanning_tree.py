"""The minimum spanning tree of rows, in linear memory.

This is Boruvka's method (1926): in each round every component takes the shortest edge that leaves
it. Most such edges are in the rows' lists of neighbours. The index is searched only from rows that
could have a shorter one that is not listed.
"""

from dataclasses import dataclass, replace

import numpy as np

from covey.engine.arrays import Array
from covey.engine.kernels.neighbours.components import find_exits, keep_shortest, link
from covey.engine.kernels.neighbours.walk import NO_ROW, Queries
from covey.engine.neighbours.all_pairs import Cells
from covey.engine.neighbours.exact import exact_lists
from covey.engine.neighbours.forests import join_groups
from covey.engine.neighbours.graph import Neighbours, from_euclidean, searchable, to_euclidean
from covey.engine.neighbours.index import Index, build_index, new_queries
from covey.engine.progress import SILENT, Progress
from covey.engine.sources.threads import in_runs

# Judgements, which serve well on blobs, tables and embeddings of 2 to 384 columns.
_SPARE_NEIGHBOURS, _MOST_LISTED = 4, 32
# Every so-many-th row is searched first, which tightens the others' limits.
_STRIDES = (256, 16, 1)
_LEAST_RUN_EDGES = 2**16  # to be worth waking a thread


@dataclass(frozen=True)
class SpanningTree:
    edges: Array  # (n - 1, 2) int32, the shortest first
    lengths: Array  # (n - 1,)
    core_distances: Array  # (n,) zeros, unless the distance is mutual reachability

    def linkage(self) -> Array:
        """Single linkage, as SciPy's (n - 1, 4) matrix."""
        linkage, n = np.empty((len(self.edges), 4)), len(self.edges) + 1
        linkage[:, 2] = self.lengths
        link(self.edges, np.arange(n, dtype=np.int32), np.arange(n), linkage)
        return linkage


@dataclass(frozen=True)
class _Lists:
    """By position in the index."""

    near: Array  # (n, k) int32
    squared: Array  # (n, k), the nearest first
    floors: Array  # (n,) squared core distances
    search: Index | Cells  # for the rows that are not listed


def spanning_tree(
    rows: Array,
    min_samples: int = 1,
    metric: str = "euclidean",
    *,
    neighbours: Neighbours | None = None,
    alpha: float = 1.0,
    progress: Progress = SILENT,
) -> SpanningTree:
    """Under mutual reachability (Campello et al., 2013), or plain distance if `min_samples` is 1.

    The rows are as `searchable` returns them for the metric. A row's core distance is to its
    `min_samples`-th nearest row, itself included, or to the farthest if there are fewer.
    `neighbours` of the same rows save a search, if they are exact and reach that far. Distances,
    but not core distances, are divided by `alpha`.
    """
    index = build_index(searchable(rows, "euclidean"))
    others = min(min_samples, len(rows)) - 1
    given = neighbours is not None and neighbours.exact and neighbours.metric == metric
    if neighbours and given and neighbours.indices.shape[1] >= max(others, 1):
        lists = _given_lists(index, neighbours, others)
    else:
        progress.stage("Finding neighbours")
        lists = _found_lists(index, others, progress)
    progress.stage("Joining the rows into a tree")
    core = from_euclidean(index.distances(lists.floors), metric)
    if alpha != 1:  # Multiplying the core distances gives the same tree as dividing all others.
        lists = replace(lists, floors=index.squared(to_euclidean(core * alpha, metric)))
    edges, squared = _boruvka(lists, progress)
    order = squared.argsort(kind="stable")
    lengths = from_euclidean(index.distances(squared[order]), metric) / alpha
    return SpanningTree(index.order[edges[order]], lengths, core[index.positions()])


def _given_lists(index: Index, neighbours: Neighbours, others: int) -> _Lists:
    squared = index.squared(to_euclidean(neighbours.distances[index.order], neighbours.metric))
    floors = squared[:, others - 1].copy() if others else np.zeros(len(squared))
    return _Lists(index.positions()[neighbours.indices[index.order]], squared, floors, index)


def _found_lists(index: Index, others: int, progress: Progress) -> _Lists:
    n = len(index.rows)
    listed = min(others + _SPARE_NEIGHBOURS, _MOST_LISTED, n - 1)
    lists = _Lists(np.empty((n, listed), np.int32), np.empty((n, listed)), np.zeros(n), index)

    def keep(piece: slice, queries: Queries) -> None:
        lists.near[piece] = queries.found[:, ::-1][:, :listed]
        lists.squared[piece] = queries.squared[:, ::-1][:, :listed]
        lists.floors[piece] = queries.squared[:, -others] if others else 0

    search = exact_lists(index, index.targets(), max(others, listed), keep, progress)
    return replace(lists, search=search)


class _Exits:
    """The shortest known edge out of each component, which is known by its lowest row."""

    def __init__(self, groups: Array, floors: Array) -> None:
        self.groups, self.floors = groups, floors
        self.lengths = np.full(len(groups), np.inf)
        self.edges = np.empty((len(groups), 2), np.int32)

    def offer(self, rows: Array, near: Array, squared: Array) -> Array:
        """Edges from `rows` (m,) to `near` (m, k). Returns which rows had one that leads out."""
        ends, lengths = np.empty(len(rows), np.int32), np.empty(len(rows))

        def find(run: slice) -> None:
            listed = rows[run], near[run], squared[run]
            find_exits(*listed, self.floors, self.groups, ends[run], lengths[run])

        in_runs(find, len(rows), _LEAST_RUN_EDGES // near.shape[1])
        keep_shortest(rows, ends, lengths, self.groups, self.lengths, self.edges)
        return ends != NO_ROW

    def may_shorten(self, rows: Array, unlisted: Array) -> Array:
        return rows[unlisted[rows] < self.lengths[self.groups[rows]]]


def _boruvka(lists: _Lists, progress: Progress) -> tuple[Array, Array]:
    """The tree's edges, between positions, and their squared lengths."""
    n = len(lists.floors)
    positions = np.arange(n, dtype=np.int32)
    groups, roots = positions.copy(), positions
    rows, near, squared = positions, lists.near, lists.squared
    # No edge out of a row's component is shorter than this, unless it is listed.
    unlisted = np.maximum(lists.squared[:, -1] if n > 1 else 0, lists.floors)
    edges, lengths = [np.empty((0, 2), np.int32)], [np.empty(0)]
    while len(roots) > 1:
        exits = _Exits(groups, lists.floors)
        leads_out = exits.offer(rows, near, squared)
        if 2 * np.count_nonzero(leads_out) < len(rows):
            rows, near, squared = rows[leads_out], near[leads_out], squared[leads_out]
        # The largest component would cost the most to search from. The others will reach it.
        largest = np.bincount(groups).argmax()
        unsettled = exits.may_shorten(np.flatnonzero(groups != largest), unlisted)
        _search_from(lists.search, unsettled, exits, unlisted, progress)

        choosing = roots[roots != largest]
        # Exits close a cycle only where they are equally long, so any of them can be left out.
        chosen = exits.edges[choosing]
        used = join_groups(groups, *chosen.T)
        edges.append(chosen[used])
        lengths.append(exits.lengths[choosing[used]])
        roots = roots[groups[roots] == roots]
    return np.concatenate(edges), np.concatenate(lengths)


def _search_from(
    index: Index | Cells, unsettled: Array, exits: _Exits, unlisted: Array, progress: Progress
) -> None:
    """Shorten `exits` until they are the shortest, and raise `unlisted` by what that shows."""
    targets = index.targets(groups=exits.groups, floors=exits.floors)
    for stride in _STRIDES:
        rows = exits.may_shorten(unsettled, unlisted)[stride // 2 :: stride]
        groups = exits.groups[rows]
        queries = new_queries(
            rows, groups=groups, within=exits.lengths[groups], floors=unlisted[rows]
        )
        index.answer_all(targets, queries, progress)
        exits.offer(queries.rows, queries.found, queries.squared)
        unlisted[rows] = np.maximum(unlisted[rows], queries.squared[:, 0])
