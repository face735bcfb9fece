"""A text file as blocks of UTF-8 that each end with a whole row."""

import codecs
from collections.abc import Callable, Iterator
from typing import IO

import numpy as np

from covey.engine.sources.budget import Budget
from covey.errors import InputError
from covey.tables.read.limits import LONG_ROW, MAX_ROW_BYTES
from covey.wording import option

HEAD_BYTES = MAX_ROW_BYTES  # in which the encoding and the header are looked for
NOT_TEXT = "it is not CSV, JSON Lines, a workbook, Parquet or .npy."
BLOCK_BYTES = 2**22  # dwarfs a parser's cost per call, and stays in cache; a judgement
# A few accented letters among digits cannot tell code pages apart, and a wrong one that has
# two-byte letters would swallow separators.
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]


def detect_encoding(head: bytes) -> str:
    if head.isascii() and b"\0" not in head:  # All but UTF-16 and UTF-32 then read the same.
        return "utf-8"
    import chardet

    found = chardet.detect(
        head, max_bytes=len(head), include_encodings=_ENCODINGS, compat_names=False
    )
    if found["encoding"] is None:
        raise InputError(f"{NOT_TEXT} Give {option('encoding')} if it is text.")
    return found["encoding"]


def not_in_encoding(encoding: str) -> InputError:
    return InputError(f"it is not all in {encoding}. Give {option('encoding')} for it.")


def decoding_errors(encoding: str) -> str:
    """Return what a decoder does with a byte that stands for no letter.

    Windows-1252 has five such bytes, which Windows itself passes over. In other encodings one
    shows that the encoding is the wrong one.
    """
    return "replace" if codecs.lookup(encoding).name == "cp1252" else "strict"


def utf8_chunks(file: IO[bytes], encoding: str, errors: str = "strict") -> Iterator[bytes]:
    chunks = iter(lambda: file.read(BLOCK_BYTES), b"")
    if not codecs.lookup(encoding).name.startswith("utf-8"):
        chunks = map(str.encode, codecs.iterdecode(chunks, encoding, errors))
    try:
        yield next(chunks, b"").removeprefix(codecs.BOM_UTF8)
        yield from chunks
    except UnicodeError:
        raise not_in_encoding(encoding) from None


def cut_to(size: int, chunks: Iterator[bytes]) -> Iterator[bytes]:
    """Yield pieces of at most `size` bytes. An empty chunk stays, so there is always a first."""
    return (chunk[at : at + size] for chunk in chunks for at in range(0, len(chunk) or 1, size))


def block_bytes(budget: Budget, columns: int = 1) -> int:
    """Return the size of a block of text, which takes some 20 times as much once it is cells."""
    if not budget.cramped:
        return BLOCK_BYTES
    for_columns = 2**9 * columns  # Each column of a block has a fixed cost in time.
    return min(max(BLOCK_BYTES // 4, for_columns), BLOCK_BYTES)


def count_byte(text: bytes, character: str) -> int:
    """Count a character. `bytes.count` would cost a quarter as much as parsing does."""
    return int(np.count_nonzero(np.frombuffer(text, np.uint8) == ord(character)))


def after_last_line(text: bytes, end: int) -> int:
    """Return where the last whole line before `end` stops. Old Macs end one with CR alone."""
    return text.rfind(b"\n", 0, end) + 1 or text.rfind(b"\r", 0, max(end - 1, 0)) + 1


def row_blocks(
    chunks: Iterator[bytes], after_last_row: Callable[[bytes, int], int] = after_last_line
) -> Iterator[tuple[bytes, bool]]:
    """Yield each block, and whether it is the last. That one is short only if the file is."""
    text = next(chunks)
    for chunk in chunks:
        end = after_last_row(text, len(text)) if 64 * len(chunk) > len(text) else 0
        if end:
            yield text[:end], False
        elif len(text) > 2 * MAX_ROW_BYTES:
            raise InputError(LONG_ROW)
        text = text[end:] + chunk
    yield text, True
