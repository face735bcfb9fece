"""A prediction as text for people, with the table of who moved where."""

from pathlib import Path

from covey.tables.describe.moves import Moves
from covey.tables.describe.prediction import Prediction
from covey.tables.model.labels import NOISE_GROUP, UNPLACED
from covey.tables.model.table_model import TableModel
from covey.tables.render.terminal.layout import (
    MOST_SHOWN,
    print_groups,
    print_paragraphs,
    print_table,
)
from covey.wording import counted, percent

_NO_NUMBER = {NOISE_GROUP: "noise", UNPLACED: "none"}


def _line(counts: list[int], *last: int) -> list[str]:
    return [f"{count:,}" for count in (*counts[:MOST_SHOWN], *last)]


def print_moves(moves: Moves[str]) -> None:
    print_paragraphs(
        f"By {moves.id}: {counted(moves.stayed, 'row')} stayed in their group, "
        f"{moves.moved:,} moved, {moves.new:,} are new and {moves.gone:,} are gone."
    )
    print()
    headings = [_NO_NUMBER.get(group, str(group)) for group in moves.groups[:MOST_SHOWN]]
    earlier = zip(
        moves.earlier_groups, moves.earlier_names, moves.counts, moves.gone_by_group, strict=True
    )
    lines = [
        (name if group < 0 else f"{group} {name}", _line(counts, gone))
        for group, name, counts, gone in earlier
    ]
    new = ("new", [*_line(moves.new_by_group), ""])
    print_table([("from \\ to", [*headings, "gone"]), *lines[:MOST_SHOWN], new])
    if max(len(lines), len(moves.groups)) > MOST_SHOWN:
        print_paragraphs(f"At most {MOST_SHOWN} groups are shown; --json gives all.")
    print_paragraphs(*moves.warnings)


def print_prediction(prediction: Prediction[str], model: TableModel, written: Path | None) -> None:
    print_paragraphs(f"Labelled {counted(prediction.rows - prediction.unplaced, 'row')}.")
    before = model.fitted_rows.sizes / model.fitted_rows.sizes.sum()
    remarks = [f" (was {percent(share)})" for share in before]
    print_groups(model.names.texts, prediction.sizes, remarks, prediction.noise)
    print_paragraphs(*prediction.warnings)
    if written and (prediction.far_off or prediction.unseen or prediction.unplaced):
        print_paragraphs("The last column says which rows these are.")
    print_paragraphs(f"Wrote {written}" if written else "Add -o FILE to save the labels.")
