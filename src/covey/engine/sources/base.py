"""The contract between algorithms and sources.

A step turns one block of rows into statistics that merge. A driver is a generator that yields
steps and is sent their merged results. A source runs drivers, one or several together.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, Protocol, TypeAlias, TypeVar

import numpy as np

from covey.engine.arrays import Array

Result = TypeVar("Result")


def read_only(array: Array) -> Array:
    """A read-only view. Numba compiles again for each flag, so kernels see only these."""
    view = array.view()
    view.setflags(write=False)
    return view


UNWEIGHTED = read_only(np.empty(0))


@dataclass(frozen=True, slots=True)
class Naming:
    """How to point at a value in the words of whoever supplied it."""

    columns: Sequence[str] | None = None
    file: str | None = None
    file_start: int = 0  # the number of the file's first row in the source

    def row(self, row: int) -> str:
        if self.file is None:
            return f"row {row}"
        return f"data row {row - self.file_start + 1} of {self.file}"

    def cell(self, row: int, column: int) -> str:
        name = "" if self.columns is None else repr(str(self.columns[column]))
        if self.file is None:
            return f"{self.row(row)}, column {column}" + (name and f" ({name})")
        return f"{self.row(row)}, column {name or column}"


@dataclass(frozen=True, slots=True)
class Block:
    """Consecutive rows. A block is never empty."""

    rows: Any  # (n, d) float32 or float64, read-only, in C order; or SparseRows
    weights: Array  # (n,) float64, read-only; or UNWEIGHTED
    start: int  # the number of its first row in the source
    naming: Naming
    # What steps keep between passes. Losing it may cost time, and nothing else.
    cache: dict[str, Any] = field(default_factory=dict)


class Step(ABC, Generic[Result]):
    """One pass's work."""

    @abstractmethod
    def visit(self, block: Block) -> Result:
        """The statistics of one block. Called from many threads at once."""

    @abstractmethod
    def merge(self, earlier: Result, later: Result) -> Result:
        """Combine the statistics of neighbouring rows. May change and return `earlier`."""

    def rows_read(self, cache: dict[str, Any]) -> Array | None:
        """The only rows (uint32) that visiting the block with this cache would read, if known."""
        return None


class Collect(Step[list[Result]]):
    """A step whose results are kept side by side, in row order."""

    def merge(self, earlier: list[Result], later: list[Result]) -> list[Result]:
        earlier.extend(later)
        return earlier


@dataclass
class ForEach(Step[None]):
    """A step with no result."""

    action: Callable[[Block], object]

    def visit(self, block: Block) -> None:
        self.action(block)

    def merge(self, earlier: None, later: None) -> None:
        return None


Driver: TypeAlias = Generator[Step[Any], Any, Result]
# Writes one value, or one row of values, for each row of a block.
RowFunction: TypeAlias = Callable[[Block, Array], None]


class RowStore(Protocol):
    """Takes an entry for each row, a block at a time, in any order and from any thread."""

    def write(self, start: int, rows: Array) -> None: ...

    def as_array(self, n_rows: int) -> Array: ...


class Source(ABC):
    """Rows in blocks whose borders, like the order of merging, never depend on the threads."""

    n_rows: int
    n_columns: int
    dtype: np.dtype[Any]
    total_weight: float
    spare_bytes: int  # memory that an algorithm may use for samples or for bounds
    room: float = math.inf  # the most memory that a method may take, under a limit on the process
    keeps_caches: bool  # whether a block's cache normally lasts until the next pass
    in_memory: bool = False  # whether the rows are all in this process
    fair_sample: Array | None = None  # of unweighted rows with no wild values, if one is at hand
    circles: tuple[tuple[int, int], ...] = ()  # pairs of columns that lie on a circle about 0
    only_block: Block | None = None  # set if all the rows are one block, in this process
    spherical: bool = False  # whether the rows have length 1 and stand for directions
    sparse: bool = False  # whether blocks hold SparseRows, as only a MemorySource's can

    @property
    def row_length(self) -> int:
        """How many values a row holds, on average."""
        return self.n_columns

    @property
    def single(self) -> bool:
        """Whether the rows are float32."""
        return self.dtype.itemsize == 4

    @property
    def squares_per_error(self) -> int:
        """Between directions the error is the cosine distance: half the squared distance."""
        return 2 if self.spherical else 1

    @abstractmethod
    def apply(self, step: Step[Result]) -> Result:
        """Visit every block, and merge the results in row order."""

    @abstractmethod
    def run_together(self, drivers: Sequence[Driver[Result]]) -> list[Result]:
        """Run independent drivers to their ends, in whatever way is quickest here."""

    @abstractmethod
    def map_rows(self, function: RowFunction, dtype: Any, *width: int) -> Any:
        """An array with an entry per row, kept wherever suits the source's size."""

    def row_store(self, dtype: Any, *width: int) -> RowStore | None:
        """Somewhere for a step to leave per-row results, if that would save a pass."""
        return None

    def sized_for(self, k: int) -> "Source":
        """The same rows, uncopied, in the blocks that suit `k` points, where those can change."""
        return self

    def forget(self, key: str) -> None:  # noqa: B027
        """Drop an entry from every block's cache."""

    def run(self, driver: Driver[Result]) -> Result:
        return self.run_together([driver])[0]


class LazyRows(ABC):
    """Rows that a caller can pass as X without having them in an array."""

    shape: tuple[int, int]
    feature_names: Sequence[str] | None

    @abstractmethod
    def source(self, k: int, weights: Array | None) -> Source:
        """The rows, to be compared with about `k` points at a time."""
