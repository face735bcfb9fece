"""The totals that matter, and each group's share of them: "20% of customers, 60% of spend".

Only names and shapes tell money from temperatures. The lists of words here are judgements.
"""

import re
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from covey.notes import Note
from covey.tables.columns.planning import Plan
from covey.tables.describe.findings import Amount
from covey.tables.describe.notes import ColumnFamily, ColumnLabel
from covey.tables.describe.profile import Line, Profile


def _words(text: str) -> set[str]:
    return {form for word in text.split() for form in (word, word + "s")}


_MONEY = _words("""
amount amt balance bill charge cost deposit donation expense fare fee margin mnt monetary paid
payment premium profit purchase revenue sale spend spending spent turnover
""")
_COUNTS = _words("""
booking byte call claim click comment count download impression income item like login num order
qty quantity reaction session sum ticket transaction trx unit view visit
""")
_NOT_ADDED_UP = _words("""
% age average avg code day first freq frequency index last latitude level limit longitude max mean
median min minimum pct per percent percentage prc price probability rank rate rating ratio recency
score share since tenure year
""")
_NAME_WORD = re.compile(r"[A-Z]+(?![a-z])|[^\W\d_][^\WA-Z\d_]*|%")
_MEASURED = re.compile(r"^x\d+$|[)\]]$")  # no name at all, or one with a unit
_FEWEST_PARTS = 3  # columns such as spend_food, for their sum to be shown
_SKEWED = 1.3  # times the median, for the mean
_LONGEST_SCALE = 10  # Whole numbers up to this may be ratings.
_PART, _OF_COUNTS, _OF_MONEY, _FAMILY, _HELD_OUT = range(1, 6)  # how much a total matters


def _name_words(name: str) -> list[str]:
    return [word.lower() for word in _NAME_WORD.findall(name)]


def _importance(line: Line, is_skewed_count: bool) -> int:
    """Return how much a line's total matters, or 0 if it means nothing."""
    if line.level is not None:
        return _HELD_OUT if line.use == "held out" and line.encoder.yes_or_no else 0
    words = _name_words(line.column)
    if not line.encoder.is_amount:
        return 0
    if not _NOT_ADDED_UP.isdisjoint(words):
        return 0
    counted = not _COUNTS.isdisjoint(words) or line.column.startswith("n_")
    priced = not _MONEY.isdisjoint(words) or words[-1:] == ["total"]
    if not (priced or (line.from_zero and (counted or is_skewed_count))):
        return 0
    if line.use == "held out":
        return _HELD_OUT
    return _OF_MONEY if priced else _OF_COUNTS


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
    """Yield the columns that split one sum, as spend_food and spend_fuel do, and lack a total."""
    families = defaultdict(list)
    for line in money:
        first = _NAME_WORD.match(line.column)
        if first and first[0].lower() in _MONEY:
            families[first[0]].append(line)
    for word, lines in families.items():
        has_total = any(
            line.column == word or {"total", "all", "sum"} & {*_name_words(line.column)}
            for line in lines
        )
        if len(lines) >= _FEWEST_PARTS and not has_total:
            yield ColumnFamily(word, len(lines)), lines


def _is_skewed_count(plan: Plan, line: Line) -> bool:
    """Return whether a column has whole numbers from near zero with a long tail, as sales do."""
    if line.level is not None or _MEASURED.search(line.column):
        return False
    if line.column not in plan.profile.ranges:
        return False
    if not line.values[-1] > _SKEWED * line.medians[-1] >= 0:
        return False
    values = plan.profile.typed_sample.column(line.column)
    return not (values[np.isfinite(values)] % 1).any() and bool(np.nanmax(values) > _LONGEST_SCALE)


def find_amounts(plan: Plan, profile: Profile) -> list[Amount[Note]]:
    """Return the totals: the most important kind first, and of one kind the largest."""
    rated = [(_importance(line, _is_skewed_count(plan, line)), line) for line in profile.lines]
    families = list(_families([line for rating, line in rated if rating == _OF_MONEY]))
    parts = {line.column for _, lines in families for line in lines}
    candidates = [(_FAMILY, label, lines) for label, lines in families]
    for rating, line in rated:
        if rating:
            label = ColumnLabel(line.column, line.level)
            candidates.append((_PART if line.column in parts else rating, label, [line]))
    candidates.sort(key=lambda each: (-each[0], -sum(line.sums[-1] for line in each[2])))
    return [amount for _, label, lines in candidates if (amount := _amount(label, lines))]
