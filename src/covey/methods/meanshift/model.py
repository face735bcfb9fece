"""A mean-shift fit as a model. It holds the summary of the rows, since new rows climb that."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from covey.errors import InputError
from covey.kernels.nearest.tree import lookup_tree
from covey.kernels.tiles import Array
from covey.methods.meanshift.basins import Basins
from covey.methods.meanshift.climbing import KERNELS, Density, Kernel
from covey.methods.meanshift.coreset import Frame, Summary
from covey.methods.meanshift.hierarchy import Hierarchy
from covey.methods.model import NOISE, Model
from covey.sources.bad_values import require_usable
from covey.sources.base import Block, RowFunction, Source
from covey.stored import indices, numbers


@dataclass(frozen=True)
class Modes(Model):
    kind = "modes"
    basins: Basins
    by_climbing: bool = True  # or by the nearest mode
    cluster_all: bool = True  # or take rows that are far from every cluster for noise
    hierarchy: Hierarchy | None = None  # if the bandwidth came from it

    @property
    def centres(self) -> Array:
        return self.basins.summary.frame.out_of(self.basins.modes)

    @property
    def n_clusters(self) -> int:
        return len(self.basins.modes)

    @property
    def n_columns(self) -> int:
        return self.basins.modes.shape[1]

    @property
    def bandwidth(self) -> float:
        return self.basins.bandwidth / self.basins.summary.frame.scale

    def _labeller(self, source: Source) -> RowFunction:
        return replace(self, hierarchy=None)._write_labels  # Dask need not be sent that.

    def _write_labels(self, block: Block, labels: Array) -> None:
        require_usable(block)
        basins = self.basins
        positions = basins.summary.frame.into(block.rows)
        labels[:] = (basins.climbed_to if self.by_climbing else basins.nearest_mode)(positions)
        if not self.cluster_all:
            labels[basins.are_orphans(positions)] = NOISE

    def paths(self, rows: Array) -> list[Array]:
        self.require_columns(rows.shape[1])
        return self.basins.paths(rows)

    def fields(self) -> dict[str, Any]:
        basins, summary = self.basins, self.basins.summary
        cells = summary.cells
        return {
            "kernel": summary.density.kernel.name,
            "origin": summary.frame.origin,
            "scale": summary.frame.scale,
            "bandwidth": basins.bandwidth,
            "reach": summary.reach,
            "new_rows_climb": bool(basins.new_rows_climb),
            "modes": basins.modes,
            "points": summary.points,
            "weights": summary.weights,
            "labels": basins.point_labels[cells.leaves],
            "split_columns": cells.columns + 1,
            "thresholds": np.where(cells.columns < 0, 0, cells.thresholds),
        }

    @classmethod
    def from_fields(cls, fields: dict[str, Any]) -> Self:
        points = numbers(fields["points"], None, None)
        n, columns = points.shape
        modes, weights = numbers(fields["modes"], None, columns), numbers(fields["weights"], n)
        scale, bandwidth, reach = numbers([fields[f] for f in ("scale", "bandwidth", "reach")], 3)
        if (
            fields["kernel"] not in KERNELS
            or min(scale, bandwidth, weights.min()) <= 0
            or reach < 0
        ):
            raise InputError("the kernel, the bandwidth or a weight is not valid")
        splits = indices(fields["split_columns"], 2 * n - 1, columns + 1) - 1
        cells = lookup_tree(splits, numbers(fields["thresholds"], 2 * n - 1), points, weights)
        frame = Frame(numbers(fields["origin"], columns), float(scale))
        density = Density(points, weights, Kernel(fields["kernel"]))
        summary = Summary(frame, cells, float(reach), density, n, False, 0.0)
        labels = summary.per_node(indices(fields["labels"], n, len(modes)))
        climb = bool(fields["new_rows_climb"])
        return cls(Basins(summary, float(bandwidth), 300, modes, labels, 0, climb))
