"""A mean-shift fit as a model. It holds the summary of the rows, since new rows climb that."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from covey.errors import InputError
from covey.kernels.nearest.tree import lookup_tree
from covey.kernels.tiles import Array
from covey.methods.meanshift.basins import Basins, Labelling
from covey.methods.meanshift.climbing import KERNELS, Density, Kernel
from covey.methods.meanshift.coreset import Frame, Summary
from covey.selection.models import Model, indices, numbers
from covey.sources.base import Block


@dataclass(frozen=True)
class Modes(Model):
    kind = "modes"
    basins: Basins

    @property
    def centres(self) -> Array:
        return self.basins.summary.frame.out_of(self.basins.modes)

    def __call__(self, block: Block, labels: Array) -> None:
        Labelling(self.basins, by_climbing=True, cluster_all=True)(block, labels)

    def _fields(self) -> dict[str, Any]:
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
    def _from_fields(cls, fields: dict[str, Any]) -> Self:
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
