"""covey choose-k"""

from typing import Annotated, Any

from typer import Option

from covey.cli import options as shared


def choose_k(
    files: shared.Files = None,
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
    method: Annotated[str | None, Option(help="By default k-means.")] = None,
    metric: shared.Metric = None,
    k_min: shared.KMin = None,
    k_max: shared.KMax = None,
    min_size: shared.MinSize = None,
    seed: shared.Seed = 0,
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
    """Print the evidence for each number of groups.

    The table is prepared as cluster prepares it.
    """
    from covey.analysis.fitting.clustering import choose_for_table
    from covey.analysis.request import prepare_options, share_or_rows
    from covey.cli.progress import showing_progress
    from covey.cli.summary import print_choice, print_object
    from covey.io.typed_rows import Resources
    from covey.methods.options import FitOptions
    from covey.sources.budget import Budget

    budget = Budget.of(memory)
    with (
        shared.opened(
            files, example, separator, encoding, decimal, header, sheet, missing, budget=budget
        ) as table,
        shared.connected(scheduler) as client,
        showing_progress() as progress,
    ):
        choice, plan = choose_for_table(
            table,
            FitOptions(
                method,
                metric=metric,
                seed=seed,
                k_min=k_min,
                k_max=k_max,
                min_size=share_or_rows(min_size),
                parameters=parameters,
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
            Resources(budget, client, progress),
            progress,
        )
    if json:
        print_object(
            {
                "k": choice.k,
                "runner_up": choice.runner_up,
                "table": choice.table,
                "rows": plan.profile.n_rows,
                "columns": plan.fitted,
                "left_out": plan.left_out,
                "notes": plan.profile.table.notes,
            }
        )
    else:
        print_choice(choice, plan)
