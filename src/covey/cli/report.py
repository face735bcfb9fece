"""covey report"""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from covey.cli import options as shared
from covey.errors import InputError


def report(
    *,
    model: shared.ModelPath,
    files: Annotated[
        list[str] | None,
        Argument(help="The table. By default the fitted one, if it is as it was."),
    ] = None,
    out: Annotated[
        Path | None,
        Option("--out", "-o", metavar="DIR", help="By default the model's own folder."),
    ] = None,
    replace: shared.Replace = False,
    title: Annotated[str | None, Option(help="Of the report.")] = None,
    compare: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="Compare the groups on this outcome too.")
    ] = None,
    show_rows: shared.ShowRows = False,
    form: Annotated[
        Literal["csv", "parquet", "xlsx"] | None,
        Option("--format", help="Of the labelled table. By default as before."),
    ] = None,
    text_model: shared.TextModel = None,
    json: shared.Json = False,
    memory: shared.Memory = None,
    reading: shared.Reading,
) -> None:
    """Write a saved model's report and labels, with no new fit."""
    from covey.cli.model_change import changing
    from covey.tables.redescribing import for_report
    from covey.tables.render.json_output import print_json
    from covey.tables.render.terminal.summary import print_summary

    with changing(model, out, replace, True, memory) as change:
        if change.output.model_only:
            raise InputError("A report needs a folder. Name one with --out.")
        given = change.open(files, reading) if files else change.fitted_input()
        if given is None:
            raise InputError("The fitted table has moved or changed. Name it after the model.")
        table, names = given.table, change.claim_all(given, form)
        saved = change.saved.with_text_model(text_model)
        saved = for_report(saved, table, title, compare, show_rows)
        result = change.save_with(saved, change.plan(saved, given), given, names)
    assert result.findings
    (print_json if json else print_summary)(result.findings, result.written, saved.rows_held)
