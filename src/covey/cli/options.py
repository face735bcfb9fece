"""The arguments and flags that several commands share, and that are no part of the spec."""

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
Json = Annotated[bool, Option("--json", help="Print only a JSON object.")]
Profile = Annotated[
    bool,
    Option("--profile", help="Also print every column's figures, and how it was prepared."),
]
