"""covey choose-k"""

from typing import Annotated, Any

from typer import Option

from covey.cli import options as shared


def choose_k(
    *,
    files: shared.Files = None,
    example: shared.Example = None,
    preparing: shared.Preparing,
    method: Annotated[str | None, Option(help="By default k-means.")] = None,
    searching: shared.Searching,
    json: shared.Json = False,
    memory: shared.Memory = None,
    scheduler: shared.Scheduler = None,
    reading: shared.Reading,
    **parameters: Any,
) -> None:
    """Print the evidence for each number of groups.

    The table is prepared as cluster prepares it.
    """
    from covey.cli.opening import table_arguments, text_options_of, working_on
    from covey.tables.arguments import request_for
    from covey.tables.clustering import choose_for_table
    from covey.tables.render.json_output import print_object
    from covey.tables.render.terminal.summary import print_choice

    arguments = table_arguments(files, example)
    with working_on(arguments, text_options_of(reading), memory, scheduler) as (given, resources):
        request = request_for(
            given,
            method=method,
            parameters=parameters,
            missing=reading.missing,
            **vars(searching),
            **vars(preparing),
        )
        choice, plan = choose_for_table(given.table, request, resources)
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
