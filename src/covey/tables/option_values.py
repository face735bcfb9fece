"""The values of options as people type them, such as Mnt*=0.5, and back again.

Each parser takes what was given and the names of the table's columns, since a name may itself have
a comma or an equals sign in it.
"""

import contextlib
import math
import os
import re
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from pathlib import PurePath
from typing import Any

from covey.errors import InputError
from covey.wording import number_text, option, without_credentials

KnownNames = Container[str]

# A value ends at a comma only if another assignment follows.
_ASSIGNMENT = re.compile(r"([^=]+)=([^=]*?)(?:,(?=[^=]*=)|$)")
_CODES_OF_COLUMNS = re.compile(r"(.+)=(?:((?:\s*-?\d+(?:\.\d+)?\s*(?:,|$))+)|none)")
# Word processors turn a hyphen between numbers into an en dash.
_NUMBER_OR_RANGE = re.compile(r"\s*(\d{1,9})\s*(?:[-\N{EN DASH}]\s*(\d{1,9})\s*)?")
# What gives each part of a recorded declaration its right type.
_DECLARED: dict[str, Callable[[Any], Any]] = {
    "role": str,
    "use": str,
    "weight": float,
    "label": str,
    "missing_codes": lambda codes: list(map(float, codes)),
    "order": lambda levels: list(map(str, levels)),
    "total": bool,
}
RADII = ("eps", "bandwidth")  # the methods' parameters that may be lengths
_KM_IN = {"km": 1.0, "m": 0.001, "mi": 1.609344}
_LENGTH = re.compile(rf"(\d*\.?\d+) ?({'|'.join(_KM_IN)})")


def _texts(given: Any) -> list[str]:
    """Return one value, or each of several, as text."""
    if isinstance(given, Iterable) and not isinstance(given, str):
        return [str(each) for each in given]
    return [str(given)]


def _number(given: Any, what: str) -> float:
    try:
        return float(given)
    except (TypeError, ValueError):
        raise InputError(f"{what} must be a number such as 0.5, not {given!r}.") from None


def parse_names(given: Any, known: KnownNames) -> tuple[str, ...]:
    """Names come one by one or with commas between them, unless the comma is part of a name."""
    names = []
    for text in _texts(given):
        if text in known:
            names.append(text)
        else:
            names += [part.strip() for part in text.split(",")]
    return tuple(names)


def _assignments(
    given: Any, known: KnownNames, name: str, example: str
) -> Iterator[tuple[str, Any]]:
    """Yield the pairs of a mapping, or of texts such as A=1, A,B=1 and A=1,B=2."""
    if isinstance(given, Mapping):
        yield from ((str(key), value) for key, value in given.items())
        return
    for text in _texts(given):
        key, _, value = text.rpartition("=")
        if key in known:
            yield key, value
        elif text and not _ASSIGNMENT.sub("", text):
            for keys, value in _ASSIGNMENT.findall(text):
                yield from ((key, value) for key in parse_names(keys, known))
        else:
            raise InputError(
                f"{option(name)} takes a column and its {name}, as in {example}, not {text!r}."
            )


def parse_weights(given: Any, known: KnownNames) -> dict[str, float]:
    pairs = _assignments(given, known, "weight", "'Mnt*=0.5'")
    return {key: _number(weight, f"The weight of {key!r}") for key, weight in pairs}


def spell_weights(weights: Mapping[str, float]) -> list[str]:
    return [f"{key}={number_text(weight)}" for key, weight in weights.items()]


def parse_roles(given: Any, known: KnownNames) -> dict[str, str]:
    """A list of levels stands for their order, as "low<mid<high" does."""
    pairs = _assignments(given, known, "role", "Region=category")
    return {key: "<".join(_texts(role)) for key, role in pairs}


def spell_roles(roles: Mapping[str, str]) -> list[str]:
    return [f"{key}={role}" for key, role in roles.items()]


def parse_derived(given: Any, known: KnownNames) -> dict[str, str]:
    """Return each new column's expression, which may itself have commas and equals signs."""
    if isinstance(given, Mapping):
        pairs = [(str(name), str(sql)) for name, sql in given.items()]
    else:
        pairs = [text.partition("=")[::2] for text in _texts(given)]
    derived = {}
    for name, sql in pairs:
        if not (name.strip() and sql.strip()) or name.endswith(("<", ">", "!")):
            raise InputError(
                f"{option('derive')} takes a name and an expression, as in "
                f"'spend=Quantity*UnitPrice', not {name + '=' + sql if sql else name!r}."
            )
        if name.strip() in derived:
            raise InputError(f"{name.strip()!r} is derived twice.")
        derived[name.strip()] = sql.strip()
    return derived


def spell_derived(derived: Mapping[str, str]) -> list[str]:
    return [f"{name}={sql}" for name, sql in derived.items()]


def parse_missing_cells(given: Any, known: KnownNames) -> tuple[str, ...]:
    """Return the cells that are declared missing in every column."""
    if isinstance(given, Mapping):
        return ()
    texts = [text for text in _texts(given) if not _CODES_OF_COLUMNS.fullmatch(text)]
    cells = [cell.strip() for text in texts for cell in text.split(",")]
    return tuple(cell for cell in cells if cell)


