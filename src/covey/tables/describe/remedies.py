"""Naming some of a table's columns as an option takes them."""

import itertools
import re
from collections.abc import Iterator, Sequence

from covey.tables.columns.names import matches
from covey.tables.columns.plan import Plan

_MOST_NAMED = 6  # columns in an option that is to be copied; a judgement
_SHORTEST_STEM = 2  # characters
_STEM_ENDS = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[\W_])(?=\w)|(?<=\D)(?=\d)")


def _pattern_for(name: str, wanted: set[str], among: Sequence[str]) -> str:
    """Return the shortest stem of a name that stands for several wanted ones and for no other."""
    for end in _STEM_ENDS.finditer(name, _SHORTEST_STEM):
        pattern = name[: end.start()] + "*"
        found = matches(pattern, among)
        if len(found) > 1 and wanted.issuperset(found):
            return pattern
    return name


def _patterns(names: Sequence[str], among: Sequence[str]) -> Iterator[str]:
    left = set(names)
    for name in names:
        if name in left:
            pattern = _pattern_for(name, left, among)
            left.difference_update(matches(pattern, among))
            yield re.sub("[,=]", "?", pattern)


def as_patterns(names: Sequence[str], among: Sequence[str]) -> tuple[str, ...]:
    """Return the names as an option takes them, with a pattern wherever one stands for several."""
    return tuple(_patterns(names, among))


def remedy(plan: Plan, keyword: str, names: Sequence[str], value: str = "") -> tuple[str, str]:
    """Return the option that names these columns or, if that would be long, shows how to."""
    patterns = [re.sub("[,=]", "?", name) for name in names]
    if len(names) > _MOST_NAMED:
        patterns = list(itertools.islice(_patterns(names, list(plan.roles)), _MOST_NAMED + 1))
    columns = ",".join(patterns) if len(patterns) <= _MOST_NAMED else "COLUMN"
    return keyword, f"{columns}={value}" if value else columns
