"""What the spec says of an option, and what follows from that for any group of options."""

import dataclasses
import functools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from types import UnionType
from typing import Any, Literal, Self, Union, get_args, get_origin

from covey.errors import InputError
from covey.tables.option_values import KnownNames, range_text
from covey.wording import flag_words


@dataclass(frozen=True)
class Option:
    """One option, from which its flag, its keyword and its entry in model.json all come."""

    default: Any
    help: str  # for the flag and for the keyword
    flag_type: Any = (
        str  # int, float, bool, str, list[str], or a tuple of choices; None for no flag
    )
    python_type: str | None = "str"  # in words, for the docstring; None for no keyword
    python_help: str = ""  # what only the docstring adds
    panel: str = "Options"  # its heading in --help
    metavar: str | None = None
    short_flag: str | None = None
    least: int | None = None
    keyword: str = ""  # by default the name of its field
    parse: Callable[[Any, KnownNames], Any] | None = None
    spell: Callable[[Any], Iterable[str]] | None = None  # gives a text for each use of the flag
    restore: Callable[[Any], Any] | None = (
        None  # for a record that needs more than its type checked
    )
    recorded: bool = True  # whether model.json keeps it
    repeated: bool = True  # whether the command that repeats an analysis has it
    later: bool = False  # whether a later report of a saved model takes it
    inherited: bool = True  # whether that report has the model's value, unless it is given another

    @property
    def shown_default(self) -> Any:
        """The default in a signature, where None stands for an empty list or mapping."""
        return None if self.default in ((), {}) else self.default

    def parsed(self, given: Any, known: KnownNames) -> Any:
        if self.parse:
            return self.parse(given, known)
        if self.flag_type in (bool, str):
            return self.flag_type(given)
        return given

    def arguments(self, value: Any) -> Iterator[str]:
        """Yield the words of a command line that give the option this value."""
        if self.spell:
            uses = self.spell(value)
        else:
            uses = value if isinstance(value, tuple | list) else [value]
        for use in uses:
            yield from flag_words(self.keyword, use)


def declare(default: Any, help: str, **about: Any) -> Any:
    """Return the dataclass field of an option. The arguments are those of `Option`."""
    metadata = {"option": Option(default, help, **about)}
    if isinstance(default, dict):
        return dataclasses.field(default_factory=dict, metadata=metadata)
    return dataclasses.field(default=default, metadata=metadata)


def as_json(value: Any) -> Any:
    """Return the value of an option in the types of JSON."""
    if isinstance(value, Mapping):
        return {key: as_json(item) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return [as_json(item) for item in value]
    if isinstance(value, range):
        return range_text(value)
    return value.item() if hasattr(value, "item") else value  # A caller may give NumPy's numbers.


def _has_type(value: Any, annotation: Any) -> bool:
    """Return whether a value from JSON is of a field's type. A list stands for any sequence."""
    kind = get_origin(annotation)
    parts = get_args(annotation)
    if kind in (Union, UnionType):
        return any(_has_type(value, part) for part in parts)
    if kind is Literal:
        return value in parts
    if kind is Mapping:
        return isinstance(value, dict) and all(_has_type(item, parts[1]) for item in value.values())
    if kind in (Sequence, tuple):
        return isinstance(value, list) and all(_has_type(item, parts[0]) for item in value)
    if annotation is float:
        return isinstance(value, int | float)
    return annotation is Any or isinstance(value, annotation)


@dataclass(frozen=True)
class OptionGroup:
    """A dataclass whose fields are options. Each stage is given the group that it uses."""

    @classmethod
    @functools.cache
    def options(cls) -> dict[str, Option]:
        """Return the options by the names of their fields."""
        options = {}
        for field in dataclasses.fields(cls):
            if option := field.metadata.get("option"):
                keyword = option.keyword or field.name
                options[field.name] = dataclasses.replace(option, keyword=keyword)
        return options

    @classmethod
    def keywords(cls) -> list[str]:
        """Return the names of the options that have a flag or a keyword of their own."""
        return [option.keyword for option in cls.options().values() if option.help]

    @classmethod
    def of(cls, keywords: Mapping[str, Any], known: KnownNames = ()) -> Self:
        """Take this group's options from a caller's keywords. None stands for the default."""
        values = {
            name: option.parsed(keywords[option.keyword], known)
            for name, option in cls.options().items()
            if keywords.get(option.keyword) is not None
        }
        return cls(**values)

    def given(self) -> Iterator[tuple[str, Option, Any]]:
        """Yield the name, the option and the value of each field that is not at its default."""
        for name, option in self.options().items():
            value = getattr(self, name)
            if as_json(value) != as_json(option.default):
                yield name, option, value

    def arguments(self) -> Iterator[str]:
        for _, option, value in self.given():
            if option.repeated:
                yield from option.arguments(value)

    def to_record(self) -> dict[str, Any]:
        """Return what model.json keeps. An option that it lacks is at its default."""
        return {name: as_json(value) for name, option, value in self.given() if option.recorded}

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Self:
        """Read a record back. Its values were parsed when they were typed, and are not again."""
        types = {field.name: field.type for field in dataclasses.fields(cls)}
        values = {}
        for name, option in cls.options().items():
            value = record.get(name)
            if value is None:
                continue
            if option.restore:
                value = option.restore(value)
            if not _has_type(value, types[name]):
                raise InputError(f"its option {name} is not valid")
            values[name] = tuple(value) if isinstance(value, list) else value
        return cls(**values)
