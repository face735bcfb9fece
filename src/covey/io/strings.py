"""Columns of text, as the bytes and offsets that Arrow keeps them in.

A file has many short columns, so a call's fixed cost matters: it is microseconds here, and a
tenth of a millisecond in Polars.
"""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from covey.kernels.tiles import Array


def as_text(cells: pa.Array) -> pa.Array:
    """Cells of any type as plain strings, which are empty where there was a null."""
    if cells.type in (pa.string(), pa.large_string()) and not cells.null_count:
        return cells
    text = pl.Series(cells).cast(pl.String).fill_null("")
    return text.to_arrow(compat_level=pl.CompatLevel.oldest())


def values_in(cells: pa.Array, dtype: type, extra: int = 0) -> Array:
    """Arrow's own `to_numpy` would spend a third of a second importing pandas."""
    return np.frombuffer(cells.buffers()[1], dtype, cells.offset + len(cells) + extra)[
        cells.offset :
    ]


def distinct_texts(cells: pa.Array) -> tuple[pl.Series, Array]:
    """The different cells as text, in order of appearance, and which of them each cell is."""
    coded = as_text(cells).dictionary_encode()
    return pl.Series(coded.dictionary), values_in(coded.indices, np.int32)


def equal_to(cells: pa.Array, text: str, padding: str) -> Array:
    """Which cells are `text`, but for any of the letters of `padding` at their ends."""
    trimmed = pc.utf8_trim(cells, padding)
    same = Strings.of(trimmed).lengths == len(text.encode())
    if text and same.any():
        same &= values_in(pc.starts_with(trimmed, text).cast(pa.uint8()), np.bool_)
    return same


@dataclass(frozen=True)
class Strings:
    offsets: Array  # (n + 1,) from 0
    content: Array  # uint8
    lengths: Array

    @classmethod
    def of(cls, cells: pa.Array) -> "Strings":
        cells = as_text(cells)
        offsets = values_in(cells, np.int32 if cells.type == pa.string() else np.int64, 1)
        content = np.frombuffer(cells.buffers()[2] or b"", np.uint8)[offsets[0] : offsets[-1]]
        return cls(offsets - offsets[0], content, offsets[1:] - offsets[:-1])

    def __getitem__(self, at: int) -> str:
        return self.content[self.offsets[at] : self.offsets[at + 1]].tobytes().decode()

    def count(self, letter: str) -> int:
        return int(np.count_nonzero(self.content == ord(letter)))

    def replacing(self, old: str, new: str) -> "Strings":
        flips = (self.content == ord(old)).view(np.uint8) * np.uint8(ord(old) ^ ord(new))
        return replace(self, content=self.content ^ flips)

    def ending_in_digits(self) -> Array:
        if not len(self.content):
            return np.zeros(len(self.lengths), bool)
        return (self.content.take(self.offsets[1:] - 1) - ord("0") < 10) & (self.lengths > 0)

    def only(self, chosen: Array) -> pa.Array:
        """With nulls in place of the others."""
        parts = np.packbits(chosen, bitorder="little"), self.offsets, self.content
        kind = pa.string() if self.offsets.dtype == np.int32 else pa.large_string()
        return pa.Array.from_buffers(kind, len(chosen), list(map(pa.py_buffer, parts)))

    def as_floats(self, chosen: Array) -> Array:
        """NaN in place of the others. Raises ArrowInvalid if a chosen one is no number."""
        numbers = values_in(self.only(chosen).cast(pa.float64()), np.float64)
        return numbers if chosen.all() else np.where(chosen, numbers, np.nan)
