"""A method's radius as a length on the globe, as in --eps 2km. `--help` reads this file."""

import contextlib
import re
from typing import Any

from covey.errors import InputError
from covey.wording import option

RADII = ("eps", "bandwidth")  # the methods' parameters that may be lengths
_KM_IN = {"km": 1.0, "m": 0.001, "mi": 1.609344}
_LENGTH = re.compile(rf"(\d*\.?\d+) ?({'|'.join(_KM_IN)})")


class Kilometres(float):
    """A radius that is yet to be put in the units that are fitted on."""


def as_recorded(name: str, given: Any) -> Any:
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


def as_number(recorded: Any) -> Any:
    """Return a recorded length as `Kilometres`, and any other parameter as it is."""
    length = _LENGTH.fullmatch(recorded) if isinstance(recorded, str) else None
    return Kilometres(float(length[1]) * _KM_IN[length[2]]) if length else recorded
