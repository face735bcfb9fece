"""covey predict"""

import contextlib
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from covey.cli import options as shared
from covey.errors import InputError

if TYPE_CHECKING:
    from covey.analysis.labelling.labelled_table import FileFormat

_FORMATS: "dict[str, FileFormat]" = {".csv": "csv", ".parquet": "parquet", ".xlsx": "xlsx"}
_OTHER_FILES = {".gz", ".json", ".jsonl", ".npy", ".tsv", ".txt", ".xls"}


def predict(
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
    separator: shared.Separator = None,
    decimal: shared.Decimal = None,
    encoding: shared.Encoding = None,
    header: shared.Header = None,
    sheet: shared.Sheet = None,
    missing: shared.Missing = None,
) -> None:
    """Label new rows with a saved model, and flag unusual ones."""
    from covey.analysis.labelling.labelled_table import usual_format
    from covey.analysis.labelling.moves import labelled_table_of
    from covey.analysis.labelling.predicting import Predictor
    from covey.analysis.model.saved import load_model, model_path
    from covey.analysis.origins import Input
    from covey.analysis.output.fit_output import (
        prediction_in,
        prediction_origin,
        writing_prediction,
    )
    from covey.cli.moves import print_moves
    from covey.cli.progress import showing_progress
    from covey.cli.summary import print_object, print_prediction
    from covey.io.typed_rows import Resources
    from covey.io.versions import TableVersion
    from covey.sources.budget import Budget

    if out and out.suffix.lower() in _OTHER_FILES:
        raise InputError(f"-o takes a .csv, .parquet or .xlsx file, or a folder; not {out}.")
    saved, budget = load_model(model).with_text_model(text_model), Budget.of(memory)
    with (
        shared.opened(
            files,
            None,
            separator,
            encoding,
            decimal,
            header,
            sheet,
            missing,
            fitted=saved.table_model.preparation,
            budget=budget,
        ) as table,
        showing_progress() as progress,
        contextlib.ExitStack() as writing,
    ):
        target, earlier = out, None if since is None else labelled_table_of(since, budget)
        if out:
            given = Input(files, TableVersion.of(table))
            folder = out.parent if out.suffix.lower() in _FORMATS else out
            origin = prediction_origin(folder, given, model_path(model))
            target = (
                prediction_in(out, usual_format(table), given, origin) if folder == out else out
            )
            file = writing.enter_context(
                writing_prediction(target, given, origin, replace, earlier)
            )
        progress.stage("Reading")
        predictor = Predictor(saved, table, Resources(budget, None, progress), earlier, id)
        progress.stage("Labelling")
        progress.expect(predictor.n_rows)
        if target:
            predictor.write(file, _FORMATS[target.suffix.lower()])
        else:
            predictor.check()
        prediction, moves = predictor.prediction(), predictor.moves()
    if json:
        about = {"k": len(saved.names), "names": saved.names, "labelled": target and str(target)}
        print_object(asdict(prediction) | about | {"moves": moves and moves.to_json()})
    else:
        if moves:
            print_moves(moves)
        print_prediction(prediction, saved, target)
