"""One pass over a log, for each id's counts, sums and extremes. Only those are held."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
import pyarrow as pa

from covey.engine.arrays import Array
from covey.engine.sources.budget import Budget
from covey.tables.columns.encoders import Encoder
from covey.tables.columns.words import as_words, word_codes
from covey.tables.read.arrow import as_arrow
from covey.tables.read.column_types import TypedBatch
from covey.tables.read.numbers import is_missing
from covey.tables.read.profiling import TableProfile
from covey.wording import option

# At its peak, regrouping holds the earlier tallies, as many new ones, and the result.
_COPIES = 4
_LEAST_CELLS = 2**22  # grouped at once, as few rows of a batch may share an id; a judgement
_COMBINING = {"sum": (np.add, 0), "min": (np.fmin, np.nan), "max": (np.fmax, np.nan)}
DIGITS = 12  # of a sum that are kept: the rest depend on the order of the rows


@dataclass(frozen=True)
class ColumnTally:
    """Of one column, with an entry for each id. What an id has no value for is null."""

    counts: pl.Series  # of rows with a value
    lows: pl.Series
    highs: pl.Series
    sums: list[pl.Series]  # of each feature
    # Of dates: the first and the last that are neither astray nor a refund's.
    period: tuple[pl.Series, pl.Series] | None = None
    strays: int = 0  # dates, in the whole log

    @property
    def means(self) -> list[pl.Series]:
        return [(sums / self.counts).fill_nan(None).round_sig_figs(DIGITS) for sums in self.sums]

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
    refunds: pl.Series  # how many of the rows are
    columns: dict[str, ColumnTally]
    words: dict[str, pl.Series]  # each id's first, for the columns of words


@dataclass(frozen=True)
class Tallied:
    """What is tallied. The mappings' keys name the tallies. All else has this log's spelling."""

    key: str
    encoders: Mapping[str, Encoder]
    worded: Mapping[str, str]
    fences: Mapping[str, tuple[float, float]]  # for each column of dates
    refunds: Encoder | None

    @property
    def columns(self) -> list[str]:
        encoders = filter(None, [*self.encoders.values(), self.refunds])
        names = [self.key, *(encoder.name for encoder in encoders), *self.worded.values()]
        return list(dict.fromkeys(names))


@dataclass(frozen=True)
class _Entries:
    """Tallies in which an id may have several entries. Batches are never copied end to end."""

    ids: pa.Array
    numbers: dict[str, Array]  # A name's first word says how the entries of one id combine.
    words: list[pl.Series]  # of which each id keeps its first

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def width(self) -> int:
        return 1 + len(self.numbers) + len(self.words)

    @property
    def nbytes(self) -> int:
        in_numbers = sum(values.nbytes for values in self.numbers.values())
        in_words = sum(int(cells.estimated_size()) for cells in self.words)
        return self.ids.nbytes + in_numbers + in_words


def _ids(cells: pa.Array) -> pa.Array:
    return cells.dictionary_decode() if pa.types.is_dictionary(cells.type) else cells


def plain_ids(cells: pa.Array | pl.Series) -> pl.Series:
    """Return the ids without padding, and null where they are missing."""
    ids = cells if isinstance(cells, pl.Series) else pl.Series(_ids(cells))
    if ids.dtype == pl.String:
        return ids.str.strip_chars().set(is_missing(ids), None)
    return ids.fill_nan(None) if ids.dtype.is_float() else ids


def _combined(tallies: list[_Entries], groups: list[Array], count: int, name: str) -> Array:
    """Return one of the numbers for each id. NumPy takes a third of Polars' time for it."""
    combine, start = _COMBINING[name.split()[0]]
    kind = np.float64 if tallies[0].numbers[name].dtype.kind == "f" else np.int64
    combined = np.full(count, start, kind)
    for tally, own in zip(tallies, groups, strict=True):
        combine.at(combined, own, tally.numbers[name].astype(kind, copy=False))
    return combined


def _firsts(cells: pl.Series, groups: Array, count: int) -> pl.Series:
    places = np.flatnonzero(cells.is_not_null().to_numpy())
    firsts = np.full(count, len(cells))
    np.minimum.at(firsts, groups[places], places)
    return cells.extend_constant(None, 1).gather(firsts)


def _grouped(tallies: list[_Entries]) -> _Entries:
    """Return one entry for each id."""
    encoded = pa.concat_arrays([tally.ids for tally in tallies]).dictionary_encode("encode")
    groups = pl.Series(encoded.indices).to_numpy().astype(np.intp)
    count = len(encoded.dictionary)
    by_tally = np.split(groups, np.cumsum([len(tally) for tally in tallies[:-1]], dtype=int))
    numbers = {name: _combined(tallies, by_tally, count, name) for name in tallies[0].numbers}
    worded = zip(*(tally.words for tally in tallies), strict=True)
    words = [_firsts(pl.concat(cells), groups, count) for cells in worded]
    return _Entries(encoded.dictionary, numbers, words)


