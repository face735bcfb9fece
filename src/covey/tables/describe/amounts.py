"""The totals that matter, and each group's share of them: "20% of customers, 60% of spend"."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from covey.notes import Note
from covey.tables import vocabulary
from covey.tables.columns.additivity import Total
from covey.tables.columns.names import name_words
from covey.tables.describe.findings import Amount
from covey.tables.describe.label_notes import ColumnFamily, ColumnLabel
from covey.tables.describe.profile import Line, Profile

_FEWEST_PARTS = 3  # columns such as spend_food, for their sum to be shown
# How much these matter, on the scale of `Total`.
_HELD_OUT = Total.DECLARED + 1
_FAMILY = Total.MONEY + 0.5


def _importance(line: Line, total: Total | None) -> float | None:
    """Return how much a line's total matters, or None if it means nothing."""
    is_held_out = line.use == "held out"
    if line.level is not None:
        return _HELD_OUT if is_held_out and line.encoder.yes_or_no else None
    return _HELD_OUT if is_held_out and total else total


def _amount(label: Note, lines: list[Line]) -> Amount[Note] | None:
    """Return the groups' shares of a total, unless refunds take some group below zero."""
    sums = np.sum([line.sums for line in lines], axis=0)
    if not (sums[-1] > 0 and (sums >= 0).all() and sums[:-1].sum() <= sums[-1] * (1 + 1e-9)):
        return None
    return Amount(
        label,
        [line.column for line in lines],
        lines[0].level,
        (sums[:-1] / sums[-1]).tolist(),
        np.max([line.rows[:-1] for line in lines], axis=0).astype(int).tolist(),
        any(line.sampled for line in lines),
        np.max([line.people[:-2] for line in lines], axis=0).astype(int).tolist(),
    )


def _families(money: list[Line]) -> Iterator[tuple[Note, list[Line]]]:
    """Yield columns that split one sum, as spend_food and spend_fuel do, and have no total."""
    families = defaultdict(list)
    for line in money:
        first = name_words(line.column)[0]
        if first in vocabulary.NAMES["money"] and line.column.lower().startswith(first):
            families[line.column[: len(first)]].append(line)
    for word, lines in families.items():
        has_total = any(line.column == word or "total" in name_words(line.column) for line in lines)
        if len(lines) >= _FEWEST_PARTS and not has_total:
            yield ColumnFamily(tuple(line.title for line in lines)), lines


def find_amounts(profile: Profile) -> list[Amount[Note]]:
    """Return the totals: the most important kind first, and of one kind the largest."""
    rated = [(_importance(line, profile.totals.get(line.column)), line) for line in profile.lines]
    families = list(_families([line for rating, line in rated if rating == Total.MONEY]))
    parts = {line.column for _, lines in families for line in lines}
    candidates = [(_FAMILY, label, lines) for label, lines in families]
    for rating, line in rated:
        if rating:
            label = ColumnLabel(line.title, line.level_shown)
            candidates.append((Total.PART if line.column in parts else rating, label, [line]))
    candidates.sort(key=lambda each: (-each[0], -sum(line.sums[-1] for line in each[2])))
    return [amount for _, label, lines in candidates if (amount := _amount(label, lines))]
