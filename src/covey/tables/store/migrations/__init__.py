"""Bringing what an earlier release wrote up to date. Nothing else knows a file's age."""

from typing import Any

from covey.tables.store.migrations import format_1, format_2

# Each step takes the content of a file in that format, and returns it in the next.
_STEPS = {1: format_1.migrated, 2: format_2.migrated}
FORMAT_VERSION = max(_STEPS) + 1


def up_to_date(saved: dict[str, Any], version: int) -> dict[str, Any]:
    """Return a model in today's format. A damaged one raises KeyError, TypeError or ValueError."""
    for step in range(version, FORMAT_VERSION):
        saved = _STEPS[step](saved)
    return saved
