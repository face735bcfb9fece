"""Options that several commands share. A command takes a dataclass of them as one parameter."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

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
Scale = Annotated[
    bool, Option(help="Fill, log, clip and standardise, or use the numbers exactly as given.")
]
Whiten = Annotated[bool, Option("--whiten", help="Give those components equal variance.")]
TextModel = Annotated[
    str | None,
    Option(metavar="NAME_OR_FOLDER", help="Embed the text with this sentence model."),
]
Seed = Annotated[int, Option(min=0, help="The same seed gives the same answer.")]
Replace = Annotated[
    bool, Option("--replace", help="Let --out take the place of another input's result.")
]
ShowRows = Annotated[
    bool, Option("--show-rows", help="Quote typical rows and extreme values in the report.")
]
Json = Annotated[bool, Option("--json", help="Print only a JSON object.")]
Memory = Annotated[
    str | None,
    Option(
        metavar="SIZE",
        help="A limit such as 500MB. Larger input is streamed. As in a container, library code "
        "and other mapped files do not count.",
    ),
]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Fit on this Dask cluster.")]


@dataclass(frozen=True)
class Preparing:
    columns: Columns = None
    ignore: Ignore = None
    compare: Annotated[
        list[str] | None,
        Option(
            metavar="COLUMN", help="Hold this outcome out of the fit, to compare the groups on."
        ),
    ] = None
    weight: Annotated[
        list[str] | None,
        Option(
            metavar="PATTERN=W", help="Count each of these columns W times. The usual weight is 1."
        ),
    ] = None
    role: Annotated[
        list[str] | None,
        Option(
            metavar="COLUMN=ROLE",
            help="number, category, flag, scale, set, text, date, id, or an order: 'low<mid<high'.",
        ),
    ] = None
    row_weight: Annotated[
        str | None, Option(metavar="COLUMN", help="Count each row as often as this column says.")
    ] = None
    per: Annotated[
        str | None,
        Option(metavar="COLUMN", help="Roll a log up to one row for each value of this id."),
    ] = None
    scale: Scale = True
    pca: Annotated[
        float | None,
        Option(
            metavar="N", help="Fit on N principal components; below 1, a share of the variance."
        ),
    ] = None
    whiten: Whiten = False
    text_model: TextModel = None


@dataclass(frozen=True)
class Searching:
    metric: Annotated[
        Literal["euclidean", "manhattan", "chebyshev", "cosine"] | None,
        Option(help="The distance. Alone, it picks a method that suits it."),
    ] = None
    k_min: Annotated[int | None, Option(min=1, help="The fewest groups to consider.")] = None
    k_max: Annotated[int | None, Option(min=1, help="The most groups to consider.")] = None
    min_size: Annotated[
        str | None,
        Option(
            metavar="SIZE", help="Of the smallest group: a share such as 5%, or a number of rows."
        ),
    ] = None
    seed: Seed = 0


@dataclass(frozen=True)
class Reading:
    separator: Annotated[str | None, Option(help="Of a text file: a character, or 'tab'.")] = None
    decimal: Annotated[Literal[".", ","] | None, Option(help="A text file's decimal mark.")] = None
    encoding: Annotated[str | None, Option(help="Of a text file, such as cp1252.")] = None
    header: Annotated[
        bool | None, Option("--header/--no-header", help="Whether a text file names its columns.")
    ] = None
    sheet: Annotated[
        str | None,
        Option(help="Of a workbook: its name, or its number from 1. Of a zip: a file in it."),
    ] = None
    missing: Annotated[
        list[str] | None,
        Option(metavar="99,999", help="Cells that mean no value; 'Q*=8,9' for some columns only."),
    ] = None
