"""covey predict"""

import contextlib
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from covey.cli import options as shared
from covey.errors import InputError

if TYPE_CHECKING:
    from covey.tables.render.labelled_table import FileFormat

_FORMATS: "dict[str, FileFormat]" = {".csv": "csv", ".parquet": "parquet", ".xlsx": "xlsx"}
_OTHER_FILES = {".gz", ".json", ".jsonl", ".npy", ".tsv", ".txt", ".xls"}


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
        Option(metavar="COLUMN", help="What tells who is who. By default that of --per."),
    ] = None,
    replace: shared.Replace = False,
    text_model: shared.TextModel = None,
    json: shared.Json = False,
    memory: shared.Memory = None,
    reading: shared.Reading,
) -> None:
    """Label new rows with a saved model, and flag unusual ones."""
    from covey.cli.opening import text_options_of, working_on
    from covey.tables.describe.moves import labelled_table_of
    from covey.tables.describe.prediction import Predictor
    from covey.tables.model.file import load_model, model_path
    from covey.tables.render.json_output import print_object
    from covey.tables.render.labelled_table import usual_format
    from covey.tables.render.terminal.prediction import print_moves, print_prediction
    from covey.tables.store.prediction_output import (
        prediction_in,
        prediction_origin,
        writing_prediction,
    )

    if out and out.suffix.lower() in _OTHER_FILES:
        raise InputError(f"-o takes a .csv, .parquet or .xlsx file, or a folder; not {out}.")
    saved = load_model(model).with_text_model(text_model)
    options = text_options_of(reading, saved.table_model.preparation)
    with (
        working_on(files, options, memory) as (given, resources),
        contextlib.ExitStack() as writing,
    ):
        progress = resources.progress
        earlier = None if since is None else labelled_table_of(since, resources.budget)
        if out:
            folder = out.parent if out.suffix.lower() in _FORMATS else out
            origin = prediction_origin(folder, given, model_path(model))
            if folder == out:
                out = prediction_in(folder, usual_format(given.table), given, origin)
            file = writing.enter_context(writing_prediction(out, given, origin, replace, earlier))
        progress.stage("Reading")
        predictor = Predictor(saved, given.table, resources, earlier, id)
        progress.stage("Labelling")
        progress.expect(predictor.n_rows)
        if out:
            predictor.write(file, _FORMATS[out.suffix.lower()])
        else:
            predictor.check()
        prediction, moves = predictor.prediction(), predictor.moves()
    if json:
        about = {"k": len(saved.names), "names": saved.names, "labelled": out and str(out)}
        print_object(asdict(prediction) | about | {"moves": moves and moves.to_json()})
    else:
        if moves:
            print_moves(moves)
        print_prediction(prediction, saved, out)
