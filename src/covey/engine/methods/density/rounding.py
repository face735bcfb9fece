"""Density in rounded data, such as ratings, where each common pattern of values is a spike.

The copies of each value are scattered over the interval that rounds to it (jitter). The method
fits those rows, and equal rows then take the label that most of their copies were given.
"""

from dataclasses import dataclass, replace

import numpy as np

from covey.engine.arrays import Array
from covey.engine.methods.density.defaults import MIN_SAMPLES
from covey.engine.methods.model import NOISE
from covey.engine.methods.nearest_row import NearestRow
from covey.engine.neighbours.graph import nearest_among
from covey.engine.sources.distinct_rows import find_distinct_rows, positions_along_a_line
from covey.engine.sources.memory import MemorySource
from covey.engine.stats.numbering import consecutive_labels
from covey.engine.stats.ties import distinct_counts, spread_ties

_PROBES = 256  # rows on which the distance to neighbours is measured
_CROWDED = 0.25  # The most crowded rows, this share of them, show whether a step is felt.
# In standard deviations. A flag's step is at least this, and so is that of a count that is nearly
# always 0. Such a step is a real gap, and jitter over it would drown the other columns.
_WIDEST_STEP = 2 * (1 - 1e-9)


def rounding_steps(rows: Array) -> Array:
    """Return each column's step, or 0 unless it is wider than the distance between neighbours."""
    counts, steps = distinct_counts(rows), np.zeros(rows.shape[1])
    only_flags = counts.max() == 2 and np.count_nonzero(counts == 2) > 2
    for at in np.flatnonzero((counts > 1) & (counts * MIN_SAMPLES <= len(rows))):
        column = rows[:, at].astype(np.float64)
        step = np.median(np.diff(np.unique(column)))
        if only_flags or step < _WIDEST_STEP * column.std():
            steps[at] = step
    if not steps.any():
        return steps
    along = positions_along_a_line(rows).argsort()
    probes = rows[along[:: 1 + len(rows) // _PROBES]]
    core_distances = nearest_among(rows, probes, MIN_SAMPLES).distances[:, -1]
    return np.where(steps > np.quantile(core_distances, _CROWDED), steps, 0)


@dataclass(frozen=True)
class Jittered:
    """Rows with their rounding undone, in an order that follows from their values."""

    source: MemorySource
    originals: Array  # (m, d) the distinct rows as they were given
    owners: Array  # (n,) which of those each jittered row is a copy of

    @classmethod
    def of(cls, source: MemorySource) -> "Jittered | None":
        """Return None if no column is rounded coarsely enough to matter."""
        weighted = bool(len(source.weights))
        coarse = rounding_steps(source.rows[source.weights > 0] if weighted else source.rows) > 0
        if not coarse.any():
            return None
        distinct = find_distinct_rows(source)
        owners = np.sort(distinct.owners)
        rows = distinct.rows[owners]
        rows[:, coarse] = spread_ties(rows[:, coarse], flags=True)
        weights = (distinct.weights / np.bincount(owners))[owners] if weighted else None
        return cls(MemorySource(rows, weights), distinct.rows, owners)

    def model_of_originals(self, model: NearestRow, originals: Array) -> NearestRow:
        """Turn a model of the jittered rows into one of `originals`, as the metric sees them."""
        labels = _commonest(model.predict(self.source), self.owners)
        reach = None
        if model.reach is not None:
            farthest = np.zeros(model.n_clusters + 1)  # The last is for noise.
            np.maximum.at(farthest, model.labels, model.reach)
            reach = farthest[labels]
        # A cluster is gone if it won no vote.
        clustered = labels != NOISE
        labels[clustered] = consecutive_labels(labels[clustered])
        return replace(model, rows=originals, labels=labels, reach=reach)


def _commonest(labels: Array, owners: Array) -> Array:
    """Return the commonest label of each owner's rows. A cluster wins a tie with noise."""
    width = int(labels.max()) - NOISE + 1
    pairs, votes = np.unique(owners * width + (labels - NOISE), return_counts=True)
    voters, choices = np.divmod(pairs, width)
    order = np.lexsort((votes, voters))
    is_winner = np.append(np.diff(voters[order]) > 0, True)
    return (choices[order[is_winner]] + NOISE).astype(np.int32)
