"""covey cluster"""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Option

from covey.cli import options as shared


def cluster(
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
    columns: shared.Columns = None,
    ignore: shared.Ignore = None,
    compare: shared.Compare = None,
    weight: shared.Weight = None,
    role: shared.Role = None,
    row_weight: shared.RowWeight = None,
    per: shared.Per = None,
    scale: shared.Scale = True,
    pca: shared.Pca = None,
    whiten: shared.Whiten = False,
    text_model: shared.TextModel = None,
    method: Annotated[
        str | None, Option(help="By default k-means with -k, and otherwise automatic.")
    ] = None,
    metric: shared.Metric = None,
    k_min: shared.KMin = None,
    k_max: shared.KMax = None,
    min_size: shared.MinSize = None,
    level: Annotated[
        int | None,
        Option(min=1, help="Of the automatic answer, from 1, the broadest. By default the best."),
    ] = None,
    effort: Annotated[
        Literal["fast", "balanced", "best"], Option(help="How hard k-means searches.")
    ] = "balanced",
    seed: shared.Seed = 0,
    report: Annotated[
        bool, Option(help="Write report.html, or skip it and the work that only it needs.")
    ] = True,
    title: Annotated[str | None, Option(metavar="TEXT", help="The report's title.")] = None,
    names_from: Annotated[
        str | None,
        Option(metavar="MODEL", help="Keep this model's names and numbers where groups match."),
    ] = None,
    show_rows: Annotated[
        bool, Option("--show-rows", help="Quote typical rows and extreme values in the report.")
    ] = False,
    form: Annotated[
        Literal["csv", "parquet", "xlsx"] | None,
        Option("--format", help="Of the labelled table. By default CSV, or Parquet for Parquet."),
    ] = None,
    json: shared.Json = False,
    memory: shared.Memory = None,
    scheduler: shared.Scheduler = None,
    separator: shared.Separator = None,
    decimal: shared.Decimal = None,
    encoding: shared.Encoding = None,
    header: shared.Header = None,
    sheet: shared.Sheet = None,
    missing: shared.Missing = None,
    **parameters: Any,
) -> None:
    """Find the groups in a table, describe them, and label every row."""
    from covey.analysis.origins import Input
    from covey.analysis.output.fit_output import usual_folder
    from covey.analysis.request import Request, k_or_range, prepare_options, share_or_rows
    from covey.analysis.result import Destination, analyze_table
    from covey.cli.comparison_summary import print_comparison
    from covey.cli.progress import showing_progress
    from covey.cli.summary import print_json, print_summary
    from covey.io.typed_rows import Resources
    from covey.io.versions import TableVersion
    from covey.methods.options import FitOptions
    from covey.sources.budget import Budget

    one_k, k_range = k_or_range(k)
    budget = Budget.of(memory)
    with (
        shared.opened(
            files, example, separator, encoding, decimal, header, sheet, missing, budget=budget
        ) as table,
        shared.connected(scheduler) as client,
        showing_progress() as progress,
    ):
        given = Input(files or ["--example", str(example)], TableVersion.of(table))
        wants_files = form or (report and not json)
        folder = out or (usual_folder(given) if wants_files else None)
        request = Request(
            FitOptions(
                method,
                one_k,
                metric,
                effort,
                seed,
                k_max,
                parameters,
                level,
                k_min=k_min,
                min_size=share_or_rows(min_size),
            ),
            prepare_options(
                table,
                columns,
                ignore,
                compare,
                scale,
                pca,
                whiten,
                text_model,
                weight=weight,
                role=role,
                missing=missing,
                row_weight=row_weight,
                per=per,
            ),
            report and folder is not None,
            given.arguments,
            show_rows,
            title,
            names_from,
            k_range,
        )
        to = Destination(folder, replace, form, bool(out or form)) if folder else None
        analysis, written = analyze_table(given, request, Resources(budget, client, progress), to)
    if (comparison := analysis.findings.comparison) and not json:
        print_comparison(comparison)
    (print_json if json else print_summary)(analysis.findings, written, analysis.rows_held)
