"""Parts spread over a Dask cluster. Rows stay on the workers; steps and statistics travel."""

import asyncio
import copy
import functools
import logging
import pickle
import uuid
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import dask
import dask.array
import numpy as np
from distributed import Client, as_completed

from covey.engine.arrays import Array
from covey.engine.progress import SILENT, Progress
from covey.engine.sources.base import Block, Result, RowFunction, Step
from covey.engine.sources.budget import Budget
from covey.engine.sources.parts import Part, SharedPassSource, checked, map_block, visit_all

# Both are judgements.
_CONNECT_SECONDS = 5
_FAN_IN = 32  # results that one task, or the client, merges


@dataclass(frozen=True)
class BlockReader:
    """How a worker turns a part into blocks."""

    k: int
    checks_values: bool

    def blocks(self, part: Part) -> Iterable[Block]:
        return checked(part.blocks(self.k)) if self.checks_values else part.blocks(self.k)


class _Held:
    """A part's blocks in a worker's memory, with their caches. A copy starts without those."""

    def __init__(self, part: Part, reader: BlockReader) -> None:
        self.blocks = list(reader.blocks(part))
        self._part, self._reader = part, reader

    def __reduce__(self) -> tuple[Any, ...]:
        return _Held, (self._part, self._reader)

    def __sizeof__(self) -> int:
        return sum(block.rows.nbytes for block in self.blocks)


def _blocks(part: Part | _Held, reader: BlockReader) -> Iterable[Block]:
    return part.blocks if isinstance(part, _Held) else reader.blocks(part)


def _visit(part: Part | _Held, reader: BlockReader, pickled_step: bytes, stale: list[str]) -> Any:
    for block in part.blocks if isinstance(part, _Held) else ():
        for key in stale:
            block.cache.pop(key, None)
    return visit_all(pickle.loads(pickled_step), _blocks(part, reader))


def _merge(pickled_step: bytes, first: Any, *rest: Any) -> Any:
    # Merging works in place, and Dask may run a task twice.
    return functools.reduce(pickle.loads(pickled_step).merge, rest, copy.deepcopy(first))


def _map_part(
    part: Part, reader: BlockReader, pickled: bytes, dtype: Any, width: tuple[int, ...]
) -> Array:
    function = pickle.loads(pickled)
    return np.concatenate([map_block(function, dtype, width, b) for b in reader.blocks(part)])


def _pickled(value: Any) -> bytes:
    # Protocol 4 gives arrays back writable, as Numba first saw them.
    return pickle.dumps(value, protocol=4)


def connect(address: str) -> Client:
    logging.getLogger("distributed").setLevel(logging.CRITICAL)  # Failures reach us as errors.
    try:
        return Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise OSError(f"Cannot reach the Dask scheduler at {address}.") from error


def _call(function: Callable[..., Any], rest: tuple[Any, ...], first: Any) -> Any:
    return function(first, *rest)


def delay(function: Callable[..., Any], first: Any, *rest: Any) -> Any:
    """A Dask task. Only `first` may be Dask's own: the rest are kept from being taken apart."""
    return dask.delayed(
        functools.partial(_call, function, rest), name=f"covey-{uuid.uuid4().hex}", pure=False
    )(first)


async def _visit_held(keys: list[Any], *arguments: Any, dask_worker: Any) -> dict[int, bytes]:
    """Visit whichever of the parts this worker has, on its own task threads."""

    def visit(part: _Held) -> bytes:
        return _pickled(_visit(part, *arguments))

    loop = asyncio.get_running_loop()
    visits = {
        number: loop.run_in_executor(dask_worker.executor, visit, dask_worker.data[key])
        for number, key in enumerate(keys)
        if key in dask_worker.data
    }
    return {number: await visiting for number, visiting in visits.items()}


