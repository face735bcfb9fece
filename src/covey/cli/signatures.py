"""Typer reads a command's options from its signature, so shared ones are spelt out in that."""

import functools
import inspect
from collections.abc import Callable, Iterator
from dataclasses import fields, is_dataclass
from typing import Annotated, Any, Literal, get_args

from typer import Option

from covey.engine.methods.registry import METHODS, Registration


def _one_of(values: Any) -> Any:
    return Literal[tuple(values)] if isinstance(values, tuple) else values


def _method_options(
    method: inspect.Parameter, entries: list[Registration]
) -> Iterator[inspect.Parameter]:
    """`method` with its choices filled in, and then each method's own parameters."""
    choices = _one_of(tuple(entry.name for entry in entries))
    yield method.replace(annotation=Annotated[choices | None, get_args(method.annotation)[1]])
    for parameter in dict.fromkeys(p for entry in entries for p in entry.parameters):
        owners = " and ".join(entry.name for entry in entries if parameter in entry.parameters)
        option = Option(help=f"Of {owners}. {parameter.help}")
        annotation: Any = Annotated[_one_of(parameter.values) | None, option]
        yield method.replace(name=parameter.name, default=None, annotation=annotation)


def spelt_out(
    command: Callable[..., None], offered: Callable[[Registration], bool] | None = None
) -> Callable[..., None]:
    """With each dataclass as its fields, and `**parameters` as those of the `offered` methods."""
    signature, groups, listed = inspect.signature(command), {}, list[inspect.Parameter]()
    for name, parameter in signature.parameters.items():
        if isinstance(kind := parameter.annotation, type) and is_dataclass(kind):
            groups[name] = kind
            listed += inspect.signature(kind).parameters.values()
        elif name == "method" and offered:
            listed += _method_options(parameter, list(filter(offered, METHODS.values())))
        elif parameter.kind != parameter.VAR_KEYWORD:
            listed.append(parameter)

    def call(**given: Any) -> None:
        for name, kind in groups.items():
            given[name] = kind(**{field.name: given.pop(field.name) for field in fields(kind)})
        command(**given)

    spelt: Any = functools.wraps(command)(call)
    keywords = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in listed]
    spelt.__signature__ = signature.replace(parameters=keywords)
    spelt.__annotations__ = {parameter.name: parameter.annotation for parameter in listed}
    return spelt
