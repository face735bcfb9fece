"""Failing, and not hanging, in a process that was forked after Polars had started its threads."""

import functools
import os
import sys
import threading

from covey.errors import InputError

_ANSWER_SECONDS = 2  # A working Polars answers in milliseconds; a judgement.
_inherited = False  # whether this process's Polars was loaded by a parent


def _note_fork() -> None:
    global _inherited
    _inherited = "polars" in sys.modules
    _polars_answers.cache_clear()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_note_fork)


@functools.cache
def _polars_answers() -> bool:
    """It does unless its threads had started, which it offers no way to ask."""
    import polars as pl

    # Some versions work out a single expression without their threads, so there are two.
    query = pl.LazyFrame({"one": [1], "two": [2]}).select(pl.col("one") + 1, pl.col("two") * 2)
    asking = threading.Thread(target=query.collect, daemon=True)
    asking.start()
    asking.join(_ANSWER_SECONDS)
    return not asking.is_alive()


def require_working_polars() -> None:
    if _inherited and not _polars_answers():
        raise InputError(
            "This process was forked after Polars had started its threads, so reading a table "
            'would hang. Start workers with multiprocessing.get_context("spawn"), or with joblib.'
        )
