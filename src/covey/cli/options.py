"""Options that several commands share, and what they open."""

import contextlib
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

from covey.errors import InputError

if TYPE_CHECKING:
    from covey.io.table import Table
    from covey.prepare.preparation import Preparation
    from covey.sources.budget import Budget

Files = Annotated[
    list[str] | None,
    Argument(
        help="CSV, Excel, Parquet, JSON Lines, .npy, SPSS or Stata: files, folders, zips, globs, "
        "URLs, or - for standard input.",
        show_default=False,
    ),
]
ModelPath = Annotated[Path, Argument(help="A model.json, or the folder that holds it.")]
Example = Annotated[Literal["iris"] | None, Option(help="Use a built-in table.")]
Columns = Annotated[
    list[str] | None,
    Option(metavar="A,B", help="Fit on exactly these columns. 'Mnt*' is a pattern."),
]
Ignore = Annotated[
    list[str] | None, Option(metavar="A,B", help="Leave these out of the fit and the report.")
]
Compare = Annotated[
    list[str] | None,
    Option(metavar="COLUMN", help="Hold this outcome out of the fit, to compare the groups on."),
]
Weight = Annotated[
    list[str] | None,
    Option(metavar="PATTERN=W", help="Count each of these columns W times. The usual weight is 1."),
]
Role = Annotated[
    list[str] | None,
    Option(
        metavar="COLUMN=ROLE",
        help="number, category, flag, scale, set, text, date, id, or an order: 'low<mid<high'.",
    ),
]
RowWeight = Annotated[
    str | None, Option(metavar="COLUMN", help="Count each row as often as this column says.")
]
Per = Annotated[
    str | None, Option(metavar="COLUMN", help="Roll a log up to one row for each value of this id.")
]
Scale = Annotated[
    bool, Option(help="Fill, log, clip and standardise, or use the numbers exactly as given.")
]
Pca = Annotated[
    float | None,
    Option(metavar="N", help="Fit on N principal components; below 1, a share of the variance."),
]
Whiten = Annotated[bool, Option("--whiten", help="Give those components equal variance.")]
TextModel = Annotated[
    str | None,
    Option(metavar="NAME_OR_FOLDER", help="Embed the text with this sentence model."),
]
Metric = Annotated[
    Literal["euclidean", "manhattan", "chebyshev", "cosine"] | None,
    Option(help="The distance. Alone, it picks a method that suits it."),
]
KMin = Annotated[int | None, Option(min=1, help="The fewest groups to consider.")]
KMax = Annotated[int | None, Option(min=1, help="The most groups to consider.")]
MinSize = Annotated[
    str | None,
    Option(metavar="SIZE", help="Of the smallest group: a share such as 5%, or a number of rows."),
]
Seed = Annotated[int, Option(min=0, help="The same seed gives the same answer.")]
Replace = Annotated[
    bool, Option("--replace", help="Let --out take the place of another input's result.")
]
Json = Annotated[bool, Option("--json", help="Print only a JSON object.")]
Memory = Annotated[
    str | None, Option(metavar="SIZE", help="A limit such as 500MB. Larger input is streamed.")
]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Fit on this Dask cluster.")]
Separator = Annotated[str | None, Option(help="Of a text file: a character, or 'tab'.")]
Decimal = Annotated[Literal[".", ","] | None, Option(help="A text file's decimal mark.")]
Encoding = Annotated[str | None, Option(help="Of a text file, such as cp1252.")]
Header = Annotated[
    bool | None, Option("--header/--no-header", help="Whether a text file names its columns.")
]
Sheet = Annotated[
    str | None,
    Option(help="Of a workbook: its name, or its number from 1. Of a zip: a file in it."),
]
Missing = Annotated[
    list[str] | None,
    Option(
        metavar="99,999",
        help="Cells that mean no value; 'Q*=8,9' for some columns only.",
    ),
]


@contextlib.contextmanager
def opened(
    files: list[str] | None,
    example: str | None,
    separator: str | None,
    encoding: str | None,
    decimal: Literal[".", ","] | None,
    header: bool | None,
    sheet: str | None,
    missing: list[str] | None,
    *,
    fitted: "Preparation | None" = None,
    budget: "Budget | None" = None,
) -> Iterator["Table"]:
    if bool(files) == bool(example):
        raise InputError("Name a file, or try --example iris; one or the other.")

    from covey.analysis.arguments import for_all_columns
    from covey.io.dialect import text_options
    from covey.io.examples import write_iris
    from covey.io.table import open_table

    if fitted and len(for_all_columns(missing)) < len(missing or ()):
        raise InputError("The model has each column's own missing codes. Give --missing no column.")
    separator = "\t" if separator in ("tab", "\\t") else separator
    options = text_options(separator, encoding, decimal, header, sheet, for_all_columns(missing))
    options = fitted.reading(options) if fitted else options
    if files:
        yield open_table(files, options, budget=budget)
        return
    with tempfile.TemporaryDirectory() as folder:
        table = open_table(write_iris(Path(folder)), options)
        (file,) = table.files
        named = replace(file, location=replace(file.location, name=f"{example}.csv"))
        yield replace(table, files=[named])


def connected(address: str | None) -> Any:
    if address is None:
        return contextlib.nullcontext()
    try:
        from covey.sources.dask_cluster import connect
    except ImportError:
        raise ImportError("--scheduler needs Dask. Install covey with its [dask] extra.") from None
    return connect(address)
