"""The options of a fit as model.json keeps them, so that its report can be made again."""

import contextlib
import json
import shlex
from collections.abc import Sequence
from dataclasses import MISSING, asdict, dataclass, fields, replace
from itertools import pairwise
from typing import Any, Self

from covey.engine.methods.options import FitOptions
from covey.engine.methods.registry import METHODS
from covey.errors import InputError
from covey.tables.columns.planning import PrepareOptions
from covey.tables.read.dialect import TextOptions, text_options
from covey.tables.request import Request, range_text
from covey.tables.store.origins import Input, inputs_in
from covey.wording import without_credentials


def _given(options: Any) -> dict[str, Any]:
    """The fields that were set. A later release may have more, which then take their defaults."""
    usual, values = asdict(type(options)()), asdict(options)
    return {
        name: value
        for name, value in values.items()
        if (value or usual[name]) and value != usual[name]
    }


def _renamed(options: dict[str, Any], old: str, new: str) -> dict[str, Any]:
    """model.json has the method under "name"."""
    return {new if key == old else key: value for key, value in options.items()}


def _restored(kind: Any, saved: dict[str, Any]) -> Any:
    for field in fields(kind):
        usual, value = field.default, saved.get(field.name, field.default)
        wanted = list | tuple if isinstance(usual, tuple) else type(usual)
        if usual not in (None, MISSING) and not isinstance(value, wanted):
            raise InputError(f"its option {field.name} is not valid")
    return kind(**{name: tuple(v) if isinstance(v, list) else v for name, v in saved.items()})


@dataclass(frozen=True)
class Recipe:
    request: Request
    reading: TextOptions
    compared: str | None = None  # the range that k was chosen from, such as "3-7"

    @classmethod
    def of(cls, request: Request, given: Input, k: int) -> Self:
        """`k` groups were found."""
        method = replace(request.method, parameters=request.method.given)
        method = replace(method, k=k) if request.k_range else method
        kept = replace(request, method=method, k_range=None, names_from=None)
        compared = range_text(request.k_range) if request.k_range else None
        return cls(kept, TextOptions(), compared).on(given)

    def describing(self, title: str | None, compare: Sequence[str], show_rows: bool) -> Self:
        """With what a later report may ask for besides. Rows are quoted only on request."""
        request, preparing = self.request, self.request.preparing
        preparing = replace(preparing, compare=tuple(dict.fromkeys([*preparing.compare, *compare])))
        title = title or request.title
        return replace(
            self, request=replace(request, preparing=preparing, title=title, show_rows=show_rows)
        )

    def on(self, given: Input) -> Self:
        """For a result of that table, which its later edits are to read again."""
        request = replace(self.request, inputs=tuple(map(without_credentials, given.arguments)))
        return replace(self, request=request, reading=given.table.options)

    def to_json(self) -> dict[str, Any]:
        request = self.request
        saved = {
            "inputs": request.inputs,
            "reading": _given(self.reading),
            "preparing": _given(request.preparing),
            "method": _renamed(_given(request.method), "method", "name"),
            "compared": self.compared,
            "title": request.title,
            "show_rows": bool(request.show_rows),
        }
        # Callers may give NumPy's numbers.
        return json.loads(json.dumps(saved, default=lambda number: number.item()))

    @classmethod
    def from_json(cls, saved: Any) -> Self:
        """Damage raises KeyError, TypeError or ValueError."""
        request = Request(
            _restored(FitOptions, _renamed(dict(saved["method"]), "name", "method")),
            _restored(PrepareOptions, dict(saved["preparing"])),
            inputs=tuple(map(str, saved["inputs"])),
            show_rows=saved["show_rows"] is True,
            title=saved["title"] and str(saved["title"]),
        )
        compared = str(saved["compared"]) if saved.get("compared") else None
        return cls(request, _restored(TextOptions, dict(saved["reading"])), compared)

    @classmethod
    def from_command(cls, command: str) -> Self:
        """Of a model that recorded nothing else. A command that a person rewrote says nothing."""
        with contextlib.suppress(ValueError):
            return cls(*_parsed(shlex.split(command)[2:]))
        return cls(Request(FitOptions(), PrepareOptions()), TextOptions())


def _parsed(words: list[str]) -> tuple[Request, TextOptions]:
    """Only what bears on the description: the saved preparation has the rest."""

    def every(name: str) -> list[str]:
        flag = "-k" if name == "k" else f"--{name.replace('_', '-')}"
        return [value for word, value in pairwise(words) if word == flag]

    def one(name: str, kind: Any = str) -> Any:
        return next(map(kind if callable(kind) else str, every(name)), None)

    parameters = {
        parameter.name: one(parameter.name, parameter.values)
        for entry in METHODS.values()
        for parameter in entry.parameters
        if every(parameter.name)
    }
    method = FitOptions(
        one("method"),
        one("k", int),
        one("metric"),
        seed=one("seed", int) or 0,
        k_max=one("k_max", int),
        parameters=parameters,
    )
    preparing = PrepareOptions(
        every("columns"), every("ignore"), every("compare"), "--no-scale" not in words
    )
    separator = "\t" if one("separator") == "tab" else one("separator")
    header = True if "--header" in words else False if "--no-header" in words else None
    reading = text_options(
        separator, one("encoding"), one("decimal"), header, one("sheet"), every("missing")
    )
    request = Request(method, preparing, inputs=inputs_in(words), show_rows="--show-rows" in words)
    return request, reading