def lazy_map(
    parts: Sequence[Any],
    lengths: Sequence[int],
    reader: BlockReader,
    function: RowFunction,
    dtype: Any,
    width: tuple[int, ...],
) -> Any:
    """`function` over delayed Parts, as a Dask array of which nothing is computed yet."""
    pickled = _pickled(function)
    return dask.array.concatenate(
        [
            dask.array.from_delayed(
                delay(_map_part, part, reader, pickled, dtype, width), (n, *width), dtype
            )
            for part, n in zip(parts, lengths, strict=True)
        ]
    )


class ClusterSource(SharedPassSource):
    """`parts` are Dask-delayed Parts. With `hold`, workers keep the rows between passes.

    `ordered` takes their place in results for each row, if their order needs checking.
    """

    def __init__(
        self,
        client: Client,
        parts: Sequence[Any],
        lengths: Sequence[int],
        n_columns: int,
        dtype: np.dtype[Any],
        total_weight: float,
        k: int,
        budget: Budget,
        *,
        hold: bool,
        progress: Progress = SILENT,
        ordered: Sequence[Any] | None = None,
    ) -> None:
        super().__init__()
        self.n_rows, self.n_columns, self.dtype = sum(lengths), n_columns, dtype
        self.total_weight, self.keeps_caches = total_weight, hold
        # Samples come to this process, so they are as large as those of a streamed file.
        self.spare_bytes, self.room = budget.spare // 2, budget.room_beside(0)
        self._client, self._parts, self._lengths, self._k = client, parts, lengths, k
        self._progress, self._ordered = progress, ordered or parts
        self._stale_keys: list[str] = []

    @property
    def _reader(self) -> BlockReader:
        return BlockReader(self._k, self.checks_values)

    @functools.cached_property
    def _placed(self) -> list[Any]:
        """Futures for the parts. Dask makes one again if its worker dies."""
        parts = (
            [delay(_Held, part, self._reader) for part in self._parts]
            if self.keeps_caches
            else self._parts
        )
        return self._client.compute(list(parts))

    def apply(self, step: Step[Result]) -> Result:
        arguments, self._stale_keys = (self._reader, _pickled(step), self._stale_keys), []
        placed = self._placed
        if (
            self.keeps_caches
            and len(placed) <= _FAN_IN
            and all(f.status == "finished" for f in placed)
        ):
            # Scheduling tasks takes longer than a light pass, so first ask the workers directly.
            keys, results = [future.key for future in placed], {}
            for answer in self._client.run(
                _visit_held, keys, *arguments, on_error="ignore"
            ).values():
                results.update(answer)
            if len(results) == len(placed):
                return functools.reduce(
                    step.merge, (pickle.loads(results[n]) for n in sorted(results))
                )
        return self._apply_as_tasks(step, *arguments)

    def _apply_as_tasks(
        self, step: Step[Result], reader: BlockReader, pickled: bytes, stale: list[str]
    ) -> Result:
        level = visits = self._client.map(
            _visit,
            self._placed,
            key=[f"covey-visit-{uuid.uuid4().hex}" for _ in self._placed],
            reader=reader,
            pickled_step=pickled,
            stale=stale,
        )
        while len(level) > _FAN_IN:
            groups = [level[at : at + _FAN_IN] for at in range(0, len(level), _FAN_IN)]
            level = [self._client.submit(_merge, pickled, *group, pure=False) for group in groups]
        try:
            if self._progress is not SILENT:
                lengths = dict(zip(visits, self._lengths, strict=True))
                for visit in as_completed(visits, loop=self._client.loop):
                    if visit.status == "error":
                        visit.result()
                    self._progress.rows(lengths[visit])
            return functools.reduce(step.merge, self._client.gather(level))
        except BaseException:
            self._client.cancel(visits)
            raise

    def map_rows(self, function: RowFunction, dtype: Any, *width: int) -> Any:
        return lazy_map(self._ordered, self._lengths, self._reader, function, dtype, width)

    def forget(self, key: str) -> None:
        self._stale_keys.append(key)
