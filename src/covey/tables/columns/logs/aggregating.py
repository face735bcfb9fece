"""The values of formulas such as count(distinct InvoiceNo), for each id of a log.

Such a formula needs all of an id's rows at once. If its columns do not fit in memory, the ids are
dealt into shares, and the log is read once for each share.
"""

import functools
import operator
from collections.abc import Sequence

import polars as pl

from covey.tables.columns.formulas.formula import ID, BoundFormula
from covey.tables.columns.logs.tally import DIGITS, plain_ids
from covey.tables.read.profiling import TableProfile
from covey.tables.read.segments import Segment

_CELL_BYTES = 64  # for a cell, its copies and Polars' hash tables; an estimate

_Rows = list[list[pl.DataFrame]]  # for each batch, the ids and the operands of each formula


def _rows_of_share(
    key: str, formulas: Sequence[BoundFormula], share: int, n_shares: int, segment: Segment
) -> _Rows:
    names = list(dict.fromkeys([key, *(name for each in formulas for name in each.columns)]))
    found = []
    for batch in filter(len, segment.batches(names)):
        ids = plain_ids(batch[key])
        is_wanted = ids.is_not_null() & (ids.hash() % n_shares == share)
        found.append([each.operands(batch, ids).filter(is_wanted) for each in formulas])
    return found


def _values_of_share(formulas: Sequence[BoundFormula], rows: _Rows) -> pl.DataFrame:
    ids = pl.concat(frames[0][ID] for frames in rows).unique(maintain_order=True)
    values = [
        formula.evaluate(pl.concat(frames[at] for frames in rows))
        for at, formula in enumerate(formulas)
    ]
    return pl.DataFrame([ids, *values])


def aggregate(
    profile: TableProfile, key: str, formulas: Sequence[BoundFormula], ids: pl.Series
) -> dict[str, pl.Series]:
    """Return each formula's values by its name, in the order of `ids`."""
    if not (formulas and len(ids)):
        return {}
    resources = profile.resources
    width = 1 + sum(len(each.columns) for each in formulas)
    n_shares = 1 + profile.n_rows * width * _CELL_BYTES // max(resources.budget.spare, 2**24)
    shares = []
    for share in range(n_shares):
        work = functools.partial(_rows_of_share, key, formulas, share, n_shares)
        rows = resources.reduce(work, profile.table.segments, operator.iadd)
        shares.append(_values_of_share(formulas, rows))
        del rows
    ordered = ids.to_frame(ID).join(pl.concat(shares), ID, "left", maintain_order="left")
    values = (ordered[each.formula.name] for each in formulas)
    # The last digits of a sum depend on the order of the rows.
    return {own.name: own.round_sig_figs(DIGITS) if own.dtype.is_float() else own for own in values}
