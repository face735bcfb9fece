"""A bandwidth from the distances between rows: the mean distance to a quantile of neighbours."""

import numpy as np
from scipy.spatial import KDTree

from covey.engine.arrays import Array
from covey.engine.neighbours.nearest_centre import distance_table
from covey.engine.sources.bad_values import require_all_usable
from covey.engine.sources.memory import MemorySource
from covey.engine.sources.sampling import draw_sample
from covey.engine.sources.threads import in_pieces

# Judgements, with which a sampled estimate is within about 1% of the exact one.
_EXACT_ROWS = 12_000
_SAMPLED_ROWS = 4096  # whose distances are averaged, beyond that
_LEAST_NEIGHBOURS = 256  # among the sample that those distances are taken to
# Judgements of cost. Up to these, a k-d tree is quicker than sorting out all distances.
_FEW_NEIGHBOURS, _FEW_COLUMNS = 64, 8
_DISTANCES_AT_ONCE, _LEAST_ROWS_AT_ONCE = 2**20, 32


def _distances_to_neighbour(rows: Array, others: Array, rank: int) -> Array:
    """From each of `rows` to the `rank`th nearest of `others`."""
    if rank <= _FEW_NEIGHBOURS and rows.shape[1] <= _FEW_COLUMNS:
        return KDTree(others).query(rows, [rank])[0][:, 0]

    def measure(piece: slice) -> Array:
        table = distance_table(MemorySource(rows[piece]), others)
        table.partition(rank - 1)
        return table[:, rank - 1].astype(np.float64)

    size = max(_LEAST_ROWS_AT_ONCE, _DISTANCES_AT_ONCE // len(others))
    return np.concatenate(in_pieces(measure, len(rows), size))


def quantile_bandwidth(rows: Array, quantile: float, generator: np.random.Generator) -> float:
    source = MemorySource(rows)
    require_all_usable(source)
    queries = others = source.rows
    if len(rows) > _EXACT_ROWS:
        queries = others[generator.choice(len(rows), _SAMPLED_ROWS, replace=False)]
        enough = max(_EXACT_ROWS, _LEAST_NEIGHBOURS / max(quantile, 1 / len(rows)))
        if enough < len(rows):
            others = others[generator.choice(len(rows), int(enough), replace=False)]
    rank = max(1, int(len(others) * quantile))
    bandwidth = float(_distances_to_neighbour(queries, others, rank).mean())
    if bandwidth > 0:
        return bandwidth
    # Those neighbours are all copies. Half the way to the next value keeps the values apart.
    distinct = draw_sample(source, source.n_rows, 1, generator, favour_far=False).rows
    if len(distinct) == 1:
        return 1.0
    queries = distinct[:: 1 + len(distinct) // _SAMPLED_ROWS]
    return float(_distances_to_neighbour(queries, distinct, 2).mean() / 2)
