"""The words for the columns that a log is rolled up to."""

from dataclasses import replace

from covey.tables.columns.declarations import Adjectives, Declaration
from covey.tables.columns.logs.roll_up import LogColumn, RollUp
from covey.tables.columns.titles import name_in_words, without_underscores
from covey.tables.read.table import Table

_HOW_OFTEN = Adjectives("occasional", "regular", "frequent")
_DECLARED = {
    "recency_days": Declaration(
        title="days since last activity",
        adjectives=Adjectives("recent", "fairly recently active", "lapsed"),
    ),
    "tenure_days": Declaration(
        title="days since first activity",
        adjectives=Adjectives("new", "established", "long-standing"),
    ),
    "count": Declaration(title="number of records", adjectives=_HOW_OFTEN),
    "orders": Declaration(title="number of orders", adjectives=_HOW_OFTEN),
    "spend": Declaration(adjectives=Adjectives("low-spending", "mid-spending", "high-spending")),
}


def _title(name: str, source: LogColumn, rolled: Table) -> str | None:
    variable = rolled.files[0].variables.get(source.name)
    what = (variable and variable.label) or name_in_words(source.name)
    summary, _, level = name.removeprefix(f"{source.name}_").partition("_")
    if summary == "sum":
        return what if what.startswith("total") else f"total {what}"
    if summary == "mean":
        return f"average {what}"
    if summary == "share":
        return f"share of {level} in {what}" if level else f"share with {what}"
    return None


def with_own_words(own: Declaration, name: str, roll_up: RollUp, rolled: Table) -> Declaration:
    """Return the declaration of a column that the roll-up made, with what a reader is shown."""
    source = roll_up.sources[name]
    if name in _DECLARED:
        return own.over(_DECLARED[name])
    title = _title(name, source, rolled) if isinstance(source, LogColumn) else None
    return replace(own, title=title and without_underscores(title))
