"""Embedding each text once, however many passes are made over its table."""

import hashlib
import sqlite3
import threading
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np

from covey.engine.arrays import Array


class EmbeddingCache:
    """Vectors by the digest of their text, in a temporary file. A copy starts empty."""

    def __init__(self, width: int) -> None:
        self._width = width
        self._lock = threading.Lock()
        self._file = sqlite3.connect("", check_same_thread=False)
        self._file.execute("create table vectors (digest blob primary key, vector blob)")
        weakref.finalize(self, self._file.close)

    def __reduce__(self) -> tuple[Any, ...]:
        return EmbeddingCache, (self._width,)

    def vectors(self, texts: list[str], embed: Callable[[list[str]], Array]) -> Array:
        """Return the vectors (n, width). `embed` is given only the texts that are new."""
        vectors = np.empty((len(texts), self._width), np.float32)
        new = []
        digests = [hashlib.sha256(text.encode()).digest() for text in texts]
        with self._lock:
            for at, digest in enumerate(digests):
                found = self._file.execute("select vector from vectors where digest = ?", [digest])
                if row := found.fetchone():
                    vectors[at] = np.frombuffer(row[0], np.float32)
                else:
                    new.append(at)
        if new:
            vectors[new] = embed([texts[at] for at in new])
            rows = [(digests[at], vectors[at].tobytes()) for at in new]
            with self._lock:
                self._file.executemany("insert or replace into vectors values (?, ?)", rows)
        return vectors
