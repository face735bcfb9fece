"""Clustering a table's numeric columns, and giving the table back with its labels."""

import hashlib
import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from covey.algorithms.assignment import search
from covey.algorithms.efforts import EFFORTS
from covey.algorithms.kmeans import Settings, fit_kmeans
from covey.algorithms.lloyd import Iteration
from covey.algorithms.minibatch import minibatch_effort
from covey.algorithms.progress import Progress
from covey.analysis.checkpoint import Checkpoint
from covey.analysis.scaling import Scaling, standardising
from covey.kernels.centres import lay_out
from covey.kernels.tiles import Array
from covey.sources.base import Source, read_only
from covey.sources.budget import Budget
from covey.sources.memory import row_work
from covey.sources.threads import one_ahead
from covey.tables.folder import OutputFolder
from covey.tables.pieces import as_cells
from covey.tables.scan import Scan
from covey.tables.table import Table
from covey.tables.writing import write_csv, write_parquet

_ID_NAME = re.compile(
    r"(?i:^(id|index|rowid|unnamed: 0|__index_level_\d+__)$|[ _.-]id$|^id[ _.-])|[a-z]I[Dd]$"
)
_LABEL_NAME = re.compile(r"cluster(_\d+)?")


@dataclass(frozen=True)
class Request:
    k: int
    method: str = "k-means"
    effort: str = "balanced"
    scale: bool = True
    seed: int = 0
    columns: Sequence[str] | None = None
    ignore: Sequence[str] = ()


@dataclass(frozen=True)
class Findings:
    """Clusters are numbered from the largest."""

    rows: int
    columns: list[str]
    left_out: dict[str, str]  # each with the reason
    sizes: list[int]
    centres: Array  # in the table's own units
    sse: float  # in the units that were fitted on
    explained: float  # the share of the variance that lies between clusters
    notes: list[str]
    labelled: Path | None


class _Saving(Progress):
    """Passes news on, and keeps each iteration."""

    wants_iterations = True

    def __init__(self, progress: Progress, checkpoint: Checkpoint) -> None:
        self._progress, self._checkpoint = progress, checkpoint

    def stage(self, name: str) -> None:
        self._progress.stage(name)

    def iteration(self, number: int, iteration: Iteration) -> None:
        self._checkpoint.iteration = iteration
        self._checkpoint.save()
        self._progress.iteration(number, iteration)


def _not_measurements(table: Table) -> dict[str, str]:
    names = table.schema.names
    reasons = {name: "an id" for name in names if _ID_NAME.search(name)}
    return reasons | {name: "earlier labels" for name in names if _LABEL_NAME.fullmatch(name)}


def cluster_table(
    table: Table,
    request: Request,
    out: Path | None,
    budget: Budget,
    client: Any,
    progress: Progress,
) -> Findings:
    """Fit, and with `out` write the labelled table there."""
    folder = OutputFolder(out) if out else None
    file_name = "labelled.parquet" if table.format == "parquet" else "labelled.csv"
    if folder:
        folder.claim(file_name, [file.location for file in table.files])

    progress.stage("Reading")
    left_out = {} if request.columns else _not_measurements(table)
    rows = Scan(table, request.columns, budget, client, [*request.ignore, *left_out], progress.rows)
    progress.expect(rows.shape[0])
    left_out = {
        name: why for name in table.schema.names if (why := (left_out | rows.left_out).get(name))
    }
    notes = list(dict.fromkeys(note for file in table.files for note in file.notes))
    if request.k > rows.shape[0]:
        raise ValueError(
            f"{table.name} has {rows.shape[0]} rows, too few for {request.k} clusters."
        )

    checkpoint = Checkpoint(folder if rows.streams else None, _job(rows, request), rows.dtype)
    if checkpoint.scaling or checkpoint.iteration:
        notes.append("Resumed from a checkpoint.")
    if request.scale and not checkpoint.scaling:
        progress.stage("Measuring the columns")
        checkpoint.scaling = standardising(rows.source(request.k, None, load=False))
        checkpoint.save()
    scaling = checkpoint.scaling
    source = rows.source(request.k, None, scaling)
    effort = minibatch_effort() if request.method == "mini-batch" else EFFORTS[request.effort]
    # On a small table restarts take no time that anyone would notice.
    restarts = 10 if source.n_rows * row_work(source.n_columns, request.k) < 2**26 else 1
    settings = Settings(
        request.k,
        restarts=restarts,
        effort=effort,
        seed=request.seed,
        with_labels=False,
        resume=checkpoint.iteration,
    )
    result = fit_kmeans(source, settings, _Saving(progress, checkpoint))
    fit = result.partition

    order = np.lexsort((*fit.centres.T[::-1], -fit.counts))[: np.count_nonzero(fit.counts)]
    if len(order) < request.k:
        notes.append(f"There are only {len(order)} different rows, and so only that many clusters.")
    if result.trained_rows < source.n_rows:
        notes.append(f"The centres come from a sample of {result.trained_rows:,} rows.")
    if folder:
        progress.stage("Writing")
        names = (f"cluster_{n}" if n > 1 else "cluster" for n in itertools.count(1))
        column = next(name for name in names if name not in table.schema.names)
        if column != "cluster":
            notes.append(f"The table has a column called cluster, so the new one is {column}.")
        schema = table.schema.append(pa.field(column, pa.int32()))
        batches = one_ahead(_labelled(rows, source, scaling, fit.centres, order, schema, progress))
        with folder.writing(file_name) as file:
            if table.format == "parquet":
                write_parquet(batches, schema, file)
            else:
                write_csv(batches, file)
        checkpoint.remove()
    return Findings(
        rows=source.n_rows,
        columns=rows.columns,
        left_out=left_out,
        sizes=fit.counts[order].tolist(),
        centres=scaling.undo(fit.centres[order]) if scaling else fit.centres[order],
        sse=fit.sse,
        explained=max(0.0, 1 - fit.sse / fit.total_squares) if fit.total_squares else 0.0,
        notes=notes,
        labelled=out / file_name if out else None,
    )


def _job(rows: Scan, request: Request) -> str:
    """Changes with anything that would change the fit."""
    versions = [file.location.version() for file in rows.table.files] if rows.streams else []
    return hashlib.sha256(
        repr((request, rows.table.options, rows.shape, versions)).encode()
    ).hexdigest()


def _labelled(
    rows: Scan,
    source: Source,
    scaling: Scaling | None,
    centres: Array,
    order: Array,
    schema: pa.Schema,
    progress: Progress,
) -> Iterator[pa.RecordBatch]:
    laid_out, rank, done = lay_out(centres, source.single), np.zeros(len(centres), np.int32), 0
    rank[order] = np.arange(len(order))
    for batch in rows.table.batches():
        if batch.num_rows:
            numbers = rows.numbers(batch)
            labels = search(read_only(scaling(numbers) if scaling else numbers), laid_out).labels
            yield pa.record_batch([*batch.columns, as_cells(rank[labels])], schema=schema)
            progress.rows(batch.num_rows)
            done += batch.num_rows
    if done != source.n_rows:
        raise ValueError(f"{rows.table.name} changed while it was being read.")
