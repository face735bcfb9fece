"""The methods that place k centres, behind the few calls that choosing k needs."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from covey.kernels.tiles import Array
from covey.methods.distance_loss import DistanceFit, measure_filled
from covey.methods.kmeans.breathing import breathe, split
from covey.methods.kmeans.lloyd import Partition, Stopping, lloyd
from covey.methods.kmedians import MedianSettings, fit_kmedians
from covey.methods.kmedoids.method import MedoidSettings, fit_kmedoids
from covey.sources.base import Source
from covey.sources.memory import MemorySource
from covey.sources.sphere import under_metric

_ROUGH = Stopping(max_iter=100, least_gain=1e-3)
_FINE = Stopping(max_iter=300, least_gain=1e-5)


@dataclass(frozen=True)
class Fit:
    centres: Array
    loss: float  # what the method minimises: squared errors, or distances
    counts: Array  # rows in each cluster
    weights: Array
    result: Partition | DistanceFit


@dataclass(frozen=True)
class Family(ABC):
    metric: str

    @property
    @abstractmethod
    def sample_rows(self) -> int:
        """How many rows a range of k is searched on."""

    def view(self, source: Source) -> Source:
        return source

    @abstractmethod
    def grow(
        self, rows: MemorySource, fit: Fit | None, k: int, generator: np.random.Generator
    ) -> Fit:
        """A good fit with k centres, from one with at least half as many."""

    @abstractmethod
    def settle(self, source: Source, starts: Sequence[Array], fully: bool = False) -> list[Fit]:
        """From each start, a fit to all rows that is no worse than the start."""


class Means(Family):
    sample_rows = 8192

    def view(self, source: Source) -> Source:
        return under_metric(source, self.metric, many_passes=True)

    def grow(
        self, rows: MemorySource, fit: Fit | None, k: int, generator: np.random.Generator
    ) -> Fit:
        source = self.view(rows)
        if fit is None:
            return self.settle(source, [rows.rows[:1]])[0]
        assert isinstance(fit.result, Partition)
        worst = fit.result.within.argsort()[len(fit.centres) - k :]
        found = source.run(lloyd(source, split(fit.result, worst, generator), _ROUGH))
        found = source.run(breathe(source, found, 2, 1, _ROUGH, generator))
        return Fit(found.centres, found.sse, found.counts, found.weights, found)

    def settle(self, source: Source, starts: Sequence[Array], fully: bool = False) -> list[Fit]:
        stopping = _FINE if fully and source.keeps_caches else _ROUGH
        runs = source.run_together([lloyd(source, start, stopping) for start in starts])
        return [Fit(run.centres, run.sse, run.counts, run.weights, run) for run in runs]


def _of_distances(result: DistanceFit) -> Fit:
    found = result.partition
    return Fit(found.centres, found.loss, found.counts, found.weights, result)


class Medians(Family):
    sample_rows = 4096

    def grow(
        self, rows: MemorySource, fit: Fit | None, k: int, generator: np.random.Generator
    ) -> Fit:
        settings = MedianSettings(
            k, tol=1e-3, seed=int(generator.integers(2**31)), with_labels=False
        )
        return _of_distances(fit_kmedians(rows, settings))

    def settle(self, source: Source, starts: Sequence[Array], fully: bool = False) -> list[Fit]:
        tol = MedianSettings.tol if fully else 1e-3
        settings = (MedianSettings(len(s), [s], tol=tol, with_labels=False) for s in starts)
        return [_of_distances(fit_kmedians(source, one)) for one in settings]


class Medoids(Family):
    sample_rows = 2048

    def grow(
        self, rows: MemorySource, fit: Fit | None, k: int, generator: np.random.Generator
    ) -> Fit:
        seed = int(generator.integers(2**31))
        settings = MedoidSettings(k, self.metric, max_iter=3, seed=seed, with_labels=False)
        return _of_distances(fit_kmedoids(rows, settings))

    def settle(self, source: Source, starts: Sequence[Array], fully: bool = False) -> list[Fit]:
        fits = []
        for start in starts:
            found = measure_filled(source, start, self.metric, with_labels=False)
            fit = _of_distances(DistanceFit(found, 0, False, min(source.n_rows, self.sample_rows)))
            if fully:
                settings = MedoidSettings(len(start), self.metric, [start], with_labels=False)
                fit = min(_of_distances(fit_kmedoids(source, settings)), fit, key=lambda f: f.loss)
            fits.append(fit)
        return fits
