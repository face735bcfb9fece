"""Options as people type them, such as Mnt*=0.5, turned into a request."""

import math
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import fields
from typing import Any

from covey.engine.methods.options import FitOptions
from covey.errors import InputError
from covey.tables.columns.options import PrepareOptions
from covey.tables.read.dialect import Missing
from covey.tables.read.table import Table
from covey.tables.request import Request
from covey.tables.store.origins import Input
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


def _column_weights_in(given: Assignments, known: Sequence[str]) -> dict[str, float]:
    pairs = _assignments(given, known, "weight", "'Mnt*=0.5'")
    return {key: _number(weight, f"The weight of {key!r}") for key, weight in pairs}


def _roles_in(given: Assignments, known: Sequence[str]) -> dict[str, str]:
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


def k_or_range(k: int | range | str | None) -> tuple[int | None, range | None]:
    """One number of groups, or else two or more in a row."""
    if not isinstance(k, str | range):
        return k, None
    numbers = k if isinstance(k, range) else range(0)
    # Word processors turn a hyphen between numbers into an en dash.
    if ends := re.fullmatch(r"\s*(\d{1,9})\s*(?:[-\N{EN DASH}]\s*(\d{1,9})\s*)?", str(k)):
        numbers = range(int(ends[1]), int(ends[2] or ends[1]) + 1)
    if not numbers or numbers.step != 1 or numbers[0] < 1:
        raise InputError(
            f"{option('k')} must be a whole number of at least 1, or a range such as 3-7, "
            f"not {k!r}."
        )
    return (numbers[0], None) if len(numbers) == 1 else (None, numbers)


def share_or_rows(size: float | str | None) -> float | None:
    """A group's least size, as `FitOptions` takes it."""
    if size is None:
        return None
    text = str(size).strip()
    in_percent = text.endswith("%")
    try:
        number = float(text.removesuffix("%")) / (100 if in_percent else 1)
    except ValueError:
        number = math.nan
    if 0 < number < 1:
        return number
    if number >= 1 and number.is_integer() and not in_percent:
        return int(number)
    raise InputError(
        f"{option('min_size')} must be a share below 100%, such as 5%, or a number of rows, "
        f"not {size!r}."
    )


def _path_text(path: str | os.PathLike[str] | None) -> str | None:
    return None if path is None else os.fspath(path)


def prepare_options(
    table: Table,
    columns: Names = None,
    ignore: Names = None,
    compare: Names = None,
    scale: bool = True,
    pca: float | None = None,
    whiten: bool = False,
    *,
    text_model: str | os.PathLike[str] | None = None,
    weight: Assignments = None,
    role: Assignments = None,
    missing: Missing | Mapping[str, Any] = None,
    row_weight: str | None = None,
    per: str | None = None,
) -> PrepareOptions:
    known = table.schema.names
    return PrepareOptions(
        names_in(columns, known),
        names_in(ignore, known),
        names_in(compare, known),
        scale,
        pca,
        whiten,
        _path_text(text_model),
        weights=_column_weights_in(weight, known),
        roles=_roles_in(role, known),
        missing_codes=codes_in(missing, known),
        row_weight=row_weight,
        per=per,
    )


def request_for(
    given: Input,
    *,
    k: int | range | str | None = None,
    method: str | None = None,
    parameters: Mapping[str, Any],
    min_size: float | str | None = None,
    report: bool = False,
    title: str | None = None,
    names_from: str | os.PathLike[str] | None = None,
    show_rows: bool = False,
    **options: Any,
) -> Request:
    """The other `options` are those of `prepare_options`, and fields of `FitOptions`."""
    fitting = {f.name: options.pop(f.name) for f in fields(FitOptions) if f.name in options}
    one_k, k_range = k_or_range(k)
    request = Request(
        FitOptions(
            method, one_k, parameters=parameters, min_size=share_or_rows(min_size), **fitting
        ),
        prepare_options(given.table, **options),
        report,
        given.arguments,
        show_rows,
        title,
        _path_text(names_from),
        k_range,
    )
    request.refuse_unused()
    return request
