"""Mixtures of more and more components, of which any shape can be made."""

from collections.abc import Iterator

import numpy as np

from covey.kernels.tiles import Array
from covey.methods.mixture.column_stats import measure_columns
from covey.methods.mixture.em import CovarianceFloor, EMRun
from covey.methods.mixture.fitting import run_em
from covey.methods.mixture.gaussians import comparisons
from covey.methods.mixture.method import MixtureMethod
from covey.selection.curves import MOST_CLUSTERS, spaced_ks
from covey.sources.memory import MemorySource

_THINNEST = 1e-2  # of a column's scale
_SMALL = (
    3000  # values, in which every size is tried: a spiral gains nothing from its first components
)


class MixtureSeries:
    """Quick fits to some plain rows."""

    def __init__(self, rows: Array, seed: int) -> None:
        self._source, self._seed = MemorySource(rows, k=comparisons("full", 16)), seed
        self._stats = measure_columns(self._source)
        self._floor = CovarianceFloor(np.square(self._stats.scales * _THINNEST))

    def fit(self, k: int, kind: str) -> EMRun:
        starts = 2 if k < 12 else 1
        method = MixtureMethod(
            k, kind, starts=starts, floor=self._floor, max_iter=50, tol=3e-3, seed=self._seed
        )
        return run_em(self._source, method, stats=self._stats)

    def _most(self, kind: str) -> float:
        """A covariance fitted to few more rows than columns is nearly flat, and fits too well."""
        n, columns = self._source.rows.shape
        needed = 2 * columns if kind == "full" else 4
        return max(n / (needed + 4), min(3, n / needed), 1)

    def _growing(self, kind: str) -> Iterator[EMRun]:
        best, misses = np.inf, 0
        for k in spaced_ks(MOST_CLUSTERS):
            if k > self._most(kind) or (misses >= 2 and self._source.rows.size > _SMALL):
                return
            yield (fit := self.fit(k, kind))
            best, misses = min(best, fit.bic), 0 if fit.bic < best else misses + 1

    def from_best(self) -> list[EMRun]:
        """The fit with the lowest BIC, and the next two finer ones of its covariance type."""
        kinds = ["full"] if self._source.n_columns <= 3 else ["full", "diag"]
        series = (list(self._growing(kind)) for kind in kinds)
        fits = min(series, key=lambda fits: min(fit.bic for fit in fits))
        return fits[int(np.argmin([fit.bic for fit in fits])) :][:3]

    def gain(self, k: int, kind: str) -> float:
        """The log-likelihood per row that k components add to one."""
        return self.fit(k, kind).log_likelihood - self.fit(1, kind).log_likelihood
