"""What a fit on a precomputed matrix leaves: labels, and no rows to compare new ones with."""

from dataclasses import dataclass
from typing import Any, Self

from covey.errors import InputError
from covey.methods.model import Model
from covey.sources.base import RowFunction, Source

_NO_ROWS = "A fit on a precomputed matrix has no rows to compare new ones with. Use labels_."


@dataclass(frozen=True)
class LabelsOnly(Model):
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
        raise InputError(_NO_ROWS)

    def fields(self) -> dict[str, Any]:
        raise InputError(_NO_ROWS)

    @classmethod
    def from_fields(cls, fields: dict[str, Any]) -> Self:
        raise InputError(_NO_ROWS)
