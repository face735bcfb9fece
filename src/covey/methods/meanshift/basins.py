"""Mean shift at one bandwidth: the modes, and which of them any row climbs to."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from covey.errors import InputError
from covey.kernels.tiles import Array
from covey.methods.meanshift.coreset import Summary
from covey.methods.meanshift.modes import Nearest, NearestLabel, attracting_modes, distinct_modes

# How much more a climb costs than one step, over how much quicker the nearest-point search is.
_CLIMB_OVER_SEARCH = 32


@dataclass(frozen=True)
class Basins:
    """Positions and the bandwidth are in the summary's frame."""

    summary: Summary
    bandwidth: float
    max_iter: int
    modes: Array
    point_labels: Array  # for the nodes of the summary's cells that are leaves
    steps: int
    new_rows_climb: bool  # or go where the nearest of the summary's points went
    # Rows over a bandwidth from all of these are orphans. By default they are the modes.
    cores: Array | None = None

    @cached_property
    def nearest_mode(self) -> Nearest:
        return Nearest(self.modes)

    @cached_property
    def _nearest_point(self) -> NearestLabel:
        return NearestLabel(self.summary.points, self.point_labels[self.summary.cells.leaves])

    @cached_property
    def _nearest_core(self) -> Nearest:
        return self.nearest_mode if self.cores is None else Nearest(self.cores)

    def are_orphans(self, positions: Array) -> Array:
        return self._nearest_core.with_distances(positions)[1] > self.bandwidth

    def climbed_to(self, positions: Array) -> Array:
        """A row that the summary stands for goes where its point went. Others climb."""
        if len(self.modes) == 1:
            return np.zeros(len(positions), np.intp)
        if not (self.new_rows_climb or self.summary.reach):  # A point is nearest to itself.
            return self._nearest_point(positions)
        summary, nodes = self.summary, self.summary.look_up(positions)
        labels = self.point_labels[np.maximum(nodes, ~nodes)]
        strangers = np.flatnonzero(nodes < 0)
        if not len(strangers):
            return labels
        if self.new_rows_climb:
            strangers = strangers[nodes[strangers].argsort()]
            summits = summary.density.climb(positions[strangers], self.bandwidth, self.max_iter)
            labels[strangers] = self.nearest_mode(summits.positions)[summits.reached]
        else:
            labels[strangers] = self._nearest_point(positions.take(strangers, axis=0))
        return labels

    def paths(self, rows: Array) -> list[Array]:
        """For each row, the (steps + 1, d) positions of its climb, in the rows' own units."""
        frame = self.summary.frame
        trail = [frame.into(rows)]
        self.summary.density.climb(trail[0], self.bandwidth, self.max_iter, trail)
        return [frame.out_of(path[~np.isnan(path[:, 0])]) for path in np.stack(trail, axis=1)]


def binned_seeds(summary: Summary, bandwidth: float, least_weight: float) -> Array | None:
    """The nodes of a grid, a bandwidth apart, that enough rows are nearest to; None if no fewer.

    Past four columns a node can be out of reach of all its rows. The nearest then takes its place.
    """
    points = summary.frame.out_of(summary.points)
    bins, cells = np.unique(np.round(points / bandwidth), axis=0, return_inverse=True)
    seeds, cells = bins * bandwidth, cells.ravel()
    gaps = np.linalg.norm((points - seeds[cells]) / bandwidth, axis=1)
    order = np.lexsort((gaps, cells))
    nearest = order[cells[order].searchsorted(np.arange(len(seeds)))]
    seeds = np.where(gaps[nearest, None] < 1, seeds, points[nearest])
    seeds = seeds[np.bincount(cells, summary.weights) >= least_weight]
    return None if len(seeds) == summary.rows_used else seeds


def find_basins(
    summary: Summary, bandwidth: float, max_iter: int, seeds: Array | None, exact: bool
) -> Basins:
    """The modes that `seeds` climb to, or else that the summary's points do."""
    framed = summary.frame.length(bandwidth)
    summits = summary.density.climb(summary.points, framed, max_iter, exact=exact)
    seeded = summits
    if seeds is not None and len(seeds):
        seeded = summary.density.climb(summary.frame.into(seeds), framed, max_iter)
    if (seeds is not None and not len(seeds)) or not seeded.densities.any():
        raise InputError(
            f"No point was within bandwidth={bandwidth:g} of any seed. "
            "Try other seeds, a lower min_bin_freq or a larger bandwidth."
        )
    # Each summit belongs to the nearest of the modes that were kept.
    if seeds is None and summary.reach == 0:
        modes, nearest = distinct_modes(summits, framed)
    else:
        if seeds is None:
            modes = attracting_modes(summits, summary.weights, framed)
        else:
            modes = distinct_modes(seeded, framed)[0]
        nearest = Nearest(modes)(summits.positions)
    labels = summary.per_node(nearest[summits.reached])
    # A sample is an approximation anyway, so there the quicker way is taken.
    climb = (
        not summary.sampled or summary.density.rows.size > _CLIMB_OVER_SEARCH * summary.step_work
    )
    return Basins(summary, framed, max_iter, modes, labels, summits.steps, climb)
