"""Options as people type them, such as Mnt*=0.5, as the values that a request holds."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from covey.errors import InputError
from covey.io.dialect import Missing
from covey.wording import option

Names = str | Sequence[str] | None
Assignments = str | Sequence[str] | Mapping[str, Any] | None

# A value ends at a comma only if another assignment follows.
_ASSIGNMENT = re.compile(r"([^=]+)=([^=]*?)(?:,(?=[^=]*=)|$)")
_CODES_OF_COLUMNS = re.compile(r"(.+)=((?:\s*-?\d+(?:\.\d+)?\s*(?:,|$))+)")


def _texts(given: Any) -> list[str]:
    """One value, or each of several."""
    several = isinstance(given, Iterable) and not isinstance(given, str)
    return [] if given is None else list(map(str, given if several else [given]))


def names_in(given: Names, known: Sequence[str]) -> list[str]:
    """Names come one by one or with commas between, unless the comma is part of the name."""
    parts = ([text] if text in known else map(str.strip, text.split(",")) for text in _texts(given))
    return [name for part in parts for name in part]


def _assignments(
    given: Assignments, known: Sequence[str], name: str, example: str
) -> Iterator[tuple[str, Any]]:
    """From a mapping, or from texts such as A=1, A,B=1 and A=1,B=2."""
    if isinstance(given, Mapping):
        yield from ((str(key), value) for key, value in given.items())
        return
    for text in _texts(given):
        key, _, value = text.rpartition("=")
        if key in known:
            yield key, value
        elif text and not _ASSIGNMENT.sub("", text):
            for keys, value in _ASSIGNMENT.findall(text):
                yield from ((key, value) for key in names_in(keys, known))
        else:
            raise InputError(
                f"{option(name)} takes a column and its {name}, as in {example}, not {text!r}."
            )


def _number(given: Any, what: str) -> float:
    try:
        return float(given)
    except (TypeError, ValueError):
        raise InputError(f"{what} must be a number such as 0.5, not {given!r}.") from None


def column_weights_in(given: Assignments, known: Sequence[str]) -> dict[str, float]:
    pairs = _assignments(given, known, "weight", "'Mnt*=0.5'")
    return {key: _number(weight, f"The weight of {key!r}") for key, weight in pairs}


def roles_in(given: Assignments, known: Sequence[str]) -> dict[str, str]:
    """A list of levels is their order."""
    pairs = _assignments(given, known, "role", "Region=category")
    return {key: "<".join(_texts(role)) for key, role in pairs}


def for_all_columns(missing: Missing | Mapping[str, Any]) -> list[str]:
    """Of the cells that are declared missing, those that name no column."""
    texts = [] if isinstance(missing, Mapping) else _texts(missing)
    return [text for text in texts if not _CODES_OF_COLUMNS.fullmatch(text)]


def codes_in(missing: Missing | Mapping[str, Any], known: Sequence[str]) -> dict[str, list[float]]:
    """The missing codes that are declared for some columns only, as in Q*=8,9."""
    if isinstance(missing, Mapping):
        pairs = [(str(key), _texts(codes)) for key, codes in missing.items()]
    else:
        found = filter(None, map(_CODES_OF_COLUMNS.fullmatch, _texts(missing)))
        pairs = [(key, re.findall("[^,]+", m[2])) for m in found for key in names_in(m[1], known)]
    codes: dict[str, list[float]] = {}
    for key, texts in pairs:
        numbers = [_number(text, f"A missing code of {key!r}") for text in texts]
        codes[key] = sorted({*codes.get(key, ()), *filter(math.isfinite, numbers)})
    return codes
