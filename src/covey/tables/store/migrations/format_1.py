"""From format 1, which covey 0.1.0 wrote, to format 2."""

from typing import Any


def _column(saved: Any) -> dict[str, Any]:
    codes = [] if saved["sentinel"] is None else [saved["sentinel"]]
    return {**saved, "variant": "", "percent": False, "magnitude": 0, "missing_codes": codes}


def migrated(saved: dict[str, Any]) -> dict[str, Any]:
    preparation = {
        **saved["preparation"],
        "columns": [_column(column) for column in saved["preparation"]["columns"]],
        "missing_cells": [],
        "as_shown": False,  # This is how format 2 marks a model that began in format 1.
    }
    return {**saved, "preparation": preparation}
