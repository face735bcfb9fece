"""Opening the table that a command names, and what else it works with."""

import contextlib
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from covey.cli.options import Reading
from covey.cli.progress import showing_progress
from covey.engine.sources.budget import Budget
from covey.errors import InputError
from covey.tables.columns.preparation import Preparation
from covey.tables.read.dialect import TextOptions
from covey.tables.read.examples import write_iris
from covey.tables.read.opening import reading_options
from covey.tables.read.table import open_table
from covey.tables.read.typed_rows import Resources
from covey.tables.store.origins import Input

EXAMPLE = ["--example", "iris"]  # as the arguments that name a table


def text_options_of(reading: Reading, fitted: Preparation | None = None) -> TextOptions:
    reading = replace(reading, separator="\t") if reading.separator in ("tab", "\\t") else reading
    return reading_options(fitted, **vars(reading))


def table_arguments(files: list[str] | None, example: str | None) -> list[str]:
    if bool(files) == bool(example):
        raise InputError("Name a file, or try --example iris; one or the other.")
    return files or EXAMPLE


@contextlib.contextmanager
def opened(arguments: list[str], options: TextOptions, budget: Budget) -> Iterator[Input]:
    if arguments != EXAMPLE:
        yield Input.of(arguments, open_table(arguments, options, budget=budget))
        return
    with tempfile.TemporaryDirectory() as folder:
        table = open_table(write_iris(Path(folder)), options)
        (file,) = table.files
        named = replace(file, location=replace(file.location, name="iris.csv"))
        yield Input.of(arguments, replace(table, files=[named]))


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
    arguments: list[str],
    options: TextOptions,
    memory: str | None = None,
    scheduler: str | None = None,
) -> Iterator[tuple[Input, Resources]]:
    """With progress shown until the end."""
    budget = Budget.of(memory)
    with (
        opened(arguments, options, budget) as given,
        _connected(scheduler) as client,
        showing_progress() as progress,
    ):
        yield given, Resources(budget, client, progress)
