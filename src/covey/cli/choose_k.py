"""covey choose-k"""

from typing import Any

from covey.cli import options as shared
from covey.cli.signatures import with_flags
from covey.tables.spec import ColumnOptions, ReadOptions, RunOptions, Spec

_SEARCH = ["metric", "k_min", "k_max", "min_size", "seed"]


@with_flags(
    [*ColumnOptions.keywords(), *_SEARCH, *ReadOptions.keywords(), "memory", "scheduler"],
    methods=lambda entry: entry.takes_k,
)
def choose_k(
    *,
    files: shared.Files = None,
    example: shared.Example = None,
    json: shared.Json = False,
    **options: Any,
) -> None:
    """Print the evidence for each number of groups.

    The table is prepared as cluster prepares it. The method is k-means, unless another is named.
    """
    from covey.cli.opening import table_arguments, working_on
    from covey.tables import pipeline
    from covey.tables.render.json_output import print_choice_json
    from covey.tables.render.terminal.summary import print_choice

    arguments = table_arguments(files, example)
    reading = ReadOptions.of(options)
    with working_on(arguments, reading, RunOptions.of(options)) as (given, resources):
        spec = Spec.of(options, given.table.schema.names)
        choice, plan = pipeline.choose_k(given, spec, resources)
    if json:
        print_choice_json(choice, plan)
    else:
        print_choice(choice, plan)
