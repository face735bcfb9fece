"""Opening whatever a caller passes as the table."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from covey.engine.sources.budget import Budget
from covey.tables.read.table import Table, open_table, table_from_frame
from covey.tables.spec import ReadOptions


def paths_in(data: Any) -> list[str]:
    """Return the paths that `data` names. A frame or an array names none."""
    given = data if isinstance(data, list | tuple) else [data]
    if all(isinstance(item, str | os.PathLike) for item in given):
        return [os.fspath(item) for item in given]
    return []


def table_of(
    data: Any,
    options: ReadOptions,
    storage_options: Mapping[str, Any] | None = None,
    budget: Budget | None = None,
) -> Table:
    if paths := paths_in(data):
        return open_table(paths, options, storage_options, budget)
    frame = np.array(data) if isinstance(data, list | tuple) else data
    return table_from_frame(frame, options, budget)
