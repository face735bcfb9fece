"""From a candidate's labels on the sample to a model for all rows, which holds only summaries."""

import numpy as np

from covey.engine.arrays import Array
from covey.engine.methods.centres import NearestCentre
from covey.engine.methods.mixture.model import Components, Subspace
from covey.engine.methods.model import Model
from covey.engine.methods.prototypes import Prototypes
from covey.engine.selection import constants
from covey.engine.selection.families import Candidate, numbered
from covey.engine.selection.joining import only_components
from covey.engine.selection.sample import Sample
from covey.engine.sources.sphere import unit_centres
from covey.engine.stats.moments import Moments
from covey.engine.stats.numbering import ranks_by_size
from covey.engine.stats.projection import Projection


def _cells(rows: Array, labels: Array) -> Array:
    """Parts of the groups, as few as will do for the nearest part's mean to give a row's group.

    Parts that hold a misplaced row, or that drew it, are halved along their widest dimension.
    """
    cells, tried = labels, []
    while True:
        moments = Moments.of(rows, cells, count := int(cells.max()) + 1)
        groups = np.empty(count, np.intp)
        groups[cells] = labels
        nearest = NearestCentre(moments.means).label(rows)
        wrong = groups[nearest] != labels
        tried.append((float(wrong.mean()), cells))
        widest = moments.squares.argmax(axis=1)[cells]
        upper = rows[np.arange(len(rows)), widest] > moments.means[cells, widest]
        halves = np.bincount(2 * cells + upper, minlength=2 * count).reshape(count, 2)
        halved = np.isin(np.arange(count), [cells[wrong], nearest[wrong]])
        halved &= 2 * halves.min(axis=1) >= constants.ROWS_PER_GROUP
        if tried[-1][0] <= constants.NEGLIGIBLE / 2 or not halved.any():
            enough = min(share for share, _ in tried) + constants.NEGLIGIBLE
            return next(cells for share, cells in tried if share <= enough)
        cells = numbered(2 * cells + (upper & halved[cells]))


def _means(sample: Sample, labels: Array) -> Array:
    of = Moments.of if isinstance(sample.rows, np.ndarray) else Moments.of_sparse
    means = of(sample.rows, labels, int(labels.max()) + 1).means
    return unit_centres(means) if sample.metric == "cosine" else means


def summarise(sample: Sample, labels: Array, candidate: Candidate | None = None) -> Model:
    """Clusters are numbered from the largest."""
    ranks = ranks_by_size(labels)
    means = _means(sample, ranks[labels])
    plain = isinstance(sample.rows, np.ndarray) and sample.metric == "euclidean"
    if plain and candidate and candidate.mixture:
        mixture, clusters = candidate.mixture
        width, axes = means.shape[1], sample.projection.axes[:, : mixture.means.shape[1]]
        subspace = Subspace(width, np.arange(width), Projection(sample.projection.origin, axes))
        used = clusters >= 0
        return Components(only_components(mixture, used), ranks[clusters[used]], means, subspace)
    cells = _cells(sample.points.rows, labels)
    clusters = np.empty(cells.max() + 1, np.intp)
    clusters[cells] = ranks[labels]
    return Prototypes(_means(sample, cells), clusters, means, sample.metric)
