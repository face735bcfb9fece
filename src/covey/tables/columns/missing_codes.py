"""Numbers such as 999, and words such as NA, that stand for a missing value.

The counts and gaps here are judgements.
"""

import itertools
import re
from collections.abc import Collection

import numpy as np

from covey.engine.arrays import Array
from covey.tables import vocabulary
from covey.tables.columns.scales import find_scale
from covey.tables.columns.words import truth

# Surveys number their kinds of non-answer downwards from all nines, or from -1.
_CODE = re.compile(r"-?(9+[5-9]|99+\.9+|(6{2,}|7{2,}|8{2,}))|-[1-9](00+)?|[789]")
_LONGEST_NAME = 3  # letters, as in na, nan, nat and nil
_MOST_CODES = 5  # at each end
_LONGEST_SCALE = 11  # 0 to 10
_ENOUGH_VALUES = 10  # to tell what is far from the rest, if they are no scale


def _run(values: Array) -> int:
    """Return how many of the first values look like codes."""
    looks = (_CODE.fullmatch(f"{value:.15g}") for value in values[:_MOST_CODES].tolist())
    return len(list(itertools.takewhile(bool, looks)))


def _is_scale(values: Array) -> bool:
    """Return whether they are whole numbers in a row, of which few are unused."""
    span = values[-1] - values[0] + 1
    whole = bool((values == values.round()).all())
    return whole and len(values) > 1 and span <= min(_LONGEST_SCALE, 1.5 * len(values))


def _stand_apart(codes: Array, uses: int, rest: Array, usual_uses: float) -> bool:
    """Return whether the numbers at one end are codes, from how far and how common they are."""
    if not len(codes):
        return True
    span = rest[-1] - rest[0]
    gap = max(codes[0] - rest[-1], rest[0] - codes[-1])
    only_negatives = codes[-1] < 0 <= rest[0]
    if 0 < codes[0] < 10:  # A 9 is a code only beside a scale such as 1 to 5.
        return _is_scale(rest) and rest[0] == 1 and gap > 2 and 9 in codes and uses > 2
    if _is_scale(rest):
        return bool(gap > max(span, 2) or (only_negatives and gap > 1))
    has_nines = any("999" in f"{code:.15g}" for code in codes)
    if has_nines and gap > 3 * span and len(rest) > 2:
        return True
    if len(rest) + 1 < _ENOUGH_VALUES or uses < max(1 if has_nines else 3, usual_uses):
        return False
    # Either far from every real value, or the only negatives and not the next in line.
    return bool(gap > span or (only_negatives and gap > 3 * np.median(np.diff(rest))))


def find_missing_codes(values: Array, counts: Array) -> tuple[float, ...]:
    """Return the codes among a column's sorted different values, given the count of each."""
    at_low_end = range(_run(values) + 1)
    at_high_end = range(_run(values[::-1]) + 1)
    for n_low, n_high in sorted(itertools.product(at_low_end, at_high_end), key=sum, reverse=True):
        end = len(values) - n_high
        rest = values[n_low:end]
        if n_low + n_high == 0 or len(rest) < 2:
            continue
        if n_low and values[n_low - 1] > 0:  # No positive number is a code at the low end.
            continue
        usual_uses = float(np.median(counts))
        ends = slice(n_low), slice(end, None)
        if all(_stand_apart(values[at], counts[at].sum(), rest, usual_uses) for at in ends):
            return (*values[:n_low].tolist(), *values[end:].tolist())
    return ()


def is_conventional(code: float) -> bool:
    """Return whether so many tables use this code that it says nothing of whoever has it."""
    return abs(code) < 100 or f"{abs(code):.15g}".startswith("99")


def is_code_in_log(code: float) -> bool:
    """Return whether it is a code even among a log's amounts, where -1 is a refund."""
    return abs(code) >= 999


def may_be_name(word: str) -> bool:
    """Return whether a word for a missing value could also be a brand, an element or a place."""
    return word.isalpha() and len(word) <= _LONGEST_NAME


def is_name_among(word: str, others: Collection[str], used_elsewhere: bool) -> bool:
    """Return whether such a word is a name, from the column's other words and the other columns."""
    if not others or find_scale(others) or not any(np.isnan(truth(other)) for other in others):
        return False
    if len(others) > 2 and word.isupper():
        # As NA is among EU, AS and AF.
        alike = [other for other in others if other.isupper() and len(other) == len(word)]
        if len(alike) == len(others):
            return True
    return not used_elsewhere and word not in vocabulary.CELLS["written_by_programs"]
