"""The numbers of groups in a range, side by side, as text for people."""

from covey.notes import Note
from covey.tables.describe.findings import Findings
from covey.tables.render.comparison import held_out_figures, main_figures, side_by_side
from covey.tables.render.findings_in_words import in_words
from covey.tables.render.terminal.layout import print_paragraphs, print_table
from covey.tables.render.terminal.summary import print_found_groups
from covey.wording import counted


def print_comparison(found: Findings[Note]) -> None:
    """Print each k of a range. It comes before the summary, so the answer is not scrolled away."""
    comparison = in_words(found).comparison
    assert comparison
    for k, findings in comparison.items():
        heading = f"{counted(k, 'group')}{comparison.remark(k)}."
        print_paragraphs(" ".join([heading, *comparison.changes(k)]))
        print_found_groups(findings)
    numbers = [f"{k}*" if k == comparison.chosen else str(k) for k in comparison]
    main = side_by_side(main_figures, comparison.values())
    held_out = side_by_side(held_out_figures, comparison.values())
    print_table([("Groups (* chosen)", numbers), *main, *held_out])
    print_paragraphs("To keep another number of groups, give it alone to -k.")
    print()
