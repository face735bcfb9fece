"""Opening whatever a caller passes as the table."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from covey.io.dialect import TextOptions
from covey.io.table import Table, open_table, table_from_frame
from covey.sources.budget import Budget


def paths_in(data: Any) -> list[str]:
    """None of them, if `data` is a frame or an array."""
    given = data if isinstance(data, list | tuple) else [data]
    named = all(isinstance(item, str | os.PathLike) for item in given)
    return list(map(os.fspath, given)) if named else []


def table_of(
    data: Any,
    options: TextOptions,
    storage_options: Mapping[str, Any] | None = None,
    budget: Budget | None = None,
) -> Table:
    if paths := paths_in(data):
        return open_table(paths, options, storage_options, budget)
    return table_from_frame(np.array(data) if isinstance(data, list | tuple) else data, options)
