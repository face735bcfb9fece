"""Naming the value that spoiled a pass. Passes notice for free; only then is it looked for."""

import numpy as np

from covey.sources.base import Block, Source, Step

_Cell = tuple[float, int, int]  # value, row, column


class _WorstValue(Step[_Cell]):
    """The first value that is not finite or, failing that, the largest."""

    def visit(self, block: Block) -> _Cell:
        finite = np.isfinite(block.rows)
        flat = np.abs(block.rows).argmax() if finite.all() else finite.argmin()
        row, column = divmod(int(flat), block.rows.shape[1])
        return float(block.rows[row, column]), block.start + row, column

    def merge(self, earlier: _Cell, later: _Cell) -> _Cell:
        return earlier if not np.isfinite(earlier[0]) or abs(later[0]) <= abs(earlier[0]) else later


def bad_value_error(source: Source) -> ValueError:
    value, row, column = source.apply(_WorstValue())
    place = source.describe_cell(row, column)
    if np.isfinite(value):
        return ValueError(
            f"Input is too large: squared distances overflow float64 ({value:g} at {place}). "
            "Rescale the values or the weights."
        )
    kind = "NaN" if np.isnan(value) else "infinity"
    return ValueError(f"Input contains {kind} at {place}. Fill or drop such values first.")
