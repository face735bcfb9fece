"""Gaussian mixtures as a method: of plain rows, and of a prepared table."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from covey.engine.arrays import Array
from covey.engine.methods.base import EMFit, Method, Snapshot
from covey.engine.methods.candidates import Candidate, Search
from covey.engine.methods.mixture.candidates import mixture_candidates
from covey.engine.methods.mixture.em import EMRun, MixtureIteration
from covey.engine.methods.mixture.fitting import MixtureSettings, run_em
from covey.engine.methods.mixture.model import Components, Subspace
from covey.engine.methods.options import FitContext, FitOptions
from covey.engine.notes import DiscreteColumnsLeftOut
from covey.engine.progress import SILENT, History, Progress
from covey.engine.sources.base import Source
from covey.engine.sources.memory import MemorySource
from covey.engine.sources.sampling import plain_sample
from covey.errors import InputError

_TYPE_ROWS = 4096  # on which the covariance type is chosen; a judgement
_MOST_CORRELATED = 256  # columns that are given more than a variance each; a judgement
# For drawing the steps, a judgement: a random start often crosses a plateau before it settles.
_PLAIN_MAX_ITER = 500
_PLAIN_TOL = 1e-6
_PLAIN_SEEDINGS = {"random": "random_from_data", "random-partition": "random"}


@dataclass(frozen=True)
class MixtureMethod(MixtureSettings, Method[EMFit[Components]]):
    model_type = Components

    @classmethod
    def from_options(
        cls, options: FitOptions, source: Source, context: FitContext
    ) -> Method[EMFit[Components]]:
        return TableMixture.from_options(options, source, context)

    def fit(self, source: Source, progress: Progress = SILENT) -> EMFit[Components]:
        return fit_of(run_em(source, self, progress), source)

    @classmethod
    def candidates(cls, search: Search) -> Iterator[Candidate]:
        return mixture_candidates(search)

    def snapshots(
        self, source: MemorySource, fit: EMFit[Components], rows: Array
    ) -> list[Snapshot]:
        history = History()
        run_em(source, replace(self, measure=True), history)
        every = np.arange(self.k)
        snapshots = []
        for number, step in enumerate(history.iterations):
            assert isinstance(step, MixtureIteration)
            if number == 0:
                action = "Start"
            elif step is history.iterations[-1]:
                action = "End"
            else:
                action = f"Step {number}"
            title = f"{action}: log-likelihood {-step.loss:.3f}"
            model = Components.of(step.mixture)
            snapshots.append(
                Snapshot(title, model.label(rows), model.centres, every, None, model.covariances)
            )
        return snapshots


@dataclass(frozen=True)
class TableMixture(Method[EMFit[Components]]):
    """A mixture of a table's measurements, with the covariance type that suits them."""

    k: int
    seed: int = 0
    discrete: tuple[int, ...] = ()  # flags and dummies, on which a Gaussian would collapse

    @classmethod
    def from_options(
        cls, options: FitOptions, source: Source, context: FitContext
    ) -> Method[EMFit[Components]]:
        return cls(options.k or 1, options.seed, context.discrete)

    def _subspace(self, source: Source) -> Subspace:
        columns = np.setdiff1d(np.arange(source.n_columns), self.discrete)
        if not len(columns):
            raise InputError("A Gaussian mixture needs columns of numbers, not only categories.")
        return Subspace(source.n_columns, columns)

    def _sample(self, source: Source, size: int) -> Array:
        return plain_sample(source, size, np.random.default_rng(self.seed))

    def measurements(self, source: Source) -> Source:
        """Return the rows without their discrete columns; a sample, if they are not in memory."""
        if not self.discrete:
            return source
        subspace = self._subspace(source)
        if isinstance(source, MemorySource):
            weights = source.weights if len(source.weights) else None
            return MemorySource(subspace(source.rows), weights, k=64)
        size = source.spare_bytes // (32 * source.n_columns)
        return MemorySource(subspace(self._sample(source, size)), k=64)

    def fit(self, source: Source, progress: Progress = SILENT) -> EMFit[Components]:
        sample = MemorySource(self._subspace(source)(self._sample(source, _TYPE_ROWS)))
        kind = best_covariance_type(sample, min(self.k, sample.n_rows), self.seed)
        method = MixtureMethod(self.k, kind, seed=self.seed, measure=False)
        return self.with_all_columns(source, method.fit(self.measurements(source), progress))

    def with_all_columns(self, source: Source, tried: EMFit[Components]) -> EMFit[Components]:
        """Extend a fit of the measurements to rows that have the discrete columns too."""
        if not self.discrete:
            return tried
        model = tried.model
        subspace = self._subspace(source)
        means = np.tile(self._sample(source, _TYPE_ROWS).mean(axis=0), (model.n_clusters, 1))
        means[:, subspace.columns] = model.means
        model = replace(model, means=means, subspace=subspace)
        return replace(tried, model=model, notes=(DiscreteColumnsLeftOut(),))

    def from_plain_start(self, source: MemorySource, seeding: str) -> Method[EMFit[Components]]:
        seeding = _PLAIN_SEEDINGS.get(seeding, seeding)
        return MixtureMethod(
            self.k, seeding=seeding, max_iter=_PLAIN_MAX_ITER, tol=_PLAIN_TOL, seed=self.seed
        )


def best_covariance_type(rows: Source, k: int, seed: int) -> str:
    """Return the type with the lowest BIC, among those that the rows can afford."""
    # A matrix needs more rows than columns, and a pass costs the square of the columns.
    columns = rows.n_columns
    if columns <= 3:
        kinds = ["full"]
    elif columns > _MOST_CORRELATED:
        kinds = ["diag"]
    else:
        least_rows = {"full": k * (columns + 1), "diag": 0, "tied": columns + k}
        kinds = [kind for kind, least in least_rows.items() if rows.n_rows >= least]
    runs = (run_em(rows, MixtureMethod(k, kind, starts=2, seed=seed)) for kind in kinds)
    return min(runs, key=lambda run: run.bic).mixture.covariance_type


def fit_of(run: EMRun, source: Source) -> EMFit[Components]:
    return EMFit(
        Components.of(run.mixture),
        source.n_rows,
        iterations=run.iterations,
        converged=run.converged,
        losses=tuple(-value for value in run.log_likelihoods),
    )
