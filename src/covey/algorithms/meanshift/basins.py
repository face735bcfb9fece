"""Mean shift at one bandwidth: the modes, and which of them any row climbs to."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from covey.algorithms.assignment import search
from covey.algorithms.meanshift.climbing import attracting_modes, distinct_modes
from covey.algorithms.meanshift.summary import Summary
from covey.kernels.centres import lay_out
from covey.kernels.tiles import Array
from covey.sources.bad_values import require_usable
from covey.sources.base import Block, read_only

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

    @cached_property
    def _mode_tree(self) -> KDTree:
        return KDTree(self.modes)

    def nearest_modes(self, positions: Array) -> tuple[Array, Array]:
        """Distances and labels."""
        distances, labels = self._mode_tree.query(positions)
        # Where the distance overflows no mode is found, and all are as near.
        return distances, np.where(labels < len(self.modes), labels, 0)

    def climbed_to(self, positions: Array) -> Array:
        """A row that the summary stands for goes where its point went. Others climb."""
        summary, nodes = self.summary, self.summary.look_up(positions)
        labels = self.point_labels[np.maximum(nodes, ~nodes)]
        strangers = np.flatnonzero(nodes < 0)
        if not len(strangers):
            return labels
        if not self.new_rows_climb:
            nearest = search(read_only(positions[strangers]), lay_out(summary.points, False)).labels
            labels[strangers] = self.point_labels[summary.cells.leaves[nearest]]
        else:
            strangers = strangers[nodes[strangers].argsort()]
            summits = summary.density.climb(positions[strangers], self.bandwidth, self.max_iter)
            labels[strangers] = self.nearest_modes(summits.positions)[1][summits.reached]
        return labels

    def paths(self, rows: Array) -> list[Array]:
        """For each row, the (steps + 1, d) positions of its climb, in the rows' own units."""
        frame = self.summary.frame
        trail = [frame.into(rows)]
        self.summary.density.climb(trail[0], self.bandwidth, self.max_iter, trail)
        return [frame.out_of(path[~np.isnan(path[:, 0])]) for path in np.stack(trail, axis=1)]


@dataclass(frozen=True)
class Labelling:
    basins: Basins
    by_climbing: bool  # or by the nearest mode
    cluster_all: bool  # or give -1 to rows more than a bandwidth from every mode

    def __call__(self, block: Block, labels: Array) -> None:
        require_usable(block)
        positions = self.basins.summary.frame.into(block.rows)
        if not (self.by_climbing and self.cluster_all):
            distances, labels[:] = self.basins.nearest_modes(positions)
        if self.by_climbing:
            labels[:] = self.basins.climbed_to(positions)
        if not self.cluster_all:
            labels[distances > self.basins.bandwidth] = -1


def binned_seeds(summary: Summary, bandwidth: float, least_weight: float) -> Array | None:
    """The nodes of a grid, a bandwidth apart, that enough rows are nearest to; None if no fewer."""
    bins, inverse = np.unique(
        np.round(summary.frame.out_of(summary.points) / bandwidth), axis=0, return_inverse=True
    )
    seeds = bins[np.bincount(inverse.ravel(), summary.weights) >= least_weight] * bandwidth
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
        raise ValueError(
            f"No point was within bandwidth={bandwidth:g} of any seed. "
            "Try other seeds, a lower min_bin_freq or a larger bandwidth."
        )
    # Each summit belongs to the nearest of the modes that were kept.
    if seeds is None and summary.reach > 0:
        modes = attracting_modes(summits, summary.weights, framed)
    else:
        modes = distinct_modes(seeded, framed)
    labels = summary.per_node(KDTree(modes).query(summits.positions)[1][summits.reached])
    # A sample is an approximation anyway, so there the quicker way is taken.
    climb = (
        not summary.sampled or summary.density.rows.size > _CLIMB_OVER_SEARCH * summary.step_work
    )
    return Basins(summary, framed, max_iter, modes, labels, summits.steps, climb)
