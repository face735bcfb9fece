"""Tables on disk or in a store, as rows of numbers that an estimator can be fitted on."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from covey.engine.arrays import Array
from covey.engine.sources.base import LazyRows, Source
from covey.engine.sources.budget import Budget
from covey.errors import InputError
from covey.tables.keywords import with_keywords
from covey.tables.read.arrow import is_numeric
from covey.tables.read.column_types import Numbers
from covey.tables.read.locations import Paths
from covey.tables.read.profiling import profile_table
from covey.tables.read.table import Table, open_table
from covey.tables.read.typed_rows import Resources, TypedRows, stored_ranges
from covey.tables.render.reading_notes import reading_sentence
from covey.tables.spec import ReadOptions, RunOptions

_SAMPLE_ROWS = 2000  # enough to notice numbers in a column that starts with words; a judgement


@with_keywords(["memory", "client", "storage_options", *ReadOptions.keywords()])
def scan(path_or_glob: Paths, columns: Sequence[str] | None = None, **options: Any) -> "Scan":
    """Open Parquet, CSV or .npy files of any size, to pass to an estimator in place of X.

    Parameters
    ----------
    path_or_glob : str, path or list of them
        Files, folders, zips, globs or URLs. Their rows follow in the natural order of their names.
    columns : list of str, optional
        The columns to use. By default all that hold numbers, with a warning if some do not.
    {options}

    Returns
    -------
    Scan
        The rows, which are read when they are needed. It has their `shape` and `feature_names`.

    See Also
    --------
    analyze : Takes files of any size, with any kind of column.
    KMeans : Fits all the rows of a scan.

    Examples
    --------
    >>> import covey
    >>> rows = covey.scan("events/*.parquet", memory="2GB")  # doctest: +SKIP
    >>> model = covey.KMeans(16, random_state=0).fit(rows)  # doctest: +SKIP
    """
    run = RunOptions.of(options)
    budget = Budget.of(run.memory)
    table = open_table(
        path_or_glob, ReadOptions.without_codes(options), run.storage_options, budget
    )
    named = [columns] if isinstance(columns, str) else columns
    rows = Scan(table, named, Resources(budget, run.client))
    if rows.left_out:
        listed = ", ".join(f"{name!r} ({reason})" for name, reason in rows.left_out.items())
        warnings.warn(f"Left out {listed}. Pass `columns` to choose.", stacklevel=3)
    for note in table.notes:
        warnings.warn(reading_sentence(note), stacklevel=3)
    return rows


class Scan(LazyRows):
    """A table's columns of numbers. `left_out` gives the reason for each of the others."""

    def __init__(self, table: Table, columns: Sequence[str] | None, resources: Resources) -> None:
        index = table.index
        wanted = columns or [name for name in table.schema.names if name not in index]
        asked = list(dict.fromkeys(wanted))
        table.require_columns(asked)
        self.left_out: dict[str, str] = {}
        if table.format == "text":
            rows = self._parsed_rows(table, asked, resources)
        else:
            rows = self._stored_rows(table, asked, resources)
        if columns and self.left_out:
            name, reason = next(iter(self.left_out.items()))
            raise InputError(f"Column {name!r} of {table.name} is {reason}.")
        if not rows.columns:
            raise InputError(f"{table.name} has no column of numbers to use.")
        if not rows.n_rows:
            raise InputError(f"{table.name} has no rows.")
        self._rows = rows
        self.columns = rows.columns
        self.dtype = rows.dtype
        self.shape = rows.n_rows, len(self.columns)
        self.feature_names = None if table.format == "npy" else self.columns

    def _stored_rows(self, table: Table, asked: list[str], resources: Resources) -> TypedRows:
        for name in asked:
            kind = table.stored_schema.field(name).type
            if not (is_numeric(kind) or is_numeric(table.schema.field(name).type)):
                self.left_out[name] = f"{kind}, not numbers"
        names = [name for name in asked if name not in self.left_out]
        return TypedRows(
            table, names, stored_ranges(table, dict.fromkeys(names, Numbers())), resources
        )

    def _parsed_rows(self, table: Table, asked: list[str], resources: Resources) -> TypedRows:
        profile = profile_table(table, dict.fromkeys(asked), resources, most_rows=_SAMPLE_ROWS)
        for name in asked:
            if not profile.evidence[name].filled:
                self.left_out[name] = "empty"
            elif not isinstance(profile.types.get(name), Numbers):
                self.left_out[name] = "text"
            else:
                profile.require_only_numbers(name)
                profile.require_clear_mark(name)
        return profile.rows([name for name in asked if name not in self.left_out])

    def __repr__(self) -> str:
        name = self._rows.table.name
        return f"<scan of {name}: {self.shape[0]:,} rows, {self.shape[1]} columns>"

    @property
    def streams(self) -> bool:
        """Whether the rows are read again for each pass, and not held in this process."""
        return self._rows.streams(self.shape[1])

    def source(self, k: int, weights: Array | None) -> Source:
        return self._rows.source(k, None if weights is None else np.asarray(weights))
