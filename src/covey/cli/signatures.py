"""Giving a command the options of the spec as its flags, and listing them under headings."""

import functools
import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal

import typer
from typer.core import TyperCommand

from covey.engine.methods.registry import METHODS, Registration
from covey.tables.option import Option
from covey.tables.spec import PANELS, all_options, method_options
from covey.wording import flag_words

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
        default=option.shown_default,
        annotation=Annotated[kind | None, flag],
    )


@dataclass(frozen=True)
class Command:
    """A function that ends in `**options`, and which of the spec's options it takes."""

    function: Callable[..., None]
    keywords: Sequence[str] | None  # None for all
    offers: Callable[[Registration], bool] | None  # whether `--method` may name a method

    def _options(self) -> list[Option]:
        flags = {option.keyword: option for option in all_options() if option.flag_type}
        method = flags.pop("method")
        options = [flags[name] for name in (flags if self.keywords is None else self.keywords)]
        if self.offers is None:
            return options
        choices = tuple(name for name, entry in METHODS.items() if self.offers(entry))
        return [replace(method, flag_type=choices), *options, *method_options(choices)]

    def for_typer(self) -> Callable[..., None]:
        """Return the function with each of its flags in its signature."""
        signature = inspect.signature(self.function)
        *own, _ = signature.parameters.values()
        parameters = [*own, *map(_parameter, self._options())]
        call: Any = functools.wraps(self.function)(lambda **given: self.function(**given))
        call.__signature__ = signature.replace(parameters=parameters)
        call.__annotations__ = {each.name: each.annotation for each in parameters}
        return call


def with_flags(
    keywords: Sequence[str] | None, methods: Callable[[Registration], bool] | None = None
) -> Callable[[Callable[..., None]], Command]:
    return lambda function: Command(function, keywords, methods)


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
