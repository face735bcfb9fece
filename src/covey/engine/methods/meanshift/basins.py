"""Mean shift at one bandwidth: the modes, and which of them any row climbs to."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from covey.engine.arrays import Array
from covey.engine.methods.meanshift.capture import climb_with_capture
from covey.engine.methods.meanshift.coreset import Coreset
from covey.engine.methods.meanshift.modes import (
    NearestLabel,
    NearestPoint,
    attracting_modes,
    distinct_modes,
)
from covey.errors import InputError

# A judgement: a whole climb costs as much as a nearest-point search with this many times the work
# of one of its steps.
_CLIMB_OVER_SEARCH = 32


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

    @cached_property
    def nearest_mode(self) -> NearestPoint:
        return NearestPoint(self.modes)

    @cached_property
    def _nearest_point(self) -> NearestLabel:
        return NearestLabel(self.coreset.points, self.point_labels[self.coreset.tree.leaves])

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
            return self._nearest_point(positions)
        coreset, nodes = self.coreset, self.coreset.look_up(positions)
        labels = self.point_labels[np.maximum(nodes, ~nodes)]
        unmatched = np.flatnonzero(nodes < 0)
        if not len(unmatched):
            return labels
        if self.new_rows_climb:
            unmatched = unmatched[nodes[unmatched].argsort()]
            end_points = coreset.density.climb(positions[unmatched], self.bandwidth, self.max_iter)
            labels[unmatched] = self.nearest_mode(end_points.positions)[end_points.reached]
        else:
            labels[unmatched] = self._nearest_point(positions.take(unmatched, axis=0))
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
    return Basins(coreset, rescaled, max_iter, modes, labels, end_points.steps, climb)
