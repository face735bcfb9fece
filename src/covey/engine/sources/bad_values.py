"""Naming the value that spoiled a pass. Passes notice for free; only then is it looked for."""

from typing import Any

import numpy as np

from covey.engine.kernels.nearest.metrics import LARGEST
from covey.engine.sources.base import Block, ForEach, Source, Step
from covey.engine.sources.sparse import SparseRows, row_starts, stored_values
from covey.errors import InputError


def _place(block: Block, flat: int) -> tuple[float, str]:
    rows = block.rows
    row = int(row_starts(rows).searchsorted(flat, "right")) - 1
    column = rows.entries.columns[flat] if isinstance(rows, SparseRows) else flat % rows.shape[1]
    return float(stored_values(rows)[flat]), block.naming.cell(block.start + row, int(column))


def require_finite(block: Block) -> None:
    finite = np.isfinite(stored_values(block.rows))
    if not finite.all():
        value, place = _place(block, int(finite.argmin()))
        missing = "an empty cell or NaN" if block.naming.file else "NaN"
        kind = missing if np.isnan(value) else "infinity"
        raise InputError(
            f"Input contains {kind} at {place}. "
            "Fill such cells, or leave out their rows or columns."
        )


def no_direction(row: str) -> InputError:
    return InputError(
        f"The cosine distance needs a direction, but {row} is all zeros. "
        "Leave such rows out, or use another metric."
    )


def _too_large(value: float, place: str) -> InputError:
    return InputError(
        f"Input is too large: squared distances overflow float64 ({value:g} at {place}). "
        "Rescale the values or the weights."
    )


class _Largest(Step[tuple[float, str]]):
    def visit(self, block: Block) -> tuple[float, str]:
        require_finite(block)
        sizes = np.abs(stored_values(block.rows))
        return _place(block, int(sizes.argmax())) if len(sizes) else (0.0, "every entry")

    def merge(self, earlier: tuple[float, str], later: tuple[float, str]) -> tuple[float, str]:
        return later if abs(later[0]) > abs(earlier[0]) else earlier


def is_usable(rows: Any) -> bool:
    values = stored_values(rows)
    return -LARGEST <= float(values.min(initial=0)) <= float(values.max(initial=0)) <= LARGEST


def require_usable(block: Block) -> None:
    if not is_usable(block.rows):
        raise _too_large(*_Largest().visit(block))


def require_all_usable(source: Source) -> None:
    source.apply(ForEach(require_usable))


def bad_value_error(source: Source) -> InputError:
    """The error for a source on which a sum was not finite."""
    return _too_large(*source.apply(_Largest()))
