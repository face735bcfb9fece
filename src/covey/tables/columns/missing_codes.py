"""Numbers such as 999 that stand for a missing value. The counts and gaps here are judgements."""

import itertools
import re

import numpy as np

from covey.engine.arrays import Array

# Surveys number their kinds of non-answer downwards from all nines, or from -1.
_CODE = re.compile(r"-?(9+[5-9]|99+\.9+|(6{2,}|7{2,}|8{2,}))|-[1-9](00+)?|[789]")
_MOST_CODES = 5  # at each end
_LONGEST_SCALE = 11  # 0 to 10
_ENOUGH_VALUES = 10  # to tell what is far from the rest, if they are no scale


def _run(values: Array) -> int:
    """How many of the first values look like codes."""
    looks = (_CODE.fullmatch(f"{value:.15g}") for value in values[:_MOST_CODES].tolist())
    return len(list(itertools.takewhile(bool, looks)))


def _is_scale(values: Array) -> bool:
    """Whole numbers in a row, of which few are unused."""
    span = values[-1] - values[0] + 1
    whole = bool((values == values.round()).all())
    return whole and len(values) > 1 and span <= min(_LONGEST_SCALE, 1.5 * len(values))


def _stand_apart(codes: Array, uses: int, rest: Array, usual_uses: float) -> bool:
    if not len(codes):
        return True
    sizes, span = np.abs(codes), rest[-1] - rest[0]
    gap = max(codes[0] - rest[-1], rest[0] - codes[-1])
    only_negatives = codes[-1] < 0 <= rest[0]
    if codes[0] > 0 and sizes.min() < 10:  # A 9 is a code only beside a scale such as 1 to 5.
        return _is_scale(rest) and rest[0] == 1 and gap > 2 and 9 in codes and uses > 2
    if _is_scale(rest):
        return bool(gap > max(span, 2) or (only_negatives and gap > 1))
    plainly = any("999" in f"{code:.15g}" for code in codes)
    if plainly and gap > 3 * span and len(rest) > 2:
        return True
    if len(rest) + 1 < _ENOUGH_VALUES or uses < max(1 if plainly else 3, usual_uses):
        return False
    # Either far from every real value, or the only negatives and not the next in line.
    return bool(gap > span or (only_negatives and gap > 3 * np.median(np.diff(rest))))


def find_missing_codes(values: Array, counts: Array) -> tuple[float, ...]:
    """From a column's different values, in order, and how often each is used."""
    choices = itertools.product(range(_run(values) + 1), range(_run(values[::-1]) + 1))
    for low, high in sorted(choices, key=sum, reverse=True):
        end = len(values) - high
        if not (low or high) or end - low < 2 or (low and values[low - 1] > 0):
            continue
        rest, usual = values[low:end], float(np.median(counts))
        if _stand_apart(values[:low], counts[:low].sum(), rest, usual) and _stand_apart(
            values[end:], counts[end:].sum(), rest, usual
        ):
            return (*values[:low].tolist(), *values[end:].tolist())
    return ()
