"""Giving a public function the options of the spec as its keywords."""

import functools
import inspect
import textwrap
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from covey.errors import InputError
from covey.tables.option import Option
from covey.tables.spec import all_options

Function = TypeVar("Function", bound=Callable[..., Any])

_PLACE = "{options}"  # where a docstring is to list them
_INDENT = "    "
_WIDTH = 96


def _entry(option: Option) -> str:
    """Return the option's entry among the parameters of a docstring."""
    words = f"{option.help} {option.python_help}"
    if isinstance(option.flag_type, tuple) and option.python_type == "str":
        words += f" It is one of {', '.join(map(repr, option.flag_type))}."
    if option.shown_default is None:
        heading = f"{option.keyword} : {option.python_type}, optional"
    else:
        heading = f"{option.keyword} : {option.python_type}, default={option.default!r}"
    return f"{heading}\n{textwrap.indent(textwrap.fill(' '.join(words.split()), _WIDTH), _INDENT)}"


def _signature(function: Callable[..., Any], options: list[Option], more: str) -> inspect.Signature:
    signature = inspect.signature(function)
    *parameters, _ = signature.parameters.values()
    for option in options:
        if option.keyword not in signature.parameters:
            default = option.shown_default
            kind = inspect.Parameter.KEYWORD_ONLY
            parameters.append(inspect.Parameter(option.keyword, kind, default=default))
    if more:
        parameters.append(inspect.Parameter(more, inspect.Parameter.VAR_KEYWORD))
    return signature.replace(parameters=parameters)


def with_keywords(names: Iterable[str] | None, more: str = "") -> Callable[[Function], Function]:
    """Decorate a function that ends in `**options`, to take these options, or else all.

    They appear in its signature and its docstring. Any other keyword is a TypeError, unless `more`
    names a parameter for the others. Even then, the name of any other option is refused.
    """
    offered = {option.keyword: option for option in all_options() if option.python_type}
    options = [offered[name] for name in (offered if names is None else names)]

    def decorate(function: Function) -> Function:
        signature = _signature(function, options, more)
        refused = {option.keyword for option in all_options()} - signature.parameters.keys()

        @functools.wraps(function)
        def checked(*arguments: Any, **keywords: Any) -> Any:
            signature.bind(*arguments, **keywords)
            if strays := sorted(refused.intersection(keywords)):
                raise InputError(f"{function.__name__}() has no keyword {strays[0]!r}.")
            return function(*arguments, **keywords)

        decorated: Any = checked
        decorated.__signature__ = signature
        entries = "\n".join(map(_entry, options))
        decorated.__doc__ = inspect.cleandoc(function.__doc__ or "").replace(_PLACE, entries)
        return decorated

    return decorate
