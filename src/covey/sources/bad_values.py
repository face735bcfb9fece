"""Naming the value that spoiled a pass. Passes notice for free; only then is it looked for."""

import numpy as np

from covey.sources.base import Block, Source, Step

# Squares of larger values, summed, overflow float64.
_LARGEST = 1e150


def _place(block: Block, flat: int) -> tuple[float, str]:
    row, column = divmod(int(flat), block.rows.shape[1])
    return float(block.rows[row, column]), block.naming.cell(block.start + row, column)


def require_finite(block: Block) -> None:
    finite = np.isfinite(block.rows)
    if not finite.all():
        value, place = _place(block, int(finite.argmin()))
        kind = (
            ("an empty cell or NaN" if block.naming.file else "NaN")
            if np.isnan(value)
            else "infinity"
        )
        raise ValueError(
            f"Input contains {kind} at {place}. "
            "Fill such cells, or leave out their rows or columns."
        )


def _too_large(value: float, place: str) -> ValueError:
    return ValueError(
        f"Input is too large: squared distances overflow float64 ({value:g} at {place}). "
        "Rescale the values or the weights."
    )


class _Largest(Step[tuple[float, str]]):
    def visit(self, block: Block) -> tuple[float, str]:
        require_finite(block)
        return _place(block, int(np.abs(block.rows).argmax()))

    def merge(self, earlier: tuple[float, str], later: tuple[float, str]) -> tuple[float, str]:
        return later if abs(later[0]) > abs(earlier[0]) else earlier


def require_usable(block: Block) -> None:
    if not -_LARGEST <= float(block.rows.min()) <= float(block.rows.max()) <= _LARGEST:
        raise _too_large(*_Largest().visit(block))


class _RequireUsable(Step[None]):
    def visit(self, block: Block) -> None:
        require_usable(block)

    def merge(self, earlier: None, later: None) -> None:
        return None


def require_all_usable(source: Source) -> None:
    source.apply(_RequireUsable())


def bad_value_error(source: Source) -> ValueError:
    """The error for a source on which a sum was not finite."""
    return _too_large(*source.apply(_Largest()))
