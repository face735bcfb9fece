"""What a kind of column shows of the groups, where averages and shares would not do.

Such a kind subclasses `Portrait`, and lists the function that makes one in `account.PORTRAYERS`.
Its phrases open the groups' names. `render/labels.py` words them, and the function that is listed
in `render/report/pictures.py` draws it on the page's first screen.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from covey.tables.describe.label_notes import Label
from covey.tables.describe.profile import Line
from covey.tables.privacy import Personal


@dataclass(frozen=True)
class Portrait(Personal):
    """One column's own account of the groups. A subclass adds what its picture needs."""

    column: str
    # For each group, such as "peaks in May". A name is shown wherever its group is, so a phrase
    # must have enough people behind it already.
    phrases: Sequence[Label | None]
    lines: Sequence[Line] = field(default=(), kw_only=True)  # that it adds to the profile


def openings(portraits: Sequence[Portrait], k: int) -> list[tuple[Label, ...]]:
    """Return the phrases that each group's name opens with."""
    return [
        tuple(phrase for portrait in portraits if (phrase := portrait.phrases[group]))
        for group in range(k)
    ]
