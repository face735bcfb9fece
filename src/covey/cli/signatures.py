"""Giving a command the options of the spec as its flags, and listing them under headings."""

import inspect
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from typing import Annotated, Any, Literal, TypeVar

import typer
from typer.core import TyperCommand

from covey.engine.methods.registry import METHODS
from covey.tables.option import Option
from covey.tables.spec import PANELS, all_options, method_options
from covey.wording import flag_words

Command = TypeVar("Command", bound=Callable[..., None])

_MAIN_PANEL = "Options"


def _spellings(option: Option) -> list[str]:
    flag = flag_words(option.keyword)[0]
    if option.flag_type is bool and option.default is not False:
        flag += "/" + flag_words(option.keyword, False)[0]
    return [flag, option.short_flag] if option.short_flag else [flag]


def _parameter(option: Option) -> inspect.Parameter:
    """Typer reads a command's flags from its signature."""
    kind = option.flag_type
    if isinstance(kind, tuple):
        kind = Literal[kind]
    flag = typer.Option(
        *_spellings(option),
        help=option.help,
        metavar=option.metavar,
        min=option.least,
        rich_help_panel=option.panel,
    )
    return inspect.Parameter(
        option.keyword,
        inspect.Parameter.KEYWORD_ONLY,
        default=None if option.default in ((), {}) else option.default,
        annotation=Annotated[kind | None, flag],
    )


def with_flags(
    names: Iterable[str] | None, methods: Collection[str] = ()
) -> Callable[[Command], Command]:
    """Decorate a command that ends in `**options`, to take these options, or else all.

    With `methods`, it also takes `--method` for one of those, and their own options.
    """
    offered = {option.keyword: option for option in all_options() if option.flag_type}
    options = [offered[name] for name in (offered if names is None else names) if name != "method"]
    if methods:
        choices = tuple(name for name in METHODS if name in methods)
        options = [
            replace(offered["method"], flag_type=choices),
            *options,
            *method_options(choices),
        ]

    def decorate(command: Command) -> Command:
        signature = inspect.signature(command)
        *own, _ = signature.parameters.values()
        parameters = [*own, *map(_parameter, options)]
        decorated: Any = command
        decorated.__signature__ = signature.replace(parameters=parameters)
        decorated.__annotations__ = {each.name: each.annotation for each in parameters}
        return command

    return decorate


class CommandWithPanels(TyperCommand):
    """Lists the flags under their headings. Typer does that only through Rich, which is slow."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        panels: dict[str, list[tuple[str, str]]] = {
            heading: [] for heading in ("Arguments", _MAIN_PANEL, *PANELS)
        }
        for parameter in self.get_params(ctx):
            heading = getattr(parameter, "rich_help_panel", None) or _MAIN_PANEL
            if parameter.param_type_name == "argument":
                heading = "Arguments"
            if record := parameter.get_help_record(ctx):
                panels[heading].append(record)
        for heading, records in panels.items():
            if records:
                with formatter.section(heading):
                    formatter.write_dl(records)
