"""covey columns"""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from covey.cli import options as shared
from covey.cli.signatures import with_flags
from covey.errors import InputError
from covey.tables.spec import ColumnOptions, ReadOptions, RunOptions

_AFTER_THE_CHOICE = ("pca", "whiten", "text_model")  # These come after the columns are chosen.
_OPTIONS = [name for name in ColumnOptions.keywords() if name not in _AFTER_THE_CHOICE]


def _write_new(path: Path, content: bytes) -> None:
    """There is no telling a codebook that was edited from one of other data, so both are kept."""
    from covey.files.single_file import write_whole

    if not path.exists():
        write_whole(path, content)
    elif path.stat().st_size != len(content) or path.read_bytes() != content:
        raise InputError(
            f"{path} is there already and may hold your edits, so it is not overwritten. "
            "Delete it, or choose another name."
        )


@with_flags([*_OPTIONS, *ReadOptions.keywords(), "memory"])
def columns(
    *,
    files: shared.Files = None,
    out: Annotated[
        Path | None,
        Option(
            "--out",
            "-o",
            metavar="FILE",
            help="Write a codebook, such as codebook.csv, to edit and give back with --codebook.",
        ),
    ] = None,
    example: shared.Example = None,
    json: shared.Json = False,
    **options: Any,
) -> None:
    """Show each column's role, use and weight, without a fit.

    They are what cluster would make of the table with the same options.
    """
    from covey.cli.opening import table_arguments, working_on
    from covey.files.single_file import claim_file
    from covey.tables.columns.codebook.obeying import plan_as_asked
    from covey.tables.describe.column_list import list_columns
    from covey.tables.render.codebook import codebook_bytes, print_columns_json
    from covey.tables.render.terminal.columns import print_columns

    arguments = table_arguments(files, example)
    if out:
        claim_file(out, [".csv"], arguments)
    with working_on(arguments, ReadOptions.of(options), RunOptions.of(options)) as opened:
        given, resources = opened
        resources.progress.stage("Reading")
        asked = ColumnOptions.of(options, given.table.schema.names)
        listing = list_columns(*plan_as_asked(given.table, asked, resources))
    if out:
        _write_new(out, codebook_bytes(listing))
    show = print_columns_json if json else print_columns
    show(listing, out)
