"""Dask arrays and data frames as sources."""

import functools
import itertools
import re
import zlib
from collections.abc import Sequence
from typing import Any

import dask
import dask.array
import numpy as np
from distributed import get_client

from covey.engine.arrays import Array
from covey.engine.sources.base import UNWEIGHTED, LazyRows, Naming, Source
from covey.engine.sources.budget import Budget
from covey.engine.sources.dask_cluster import BlockReader, ClusterSource, delay, lazy_map
from covey.engine.sources.memory import working_dtype
from covey.engine.sources.parts import Part
from covey.engine.sources.stream import StreamSource
from covey.errors import InputError

_SHUFFLING = re.compile("shuffle|p2p|join")  # in the names of Dask's tasks that may reorder rows


def _as_array(collection: Any) -> tuple[Any, list[str] | None]:
    """A 2-D array whose chunks are whole rows and of known length, and any column names."""
    names = None
    if hasattr(collection, "dtypes") and collection.ndim == 2:
        for name, kind in collection.dtypes.items():
            if kind.kind not in "fiub":
                raise InputError(f"Column {name!r} holds {kind}, not numbers.")
        if all(isinstance(name, str) for name in collection.columns):
            names = list(collection.columns)
        single = all(kind == np.float32 for kind in collection.dtypes)
        collection = collection.astype(np.float32 if single else np.float64).to_dask_array()
    if collection.ndim != 2:
        raise InputError(f"Expected a 2-D array, got {collection.ndim}-D. Reshape your data.")
    if collection.dtype.kind not in "fiub":
        raise InputError(f"The array holds {collection.dtype}, not numbers.")
    if np.isnan(collection.shape).any():
        collection = collection.copy().compute_chunk_sizes()
    if 0 in collection.shape:
        raise InputError(f"The input is empty: its shape is {collection.shape}.")
    return collection.rechunk({1: -1}), names


def _checksum(rows: Array) -> int:
    return zlib.crc32(np.ascontiguousarray(rows).data)


def _as_before(rows: Array, checksum: int) -> Array:
    if _checksum(rows) != checksum:
        raise InputError(
            "Dask gives these rows in another order each time, as it does after a merge or a "
            "shuffle, so labels or weights would not match them. Call persist() on the input "
            "first, or write it to Parquet."
        )
    return rows


def _in_one_order(array: Any, chunks: Sequence[Any]) -> Sequence[Any]:
    """The chunks, made to fail if their rows come in another order than they do now."""
    if not any(_SHUFFLING.search(str(key)) for key in array.__dask_graph__()):
        return chunks
    checksums = dask.compute(*map(dask.delayed(_checksum), chunks))
    return [delay(_as_before, *pair) for pair in zip(chunks, checksums, strict=True)]


def _computed(chunk: Any) -> list[Array]:
    return [chunk.compute(scheduler="synchronous")]


def _part(rows: Array, start: int, dtype: Any, weights: Array, naming: Naming) -> Part:
    return Part(
        functools.partial(list, [rows]),
        start,
        len(rows),
        dtype,
        np.ascontiguousarray(weights),
        naming,
    )


class _LocalChunks(StreamSource):
    """Chunks computed in this process for each pass, so that they need not fit in memory."""

    def __init__(self, parts: list[Part], ordered: list[Part], n_columns: int, k: int) -> None:
        super().__init__(parts, n_columns, k, Budget.of(None))
        self._ordered = ordered

    def row_store(self, dtype: Any, *width: int) -> Any:
        return None  # Results for Dask's rows are lazy, with or without a cluster.

    def map_rows(self, function: Any, dtype: Any, *width: int) -> Any:
        return lazy_map(
            [dask.delayed(part, traverse=False) for part in self._ordered],
            [part.n_rows for part in self._ordered],
            BlockReader(self._k, self.checks_values),
            function,
            dtype,
            width,
        )


def _source(array: Any, names: Sequence[str] | None, weights: Array | None, k: int) -> Source:
    """The order of the rows matters only to weights, and to results for each row."""
    dtype, naming, lengths = working_dtype(array.dtype), Naming(names), array.chunks[0]
    starts = itertools.accumulate(lengths, initial=0)
    spans = [(start, length) for start, length in zip(starts, lengths, strict=False) if length]
    shares = [UNWEIGHTED if weights is None else weights[at : at + n] for at, n in spans]
    chunks = list(itertools.compress(array.to_delayed().ravel(), lengths))
    ordered = _in_one_order(array, chunks)
    fitted = chunks if weights is None else ordered

    def local_parts(chunks: Sequence[Any]) -> list[Part]:
        return [
            Part(functools.partial(_computed, chunk), start, n, dtype, np.asarray(share), naming)
            for chunk, (start, n), share in zip(chunks, spans, shares, strict=True)
        ]

    def delayed_parts(chunks: Sequence[Any]) -> list[Any]:
        return [
            delay(_part, chunk, start, dtype, share, naming)
            for chunk, (start, _), share in zip(chunks, spans, shares, strict=True)
        ]

    try:
        client = get_client()
    except ValueError:
        return _LocalChunks(local_parts(fitted), local_parts(ordered), array.shape[1], k)
    return ClusterSource(
        client,
        delayed_parts(fitted),
        [length for _, length in spans],
        array.shape[1],
        dtype,
        len(array) if weights is None else float(weights.sum()),
        k,
        Budget.of(None),
        hold=True,
        ordered=delayed_parts(ordered),
    )


class DaskRows(LazyRows):
    """Worked on by the current Dask client or, if there is none, in this process."""

    def __init__(self, collection: Any) -> None:
        self._array, self.feature_names = _as_array(collection)
        self.shape = self._array.shape

    def source(self, k: int, weights: Array | None) -> Source:
        return _source(self._array, self.feature_names, weights, k)
