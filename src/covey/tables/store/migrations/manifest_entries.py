"""Giving an origin to every entry of an output folder's manifest.

An entry is a file's size, time and origin. covey 0.1.0 wrote no origin. covey 0.2.0 wrote null for
those files, and for a model that was saved without its table.
"""

import re
from typing import Any

_REPORT_OR_LABELS = re.compile(r"(outdated-)?(report\.html|profile\.xlsx|labelled\.\w+)")


def migrated(saved: dict[str, Any]) -> dict[str, list[Any]]:
    """Return the entries, each with an origin. A damaged one raises TypeError or ValueError."""
    times, origins = {}, {}
    for name, (_, modified, *origin) in saved.items():
        times[name] = modified
        origins[name] = origin[0] if origin else None

    # A fit wrote its labels, its model and then its report. Any later labels are a prediction's.
    fit_ended = times.get("report.html") or times.get("model.json", 0)
    is_fit_without_origin = origins.get("model.json") is None

    def origin_of(name: str) -> str:
        if name.endswith(".json"):
            return "model"
        if is_fit_without_origin and _REPORT_OR_LABELS.fullmatch(name) and times[name] <= fit_ended:
            return "model"
        return "unknown"

    return {name: [*entry[:2], origins[name] or origin_of(name)] for name, entry in saved.items()}
