"""The columns that labelling adds to a table, which may have been labelled before."""

import itertools
from collections.abc import Collection, Iterator, Sequence

import pyarrow as pa

NEW_COLUMNS = {
    "cluster": pa.int32(),
    "cluster_name": pa.large_string(),
    "cluster_confidence": pa.float64(),
    "cluster_second": pa.int32(),
    "cluster_earlier": pa.int32(),
    "cluster_note": pa.large_string(),
}
FILTERED_OUT = "filtered out"  # the note of a row that does not meet the condition
_MAIN_COLUMNS = ("cluster", "cluster_name", "cluster_note")


def _endings() -> Iterator[str]:
    return (f"_{n}" if n > 1 else "" for n in itertools.count(1))


def _free_ending(taken: Sequence[str], names: Collection[str] = _MAIN_COLUMNS) -> str:
    return next(end for end in _endings() if {name + end for name in names}.isdisjoint(taken))


def new_names(taken: Sequence[str]) -> dict[str, str]:
    """Return what each new column is called in a table that has these.

    Someone who drops `cluster` and `cluster_name` from a labelled table gets those names again,
    even if an earlier confidence is still there.
    """
    main = _free_ending(taken)
    other = _free_ending(taken, NEW_COLUMNS)
    return {name: name + (main if name in _MAIN_COLUMNS else other) for name in NEW_COLUMNS}


def latest_columns(present: Sequence[str]) -> dict[str, str]:
    """Return what a table's last labelling, if any, calls those main columns that it has."""
    free = _free_ending(present)
    used = list(itertools.takewhile(lambda ending: ending != free, _endings()))
    for ending in reversed(used):
        if f"cluster{ending}" in present:
            return {name: name + ending for name in _MAIN_COLUMNS if name + ending in present}
    return {}
