"""Cuts of Ward's tree for the automatic answer: as they are, and with their borders redrawn."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from covey.engine.arrays import Array
from covey.engine.methods.agglomerative.linkage import cuts, ward_linkage
from covey.engine.methods.candidates import Candidate, SamplePoints, Search, numbered
from covey.engine.sources.threads import side_by_side
from covey.engine.stats.moments import Moments

_ROUNDS = 3  # of discriminant analysis
_RIDGE = 0.01  # of the variance within groups, added to their covariance


def _tree(points: SamplePoints) -> Array:
    return ward_linkage(points.distinct, points.source.weights)


def _cuts(points: SamplePoints, counts: list[int]) -> list[Array]:
    return [labels[points.of_row] for labels in cuts(points.once(_tree), counts)]


def _cut(points: SamplePoints, k: int) -> Array:
    return _cuts(points, [k])[0]


def _redrawn(rows: Array, scatter: Array, labels: Array) -> Array:
    """Relabel by linear discriminant analysis (Fisher, 1936), trained again on its own labels.

    All groups share one covariance, so it can be learnt in all the dimensions.
    """
    for _ in range(_ROUNDS):
        labels = numbered(labels)
        moments = Moments.of(rows, labels, int(labels.max()) + 1)
        means = moments.means
        sizes = moments.counts[:, 0]
        within = (scatter - (means.T * sizes) @ means) / len(rows)
        # Groups of copies have no variance of their own. The points' is about 1.
        ridge = _RIDGE * (within.trace() + 1 / 100) / len(within)
        directions = np.linalg.solve(within + ridge * np.eye(len(within)), means.T)
        scores = rows @ directions
        scores += np.log(sizes) - (means * directions.T).sum(axis=1) / 2
        labels = scores.argmax(axis=1)
    return numbered(labels)


def _redrawn_cut(points: SamplePoints, k: int) -> Array:
    return _redrawn(points.rows, points.rows.T @ points.rows, _cut(points, k))


def ward_candidates(search: Search) -> Iterator[Candidate]:
    rows = search.points.rows
    scatter = rows.T @ rows
    all_cuts = _cuts(search.points, search.counts)
    all_redrawn = side_by_side(partial(_redrawn, rows, scatter), all_cuts)
    for k, labels, redrawn in zip(search.counts, all_cuts, all_redrawn, strict=True):
        yield Candidate(numbered(labels), partial(_cut, k=k))
        yield Candidate(redrawn, partial(_redrawn_cut, k=k), "discriminant")
