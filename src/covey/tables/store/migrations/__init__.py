"""Bringing a model.json of an earlier format up to date. Nothing else knows a model's age."""

from typing import Any

from covey.tables.store.migrations import format_1, format_2

# Each step takes the content of a file in that format, and returns it in the next.
_STEPS = {1: format_1.migrated, 2: format_2.migrated}
FORMAT_VERSION = max(_STEPS) + 1


def up_to_date(saved: dict[str, Any], version: int) -> dict[str, Any]:
    """A damaged file raises KeyError, TypeError or ValueError."""
    for step in range(version, FORMAT_VERSION):
        saved = _STEPS[step](saved)
    return saved
