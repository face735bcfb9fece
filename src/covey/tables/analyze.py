"""From a raw table to its groups in one call."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from covey.engine.sources.budget import Budget
from covey.tables.analysis import Analysis, Destination, analyze_table
from covey.tables.arguments import request_for
from covey.tables.read.dialect import Missing
from covey.tables.read.numbers import Mark
from covey.tables.read.opening import paths_in, reading_options, table_of
from covey.tables.read.typed_rows import Resources
from covey.tables.store.origins import Input


def analyze(
    data: Any,
    k: int | range | str | None = None,
    *,
    method: str | None = None,
    columns: str | Sequence[str] | None = None,
    ignore: str | Sequence[str] | None = None,
    compare: str | Sequence[str] | None = None,
    weight: str | Sequence[str] | Mapping[str, float] | None = None,
    role: str | Sequence[str] | Mapping[str, str | Sequence[str]] | None = None,
    row_weight: str | None = None,
    per: str | None = None,
    scale: bool = True,
    pca: float | None = None,
    whiten: bool = False,
    text_model: str | os.PathLike[str] | None = None,
    metric: str | None = None,
    k_min: int | None = None,
    k_max: int | None = None,
    min_size: float | str | None = None,
    level: int | None = None,
    effort: str = "balanced",
    seed: int = 0,
    report: bool = True,
    title: str | None = None,
    names_from: str | os.PathLike[str] | None = None,
    show_rows: bool = False,
    out: str | os.PathLike[str] | None = None,
    replace: bool = False,
    memory: str | int | None = None,
    client: Any = None,
    storage_options: Mapping[str, Any] | None = None,
    separator: str | None = None,
    encoding: str | None = None,
    decimal: Mark | None = None,
    header: bool | None = None,
    sheet: str | None = None,
    missing: Missing | Mapping[str, float | Sequence[float]] = None,
    **parameters: Any,
) -> Analysis:
    """Prepare a raw table, find its groups and describe them, as `covey cluster` does.

    Parameters
    ----------
    data : path, list of paths, pandas or Polars frame, or array
        Paths may be files, folders, globs or URLs. Files larger than memory are streamed.
    k : int, range or str, optional
        The number of groups. By default it is chosen, and may be 1. A range, such as
        ``range(3, 8)`` or "3-7", compares up to 12 numbers and keeps the best supported. The
        result's `comparison` has the findings of each.
    method : str, optional
        "k-means", "mini-batch", "gaussian-mixture", "latent-class", "k-medians", "k-medoids",
        "mean-shift", "hdbscan", "dbscan", "agglomerative", "spectral" or "leiden".
        By default k-means if `k` is given, and otherwise whichever suits the rows.
    columns, ignore : str or list of str, optional
        Fit on exactly these columns; or leave these out of both the fit and the report.
        A table that is mainly a text or a vector is fitted on that alone. Wherever columns are
        named, a pattern such as "Mnt*" stands for all that fit it.
    compare : str or list of str, optional
        Outcomes to hold out of the fit and show for each group.
    weight : dict or str, optional
        How many times each column counts, as in ``{"Mnt*": 0.2}`` or "Mnt*=0.2". A weight brings
        in a category that would only describe the groups, and 0 makes a column only describe them.
    role : dict or str, optional
        A column's role, as in ``{"Region": "category"}``: "number", "category", "flag", "scale",
        "set", "text", "date" or "id", or else the list of its levels from the lowest.
    row_weight : str, optional
        A column that says how many rows each row stands for.
    per : str, optional
        An id, such as "customer_id". The table is a log, and is rolled up to one row for each id.
        The labels are then of the ids, in the order that they first come in.
    scale : bool
        Fill, log, clip and standardise. False uses the numbers exactly as given.
    pca : int or float, optional
        Fit on so many principal components or, below 1, on those with this share of the variance.
    whiten : bool
        Give those components equal variance.
    text_model : str or path, optional
        A sentence model to embed the text with: a folder, or a name on the Hugging Face Hub, which
        is downloaded. Needs covey[text]. By default texts are compared by their own words.
    metric : str, optional
        "euclidean", "manhattan", "chebyshev" or "cosine". Alone, it picks a method that suits it.
    k_min, k_max : int, optional
        The fewest and the most groups to consider when `k` is chosen.
    min_size : str, float or int, optional
        The least size of a group: a share, as "5%" or 0.05, or a number of rows.
    level : int, optional
        One of an automatic answer's `findings.levels`, from 1, the broadest. By default the best.
    effort : "fast", "balanced" or "best"
        How hard k-means searches.
    seed : int
        The same seed gives the same answer.
    report : bool
        False skips the report and the work that only it needs: stability, rules and, with `k`
        given, the verdict. Describing the groups may then wait until more than `labels` is read.
    title : str, optional
        The report's title.
    names_from : str or path, optional
        A saved model, whose names and numbers are kept for the groups that match its own.
    show_rows : bool
        Quote typical rows, extreme values and stray cells in the report.
    out : str or path, optional
        Save the result in this folder. A fit that streams keeps its checkpoint there.
    replace : bool
        Let it take the place of another input's result there.
    memory, client, storage_options, separator, encoding, decimal, header, sheet, missing : optional
        As for `covey.scan`. `missing` may also give codes by column, as in ``{"Q*": [8, 9]}``.
    **parameters
        The method's own, such as mean shift's `bandwidth` and `kernel`. Lengths are in prepared
        units, which are standard deviations.

    Returns
    -------
    Analysis

    Examples
    --------
    >>> import covey, polars as pl
    >>> frame = pl.DataFrame({"id": range(6), "spend": [5, 6, 7, 6, 90, 95]})
    >>> result = covey.analyze(frame, k=2)
    >>> result.labels.tolist(), result.findings.left_out
    ([0, 0, 0, 0, 1, 1], {'id': 'an id, by its name'})
    """
    resources = Resources(Budget.of(memory), client)
    options = reading_options(
        separator=separator,
        encoding=encoding,
        decimal=decimal,
        header=header,
        sheet=sheet,
        missing=missing,
    )
    given = Input.of(paths_in(data), table_of(data, options, storage_options, resources.budget))
    request = request_for(
        given,
        k=k,
        method=method,
        parameters=parameters,
        metric=metric,
        k_min=k_min,
        k_max=k_max,
        min_size=min_size,
        level=level,
        effort=effort,
        seed=seed,
        columns=columns,
        ignore=ignore,
        compare=compare,
        weight=weight,
        role=role,
        missing=missing,
        row_weight=row_weight,
        per=per,
        scale=scale,
        pca=pca,
        whiten=whiten,
        text_model=text_model,
        report=report,
        title=title,
        names_from=names_from,
        show_rows=show_rows,
    )
    to = None if out is None else Destination(Path(out), replace)
    return analyze_table(given, request, resources, to, lazily=True)[0]
