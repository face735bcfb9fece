"""K-means with limits on size: an ordinary fit, and then Lloyd's algorithm within the limits."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from covey.engine.arrays import Array
from covey.engine.methods.base import Method, Snapshot, require_enough_rows
from covey.engine.methods.centres import CentreFit
from covey.engine.methods.kmeans.method import KMeansMethod
from covey.engine.methods.options import FitContext, FitOptions
from covey.engine.methods.size_limits.crowding import uncrowded_centres
from covey.engine.methods.size_limits.lloyd import Limits
from covey.engine.methods.size_limits.model import PricedCentres
from covey.engine.methods.size_limits.swapping import best_after_swaps
from covey.engine.progress import SILENT, Iteration, Progress
from covey.engine.sources.bad_values import require_usable
from covey.engine.sources.base import Block, Collect, Source
from covey.engine.sources.budget import machine_memory
from covey.engine.sources.memory import MemorySource, row_work
from covey.engine.sources.sparse import stacked
from covey.engine.sources.sphere import at_unit_length
from covey.errors import InputError
from covey.wording import counted, option

_BYTES_PER_ROW = 600  # for its shortlist, its place in the auction, and passing copies
# Judgements: there are as many trials as could each make one pass within this much work.
_TRIALS_WORK = 2**29
_MOST_TRIALS = 16
_FAST_TOL_FACTOR = 10  # a judgement, for the fast effort


@dataclass(frozen=True)
class SizeLimitedMethod(Method[CentreFit]):
    """The limits count rows, whatever their weights. No cluster is left empty."""

    kmeans: KMeansMethod  # gives the start, the metric, the effort and the rule for stopping
    size_min: int | None = None
    size_max: int | None = None

    model_type = PricedCentres

    @classmethod
    def from_options(cls, options: FitOptions, source: Source, context: FitContext) -> Self:
        """The limits are left open, since the options' least size may be a share of the weight."""
        return cls(KMeansMethod.from_options(options, source, replace(context, resume=None)))

    def fit(self, source: Source, progress: Progress = SILENT) -> CentreFit:
        kmeans = self.kmeans
        limits = self._limits(source.n_rows)
        source = _held(source, kmeans.k)
        plain = replace(kmeans, with_labels=True).fit(source, progress)
        centres = plain.model.centres
        assert plain.labels is not None
        if limits.allow(np.bincount(plain.labels, minlength=kmeans.k)):
            model = PricedCentres(centres, kmeans.metric, prices=np.zeros(kmeans.k))
            return replace(plain, model=model)

        progress.stage("Meeting the limits on size")
        if kmeans.metric == "cosine":
            source = source.with_rows(at_unit_length(source.rows)[0])
            source.spherical = True
        trials = self._trials(source)
        if not trials:  # Swaps move centres to the crowded rows too.
            centres = uncrowded_centres(source, kmeans, plain.partition, limits.size_max)
        history = list(plain.history)

        def report(iteration: Iteration) -> None:
            progress.iteration(iteration)
            if kmeans.keep_history:
                history.append(iteration)

        generator = np.random.default_rng(kmeans.seed)
        run = best_after_swaps(source, centres, limits, trials, generator)
        run.iterations = 0
        tol = kmeans.tol if kmeans.effort.finishes else kmeans.tol * _FAST_TOL_FACTOR
        converged = run.finish(tol, kmeans.max_iter, report)

        weights = source.weights if len(source.weights) else np.ones(source.n_rows)
        partition = replace(
            plain.partition,
            centres=run.centres,
            loss=run.loss,
            within=np.bincount(run.labels, run.errors, kmeans.k),
            weights=np.bincount(run.labels, weights, kmeans.k),
            counts=np.bincount(run.labels, minlength=kmeans.k),
            labels=run.labels,
            trained_rows=source.n_rows,
            iterations=run.iterations,
            converged=converged,
        )
        model = PricedCentres(run.centres, kmeans.metric, prices=run.separated_prices())
        return CentreFit(
            model, source.n_rows, run.labels, partition=partition, history=tuple(history)
        )

    def _limits(self, n_rows: int) -> Limits:
        k = self.kmeans.k
        require_enough_rows(n_rows, k)
        size_min = self.size_min or 1
        size_max = self.size_max or n_rows
        clusters = counted(k, "cluster")
        if size_min * k > n_rows:
            raise InputError(
                f"{n_rows:,} rows are too few for {clusters} with {option('size_min', size_min)}. "
                f"It can be at most {n_rows // k}."
            )
        if size_max * k < n_rows:
            raise InputError(
                f"{n_rows:,} rows are too many for {clusters} with {option('size_max', size_max)}. "
                f"It must be at least {-(-n_rows // k)}."
            )
        return Limits(size_min, min(size_max, n_rows))

    def _trials(self, source: Source) -> int:
        """Return how many times centres may be swapped."""
        if not (self.kmeans.effort.finishes and isinstance(self.kmeans.start, str)):
            return 0
        work = source.n_rows * row_work(source.row_length, self.kmeans.k)
        return min(_TRIALS_WORK // work, _MOST_TRIALS)

    def snapshots(self, source: MemorySource, fit: CentreFit, rows: Array) -> list[Snapshot]:
        raise InputError("The steps of k-means are drawn only without size_min and size_max.")


class _Gather(Collect[tuple[Any, Array]]):
    def visit(self, block: Block) -> list[tuple[Any, Array]]:
        require_usable(block)
        return [(block.rows.copy(), block.weights)]  # A reader may use its buffer again.


def _held(source: Source, k: int) -> MemorySource:
    """Return all rows in memory, since where one row goes depends on all the others."""
    if isinstance(source, MemorySource):
        return source
    # The blocks and the array that joins them are held together for a moment.
    needed = source.n_rows * (2 * source.n_columns * source.dtype.itemsize + _BYTES_PER_ROW)
    room = min(source.room, machine_memory())
    if needed > room:
        raise InputError(
            f"Limits on size need all rows in memory. These need about {needed / 1e6:,.0f}MB, "
            f"and there is room for {room / 1e6:,.0f}MB. Allow more memory, or fit a sample."
        )
    rows, weights = map(stacked, zip(*source.apply(_Gather()), strict=True))
    return MemorySource(rows, weights if len(weights) else None, k)
