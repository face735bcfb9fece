"""The search for hundreds or thousands of centres, at a cost that hardly grows with their number.

The rows are first cut into a few cells. Each round then splits the clusters with the most error,
lets rows move to neighbouring clusters, and closes the clusters that are least useful. That is
breathing (Fritzke, 2020), but a row only ever meets a few dozen centres.
"""

from collections.abc import Iterator

import numpy as np

from covey.engine.arrays import Array
from covey.engine.methods.kmeans.centre_graph import centre_graph
from covey.engine.methods.kmeans.hartigan import MovableClusters
from covey.engine.sources.base import Source
from covey.engine.sources.memory import MemorySource
from covey.engine.sources.sampling import draw_sample

# These were chosen by measurement on SIFT and DAISY descriptors, with 1,000 to 16,384 centres.
_CENTRES_PER_CELL, _ROWS_PER_CELL = 32, 48
_MOST_PARTS = 128  # so that a stray row cannot draw all the centres to its cell
# A cluster's parts follow its error to this power, and otherwise its weight.
_ERROR_EXPONENT = 0.75
_FIRST_SURPLUS, _LAST_SURPLUS = 0.2, 0.04  # the share of k that a round adds and takes away
_SWEEPS_BEFORE_CLOSING = 2
_NEIGHBOURS, _COMPARED = 64, 1024  # of a centre, and the centres that they are chosen from
_BISECTIONS = 50
# Far rows hide behind farther ones. So rounds go on while one cluster's error is this many times
# the mean, and this share of the whole.
_UNEVEN, _WORTH_A_ROUND, _MOST_EXTRA_ROUNDS = 20, 0.02, 32
# From here it gave as low an SSE in less time, over 2 to 768 columns and 128 to 2,048 centres.
_FEWEST, _LEAST_WORK, _ALWAYS_MANY = 400, 2**25, 1000


def are_many(source: Source, k: int) -> bool:
    """Return whether this search does better than breathing among all the centres.

    On narrow rows, bounds keep breathing cheap up to a larger k.
    """
    wide = k >= _FEWEST and k * k * source.n_columns >= _LEAST_WORK
    return not source.sparse and (wide or k >= _ALWAYS_MANY)


def many_centres(rows: MemorySource, k: int, rounds: int, generator: np.random.Generator) -> Array:
    """Return (k, d) centres. Some are repeated if there are too few distinct rows."""
    cells = _cell_centres(rows, k // _CENTRES_PER_CELL, generator)
    clusters = MovableClusters(rows, cells)
    for surplus in _surpluses(clusters, rounds):
        _grow(clusters, k + int(k * surplus), k, generator)
        if len(clusters.means) < k:
            break
        neighbours = centre_graph(clusters.means, cells, clusters.scale, _NEIGHBOURS, _COMPARED)
        for _ in range(_SWEEPS_BEFORE_CLOSING):
            utilities = clusters.sweep(neighbours)
        clusters.close(_least_useful(utilities, neighbours, len(clusters.means) - k), neighbours)
    return clusters.means[np.arange(k) % len(clusters.means)]


def _surpluses(clusters: MovableClusters, rounds: int) -> Iterator[float]:
    """Yield for each round the share of centres to add and take away."""
    yield from np.geomspace(_FIRST_SURPLUS, _LAST_SURPLUS, rounds)
    for _ in range(_MOST_EXTRA_ROUNDS):
        errors = clusters.errors()
        if errors.max() <= max(_UNEVEN * errors.mean(), _WORTH_A_ROUND * errors.sum()):
            return
        yield _LAST_SURPLUS


def _cell_centres(rows: MemorySource, count: int, generator: np.random.Generator) -> Array:
    if count < 2:
        return np.median(rows.rows[:: 1 + rows.n_rows // 64], axis=0, keepdims=True)
    sample = draw_sample(rows, max(2048, _ROWS_PER_CELL * count), count, generator, favour_far=True)
    return many_centres(sample, count, 1, generator)


def _grow(
    clusters: MovableClusters, wanted: int, needed: int, generator: np.random.Generator
) -> None:
    """Split clusters towards the `wanted` number: once, and again if fewer than `needed` come."""
    while True:
        parts = _parts(clusters, wanted)
        if parts.max() == 1:
            return
        clusters.split(parts, generator)
        if parts.sum() >= needed:
            return


def _parts(clusters: MovableClusters, wanted: int) -> Array:
    """Return how many parts to cut each cluster into, for `wanted` in all or as many as can be."""
    claims = clusters.errors() ** _ERROR_EXPONENT * clusters.weights ** (1 - _ERROR_EXPONENT)
    most = np.where(claims > 0, np.clip(clusters.counts(), 1, _MOST_PARTS), 1)
    if most.sum() <= wanted:
        return most

    def at_price(price: float) -> Array:
        return np.clip(np.rint(claims / price), 1, most).astype(np.int64)

    low, high = claims[claims > 0].min() / _MOST_PARTS, claims.max()
    for _ in range(_BISECTIONS):
        middle = np.sqrt(low) * np.sqrt(high)
        if at_price(middle).sum() > wanted:
            low = middle
        else:
            high = middle
    # Clusters with equal claims cross the price together, so only some of them get their part.
    parts = at_price(high)
    tied = np.flatnonzero(at_price(low) > parts)
    parts[tied[: wanted - parts.sum()]] += 1
    return parts


def _least_useful(utilities: Array, neighbours: Array, count: int) -> Array:
    """Two close centres both look useless, so closing one protects its nearest neighbour."""
    nearest = neighbours[:, 0].tolist()
    protected = set()
    closed: list[int] = []
    for label in utilities.argsort(kind="stable").tolist():
        if len(closed) == count:
            break
        if label not in protected:
            closed.append(label)
            protected.add(nearest[label])
    return np.array(closed, np.intp)
