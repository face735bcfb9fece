"""Mean shift at one bandwidth: the modes, and which of them any row climbs to."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from covey.engine.arrays import Array
from covey.engine.methods.meanshift.capture import climb_with_capture
from covey.engine.methods.meanshift.coreset import Coreset
from covey.engine.methods.meanshift.modes import (
    OUTSIDE,
    Interiors,
    NearestPoint,
    attracting_modes,
    distinct_modes,
)
from covey.errors import InputError

# A judgement: a whole climb costs as much as a nearest-point search with this many times the work
# of one of its steps.
_CLIMB_OVER_SEARCH = 32
# So many points of one cluster show that no other basin lies among them. With it, none of 160,000
# new rows in eight fits got another label than by its whole climb.
_SURE_POINTS = 64


@dataclass(frozen=True)
class Basins:
    """Positions and the bandwidth are in the coreset's rescaled units."""

    coreset: Coreset
    bandwidth: float
    max_iter: int
    modes: Array
    point_labels: Array  # for the nodes of the coreset's tree that are leaves
    steps: int
    new_rows_climb: bool  # or go where the nearest of the coreset's points went
    # Rows over a bandwidth from all of these are noise. By default they are the modes.
    cores: Array | None = None
    margin: float = 0.0  # that is added to the bandwidth for this
    stops_inside: bool = False  # whether a new row's climb ends once it is well inside a cluster

    @cached_property
    def nearest_mode(self) -> NearestPoint:
        return NearestPoint(self.modes)

    @cached_property
    def _nearest_point(self) -> NearestPoint:
        return NearestPoint(self.coreset.points)

    @cached_property
    def _labels_of_points(self) -> Array:
        return self.point_labels[self.coreset.tree.leaves]

    @cached_property
    def _interiors(self) -> Interiors:
        points, labels = self.coreset.points, self._labels_of_points
        if self.new_rows_climb:
            return Interiors(points, labels, self.bandwidth, _SURE_POINTS)
        return Interiors(points, labels)

    @cached_property
    def _nearest_core(self) -> NearestPoint:
        return self.nearest_mode if self.cores is None else NearestPoint(self.cores)

    def are_noise(self, positions: Array) -> Array:
        return self._nearest_core.with_distances(positions)[1] > self.bandwidth + self.margin

    def climbed_to(self, positions: Array) -> Array:
        """A row that the coreset stands for goes where its point went. Others climb."""
        if len(self.modes) == 1:
            return np.zeros(len(positions), np.intp)
        if not (self.new_rows_climb or self.coreset.reach):  # A point is nearest to itself.
            return self._by_nearest_point(positions)
        nodes = self.coreset.look_up(positions)
        labels = self.point_labels[np.maximum(nodes, ~nodes)]
        unmatched = np.flatnonzero(nodes < 0)
        if not len(unmatched):
            return labels
        others = positions.take(unmatched, axis=0)
        if self.new_rows_climb:
            labels[unmatched] = self._by_climbing(others, nodes[unmatched])
        else:
            labels[unmatched] = self._by_nearest_point(others)
        return labels

    def _by_nearest_point(self, positions: Array) -> Array:
        labels = self._interiors(positions)
        unsure = np.flatnonzero(labels == OUTSIDE)
        if len(unsure):
            nearest = self._nearest_point(positions.take(unsure, axis=0))
            labels[unsure] = self._labels_of_points[nearest]
        return labels

    def _inside(self, positions: Array) -> Array:
        return self._interiors(positions) if self.stops_inside else np.full(len(positions), OUTSIDE)

    def _by_climbing(self, positions: Array, nodes: Array) -> Array:
        """`nodes` of the coreset's tree put neighbours side by side, which is quickest."""
        labels = self._inside(positions)
        unsure = np.flatnonzero(labels == OUTSIDE)
        if len(unsure):
            unsure = unsure[nodes[unsure].argsort()]
            ends = self.coreset.density.climb(
                positions[unsure],
                self.bandwidth,
                self.max_iter,
                captured=lambda at: self._inside(at) != OUTSIDE,
            )
            inside = self._inside(ends.positions)
            of_ends = np.where(inside == OUTSIDE, self.nearest_mode(ends.positions), inside)
            labels[unsure] = of_ends[ends.reached]
        return labels

    def paths(self, rows: Array) -> list[Array]:
        """For each row, the (steps + 1, d) positions of its climb, in the rows' own units."""
        rescaling = self.coreset.rescaling
        trail = [rescaling.into(rows)]
        self.coreset.density.climb(trail[0], self.bandwidth, self.max_iter, trail)
        return [rescaling.out_of(path[~np.isnan(path[:, 0])]) for path in np.stack(trail, axis=1)]


def binned_seeds(coreset: Coreset, bandwidth: float, least_weight: float) -> Array | None:
    """The nodes of a grid, a bandwidth apart, that enough rows are nearest to.

    Past four columns a node can be out of reach of all its rows. The nearest then takes its place.
    None if there would be a seed for every row.
    """
    points = coreset.rescaling.out_of(coreset.points)
    bins, cells = np.unique(np.round(points / bandwidth), axis=0, return_inverse=True)
    seeds, cells = bins * bandwidth, cells.ravel()
    gaps = np.linalg.norm((points - seeds[cells]) / bandwidth, axis=1)
    order = np.lexsort((gaps, cells))
    nearest = order[cells[order].searchsorted(np.arange(len(seeds)))]
    seeds = np.where(gaps[nearest, None] < 1, seeds, points[nearest])
    seeds = seeds[np.bincount(cells, coreset.weights) >= least_weight]
    return None if len(seeds) == coreset.rows_used else seeds


def find_basins(
    coreset: Coreset, bandwidth: float, max_iter: int, seeds: Array | None, exact: bool
) -> Basins:
    """The modes that `seeds` climb to, or else that the coreset's points do."""
    rescaled = coreset.rescaling.length(bandwidth)
    if exact:
        end_points = coreset.density.climb(coreset.points, rescaled, max_iter)
    else:
        end_points = climb_with_capture(coreset, rescaled, max_iter)
    seeded = end_points
    if seeds is not None and len(seeds):
        seeded = coreset.density.climb(coreset.rescaling.into(seeds), rescaled, max_iter)
    if (seeds is not None and not len(seeds)) or not seeded.densities.any():
        raise InputError(
            f"No point was within bandwidth={bandwidth:g} of any seed. "
            "Try other seeds, a lower min_bin_freq or a larger bandwidth."
        )
    # Each end point belongs to the nearest of the modes that were kept.
    if seeds is None and coreset.reach == 0:
        modes, nearest = distinct_modes(end_points, rescaled)
    else:
        if seeds is None:
            modes = attracting_modes(end_points, coreset.weights, rescaled)
        else:
            modes = distinct_modes(seeded, rescaled)[0]
        nearest = NearestPoint(modes)(end_points.positions)
    labels = coreset.per_node(nearest[end_points.reached])
    # A sample is an approximation anyway, so there the quicker way is taken.
    climb = (
        not coreset.sampled or coreset.density.rows.size > _CLIMB_OVER_SEARCH * coreset.step_work
    )
    steps = end_points.steps
    return Basins(coreset, rescaled, max_iter, modes, labels, steps, climb, stops_inside=not exact)
