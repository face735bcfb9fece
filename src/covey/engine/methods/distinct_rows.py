"""Equal rows taken as one, so that they cannot be given different labels."""

from dataclasses import dataclass

import numpy as np

from covey.engine.arrays import Array
from covey.engine.sources.memory import MemorySource


@dataclass(frozen=True)
class DistinctRows:
    """What is fitted on these is the same whether rows were shuffled, repeated or weighted.

    Rows of weight 0 are left out, and the others are numbered without them.
    """

    rows: Array  # (m, d) the distinct rows, in dictionary order
    weights: Array  # (m,) of all their copies together
    firsts: Array  # (m,) the number of each one's first copy
    owners: Array  # (n,) which of them each row is a copy of
    complete: bool  # whether no row was left out

    def labels_of_all(self, labels: Array) -> Array | None:
        """From those of the distinct rows. None if some rows are still to be labelled."""
        return labels[self.owners] if self.complete else None


def find_distinct_rows(source: MemorySource) -> DistinctRows:
    rows, weights = source.rows, source.weights if len(source.weights) else np.ones(source.n_rows)
    if not weights.all():
        rows, weights = rows[weights > 0], weights[weights > 0]
    order, is_first = _sorted_runs(rows)
    firsts, owners = order[is_first], np.empty(len(rows), np.intp)
    owners[order] = is_first.cumsum() - 1
    complete = len(rows) == source.n_rows
    return DistinctRows(rows[firsts], np.bincount(owners, weights), firsts, owners, complete)


def _sorted_runs(rows: Array) -> tuple[Array, Array]:
    """The rows' stable dictionary order, and where in it each run of equal rows starts.

    Each column is read only for the rows that earlier ones left tied.
    """
    order, tied = np.arange(len(rows)), np.arange(len(rows))
    is_first = order == 0
    for column in rows.T:
        values, starts = column[order[tied]], is_first[tied]
        if ((values[1:] != values[:-1]) & ~starts[1:]).any():
            within = np.lexsort((values, starts.cumsum()))
            order[tied], values = order[tied[within]], values[within]
            starts[1:] |= values[1:] != values[:-1]
            is_first[tied] = starts
            tied = tied[~(starts & np.append(starts[1:], True))]
        if not len(tied):
            break
    return order, is_first
