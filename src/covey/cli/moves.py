"""The table of who moved where, for the terminal."""

from covey.analysis.labelling.moves import Moves
from covey.analysis.table_model import NOISE_GROUP, UNPLACED
from covey.cli.summary import print_paragraphs, print_table
from covey.wording import counted

_MOST_SHOWN = 30  # groups each way; a judgement
_NO_NUMBER = {NOISE_GROUP: "noise", UNPLACED: "none"}


def _line(counts: list[int], *last: int) -> list[str]:
    return [f"{count:,}" for count in (*counts[:_MOST_SHOWN], *last)]


def print_moves(moves: Moves) -> None:
    print_paragraphs(
        f"By {moves.id}: {counted(moves.stayed, 'row')} stayed in their group, "
        f"{moves.moved:,} moved, {moves.new:,} are new and {moves.gone:,} are gone."
    )
    print()
    headings = [_NO_NUMBER.get(group, str(group)) for group in moves.groups[:_MOST_SHOWN]]
    earlier = zip(
        moves.earlier_groups, moves.earlier_names, moves.counts, moves.gone_by_group, strict=True
    )
    lines = [
        (name if group < 0 else f"{group} {name}", _line(counts, gone))
        for group, name, counts, gone in earlier
    ]
    new = ("new", [*_line(moves.new_by_group), ""])
    print_table({"": [("from \\ to", [*headings, "gone"]), *lines[:_MOST_SHOWN], new]})
    if max(len(lines), len(moves.groups)) > _MOST_SHOWN:
        print_paragraphs(f"At most {_MOST_SHOWN} groups are shown; --json gives all.")
    print_paragraphs(*moves.warnings)
