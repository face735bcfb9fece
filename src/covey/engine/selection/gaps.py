"""Whether the rows thin out between groups of any shape."""

from collections.abc import Iterator

import numpy as np

from covey.engine.arrays import Array
from covey.engine.selection import constants
from covey.engine.selection.sample import Sample, SamplePoints
from covey.engine.stats.valleys import valley_between


def _valley(left: Array, right: Array, contact: Array) -> float:
    """No one line crosses the gap between curved groups, so ever nearer rows are tried too."""
    sides = [rows[np.square(rows - contact).sum(axis=1).argsort()] for rows in (left, right)]
    clearest, count = 0.0, max(map(len, sides))
    while clearest < constants.CERTAIN and (not clearest or count > constants.CERTAIN**2):
        clearest = max(clearest, valley_between(sides[0][:count], sides[1][:count])[0], 1e-9)
        count //= 2
    return clearest


def _valleys(points: SamplePoints, labels: Array) -> Iterator[float]:
    """For each group, the valley to the one that it touches most, in standard errors.

    It is infinite if no row has a neighbour on the other side. Negative labels are noise.
    """
    from scipy.sparse import csr_array  # Slow to import, and most commands judge no groups.

    k, of_point = int(labels.max()) + 1, points.per_point(labels)
    edges = points.graph.tocoo()
    starts, ends = of_point[edges.row], of_point[edges.col]
    crossing = (starts != ends) & (starts >= 0) & (ends >= 0)
    starts, ends, inner = starts[crossing], ends[crossing], edges.row[crossing]
    links = csr_array((edges.data[crossing], (starts, ends)), shape=(k, k))
    closest, touches = links.argmax(axis=1), links.sum(axis=1) > 0
    known: dict[tuple[int, ...], float] = {}
    for group in range(k):
        pair = one, other = tuple(sorted((group, int(closest[group]))))
        if touches[group] and pair not in known:
            border = points.distinct[inner[(starts == one) & (ends == other)]]
            contact = border[np.square(border - border.mean(axis=0)).sum(axis=1).argmin()]
            known[pair] = _valley(points.rows[labels == one], points.rows[labels == other], contact)
        yield known[pair] if touches[group] else np.inf


def group_valleys(sample: Sample, labels: Array) -> Iterator[float]:
    """For each group, in the measurements. One that is too small to tell from strays has none.

    They come one at a time, since a caller may need to see only one that is shallow.
    """
    sizes, points = np.bincount(labels[labels >= 0]), sample.measurements
    if points is None or np.count_nonzero(sizes) < 2 or len(points.distinct) < 2:
        return iter(np.zeros(len(sizes)))
    pairs = zip(sizes, _valleys(points, labels), strict=True)
    return (valley if size >= constants.ROWS_PER_GROUP else 0.0 for size, valley in pairs)


def are_parted(labels: Array, clearness: Array) -> bool:
    """Whether most rows are in groups that a clear valley sets apart."""
    sizes = np.bincount(labels[labels >= 0])
    return bool(sizes @ (clearness >= constants.CERTAIN) >= constants.SAME * sizes.sum())
