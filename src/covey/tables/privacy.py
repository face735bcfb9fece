"""The one gate for what a page, a workbook or a model may give away.

Whatever is taken from a user's table travels with the number of people behind it. A row is one
person, unless a repeated id shows that several rows share one. This module alone decides whether
they are enough.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, fields, is_dataclass, replace
from typing import Any, Self, TypeVar

Record = TypeVar("Record")

FEW_PEOPLE = 5  # Statistical offices commonly suppress the cells of a table that count fewer.


def too_few(people: Any) -> Any:
    """Return whether a figure or a word of so many people could point to one of them.

    `people` may be an array.
    """
    return people < FEW_PEOPLE


def fewest_to_name(among: int) -> float:
    """Return how many people of `among` must have a level, for a model or a page to name it.

    The threshold is lower in a tiny table, whose every level would otherwise be too rare to fit on.
    """
    return min(FEW_PEOPLE, among / FEW_PEOPLE)


def may_name(people: Any, among: int) -> Any:
    """Return whether a model or a page may name a level that `people` of `among` have."""
    return people >= fewest_to_name(among)


class Personal(ABC):
    """Something taken from a user's table, which knows how many people are behind it."""

    @abstractmethod
    def shareable(self) -> Self:
        """Return a copy without the parts that `too_few` people are behind."""


@dataclass(frozen=True)
class Value(Personal):
    """A cell of the user's table, or a level or a word that several cells have."""

    text: str | None  # None once it has been withheld
    people: int = 1

    def shareable(self) -> Self:
        return replace(self, text=None) if too_few(self.people) else self


def named(level: str) -> Value:
    """Return a level that has passed `may_name` already, as each that a model holds has."""
    return Value(level, FEW_PEOPLE)


class Detail:
    """A record that is left out of any list whole, if `too_few` people are behind it."""

    people: int


def _is_withheld(item: object) -> bool:
    return isinstance(item, Detail) and bool(too_few(item.people))


def shareable(record: Record) -> Record:
    """Return a record that may be handed on: everything personal in it has passed the gate.

    It searches lists, tuples, dicts and dataclasses, so a new field is covered by its type alone.
    """
    found: Any = record
    if found is None or isinstance(found, (str, int, float)):
        return record
    if isinstance(found, Personal):
        found = found.shareable()
    elif isinstance(found, list | tuple):
        found = type(found)(shareable(item) for item in found if not _is_withheld(item))
    elif isinstance(found, dict):
        found = {key: shareable(item) for key, item in found.items()}
    elif is_dataclass(found) and not isinstance(found, type):
        parts = {part.name: shareable(getattr(found, part.name)) for part in fields(found)}
        found = replace(found, **parts)
    passed: Record = found
    return passed
