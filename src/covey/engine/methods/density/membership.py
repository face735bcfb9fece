"""How firmly any row, fitted or new, belongs to HDBSCAN's clusters.

A row is attached to the fitted tree, which it does not change. It falls out at the least distance
at which it is a core row, and one of its `min_samples` nearest fitted rows is within reach and
still in a cluster. For a fitted row, that is the distance at which it did fall out.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from covey.engine.arrays import Array
from covey.engine.kernels.nearest.metrics import Points
from covey.engine.methods.density.hierarchy import Hierarchy
from covey.engine.methods.model import NOISE
from covey.engine.methods.nearest_row import NearestRow
from covey.engine.neighbours.graph import from_euclidean
from covey.engine.neighbours.metrics import as_block, centres_as_points, nearest_points
from covey.engine.sources.bad_values import require_usable
from covey.engine.sources.base import Block, Source
from covey.engine.sources.sphere import for_search

_ROWS_AT_ONCE = 4096  # Each has a figure for every neighbour and cluster.
_ROUNDING = 1e-12  # of the tree's distances, which were multiplied by alpha and divided again


class _Attached(NamedTuple):
    rows: Array  # (n, d) as the search compares them
    labels: Array  # (n,) as `predict` gives them
    anchors: Array  # (n,) the fitted row that each is attached to
    exits: Array  # (n,) the distance at which each falls out


@dataclass(frozen=True)
class Membership:
    model: NearestRow  # It holds every row of the hierarchy.
    hierarchy: Hierarchy
    min_samples: int
    alpha: float

    def strengths(self, source: Source) -> Any:
        """Return each row's density as a share of that at which its cluster ends, up to 1."""
        return self._mapped(source, self._strengths, 0)

    def outlier_scores(self, source: Source) -> Any:
        return self._mapped(source, self._outlier_scores, 1)

    def soft_labels(self, source: Source) -> Any:
        """Return (n, k) shares. A row's add up to the chance that it is in any cluster."""
        return self._mapped(source, self._soft_labels, 0, self.model.n_clusters)

    def _mapped(
        self, source: Source, measure: Callable[[_Attached], Array], of_zeros: float, *width: int
    ) -> Any:
        """Return `measure` of every row, but `of_zeros` for one with no cosine distance."""
        self.model.require_columns(source.n_columns)
        source = for_search(source, self.model.metric, zeros_allowed=True)
        return source.map_rows(partial(self._write, measure, of_zeros), np.float64, *width)

    def _write(
        self, measure: Callable[[_Attached], Array], of_zeros: float, block: Block, values: Array
    ) -> None:
        require_usable(block)
        for start in range(0, len(values), _ROWS_AT_ONCE):
            piece = slice(start, start + _ROWS_AT_ONCE)
            values[piece] = measure(self._attached(block.rows[piece]))
        if self.model.metric == "cosine":
            values[~block.rows.any(axis=1)] = of_zeros

    def _attached(self, rows: Array) -> _Attached:
        labels, near = self.model.look_around(rows, self.min_samples)
        core_distances = near.distances[:, -1:]
        exits = np.maximum(near.distances / self.alpha, core_distances)
        np.maximum(exits, self.hierarchy.tree.row_exits[near.indices], out=exits)
        # Of equally good ones the nearest is taken, so that a fitted row is attached to itself.
        is_least = exits <= exits.min(axis=1, keepdims=True) * (1 + _ROUNDING)
        best = np.arange(len(rows)), is_least.argmax(axis=1)
        return _Attached(rows, labels, near.indices[best], exits[best])

    def _finite_exits(self, attached: _Attached) -> Array:
        return np.maximum(attached.exits, self.hierarchy.finite_tree.row_exits[attached.anchors])

    @cached_property
    def _ends(self) -> Array:
        """Return the distance at which each label's cluster ends. The last place is for noise."""
        return np.append(self.hierarchy.tree.deaths()[self.hierarchy.clusters.chosen], 0)

    def _strengths(self, attached: _Attached) -> Array:
        ends = self._ends[attached.labels]
        strengths = np.where(attached.labels == NOISE, 0.0, 1.0)
        return np.divide(ends, attached.exits, out=strengths, where=attached.exits > ends)

    def _outlier_scores(self, attached: _Attached) -> Array:
        clusters = self.hierarchy.tree.row_clusters[attached.anchors]
        return self.hierarchy.outlier_scores_at(clusters, self._finite_exits(attached))

    def _soft_labels(self, attached: _Attached) -> Array:
        """Weigh each cluster by the nearness of its exemplars, and by how late the row leaves it.

        The weights are those of the hdbscan package (McInnes, Healy and Astels, 2017).
        """
        if not self.model.n_clusters:
            return np.empty((len(attached.rows), 0))
        clusters = self.hierarchy.tree.row_clusters[attached.anchors]
        exits, deaths = self._finite_exits(attached), self._finite_deaths
        partings = np.maximum(self._partings(clusters), exits[:, None])
        lateness = np.exp(-partings / deaths[clusters, None])
        weights = self._nearness(attached.rows) * np.exp(lateness)

        # Of the clusters that the row leaves last, the one that comes first in the tree counts.
        last = partings.min(axis=1)
        left_last = np.where(partings == last[:, None], self.hierarchy.clusters.chosen, len(deaths))
        in_any_cluster = np.minimum(deaths[left_last.min(axis=1)], exits) / last
        return weights * (in_any_cluster / weights.sum(axis=1))[:, None]

    @cached_property
    def _finite_deaths(self) -> Array:
        return self.hierarchy.finite_tree.deaths()

    @cached_property
    def _exemplars(self) -> list[Points]:
        numbers = self.hierarchy.exemplars()
        return [centres_as_points(self.model.rows[own], "euclidean") for own in numbers]

    def _nearness(self, rows: Array) -> Array:
        """Return (n, k): the distance to the nearest exemplar of all, over that to each label's."""
        block = as_block(rows)
        by_label = [nearest_points(block, own).first / own.scale for own in self._exemplars]
        distances = from_euclidean(np.array(by_label).T, self.model.metric)
        least = distances.min(axis=1, keepdims=True)
        return np.divide(least, distances, out=np.ones(distances.shape), where=distances > least)

    @cached_property
    def _places(self) -> Array:
        """Return each cluster's place in an order in which its descendants follow it directly."""
        parents = self.hierarchy.tree.parents.tolist()
        counts = [1] * len(parents)
        for cluster in range(len(parents) - 1, 0, -1):
            counts[parents[cluster]] += counts[cluster]
        places, taken = [0] * len(parents), [1] * len(parents)
        for cluster, parent in enumerate(parents[1:], 1):
            places[cluster] = places[parent] + taken[parent]
            taken[parent] += counts[cluster]
        return np.array(places)

    def _partings(self, clusters: Array) -> Array:
        """Return (n, k): the distance at which each cluster parts from each chosen one.

        That is the greatest birth after the first of the two, up to the second, in the order of
        `_places`. A cluster never parts from a chosen one that holds it, so that entry is 0.
        """
        tree, flat, places = self.hierarchy.tree, self.hierarchy.clusters, self._places
        births = tree.births[places.argsort()]
        distinct, positions = np.unique(clusters, return_inverse=True)
        table, chosen_places = np.empty((len(distinct), len(flat.chosen))), places[flat.chosen]
        for line, cluster in zip(table, distinct, strict=True):
            place = places[cluster]
            before = np.maximum.accumulate(births[place:0:-1])[::-1]
            after = np.maximum.accumulate(births[place + 1 :])
            line[:] = np.concatenate([before, [0], after])[chosen_places]
        table[flat.holders[distinct, None] == flat.chosen] = 0
        return table[positions]
