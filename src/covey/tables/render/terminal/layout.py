"""Paragraphs and tables that fit the terminal."""

import shutil
import textwrap
from collections.abc import Sequence

from rich.cells import cell_len

from covey.tables.render.terminal.escaping import plain
from covey.wording import percent

# Judgements of what can be read.
MOST_SHOWN = 30  # columns and groups in a table
_LONGEST_LABEL = 36  # A longer one gets a line of its own.


def _filled(text: str, first: str = "", indent: str = "") -> str:
    return textwrap.fill(
        plain(text),
        shutil.get_terminal_size().columns,
        initial_indent=first,
        subsequent_indent=indent,
        break_on_hyphens=False,
        break_long_words=False,
    )


def print_paragraphs(*paragraphs: str) -> None:
    for paragraph in paragraphs:
        print(_filled(paragraph))


def print_items(heading: str, items: Sequence[str]) -> None:
    """Print a list under its heading, unless it is empty."""
    if items:
        print(heading, *(_filled(item, "- ", "  ") for item in items), "", sep="\n")


def print_table(labelled: Sequence[tuple[str, list[str]]]) -> None:
    """Print lines of figures with their labels, in as many bands as the terminal's width needs."""
    lines: list[tuple[str, list[str]]] = []
    for label, cells in labelled:
        label = plain(label)
        fits = cell_len(label) <= _LONGEST_LABEL
        lines += [(label, cells)] if fits else [(label, []), ("", cells)]
    margin = max(cell_len(label) for label, cells in lines if cells)
    cell = 2 + max(len(text) for _, cells in lines for text in cells)
    across = max(1, (shutil.get_terminal_size().columns - margin) // cell)
    for first in range(0, len(lines[0][1]), across):
        for label, cells in lines:
            band = "".join(text.rjust(cell) for text in cells[first : first + across])
            print((label + " " * (margin - cell_len(label)) + band).rstrip())
        print()


def print_groups(
    names: Sequence[str],
    sizes: Sequence[int],
    remarks: Sequence[str],
    noise: int,
    shares: Sequence[float] = (),
) -> None:
    """List the groups. `shares` are of each and last of the noise, if the rows have weights."""
    rows = max(1, sum(sizes) + noise)
    width = max(len("rows"), len(f"{max(*sizes, noise):,}"))
    texts = list(map(percent, shares or [size / rows for size in (*sizes, noise)]))
    print(f"\ngroup  {'rows':>{width}}  share  name")
    for number, (name, size, remark) in enumerate(
        zip(names[:MOST_SHOWN], sizes, remarks, strict=False)
    ):
        print(f"{number:5}  {size:{width},}  {texts[number]:>5}  {plain(name)}{remark}")
    if noise:
        print(f"noise  {noise:{width},}  {texts[-1]:>5}  In no group")
    print()
