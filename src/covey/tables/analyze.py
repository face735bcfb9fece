"""`analyze` and `report`: from a raw table to its groups in one call."""

import os
from pathlib import Path
from typing import Any

from covey.engine.sources.budget import Budget
from covey.tables import pipeline
from covey.tables.analysis import Analysis
from covey.tables.keywords import with_keywords
from covey.tables.model.saved_groups import for_report, plan_saved
from covey.tables.read.opening import paths_in, table_of
from covey.tables.read.typed_rows import Resources
from covey.tables.spec import ReadOptions, RunOptions, Spec, later_report_keywords
from covey.tables.store.model_file import load_model
from covey.tables.store.origins import Input


@with_keywords(None, more="parameters")
def analyze(data: Any, k: int | range | str | None = None, **options: Any) -> Analysis:
    """Prepare a raw table, find its groups and describe them, as `covey cluster` does.

    Parameters
    ----------
    data : path, list of paths, pandas or Polars frame, or array
        Paths may be files, folders, globs or URLs. Files larger than memory are streamed.
    {options}
    **parameters
        The method's own, such as mean shift's `bandwidth` and `kernel`. Lengths are in prepared
        units, which are standard deviations.

    Returns
    -------
    Analysis
        The groups, each row's label and the report. It can be edited and saved.

    See Also
    --------
    load : Reads a saved model, to label later tables.
    AutoCluster : The same search, on rows of numbers.
    TablePreparer : The same preparation, for a pipeline.

    Examples
    --------
    >>> import covey, polars as pl
    >>> frame = pl.DataFrame({"id": range(6), "spend": [5, 6, 7, 6, 90, 95]})
    >>> result = covey.analyze(frame, k=2)
    >>> result.labels.tolist(), result.findings.left_out
    ([0, 0, 0, 0, 1, 1], {'id': 'an id, by its name'})
    """
    run = RunOptions.of(options)
    resources = Resources(Budget.of(run.memory), run.client)
    table = table_of(data, ReadOptions.of(options), run.storage_options, resources.budget)
    given = Input.of(paths_in(data), table)
    spec = Spec.of({"k": k, **options}, table.schema.names)
    if run.out is None:
        found = pipeline.find_labels(given, spec, resources)
    else:
        found, _ = pipeline.find_and_save(given, spec, resources, run)
    return Analysis(found, spec.reporting.report, given)


@with_keywords(later_report_keywords())
def report(model: str | os.PathLike[str], data: Any, **options: Any) -> Analysis:
    """Describe and judge a saved model's groups in a table with no new fit, like `covey report`.

    The model remembers its title, and the outcomes that it compared. `compare` adds to those.

    Parameters
    ----------
    model : str or path
        A model.json, or the folder that holds it.
    data : path, list of paths, pandas or Polars frame, or array
        The fitted table, or a later one with the same columns.
    {options}

    Returns
    -------
    Analysis
        The saved groups, as they are in this table.

    See Also
    --------
    analyze : Finds the groups.
    load : Labels a table, with no report.

    Examples
    --------
    >>> import covey
    >>> result = covey.report("groups", "customers.csv")  # doctest: +SKIP
    >>> result.merge(1, 3)  # doctest: +SKIP
    >>> result.save("groups")  # doctest: +SKIP
    """
    saved = load_model(Path(model)).with_text_model(options.get("text_model"))
    resources = Resources(Budget.of(options.get("memory")))
    table = table_of(data, saved.reading(options), budget=resources.budget)
    given = Input.of(paths_in(data), table)
    saved = for_report(given.recorded_in(saved), table, options)
    result = pipeline.describe_saved(saved, plan_saved(saved, table, resources), report=True)
    return Analysis(result, True, given)
