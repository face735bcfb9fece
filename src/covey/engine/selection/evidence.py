"""The table of scores that is shown for a range of k. Each line scores the model for its k."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from covey.engine.methods.centres import CentreMethod
from covey.engine.methods.kmeans.method import KMeansMethod
from covey.engine.methods.model import Model
from covey.engine.methods.partition import Partition
from covey.engine.scores.dispersion import calinski_harabasz, variance_ratio
from covey.engine.scores.silhouettes import silhouettes
from covey.engine.selection.assessment import Assessment
from covey.engine.sources.base import Block, Source, Step
from covey.engine.sources.memory import MemorySource
from covey.engine.sources.sphere import under_metric
from covey.engine.stats.moments import Moments

SCORED_ROWS = 2048  # The silhouette takes the square of them.

Table = dict[str, list[float]]


def row_count(source: Source) -> float:
    """Return the total weight. If weights are fractions, a row with any counts as one row."""
    weights = source.weights if isinstance(source, MemorySource) else ()
    return max(source.total_weight, int(np.count_nonzero(weights)))


def _spherical_bic(fit: Partition, rows: float, columns: int) -> float:
    """Return the BIC of equal round Gaussians, one for each cluster (Pelleg and Moore, 2000)."""
    if fit.loss == 0:
        return math.nan
    weight = fit.weights.sum()
    shares = fit.weights[fit.weights > 0] / weight
    misfit = columns * (1 + math.log(2 * math.pi * fit.loss / weight / columns))
    entropy = -float(shares @ np.log(shares))
    return rows * (misfit + 2 * entropy) + len(shares) * (columns + 1) * math.log(rows)


def _common_columns(
    assessment: Assessment,
    models: Mapping[int, Model],
    losses: list[float],
    total: float,
    squared: bool,
) -> Table:
    """`total` is the loss of all rows as one cluster, and `squared` says that it is an SSE."""
    ks = list(models)
    rows = assessment.sample.rows[:SCORED_ROWS]
    labellings = [model.label(rows) for model in models.values()]
    scores = silhouettes(rows, labellings, models[ks[0]].metric).mean(axis=1)
    reference = assessment.null_models.loss_shares(max(ks))[np.subtract(ks, 1)]
    if not squared:
        # Distances shrink about as the roots of their squares.
        reference = np.sqrt(reference)
    own = np.maximum(np.divide(losses, total or 1), 1e-15)
    return {
        "k": list(ks),
        "sse": losses,
        "reference_sse": (reference * total).tolist(),
        "silhouette": np.where(np.equal(ks, 1), math.nan, scores).tolist(),
        "calinski_harabasz": [math.nan] * len(ks),
        "gap": np.log(reference / own).tolist(),
        "bic": [math.nan] * len(ks),
    }


def _variance_ratios(table: Table, total: float, n: float) -> list[float]:
    lines = zip(table["k"], table["sse"], strict=True)
    return [variance_ratio(total - sse, sse, n, int(k)) for k, sse in lines]


def score_partitions(
    assessment: Assessment, method: CentreMethod, partitions: Sequence[Partition], n: float
) -> Table:
    """Score partitions of `n` rows, for each k from 1, by the loss that their method minimises."""
    models = {k: method.model_of(partition) for k, partition in enumerate(partitions, 1)}
    losses = [partition.loss for partition in partitions]
    squared = isinstance(method, KMeansMethod)
    table = _common_columns(assessment, models, losses, losses[0], squared)
    rows = assessment.sample.rows[:SCORED_ROWS]
    if method.least_squares:
        table["calinski_harabasz"] = _variance_ratios(table, losses[0], n)
        table["bic"] = [_spherical_bic(partition, n, rows.shape[1]) for partition in partitions]
    else:  # The score grows with the rows, so that of a sample is scaled up.
        table["calinski_harabasz"] = [
            calinski_harabasz(rows, model.label(rows)) * (n - k) / max(len(rows) - k, 1)
            for k, model in models.items()
        ]
    return table


@dataclass
class _ClusterMoments(Step[list[Moments]]):
    models: list[Model]

    def visit(self, block: Block) -> list[Moments]:
        return [
            Moments.of(block.rows, model.label(block.rows), model.n_clusters, block.weights)
            for model in self.models
        ]

    def merge(self, earlier: list[Moments], later: list[Moments]) -> list[Moments]:
        return [one + other for one, other in zip(earlier, later, strict=True)]


def score_models(assessment: Assessment, source: Source, models: Mapping[int, Model]) -> Table:
    """Score models of any kind, in one pass. The loss is the SSE about each cluster's mean."""
    seen = under_metric(source, "cosine") if assessment.sample.metric == "cosine" else source
    moments = seen.apply(_ClusterMoments(list(models.values())))
    losses = [float(own.squares.sum()) for own in moments]
    total = float(moments[0].pooled().squares.sum())
    table = _common_columns(assessment, models, losses, total, squared=True)
    table["calinski_harabasz"] = _variance_ratios(table, total, row_count(source))
    return table
