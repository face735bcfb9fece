"""How hard k-means looks for a good optimum. Budgets count work, not time, so results repeat."""

from dataclasses import dataclass
from typing import Literal

from covey.algorithms.lloyd import Partition
from covey.sources.base import Source
from covey.sources.memory import row_work

EffortName = Literal["fast", "balanced", "best"]


@dataclass(frozen=True)
class Effort:
    finishes: bool  # whether the centres are finished on all rows
    rows_per_centre: int  # in the sample that is searched
    least_rows: int
    sample_share: float  # of all rows, where that is more, up to 8 times `least_rows`
    sample_work: float  # a cap on a pass over the sample, down to an eighth of the rows
    least_gain: float  # a run on the sample stops at an iteration that saves a smaller share
    passes: float  # breathing may cost as much as this many plain passes over all rows...
    least_work: float  # ...or this much, which is too little to notice
    patience: int

    def sample_size(self, source: Source, k: int) -> int:
        share = min(int(source.n_rows * self.sample_share), 8 * self.least_rows)
        wanted = max(self.rows_per_centre * k, self.least_rows, share)
        cap = max(8 * k, source.n_rows / 8, self.sample_work / row_work(source.n_columns, k))
        return int(min(wanted, cap))

    def breaths(self, source: Source, sample: Source, run: Partition) -> int:
        """How many breaths are affordable, each costing about three times `run` on the sample."""
        k, columns = run.centres.shape
        upkeep = (run.iterations + 1) * sample.n_rows * (64 + 4 * columns)
        cost = 3 * (run.distances * (columns + 8) + upkeep)
        rows = min(source.n_rows, 16 * sample.n_rows)
        return int(max(self.least_work, self.passes * rows * row_work(columns, k)) / cost)


EFFORTS: dict[str, Effort] = {
    "fast": Effort(False, 320, 8192, 0, 2**29, 5e-4, 0, 2**25, 2),
    "balanced": Effort(True, 128, 16384, 1 / 6, 2**40, 1e-4, 32, 2**32, 8),
    "best": Effort(True, 1024, 131072, 1 / 2, 2**42, 1e-5, 400, 2**36, 32),
}
