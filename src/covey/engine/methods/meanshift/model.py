"""A mean-shift fit as a model. It holds the coreset of the rows, since new rows climb that."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from covey.engine.arrays import Array
from covey.engine.kernels.nearest.tree import lookup_tree
from covey.engine.methods.meanshift.basins import Basins
from covey.engine.methods.meanshift.climbing import KERNELS, MAX_ITER, KernelDensity, WindowKernel
from covey.engine.methods.meanshift.coreset import Coreset, Rescaling
from covey.engine.methods.meanshift.hierarchy import Hierarchy
from covey.engine.methods.model import NOISE, Model
from covey.engine.sources.bad_values import require_usable
from covey.engine.sources.base import Block, RowFunction, Source
from covey.engine.stored import indices, numbers
from covey.errors import InputError


@dataclass(frozen=True)
class Modes(Model):
    kind = "modes"
    basins: Basins
    by_climbing: bool = True  # or by the nearest mode
    cluster_all: bool = True  # or take rows that are far from every cluster for noise
    hierarchy: Hierarchy | None = None  # if the bandwidth came from it

    @property
    def centres(self) -> Array:
        return self.basins.coreset.rescaling.out_of(self.basins.modes)

    @property
    def n_clusters(self) -> int:
        return len(self.basins.modes)

    @property
    def n_columns(self) -> int:
        return self.basins.modes.shape[1]

    @property
    def bandwidth(self) -> float:
        return self.basins.bandwidth / self.basins.coreset.rescaling.scale

    @property
    def rows_held(self) -> int:
        """A point with about the least weight stands for one row, as far as can be told."""
        coreset = self.basins.coreset
        weights = coreset.weights
        return int((weights < 2 * weights.min()).sum()) if coreset.reach else len(weights)

    def _labeller(self, source: Source) -> RowFunction:
        return replace(self, hierarchy=None)._write_labels  # Dask need not be sent that.

    def _write_labels(self, block: Block, labels: Array) -> None:
        require_usable(block)
        basins = self.basins
        positions = basins.coreset.rescaling.into(block.rows)
        labels[:] = (basins.climbed_to if self.by_climbing else basins.nearest_mode)(positions)
        if not self.cluster_all:
            labels[basins.are_noise(positions)] = NOISE

    def paths(self, rows: Array) -> list[Array]:
        self.require_columns(rows.shape[1])
        return self.basins.paths(rows)

    def fields(self) -> dict[str, Any]:
        basins, coreset = self.basins, self.basins.coreset
        tree = coreset.tree
        return {
            "kernel": coreset.density.kernel.name,
            "origin": coreset.rescaling.origin,
            "scale": coreset.rescaling.scale,
            "bandwidth": basins.bandwidth,
            "reach": coreset.reach,
            "new_rows_climb": bool(basins.new_rows_climb),
            "stops_inside": basins.stops_inside,
            "modes": basins.modes,
            "points": coreset.points,
            "weights": coreset.weights,
            "labels": basins.point_labels[tree.leaves],
            "split_columns": tree.columns + 1,
            "thresholds": np.where(tree.columns < 0, 0, tree.thresholds),
        }

    @classmethod
    def from_fields(cls, fields: dict[str, Any]) -> Self:
        points = numbers(fields["points"], None, None)
        n, columns = points.shape
        modes, weights = numbers(fields["modes"], None, columns), numbers(fields["weights"], n)
        scale, bandwidth, reach = numbers([fields[f] for f in ("scale", "bandwidth", "reach")], 3)
        positive = min(scale, bandwidth, weights.min()) > 0 and reach >= 0
        if fields["kernel"] not in KERNELS or not positive:
            raise InputError("the kernel, the bandwidth or a weight is not valid")
        splits = indices(fields["split_columns"], 2 * n - 1, columns + 1) - 1
        tree = lookup_tree(splits, numbers(fields["thresholds"], 2 * n - 1), points, weights)
        rescaling = Rescaling(numbers(fields["origin"], columns), float(scale))
        density = KernelDensity(points, weights, WindowKernel(fields["kernel"]))
        coreset = Coreset(rescaling, tree, float(reach), density, n, False, 0.0)
        labels = coreset.per_node(indices(fields["labels"], n, len(modes)))
        climb = bool(fields["new_rows_climb"])
        basins = Basins(coreset, float(bandwidth), MAX_ITER, modes, labels, 0, climb)
        return cls(replace(basins, stops_inside=bool(fields["stops_inside"])))
