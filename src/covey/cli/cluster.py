"""covey cluster"""

import contextlib
import tempfile
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option


def _names(given: list[str] | None, known: list[str]) -> list[str]:
    """Names given one by one or with commas between, unless the comma is part of the name."""
    parts = ([text] if text in known else map(str.strip, text.split(",")) for text in given or ())
    return [name for part in parts for name in part]


def _client(address: str | None) -> Any:
    if address is None:
        return contextlib.nullcontext()
    try:
        from covey.sources.cluster import connect
    except ImportError:
        raise ImportError("--scheduler needs Dask. Install covey with its [dask] extra.") from None
    return connect(address)


def cluster(
    files: Annotated[
        list[str] | None,
        Argument(help="CSV, Parquet or .npy: files, folders, globs or URLs.", show_default=False),
    ] = None,
    k: Annotated[int | None, Option("-k", min=1, help="The number of clusters.")] = None,
    out: Annotated[
        Path | None, Option("--out", "-o", metavar="DIR", help="Write the labelled table here.")
    ] = None,
    example: Annotated[Literal["iris"] | None, Option(help="Use a built-in table.")] = None,
    columns: Annotated[
        list[str] | None, Option(metavar="A,B", help="Fit on these columns, not all numeric ones.")
    ] = None,
    ignore: Annotated[
        list[str] | None, Option(metavar="A,B", help="Leave these columns out.")
    ] = None,
    scale: Annotated[bool, Option(help="Standardise the columns, or use them as given.")] = True,
    method: Annotated[
        Literal["k-means", "mini-batch"], Option(help="mini-batch trains on a sample.")
    ] = "k-means",
    effort: Annotated[
        Literal["fast", "balanced", "best"], Option(help="How hard k-means searches.")
    ] = "balanced",
    seed: Annotated[int, Option(min=0, help="The same seed gives the same answer.")] = 0,
    json: Annotated[bool, Option("--json", help="Print only a JSON object.")] = False,
    memory: Annotated[
        str | None, Option(metavar="SIZE", help="A limit such as 500MB. Larger input is streamed.")
    ] = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Fit on this Dask cluster.")
    ] = None,
    separator: Annotated[str | None, Option(help="Of a text file: a character, or 'tab'.")] = None,
    decimal: Annotated[Literal[".", ","] | None, Option(help="A text file's decimal mark.")] = None,
    encoding: Annotated[str | None, Option(help="Of a text file, such as cp1252.")] = None,
    header: Annotated[
        bool | None, Option("--header/--no-header", help="Whether a text file names its columns.")
    ] = None,
) -> None:
    """Cluster the rows of a table by its numeric columns."""
    if bool(files) == bool(example):
        raise ValueError("Name a file to cluster, or try --example iris; one or the other.")
    if k is None and not example:
        raise ValueError("Say how many clusters to find, as in -k 3.")
    if out and ":/" in out.as_posix()[2:]:
        raise ValueError("--out takes a local folder, not a URL.")

    from covey.analysis.clustering import Request, cluster_table
    from covey.cli.progress import showing_progress
    from covey.cli.summary import print_json, print_summary
    from covey.sources.budget import Budget
    from covey.tables.dialect import TextOptions
    from covey.tables.examples import write_iris
    from covey.tables.table import open_table

    budget = Budget.of(memory)
    separator = "\t" if separator in ("tab", "\\t") else separator
    with contextlib.ExitStack() as stack:
        paths = files or [str(write_iris(Path(stack.enter_context(tempfile.TemporaryDirectory()))))]
        table = open_table(paths, TextOptions(separator, encoding, decimal, header))
        known = table.schema.names
        request = Request(
            k or 3, method, effort, scale, seed, _names(columns, known), _names(ignore, known)
        )
        client = stack.enter_context(_client(scheduler))
        findings = cluster_table(
            table, request, out, budget, client, stack.enter_context(showing_progress())
        )
    (print_json if json else print_summary)(findings, request)
