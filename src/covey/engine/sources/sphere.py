"""Any source's rows as unit vectors: directions under "cosine", and places under "haversine"."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal, get_args

import numpy as np

from covey.engine.arrays import Array
from covey.engine.kernels.sphere import unit_rows
from covey.engine.sources.bad_values import no_direction, require_finite
from covey.engine.sources.base import (
    Block,
    Driver,
    Naming,
    Result,
    RowFunction,
    RowStore,
    Source,
    Step,
    read_only,
)
from covey.engine.sources.globe import require_two_columns, vectors_of
from covey.engine.sources.memory import MemorySource
from covey.engine.sources.sparse import SparseRows, row_starts, stored_values
from covey.errors import InputError

KMeansMetric = Literal["euclidean", "cosine"]
METRICS: tuple[str, ...] = get_args(KMeansMetric)
SEARCH_METRICS = (*METRICS, "haversine")  # those that a Euclidean search for neighbours can serve
_CACHE_KEY = "unit rows"

_Conversion = Callable[[Block], Any]  # It returns the block's rows as unit vectors.


def at_unit_length(rows: Any) -> tuple[Any, Array]:
    """The rows at length 1, not copied if they are so already, and their lengths before."""
    values, lengths = read_only(stored_values(rows)), np.empty(len(rows))
    unit = np.zeros(len(values), rows.dtype)
    unit_rows(values, row_starts(rows), rows.itemsize == 4, unit, lengths)
    if (lengths == 1).all():
        return rows, lengths
    if isinstance(rows, SparseRows):
        return rows.with_values(unit), lengths
    return read_only(unit.reshape(rows.shape)), lengths


def unit_centres(centres: Array) -> Array:
    """The centres at length 1. For one at the origin, any direction is as good as another."""
    unit, lengths = at_unit_length(centres)
    unit = unit.copy()
    unit[lengths == 0, 0] = 1
    return unit


def _directions(block: Block, zeros_allowed: bool = False) -> Any:
    rows, lengths = at_unit_length(block.rows)
    if not lengths.all():
        require_finite(block)
        if not zeros_allowed:
            raise no_direction(block.naming.row(block.start + int(lengths.argmin())))
    return rows


def _unit_block(block: Block, convert: _Conversion, keep: bool) -> Block:
    rows = block.cache.get(_CACHE_KEY)
    if rows is None:
        rows = convert(block)
        if keep:
            block.cache[_CACHE_KEY] = rows
    return replace(block, rows=rows)


@dataclass
class _OnUnitRows(Step[Result]):
    step: Step[Result]
    convert: _Conversion
    keep: bool

    def visit(self, block: Block) -> Result:
        return self.step.visit(_unit_block(block, self.convert, self.keep))

    def merge(self, earlier: Result, later: Result) -> Result:
        return self.step.merge(earlier, later)

    def rows_read(self, cache: dict[str, Any]) -> Array | None:
        return np.empty(0, np.uint32) if _CACHE_KEY in cache else None


class _HasUnitRows(Step[bool]):
    """It stops looking at the first block that has another length."""

    def __init__(self) -> None:
        self._so_far = True

    def visit(self, block: Block) -> bool:
        if self._so_far and at_unit_length(block.rows)[0] is not block.rows:
            self._so_far = False
        return self._so_far

    def merge(self, earlier: bool, later: bool) -> bool:
        return earlier and later


def _map_unit_rows(
    function: RowFunction, convert: _Conversion, block: Block, values: Array
) -> None:
    function(_unit_block(block, convert, keep=False), values)


class _UnitRows(Source):
    spherical = True

    def __init__(self, source: Source, convert: _Conversion, keep: bool) -> None:
        self.n_rows, self.n_columns, self.dtype = source.n_rows, source.n_columns, source.dtype
        self.total_weight, self.spare_bytes = source.total_weight, source.spare_bytes
        self.room = source.room
        self.keeps_caches, self.in_memory = source.keeps_caches, source.in_memory
        self.only_block = source.only_block and _unit_block(source.only_block, convert, keep=True)
        self._source, self._convert, self._keep = source, convert, keep

    def apply(self, step: Step[Result]) -> Result:
        return self._source.apply(_OnUnitRows(step, self._convert, self._keep))

    def run_together(self, drivers: Sequence[Driver[Result]]) -> list[Result]:
        return self._source.run_together([self._on_unit_rows(driver) for driver in drivers])

    def _on_unit_rows(self, driver: Driver[Result]) -> Driver[Result]:
        answer = None
        while True:
            try:
                step = driver.send(answer)
            except StopIteration as end:
                return end.value
            answer = yield _OnUnitRows(step, self._convert, self._keep)

    def map_rows(self, function: RowFunction, dtype: Any, *width: int) -> Any:
        return self._source.map_rows(
            partial(_map_unit_rows, function, self._convert), dtype, *width
        )

    def row_store(self, dtype: Any, *width: int) -> RowStore | None:
        return self._source.row_store(dtype, *width)

    def forget(self, key: str) -> None:
        self._source.forget(key)


def _copy_unit_rows(block: Block, rows: Array) -> None:
    rows[:] = _directions(block)


def _all_unit_rows(source: MemorySource) -> Any:
    """Return the rows at length 1, which are a copy unless they have that length already."""
    if source.sparse:
        return _directions(Block(source.rows, source.weights, 0, Naming()))
    if source.apply(_HasUnitRows()):
        return source.rows
    return source.map_rows(_copy_unit_rows, source.dtype, source.n_columns)


def under_metric(source: Source, metric: str, *, many_passes: bool = False) -> Source:
    """The source as k-means sees it under `metric`: for "cosine", with rows of length 1.

    For `many_passes`, blocks that are held in memory keep their scaled rows.
    """
    if metric not in METRICS:
        raise InputError(f"The metric of k-means must be 'euclidean' or 'cosine', not {metric!r}.")
    if metric == "euclidean" or source.spherical:
        return source
    if isinstance(source, MemorySource) and (source.sparse or many_passes):
        source = source.with_rows(_all_unit_rows(source))
        source.spherical = True
        return source
    return _UnitRows(source, _directions, many_passes)


def for_search(
    source: Source, metric: str, *, many_passes: bool = False, zeros_allowed: bool = False
) -> Source:
    """Return dense rows as points whose Euclidean distances rank as those of `metric` do.

    With `zeros_allowed`, a row of zeros is no error under "cosine", and stays as it is.
    """
    if metric not in SEARCH_METRICS:
        raise InputError(f"The metric must be one of {', '.join(SEARCH_METRICS)}, not {metric!r}.")
    if metric == "euclidean" or source.spherical:
        return source
    if metric == "cosine":
        return _UnitRows(source, partial(_directions, zeros_allowed=zeros_allowed), many_passes)
    require_two_columns(source.n_columns)
    vectors = _UnitRows(source, vectors_of, many_passes)
    vectors.n_columns, vectors.dtype = 3, np.dtype(np.float64)
    return vectors
