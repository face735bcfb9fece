"""The analysis of a saved model's groups in a table."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from covey.engine.sources.budget import Budget
from covey.tables.analysis import Analysis
from covey.tables.model.file import load_model
from covey.tables.read.opening import paths_in, reading_options, table_of
from covey.tables.read.typed_rows import Resources
from covey.tables.redescribing import describe_saved, for_report, plan_saved
from covey.tables.store.origins import Input


def report(
    model: str | os.PathLike[str],
    data: Any,
    *,
    title: str | None = None,
    compare: str | Sequence[str] | None = None,
    show_rows: bool = False,
    text_model: str | os.PathLike[str] | None = None,
    memory: str | int | None = None,
    **text_options: Any,
) -> Analysis:
    """Describe and judge a saved model's groups in a table with no new fit, like `covey report`.

    Parameters
    ----------
    model : str or path
        A model.json, or the folder that holds it.
    data : path, list of paths, pandas or Polars frame, or array
        The fitted table, or a later one with the same columns.
    title : str, optional
        By default the one that the model remembers.
    compare : str or list of str, optional
        Outcomes to show besides those of the fit.
    show_rows, memory : optional
        As for `covey.analyze`.
    text_model : str or path, optional
        As for `covey.load`.
    **text_options
        `separator`, `encoding`, `decimal`, `header`, `sheet` or `missing`, as for `covey.scan`.

    Returns
    -------
    Analysis

    Examples
    --------
    >>> import covey
    >>> result = covey.report("groups", "customers.csv")  # doctest: +SKIP
    >>> result.merge(1, 3)  # doctest: +SKIP
    >>> result.save("groups")  # doctest: +SKIP
    """
    saved = load_model(Path(model)).with_text_model(text_model)
    options = reading_options(saved.table_model.preparation, **text_options)
    resources = Resources(Budget.of(memory))
    table = table_of(data, options, budget=resources.budget)
    given = Input.of(paths_in(data), table)
    saved = for_report(
        replace(saved, options=saved.recipe.on(given)), table, title, compare, show_rows
    )
    return Analysis(describe_saved(saved, plan_saved(saved, table, resources), True), True, given)
