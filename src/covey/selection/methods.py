"""Every method behind one call, for callers that name it in words."""

from dataclasses import dataclass, replace

import numpy as np

from covey.algorithms.efforts import EFFORTS
from covey.algorithms.kmeans import Settings, fit_kmeans
from covey.algorithms.lloyd import Iteration, Partition
from covey.algorithms.minibatch import minibatch_effort
from covey.algorithms.progress import SILENT, Progress
from covey.kernels.tiles import Array
from covey.selection.choice import Choice
from covey.selection.models import Model, NearestCentre
from covey.selection.stability import Stability, bootstrap_stability
from covey.sources.base import Source
from covey.sources.memory import MemorySource, row_work


@dataclass(frozen=True)
class Method:
    name: str | None = None
    k: int | None = None
    metric: str | None = None
    bandwidth: float | None = None
    kernel: str | None = None
    effort: str = "balanced"
    seed: int = 0
    k_max: int | None = None
    discrete: tuple[int, ...] = ()  # the positions of flags and dummies


@dataclass(frozen=True)
class Grouping:
    model: Model
    method: str
    counts: Array  # rows in each cluster
    verdict: str | None = None
    runner_up: int | None = None
    choice: Choice | None = None
    notes: tuple[str, ...] = ()
    partition: Partition | None = None  # of k-means


def find_groups(
    source: Source,
    method: Method,
    progress: Progress = SILENT,
    resume: Iteration | None = None,
    with_evidence: bool = False,
) -> Grouping:
    k = method.k or 3
    effort = minibatch_effort() if method.name == "mini-batch" else EFFORTS[method.effort]
    # On a small table restarts take no time that anyone would notice.
    restarts = 10 if source.n_rows * row_work(source.n_columns, k) < 2**26 else 1
    settings = Settings(
        k, restarts=restarts, effort=effort, seed=method.seed, with_labels=False, resume=resume
    )
    result = fit_kmeans(source, settings, progress)
    fit, notes = result.partition, []
    if result.trained_rows < source.n_rows:
        notes.append(f"The centres come from a sample of {result.trained_rows:,} rows.")
    name = method.name or "k-means"
    return Grouping(NearestCentre(fit.centres), name, fit.counts, notes=(*notes,), partition=fit)


def grouping_stability(rows: Array, grouping: Grouping, method: Method) -> Stability:
    k = grouping.model.n_clusters

    def refit(counts: Array, seed: int) -> Array:
        again = replace(method, k=k, seed=seed)
        return find_groups(MemorySource(rows, counts.astype(np.float64), k), again).model.label(
            rows
        )

    return bootstrap_stability(grouping.model.label(rows), k, refit, 20, method.seed)
