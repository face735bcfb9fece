"""Finding the table among the first rows of a file or sheet: titles, header and column names."""

import itertools
from collections.abc import Sequence


def unique_names(names: Sequence[str]) -> tuple[str, ...]:
    taken: dict[str, None] = {}
    for position, given in enumerate(names):
        base = given.strip() or f"x{position}"
        candidates = (f"{base}_{n}" if n > 1 else base for n in itertools.count(1))
        taken[next(name for name in candidates if name not in taken)] = None
    return tuple(taken)