def _values(encoder: Encoder, features: Array, batch: TypedBatch) -> Array:
    """Return one number for each cell, which is the same only for the same cell."""
    if encoder.on_circle:
        return encoder.parts[0].encode(batch)[:, 0]
    if not encoder.one_hot:
        return features[:, 0]
    name = encoder.name
    codes = word_codes(batch.cells[name]) if name in batch.cells else batch.column(name)
    return np.where(np.isnan(features[:, 0]), np.nan, codes)


def _of_batch(tallied: Tallied, batch: TypedBatch) -> list[_Entries]:
    """Return a tally that has a row for each row of the batch."""
    is_refund = np.zeros(len(batch), bool)
    if tallied.refunds:
        is_refund = tallied.refunds.encode(batch)[:, 0] < 0
    columns = {"sum of rows": np.ones(len(batch), bool), "sum of refunds": is_refund}
    for at, (name, encoder) in enumerate(tallied.encoders.items()):
        features = encoder.encode(batch).astype(np.float64, copy=False)
        values = _values(encoder, features, batch)
        columns[f"min {at}"] = columns[f"max {at}"] = values
        columns[f"sum {at}"] = np.isfinite(values)
        summed = np.where(np.isnan(features), 0, features).T
        columns |= {f"sum {at} {part}": own for part, own in enumerate(summed)}
        if name in tallied.fences:
            earliest, latest = tallied.fences[name]
            is_stray = (values < earliest) | (values > latest)
            counted = np.where(is_stray | is_refund, np.nan, values)
            columns[f"min {at} counted"] = columns[f"max {at} counted"] = counted
            columns[f"sum {at} strays"] = is_stray
    words = [as_words(batch.cells[name]) for name in tallied.worded.values()]
    return [_Entries(_ids(batch.cells[tallied.key]), columns, words)]


def _merged(budget: Budget, earlier: list[_Entries], later: list[_Entries]) -> list[_Entries]:
    """Regroup only once the later tallies outnumber the first, so that the work stays linear."""
    tallies = earlier + later
    least = _LEAST_CELLS // 4 if budget.cramped else _LEAST_CELLS
    if sum(map(len, tallies[1:])) < max(len(tallies[0]), least // tallies[0].width):
        return tallies
    whole = _grouped(tallies)
    size = whole.nbytes
    otherwise = f"leave columns out with {option('ignore')}"
    budget.require_room(_COPIES * size, f"Rolling up {len(whole):,} ids or more", otherwise)
    return [whole]


def _column_tally(whole: pl.DataFrame, at: int, width: int) -> ColumnTally:
    lows, highs = (whole[f"{end} {at}"].fill_nan(None) for end in ("min", "max"))
    # A refund should cancel its purchase exactly.
    rounding = (lows.clip(upper_bound=0).abs() * 10.0**-DIGITS).fill_null(0)
    sums = (whole[f"sum {at} {part}"] for part in range(width))
    cleaned = [own.round_sig_figs(DIGITS).set(own.abs() < rounding, 0) for own in sums]
    tally = ColumnTally(whole[f"sum {at}"], lows, highs, cleaned)
    if f"sum {at} strays" not in whole:
        return tally
    first, last = (whole[f"{end} {at} counted"].fill_nan(None) for end in ("min", "max"))
    return replace(tally, period=(first, last), strays=int(whole[f"sum {at} strays"].sum()))


def tally_log(profile: TableProfile, tallied: Tallied) -> LogTally:
    profile.resources.progress.stage("Rolling up")
    encoders = tallied.encoders
    width = sum(len(encoder.features) + 3 for encoder in encoders.values())
    rows = profile.rows(tallied.columns, max(width, 1))
    work = functools.partial(_of_batch, tallied)
    tallies = rows.reduce(work, functools.partial(_merged, profile.resources.budget))
    entries = _grouped(tallies)
    ids = plain_ids(entries.ids)
    if not ids.equals(pl.Series(entries.ids)):
        entries = _grouped([replace(entries, ids=as_arrow(ids))])
    words = {f"first {at}": cells for at, cells in enumerate(entries.words)}
    whole = pl.DataFrame({"id": pl.Series(entries.ids), **entries.numbers, **words}).drop_nulls(
        "id"
    )
    return LogTally(
        whole["id"],
        whole["sum of rows"],
        whole["sum of refunds"],
        {
            name: _column_tally(whole, at, len(encoder.features))
            for at, (name, encoder) in enumerate(encoders.items())
        },
        {name: whole[f"first {at}"] for at, name in enumerate(tallied.worded)},
    )