def spell_missing_cells(cells: Sequence[str]) -> list[str]:
    return [",".join(cells)]


def parse_missing_codes(given: Any, known: KnownNames) -> dict[str, list[float]]:
    """Return the codes that are declared missing in some columns only, as in Q*=8,9."""
    pairs = []
    if isinstance(given, Mapping):
        pairs = [(str(key), _texts(codes)) for key, codes in given.items()]
    else:
        for found in filter(None, map(_CODES_OF_COLUMNS.fullmatch, _texts(given))):
            texts = re.findall("[^,]+", found[2] or "")
            pairs += [(key, texts) for key in parse_names(found[1], known)]
    codes: dict[str, list[float]] = {}
    for key, texts in pairs:
        numbers = [_number(text, f"A missing code of {key!r}") for text in texts]
        codes[key] = sorted({*codes.get(key, ()), *filter(math.isfinite, numbers)})
    return codes


def spell_missing_codes(codes: Mapping[str, Sequence[float]]) -> list[str]:
    return [f"{key}={','.join(map(number_text, own)) or 'none'}" for key, own in codes.items()]


def restore_declared(given: Any) -> dict[str, dict[str, Any]]:
    """Return what a model recorded of a codebook. Damage raises TypeError or ValueError."""
    declared = {name: dict(said) for name, said in dict(given).items()}
    for said in declared.values():
        for field, value in said.items():
            if field not in _DECLARED or _DECLARED[field](value) != value:
                raise InputError(f"its codebook's {field} is not valid")
    return declared


def parse_k(given: Any, known: KnownNames) -> int | range:
    """Return one number of groups, or a range of two or more."""
    if not isinstance(given, str | range):
        return given
    numbers = range(0)
    if isinstance(given, range):
        numbers = given
    elif ends := _NUMBER_OR_RANGE.fullmatch(given):
        numbers = range(int(ends[1]), int(ends[2] or ends[1]) + 1)
    if not numbers or numbers.step != 1 or numbers[0] < 1:
        raise InputError(
            f"{option('k')} must be a whole number of at least 1, or a range such as 3-7, "
            f"not {given!r}."
        )
    return numbers[0] if len(numbers) == 1 else numbers


def restore_k(recorded: Any) -> int | range:
    """JSON has no ranges, so one is recorded as it is typed."""
    return parse_k(recorded, ())


def range_text(numbers: range) -> str:
    return f"{numbers[0]}-{numbers[-1]}"


def spell_k(k: int | range) -> list[str]:
    return [range_text(k) if isinstance(k, range) else str(k)]


def parse_size(given: Any, known: KnownNames) -> float:
    """Return a share below 1, or else a whole number of rows."""
    text = str(given).strip()
    in_percent = text.endswith("%")
    try:
        number = float(text.removesuffix("%"))
    except ValueError:
        number = math.nan
    if in_percent:
        number /= 100
    if 0 < number < 1:
        return number
    if number >= 1 and number.is_integer() and not in_percent:
        return int(number)
    raise InputError(
        f"{option('min_size')} must be a share below 100%, such as 5%, or a number of rows, "
        f"not {given!r}."
    )


def spell_size(size: float) -> list[str]:
    return [f"{100 * size:.12g}%" if size < 1 else f"{size:.0f}"]


def parse_components(given: Any, known: KnownNames) -> float:
    return _number(given, option("pca"))


def spell_components(components: float) -> list[str]:
    return [f"{components:.15g}"]


def parse_path(given: Any, known: KnownNames) -> str:
    return os.fspath(given)


def file_name(path: str) -> str:
    """Return the last part of a path or a URL. A report should not tell where a file lay."""
    shown = without_credentials(path)
    return PurePath(shown).name or shown


def spell_file_name(path: str) -> list[str]:
    return [file_name(path)]


def spell_text_model(model: str) -> list[str]:
    """A name on the Hub has a slash too, and is kept whole."""
    return [file_name(model) if os.path.isdir(model) else model]


def parse_separator(given: Any, known: KnownNames) -> str:
    """A tab is hard to type in a shell, so it has a name."""
    return "\t" if given in ("tab", "\\t") else str(given)


def spell_separator(separator: str) -> list[str]:
    return ["tab" if separator == "\t" else separator]


def parse_decimal_mark(given: Any, known: KnownNames) -> str:
    if given not in (".", ","):
        raise InputError(f"The decimal mark is a point or a comma, not {given!r}.")
    return given


class Kilometres(float):
    """A radius that is yet to be put in the units that are fitted on."""


def parse_parameter(name: str, given: Any) -> Any:
    """Return a parameter as a model keeps it: a length as text, and a plain radius as a number."""
    if name not in RADII or not isinstance(given, str):
        return given
    text = given.strip().lower()
    if _LENGTH.fullmatch(text):
        return text.replace(" ", "")
    with contextlib.suppress(ValueError):
        return float(text)
    raise InputError(
        f"{option(name)} takes a number, or a length such as 2km, 500m or 3mi; not {given!r}."
    )


def parameter_value(recorded: Any) -> Any:
    """Return a recorded length as `Kilometres`, and any other parameter as it is."""
    length = _LENGTH.fullmatch(recorded) if isinstance(recorded, str) else None
    return Kilometres(float(length[1]) * _KM_IN[length[2]]) if length else recorded
