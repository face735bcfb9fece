"""One pass over a log, for each id's counts, sums and extremes. Only those are held."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl
import pyarrow as pa

from covey.engine.arrays import Array
from covey.engine.sources.budget import Budget
from covey.tables.columns.encoders import Encoder
from covey.tables.columns.words import as_words, word_codes
from covey.tables.read.column_types import TypedBatch
from covey.tables.read.numbers import is_missing
from covey.tables.read.profiling import TableProfile
from covey.wording import option

# At its peak, regrouping holds the earlier tallies, as many new ones, and the result.
_COPIES = 4
_LEAST_CELLS = 2**22  # grouped at once, as few rows of a batch may share an id; a judgement
_COMBINING = {"sum": (np.add, 0), "min": (np.fmin, np.nan), "max": (np.fmax, np.nan)}
_DIGITS = 12  # of a sum that are kept: the rest depend on the order of the rows


@dataclass(frozen=True)
class ColumnTally:
    """Of one column, with an entry for each id. What an id has no value for is null."""

    counts: pl.Series  # of rows with a value
    lows: pl.Series
    highs: pl.Series
    sums: list[pl.Series]  # of each feature

    @property
    def means(self) -> list[pl.Series]:
        return [(sums / self.counts).fill_nan(None).round_sig_figs(_DIGITS) for sums in self.sums]

    def describes_ids(self, exceptions: float) -> bool:
        """Return whether it is the same in all of an id's rows, as a customer's country is.

        `exceptions` is the share of ids that it may vary in. Ids that have only the commonest
        value are not counted, or a rare flag would pass too.
        """
        lows, highs = (ends.filter(self.counts > 1) for ends in (self.lows, self.highs))
        if not len(lows):
            return False
        varies = lows != highs
        telling = varies | (lows != lows.mode().min())
        return int(varies.sum()) <= exceptions * int(telling.sum())


@dataclass(frozen=True)
class LogTally:
    """The ids are in the order that they first come in."""

    ids: pl.Series
    rows: pl.Series
    columns: dict[str, ColumnTally]
    words: dict[str, pl.Series]  # each id's first, for the columns of words


def _plain_ids(ids: pl.Series) -> pl.Series:
    """Return the ids without padding, and null where they are missing."""
    if ids.dtype == pl.String:
        return ids.str.strip_chars().set(is_missing(ids), None)
    return ids.fill_nan(None) if ids.dtype.is_float() else ids


def _combined(cells: pl.Series, groups: Array, count: int) -> pl.Series:
    """A column's name says how its entries combine. NumPy takes a third of Polars' time for it."""
    how = cells.name.split()[0]
    if how == "first":
        places = cells.is_not_null().arg_true().to_numpy()
        firsts = np.full(count, len(cells))
        np.minimum.at(firsts, groups[places], places)
        return cells.extend_constant(None, 1).gather(firsts)
    combine, start = _COMBINING[how]
    values = cells.to_numpy()
    combined = np.full(count, start, values.dtype)
    combine.at(combined, groups, values)
    return pl.Series(cells.name, combined)


def _grouped(tallies: list[pl.DataFrame]) -> pl.DataFrame:
    ids, *columns = pl.concat(tallies)
    encoded = ids.to_arrow(compat_level=pl.CompatLevel.oldest()).dictionary_encode("encode")
    groups = pl.Series(encoded.indices).to_numpy()
    distinct = pl.Series("id", encoded.dictionary)
    return pl.DataFrame([distinct, *(_combined(cells, groups, len(distinct)) for cells in columns)])


def _values(encoder: Encoder, features: Array, batch: TypedBatch) -> Array:
    """Return one number for each cell, which is the same only for the same cell."""
    if not encoder.one_hot:
        return features[:, 0]
    name = encoder.name
    codes = word_codes(batch.cells[name]) if name in batch.cells else batch.column(name)
    return np.where(np.isnan(features[:, 0]), np.nan, codes)


def _of_batch(
    key: str, encoders: list[Encoder], worded: list[str], batch: TypedBatch
) -> list[pl.DataFrame]:
    """Return a tally that has a row for each row of the batch."""
    ids = batch.cells[key]
    columns: dict[str, pl.Series | Array] = {
        "id": pl.Series(ids.dictionary_decode() if pa.types.is_dictionary(ids.type) else ids),
        "sum of rows": np.ones(len(batch), np.int64),
    }
    for at, encoder in enumerate(encoders):
        features = encoder.encode(batch).astype(np.float64, copy=False)
        values = _values(encoder, features, batch)
        columns[f"min {at}"] = columns[f"max {at}"] = values
        columns[f"sum {at}"] = np.isfinite(values).astype(np.int64)
        summed = np.where(np.isnan(features), 0, features).T.copy()
        columns |= {f"sum {at} {part}": own for part, own in enumerate(summed)}
    columns |= {f"first {at}": as_words(batch.cells[name]) for at, name in enumerate(worded)}
    return [pl.DataFrame(columns)]


def _merged(
    budget: Budget, earlier: list[pl.DataFrame], later: list[pl.DataFrame]
) -> list[pl.DataFrame]:
    """Regroup only once the later tallies outnumber the first, so that the work stays linear."""
    tallies = earlier + later
    least = _LEAST_CELLS // 4 if budget.cramped else _LEAST_CELLS
    if sum(map(len, tallies[1:])) < max(len(tallies[0]), least // tallies[0].width):
        return tallies
    whole = _grouped(tallies)
    size = int(whole.estimated_size())
    otherwise = f"leave columns out with {option('ignore')}"
    budget.require_room(_COPIES * size, f"Rolling up {len(whole):,} ids or more", otherwise)
    return [whole]


def _column_tally(whole: pl.DataFrame, at: int, width: int) -> ColumnTally:
    lows, highs = (whole[f"{end} {at}"].fill_nan(None) for end in ("min", "max"))
    # A refund should cancel its purchase exactly.
    rounding = (lows.clip(upper_bound=0).abs() * 10.0**-_DIGITS).fill_null(0)
    sums = (whole[f"sum {at} {part}"] for part in range(width))
    cleaned = [own.round_sig_figs(_DIGITS).set(own.abs() < rounding, 0) for own in sums]
    return ColumnTally(whole[f"sum {at}"], lows, highs, cleaned)


def tally_log(
    profile: TableProfile, key: str, encoders: Mapping[str, Encoder], worded: Mapping[str, str]
) -> LogTally:
    """Return the tallies, named by the mappings' keys. The values have this log's spelling."""
    profile.resources.progress.stage("Rolling up")
    names = [key, *(encoder.name for encoder in encoders.values()), *worded.values()]
    width = sum(len(encoder.features) + 3 for encoder in encoders.values())
    rows = profile.rows(list(dict.fromkeys(names)), max(width, 1))
    work = functools.partial(_of_batch, key, list(encoders.values()), list(worded.values()))
    tallies = rows.reduce(work, functools.partial(_merged, profile.resources.budget))
    whole = _grouped(tallies)
    ids = _plain_ids(whole["id"])
    if not ids.equals(whole["id"]):
        whole = _grouped([whole.with_columns(ids)])
    whole = whole.drop_nulls("id")
    return LogTally(
        whole["id"],
        whole["sum of rows"],
        {
            name: _column_tally(whole, at, len(encoder.features))
            for at, (name, encoder) in enumerate(encoders.items())
        },
        {name: whole[f"first {at}"] for at, name in enumerate(worded)},
    )
