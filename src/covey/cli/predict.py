"""covey predict"""

import contextlib
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from covey.cli import options as shared
from covey.cli.signatures import with_flags
from covey.errors import InputError
from covey.tables.spec import ReadOptions, RunOptions

_OTHER_FILES = {".gz", ".json", ".jsonl", ".npy", ".tsv", ".txt", ".xls"}


@with_flags(["replace", "text_model", "memory", *ReadOptions.keywords()])
def predict(
    *,
    model: shared.ModelPath,
    files: Annotated[list[str], Argument(help="The table, in any form that cluster reads.")],
    out: Annotated[
        Path | None,
        Option("--out", "-o", help="A .csv, .parquet or .xlsx file to write, or a folder for it."),
    ] = None,
    since: Annotated[
        str | None,
        Option(metavar="LABELLED", help="Show who moved since this labelled table, or its folder."),
    ] = None,
    id: Annotated[
        str | None,
        Option(
            metavar="COLUMN", help="The column that tells who is who. By default that of --per."
        ),
    ] = None,
    json: shared.Json = False,
    **options: Any,
) -> None:
    """Label new rows with a saved model, and flag unusual ones."""
    from covey.cli.opening import working_on
    from covey.tables import predicting
    from covey.tables.render.json_output import print_prediction_json
    from covey.tables.render.terminal.prediction import print_moves, print_prediction
    from covey.tables.store.model_file import load_model, model_path
    from covey.tables.store.prediction_output import prediction_file

    if out and out.suffix.lower() in _OTHER_FILES:
        raise InputError(f"-o takes a .csv, .parquet or .xlsx file, or a folder; not {out}.")
    saved = load_model(model).with_text_model(options["text_model"])
    run = RunOptions.of(options)
    with (
        working_on(files, saved.reading(options), run) as (given, resources),
        contextlib.ExitStack() as writing,
    ):
        earlier = None if since is None else predicting.labelled_table_of(since, resources.budget)
        target = None
        if out:
            claimed = prediction_file(out, given, model_path(model), run.replace, earlier)
            target = writing.enter_context(claimed)
        predicted = predicting.predict(saved, given.table, resources, earlier, id, write_to=target)

    written = target.path if target else None
    if json:
        print_prediction_json(predicted.prediction, predicted.moves, saved, written)
        return
    if predicted.moves:
        print_moves(predicted.moves)
    print_prediction(predicted.prediction, saved, written)
