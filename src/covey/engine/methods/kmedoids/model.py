"""The models of k-medoids, whose centres are rows."""

from dataclasses import dataclass

from covey.engine.methods.centres import NearestCentre
from covey.engine.neighbours.metrics import labeller
from covey.engine.sources.base import RowFunction, Source
from covey.errors import InputError


class NearestMedoid(NearestCentre):
    kind = "medoids"
    metrics = (*NearestCentre.metrics, "haversine")

    @property
    def rows_held(self) -> int:
        return len(self.points)

    def _labeller(self, source: Source) -> RowFunction:
        # The fit's own kernel, even under "euclidean": another could round a tie the other way.
        return labeller(self.points, self.metric)


@dataclass(frozen=True)
class NearestColumn(NearestMedoid):
    """For rows of precomputed distances. `points` (k,) are the medoids' columns in those."""

    fitted_rows: int = 0

    def __post_init__(self) -> None:
        columns = self.points
        whole = columns.ndim == 1 and columns.size and columns.dtype.kind in "iu"
        if not (whole and 0 <= columns.min() <= columns.max() < self.fitted_rows):
            raise InputError(f"The medoids must be row numbers from 0 to {self.fitted_rows - 1}.")

    @property
    def centres(self) -> None:  # type: ignore[override]
        return None

    @property
    def n_columns(self) -> int:
        return self.fitted_rows
