"""Models for fits under a distance that covey's kernels do not measure."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from sklearn.metrics import pairwise_distances_argmin

from covey.engine.arrays import Array
from covey.engine.methods.model import Model
from covey.engine.methods.nearest_row import NearestRow
from covey.engine.sources.bad_values import require_usable
from covey.engine.sources.base import Block, RowFunction, Source
from covey.errors import InputError, checking_input

_NO_ROWS = "A fit on a precomputed matrix has no rows to compare new ones with. Use labels_."


class CannotPredict(InputError):
    """The fit left no rule for new rows."""


@dataclass(frozen=True, kw_only=True)
class NearestRowUnder(NearestRow):
    distance: Any  # any metric of scikit-learn's

    @cached_property
    def _parameters(self) -> dict[str, Array]:
        """Two metrics take their scales from the fitted rows, as SciPy's `pdist` did in the fit."""
        if self.distance == "seuclidean":
            return {"V": self.rows.var(axis=0, ddof=1, dtype=np.float64)}
        if self.distance == "mahalanobis":
            return {"VI": np.linalg.inv(np.atleast_2d(np.cov(self.rows.T)))}
        return {}

    def _labeller(self, source: Source) -> RowFunction:
        return self._write_labels

    def _write_labels(self, block: Block, labels: Array) -> None:
        require_usable(block)
        with checking_input():
            nearest = pairwise_distances_argmin(
                block.rows, self.rows, metric=self.distance, metric_kwargs=self._parameters
            )
        labels[:] = self.labels[nearest]


@dataclass(frozen=True)
class LabelsOnly(Model):
    """What a fit on a precomputed matrix leaves."""

    clusters: int
    fitted_rows: int
    metric = "precomputed"

    @property
    def n_clusters(self) -> int:
        return self.clusters

    @property
    def n_columns(self) -> int:
        return self.fitted_rows

    def _labeller(self, source: Source) -> RowFunction:
        raise CannotPredict(_NO_ROWS)

    def fields(self) -> dict[str, Any]:
        raise InputError(_NO_ROWS)

    @classmethod
    def from_fields(cls, fields: dict[str, Any]) -> Self:
        raise InputError(_NO_ROWS)
