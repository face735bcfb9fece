"""covey cluster"""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Option

from covey.cli import options as shared


def cluster(
    *,
    files: shared.Files = None,
    k: Annotated[
        str | None,
        Option(
            "-k",
            metavar="N",
            help="How many groups, or a range such as 3-7 to compare. By default it is chosen.",
        ),
    ] = None,
    out: Annotated[
        Path | None,
        Option(
            "--out",
            "-o",
            metavar="DIR",
            help="Where the report, labels and model go. By default NAME-groups, but nowhere "
            "with --json or --no-report.",
        ),
    ] = None,
    replace: shared.Replace = False,
    example: shared.Example = None,
    preparing: shared.Preparing,
    method: Annotated[
        str | None, Option(help="By default k-means with -k, and otherwise automatic.")
    ] = None,
    searching: shared.Searching,
    level: Annotated[
        int | None,
        Option(min=1, help="Of the automatic answer, from 1, the broadest. By default the best."),
    ] = None,
    effort: Annotated[
        Literal["fast", "balanced", "best"], Option(help="How hard k-means searches.")
    ] = "balanced",
    report: Annotated[
        bool, Option(help="Write report.html, or skip it and the work that only it needs.")
    ] = True,
    title: Annotated[str | None, Option(metavar="TEXT", help="The report's title.")] = None,
    names_from: Annotated[
        str | None,
        Option(metavar="MODEL", help="Keep this model's names and numbers where groups match."),
    ] = None,
    show_rows: shared.ShowRows = False,
    form: Annotated[
        Literal["csv", "parquet", "xlsx"] | None,
        Option("--format", help="Of the labelled table. By default CSV, or Parquet for Parquet."),
    ] = None,
    json: shared.Json = False,
    memory: shared.Memory = None,
    scheduler: shared.Scheduler = None,
    reading: shared.Reading,
    **parameters: Any,
) -> None:
    """Find the groups in a table, describe them, and label every row."""
    from covey.cli.opening import table_arguments, text_options_of, working_on
    from covey.tables.analysis import Destination, analyze_table
    from covey.tables.arguments import request_for
    from covey.tables.render.json_output import print_json
    from covey.tables.render.terminal.comparison import print_comparison
    from covey.tables.render.terminal.summary import print_summary
    from covey.tables.store.result_files import usual_folder

    arguments = table_arguments(files, example)
    with working_on(arguments, text_options_of(reading), memory, scheduler) as (given, resources):
        wants_files = form or (report and not json)
        folder = out or (usual_folder(given) if wants_files else None)
        request = request_for(
            given,
            k=k,
            method=method,
            parameters=parameters,
            level=level,
            effort=effort,
            missing=reading.missing,
            report=report and folder is not None,
            title=title,
            names_from=names_from,
            show_rows=show_rows,
            **vars(searching),
            **vars(preparing),
        )
        to = Destination(folder, replace, form, bool(out or form)) if folder else None
        analysis, written = analyze_table(given, request, resources, to)
    if (comparison := analysis.findings.comparison) and not json:
        print_comparison(comparison)
    (print_json if json else print_summary)(analysis.findings, written, analysis.rows_held)
