"""Opening whatever a caller passes as the table."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from covey.engine.sources.budget import Budget
from covey.errors import InputError
from covey.tables.arguments import codes_in, for_all_columns
from covey.tables.columns.preparation import Preparation
from covey.tables.read.dialect import TextOptions, text_options
from covey.tables.read.table import Table, open_table, table_from_frame
from covey.wording import option


def paths_in(data: Any) -> list[str]:
    """None of them, if `data` is a frame or an array."""
    given = data if isinstance(data, list | tuple) else [data]
    named = all(isinstance(item, str | os.PathLike) for item in given)
    return list(map(os.fspath, given)) if named else []


def reading_options(
    fitted: Preparation | None = None, /, *, missing: Any = None, **others: Any
) -> TextOptions:
    """From a caller's keywords, for a new fit or else for a later table of a `fitted` one."""
    options = text_options(missing=for_all_columns(missing), **others)
    if fitted is None:
        return options
    if codes_in(missing, ()):
        raise InputError(
            f"The model has each column's own missing codes. Give {option('missing')} no column."
        )
    return fitted.reading(options)


def table_of(
    data: Any,
    options: TextOptions,
    storage_options: Mapping[str, Any] | None = None,
    budget: Budget | None = None,
) -> Table:
    if paths := paths_in(data):
        return open_table(paths, options, storage_options, budget)
    return table_from_frame(np.array(data) if isinstance(data, list | tuple) else data, options)
