"""A temporary file for what was slow to parse and is needed again."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from covey.engine.arrays import Array
from covey.engine.sources.scratch import ScratchFile


class Spool:
    def __init__(self) -> None:
        self._file = ScratchFile(np.uint8)

    def keep(self, content: Any) -> Callable[[], Array]:
        """Write bytes or a contiguous array, and give the function that reads the bytes back."""
        data = np.frombuffer(content, np.uint8)
        start = self._file.append(data)
        return functools.partial(self._read, start, start + len(data))

    def _read(self, start: int, stop: int) -> Array:
        chunks = list(self._file.read(start, stop)) or [np.empty(0, np.uint8)]
        return chunks[0] if len(chunks) == 1 else np.concatenate(chunks)
