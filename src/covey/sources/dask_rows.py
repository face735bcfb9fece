"""Dask arrays and data frames as sources."""

import functools
import itertools
from collections.abc import Sequence
from typing import Any

import dask
import dask.array
import numpy as np
from distributed import get_client

from covey.errors import InputError
from covey.kernels.tiles import Array
from covey.sources.base import UNWEIGHTED, LazyRows, Naming, Source
from covey.sources.budget import Budget
from covey.sources.dask_cluster import ClusterSource, Reading, delay, lazy_map
from covey.sources.memory import working_dtype
from covey.sources.parts import Part
from covey.sources.stream import StreamSource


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

    def row_store(self, dtype: Any, *width: int) -> Any:
        return None  # Results for Dask's rows are lazy, with or without a cluster.

    def map_rows(self, function: Any, dtype: Any, *width: int) -> Any:
        lengths = [part.n_rows for part in self._parts]
        return lazy_map(
            [dask.delayed(part, traverse=False) for part in self._parts],
            lengths,
            Reading(self._k, self.checks_values),
            function,
            dtype,
            width,
        )


def _source(array: Any, names: Sequence[str] | None, weights: Array | None, k: int) -> Source:
    dtype, naming, lengths = working_dtype(array.dtype), Naming(names), array.chunks[0]
    starts = [0, *itertools.accumulate(lengths)]
    chunks = [
        (chunk, start, length, UNWEIGHTED if weights is None else weights[start : start + length])
        for chunk, start, length in zip(array.to_delayed().ravel(), starts, lengths, strict=False)
        if length
    ]
    try:
        client = get_client()
    except ValueError:
        parts = [
            Part(
                functools.partial(_computed, chunk), start, length, dtype, np.asarray(share), naming
            )
            for chunk, start, length, share in chunks
        ]
        return _LocalChunks(parts, array.shape[1], k, Budget.of(None))
    return ClusterSource(
        client,
        [delay(_part, chunk, start, dtype, share, naming) for chunk, start, _, share in chunks],
        [length for length in lengths if length],
        array.shape[1],
        dtype,
        len(array) if weights is None else float(weights.sum()),
        k,
        hold=True,
    )


class DaskRows(LazyRows):
    """Worked on by the current Dask client or, if there is none, in this process."""

    def __init__(self, collection: Any) -> None:
        self._array, self.feature_names = _as_array(collection)
        self.shape = self._array.shape

    def source(self, k: int, weights: Array | None) -> Source:
        return _source(self._array, self.feature_names, weights, k)
