"""Opening the table or the model that a command names, with progress shown until it ends."""

import contextlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from covey.cli.progress import showing_progress
from covey.engine.sources.budget import Budget
from covey.errors import InputError
from covey.tables.read.typed_rows import Resources
from covey.tables.spec import ReadOptions, RunOptions
from covey.tables.store.origins import EXAMPLE, Input, opened

if TYPE_CHECKING:
    from covey.tables.model_change import ModelChange


def table_arguments(files: list[str] | None, example: str | None) -> list[str]:
    if bool(files) == bool(example):
        raise InputError("Name a file, or try --example iris; one or the other.")
    return files or EXAMPLE


def _connected(address: str | None) -> Any:
    if address is None:
        return contextlib.nullcontext()
    try:
        from covey.engine.sources.dask_cluster import connect
    except ImportError:
        raise ImportError("--scheduler needs Dask. Install covey with its [dask] extra.") from None
    return connect(address)


@contextlib.contextmanager
def working_on(
    arguments: list[str], reading: ReadOptions, run: RunOptions
) -> Iterator[tuple[Input, Resources]]:
    budget = Budget.of(run.memory)
    with (
        opened(arguments, reading, budget) as given,
        _connected(run.scheduler) as client,
        showing_progress() as progress,
    ):
        yield given, Resources(budget, client, progress)


@contextlib.contextmanager
def changing_model(
    model: Path, out: Path | None, report: bool, options: Mapping[str, Any]
) -> Iterator["ModelChange"]:
    from covey.tables.model_change import changing  # `predict` has no need of the fitting stages.

    run = RunOptions.of(options)
    budget = Budget.of(run.memory)
    with (
        showing_progress() as progress,
        changing(model, out, run.replace, report, Resources(budget, None, progress)) as change,
    ):
        yield change
