"""Models for fits under a distance that covey's kernels do not measure."""

from dataclasses import dataclass
from typing import Any, Self

from sklearn.metrics import pairwise_distances_argmin

from covey.errors import InputError, checking_input
from covey.kernels.tiles import Array
from covey.methods.model import Model
from covey.methods.nearest_row import NearestRow
from covey.sources.bad_values import require_usable
from covey.sources.base import Block, RowFunction, Source

_NO_ROWS = "A fit on a precomputed matrix has no rows to compare new ones with. Use labels_."


class CannotPredict(InputError):
    """The fit left no rule for new rows."""


@dataclass(frozen=True, kw_only=True)
class NearestRowUnder(NearestRow):
    distance: Any  # any metric of scikit-learn's

    def _labeller(self, source: Source) -> RowFunction:
        return self._write_labels

    def _write_labels(self, block: Block, labels: Array) -> None:
        require_usable(block)
        with checking_input():
            nearest = pairwise_distances_argmin(block.rows, self.rows, metric=self.distance)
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
