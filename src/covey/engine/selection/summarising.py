"""From a candidate's labels on the sample to a model for all rows, which holds only summaries."""

import numpy as np

from covey.engine.arrays import Array
from covey.engine.methods.candidates import MixtureGroups, numbered
from covey.engine.methods.centres import NearestCentre
from covey.engine.methods.mixture.model import Components, Subspace
from covey.engine.methods.model import Model
from covey.engine.methods.prototypes import Prototypes
from covey.engine.selection.joining import only_components
from covey.engine.selection.sample import Sample
from covey.engine.selection.settings import SETTINGS
from covey.engine.sources.sphere import unit_centres
from covey.engine.stats.moments import Moments
from covey.engine.stats.numbering import ranks_by_size
from covey.engine.stats.projection import Projection

_MISPLACED = 0.01  # the share of the rows that a simpler model may label otherwise


def _parts(rows: Array, labels: Array) -> Array:
    """Cut the groups into as few parts as will do for the nearest part's mean to label a row.

    Parts that hold a misplaced row, or that drew it, are halved along their widest dimension.
    """
    parts = labels
    tried = []
    while True:
        count = int(parts.max()) + 1
        moments = Moments.of(rows, parts, count)
        groups = np.empty(count, np.intp)
        groups[parts] = labels
        nearest = NearestCentre(moments.means).label(rows)
        wrong = groups[nearest] != labels
        tried.append((float(wrong.mean()), parts))

        widest = moments.squares.argmax(axis=1)[parts]
        upper = rows[np.arange(len(rows)), widest] > moments.means[parts, widest]
        halves = np.bincount(2 * parts + upper, minlength=2 * count).reshape(count, 2)
        halved = np.isin(np.arange(count), [parts[wrong], nearest[wrong]])
        halved &= 2 * halves.min(axis=1) >= SETTINGS.smallest_group
        if wrong.mean() <= _MISPLACED / 2 or not halved.any():
            enough = min(share for share, _ in tried) + _MISPLACED
            return next(parts for share, parts in tried if share <= enough)
        parts = numbered(2 * parts + (upper & halved[parts]))


def _means(sample: Sample, labels: Array) -> Array:
    of = Moments.of if isinstance(sample.rows, np.ndarray) else Moments.of_sparse
    means = of(sample.rows, labels, int(labels.max()) + 1).means
    return unit_centres(means) if sample.metric == "cosine" else means


def summarise(sample: Sample, labels: Array, fitted: MixtureGroups | None = None) -> Model:
    """Return a model that gives these labels, with its clusters numbered from the largest."""
    ranks = ranks_by_size(labels)
    means = _means(sample, ranks[labels])
    if fitted and isinstance(sample.rows, np.ndarray) and sample.metric == "euclidean":
        width = means.shape[1]
        axes = sample.projection.axes[:, : fitted.mixture.means.shape[1]]
        subspace = Subspace(width, np.arange(width), Projection(sample.projection.origin, axes))
        used = fitted.groups >= 0
        mixture = only_components(fitted.mixture, used)
        return Components(mixture, ranks[fitted.groups[used]], means, subspace)

    parts = _parts(sample.points.rows, labels)
    clusters = np.empty(parts.max() + 1, np.intp)
    clusters[parts] = ranks[labels]
    return Prototypes(_means(sample, parts), clusters, means, sample.metric)
